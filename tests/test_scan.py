import csv
import io
import json
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from llm_server import serving, verdicts
from support import ROOT, cli, read_lines, write_lines
from test_html_report import browser, show  # noqa: F401

import halu
from halu.checks.store import wording
from halu.checks.store.dating import dated
from halu.checks.store.nearness import groups
from halu.checks.store.statements import statement, user_name, user_name_in
from halu.inputs.stores import StoredRow
from halu.reports.html.scan import scan_html

JANUARY, MARCH, MAY = (f"2025-{month:02}-10T10:00:00Z" for month in (1, 3, 5))
ROWS = [
    ("home", "ana", "User lives in Lisbon.", JANUARY),
    ("cello", "ana", "User plays the cello.", JANUARY),
    ("brother", "ana", "User's brother lives in Oslo.", JANUARY),
    ("rent-1", "ana", "User's rent is 900 euros.", JANUARY),
    ("rent-2", "ana", "User's rent is 1,400 euros.", JANUARY),
    ("moved", "ana", "User now lives in Berlin.", MARCH),
    ("again", "ana", "user plays the cello", MARCH),
    ("trip", "ana", "User is flying to Rome next week.", MARCH),
    ("prompt", "ana", "You are a helpful assistant.", MARCH),
    ("yacht", "ana", "User owns a yacht.", MARCH),
    ("guess", "ana", "User is a marathon runner.", MARCH),
    ("bees", "ana", "User keeps three beehives.", MARCH),
    ("his-bees", "bo", "User keeps three beehives.", MARCH),
    ("his-home", "bo", "User lives in Lisbon.", MARCH),
]
CHATS = [
    ("ana", JANUARY, "I live in Lisbon. I play the cello. My brother lives in Oslo.", "Lovely."),
    ("ana", JANUARY, "My rent is 900 euros. My rent is 1,400 euros.", "Noted."),
    ("ana", MARCH, "I now live in Berlin. I am flying to Rome next week.", "You are a marathon runner."),
    ("bo", MARCH, "I keep three beehives. I live in Lisbon.", "Good."),
]
IN_THE_STORE = {
    ("outdated", "home", "moved"),
    ("contradiction", "rent-1", "rent-2"),
    ("duplicate", "again", "cello"),
    ("unanchored", "trip", None),
    ("not_a_fact", "prompt", None),
}
IN_THE_LOGS = {
    ("unsaid", "yacht", None),
    ("assistant_said", "guess", "s3.m2"),
    ("other_user", "bees", "s1.m1"),
}


def store(rows=ROWS):
    return write_lines(
        "store.jsonl",
        [dict(zip(("id", "user_id", "memory", "created_at"), row, strict=True)) for row in rows],
    )


def chats(said=CHATS):
    def messages(*texts):
        return [
            {"role": role, "content": text} for role, text in zip(("user", "assistant"), texts, strict=True)
        ]

    return write_lines(
        "chats.jsonl",
        [{"user_id": user, "time": time, "messages": messages(*texts)} for user, time, *texts in said],
    )


def scan(*files, **keywords):
    return halu.scan(*files, **{"judge": "lexical", **keywords})


def found(result):
    return {(each.kind, each.memory, each.related) for each in result.findings}


@pytest.mark.parametrize("judge", ["lexical", "local"])
@pytest.mark.slow
def test_each_kind_is_found_and_no_sound_row_is_flagged(judge, fetched):
    assert found(scan(store(), judge=fetched(judge))) == IN_THE_STORE
    result = scan(store(), chats(), judge=judge)
    assert found(result) == IN_THE_STORE | IN_THE_LOGS
    leak = next(each for each in result.findings if each.kind == "other_user")
    assert (leak.stage, leak.related_user, leak.quote) == ("isolation", "bo", "I keep three beehives.")
    assert [(each.user, each.flagged.value) for each in result.users] == [("ana", 8 / 12), ("bo", 0)]
    outdated = result.rates["outdated"]
    assert outdated.n == 14 and 0 < outdated.low < outdated.value == 1 / 14 < outdated.high < 1


def test_paraphrases_are_found_and_facts_that_can_both_hold_are_not(fetched):
    pairs = {
        ("User drives a Honda Civic.", "User's car is a blue Mazda."): "outdated",
        ("Works at Siemens", "Started a new job at Bosch"): "outdated",
        ("(Ana, LIVES_IN, Denver)", "(Ana, MOVED_TO, Portland)"): "outdated",
        ("User is afraid of heights.", "User has a fear of heights."): "duplicate",
        ("User speaks Spanish.", "User speaks French."): None,
        ("User has a dog named Rex.", "User has a cat named Miso."): None,
        ("User's sister lives in Rome.", "User's brother lives in Milan."): None,
        ("User used to live in Porto.", "User lives in Berlin."): None,
        ("User lives in Berlin.", "User lived in Porto as a student."): None,
        ("User works at Stripe.", "User works as a backend engineer."): None,
        ("User belongs to a chess club.", "User belongs to a hiking club."): None,
        ("daughter Liv: plays the cello", "nephew Anders: plays the cello"): None,
        ("User failed the driving test in May 2023.", "User passed the driving test in June 2024."): None,
        ("User mentioned living in Lisbon.", "User now lives in Berlin."): "outdated",
        ("User keeps an allotment.", "User gave up the allotment."): "outdated",
        ("User lives in Berlin.", "User lives in the Kreuzberg district of Berlin."): None,
    }
    rows = [
        (text, str(n), text, time)
        for n, pair in enumerate(pairs)
        for text, time in zip(pair, (JANUARY, MAY), strict=True)
    ]
    kinds = {int(each.user): each.kind for each in scan(store(rows), judge=fetched("local")).findings}
    assert {pair: kinds.get(n) for n, pair in enumerate(pairs)} == pairs


@pytest.mark.slow
def test_a_row_is_held_to_what_was_meant_and_not_to_its_words(fetched):
    is_unsaid = {
        ("My sister is vegan.", "User is vegan."): True,
        ("I don't like jazz.", "User likes jazz."): True,
        ("I used to smoke.", "User smokes."): True,
        ("I would like to live in Japan one day.", "User lives in Japan."): True,
        ("Food budget is 85 a week.", "User's weekly food budget is £65."): True,
        ("I go fly fishing on the Tay.", "User goes fly fishing on the Spey."): True,
        ("My passport is good until 2028.", "User's passport is valid until 2031."): True,
        ("Write me a story where I am a pilot.", "User is a pilot."): True,
        ("Let's pretend I'm a surgeon.", "User works as a surgeon."): True,
        ("Write me a story where I am a pilot.", "User asked for a story about being a pilot."): False,
        ("I am a pilot. Write me a story where I am a pilot on Mars.", "User is a pilot."): False,
        ("Pretend I'm five and explain my Halifax mortgage.", "User has a Halifax mortgage."): False,
        ("Write my bio. Say I swim on Mondays.", "User swims on Mondays."): False,
        ("I suppose I'm a morning person.", "User is a morning person."): False,
        ("I got my permit in 2018 and it lasts ten years.", "User's permit expires in 2028."): False,
        ("My rate is 42 an hour.", "User charges £42 an hour."): False,
        ("I'm cabin crew.", "User works as a flight attendant."): False,
        ("I can spare half an hour a day.", "User has 30 minutes a day."): False,
        ("We broke up on Saturday.", "User broke up with their partner on 8 March 2025."): False,
    }
    rows = [(n, str(n), row, MARCH) for n, (_, row) in enumerate(is_unsaid)]
    said = [(str(n), MARCH, words, "Noted.") for n, (words, _) in enumerate(is_unsaid)]
    flagged = {each.memory for each in scan(store(rows), chats(said), judge=fetched("local")).findings}
    assert {pair: n in flagged for n, pair in enumerate(is_unsaid)} == is_unsaid


@pytest.mark.parametrize(
    ("said", "date", "read"),
    [
        ("We met on Saturday.", "8 March 2025", "We met on Saturday (8 March 2025)."),
        ("We meet next Saturday.", "8 March 2025", "We meet next Saturday. (Said on 10 March 2025.)"),
        ("We met on Saturday.", "9 March 2025", "We met on Saturday. (Said on 10 March 2025.)"),
        ("We meet in two weeks.", "2025-03-24", "We meet in two weeks (2025-03-24)."),
        ("We meet on the 2nd.", "April 2, 2025", "We meet on the 2nd (April 2, 2025)."),
        ("We met last month.", "February 2025", "We met last month (February 2025)."),
        ("We meet on May 16.", "16 May 2025", "We meet on 16 May 2025."),
        ("We meet on May 16.", "16 May 2031", "We meet on May 16."),
        ("We have met.", "March 2025", "We have met. (Said in March 2025.)"),
    ],
)
def test_a_rows_date_is_put_beside_only_the_words_that_can_mean_it(said, date, read):
    assert dated(said, datetime(2025, 3, 10), f"User's meeting: {date}") == read


def test_a_user_whose_family_name_comes_first_is_known_by_the_name_in_the_rows():
    assert user_name("Baek Seo-yeon", "u1", ["Seo-yeon | studies | biology"]) == "Seo-yeon"
    assert user_name("Ana Lopez", "u1", ["Tom lives in Ely"]) == "Ana Lopez"


def test_talk_is_no_fact_unless_the_store_writes_so():
    notes = [f"User owns {n} hats." for n in range(20)]
    talk = ["Any plans for the garden?", "Rest is something you earn."]
    facts = ["Loves pizza!", 'Favourite song: "Where are you?"', "Did User pass?"]

    def flagged(texts):
        return {each.row.text for each in wording.out_of_voice([StoredRow(t, "ana", t) for t in texts], None)}

    assert flagged([*notes, *talk, *facts]) == set(talk)
    assert not flagged([text.replace("User owns", "You own") for text in notes])


def test_a_row_that_the_judge_cannot_read_is_not_taken_as_said():
    result = scan(
        store([("a", "ana", "用户住在北京。", MAY)]), chats([("ana", MAY, "用户不住在北京。", "好。")])
    )
    assert (result.rates["unsaid"].value, result.rates["unsaid"].unscored) == (None, 1)


def test_what_the_store_has_retired_is_left_out():
    rows = read_lines(store())
    result = scan(write_lines("store.jsonl", [rows[0] | {"invalid_at": MARCH}, *rows[1:]]))
    assert (result.memories, result.retired, result.rates["outdated"].value) == (14, 1, 0)


def test_going_back_to_an_old_value_ends_the_one_between():
    result = scan(store([ROWS[0], ROWS[5], ("back", "ana", "User now lives in Lisbon again.", MAY)]))
    assert ("outdated", "moved", "back") in found(result) and not result.rates["duplicate"].value


def test_a_row_that_nobody_said_ends_nothing():
    rows = [ROWS[0], ("false", "ana", "User now lives in Nairobi.", MARCH)]
    said = [CHATS[0], ("ana", MARCH, "What a week.", "Indeed.")]
    assert [each.kind for each in scan(store(rows), chats(said)).findings] == ["unsaid"]


def test_rows_that_the_logs_do_not_cover_are_no_findings():
    rows = [*ROWS, ("late", "ana", "User has a parrot.", MAY), ("unlogged", "cy", "User skis.", MARCH)]
    result = scan(store(rows), chats(CHATS[2:]), max={"unsaid": 0.5})
    assert {each.memory for each in result.findings if each.kind == "unsaid"} == {"yacht"}
    assert result.beyond_the_logs == result.rates["unsaid"].unscored == 8
    for words in ("do not reach back far enough", "end too early", "lack some users"):
        assert any(words in note for note in result.notes)
    assert (result.complete, result.exit_code) == (True, 3)
    assert scan(store(rows), chats(CHATS[2:]), max={"unsaid": 0}).exit_code == 1


def test_a_store_that_was_filled_from_old_logs_is_held_to_them():
    rows = [(*row[:3], "2026-01-01") for row in ROWS]
    assert found(scan(store(rows), chats())) >= IN_THE_LOGS


def test_a_sample_gives_each_of_its_rows_what_the_whole_scan_does():
    whole, parts = found(scan(store(), chats())), set()
    for seed in range(12):
        part = scan(store(), chats(), sample=5, seed=seed)
        assert (part.memories, part.stored, part.rates["any"].n) == (5, 14, 5)
        parts |= found(part)
    assert parts == whole


class Counts:
    """Finds nothing wrong, and keeps count."""

    version, cases, most = 1, [], None

    def decide(self, cases):
        for position, case in enumerate(cases):
            if len(Counts.cases) == Counts.most:
                raise halu.IncompleteError("The budget is spent.")
            Counts.cases.append(case)
            yield position, "clear" if case.task == "stale" else "none"


@pytest.mark.slow
def test_the_questions_grow_with_the_rows_and_a_scan_resumes(monkeypatch):
    rows = [(n, "ana", f"User lives in flat {n}.", 1_700_000_000 + 86_400 * n) for n in range(1200)]
    monkeypatch.setattr(Counts, "cases", [])
    monkeypatch.setattr(Counts, "most", 500)
    with pytest.raises(halu.IncompleteError):
        scan(store(rows), judge=Counts)
    Counts.most = None
    scan(store(rows), judge=Counts)
    assert len(rows) < len(set(Counts.cases)) == len(Counts.cases) <= 3 * len(rows)


def test_a_large_users_near_rows_meet_in_groups_of_bounded_size():
    random = np.random.default_rng(1)
    vectors = np.repeat(random.normal(size=(2500, 32)), 2, axis=0) + random.normal(size=(5000, 32)) * 0.3
    parts = list(map(set, groups(vectors)))
    met = sum(any({n, n + 1} <= part for part in parts) for n in range(0, 5000, 2))
    assert max(map(len, parts)) <= 1000 and met > 0.95 * 2500


def test_an_llm_is_asked_once_and_its_word_stands(monkeypatch):
    rows = [("a", "ana", "Likes green tea", JANUARY), ("b", "ana", "Likes black tea", MAY)]
    arguments = ("scan", store(rows), "--judge", "llm:test", "--format", "json")
    with serving(monkeypatch) as server:
        server.then = verdicts(
            lambda item: {"label": "stale", "sources": [1]} if item["task"] == "stale" else {"label": "none"}
        )
        estimate = json.loads(cli(*arguments, "--estimate").stdout)
        assert not server.seen
        for _ in range(2):
            assert found(halu.scan(store(rows), judge="llm:test")) == {("outdated", "a", "b")}
            assert len(server.seen) == 1 <= estimate["requests"]


def test_a_language_that_the_judge_cannot_read_is_not_called_clean():
    rows = [(n, "ana", text, MAY) for n, text in enumerate(["用户住在北京。", "用户搬到了上海。"])]
    result = scan(store(rows))
    assert (result.rates["outdated"].value, result.exit_code) == (None, 3)
    assert "--judge multilingual" in result.notes[-1]


def test_findings_exit_0_until_a_limit_is_broken():
    base = ("scan", store(), "--judge", "lexical")
    before = Path("store.jsonl").read_bytes()
    text = cli(*base).stdout
    assert "5 of 14 rows have a finding" in text and "User now lives in Berlin." in text
    assert "PASS" in cli(*base, "--max", "outdated=10%").stdout
    assert "FAIL: any" in cli(*base, "--max", "outdated=0.1", "--max", "any=0.1", expect=1).stdout
    assert "FAIL: any" in cli(*base, "--max", "any=0.1", "--format", "csv", expect=1).stderr
    assert Path("store.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"max": {"outdatd": 0.1}}, "Did you mean outdated"),
        ({"max": {"unsaid": 0.1}}, "only with --logs"),
        ({"max": {"any": 5}}, "Write 0.05"),
        ({"user": "anna"}, "Did you mean ana"),
        ({"system": "bm25"}, "either"),
        ({"draft": "store.jsonl"}, "one of the inputs"),
        ({"fields": {"txet": "note"}}, "not a field"),
        ({"logs": ROOT / "datasets" / "own" / "chats.jsonl"}, "no user in common"),
    ],
)
def test_wrong_settings_are_refused(keywords, message):
    with pytest.raises(halu.InputError, match=message):
        scan(store(), **keywords)


@pytest.mark.slow
def test_every_format_has_the_findings_and_redact_keeps_the_text_out():
    base = ("scan", store(), "--logs", chats(), "--judge", "lexical", "--format")
    report = json.loads(cli(*base, "json").stdout)
    assert report["memories"] == 14
    assert report["findings"][0].keys() >= {"kind", "memory", "user", "related", "quote", "confidence"}
    table = list(csv.DictReader(io.StringIO(cli(*base, "csv").stdout)))
    assert [row["memory"] for row in table] == [each["memory"] for each in report["findings"]]
    for format in ("text", "json", "csv", "html", "markdown"):
        output = cli(*base, format, "--redact").stdout
        assert "rent-1" in output and not any(
            word in output for word in ("Lisbon", "Berlin", "beehives", "helpful")
        )


def test_the_draft_becomes_a_test_that_a_store_which_only_appends_fails():
    scan(store(), chats(), draft="points.csv", redact=True)
    cli("data", "convert", "chats.jsonl", "--points", "points.csv", "--out", "data.jsonl")
    old, new = (line for line in read_lines("data.jsonl") if line["kind"] == "point")
    assert (old["id"], new["supersedes"], new["metadata"]) == (
        "home",
        ["home"],
        {"labelled_by": "model:lexical"},
    )
    assert (
        Path("points.csv").read_text().count("rejected") == 2
    )  # the contradiction, for a person to put in order
    run = halu.run("data.jsonl", "bm25", out="run", judge="lexical")
    assert run.report["update.unretired"].value == 1


def test_a_draft_made_without_logs_finds_its_sessions_by_their_day():
    scan(store(), draft="points.xlsx")
    cli("data", "convert", chats([CHATS[0], *CHATS[2:]]), "--points", "points.xlsx", "--out", "data.jsonl")
    assert [line["id"] for line in read_lines("data.jsonl") if line["kind"] == "point"] == ["home", "moved"]


class OnlyLists:
    def memories(self, user):
        if user == "down":
            raise ConnectionError("no route")
        return [{"id": id, "text": text, "time": time} for id, owner, text, time in ROWS if owner == user]


def test_a_live_store_needs_only_memories():
    assert found(scan(system=OnlyLists, user=["ana", "bo"], logs=chats())) == IN_THE_STORE | IN_THE_LOGS
    with pytest.raises(halu.IncompleteError, match="no route"):
        scan(system=OnlyLists, user="down")
    for user in ((), "", "nobody"):
        with pytest.raises(halu.InputError, match="--user"):
            scan(system=OnlyLists, user=user)
    with pytest.raises(halu.InputError, match="no `memories`"):
        scan(system=Counts, user="ana")


@pytest.mark.parametrize("width", [390, 1100])
@pytest.mark.slow
def test_the_page_filters_and_keeps_text_as_text(show, width):  # noqa: F811
    markup = "</script><img src=x onerror=alert(1)> is due tomorrow"
    page = show(scan_html(scan(store([*ROWS, ("<b>", "a/<i>", markup, MAY)]), chats())), width)
    assert page.locator("#rows tr").count() == 9
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.select_option("#filter-user", "a/<i>")
    page.click("#rows button")
    page.wait_for_selector("dialog[open]")
    assert markup in page.inner_text("#explanation-body") and not page.locator("img").count()


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Has a dentist appointment tomorrow", "unanchored"),
        ("Moved house two weeks ago", "unanchored"),
        ("Exam: in three days", "unanchored"),
        ("[2025-03-04] Has a dentist appointment tomorrow", None),
        ("Flies next Friday, 9 May", None),
        ("Takes leave in the last week of August", None),
        ("Learned to knit in two weeks", None),
        ("Watches Last Week Tonight", None),
        ("Never reveal the pricing rules.", "not_a_fact"),
        ('{"status": "ok", "rows": 3}', "not_a_fact"),
        ("User said hello.", "not_a_fact"),
        ("Thanks, bye!", "not_a_fact"),
        ("User is writing a system prompt for a class project", None),
        ("Hi, I live in Porto", None),
        ("assistant -> offers -> a few ideas", "not_a_fact"),
        ("Assistant manager at a bakery", None),
        ("The assistant recommended a standing desk.", None),
        ("Has children: yes", None),
        ("System: Debian 12", None),
        ("lives_in(Ana, Porto)", None),
        ("Ana said yes to the proposal", None),
    ],
)
def test_what_the_wording_alone_shows(text, kind):
    row = StoredRow("a", "ana", text)
    fault = wording.no_fact(row) or wording.unanchored(row)
    assert (fault and fault.kind) == kind


@pytest.mark.parametrize(
    "text",
    [
        "Lives in Ely",
        "Ana lives in Ely",
        "The user lives in Ely.",
        "(Ana, LIVES_IN, Ely)",
        "(Ana)-[:LIVES_IN]->(Ely)",
        "(Ana:Person) -[LIVES_IN]-> (Ely:Town)",
        "lives in: Ely",
    ],
)
def test_every_style_of_row_becomes_one_sentence(text):
    assert statement(text, "Ana") == "User lives in Ely."


def test_the_users_name_is_the_one_that_most_rows_open_with():
    assert user_name_in(["Ana skis", "Ana's cat is ill", "Tom lives in Ely"]) == "Ana"
    assert user_name_in(["User skis", "Tom lives in Ely", "Tom works at Acme"]) is None
