import threading
import time
from email.utils import formatdate

import pytest
from llm_server import LlmServer, Response, dripping, from_schema, gives, says, serving, status
from pydantic import BaseModel

from halu.errors import IncompleteError, InputError, UnavailableError
from halu.llm.client import LlmClient
from halu.llm.errors import Fault, LlmError

HELLO = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello {{ name }}"}]
KEY = "sk-test-0123456789abcdef"


class Count(BaseModel):
    count: int


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as server:
        yield server


def test_text_and_structured_calls_count_their_tokens(server):
    server.script = [says("<think>Hm.</think> Hi.", usage=(7, 2)), says('{"count": 3}', usage=(10, 5))]
    client = LlmClient("m")
    assert not server.seen
    answer = client.text(HELLO)
    assert (answer.value, answer.usage.tokens["m"].total) == ("Hi.", 9)
    assert client.structured(HELLO, Count).value.count == 3
    assert dict(client.usage().tokens["m"]) == {"input": 17, "output": 7, "unsplit": 0}
    assert [seen.body["messages"] for seen in server.seen] == [HELLO, HELLO]


def test_tokens_are_estimated_when_the_server_gives_no_count(server):
    server.then = says("Hi.", usage=None)
    assert LlmClient("m").text(HELLO).usage.tokens["m"].input > 0


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("OPENAI_API_KEY", " ", "OPENAI_API_KEY, or OPENAI_BASE_URL"),
        ("OPENAI_BASE_URL", "localhost:8080", "not a URL"),
        ("OPENAI_BASE_URL", "http://localhost:port", "not a URL"),
        ("OPENAI_API_KEY", "sk-“pasted”", "Copy it again"),
    ],
)
def test_bad_settings_are_named(monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message):
        LlmClient("m")


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (status(401, f"Incorrect API key provided: {KEY[:9]}***"), "refused the key"),
        (status(400, "API key not valid."), "refused the key"),
        (status(429, f"No money on {KEY}", code="insufficient_quota"), "out of credit"),
        (status(402), "out of credit"),
        (Response({"error": {"code": 402, "message": "Pay first"}}), "out of credit"),
        (status(404, "The model `tool-use` does not exist"), "does not serve the model 'm'"),
        (status(400, "invalid model ID"), "does not serve the model 'm'"),
        (status(429, headers={"Retry-After": "3600"}), "wait 3600 s"),
        (status(429, headers={"Retry-After": formatdate(time.time() + 86400, usegmt=True)}), "asks to wait"),
    ],
)
def test_a_lasting_problem_stops_at_the_first_request(server, monkeypatch, response, message):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.then = response
    with pytest.raises(UnavailableError, match=message) as raised:
        LlmClient("m").structured(HELLO, Count)
    assert server.url in str(raised.value)
    assert KEY[:9] not in str(raised.value)
    assert [seen.headers["authorization"] for seen in server.seen] == [f"Bearer {KEY}"]


def test_an_unreachable_endpoint_is_named_without_its_password(server):
    with LlmServer() as gone:
        pass
    with pytest.raises(UnavailableError, match=f"{gone.url} cannot be reached") as raised:
        LlmClient("m", base_url=gone.url.replace("//", "//me:hunter2@")).text(HELLO)
    assert "hunter2" not in str(raised.value)


def test_a_url_without_v1_gets_a_hint(server):
    with pytest.raises(UnavailableError, match="ends in /v1"):
        LlmClient("m", base_url=server.url.removesuffix("/v1")).text(HELLO)


def test_passing_faults_are_retried_and_retry_after_is_honoured(server):
    server.script = [status(429, headers={"Retry-After": "0.2"}), status(503), Response(None)]
    answer = LlmClient("m").text(HELLO)
    assert (answer.value, len(server.seen)) == ("An answer.", 4)
    assert server.seen[1].time - server.seen[0].time >= 0.2
    assert answer.usage.wait_seconds >= 0.2


def test_retries_do_not_multiply_and_a_long_outage_stops_the_work(server):
    server.then = status(500)
    client = LlmClient("m")
    for _ in range(2):
        with pytest.raises(LlmError, match="HTTP 500"):
            client.structured(HELLO, Count)
    assert len(server.seen) == 10
    with pytest.raises(UnavailableError, match="keeps failing"):
        client.structured(HELLO, Count)


def test_a_silent_server_times_out(server, monkeypatch):
    monkeypatch.setenv("HALU_LLM_TIMEOUT", "0.05")
    server.then = lambda seen: server.closing.wait() and Response(None)
    with pytest.raises(LlmError, match="HALU_LLM_TIMEOUT"):
        LlmClient("m").text(HELLO)


@pytest.mark.parametrize(
    ("opening", "drop"),
    [
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9999999\r\n\r\n", b" "),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"1\r\n \r\n"),
        (b"HTTP/1.1 500 Oops\r\nContent-Length: 9999999\r\n\r\n", b" "),
        (b"HTTP/1.1 200 OK\r\nX-Padding: ", b"x"),
        (b"", b"HTTP/1.1 102 Processing\r\n\r\n"),
    ],
    ids=["body", "chunks", "error", "headers", "interim replies"],
)
@pytest.mark.slow
def test_a_reply_that_drips_times_out(server, monkeypatch, opening, drop):
    monkeypatch.setenv("HALU_LLM_TIMEOUT", "0.3")
    hung_up = threading.Event()
    with dripping(opening, drop, hung_up) as url:
        with pytest.raises(LlmError, match="HALU_LLM_TIMEOUT"):
            LlmClient("m", base_url=url).text(HELLO)
        if b"200" in opening and opening.endswith(b"\r\n\r\n"):
            assert hung_up.wait(60)


def test_a_reply_that_breaks_off_is_asked_for_again(server):
    server.script = [Response('{"choices": [', headers={"Content-Length": 999})]
    assert (LlmClient("m").text(HELLO).value, len(server.seen)) == ("An answer.", 2)


def test_the_rate_limit_spaces_requests(server):
    client = LlmClient("m", requests_per_minute=600)
    started = time.monotonic()
    for _ in range(3):
        client.text(HELLO)
    assert server.seen[-1].time - started >= 0.2


def test_a_stopped_call_does_not_retry(server):
    stop = threading.Event()
    server.then = lambda seen: stop.set() or status(429, headers={"Retry-After": "100"})
    with pytest.raises(IncompleteError, match="stopped"):
        LlmClient("m").text(HELLO, stop=stop)
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    "lack",
    [status(400, "response_format is not supported"), status(422, "Bad: {temperature: 0}"), says("Hello!")],
)
@pytest.mark.parametrize("works", ["tools", "text"])
def test_it_finds_the_format_that_the_server_takes_and_keeps_to_it(server, lack, works):
    server.then = lambda seen: from_schema(seen) if seen.mode == works else lack
    client = LlmClient("m")
    assert client.structured(HELLO, Count).value.count == 1
    server.seen.clear()
    client.structured(HELLO, Count)
    assert [seen.mode for seen in server.seen] == [works]


def taking_only(server, mode):
    """A client that has learnt the server's one format."""
    server.then = lambda seen: (
        from_schema(seen) if seen.mode == mode else status(400, "No such response_format")
    )
    client = LlmClient("m")
    client.structured(HELLO, Count)
    server.seen.clear()
    return client


@pytest.mark.parametrize("mode", ["schema", "tools", "text"])
@pytest.mark.parametrize("is_json", [True, False])
def test_an_invalid_reply_is_sent_back_with_its_fault_and_both_are_paid_for(server, mode, is_json):
    client = taking_only(server, mode)
    wrong = '{"count": "many"}' if is_json else "So many!"
    server.script = [says(wrong, usage=(10, 1)), says('{"count": 2}', usage=(20, 2))]
    answer = client.structured(HELLO, Count, corrections=1)
    assert (answer.value.count, answer.usage.tokens["m"].total) == (2, 33)
    *before, reply, complaint = server.seen[1].body["messages"]
    assert before == server.seen[0].body["messages"] and "many" in str(reply)
    assert not is_json or "valid integer" in complaint["content"]
    # OpenAI refuses a tool call that no tool message answers.
    assert ("tool_calls" in reply) == (complaint["role"] == "tool") == (mode == "tools" and is_json)


@pytest.mark.parametrize("mode", ["schema", "tools", "text"])
@pytest.mark.parametrize("text", ["Bananas.", "", "[]", "[" * 5000 + "]" * 5000], ids=len)
def test_corrections_end(server, mode, text):
    client = taking_only(server, mode)
    server.then = says(text)
    with pytest.raises(LlmError) as raised:
        client.structured(HELLO, Count, corrections=1)
    assert (raised.value.fault, len(server.seen)) == (Fault.UNUSABLE, 2)
    assert raised.value.usage.tokens["m"].total == 220


def test_a_server_that_refuses_the_correction_leaves_the_first_fault(server):
    client = taking_only(server, "tools")
    server.script = [says('{"count": "many"}'), status(400, "The function call lacks a signature.")]
    with pytest.raises(LlmError, match="does not fit the schema: field count"):
        client.structured(HELLO, Count, corrections=1)
    assert len(server.seen) == 2


def test_a_correction_does_not_hide_that_the_server_ignores_a_format(server):
    def ignoring_formats(seen):
        told = seen.mode == "text" or len(seen.body["messages"]) > len(HELLO)
        return gives(seen, {"count" if told else "number": 1})

    server.then = ignoring_formats
    client = LlmClient("m")
    for _ in range(2):
        client.structured(HELLO, Count, corrections=1)
    assert [seen.mode for seen in server.seen] == ["schema", "tools", "text", "text"]


def test_it_does_without_temperature_and_system_role_where_it_must(server):
    def fussy(seen):
        if "temperature" in seen.body:
            return status(400, "Unsupported value.", param="temperature", code="unsupported_value")
        if seen.body["messages"][0]["role"] == "system":
            return status(400, "System role not supported")
        return from_schema(seen)

    server.then = fussy
    client = LlmClient("m")
    client.text(HELLO)
    client.text(HELLO)
    assert len(server.seen) == 4
    assert server.seen[-1].text == "Be brief.\n\nHello {{ name }}"


@pytest.mark.parametrize(
    ("response", "fault"),
    [
        (says('{"count": 1', "length"), Fault.CUT_OFF),
        (says(None, refusal="I cannot help."), Fault.REFUSED),
        (says("", "content_filter"), Fault.REFUSED),
        (status(400, code="context_length_exceeded"), Fault.TOO_LONG),
        (status(429, "Request too large for m on tokens per min"), Fault.TOO_LONG),
        (says('{"count": "many"}'), Fault.UNUSABLE),
        (says('{"count": 1, "count": 2}'), Fault.UNUSABLE),
        (says(None), Fault.UNUSABLE),
        (says(7), Fault.UNUSABLE),
        (Response("<html>Welcome</html>"), Fault.UNUSABLE),
        (Response({"choices": [], "usage": "none"}), Fault.UNUSABLE),
    ],
)
def test_each_kind_of_bad_reply_is_told_apart(server, response, fault, caplog):
    server.then = response
    with pytest.raises(LlmError) as raised:
        LlmClient("m").structured(HELLO, Count)
    assert raised.value.fault is fault
    assert not caplog.records
