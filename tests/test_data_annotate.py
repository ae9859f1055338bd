import csv
import json
from pathlib import Path

import openpyxl
import pytest
from data_commands import OWN, data, histories
from llm_server import gives, says, serving, status
from support import write_lines

CHATS = OWN / "chats.jsonl"


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as server:
        server.then = model
        yield server


def point(id, text, quote, **fields):
    return {"id": id, "text": text, "quote": quote, "type": "Persona", "importance": 0.5, **fields}


def model(seen):
    """Makes a point of each sentence of the user's. One that starts as a known one does supersedes it."""
    document = seen.document
    said = " ".join(m["content"] for m in document["messages"] if m["role"] == "user")
    points = []
    for number, sentence in enumerate(said.rstrip(".").split(". ")):
        text = sentence.replace("I now ", "I ")
        old = [known["id"] for known in document["known"] if known["text"][:8] == text[:8]]
        points.append(point(f"n{number}", text, sentence, supersedes=old))
    question = {"text": "What came first?", "answer": points[0]["text"], "type": "recall", "evidence": ["n0"]}
    return gives(seen, {"points": points, "questions": [question]})


def replies(*points, questions=()):
    return lambda seen: gives(seen, {"points": points, "questions": questions})


def annotate(*arguments, chats=CHATS, expect=0):
    return data("annotate", chats, "--model", "m", "--out", "drafted.jsonl", *arguments, expect=expect)


def chats_of(*sessions):
    rows = [
        {"user": "u", "time": f"2025-0{month}-01", "messages": [{"role": r, "content": c} for r, c in turns]}
        for month, turns in enumerate(sessions, 1)
    ]
    return write_lines("chats.jsonl", rows)


def review_rows():
    with Path("drafted.review.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_updates_are_linked_across_sessions_and_all_is_marked_model_labelled(server):
    assert "model-labelled" in annotate().stdout
    noor, teo = histories("drafted.jsonl")
    old, new = noor.points["c1.p1"], noor.points["c3.p1"]
    assert (new.text, new.supersedes, new.turns) == ("I rent a flat in Århus", ("c1.p1",), ("c3.m1",))
    assert old.valid_until == new.valid_from == noor.sessions[1].time
    assert teo.points["c4.p1"].supersedes == ("c2.p1",)
    checked = json.loads(data("check", "drafted.jsonl", "--format", "json").stdout)["statistics"]
    assert checked["model_labelled"] == checked["points"] + checked["questions"] == 12
    assert not any(
        "Malmö" in seen.text and "van" in seen.document["messages"][0]["content"] for seen in server.seen
    )


@pytest.mark.parametrize("sheet", ["review.csv", "review.tsv", "review.xlsx"])
@pytest.mark.parametrize("base", [CHATS, "drafted.jsonl"])
def test_the_review_sheet_converts_back_to_the_same_data(server, sheet, base):
    annotate("--review", sheet)
    data("convert", base, sheet, "--out", "again.jsonl")
    assert histories("again.jsonl") == histories("drafted.jsonl")


def test_a_review_is_applied_and_never_overwritten(server):
    annotate()
    sheet = Path("drafted.review.csv")
    rows = [row for row in sheet.read_text(encoding="utf-8").splitlines() if "walnuts" not in row]
    sheet.write_text(
        edited := "\n".join(rows).replace("I play the cello,", "Noor plays it,"), encoding="utf-8"
    )
    data("convert", "drafted.jsonl", sheet, "--out", "reviewed.jsonl")
    texts = [point.text for point in histories("reviewed.jsonl")[0].sessions[0].points]
    assert texts == ["I rent a flat in Malmö", "Noor plays it"]
    assert "a review in it would be lost" in annotate(expect=2).stderr
    assert sheet.read_text(encoding="utf-8") == edited


def test_a_point_must_quote_a_user_turn(server):
    chats = chats_of([("user", "My rent’s  1500 euros, sadly."), ("assistant", "And you own a boat.")])
    server.script.append(
        replies(
            point("n1", "Rent is 1500 euros.", "my rent's 1500 euros"),
            point("n2", "Rent is 500 euros.", "500 euros"),
            point("n3", "Owns a boat.", "you own a boat"),
            point("n4", "Is sad.", ""),
            questions=[
                {"text": "Boat?", "answer": "Yes", "evidence": ["n3"]},
                {"text": "Car?", "type": "boundary"},
            ],
        )
    )
    assert json.loads(annotate("--format", "json", chats=chats).stdout)["rejected"] == 4
    ((session,),) = (history.sessions for history in histories("drafted.jsonl"))
    assert [point.text for point in session.points] == ["Rent is 1500 euros."]
    assert [(question.text, question.unanswerable) for question in session.questions] == [("Car?", True)]
    rejected = {row["text"]: row["note"] for row in review_rows() if row["kind"] == "rejected"}
    assert "only the assistant says this" in rejected["Owns a boat."]
    assert rejected.keys() == {"Rent is 500 euros.", "Owns a boat.", "Is sad.", "Boat?"}


def test_links_and_times_that_cannot_be_right_are_dropped_and_noted(server):
    chats = chats_of([("user", "I lease a car.")], [("user", "I cycle.")])
    server.script += [
        replies(point("n1", "Leases a car.", "lease a car", valid_until="2026-01-01", refines=["n1", "x"])),
        replies(
            point("n1", "Cycles.", "I cycle", supersedes="s1.p1", valid_from="2020-01-01", valid_until="soon")
        ),
    ]
    annotate(chats=chats)
    (user,) = histories("drafted.jsonl")
    assert user.points["s1.p1"].valid_until == user.points["s2.p1"].valid_from == user.sessions[1].time
    first, second = (row["note"] for row in review_rows())
    assert "link to x was dropped" in first and "valid_from 2020-01-01 was dropped" in second
    data("check", chats, "drafted.review.csv")


@pytest.mark.parametrize("sheet", ["drafted.review.csv", "review.xlsx"])
def test_a_text_never_becomes_a_formula(server, sheet):
    server.script.append(replies(point("n1", "=1+1", "=1+1")))
    annotate("--review", sheet, chats=chats_of([("user", "=1+1")]))
    if sheet.endswith(".csv"):
        assert review_rows()[0]["text"] == "'=1+1"
    else:
        assert {cell.data_type for cell in openpyxl.load_workbook(sheet)["points"][2]} <= {"s", "n"}
    data("convert", "chats.jsonl", sheet, "--out", "again.jsonl")
    assert histories("again.jsonl")[0].points["s1.p1"].text == "=1+1"


def test_an_estimate_sends_nothing_and_a_second_try_pays_only_for_what_is_missing(server):
    def estimate():
        return json.loads(annotate("--estimate", "--format", "json").stdout)

    whole = estimate()
    assert (whole["requests"], server.seen, list(Path().iterdir())) == (4, [], [])
    server.script += [model, status(401, "Incorrect API key")]
    annotate("--concurrency", "1", expect=3)
    assert not Path("drafted.jsonl").exists() and estimate()["requests"] == 3
    with Path("drafted.replies.jsonl").open("a") as file:
        file.write('{"key": "torn')
    annotate()
    annotate()
    assert (len(server.seen), estimate()["requests"]) == (5, 0)
    sent = sum(len(seen.text) for seen in server.seen[:1] + server.seen[2:])
    assert whole["prompt_characters"] == pytest.approx(sent, rel=0.15)


def test_a_session_that_is_too_long_for_the_model_is_halved(server):
    chats = chats_of(
        [("user", "Bees swarm."), ("assistant", "Oh."), ("user", "Goats climb."), ("assistant", "Ah.")]
    )
    server.script.append(status(400, "This model's maximum context length is 100 tokens."))
    annotate(chats=chats)
    annotate(chats=chats)
    assert [point.text for point in histories("drafted.jsonl")[0].points.values()] == [
        "Bees swarm",
        "Goats climb",
    ]
    assert len(server.seen) == 3


def test_a_session_with_no_usable_reply_is_not_scored_until_it_has_one(server):
    chats = chats_of([("user", "Bees swarm.")], [("user", "Goats climb.")])
    server.script += [model, says("No."), says("No.")]
    assert "user u, session s2" in annotate(chats=chats, expect=3).stdout
    assert [session.scored for session in histories("drafted.jsonl")[0].sessions] == [True, False]
    annotate(chats=chats)
    assert [session.scored for session in histories("drafted.jsonl")[0].sessions] == [True, True]


def test_an_old_point_is_still_shown_when_there_are_too_many_to_show_all(server):
    filler = ". ".join(f"{number:03} is a number I like" for number in range(200))
    annotate(chats=chats_of([("user", "I live in Graz.")], [("user", filler)], [("user", "I live in Linz.")]))
    assert len(server.seen[-1].document["known"]) == 150
    assert histories("drafted.jsonl")[0].points["s3.p1"].supersedes == ("s1.p1",)


def test_drafts_with_one_id_are_warned_of_and_no_question_rests_on_the_wrong_one(server):
    question = {"text": "What pet?", "answer": "A newt", "type": "recall", "evidence": ["n1"]}
    server.then = replies(
        point("n1", "Rows.", "I row"), point("n1", "Has a newt.", "a newt"), questions=[question]
    )
    done = annotate(chats=chats_of([("user", "I row, and I have a newt.")]))
    assert "the same id to several drafts (user u, session s1: n1)" in done.stderr
    (session,) = histories("drafted.jsonl")[0].sessions
    assert (len(session.points), session.questions) == (2, ())
    assert "several drafts have the id" in review_rows()[-1]["note"]


@pytest.mark.parametrize("points", [[], [point("n1", "Sails.", "I sail")]])
def test_a_draft_with_no_points_is_no_success(server, points):
    server.then = replies(*points)
    assert "No point was kept" in annotate(chats=chats_of([("user", "I row.")]), expect=3).stderr
