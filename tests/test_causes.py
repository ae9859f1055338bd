import json

import pytest
from support import Notes, cli, run, write_lines

import halu
from halu.diagnosis.causes import EvidencePath, EvidenceStatus, attribute

LOST = {"delivered": False}


@pytest.mark.parametrize(
    ("path", "cause", "possible"),
    [
        (
            EvidencePath((EvidenceStatus(captured=False, **LOST), EvidenceStatus(stored=True, **LOST))),
            "extraction",
            (),
        ),
        (
            EvidencePath(
                (
                    EvidenceStatus(captured=False, **LOST),
                    EvidenceStatus(is_update=True, captured=False, **LOST),
                )
            ),
            "update",
            (),
        ),
        (EvidencePath((EvidenceStatus(captured=True, stored=False, **LOST),)), "update", ()),
        (EvidencePath((EvidenceStatus(captured=False, stored=True, **LOST),)), "retrieval", ()),
        (
            EvidencePath((EvidenceStatus(delivered=True),), repeats_stale=True, repeats_false=True),
            "update",
            (),
        ),
        (EvidencePath((EvidenceStatus(delivered=True),), repeats_false=True), "extraction", ()),
        (EvidencePath((EvidenceStatus(captured=False, said=False, **LOST),)), "dataset", ()),
        (
            EvidencePath(
                (EvidenceStatus(captured=False, said=False, **LOST), EvidenceStatus(stored=True, **LOST))
            ),
            "retrieval",
            (),
        ),
        (EvidencePath((EvidenceStatus(**LOST),)), "undetermined", ("extraction", "update", "retrieval")),
        (EvidencePath((EvidenceStatus(captured=True, **LOST),)), "undetermined", ("update", "retrieval")),
        (EvidencePath((EvidenceStatus(stored=False, **LOST),)), "undetermined", ("extraction", "update")),
        (
            EvidencePath((EvidenceStatus(captured=True, stored=True),)),
            "undetermined",
            ("retrieval", "reasoning"),
        ),
    ],
)
def test_the_first_stage_that_broke_is_named_or_else_those_still_possible(path, cause, possible):
    found = attribute(path)
    assert (found.cause, found.possible) == (cause, possible)


def point(id, text, **more):
    return {"kind": "point", "id": id, "text": text, **more}


def said(content, role="user"):
    return {"kind": "message", "role": role, "content": content}


def asked(text, answer, *evidence, **more):
    return {"kind": "question", "text": text, "answer": answer, "evidence": evidence, **more}


DATA = [
    {"kind": "halu", "version": 1},
    {"kind": "user", "id": "ana", "name": "Ana"},
    {"kind": "session", "time": "2025-01-01"},
    said("I live in Lyon. My sister works as a pilot. I work as a nurse. I adopted my cat on 3 March 2024."),
    said("I am cutting down on coffee lately."),
    said("I recall that you work as a dentist.", "assistant"),
    point("lyon", "Ana lives in Lyon."),
    point("sister", "Ana's sister works as a pilot."),
    point("nurse", "Ana works as a nurse."),
    point("cat", "Ana adopted her cat on 3 March 2024."),
    point("coffee", "Ana is cutting down on coffee."),
    point("dentist", "Ana works as a dentist.", distractor=True),
    point("unsaid", "Ana owns a yacht in Monaco."),
    {"kind": "session", "time": "2025-02-01"},
    said("I live in Porto."),
    point("porto", "Ana lives in Porto.", supersedes="lyon"),
    asked("Where does Ana live?", "Porto", "porto"),
    asked("What does Ana work as?", "a nurse", "nurse"),
    asked("What is Ana's job?", "nurse", "nurse"),
    asked("When did Ana adopt her cat?", "3 March 2024", "cat"),
    asked("Did Ana adopt her cat in Japan in 2019?", "No, she adopted it on 3 March 2024.", "cat"),
    asked("What is Ana's blood type?", "Unknown", unanswerable=True),
    asked("What does Ana own?", "a yacht", "unsaid"),
    asked("What is Ana cutting down on?", "tea", "coffee", faulty="the reference names the wrong drink"),
    asked("Where is Ana's yacht?", "Monaco", "unsaid"),
]
ANSWERS = [
    "Lyon",
    "A dentist",
    "A pilot",
    "On 9 June 2021",
    "Yes",
    "AB negative",
    "I don't know.",
    "Coffee",
    "Monaco",
]


class Scripted(Notes):
    def made_from(self, session):
        extra = [
            "Ana works as a dentist.",
            "Ana never drinks coffee.",
            "Ana breeds alpacas.",
            "I work as a nurse.",
        ]
        return super().made_from(session) + (extra if session.time.month == 1 else [])

    def memories(self, user):
        return self.notes[user]

    def answer(self, user, question, context):
        return ANSWERS[[line["text"] for line in DATA if line["kind"] == "question"].index(question.text)]


@pytest.fixture
def scripted():
    return run(Scripted, write_lines("data.jsonl", DATA))


def test_each_wrong_answer_gets_its_kind_and_cause(scripted):
    assert [(failure.kind, failure.cause) for failure in scripted.failures(stage="qa")] == [
        ("stale value", "update"),
        ("distractor adopted", "extraction"),
        ("wrong person", "reasoning"),
        ("wrong time", "reasoning"),
        ("false premise accepted", "reasoning"),
        ("fabricated", "reasoning"),
        ("abstained", "dataset"),
        ("fabricated", "dataset"),
        ("right without evidence", None),
    ]


def test_extraction_and_update_failures_get_their_kinds(scripted):
    kinds = {failure.text: failure.kind for failure in scripted.failures() if "/point/" not in failure.item}
    assert kinds["Ana works as a dentist."] == "assistant's claim stored"
    assert kinds["Ana never drinks coffee."] == "over-generalised"
    assert kinds["Ana breeds alpacas."] == "unsupported"
    assert kinds["I work as a nurse."] == "duplicate"
    assert kinds["Ana lives in Porto."] == "old value kept"
    with pytest.raises(halu.InputError, match="Did you mean retrieval"):
        scripted.failures(cause="retreival")


def test_stale_in_the_store_is_kept_apart_from_stale_served():
    class ServesOnlyTheLatest(Scripted):
        def search(self, user, query, k):
            return self.notes[user][-1:]

    class LosesBoth(Scripted):
        def add(self, user, session):
            made = super().add(user, session)
            if session.time.month == 2:
                self.notes[user] = [note for note in self.notes[user] if "live" not in note]
            return made

    data = write_lines("data.jsonl", DATA)
    report = run(ServesOnlyTheLatest, data).report
    assert (report["update.stale"].value, report["update.stale_in_store"].value) == (0, 1)
    assert run(LosesBoth, data, out="other").report.diagnosis.updates == {"both lost": 1}


def test_without_hooks_to_look_through_the_cause_is_undetermined():
    class Opaque:
        def add(self, user, session): ...

        def search(self, user, query, k):
            return []

    report = run(Opaque).report
    assert report.causes["undetermined"] == report.diagnosis.wrong == 6
    assert report.diagnosis.fix_first is None


def test_the_report_opens_with_the_diagnosis_and_an_item_is_explained(scripted):
    printed = " ".join(cli("report", "run").stdout.split())
    assert printed.index("Fix extraction first: 3 of 10 memories") < printed.index("extraction.recall")
    listed = json.loads(cli("report", "run", "--cause", "update", "--format", "json").stdout)["failures"]
    assert [failure["item"] for failure in listed] == ["ana/question/2.1"]
    explanation = " ".join(cli("explain", "run", "question/2.1").stdout.split())
    for part in (
        "I live in Porto.",
        "Ana lives in Lyon. (from 2025-01-01 until 2025-02-01)",
        "answer Lyon",
        "fault of update",
    ):
        assert part in explanation
    assert "Lyon" not in cli("explain", "run", "ana/question/2.1", "--redact").stdout
    assert "Did you mean ana/question/2.1" in cli("explain", "run", "ana/question/2.10", expect=2).stderr


def test_every_item_is_explained_and_none_leaks_when_redacted(scripted):
    from halu.api.explaining import explain, explainers

    for redact in (False, True):
        opened = halu.load(scripted, redact=redact)
        (explainer,) = explainers(opened)
        told = str([explain(opened, item) for item in explainer.by_id])
        assert [word in told for word in ("Lyon", "alpacas", "dentist", "wrong drink")] == [not redact] * 4


@pytest.mark.slow
def test_the_attribution_agrees_with_people_on_real_failures(public_data, local_models):
    printed = cli("audit", public_data / "cases" / "locomo-cause-human.jsonl.gz", "--format", "json").stdout
    (found,) = json.loads(printed)["sets"].values()
    assert found["n"] == 65
    assert found["accuracy"] >= 0.67


def test_with_no_listing_an_update_that_add_reported_and_never_stored_is_still_updates_fault():
    class Boasts(Notes):
        def add(self, user, session):
            return self.made_from(session) if self.notes[user] else super().add(user, session)

    (failure,) = (
        each for each in run(Boasts, users=1, sessions=2).failures(stage="qa") if each.type == "update"
    )
    assert failure.cause == "update"
