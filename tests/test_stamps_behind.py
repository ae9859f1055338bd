"""A memory's date counts the same behind its text as in front."""

from pathlib import Path

import pytest
from support import Notes, halumem_point, halumem_user, run, values, write_lines

import halu
from halu.api.exchange import import_run
from halu.text.stamps import stamp_in_front

SPELLINGS = [
    "{} (event_time: 2025-03-04T10:00:00Z)",
    "{} (2025-03-04 10:00:00+00:00 - present)",
    "{} (Date range: 2025-03-04 10:00:00 - present)",
    "{} [mention 2025/03/04]",
    "{} [2025-03-04]",
    "{} (4 March 2025)",
    "{} (timestamp: 1:56 pm on 4 March, 2025)",
    "{} (recorded on Mar 04, 2025, 10:00:00)",
    "{} [2025/03/04 (Tue) 10:00]",
    "{} | created_at: 2025-03-04T10:00:00.123456-07:00",
    "{} — 2025-03-04",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_stamp_is_found_and_moved(spelling):
    time, text = stamp_in_front(spelling.format("Ana lives in Lyon"))
    assert (str(time.date()), text[0], text.partition("] ")[2]) == ("2025-03-04", "[", "Ana lives in Lyon")
    assert stamp_in_front(text)[1] == text


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        (
            "Got a car. [mention 2025/03/04, bought in 2025/03/01]",
            "[2025/03/04] Got a car. (bought in 2025/03/01)",
        ),
        ("In Lyon (Date range: 2025-03-04 - 2025-05-01)", "[2025-03-04] In Lyon (until 2025-05-01)"),
        ("In Lyon (date unknown - present)", "In Lyon"),
        ("In Lyon (event_time: None)", "In Lyon"),
        ("In Lyon [2025-03-04]\nIn Porto [2025-06-01]", "[2025-03-04] In Lyon\n[2025-06-01] In Porto"),
    ],
)
def test_what_else_a_stamp_says_is_kept(text, moved):
    assert stamp_in_front(text)[1] == moved


@pytest.mark.parametrize(
    "text",
    [
        "Ana moved on 2025-03-04",
        "Ana's birthday - 1990-03-04",
        "Ana has a loan (due 2025-03-04)",
        "Ana was in Rome (2025-03-04 - 2025-03-09)",
        "Ana's allergies (none)",
        "city: Lyon [mention 2025/01/01]; Porto [mention 2025/03/04]",
        "[2025-01-01] Ana sees the dentist (2025-03-04)",
    ],
)
def test_a_date_that_belongs_to_the_fact_stays(text):
    assert stamp_in_front(text) == (None, text)


def judged(spelling, out):
    old, new = (
        spelling.format(f"Ana lives in {city}").replace("2025", year)
        for city, year in (("Lyon", "2024"), ("Porto", "2025"))
    )
    update = halumem_point("Ana lives in Porto", "Ana lives in Lyon") | {"memories_from_system": [old, new]}
    user = halumem_user([halumem_point("Ana lives in Lyon")], [update])
    user["sessions"][0]["extracted_memories"] = [old]
    record = {"uuid": "u-1", "ssession_id": 0, "memory_content": old, "memory_accuracy_score": 2}
    scores = write_lines("scores.json", [{"memory_accuracy_records": [record]}])
    imported = import_run(write_lines("results.jsonl", [user]), verdicts=scores, out=Path(out))
    assert imported.report["extraction.precision"].value == 1
    return {
        name: value
        for name, value in values(halu.judge(out, "lexical").report).items()
        if "compress" not in name
    }


@pytest.mark.parametrize("spelling", SPELLINGS[:4])
@pytest.mark.slow
def test_an_import_is_judged_the_same_either_way(spelling):
    behind = judged(spelling, "behind")
    assert (behind["update.accuracy"], behind) == (1, judged("2025-03-04T10:00:00Z: {}", "front"))


def test_a_live_system_is_judged_the_same_either_way():
    def figures(spelling, out):
        class Dated(Notes):
            def made_from(self, session):
                return [spelling.format(text, session.time.date()) for text in super().made_from(session)]

        return values(run(Dated, out=out).report)

    assert figures("{0} (event_time: {1})", "behind") == figures("[{1}] {0}", "front")
