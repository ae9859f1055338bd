from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from halu.adapters.contract import Message, Session
from halu.adapters.products.common import dated_dialogue, own_user, split_text
from halu.errors import InputError


@given(st.text(alphabet="ab .\n語", max_size=200), st.integers(1, 40))
def test_split_text_loses_nothing_and_keeps_to_the_limit(text, limit):
    parts = split_text(text, limit)
    assert "".join(parts) == text
    assert all(len(part) <= limit for part in parts)


def test_split_text_prefers_the_end_of_a_sentence():
    assert split_text("One two three. Four five six", 22) == ["One two three.", " Four five six"]


def test_a_dialogue_gives_each_new_time_and_who_spoke():
    morning, noon = (datetime(2023, 3, 4, hour, tzinfo=UTC) for hour in (9, 12))
    messages = [
        Message("1", "user", "Hello."),
        Message("2", "assistant", "Hi."),
        Message("3", "user", "Lunch?", speaker="Ben", time=noon),
    ]
    assert dated_dialogue(Session("s", messages, morning, "Ada")).splitlines() == [
        "[2023-03-04 09:00 UTC]",
        "Ada (user): Hello.",
        "assistant: Hi.",
        "[2023-03-04 12:00 UTC]",
        "Ben (user): Lunch?",
    ]


@pytest.mark.parametrize("user", ["00000000-0000-0000-0000-000000000000", "9f" * 16, 7, b""])
def test_only_a_uuid_as_halu_writes_it_may_be_deleted(user):
    with pytest.raises(InputError):
        own_user(user)
