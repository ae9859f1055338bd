"""A system that is given as a partial, a lambda or another callable."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from support import Notes, run

import halu

KEY = "sk-4f9a1c77d2e04b6b"


class Capped(Notes):
    def __init__(self, most=3, api_key=None, config=None, workdir=None):
        super().__init__()
        self.most = most
        if isinstance(config, dict):
            config["workdir"] = workdir

    def search(self, user, query, k):
        return super().search(user, query, k)[: self.most]


class Answering(Capped):
    shared = True

    def answer(self, user, question, context):
        return "Seventeen."


@dataclass
class Settings:
    depth: int
    token: str = KEY


quick = partial(run, users=1, stages="retrieval")


def on_disk():
    return b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file()).decode(
        errors="replace"
    )


@pytest.mark.slow
def test_a_partials_arguments_are_its_options():
    first = quick(partial(Capped, 1, KEY), out="one")
    assert first.report.settings["options"] == {"most": 1, "api_key": "[hidden]"}
    assert str(first.report).startswith("Capped on example.jsonl (most=1, api_key=[hidden])")
    assert quick(partial(Capped, api_key=KEY, most=1), out="one").recorded == ()
    for changed in (partial(Capped, 2, KEY), partial(Capped, 1, "sk-another-0a1b2c3d")):
        with pytest.raises(halu.InputError, match="holds another run"):
            quick(changed, out="one")
    second = quick(partial(Capped, api_key=KEY), out="two", options={"most": 9})
    assert "one is Capped (most=1); two is Capped (most=9)" in str(halu.compare(first, second))
    assert first.report["retrieval.context_chars"].value < second.report["retrieval.context_chars"].value
    assert KEY not in on_disk()


@pytest.mark.slow
def test_a_partials_own_objects_reach_the_system():
    seen = {}
    quick(partial(Capped, config=seen, workdir="mine"))
    assert seen == {"workdir": "mine"}


def building(most, name=KEY):
    return lambda: Capped(most, api_key=name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "same", "changed"),
    [
        (building(1), building(1), building(2)),
        (lambda: Capped(most=1), lambda: Capped(most=1), lambda: Capped(config=1)),
        (*(partial(Capped, config=Settings(depth)) for depth in (1, 1, 2)),),
    ],
)
def test_a_changed_factory_is_a_changed_system(first, same, changed):
    assert quick(first).report.settings["system"] == "Capped"
    assert quick(same).recorded == ()
    with pytest.raises(halu.InputError, match="the system's options changed"):
        quick(changed)
    assert KEY not in on_disk()


@pytest.mark.slow
def test_hooks_and_flags_come_from_what_it_builds():
    async def make(workdir, most):
        assert workdir.is_dir()
        return Answering(most)

    mine = run(make, options={"most": 1}, jobs=2)
    assert [mine.report.settings[key] for key in ("system", "reader", "jobs")] == ["Answering", "system", 1]
    assert halu.whatif(mine, system=make).complete


@pytest.mark.parametrize(
    ("system", "message"),
    [
        (Capped(), "not an instance"),
        (lambda: None, "lambda returned a NoneType"),
        (lambda: Capped, "returned the class Capped"),
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda most: Capped(most), "needs --option most"),
        (partial(Capped, mots=1), "unexpected keyword argument 'mots'"),
        (partial(dict, a=1), "dict"),
    ],
)
def test_what_builds_no_system_is_refused(system, message):
    with pytest.raises(halu.InputError, match=message):
        quick(system)


@pytest.mark.slow
def test_a_sweep_may_be_a_mapping():
    swept = quick(Capped, sweep={"k": range(1, 3), "context_chars": 50})
    assert swept.report.settings["sweep"] == ["k=1", "k=2", "context_chars=50"]
    for wrong in ({"k": []}, {"k": [0]}, {"depth": [1]}):
        with pytest.raises(halu.InputError, match="is not a sweep"):
            quick(Capped, sweep=wrong)
