"""Against a real server. Its model may be too small to judge: this checks the wire format."""

import os

import pytest

from halu.judges.cases import AnswerCase, CoverageCase, StaleCase, SupportCase, Turn, UpdateCase
from halu.judges.llm.judge import LlmJudge
from halu.readers.contract import ReaderRequest
from halu.readers.llm import LlmReader
from halu.records.memory import Memory
from halu.records.verdicts import LABELS

URL, MODEL = os.environ.get("HALU_TEST_LLM_URL"), os.environ.get("HALU_TEST_LLM_MODEL")
MOVE = {"new": "Ines lives in Ghent.", "old": ("Ines lives in Porto.",), "memories": ("Lives in Porto.",)}
CASES = [
    CoverageCase(point="Ines keeps bees.", memories=("Has two beehives.",)),
    SupportCase(memory="Keeps bees.", dialogue=(Turn(role="user", content="I took up beekeeping."),)),
    UpdateCase(**MOVE),
    StaleCase(**MOVE),
    AnswerCase(question="Where does Ines live?", reference="Ghent", response="In Porto."),
]

pytestmark = pytest.mark.skipif(not (URL and MODEL), reason="set HALU_TEST_LLM_URL and HALU_TEST_LLM_MODEL")


@pytest.fixture(autouse=True)
def real_server(isolated, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", URL)


def test_every_case_ends_with_a_label_or_as_unscored():
    judge = LlmJudge(MODEL)
    verdicts = list(judge.decide(CASES))
    print(*verdicts, judge.usage(), sep="\n")
    assert sorted(position for position, _ in verdicts) == list(range(len(CASES)))
    for position, verdict in verdicts:
        # The model may talk nonsense, but the server must have taken the request.
        assert verdict.label in LABELS[CASES[position].task] or "HTTP" not in verdict.unscored
    assert judge.usage().tokens[MODEL].output > 0


def test_a_reply_that_no_schema_binds_ends_with_a_label_or_as_unscored(monkeypatch):
    monkeypatch.setattr("halu.llm.client.MODES", ("MD_JSON",))
    [(_, verdict)] = LlmJudge(MODEL).decide(CASES[-1:])
    print(verdict)
    assert verdict.label in LABELS["answer"] or "reply" in verdict.unscored or "verdict" in verdict.unscored


def test_the_reader_gets_a_reply():
    [(_, reply)] = LlmReader(MODEL).read(
        [ReaderRequest("Where does Ines live?", [Memory(text="Lives in Ghent.")])]
    )
    print(reply)
    assert reply.text or "cut off" in reply.error
    assert reply.usage.tokens[MODEL].input > 0
