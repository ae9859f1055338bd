import html
import json
import re
import shutil

import pytest
from benchmark_samples import LOCOMO, LONGMEMEVAL, answering, write_json
from compared_runs import (
    LATER,
    PRIVATE,
    USERS,
    Appends,
    CannotFindTwo,
    MissesTheDentist,
    ReadsTheFirst,
    ReadsTheLast,
    Sound,
    data,
    questions_on,
    run_of,
)
from drawn_runs import Forgetful, Listed, recorded
from support import ROOT, cli, run

import halu
from halu.config import Config


def changes(before, after):
    (found,) = halu.compare(run_of(before), run_of(after)).changes
    return found


def items(found, group, change):
    return {each.item for each in found.items if (each.group, each.change) == (group, change)}


def printed(*arguments):
    return cli("compare", *(getattr(each, "path", each) for each in arguments)).stdout


@pytest.mark.slow
def test_a_bug_lists_what_it_spoils_and_its_fix_lists_the_same():
    broken, mended = changes(Sound, Appends), changes(Appends, Sound)
    assert items(broken, "question", "worse") == items(mended, "question", "better") == questions_on(*LATER)
    assert len(items(broken, "update", "worse")) == len(USERS) * len(LATER)
    assert {(each.change, each.before.cause, each.after.cause) for each in broken.items} == {
        ("worse", None, "update")
    }
    assert items(changes(Sound, MissesTheDentist), "fact", "worse") == {f"{user}/point/1.8" for user in USERS}
    assert changes(Sound, Sound).items == ()


@pytest.mark.slow
def test_a_fact_that_left_the_store_got_worse():
    (found,) = halu.compare(recorded(Listed), recorded(Forgetful)).changes
    lost = {each.text: each.after.cause for each in found.items if each.by == "update.retention"}
    assert lost["Ana has a cat named Pixel."] == "update"


@pytest.mark.slow
def test_a_changed_cause_is_no_changed_result():
    found = changes(MissesTheDentist, CannotFindTwo)
    assert items(found, "question", "cause") == questions_on("dentist")
    assert items(found, "question", "worse") == questions_on("employer")
    assert not items(found, "question", "better")
    text = printed(run_of(MissesTheDentist), run_of(CannotFindTwo))
    assert re.search(r"cause +before +got better +got worse +cause changed +after\n", text)
    assert re.search(r"extraction +5 +0 +0 +-5 +0\n +retrieval +0 +0 +\+5 +\+5 +10\n", text)


@pytest.mark.slow
def test_questions_go_by_their_answers_only_if_both_runs_have_a_reader():
    readers = changes(ReadsTheFirst, ReadsTheLast)  # their contexts are the same
    assert (readers.questions_by, items(readers, "question", "better")) == (
        "qa.correct",
        questions_on(*LATER),
    )
    mixed = changes(Appends, ReadsTheLast)
    assert (mixed.questions_by, items(mixed, "question", "better")) == ("qa.ceiling", set())


def test_the_terminal_lists_a_few_and_limit_0_and_json_list_all():
    runs = run_of(Sound), run_of(Appends)
    few, whole = printed(*runs), printed(*runs, "--limit", "0")
    assert "Questions that got worse (5 of 30)" in few
    assert re.search(r"1a5e7c3d/update/2.1 +right +update: old value kept\n +Quillon's town is Yokohama", few)
    assert (few.count("/question/"), whole.count("/question/")) == (5, 30)
    assert max(map(len, whole.splitlines())) <= 80
    (listed,) = json.loads(printed(*runs, "--format", "json"))["changes"]
    assert len(listed["items"]) == 60


def test_long_names_of_many_runs_leave_room_for_the_figures():
    copies = [shutil.copytree(run_of(Sound).path, f"a-rather-long-name-for-run-{n}") for n in range(4)]
    assert re.search(r"\n  extraction.recall( +100.0%){4}\n", printed(*copies))


def test_a_baseline_file_gives_the_same_items_and_says_what_it_lacks():
    cli("export", run_of(MissesTheDentist).path, "--format", "baseline", "--out", "before.json")
    (found,) = halu.compare("before.json", run_of(CannotFindTwo)).changes
    whole = changes(MissesTheDentist, CannotFindTwo)
    assert [(e.item, e.change, e.before.cause) for e in found.items] == [
        (e.item, e.change, e.before.cause) for e in whole.items
    ]
    text = " ".join(printed("before.json", run_of(CannotFindTwo)).split())
    assert "A baseline file (before.json) has no text and no stories" in text


def test_a_baseline_of_the_first_release_keeps_its_causes():
    stored = ROOT / "tests" / "stored" / "20e62cd"
    comparison = halu.compare(stored / "baseline.json", stored / "baseline.json")
    causes = json.loads((stored / "report.json").read_text())["causes"]
    assert {shift.cause: shift.after for shift in comparison.changes[0].causes} == {
        cause: count for cause, count in causes.items() if count
    }
    assert comparison.reports[comparison.baseline].diagnosis.lost == sum(causes.values()) > 0


def test_runs_on_other_data_have_counts_and_no_items():
    text = printed(run_of(Appends), recorded(Listed))
    assert "Questions lost, by cause" in text
    assert "got worse" not in text


@pytest.mark.parametrize("format", ["text", "markdown", "json", "html"])
@pytest.mark.slow
def test_redact_leaves_the_items_and_no_text(format):
    arguments = run_of(ReadsTheLast), run_of(ReadsTheFirst), "--format", format

    def shown(*flags):
        return re.sub(r"base64,[^\"]+", "", printed(*arguments, *flags))

    assert re.search(PRIVATE, shown())
    redacted = shown("--redact")
    assert "question/2.1" in redacted
    assert not re.findall(rf"\b(?:{PRIVATE})\b", redacted)


def words(text):
    return " ".join(html.unescape(text).replace("\\", "").replace("<wbr>", "").split())


@pytest.fixture(scope="module")
def locomo(tmp_path_factory):
    """One system answers two questions of three, and takes the bait of all three that have no answer."""
    folder, bait = tmp_path_factory.mktemp("locomo"), LOCOMO["qa"][-1]
    path = write_json(folder / "locomo.json", [LOCOMO | {"qa": [*LOCOMO["qa"], bait, bait]}])
    systems = {"tries": answering({"buy": "Ghent", "parrot turn": "2020"}), "declines": answering({})}
    settings = {"config": Config(), "judge": "lexical", "sweep": "k=1"}
    return [halu.run(path, system, out=folder / name, **settings) for name, system in systems.items()]


@pytest.mark.slow
@pytest.mark.parametrize("format", ["text", "markdown", "json", "html"])
def test_a_benchmarks_scores_and_notes_show_a_lead_that_is_all_declining(locomo, format):
    text = words(printed(*locomo, "--format", format))
    assert "Category 5 (adversarial) is counted: 3 of 6 questions." in text
    assert "declines leads tries in locomo.f1 (50.0% to 33.3%) only on the unanswerable" in text
    assert "it trails, 0.0% to 66.7%" in text
    assert "locomo.evidence_recall" in text


@pytest.mark.slow
def test_each_benchmark_brings_its_own_metrics(locomo):
    assert {"locomo.f1[answerable=true]", "qa.correct[answerable=true]"} <= set(halu.compare(*locomo).metrics)
    other = run("bm25", write_json("lme.json", LONGMEMEVAL))
    deltas = {delta.metric for delta in halu.compare(other, other).deltas}
    assert {"longmemeval.accuracy", "longmemeval.abstention", "longmemeval.session.ndcg_any@5"} <= deltas


def test_a_sweep_and_a_mean_over_one_session_have_their_differences(locomo):
    names = ["locomo.f1[answerable=true]", "qa.correct[k=1]"]
    f1, swept = halu.compare(*locomo, metrics=names).deltas
    assert (f1.value, f1.n, f1.within_noise) == (pytest.approx(-2 / 3), 3, True)
    assert f1.low < -2 / 3 < 0 < f1.high
    children = (each.path / "sweep" / "k=1" for each in locomo)
    (child,) = halu.compare(*children, metrics="qa.correct").deltas
    assert (swept.value, swept.low, swept.n) == (child.value, child.low, 6)


@pytest.mark.slow
def test_a_sweep_pairs_with_a_run_that_was_made_at_that_k():
    runs = recorded(sweep=("k=1,2,50", "context_chars=40")), recorded(k=2)
    comparison = halu.compare(*runs, metrics=["retrieval.recall[k=2]", "retrieval.recall[k=1]"])
    assert [(delta.metric, delta.value) for delta in comparison.deltas] == [("retrieval.recall[k=2]", 0)]
    assert "there is no finished sweep at k=1" in words(str(comparison))


@pytest.mark.slow
def test_every_metric_has_a_difference_or_a_reason(locomo):
    names = [name for name in locomo[0].report.metrics if "[" not in name or "[k=" in name]
    for other in (locomo[1], run_of(Sound)):
        comparison = halu.compare(locomo[0], other, metrics=names)
        assert sorted(each.metric for each in (*comparison.deltas, *comparison.untested)) == sorted(names)


@pytest.mark.slow
@pytest.mark.parametrize("format", ["text", "markdown", "json", "csv", "html"])
def test_every_format_says_why_there_is_no_difference(locomo, format):
    asked = ("--metric", "update.accuracy", "--metric", "cost.add.tokens", "--metric", "latency.search.p50")
    text = words(printed(*locomo, *asked, "--format", format))
    assert "in both runs, the data has no marked updates" in text
    assert "a cost is one total" in text
    assert "too few sessions to tell the noise" in text


def test_a_papers_table_has_the_metrics_that_were_asked_for():
    asked = ("--metric", "update.correct", "--metric", "update.accuracy")
    table = printed(run_of(Sound), run_of(Appends), "--table", "halumem", "--format", "csv", *asked)
    assert table.splitlines() == ["System,Update C,update.accuracy", "Sound,100.0,100.0", "Appends,100.0,0.0"]


@pytest.mark.slow
def test_nine_runs_keep_every_name_and_figure_whole():
    copies = [shutil.copytree(run_of(Sound).path, f"nightly-no-{n}") for n in range(9)]
    text = printed(*copies)
    assert max(map(len, text.splitlines())) <= 80
    assert sum(row.count("100.0%") for row in re.findall(r"\n  extraction.precision .*", text)) == 9
    assert sum(row.count("ms") for row in re.findall(r"\n  latency.search.p95 .*", text)) == 9
    assert re.findall(r"nightly-no-\d", "".join(re.findall(r"\n  metric .*", text))) == copies * 2


@pytest.mark.slow
def test_runs_of_one_class_are_told_apart_by_their_options_and_their_paths():
    class Prompted(Sound):
        def __init__(self, prompt, model):
            super().__init__()

    runs = [
        run(
            Prompted,
            data(),
            f"{n}/data/run",
            users=1,
            options={"model": "m", "prompt": f"{'Be brief. ' * 9}{n}"},
        )
        for n in (1, 2)
    ]
    assert len({cli("report", each.path).stdout.partition("1 user")[0] for each in runs}) == 2
    rows = [row.split(" | ") for row in printed(*runs, "--format", "markdown").splitlines()[4:6]]
    assert [row[0] for row in rows] == ["| 1/data/run", "| 2/data/run"]
    assert rows[0][1] != rows[1][1]
    assert rows[0][1].startswith("Prompted (prompt=Be brief.")
