import math
import time
from email.utils import formatdate

import pytest

from halu.errors import IncompleteError
from halu.retries import Transient, Waits, retry_after, with_retries


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": " 7 "}, 7),
        ({"retry-after": "0.25"}, 0.25),
        ({"Retry-After": "1", "Retry-After-Ms": "20"}, 0.02),
        ({"Retry-After": "Sat, 01 Jan 2000 00:00:00 GMT"}, 0),
        ({"Retry-After": "Sat Jan  1 00:00:00 2000"}, 0),
        ({}, None),
        *(({"Retry-After": value}, None) for value in ("soon", "-1", "nan", f"1 Jan {'9' * 30} 00:00 GMT")),
    ],
)
def test_retry_after_is_read_in_every_form(headers, seconds):
    assert retry_after(headers) == seconds


def test_a_date_is_the_time_until_then():
    in_a_week = formatdate(time.time() + 7 * 86400, usegmt=True)
    assert round(retry_after({"Retry-After": in_a_week}) / 86400) == 7


def pauses(budget=math.inf, **transient):
    """Those before an attempt that always fails is given up."""
    taken = []

    class Listed(Waits):
        pause = taken.append

    def attempt():
        raise Transient(ConnectionError("busy"), **transient)

    with pytest.raises(ConnectionError, match="busy"):
        with_retries(attempt, Listed(), budget)
    return taken


def test_pauses_double_and_eight_attempts_outlast_a_minute():
    assert [math.floor(2 * pause) / 2 for pause in pauses(attempts=8)] == [0.5, 1, 2, 4, 8, 16, 32]


def test_the_pause_that_the_server_asks_for_is_taken_while_the_budget_lasts():
    assert pauses(attempts=3, asked=0) == [0, 0]
    assert pauses(budget=90, asked=40) == [40, 40]
    assert pauses(budget=90, asked=91) == []


def test_a_budget_ends_even_if_the_server_asks_for_no_pause():
    assert len(pauses(budget=90, asked=0)) == 7


def test_waits_are_added_up_until_they_are_stopped():
    waits = Waits()
    waits.pause(0.001)
    waits.stop.set()
    with pytest.raises(IncompleteError, match="stopped"):
        waits.pause(3600)
    assert waits.seconds == 0.001
