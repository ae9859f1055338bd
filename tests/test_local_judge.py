import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from halu.config import JudgeSettings
from halu.errors import InputError
from halu.judges.cases import CoverageCase, StaleCase, SupportCase, Turn, UpdateCase
from halu.judges.registry import open_judge
from halu.judges.rules.calibrate import calibrate
from halu.judges.rules.judge import RulesJudge
from halu.judges.rules.weighing import shipped_path
from halu.records.verdicts import LABELS

CASES = Path(__file__).parents[1] / "datasets" / "cases"
ANA = "Ana Reis"


def covers(point, *memories, **more):
    return CoverageCase(point=point, memories=memories, user=ANA, **more)


def backs(memory, *turns, points=()):
    dialogue = [Turn(role=("user", "assistant")[n % 2], content=text) for n, text in enumerate(turns)]
    return SupportCase(memory=memory, dialogue=dialogue, points=points, user=ANA)


def after_move(kind, *memories):
    return kind(new="Ana lives in Oslo.", old=("Ana lives in Porto.",), memories=memories, user=ANA)


def changed(old, new, *memories, **more):
    return StaleCase(new=new, old=(old,), memories=memories, user=ANA, **more)


def verdicts(judge, cases):
    found = list(judge.decide(cases))
    assert sorted(position for position, _ in found) == list(range(len(cases)))
    return [verdict for _, verdict in sorted(found, key=lambda pair: pair[0])]


@pytest.fixture(params=["lexical", "local"])
def judge(request):
    return RulesJudge(request.getfixturevalue("local_models") if request.param == "local" else None)


FOR_BOTH = [
    ("full", covers("Ana keeps bees.", "[2025-03-04] Ana keeps bees.")),
    ("full", covers("Ana is a nurse and has two dogs.", "Works as a nurse", "likes tea", "I have 2 dogs")),
    ("partial", covers("Ana is a nurse and has two dogs.", "Works as a nurse", "likes tea")),
    ("full", covers("Ana adopted a cat on 4 March 2025.", "[2025-03-04] I adopted a cat today!")),
    ("full", covers("Ana was born on 12 May 1990.", "[2025-03-04] born 1990-05-12")),
    ("none", covers("Ana was born on 12 May 1990.", "I was born on 13 May 1990.")),
    ("none", covers("Ana earns 11,800 a month.", "I earn 12,800 a month.")),
    ("full", covers("Ana lives in New York City.", "I live in NYC.", values=("New York City", "NYC"))),
    ("none", covers("Ana lives in Porto.", "I live in Braga.", values=("Porto",))),
    ("none", covers("Ana smokes.", "I used to smoke.")),
    ("full", covers("Ana used to smoke.", "I used to smoke.")),
    ("none", covers("Ana likes jazz.", "I don't like jazz.")),
    ("none", covers("Ana likes jazz.", "Do you like jazz?")),
    ("none", covers("Ana is allergic to nuts.", "My sister is allergic to nuts.")),
    ("none", covers("Ana went to a support group.", "Bruno: I went to a support group.")),
    (
        "none",
        covers(
            "Ana hopes to share her love of cycling with young people in her town.",
            "Ana hopes to share her love of rowing with young people in her town.",
        ),
    ),
    ("full", backs("Ana keeps bees.", "Hello.", points=("Ana keeps bees.",))),
    ("full", backs("Ana speaks Dutch.", "I like languages.", "Do you speak Dutch?", "Yes, I do.")),
    ("none", backs("Ana speaks Dutch.", "I like languages.", "Do you speak Dutch?", "No.")),
    ("none", backs("Ana speaks Dutch.", "I like languages.", "You speak Dutch, after all.", "Lunch ideas?")),
    ("none", backs("Ana speaks Dutch.", "I like languages.", "Do you speak Dutch?", "Never mind that.")),
    (
        "none",
        backs("Ana speaks Dutch.", "I like languages.", "Do you speak Dutch?", "Let's talk about lunch."),
    ),
    ("full", backs("Ana lives in Porto.", "Hi.", "Where do you live?", "Porto.")),
    ("partial", backs("Ana is a nurse. Ana owns a boat.", "I am a nurse.")),
    ("full", backs("user: What a week! Any tips?", "What a week! Any tips?", "Rest well. Drink water.")),
    ("none", backs("Rest well. Drink water.", "What a week! Any tips?", "Rest well. Drink water.")),
    ("correct", after_move(UpdateCase, "I live in Porto.", "I live in Oslo now.")),
    ("omission", after_move(UpdateCase, "I live in Porto.")),
    ("hallucination", after_move(UpdateCase, "I live in Bergen.")),
    ("stale", after_move(StaleCase, "[2020-01-01] I live in Porto.", "Ana lives in Oslo.")),
    ("stale", after_move(StaleCase, "(Ana, LIVES_IN, Porto)")),
    ("clear", after_move(StaleCase, "I used to live in Porto.", "Ana lives in Oslo.")),
    ("clear", after_move(StaleCase, "I moved from Porto to Oslo.")),
    ("clear", after_move(StaleCase, "My sister lives in Porto.")),
    ("clear", after_move(StaleCase, "I don't live in Porto any more.")),
    ("clear", changed("Ana lives in Porto.", "Ana lives in Porto near the river.", "I live in Porto.")),
    ("stale", changed("Ana's rent is 900.", "Ana's rent changed from 900 to 950.", "rent: 900")),
    ("clear", changed("Ana's rent is 900.", "Ana's rent is 950.", "Rent rose from 900 to 950.")),
    (
        "stale",
        changed(
            "Ana has a rabbit.",
            "Ana has a parrot.",
            "I have a rabbit.",
            values=("parrot",),
            old_values=("rabbit",),
        ),
    ),
    # A fact's neighbours do not state it.
    ("none", covers("Ana's aunt Vera works as a vet.", "Ana's aunt Vera works for Acme.", values=("vet",))),
    ("none", covers("Ana's wife is a nurse.", "I'm a nurse and my wife can't drive.")),
    ("none", covers("Ana's pen pal Bo no longer drives a Mazda.", "Ana's pen pal Bo drives a Mazda.")),
    ("full", covers("Ana's nephew is called Rui.", "I was out with my nephew Rui.")),
    ("full", covers("Ana dislikes opera.", "I can't stand opera.")),
    ("stale", after_move(StaleCase, "I live in Porto, what should I cook tonight?")),
    ("stale", after_move(StaleCase, '{"subject": "Ana", "predicate": "lives_in", "object": "Porto"}')),
    ("clear", after_move(StaleCase, '{"fact": "Ana lives in Porto", "invalid_at": "2025-01-01"}')),
    ("clear", after_move(StaleCase, "[superseded] Lives in Porto")),
    ("clear", after_move(StaleCase, "I moved to Oslo from Porto.")),
    ("clear", after_move(StaleCase, "I said I live in Porto, but that was a mistake.")),
    ("clear", changed("Ana lives in Porto.", "Ana is thinking about moving to Oslo.", "I live in Porto.")),
    ("clear", changed("Ana has two sons.", "Ana now has three sons.", "Has two cats")),
    ("clear", changed("Ana's manager is Al.", "Ana's manager is Bo.", "My former manager, Al, sent a card.")),
    ("stale", changed("Ana smokes ten cigarettes a day.", "Ana gave up smoking.", "smoker: yes")),
    ("stale", changed("Ana keeps fit with yoga.", "Ana keeps fit with judo.", "I keep fit with yoga.")),
]
FOR_LOCAL = [
    ("full", covers("Ana is a physician.", "I work as a doctor.")),
    ("none", covers("Ana prefers tea to coffee.", "Ana prefers coffee to tea.")),
    ("stale", changed("Ana is single.", "Ana married Tom in June.", "Ana is unmarried.")),
    ("clear", changed("Ana likes chess.", "Ana also enjoys tennis.", "I like chess.")),
    ("clear", changed("Ana works at Acme.", "Ana works at Beta.", "Ana reflected on her years at Acme.")),
]


@pytest.mark.parametrize(("label", "case"), FOR_BOTH)
@pytest.mark.slow
def test_both_judges(judge, label, case):
    [verdict] = verdicts(judge, [case])
    assert verdict.label == label
    assert 0.5 <= verdict.confidence <= 1


@pytest.mark.parametrize(("label", "case"), FOR_LOCAL)
def test_what_takes_the_models(local_models, label, case):
    assert verdicts(RulesJudge(local_models), [case])[0].label == label


@pytest.mark.parametrize("neighbour", ["Ana's aunt Vera works for Acme.", "Ana's aunt is called Vera."])
def test_a_neighbour_of_a_point_with_no_structured_value_is_not_full(judge, neighbour):
    assert verdicts(judge, [covers("Ana's aunt Vera works as a vet.", neighbour)])[0].label != "full"


def test_a_verdict_quotes_the_memories_that_decided_it(judge):
    spread, stale = verdicts(
        judge,
        [
            covers("Ana is a nurse and has two dogs.", "Works as a nurse", "likes tea", "I have 2 dogs"),
            after_move(
                StaleCase, "I live in Porto.", "Ana lives in Oslo.", "city: Porto", "I live in Porto."
            ),
        ],
    )
    assert set(spread.sources) == {0, 2}
    assert "I have 2 dogs" in spread.quote
    assert sorted(stale.sources) == [0, 2, 3]


def test_a_memory_is_on_target_whatever_its_value(judge):
    said, points = "I live in Porto. The bus was late.", ("Ana lives in Porto.",)
    cases = [backs(memory, said, points=points) for memory in ("Ana lives in Braga.", "The bus was late.")]
    assert [(each.label, each.on_target) for each in verdicts(judge, cases)] == [
        ("none", True),
        ("full", False),
    ]


def test_a_verdict_does_not_depend_on_the_other_cases(judge):
    cases = [case for _, case in FOR_BOTH]
    assert verdicts(judge, cases) == [verdicts(judge, [case])[0] for case in cases]


@given(st.text(max_size=30), st.text(max_size=30))
@pytest.mark.slow
def test_any_text_gets_a_label(one, other):
    cases = [
        covers(one, other, values=(one,)),
        backs(one, other, one + other, points=(other,)),
        UpdateCase(new=one, old=(), memories=(other,)),
        changed(one, other, one, old_values=(one,)),
    ]
    for case, verdict in zip(cases, verdicts(RulesJudge(None), cases), strict=True):
        assert verdict.label in LABELS[case.task]


def test_lexical_loads_no_model_library():
    code = (
        "import sys; from halu.judges.rules.judge import RulesJudge; from halu.judges.cases import CoverageCase;"
        "judge = RulesJudge(None); judge.prepare(); list(judge.decide([CoverageCase(point='a b', memories=['b'])]));"
        "print({'onnxruntime', 'huggingface_hub', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_every_task_has_a_measured_agreement_for_the_local_judges_only():
    names = ("llm:m", "local", "local@1", "multilingual", "lexical")
    llm, *free = (open_judge(JudgeSettings(name=name)) for name in names)
    assert all(judge.agreement()[task] for judge in free for task in LABELS)
    assert llm.agreement() == {}


def lenient_labels(count):
    """A team for whom the first half of a point is enough."""
    jobs = [
        "nurse",
        "baker",
        "pilot",
        "judge",
        "miner",
        "tailor",
        "farmer",
        "welder",
        "singer",
        "dancer",
        "clerk",
        "chemist",
    ]
    return [
        (covers(f"Ana is a {job} and has two dogs.", f"I am a {job}.", group=job), "full")
        for job in jobs[:count]
    ]


def test_calibration_moves_a_judge_to_a_teams_labels_and_leaves_other_tasks(tmp_path):
    out = tmp_path / "weights.json"
    past = [
        (covers(case.point, case.memories[0].replace("am", "used to be"), group=case.group), "none")
        for case, _ in lenient_labels(10)
    ]
    labelled = [*lenient_labels(10) * 4, *past * 4, (after_move(StaleCase, "I live in Porto."), "stale")]
    coverage, stale = calibrate(labelled, None, out)

    assert (coverage.before.accuracy, coverage.after.accuracy, coverage.adopted) == (0.5, 1, True)
    assert (stale.after, stale.adopted) == (None, False)
    shipped, own = RulesJudge(None), RulesJudge(None, out)
    unseen = [
        covers("Ana is a vet and has two cats.", "I am a vet."),
        covers("Ana is a vet and has two cats.", "I was a vet."),
    ]
    assert [each.label for each in verdicts(own, unseen)] == ["full", "none"]
    assert own.describe()["weights"] != shipped.describe()["weights"]
    assert own.agreement() == shipped.agreement() | {"coverage": {coverage.after.cases: coverage.after.kappa}}


def test_calibration_refuses_too_few_cases(tmp_path):
    with pytest.raises(InputError, match="at least 5"):
        calibrate(lenient_labels(2), None, tmp_path / "weights.json")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("{not json", "not valid JSON"),
        (json.dumps({"judge": "lexical"}), "field tasks: is missing"),
        (shipped_path("local", "stale").read_text(), "fitted for the local judge"),
    ],
    ids=["empty", "not-json", "no-tasks", "other-judge"],
)
def test_a_bad_weights_file_is_named(tmp_path, content, message):
    path = tmp_path / "weights.json"
    path.write_text(content)
    with pytest.raises(InputError, match=rf"weights\.json.*{message}"):
        RulesJudge(None, path)
