import csv
import gzip
import io
import json
import re
import subprocess
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
from data_commands import OWN, data, histories
from support import EXAMPLE, command_line, read_lines, run, write_lines

CHATS, POINTS, QUESTIONS = (OWN / name for name in ("chats.jsonl", "points.csv", "questions.csv"))
HELPDESK = [OWN / "helpdesk-export.jsonl", "--user-field", "account.number", "--session-field", "ticket"]
HELPDESK += ["--time-field", "sent", "--role", "customer=user,agent=assistant", "--role", "note=skip"]


def converted(*arguments):
    data("convert", *arguments, "--out", "out.jsonl")
    return histories("out.jsonl")


def refusal(*arguments):
    message = data("convert", *arguments, "--out", "refused.jsonl", expect=2).stderr
    assert not Path("refused.jsonl").exists()
    return message


def saved(content, name="sheet"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def rows_of(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))


def separated(text, separator, **options):
    csv.writer(file := io.StringIO(), delimiter=separator, **options).writerows(csv.reader(text.splitlines()))
    return file.getvalue()


def test_logs_and_sheets_make_a_data_set_that_runs():
    noor, teo = converted(CHATS, "--points", POINTS, "--questions", QUESTIONS)
    assert converted(QUESTIONS, POINTS, CHATS) == [noor, teo]
    assert (noor.name, [session.id for session in noor.sessions]) == ("Noor", ["c1", "c3"])
    assert noor.points["malmo"].valid_until == noor.sessions[1].time
    assert noor.points["nuts"].distractor and noor.points["quartet"].refines == ("cello",)
    assert noor.sessions[1].questions[1].evidence == ("arhus", "quartet")
    assert teo.sessions[1].questions[1].unanswerable
    accuracy = run("oracle", "out.jsonl").report.metrics["update.accuracy"]
    assert (accuracy.value, accuracy.n) == (1, 3)


SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16 tabs": lambda text: separated(text, "\t").encode("utf-16"),
    "windows-1252": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "decimal commas": lambda text: "sep=;\n" + separated(text, ";").replace("0.", "0,"),
    "percent": lambda text: text.replace("0.8", "80%"),
    "title": lambda text: 'Gold for "release 4, draft\n\n' + text,
    "blank rows": lambda text: text.replace("\nteo", "\n,,,\n  \n\nteo"),
    "totals": lambda text: text + "Total,,,,,6.2,,,,\n",
    "header": lambda text: text.replace("valid_until", "Valid Until ").replace("id,text", "ID,Memory point"),
    "flags": lambda text: text.replace(",no,", ",FALSCH,").replace(",yes,", ", True ,"),
    "labels": lambda text: text.replace("persona", "Persona", 1).replace("noor,c3", "NOOR,C3"),
    "month name": lambda text: text.replace("2025-07-01", '"July 1, 2025"'),
    "serial day": lambda text: text.replace("2025-07-01", "45839"),
    "accents apart": lambda text: text.replace("ö", "o\u0308"),
    "session number": lambda text: text.replace(",c3,", ",2,"),
    "session day": lambda text: text.replace(",c3,", ",22 April 2025,"),
    "quoted": lambda text: separated(text, ",", quoting=csv.QUOTE_ALL).replace('","', '", "'),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_sheet_as_people_save_it_equals_the_clean_one(saving):
    sheet = saved(SAVINGS[saving](POINTS.read_text(encoding="utf-8")))
    assert converted(CHATS, sheet) == converted(CHATS, POINTS)


def test_a_workbook_holds_both_tables_with_typed_cells():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    typed = {
        "yes": True,
        "no": False,
        "0.8": 0.8,
        "1": 1,
        "c3": 2,
        "2025-07-01": datetime(2025, 7, 1),
        "": None,
    }
    for path in (QUESTIONS, POINTS):
        tab = book.create_sheet(path.stem)
        for row in [["A title"], *rows_of(path)]:
            tab.append([None, *(typed.get(cell, cell) for cell in row)])
    book.save("gold.xlsx")
    assert converted(CHATS, "gold.xlsx") == converted(CHATS, POINTS, QUESTIONS)
    book["points"]["G4"] = 7
    book.save("gold.xlsx")
    assert "gold.xlsx, sheet 'points', row 4: field importance" in refusal(CHATS, "gold.xlsx")


def test_an_update_may_stand_above_the_point_of_its_session_that_it_changes():
    sheet = saved("user,session,id,text,supersedes\nteo,1,b,Rents.,a\nteo,1,a,Owns.,\n")
    assert list(converted(CHATS, sheet)[1].points) == ["a", "b"]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("user,session,text,supercedes\nteo,c2,x,\n", "line 1: the column 'supercedes' .* mean supersedes"),
        ("user,session,text\nteo,c2,One, two\n", "line 2: this row has 4 cells"),
        ('user,session,text\nteo,c2,"One\nteo,c2,"Two"\n', "line 2: a quote"),
        ("user,session,text\ntheo,c2,x\n", "line 2: field user: .* Did you mean teo"),
        ("session,text\n1,x\n", "line 2: field user: is missing, and could be 'noor' or 'teo'"),
        ("user,text\nteo,x\n", "line 2: field session: is missing"),
        ("user,session,text\nteo,c1,x\n", "line 2: field session: no session of 'teo' is 'c1'"),
        ("user,session,text\nteo,03/02/2025,x\n", "line 2: field session: .* --date-order"),
        ("user,session,text\nteo,c2,#REF!\n", "line 2: field text: the cell shows the error"),
        ("a,b\n1,2\n", "neither JSON nor a sheet with a header"),
    ],
)
def test_a_mistake_in_a_sheet_is_named_with_its_place(sheet, message):
    assert re.search(message, refusal(CHATS, saved(sheet)))


def test_a_teams_own_export_is_mapped_and_put_in_time_order():
    assert re.search(
        "line 1: field sent: '09/06/2025 11:20' could be .* --date-order dmy", refusal(*HELPDESK)
    )
    (user,) = converted(*HELPDESK, "--date-order", "dmy", "--timezone", "Europe/Brussels")
    times = [(session.id, session.time.isoformat()) for session in user.sessions]
    assert times == [("7020", "2025-03-05T09:02:00+01:00"), ("7104", "2025-06-09T11:20:00+02:00")]
    assert (user.id, [message.role for message in user.sessions[0].messages]) == (
        "A-31",
        ["user", "assistant"],
    )
    assert converted(*HELPDESK, "--date-order", "mdy")[0].sessions[0].time.month == 5
    assert "Give --role customer=user" in refusal(*HELPDESK[:7])
    assert "--user-field acount: no such value" in refusal(
        *HELPDESK, "--date-order=dmy", "--user-field=acount"
    )
    assert "no such zone" in refusal(*HELPDESK, "--timezone", "../Brussels")


def flat(chats):
    return [
        {k: v for k, v in chat.items() if k != "messages"} | m for chat in chats for m in chat["messages"]
    ]


def as_csv(rows):
    writer = csv.DictWriter(file := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def turns(users):
    return {
        u.id: [(s.id, s.time, [(m.role, m.content) for m in s.messages]) for s in u.sessions] for u in users
    }


@pytest.mark.parametrize(
    "export",
    [
        lambda chats: json.dumps(chats[::-1], indent=2),
        lambda chats: json.dumps({"data": chats}),
        lambda chats: json.dumps(flat(chats)),
        lambda chats: as_csv(flat(chats)),
        lambda chats: json.dumps([c | {"messages": c["messages"][:end]} for c in chats for end in (1, 9)]),
        lambda chats: json.dumps(chats).replace('"user":', '"userId":').replace('"assistant"', '"AI"'),
    ],
    ids=["newest first", "wrapped", "a message a record", "csv", "growing requests", "other names"],
)
def test_logs_of_other_shapes_give_the_same_conversations(export):
    assert turns(converted(saved(export(read_lines(CHATS))))) == turns(converted(CHATS))


def test_openai_parts_and_tool_calls_are_read_and_a_missing_user_or_time_is_warned_of():
    parts = [
        {"type": "text", "text": "My dog."},
        {"type": "image_url", "image_url": {"url": "data:image/png,x"}},
    ]
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": parts},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "beagle"},
    ]
    warnings = data("convert", write_lines("log", [messages, {"messages": messages}]), "--out", "out").stderr
    assert "--user-field" in warnings and "--time-field" in warnings
    ((first, second),) = (user.sessions for user in histories("out"))
    shown = [("system", "Be brief.", ()), ("user", "My dog.", ("data:image/png,x",)), ("tool", "beagle", ())]
    for session in (first, second):
        assert [(message.role, message.content, message.images) for message in session.messages] == shown


def test_native_to_halumem_and_back_keeps_the_gold_and_says_what_is_lost():
    def gold(users):
        sessions = [session for user in users for session in user.sessions]
        points = [
            (p.text, p.valid_from, p.distractor, p.is_update) for s in sessions for p in s.scored_points
        ]
        asked = [(q.text, q.unanswerable, len(q.evidence)) for s in sessions for q in s.questions]
        return [(user.id, user.name) for user in users], points, asked

    before = converted(CHATS, POINTS, QUESTIONS)
    done = data("convert", "out.jsonl", "--format", "halumem", "--out", "halumem.jsonl")
    assert "cannot hold: validity intervals" in done.stderr  # the parking permit's end
    assert read_lines("halumem.jsonl")[0]["sessions"][1]["memory_points"][0]["is_update"] == "True"
    assert gold(converted("halumem.jsonl")) == gold(before)


@pytest.mark.slow
def test_real_halumem_data_survives_the_round_trip(public_data):
    original = public_data / "halumem" / "medium-user.jsonl"
    before = converted(original)
    assert "cannot hold" not in data("convert", "out.jsonl", "--format=halumem", "--out", "back").stderr
    assert histories("back") == before


def test_piped_data_is_utf_8_whatever_the_console(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    piped = subprocess.run(command_line("data", "convert", CHATS), capture_output=True, check=True).stdout
    assert histories(saved(piped)) == converted(CHATS)


def test_an_input_is_never_overwritten():
    path = saved(EXAMPLE.read_bytes())
    assert "one of the inputs" in data("convert", path, "--out", f"./{path}", expect=2).stderr
