"""Judges and readers of a user's own, and telling when a system has changed."""

import sys
from datetime import date
from pathlib import Path

import pytest
from support import EXAMPLE, Notes, cli, run

import halu

BEST = {"coverage": "full", "support": "full", "update": "correct", "stale": "clear", "answer": "correct"}
OWN = f"""
class Kind:
    def decide(self, cases):
        return enumerate({BEST}[case.task] for case in cases)

class First:
    def read(self, requests):
        return enumerate("Porto" for request in requests)
"""


class Kind:
    def decide(self, cases):
        return enumerate(halu.Verdict(label=BEST[case.task], confidence=0.7) for case in cases)


@pytest.mark.parametrize("way", ["file", "module", "entry point"])
@pytest.mark.slow
def test_a_judge_and_a_reader_are_named_as_a_system_is(way, tmp_path):
    Path("own_parts.py").write_text(OWN)
    Path("own-1.dist-info").mkdir()
    Path("own-1.dist-info/METADATA").write_text("Name: own\nVersion: 1\n")
    Path("own-1.dist-info/entry_points.txt").write_text(
        "[halu.judges]\nKind = own_parts:Kind\n[halu.readers]\nFirst = own_parts:First\n"
    )
    prefix = {"file": f"{tmp_path}/own_parts.py:", "module": "own_parts:", "entry point": ""}[way]
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        patch.delitem(sys.modules, "own_parts", raising=False)
        finished = run(Notes, judge=f"{prefix}Kind", reader=f"{prefix}First")
    assert (finished.report.complete, finished.report["qa.correct"].value) == (True, 1)
    assert finished.report.settings["reader"] == f"{prefix}First".removeprefix(f"{tmp_path}/")
    assert "Porto" in cli("explain", "run", "ana/question/2.1", "--judge", f"{prefix}Kind").stdout


def test_objects_will_do_and_a_judge_gets_each_memorys_day_as_a_field():
    seen = []

    class Watching(Kind):
        def decide(self, cases):
            seen.extend(cases)
            return super().decide(cases)

    class Dated(Notes):
        def search(self, user, query, k):
            return [{"text": note, "time": "2025-03-04T09:30:00Z"} for note in super().search(user, query, k)]

    class Declining:
        def read(self, requests):
            return enumerate("I don't know." for _ in requests)

    finished = run(Dated, judge=Watching(), reader=Declining())
    assert (finished.judge, finished.report["qa.needless_abstention"].value) == ("Watching", 1)
    update = next(case for case in seen if case.task == "update")
    assert set(update.dates) == {date(2025, 3, 4)}
    assert not any("2025-03-04" in text for text in update.memories)


@pytest.mark.slow
def test_an_edited_judge_is_another_judge_unless_it_has_a_version():
    run(Notes)
    inheriting = "from halu.judges.contract import Judge\nclass Kind(Judge):\n"
    for head, expected in (("class Kind:\n", 0), (inheriting, 0), ("class Kind:\n    version = 3\n", 1)):
        text = OWN.replace("class Kind:\n", head)
        Path("own.py").write_text(text)
        assert halu.judge("run", "own.py:Kind").report["update.correct"].value == 1
        Path("own.py").write_text(text.replace("'correct'", "'omission'"))
        assert halu.judge("run", "own.py:Kind").report["update.correct"].value == expected
    Path("own.py").write_text(text.replace("'correct'", "'omission'").replace("= 3", "= 4"))
    assert halu.judge("run", "own.py:Kind").report["update.correct"].value == 0


def test_two_objects_with_other_settings_do_not_share_verdicts():
    class Fixed:
        version = 1

        def __init__(self, answer):
            self._labels = {**BEST, "answer": answer}

        def decide(self, cases):
            return enumerate(self._labels[case.task] for case in cases)

    run(Notes)
    figures = [
        halu.judge("run", Fixed(label)).report["qa.hallucination"].value
        for label in ("correct", "hallucination")
    ]
    assert figures[0] == 0 < figures[1]


@pytest.mark.parametrize(
    ("on_update", "reason"),
    [
        (lambda: 1 / 0, "raised ZeroDivisionError"),
        (lambda: "yes", "not one of the update labels"),
        (lambda: True, "is no label"),
    ],
)
@pytest.mark.slow
def test_a_judges_failure_leaves_only_that_item_unscored(on_update, reason):
    class Patchy:
        def decide(self, cases):
            return enumerate([on_update() if case.task == "update" else BEST[case.task] for case in cases])

    report = run(Notes, judge=Patchy).report
    assert (report["update.correct"].value, report["update.correct"].unscored) == (None, 4)
    assert (report["qa.correct"].unscored, report["extraction.recall"].value) == (0, 1)
    assert reason in " ".join(report.warnings)


def test_a_reader_that_fails_leaves_its_questions_unscored():
    class Down:
        def read(self, requests):
            raise ConnectionError("refused")

    figure = run(Notes, reader=Down()).report["qa.correct"]
    assert (figure.value, figure.n) == (None, 0)
    assert figure.unscored > 0


def test_a_judge_of_the_wrong_shape_is_told_the_right_one():
    class Listing:
        def decide(self, cases):
            return ["full"] * len(cases)

    with pytest.raises(halu.InputError, match=r"must give \(position, result\) pairs"):
        run(Notes, judge=Listing)
    with pytest.raises(halu.InputError, match="has no `decide` method"):
        run(Notes, judge=Notes)


class Sorted(Notes):
    def __init__(self, **options):
        super().__init__()


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("sort_key", "time", "score"),
        ("max_token", 100, 200),
        ("store", {"partition_key": "tenant-one"}, {"partition_key": "tenant-two"}),
        ("url", "http://host/?token=first-one", "http://host/?token=second-one"),
    ],
)
@pytest.mark.slow
def test_a_change_in_an_option_that_looks_like_a_secret_is_noticed(name, before, after):
    run(Sorted, options={name: before})
    assert run(Sorted, options={name: before}).recorded == ()
    with pytest.raises(halu.InputError, match="an option that looks like a secret changed"):
        run(Sorted, options={name: after})
    assert "[hidden]" in Path("run/manifest.json").read_text()


def test_a_rotated_key_in_the_environment_resumes(monkeypatch):
    for key, recorded in (("first-key", 2), ("second-key", 0)):
        monkeypatch.setenv("PRODUCT_KEY", key)
        assert (
            len(run(Sorted, options={"api_key": "env:PRODUCT_KEY", "sort_key": "time"}).recorded) == recorded
        )


CELL = """
TOP, CALLS = 3, 0

def best(notes):
    return notes[::-1]

class Memory:
    spare = 1

    def __init__(self, depth=2):
        self.notes = []

    def add(self, user, session):
        global CALLS
        CALLS += 1
        self.notes += [message.content for message in session.messages]

    def search(self, user, query, k):
        return best(self.notes)[:TOP]
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[:TOP]", "[:k]"),
        ("TOP, CALLS = 3", "TOP, CALLS = 4"),
        ("[::-1]", "[::1]"),
        ("spare = 1", "spare = 2"),
        ("depth=2", "depth=3"),
    ],
)
@pytest.mark.slow
def test_a_class_that_was_redefined_in_a_notebook_is_a_changed_system(old, new):
    def cell(source):
        exec(compile(source, "<cell>", "exec"), names := {"__name__": "__main__"})
        return names["Memory"]

    first = cell(CELL)
    run(first)
    assert run(first).recorded == run(cell(f"# a comment\n{CELL}")).recorded == ()
    with pytest.raises(halu.InputError, match="class was redefined"):
        run(cell(CELL.replace(old, new)))


def test_every_setting_is_a_named_parameter():
    from inspect import signature

    from halu.config import JudgeSettings, RunSettings

    assert set(RunSettings.model_fields) <= set(signature(halu.run).parameters)
    assert set(JudgeSettings.model_fields) - {"name"} <= set(signature(halu.judge).parameters)
    with pytest.raises(halu.InputError, match="Did you mean users"):
        halu.run(EXAMPLE, Notes, out="run", user=1)
