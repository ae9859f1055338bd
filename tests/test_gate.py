import csv
import io
import json
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import EXAMPLE, cli, run, write_lines

import halu

USERS, UPDATES = 5, 30
HOSTILE = "=cmd|<b>[red]x[/red]\x1b[31m"


def data_lines():
    yield {"kind": "halu", "version": 1}
    for user in range(USERS):
        yield {"kind": "user", "id": f"u{user}", "name": "Ana"}
        for number in range(UPDATES + 1):
            text = f"Ana's locker code is {user + 1}{number:03}."
            yield {"kind": "session"}
            yield {"kind": "message", "content": text}
            earlier = {"supersedes": f"p{number - 1}"} if number else {}
            yield {
                "kind": "point",
                "id": f"p{number}",
                "text": text,
                "type": HOSTILE if number % 2 else "even",
                **earlier,
            }
        yield {
            "kind": "question",
            "text": "What is Ana's locker code?",
            "answer": text[-5:-1],
            "evidence": f"p{number}",
        }


class Locker:
    """Holds only the latest statement, and misses a share of them."""

    def __init__(self, misses=0.0, seed=0, errors=0.0):
        self.held, self.misses, self.errors, self.dice = {}, misses, errors, random.Random(seed)

    def add(self, user, session):
        if self.dice.random() < self.misses:
            return []
        self.held[user] = [session.messages[0].content]
        return self.held[user]

    def search(self, user, query, k):
        if self.errors and self.dice.random() < self.errors:
            raise ConnectionError("the secret diary is down")
        return self.held.get(user, [])


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    data = write_lines(folder / "data.jsonl", data_lines())
    made = {
        "good": {},
        "same": {},
        "bad": {"options": {"misses": 0.4}},
        "noisy": {"options": {"misses": 0.1, "seed": 1}},
        "noisy-again": {"options": {"misses": 0.1, "seed": 2}},
        "outage": {"options": {"errors": 0.1}},
        "part": {"options": {"misses": 0.4}, "users": 2, "sessions": 21},
        "other-k": {"k": 3},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HALU_CACHE_DIR", str(folder / "cache"))
        for name, settings in made.items():
            run(Locker, data, folder / name, **settings)
    return folder


def gate(runs, name, baseline, margin=0.02, metric="update.accuracy", **more):
    return halu.gate(runs / name, baseline=runs / baseline, max_drop={metric: margin}, **more)


@pytest.mark.slow
def test_limits_test_the_estimate_of_any_metric_or_slice(runs):
    assert halu.gate(
        runs / "good",
        min={"update.accuracy": "100%", "Update.Accuracy[ type=EVEN ]": 1},
        max={"latency.add.p95": 60},
    )
    assert halu.gate(runs / "bad", min={"update.accuracy": 0.8}).exit_code == 1
    assert halu.gate(runs / "bad", max={"update.omission": 1, "system.errors": 0})


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({}, "needs a rule"),
        ({"min": {"update.acuracy": 0.8}}, "Did you mean update.accuracy"),
        ({"min": {"update.accuracy": 80}}, "Write 0.8 or 80%"),
        ({"min": {"update.accuracy": "nan"}}, "must be a number"),
        ({"max": {"latency.add.p50": "5%"}}, "cannot be a percentage"),
        ({"max_drop": {"qa.correct": 0.1}}, "need --baseline"),
        ({"min": {"qa.correct": 0.1}, "baseline": "anything"}, "needs a rule that uses it"),
    ],
)
def test_a_wrong_rule_is_bad_usage(runs, rules, message):
    with pytest.raises(halu.InputError, match=message):
        halu.gate(runs / "good", **rules)


def test_it_never_passes_on_nothing_even_where_inconclusive_is_allowed(runs):
    run(Locker, out="elsewhere")
    lenient = {"allow_inconclusive": True}
    results = {
        "not measured": halu.gate(runs / "good", min={"update.retention": 0}, **lenient),
        "system errors": halu.gate(runs / "outage", min={"update.accuracy": 0}, **lenient),
        "in the baseline": gate(runs, "good", "outage", **lenient),
        "--k is 3": gate(runs, "other-k", "good", **lenient),
        "other data": gate(runs, "good", Path("elsewhere").resolve(), **lenient),
    }
    for reason, result in results.items():
        assert (result.exit_code, bool(result)) == (3, False)
        assert reason in result.checks[0].reason
    # Errors elsewhere put no doubt on a metric whose own items are sound.
    assert halu.gate(runs / "outage", min={"extraction.recall": 1})


def test_pass_fail_and_inconclusive(runs):
    assert gate(runs, "same", "good", margin=0).outcome == "pass"
    assert gate(runs, "good", "bad").outcome == "pass"
    failed = gate(runs, "bad", "good")
    assert failed.exit_code == 1
    assert len(failed.checks[0].change.regressions) == round(
        failed.checks[0].change.worsening * USERS * UPDATES
    )

    unsure = gate(runs, "noisy-again", "noisy")
    assert (unsure.outcome, unsure.exit_code) == ("inconclusive", 3)
    plan = unsure.checks[0].plan
    assert plan.smallest_margin > 0.02
    assert plan.needs[0].users > USERS
    assert gate(runs, "noisy-again", "noisy", allow_inconclusive=True).exit_code == 0
    assert gate(runs, "noisy-again", "noisy", margin=0.25)


def test_each_metric_knows_which_way_is_worse(runs):
    assert gate(runs, "bad", "good", metric="update.stale").outcome == "fail"
    assert gate(runs, "good", "bad", metric="update.stale").outcome == "pass"
    assert gate(runs, "same", "good", margin=0, metric="extraction.f1").outcome == "pass"
    assert gate(runs, "same", "good", margin=60, metric="latency.search.p95").outcome == "pass"


def test_min_gain_needs_a_proven_improvement(runs):
    def outcome(name, baseline, gain):
        return halu.gate(runs / name, baseline=runs / baseline, min_gain={"update.accuracy": gain}).outcome

    assert [outcome("good", "bad", 0.1), outcome("good", "bad", 0.9), outcome("same", "good", 0)] == [
        "pass",
        "fail",
        "fail",
    ]
    assert outcome("noisy-again", "noisy", 0) == "inconclusive"


def test_a_part_of_the_data_is_paired_on_the_shared_items_and_says_so(runs):
    result = gate(runs, "part", "good")
    assert (result.outcome, result.checks[0].change.baseline.n) == ("fail", 2 * 20)
    assert "2 of the baseline's 5 users" in result.notes[0]


def test_a_baseline_file_holds_no_text_and_gates_like_its_run(runs):
    cli("export", runs / "noisy", "--format", "baseline", "--out", "baseline.json")
    assert "locker" not in Path("baseline.json").read_text().lower().replace('"locker"', "")
    metrics = ("update.accuracy", "update.accuracy[type=even]", "extraction.f1", "qa.correct")
    rules = {"max_drop": dict.fromkeys(metrics, 0.02)}
    from_file, from_run = (
        halu.gate(runs / "bad", baseline=source, **rules) for source in ("baseline.json", runs / "noisy")
    )
    assert from_file == from_run
    assert (
        "system errors"
        in cli("export", runs / "outage", "--format", "baseline", "--out", "no.json", expect=3).stderr
    )
    assert not Path("no.json").exists()


def test_rules_in_halu_toml_and_a_readable_assertion(runs):
    Path("halu.toml").write_text(f"[gate]\nbaseline = '{runs / 'good'}'\nmax_drop.update.accuracy = '2%'\n")
    assert halu.assert_gate(runs / "same").outcome == "pass"
    with pytest.raises(
        AssertionError, match=r"(?s)update.accuracy went from 100.0% to .*right to wrong.*locker code"
    ):
        halu.assert_gate(runs / "bad")


def test_every_format_keeps_text_as_text_and_redact_keeps_it_out(runs):
    rule = (
        "gate",
        runs / "bad",
        "--baseline",
        runs / "good",
        "--max-drop",
        f"update.accuracy[type={HOSTILE}]=0.02",
    )
    suite = ElementTree.fromstring(cli(*rule, "--format", "junit", expect=1).stdout)[0]
    assert suite.get("failures") == "1"
    assert "locker code" in suite.find("testcase/failure").text
    markdown = cli(*rule, "--format", "markdown", "--redact", expect=1).stdout
    assert r"cmd\|&lt;b&gt;\[red\]" in markdown
    assert "locker code" not in markdown
    printed = cli("report", runs / "bad").stdout
    assert "[red]x[/red]" in printed
    assert "\x1b" not in printed + markdown
    assert max(map(len, printed.splitlines())) <= 80
    rows = list(
        csv.DictReader(io.StringIO(cli("report", runs / "bad", "--failures", "--format", "csv").stdout))
    )
    assert {row["type"][:2] for row in rows} >= {"'=", "ev"}
    redacted = halu.load(runs / "outage", redact=True)
    assert "secret diary" in halu.report(runs / "outage").model_dump_json()
    for text in ("secret diary", "locker code"):
        assert text not in redacted.report.model_dump_json() + str(redacted.failures())


def test_a_plan_gives_the_noise_and_the_users_that_a_margin_needs(runs):
    printed = cli("gate", "--plan", runs / "noisy", runs / "noisy-again", "--format", "json").stdout
    plan = json.loads(printed)["metrics"]["update.accuracy"]
    assert 0.08 < plan["changed"] < 0.3
    assert plan["noise"] < plan["smallest_margin"] < 5 * plan["noise"]
    users = [need["users"] for need in plan["needs"]]
    assert users == sorted(users)
    assert users[0] > USERS


@pytest.mark.slow
def test_compare_marks_noise_and_warns_of_another_set_up(runs):
    comparison = halu.compare(*(runs / name for name in ("noisy", "noisy-again", "bad", "other-k")))
    deltas = {delta.run: delta for delta in comparison.deltas if delta.metric == "update.accuracy"}
    assert (
        deltas["noisy-again"].within_noise,
        deltas["noisy-again"].low < 0 < deltas["noisy-again"].high,
    ) == (True, True)
    assert deltas["bad"].high < 0
    assert "--k is 3" in comparison.warnings[0]
    table = cli("compare", runs / "good", runs / "bad", "--table", "halumem", "--format", "latex").stdout
    assert "good & 100.00 & 100.00" in table
    assert "bad against good" in cli("compare", runs / "good", runs / "bad").stdout


@pytest.mark.slow
def test_repeats_are_averaged_and_never_multiply_the_count(runs):
    seeds = iter(range(99))

    class Varying(Locker):
        def __init__(self):
            super().__init__(misses=0.3, seed=next(seeds))

    report = run(Varying, runs / "data.jsonl", users=2, repeats=3).report
    figure = report["update.accuracy"]
    assert [repeat.n for repeat in figure.repeats] == [figure.n] * 3 == [2 * UPDATES] * 3
    assert len({repeat.value for repeat in figure.repeats}) > 1
    assert figure.value == pytest.approx(sum(repeat.value for repeat in figure.repeats) / 3)
    assert report["latency.add.p50"].n == 2 * (UPDATES + 1)


@pytest.mark.slow
def test_a_total_loss_fails_from_four_items_on_and_is_never_laid_on_noise():
    run("bm25", EXAMPLE, out="bm25", stages="update")
    for users in (1, 2):
        run("none", EXAMPLE, out=f"none-{users}", stages="update", users=users)
    rule = ("--baseline", "bm25", "--max-drop", "update.accuracy=0.1")
    printed = cli("gate", "none-1", *rule, expect=3).stdout
    assert "items cannot settle" in printed and "smallest margin" not in printed
    assert "4 items went from right to wrong" in cli("gate", "none-2", *rule, expect=1).stdout
