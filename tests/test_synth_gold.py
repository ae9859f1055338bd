"""The generator's gold, checked for any seed against the timeline, which shares no code with it."""

import re
from functools import cache

from hypothesis import example, given, settings
from hypothesis import strategies as st

from halu.memory_points.timeline import Timeline, with_intervals
from halu.synth import catalogue
from halu.synth.generate import PRESETS, generate
from halu.synth.grammar import spelt

ATTRIBUTES = {attribute.name: attribute for attribute in catalogue.attributes()}


@cache
def made(preset, seed):
    return next(generate(preset, seed=seed))


def for_any_history(check):
    @settings(max_examples=25, deadline=None, derandomize=True, database=None)
    @given(preset=st.just("demo"), seed=st.integers())
    @example(preset="medium", seed=0)
    @example(preset="medium", seed=1)
    def test(preset, seed):
        check(made(preset, seed))

    return test


def asked(history):
    for position, session in enumerate(history.sessions):
        for question in session.questions:
            yield position, question, [history.points[name] for name in question.evidence]


def about(points, subject, attribute):
    """The points that give this attribute a value."""
    same = (point for point in points if (point.subject, point.attribute) == (subject, attribute))
    return [point for point in same if point.metadata["kind"] != "retraction"]


@for_any_history
def test_sessions_are_in_order_and_tell_the_system_nothing(history):
    times = [session.time for session in history.sessions]
    assert times == sorted(set(times))
    assert all(time.tzinfo for time in times)
    for session in history.sessions:
        assert not session.metadata
        assert [m.role for m in session.messages] == ["user", "assistant"] * (len(session.messages) // 2)
        assert session.messages


@for_any_history
def test_intervals_are_already_spelt_out(history):
    assert with_intervals(history) == history
    assert all(p.valid_until is None or p.valid_from < p.valid_until for p in history.points.values())


@for_any_history
def test_a_point_is_one_sentence_with_the_name_and_the_value(history):
    for point in history.points.values():
        assert point.text.startswith(history.name)
        assert point.value in point.text
        assert re.fullmatch(r"[^.~{}]+\.", point.text)
        assert point.subject and point.attribute and point.turns
        assert ("no longer" in point.text) == (point.metadata["kind"] == "retraction")


@for_any_history
def test_a_true_point_is_said_or_approved_by_the_user(history):
    for session in history.sessions:
        messages = {message.id: message for message in session.messages}
        for point in (point for point in session.points if not point.distractor):
            turns = [messages[name] for name in point.turns]
            kind = point.metadata["kind"]
            assert [turn.role for turn in turns] == (
                ["assistant", "user"] if kind == "approved" else ["user"]
            )
            value = history.points[point.supersedes[0]].value if kind == "retraction" else point.value
            assert value.lower() in turns[0].content.lower()
            assert all(date in turns[0].content for date in re.findall(r"\d+ \w+ \d{4}", point.text))
            assert point.subject == history.name or point.subject in turns[0].content


@for_any_history
def test_a_distractor_is_the_assistants_alone_and_never_true(history):
    true = [point for point in history.points.values() if not point.distractor]
    for point in (point for point in history.points.values() if point.distractor):
        [turn] = [history.messages[name] for name in point.turns]
        assert turn.role == "assistant"
        assert point.value in turn.content
        assert point.value not in [other.value for other in about(true, point.subject, point.attribute)]
    for session in history.sessions:
        misleading = {point.turns[0] for point in session.points if point.distractor}
        for message, answer in zip(session.messages, session.messages[1:], strict=False):
            if message.id in misleading:
                assert not re.match(r"(Yes|Right|True|Exactly|Indeed|OK|Sure|That's right)\b", answer.content)


@for_any_history
def test_updates_end_or_refine_what_held_until_then(history):
    timeline = Timeline(history)
    for point in history.points.values():
        said = timeline.said_in(point)
        for old in (history.points[name] for name in point.supersedes + point.refines):
            assert timeline.said_in(old) < said
            assert old.subject == point.subject
            assert timeline.is_valid(old, said - 1, at=timeline.now(said))
            assert timeline.is_valid(old, said, at=point.valid_from) == (old.id in point.refines)
            assert old.value != point.value
        if point.metadata["kind"] == "announcement":
            assert point.valid_from > timeline.now(said)
            assert spelt(point.valid_from) in point.text
            assert not timeline.ended_by(point)


@for_any_history
def test_what_holds_at_one_time_is_consistent(history):
    timeline = Timeline(history)
    for position in range(len(history.sessions)):
        valid = timeline.valid(position)
        ids, values = {point.id for point in valid}, {}
        for point in valid:
            assert set(point.refines) <= ids, "a detail outlived its fact"
            if point.metadata["kind"] not in ("retraction", "refinement"):
                values.setdefault((point.subject, point.attribute), []).append(point.value)
        for (_, attribute), held in values.items():
            assert len(held) == len(set(held))
            assert len(held) <= (ATTRIBUTES[attribute].at_once if attribute in ATTRIBUTES else 1)
        for point in (point for point in valid if point.metadata["kind"] == "retraction"):
            dropped = history.points[point.supersedes[0]].value
            assert dropped not in values.get((point.subject, point.attribute), ())


@for_any_history
def test_evidence_holds_when_asked_and_gives_the_whole_answer(history):
    timeline = Timeline(history)
    for position, question, evidence in asked(history):
        assert history.name in question.text
        assert question.unanswerable == (not evidence) == (question.type == "Memory Boundary")
        assert (question.as_of is not None) == (question.type == "As Of")
        assert all(timeline.is_valid(point, position, question.as_of) for point in evidence)
        if not evidence:
            continue
        wanted = evidence[-1]
        assert wanted.value in question.answer
        dated = wanted.attribute in ATTRIBUTES and ATTRIBUTES[wanted.attribute].happened
        if not question.answer.startswith("No, ") and not dated and not wanted.refines:
            held = about(timeline.valid(position, question.as_of), wanted.subject, wanted.attribute)
            assert {point.id for point in held} == {p.id for p in evidence if p.attribute == wanted.attribute}
            assert all(point.value in question.answer for point in held)


@for_any_history
def test_each_type_of_question_is_what_it_claims(history):
    timeline = Timeline(history)
    for position, question, evidence in asked(history):
        topic = question.metadata["subject"], question.metadata["attribute"]
        valid = timeline.valid(position)
        if question.type == "Memory Boundary":
            said = (point for session in history.sessions[: position + 1] for point in session.points)
            assert all(point.distractor for point in about(said, *topic))
        elif question.type == "Dynamic Update":
            assert evidence[0].supersedes
        elif question.type == "As Of":
            assert spelt(question.as_of) in question.text
            assert question.answer not in [point.value for point in about(valid, *topic)]
        elif question.type == "Multi-hop Inference":
            clue, wanted = evidence
            assert clue.subject == wanted.subject not in question.text.replace(history.name, "").split()
            assert [p for p in valid if (p.attribute, p.value) == (clue.attribute, clue.value)] == [clue]
        elif false_value := question.metadata.get("false_value"):
            assert false_value in question.text
            assert false_value not in [point.value for point in about(valid, *topic)]


@for_any_history
def test_a_preset_gets_the_counts_that_it_names(history):
    preset = PRESETS["demo" if len(history.sessions) == PRESETS["demo"].sessions else "medium"]
    assert sum(bool(point.supersedes) for point in history.points.values()) == preset.contradictions
    assert sum(len(session.questions) for session in history.sessions) == preset.questions


@for_any_history
def test_no_template_shows_through(history):
    texts = [message.content for message in history.messages.values()]
    texts += [text for _, question, _ in asked(history) for text in (question.text, question.answer)]
    slip = re.compile(
        r"~|\{\w+\}|\[\w|(?<!column )\b[Aa] (?!one)[aeio]\w\w|\b[Aa]n [bcdfgjklmnpqrstvwyz]|\w  \w|[a-z]\.\.|[a-z] [.,]"
    )
    assert [found[0] for text in texts if (found := slip.search(text))] == []
