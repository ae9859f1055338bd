import socket
from datetime import UTC, datetime
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from halu.adapters.contract import Message, Session
from halu.adapters.products.common import ProductError, dated_dialogue, own_user, split_text
from halu.adapters.products.hosted import cut_for_url, split_bytes
from halu.errors import InputError


@given(st.text(alphabet="ab .\n語", max_size=200), st.integers(1, 40))
def test_split_text_loses_nothing_and_keeps_to_the_limit(text, limit):
    parts = split_text(text, limit)
    assert "".join(parts) == text
    assert all(len(part) <= limit for part in parts)


@given(st.text(alphabet="ab .\n語🐐", max_size=200), st.integers(4, 40))
def test_split_bytes_loses_nothing_and_keeps_to_the_limit(text, limit):
    parts = split_bytes(text, limit)
    assert "".join(parts) == text
    assert all(len(part.encode()) <= limit for part in parts)


@pytest.mark.parametrize("word", ["goat", "a &", "語", "🐐"])
def test_a_query_is_cut_by_its_escaped_length(word):
    assert cut_for_url(word * 100) == word * 100
    assert 6980 < len(quote(cut_for_url(word * 70_000), safe="")) <= 7000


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


def test_a_request_that_gets_no_reply_ends_in_an_error(monkeypatch):
    pytest.importorskip("httpx")
    from halu.adapters.products import connection

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(connection, "READ_TIMEOUT", 0.01)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        connection.Connection(f"http://127.0.0.1:{silent.getsockname()[1]}", write_timeout=0.02) as http,
    ):
        with pytest.raises(ProductError, match=r"GET /search got no reply in 0\.01 s"):
            http.get("/search")
        with pytest.raises(ProductError, match=r"POST /add got no reply in 0\.02 s"), http.writing():
            http.post("/add")
