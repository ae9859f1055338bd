import pytest
from llm_server import says, serving, verdicts

from halu.config import JudgeSettings
from halu.errors import InputError
from halu.judges.cascade import CascadeJudge
from halu.judges.cases import CoverageCase
from halu.judges.registry import open_judge
from halu.llm.estimate import Estimate

CASES = [CoverageCase(point=str(confidence), memories=("m",)) for confidence in (0.95, 0.6, 0.8, 0.79)]


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as server:
        yield server


def named(name, **settings):
    return open_judge(JudgeSettings(name=name, **settings))


def cascade(server, threshold, strong):
    """Its first judge says `none`, as confidently as the point's text tells it to."""
    cheap = verdicts(lambda item: {"label": "none", "confidence": float(item["point"])})
    server.then = lambda seen: cheap(seen) if seen.body["model"] == "cheap" else strong(seen)
    return CascadeJudge("cascade:strong", named("llm:cheap"), named("llm:strong"), threshold)


def labels(judge):
    return [verdict.label for _, verdict in sorted(judge.decide(CASES))]


def test_model_names_may_hold_colons_and_slashes():
    judge = named("llm:org/model:8b")
    assert (judge.name, judge.describe()["model"]) == ("llm:org/model:8b", "org/model:8b")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("locl", "Did you mean local"),
        ("lm:big", "Did you mean llm:big"),
        ("cascade:", "needs a model's name"),
    ],
)
def test_unknown_names_get_suggestions(name, message):
    with pytest.raises(InputError, match=message):
        named(name)


def test_a_local_judge_sends_nothing():
    assert named("lexical").estimate(CASES) == Estimate()


def test_the_cascade_passes_on_only_unsure_cases_and_estimates_them(server):
    judge = cascade(server, 0.8, verdicts(lambda item: {}))
    expected = judge.estimate(CASES)
    assert labels(judge) == ["none", "full", "none", "full"]
    assert (expected.requests, expected.prompt_characters) == (1, len(server.seen[-1].text))
    assert set(judge.usage().tokens) == {"cheap", "strong"}

    assert labels(cascade(server, 0.9, verdicts(lambda item: {}))) == ["none", "full", "full", "full"]
    assert [item["point"] for item in server.seen[-1].items.values()] == ["0.8"]


def test_the_cascade_does_not_fall_back_on_an_unsure_verdict(server):
    assert labels(cascade(server, 0.8, lambda seen: says("Eh?"))) == ["none", None, "none", None]


def test_the_cascade_by_name_joins_the_local_judge_and_the_llm(server, local_models):
    case = CoverageCase(point="Ines keeps bees.", memories=("The train leaves at noon.",))
    assert next(named("cascade:m", escalate_below=0).decide([case]))[1].label == "none"
    assert not server.seen
    assert named("cascade:m").describe()["second"] == named("llm:m").describe()
