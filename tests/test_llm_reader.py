from datetime import UTC, datetime

import pytest
from llm_server import says, serving, status

from halu.errors import InputError, UnavailableError
from halu.readers.contract import ReaderRequest
from halu.readers.llm import LlmReader
from halu.records.memory import Memory
from halu.text.english.abstention import NO_ANSWER

MARCH = datetime(2025, 3, 4, 9, 30, tzinfo=UTC)
CONTEXT = [Memory(text="Lives in Porto", time=MARCH, outdated=True), Memory(text="Lives in {question}")]
WHERE = ReaderRequest("Where does she live?", CONTEXT, time=MARCH, user_name="Ines")


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as server:
        yield server


def test_the_model_sees_times_and_flags(server):
    server.then = says("Ghent", usage=(50, 2))
    [(position, reply)] = LlmReader("org/m:8b").read([WHERE])
    assert (position, reply.text, reply.usage.tokens["org/m:8b"].total) == (0, "Ghent", 52)
    when = "2025-03-04T09:30:00+00:00 (Tuesday)"
    assert server.seen[0].document == {
        "user": "Ines",
        "memories": [
            {"time": when, "outdated": True, "text": "Lives in Porto"},
            {"text": "Lives in {question}"},
        ],
        "now": when,
        "question": "Where does she live?",
    }


def test_it_may_abstain_and_a_failure_is_no_answer(server):
    replies = {"a": says("“I don’t know”"), "b": says("Gh", "length"), "c": status(400, "No.")}
    server.then = lambda seen: replies[seen.document["question"]]
    read = dict(LlmReader("m").read([ReaderRequest(question, []) for question in replies]))
    assert [read[at].text for at in range(3)] == [NO_ANSWER, None, None]
    assert "cut off" in read[1].error
    assert read[1].usage.tokens["m"].total == 110
    assert read[2].error == "HTTP 400: No."


def test_it_needs_an_endpoint():
    with pytest.raises(InputError, match="OPENAI_BASE_URL"):
        LlmReader("m")


def test_a_missing_key_stops_it(server):
    server.then = status(401)
    with pytest.raises(UnavailableError, match="Set OPENAI_API_KEY"):
        list(LlmReader("m").read([WHERE] * 30))
    assert len(server.seen) <= 10


def test_a_replacement_prompt_is_instructions_or_a_template(server, tmp_path):
    prompt = tmp_path / "prompt.txt"
    hashes = {LlmReader("m").describe()["prompt"]}
    for text in ("Be terse.", 'Notes on {user}:\n{context}\nQ: {question} {"a": 1}'):
        prompt.write_text(text)
        reader = LlmReader("m", prompt)
        list(reader.read([WHERE]))
        hashes.add(reader.describe()["prompt"])
    assert len(hashes) == 3
    assert server.seen[0].body["messages"][0] == {"role": "system", "content": "Be terse."}
    assert server.seen[1].text.startswith("Notes on Ines:\n")
    assert server.seen[1].text.endswith('{"text": "Lives in {question}"}\nQ: Where does she live? {"a": 1}')

    prompt.write_text("Q: {question}")
    with pytest.raises(InputError, match=r"needs \{context\}"):
        LlmReader("m", prompt)
