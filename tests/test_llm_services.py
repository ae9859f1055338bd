"""Where real services depart from OpenAI's behaviour, each shown on the loopback server."""

import pytest
from llm_server import Response, from_schema, says, serving, status

from halu.config import JudgeSettings
from halu.errors import UnavailableError
from halu.judges.cases import CoverageCase
from halu.judges.llm.judge import LlmJudge
from halu.llm.client import LlmClient
from halu.llm.errors import Fault, LlmError
from halu.llm.images import text_only, with_images
from halu.retries import wait_in

PROSE = "Ana moved to Porto in the spring, and she works there as a nurse now. "
IMAGE = "data:image/png;base64," + "iVBO Rw0K " * 20_000


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as server:
        yield server


def asking(content):
    return [{"role": "user", "content": content}]


def using(**usage):
    return Response(says("An answer.").body | {"usage": usage})


class Counting:
    """A step that counts tokens as a local server does: by the text, up to its context, less its cache."""

    def __init__(self, context=10**9, keeps=None, bytes_a_token=4, hides_cached=False):
        self.context, self.keeps = context, keeps or context
        self.bytes_a_token, self.hides_cached, self.last = bytes_a_token, hides_cached, b""

    def __call__(self, seen):
        text = "".join(message["content"] for message in text_only(seen.body["messages"])).encode()
        count = len(text) // self.bytes_a_token
        count = count if count <= self.context else self.keeps
        if self.hides_cached:
            count //= 2 if text == self.last else 1
        self.last = text
        reply = from_schema(seen) if seen.mode != "text" else says("An answer.")
        return Response(reply.body | {"usage": {"prompt_tokens": count, "completion_tokens": 3}})


@pytest.mark.parametrize(
    ("text", "counting"),
    [
        (PROSE * 850, {"context": 4096}),
        (PROSE * 850, {"context": 2048, "keeps": 1026}),
        (PROSE * 850, {"context": 5000}),
        (PROSE * 290, {"context": 4096}),
        ("x" * 60_000, {"context": 4096}),
        ("安娜住在里昂，她是一名护士。" * 1500, {"context": 4096}),
    ],
    ids=["to the context", "to half", "odd context", "by a fifth", "one word", "Chinese"],
)
def test_a_prompt_that_is_cut_in_silence_is_too_long_and_the_setting_is_named(server, caplog, text, counting):
    server.then = Counting(**counting)
    client = LlmClient("m")
    for _ in range(2):
        with pytest.raises(LlmError, match=r"OLLAMA_CONTEXT_LENGTH.*num_ctx") as raised:
            client.text(asking(text))
        assert raised.value.fault is Fault.TOO_LONG
    assert len(server.seen) <= 3 and len(caplog.records) == 1
    assert client.usage().tokens["m"].input == len(server.seen) * server.then.keeps
    assert client.text(asking(PROSE * 80)).value == "An answer."


def test_a_cut_is_found_behind_a_cache(server):
    server.then = Counting(context=4096, hides_cached=True)
    server.then.last = (PROSE * 850).encode()
    with pytest.raises(LlmError, match="to 4,096"):
        LlmClient("m").text(asking(PROSE * 850))


@pytest.mark.parametrize(
    ("content", "reply"),
    [
        (PROSE * 850, using(prompt_tokens=2048, prompt_tokens_details={"cached_tokens": 12_800})),
        (PROSE * 850, using(prompt_tokens=2048, cache_read_input_tokens=12_800)),
        (PROSE * 850, using(prompt_tokens=2048, cache_creation_input_tokens=12_800)),
        (PROSE * 850, using(prompt_tokens=0, completion_tokens=0, total_tokens=0)),
        (PROSE * 850, using(prompt_tokens=None)),
        (PROSE * 850, using(prompt_tokens=1)),
        (PROSE * 850, using(total_tokens=4096)),
        (PROSE * 850, says("An answer.", usage=None)),
        (with_images("What is this?", [("A photo:", IMAGE)]), using(prompt_tokens=2048)),
        (("-" * 100 + " " * 100 + "|\n") * 300, using(prompt_tokens=2048)),
        ("Достопримечательности посещаются ежедневно. " * 700, using(prompt_tokens=5000)),
    ],
    ids=range(11),
)
def test_a_low_count_with_another_cause_is_taken_at_once(server, content, reply):
    server.then = reply
    assert (LlmClient("m").text(asking(content)).value, len(server.seen)) == ("An answer.", 1)


@pytest.mark.parametrize("counting", [{"hides_cached": True}, {"bytes_a_token": 12}])
def test_a_low_count_that_grows_with_the_prompt_is_no_cut_and_is_looked_into_once(server, counting):
    server.then = Counting(**counting)
    client = LlmClient("m")
    for _ in range(6):
        assert client.text(asking(PROSE * 850)).value == "An answer."
    assert 6 < len(server.seen) <= 8


def test_the_judge_halves_a_batch_that_was_cut_and_leaves_unscored_what_cannot_fit(server):
    server.then = Counting(context=4096)
    sizes = (100, 100, 100, 100, 600)
    cases = [
        CoverageCase(point="Ana is a nurse.", memories=(f"{n}. {PROSE * size}",))
        for n, size in enumerate(sizes)
    ]
    decided = dict(LlmJudge("m", JudgeSettings()).decide(cases))
    assert all(decided[n].label for n in range(4))
    assert "OLLAMA_CONTEXT_LENGTH" in decided[4].unscored


@pytest.mark.parametrize(
    ("more", "counted"),
    [
        ({"total_tokens": 900}, (10, 890)),
        ({"completion_tokens_details": {"reasoning_tokens": 887}}, (10, 890)),
        ({"total_tokens": 900, "completion_tokens_details": {"reasoning_tokens": 887}}, (10, 890)),
        ({"total_tokens": 13, "completion_tokens_details": {"reasoning_tokens": 2}}, (10, 3)),
        ({"total_tokens": 13, "prompt_tokens_details": {"cached_tokens": 8}}, (10, 3)),
        ({"total_tokens": 513, "cache_read_input_tokens": 500}, (510, 3)),
        ({"total_tokens": "many"}, (10, 3)),
    ],
)
def test_thinking_counts_as_output_once_wherever_it_is_reported(server, more, counted):
    server.then = using(prompt_tokens=10, completion_tokens=3, **more)
    tokens = LlmClient("m").text(asking("Hello")).usage.tokens["m"]
    assert (tokens.input, tokens.output) == counted


def broken_off(reason, error=None, **top):
    body = says("The ans", reason).body | top
    body["choices"][0]["error"] = error
    return Response(body)


@pytest.mark.parametrize(
    "fragment",
    [
        broken_off("error", {"code": 502, "message": "Provider disconnected"}),
        broken_off("error", {"code": 400, "message": "The tool's stream ended early"}),
        broken_off("error"),
        broken_off("stop", "upstream went away"),
        broken_off("abort"),
        broken_off("insufficient_system_resource"),
        Response(says("The ans", None).body | {"error": {"code": "server_error", "message": "Gone"}}),
    ],
)
def test_a_completion_that_broke_off_is_an_outage_and_is_asked_for_again(server, fragment):
    server.script = [fragment]
    assert LlmClient("m").text(asking("Hello")).value == "An answer."
    server.then = fragment
    with pytest.raises(LlmError, match="broke off") as raised:
        LlmClient("m").text(asking("Hello"))
    assert raised.value.fault is Fault.OUTAGE


@pytest.mark.parametrize(
    "refusal",
    [
        "At most 1 image(s) may be provided in one prompt. (parameter=image)",
        "Too many images in request. Max is 10.",
        "This model supports up to 5 images",
        "Exceeded the maximum number of images allowed",
        "Only one image is supported per message",
    ],
)
def test_a_limit_on_images_falls_back_to_text_and_says_why(server, caplog, refusal):
    server.script = [status(400, refusal)]
    LlmClient("m").text(asking(with_images("Who?", [("One:", "data:,1"), ("Two:", "data:,2")])))
    assert server.seen[-1].text == "Who?" and refusal in caplog.text


@pytest.mark.parametrize(
    ("refusal", "fault"),
    [
        (
            "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
            "TOO_LONG",
        ),
        ("Input length 9000 exceeds the maximum allowed token size 8192", "TOO_LONG"),
        ("Your request exceeded the model's token limit: 8192", "TOO_LONG"),
        ("Please reduce the length of the messages or completion.", "TOO_LONG"),
        ("`inputs` tokens + `max_new_tokens` must be <= 4096", "TOO_LONG"),
        ("The token in the header is malformed", "REJECTED"),
    ],
)
def test_a_prompt_that_is_too_long_is_known_in_any_words(server, refusal, fault):
    server.then = status(400, refusal)
    with pytest.raises(LlmError) as raised:
        LlmClient("m").text(asking("Hello"))
    assert raised.value.fault.name == fault


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (403, "Key limit exceeded (total limit)"),
        (403, "Your team has reached its monthly spending limit"),
        (400, "Budget has been exceeded! Current cost: 5.1"),
        (400, "You have reached your specified API usage limits"),
        (429, "You exceeded your current quota"),
    ],
)
def test_a_spent_allowance_is_no_credit_and_its_reason_is_shown(server, code, reason):
    server.then = status(code, reason)
    with pytest.raises(UnavailableError, match="out of credit") as raised:
        LlmClient("m").text(asking("Hello"))
    assert reason in str(raised.value) and len(server.seen) == 1


@pytest.mark.parametrize(
    "limit",
    [
        status(429, "You exceeded your current quota. Please retry in 0.05s."),
        status(429, "Key limit exceeded: 60 requests per minute. Try again in 50ms."),
        status(403, "Rate limit exceeded. Wait 0.05 seconds."),
        Response([{"error": {"status": "RESOURCE_EXHAUSTED", "details": [{"retryDelay": "0.05s"}]}}], 429),
        status(429, "Retry in 9h.", headers={"Retry-After": "0.05"}),
    ],
)
def test_a_wait_in_the_body_is_kept_to(server, limit):
    server.script = [limit]
    assert 0.05 <= LlmClient("m").text(asking("Hello")).usage.wait_seconds < 1


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("Please retry in 45.5s.", 45.5),
        ("Please try again in 1h2m3s. Visit our site", 3723),
        ("Please retry after 20 seconds.", 20),
        ("The limit resets in 2 minutes and 5 seconds", 125),
        ("Limit: 30 requests in 60s. Try again later.", None),
        ("Please wait 3 more turns", None),
    ],
)
def test_waits_are_read_in_any_unit(text, seconds):
    assert wait_in(text) == seconds


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_a_query_in_the_address_goes_behind_the_path_and_its_secret_is_hidden(server, ending):
    query = "api-version=2024-10-21&code=opensesame"
    client = LlmClient("m", base_url=f"{server.url}{ending}?{query}", api_key="an-azure-key")
    assert client.text(asking("Hello")).value == "An answer."
    assert (server.seen[0].query, server.seen[0].headers["api-key"]) == (query, "an-azure-key")
    server.then = status(400, f"Bad request to ?{query}")
    with pytest.raises(LlmError, match="2024-10-21") as raised:
        client.text(asking("Hello"))
    assert "opensesame" not in str(raised.value)
