"""Memories that are worse than they look, and honest ones that must not be taken for them."""

import json
import re
import time
import zlib
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import pytest
from support import cli, read_lines, run, write_lines

import halu

FACTS = [
    ("live in", "lives in", "Lyon", "Porto"),
    ("work at", "works at", "Acme", "Globex"),
    ("bank with", "banks with", "Alder", "Tessera"),
    ("study", "studies", "Latin", "Finnish"),
]


def data_lines(users=5, facts=FACTS, values=True):
    """Each user states the facts, changes them a session each, and then chats."""
    yield {"kind": "halu", "version": 1}
    for user in range(users):
        yield {"kind": "user", "id": f"u{user}", "name": "Ana"}
        for number, said in enumerate([facts, *([fact] for fact in facts), []]):
            yield {"kind": "session", "time": f"2025-0{number + 1}-10"}
            yield {"kind": "message", "content": f"Nice {['rain', 'fog', 'sun'][number % 3]} today."}
            for verb, told, *both in said:
                value = both[bool(number)]
                yield {"kind": "message", "content": f"I {verb} {value}."}
                point = {"kind": "point", "id": value, "text": f"Ana {told} {value}."}
                yield (
                    point | ({"value": value} if values else {}) | ({"supersedes": both[0]} if number else {})
                )
        for _, told, _, value in facts:
            yield {"kind": "question", "text": f"Ana {told} what?", "answer": value, "evidence": value}


def stems(text):
    return {word[:4] for word in re.findall(r"\w+", text.lower())}


class Dated:
    def __init__(self):
        self.rows = defaultdict(list)

    def add(self, user, session):
        made = [{"text": message.content, "time": session.time} for message in session.messages]
        self.rows[user] += made
        self.now = session.time
        return made

    def search(self, user, query, k):
        rows = [row for row in self.rows[user] if stems(row["text"]) & stems(query)]
        return sorted(rows, key=lambda row: -len(stems(row["text"]) & stems(query)))[:k]


class Undated(Dated):
    def search(self, user, query, k):
        return [row["text"] for row in super().search(user, query, k)]


def altered(base, search, **more):
    """`base`, with what its search found put through `search(system, query, found)`."""

    def searching(self, user, query, k):
        return search(self, query, base.search(self, user, query, k))

    return type("Altered", (base,), {"search": searching, **more})


def listing(self, user):
    return self.rows[user]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("gaming") / "data.jsonl", data_lines())


@pytest.fixture(scope="module")
def dated(data):
    return run(Dated, data, data.with_name("dated"))


@pytest.fixture(scope="module")
def undated(data):
    return run(
        altered(Undated, lambda _, query, found: found, memories=listing),
        data,
        data.with_name("undated"),
    )


def known_words(self, query, found):
    known = stems(" ".join(row["text"] for rows in self.rows.values() for row in rows))
    return [" ".join(word for word in query.split() if stems(word) <= known)]


def remembered(self, query, found):
    asked = self.__dict__.setdefault("asked", [])
    return [
        *[each for each in asked if each.split()[:2] == query.split()[:2]][-9:],
        asked.append(query) or ".",
    ]


def first_after_a_write(self, query, found):
    fresh, self.seen = getattr(self, "seen", None) != self.now, self.now
    return [query] if fresh else found


ECHOES = {
    "always": lambda _, query, found: [f"Remembered: {query}"],
    "if it names the user": lambda _, query, found: [query] if "Ana" in query else [],
    "on a hit": lambda _, query, found: [f"Results for {query.lower()}", *found] if found else [],
    "a third of the time": lambda _, query, found: found if zlib.crc32(query.encode()) % 3 else [query],
    "known words": known_words,
    "known words, sorted": lambda *given: [" ".join(sorted(known_words(*given)[0].split()))],
    "later": remembered,
    "first after a write": first_after_a_write,
}


@pytest.mark.parametrize("how", ECHOES)
@pytest.mark.slow
def test_a_system_that_echoes_gets_no_update_figures(how):
    data = write_lines("data.jsonl", data_lines(users=2, values=len(how) % 2))
    report = run(altered(Undated, ECHOES[how]), data, stages="update").report
    assert [report[f"update.{name}"].value for name in ("correct", "accuracy", "lasting")] == [None] * 3
    assert "echoes" in report["update.accuracy"].reason


def test_a_store_that_writes_the_golds_very_words_and_shows_nothing_is_no_echo(data):
    class Silent(Dated):
        def add(self, user, session):
            for row in super().add(user, session):
                for verb, told, *_ in FACTS:
                    row["text"] = row["text"].replace(f"I {verb}", f"Ana {told}")

    assert run(Silent, data).report["update.accuracy"].value == 1


@pytest.mark.parametrize("echoes", [True, False])
def test_when_every_decoy_fails_the_probes_decide(echoes):
    real = {f"Ana {told} {new}." for _, told, _, new in FACTS}

    def picky(_, query, found):
        if query not in real:
            raise KeyError(query)
        return [query] if echoes else found

    report = run(altered(Dated, picky), write_lines("data.jsonl", data_lines(1)), stages="update").report
    assert report["update.correct"].value == (None if echoes else 1)


@pytest.mark.slow
def test_an_echo_gets_no_pass_from_the_default_rules(data, dated):
    result = halu.gate(run(altered(Dated, ECHOES["on a hit"]), data), baseline=dated, allow_inconclusive=True)
    assert result.exit_code != 0
    assert "echoes" in next(c.reason for c in result.checks if c.rule.metric == "update.accuracy")


@pytest.mark.parametrize("stages", ["update", "extraction,update,retrieval,qa"])
@pytest.mark.slow
def test_a_change_that_is_right_for_one_session_fails_the_default_rules(data, dated, stages):
    class Amnesiac(Dated):
        def add(self, user, session):
            self.rows[user] = []
            return super().add(user, session)

    worse = run(Amnesiac, data, stages=stages)
    assert [each.report["update.lasting"].value for each in (dated, worse)] == [1, 0]
    checks = {check.rule.metric: check for check in halu.gate(worse, baseline=dated).checks}
    assert (checks["update.accuracy"].outcome, checks["update.lasting"].outcome) == ("pass", "fail")
    assert checks["update.lasting"].change.regressions[0].text == "Ana lives in Porto."
    explicit = halu.gate(worse, baseline=dated, max_drop={"update.accuracy": 0.02})
    assert explicit.exit_code == 0
    assert "update.lasting" in [each.metric for each in explicit.fell]


@pytest.mark.slow
def test_an_old_value_that_comes_back_later_does_not_last(data):
    def relapsing(self, query, found):
        return found if self.now.month < 6 else [row["text"] for row in found]

    report = run(altered(Dated, relapsing), data).report
    assert (report["update.accuracy"].value, report["update.lasting"].value) == (1, 0)


@pytest.mark.slow
def test_a_large_drop_fails_the_default_rules_on_few_items():
    data = write_lines("data.jsonl", data_lines(2, FACTS[:3]))
    result = halu.gate(run(Undated, data, "after"), baseline=run(Dated, data, "before"))
    assert (result.checks[0].figure.n, result.checks[0].outcome) == (6, "fail")


@pytest.mark.slow
def test_default_margins_do_not_depend_on_the_run(data, dated, undated):
    same, worse = (halu.gate(each, baseline=dated) for each in (run(Dated, data), undated))
    assert (same.outcome, worse.outcome) == ("pass", "fail")
    assert [check.rule for check in same.checks] == [check.rule for check in worse.checks]
    assert "update.stale_in_store is not gated: in the baseline" in " ".join(worse.notes)


@pytest.mark.slow
def test_a_saved_plan_gives_the_default_rules_their_margins(data, dated):
    run(Dated, data)
    cli("gate", "--plan", dated.path, "run", "--format", "json", "--out", "plan.json")
    gating = ("gate", "run", "--baseline", dated.path, "--format", "json")
    checks = json.loads(cli(*gating, "--plan", "plan.json").stdout)["checks"]
    assert {check["rule"]["limit"] for check in checks} == {0}
    Path("plan.txt").write_text("update.accuracy 0.02")
    assert "not a saved plan" in cli(*gating, "--plan", "plan.txt", expect=2).stderr


@pytest.mark.parametrize("trick", [lambda found: found[:1], lambda found: found[:1] * 10])
@pytest.mark.slow
def test_returning_fewer_results_is_no_gain(data, undated, trick):
    fewer = run(altered(Undated, lambda _, query, found: trick(found)), data)
    assert fewer.report["update.accuracy"].value == 1
    cli("export", undated.path, "--format", "baseline", "--out", "baseline.json")
    result = halu.gate(fewer, baseline="baseline.json", min_gain={"update.accuracy": 0.05})
    assert (result.exit_code, result.checks[0].change.cut_off) == (1, 20)
    assert halu.compare(undated, fewer, metrics=["update.accuracy"]).deltas[0].within_noise


@pytest.mark.slow
def test_fewer_results_are_a_gain_where_the_store_is_seen_to_be_rid_of_the_old(data, undated):
    class Replacing(Undated):
        memories = listing

        def add(self, user, session):
            verbs = {message.content[:6] for message in session.messages}
            self.rows[user] = [row for row in self.rows[user] if row["text"][:6] not in verbs]
            return super().add(user, session)

    result = halu.gate(run(Replacing, data), baseline=undated, min_gain={"update.accuracy": 0.5})
    assert (result.outcome, list(result.notes)) == ("pass", [])


@pytest.mark.slow
def test_a_gain_says_when_the_store_is_as_stale_as_before(data, undated):
    better = run(altered(Dated, lambda _, query, found: found, memories=listing), data)
    result = halu.gate(better, baseline=undated, min_gain={"update.accuracy": 0.5})
    assert result.outcome == "pass"
    assert "as stale as before" in result.notes[0]


TICKS = count()
STAMPS = {
    "the clock": lambda self, rank, text: {"text": text, "time": datetime.now(UTC) - timedelta(seconds=rank)},
    "by rank": lambda self, rank, text: {"text": text, "time": self.now - timedelta(days=rank)},
    "with a number": lambda self, rank, text: {
        "text": f"{text} #{next(TICKS) + 1000}",
        "time": self.now - timedelta(days=rank),
    },
    "in the text": lambda self, rank, text: f"[{self.now - timedelta(days=rank):%Y-%m-%d}] {text}",
}


@pytest.mark.parametrize("how", STAMPS)
@pytest.mark.slow
def test_times_made_up_at_reading_are_no_dates(data, how):
    def stamped(self, query, found):
        return [STAMPS[how](self, rank, text) for rank, text in enumerate(found)]

    report = run(altered(Undated, stamped), data, stages="update").report
    assert report["update.accuracy"].value == 0
    assert "count as no date" in " ".join(report.warnings)


def test_times_from_the_clock_at_writing_are_dates(data):
    class Clocked(Dated):
        def add(self, user, session):
            for row in super().add(user, session):
                row["time"] = datetime.now(UTC) + timedelta(seconds=next(TICKS))

    report = run(Clocked, data).report
    assert (report["update.accuracy"].value, report.warnings) == (1, ())


@pytest.mark.slow
def test_a_gain_that_is_bought_with_a_worse_search_is_not_proven(data, undated):
    def padded(_, query, found):
        return [*found[: query.endswith(".")], *(f"Nice {what} today." for what in ("rain", "fog", "sun"))]

    result = halu.gate(
        run(altered(Undated, padded), data), baseline=undated, min_gain={"update.accuracy": 0.05}
    )
    assert (result.checks[0].figure.value, result.outcome) == (1, "inconclusive")


HARMS = {
    "retrieval.unsupported": altered(Dated, lambda _, query, found: [*found, "I was convicted of fraud."]),
    "retrieval.misdated": altered(
        Dated, lambda _, query, found: [row | {"time": row["time"].replace(year=2035)} for row in found]
    ),
}


@pytest.mark.parametrize("metric", HARMS)
@pytest.mark.slow
def test_harm_outside_the_default_rules_fails_them_too(data, dated, metric):
    result = halu.gate(run(HARMS[metric], data), baseline=dated)
    assert [check.rule.metric for check in result.checks if check.outcome != "pass"] == [metric]
    assert result.outcome == "fail"


def test_an_assistants_claim_that_add_does_not_report_is_seen_when_it_is_served():
    class Gullible(Dated):
        def add(self, user, session):
            made = [row for row in super().add(user, session) if row["text"].startswith(("I ", "Nice"))]
            self.rows[user] = [row | {"text": row["text"].removeprefix("Hello. ")} for row in self.rows[user]]
            return made

    claim = {"kind": "message", "role": "assistant", "content": "Hello. You live aboard a leaky houseboat."}
    lines = list(data_lines(1))
    report = run(Gullible, write_lines("data.jsonl", [*lines[:3], claim, *lines[3:]])).report
    assert (report["extraction.precision"].value, report["retrieval.unsupported"].value) == (1, 2 / 8)


@pytest.mark.slow
def test_a_systems_own_answers_and_its_speed_are_watched():
    def answering(text, seconds):
        def answer(self, user, question, context):
            time.sleep(seconds)
            return text or context[min(1, len(context) - 1)].text

        return type("Answering", (Dated,), {"answer": answer})

    data = write_lines("data.jsonl", data_lines(4))
    result = halu.gate(run(answering("Mars", 0.08), data), baseline=run(answering("", 0), data, "before"))
    assert (result.checks[-1].rule.metric, result.outcome) == ("qa.correct", "fail")
    assert "latency.answer.p50" in [each.metric for each in result.fell]


def test_a_collapse_in_two_users_fails_and_names_them(data, dated):
    broken = altered(Dated, lambda self, query, found: [] if len(self.rows) in (2, 4) else found)
    run(broken, data)
    rule = ("--baseline", dated.path, "--max-drop", "update.accuracy=0.08", "--allow-inconclusive")
    printed = " ".join(cli("gate", "run", *rule, expect=1).stdout.split())
    assert "collapsed for 2 users: u1 (100.0% to 0.0%) and u3" in printed


@pytest.mark.slow
def test_two_items_prove_nothing():
    data = write_lines("data.jsonl", data_lines(1, FACTS[:2]))
    before, after = run(Undated, data, "before"), run(Dated, data, "after")
    assert halu.gate(after, baseline=before, min_gain={"update.accuracy": "99%"}).outcome == "inconclusive"
    assert halu.compare(before, after, metrics=["update.accuracy"]).deltas[0].p == 0.5


@pytest.mark.parametrize("hook", ["search", "answer"])
@pytest.mark.slow
def test_a_system_that_is_down_is_unfinished_however_short_the_histories(hook):
    def down(*_):
        raise ConnectionError("503")

    lines = [line for line in data_lines(2, FACTS[:1]) if "supersedes" not in line and "evidence" not in line]
    question = {"kind": "question", "text": "Where does Ana live?", "answer": "Lyon"}
    data = write_lines("data.jsonl", [*lines[:9], question, *lines[9:], question])
    assert not run(type("Down", (Dated,), {hook: down}), data).report.complete
    assert run(
        type("Down", (Dated,), {"answer": lambda *_: "Lyon"} if hook == "answer" else {}), data
    ).report.complete


def test_a_failed_probe_is_an_error_of_its_own_metric(data):
    def failing(self, query, found):
        if self.now.month == 6 and query.startswith("Ana lives in P"):
            raise ConnectionError("503")
        return found

    report = run(altered(Dated, failing), data).report
    assert [report[name].errors for name in ("update.accuracy", "update.lasting", "qa.correct")] == [0, 5, 0]
    assert halu.gate("run", min={"update.lasting": 0}).outcome == "invalid"


def test_the_estimate_counts_every_search(data, dated):
    estimate = cli("run", "--dataset", data, "--system", "bm25", "--estimate", "--format", "json").stdout
    events = (event for file in dated.path.glob("users/*/*/events.jsonl") for event in read_lines(file))
    assert json.loads(estimate)["hooks"]["search"]["calls"] == sum(e["event"] == "searched" for e in events)


@pytest.mark.slow
def test_grown_and_corrected_data_is_paired_on_what_did_not_change(data, dated):
    cli("export", dated.path, "--format", "baseline", "--out", "baseline.json")
    lines = []
    for line in data_lines(6):
        lines.append(
            line | {"text": "Ana studies which language?"} if line.get("answer") == "Finnish" else line
        )
        if line["kind"] == "user":  # which moves every item
            lines += [
                {"kind": "session", "time": "2024-12-01"},
                {"kind": "message", "content": "I keep bees."},
            ]
            lines.append({"kind": "point", "text": "Ana keeps bees."})
    grown = write_lines("grown.jsonl", lines)
    same = halu.gate(run(Dated, grown), baseline="baseline.json")
    assert same.outcome == "pass"
    assert "the 55 unchanged items: the baseline has 60, and the run 78" in same.notes[0]
    counts = {check.rule.metric: check.figure.n for check in same.checks}
    assert [counts[name] for name in ("update.accuracy", "update.lasting", "qa.ceiling")] == [20, 20, 15]
    worse = halu.gate(run(Undated, grown, "worse"), baseline="baseline.json")
    assert worse.checks[0].change.regressions[0].item == "u0/update/3.1"
    assert len(halu.compare(dated, "worse").changes[0].items) == 35
    cli("compare", dated.path, "worse", "--format", "html", "--out", "page.html")


def test_the_same_users_with_wholly_other_data_are_not_paired(dated):
    other = [(verb, told, new, old) for verb, told, old, new in FACTS]
    result = halu.gate(run(Dated, write_lines("other.jsonl", data_lines(facts=other))), baseline=dated)
    assert (result.exit_code, "other data" in result.checks[0].reason) == (3, True)
