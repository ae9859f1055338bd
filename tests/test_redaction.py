"""No part of a key that a server repeats is shown or stored."""

import json
from base64 import b64encode, urlsafe_b64encode
from pathlib import Path
from urllib.parse import quote

import pytest
from llm_server import Response, says, serving, status
from support import cli

from halu.llm.client import LlmClient
from halu.llm.errors import LlmError
from halu.redaction import HIDDEN, keep_secret, scrub, scrub_settings

KEY = "sk-proj-Zq81xT/0pLm+Vw93KdRt_72HyBn5"
HELLO = [{"role": "user", "content": "Hello"}]
UNMISTAKABLE = {
    "whole": KEY,
    "end cut": f"{KEY[:-2]}...",
    "start cut": KEY[11:],
    "stars": f"{KEY[:10]}{'*' * 20}{KEY[-4:]}",
    "dots": f"sk-...{KEY[-3:]}",
    "ellipsis": f"{KEY[:12]}…{KEY[-2:]}",
    "crosses": f"{KEY[:3]}xxxxxxxx{KEY[-4:]}",
    "capitals": KEY.upper(),
    "url": quote(KEY, safe=""),
    "url twice": quote(quote(KEY, safe="")),
    "url, every byte": "".join(f"%{byte:02x}" for byte in KEY.encode()),
    "url and cut": quote(KEY, safe="")[:-5],
    "json": KEY.replace("/", "\\/").replace("+", "\\u002B"),
    "json twice": json.dumps(KEY.replace("/", "\\/"))[1:-1],
    "json, every letter": "".join(f"\\u{ord(letter):04x}" for letter in KEY),
    "html": KEY.replace("/", "&#x2F;").replace("+", "&#43;"),
    "hex": KEY.encode().hex(),
    **{
        f"base64 after {n}": b64encode(f"{'Bearer '[:n]}{KEY}".encode()).decode().rstrip("=")
        for n in (0, 5, 7)
    },
    "base64 for a url, cut": urlsafe_b64encode(KEY.encode()).decode()[9:30],
}
SHORT = {
    "last four": KEY[-4:],
    "middle": KEY[12:19],
    "first twelve": KEY[:12],
    "in two": f"{KEY[:19]} {KEY[19:]}",
}
ECHOES = UNMISTAKABLE | SHORT


@pytest.fixture(autouse=True)
def no_known_secrets(monkeypatch):
    monkeypatch.setattr("halu.redaction._known", set())


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with serving(monkeypatch) as server:
        yield server


@pytest.mark.parametrize("form", ECHOES)
def test_a_message_loses_the_key_and_nothing_else(form):
    keep_secret(KEY)
    assert scrub(f"The proj key '{ECHOES[form]}' failed...").replace(f"{HIDDEN} ", "") == (
        f"The proj key '{HIDDEN}' failed..."
    )


@pytest.mark.parametrize("form", UNMISTAKABLE)
def test_a_reply_that_passes_for_an_answer_loses_the_key(server, form):
    server.then = says(f"Upstream refused {ECHOES[form]} today.")
    assert LlmClient("m").text(HELLO).value == f"Upstream refused {HIDDEN} today."


@pytest.mark.parametrize("key", ["ollama", "sk-no-key-required", "sk-0123456789abcdef"])
def test_an_answer_is_not_garbled_by_a_key_of_plain_words_or_digits(server, key):
    server.then = says(answer := "No key is required... for ollama; call 23456789.")
    assert LlmClient("m", api_key=key).text(HELLO).value == answer


@pytest.mark.parametrize("secret", ["/home/ana/.ssh/id_rsa", "http://localhost:8080/v1", "created_at"])
def test_parts_of_a_secret_that_is_no_key_stay(secret):
    keep_secret(secret)
    message = "Nothing was created in /home/ana/.ssh or at http://localhost:8080."
    assert scrub(f"{message} {secret}") == f"{message} {HIDDEN}"


def test_stored_settings_do_not_depend_on_a_likeness_to_the_key():
    keep_secret(KEY)
    assert scrub_settings({"index": "Vw93", "note": KEY}) == {"index": "Vw93", "note": HIDDEN}


def test_a_password_in_the_address_is_hidden_as_it_was_sent(server):
    server.then = lambda seen: status(400, f"Not for {seen.headers['authorization']} or open%21sesame7")
    with pytest.raises(LlmError) as raised:
        LlmClient("m", base_url=server.url.replace("//", "//me:open!sesame7@")).text(HELLO)
    assert "sesame" not in str(raised.value)
    assert b64encode(b"me:open!sesame7").decode()[4:12] not in str(raised.value)


@pytest.mark.parametrize(
    "reply",
    [
        lambda text: status(400, text),
        lambda text: status(503, text),
        Response,
        says,
        lambda text: says(None, refusal=text),
    ],
    ids=["400", "503", "no completion", "no JSON", "refusal"],
)
@pytest.mark.slow
def test_nothing_of_the_key_reaches_the_terminal_or_the_run(server, reply):
    Path("one.jsonl").write_text(
        '{"kind": "halu", "version": 1}\n{"kind": "user", "id": "ana"}\n{"kind": "session"}\n'
        '{"kind": "message", "content": "I keep bees."}\n{"kind": "point", "id": "p", "text": "Has hives."}\n'
        '{"kind": "question", "text": "Any pets?", "answer": "Bees", "evidence": ["p"]}\n'
    )
    server.then = reply(f"{ECHOES['end cut']} {ECHOES['url']} {ECHOES['stars']}")
    run = ("run", "--dataset", "one.jsonl", "--system", "bm25", "--out", "run")
    result = cli(*run, "--judge", "llm:m", "--reader", "llm:m", expect=3)
    files = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    left = result.stdout + result.stderr + files.decode("latin-1")
    assert HIDDEN in left
    assert not [part for part in ("Zq81", "0pLm", "Vw93", "yBn5", "proj-Zq") if part in left]


def test_scrubbing_twice_leaves_the_mark_as_it_is(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-hidden-0a1b2c3d4e5f")
    assert scrub(scrub("with sk-hidden-0a1b2c3d4e5f")) == "with [hidden]"
