import pytest
from support import halumem_point as point
from support import halumem_user, write_lines

from halu.errors import InputError
from halu.inputs.datasets import read_histories
from halu.memory_points.timeline import Timeline


def history_of(*sessions):
    return next(read_histories(write_lines("data.jsonl", [halumem_user(*sessions)])))


def valid_texts(history):
    return {p.text for p in Timeline(history).valid(len(history.sessions) - 1)}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Ana lives in Lyon", "Ana lives in Porto"),
        (
            "Ana drinks green tea every morning on the balcony before her long walk to the office",
            "Ana drinks black tea every morning on the balcony before her long walk to the office",
        ),
        ("Ana's savings are 4300 euros", "Ana's savings grew from €4,300 to €5,100"),
        ("Ana works at Acme", "Ana no longer works at Acme"),
        ("Ana works at Acme", "Ana used to work at Acme"),
        ("Ana works at Acme", "Ana worked at Acme for years and has joined Globex"),
        ("Ana eats meat", "Ana doesn't eat meat"),
        ("Ana drinks coffee", "Ana rarely drinks coffee"),
        ("Ana drinks coffee", "Ana drinks tea instead of coffee"),
        ("Ana is employed", "Ana is self-employed"),
        ("Ana lives in York", "Ana lives in New York"),
        ("Ana lives in Paris", "Ana lives in Rome and visits Paris"),
        ("Ana has 2 cats", "Ana has 3 cats and 2 dogs"),
        ("Ana's wedding is in May", "Ana's wedding is in June"),
        ("Ana's blood type is A", "Ana's blood type is B"),
        ("Ana keeps notifications on", "Ana keeps notifications off"),
        ("Ana mostly writes C", "Ana mostly writes C++"),
    ],
)
def test_one_changed_value_supersedes(old, new):
    history = history_of([point(old)], [point(new, old)])
    assert valid_texts(history) == {new}
    first, second = history.points.values()
    assert first.valid_until == second.valid_from == history.sessions[1].time


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Ana works as a nurse", "Ana works as a nurse in the children's ward"),
        ("Ana has a dog", "Ana has a dog named Rex"),
        ("Ana enjoys hiking.", "Ana Weiss enjoys hiking and climbing."),
        ("Ana mentioned that she plays chess", "Ana plays competitive chess"),
        ("Ana no longer smokes", "Ana no longer smokes"),
    ],
)
def test_added_detail_refines(old, new):
    history = history_of([point(old)], [point(new, old)])
    first, second = history.points.values()
    assert (second.refines, second.supersedes, first.valid_until) == ((first.id,), (), None)


def test_an_update_ends_repeats_and_paraphrases_but_not_look_alikes():
    same = [
        "Ana lives in Lyon",
        "Ana lives in Lyon",
        "Ana Weiss currently resides in Lyon.",
        "Ana's home is Lyon",
    ]
    others = [
        "Ana's sister lives in Lyon",
        "Ana lives in Nice",
        "Ana was born in Lyon",
        "Ana never lived in Lyon",
    ]
    new = point("Ana lives in Porto", "[Mar 01, 2025, 10:00:00][Persona Memory]Ana lives in Lyon")
    history = history_of([point(text) for text in same + others], [new])
    assert valid_texts(history) == {*others, "Ana lives in Porto"}


def test_a_chain_ends_the_update_that_set_the_old_value():
    first = "Ana's rent changed from 800 to 900 euros"
    history = history_of(
        [point("Ana's rent is 800 euros")],
        [point(first, "Ana's rent is 800 euros")],
        [point("Ana's rent is 800 euros again", "Ana's rent is 900 euros")],
    )
    assert valid_texts(history) == {"Ana's rent is 800 euros again"}


def test_an_old_text_that_no_point_states_becomes_an_unscored_predecessor():
    history = history_of([point("Ana has a cat")], [point("Ana drives a Zoe", "Ana drives a Fabia")])
    predecessor, update = history.sessions[1].points
    assert (predecessor.text, predecessor.scored) == ("Ana drives a Fabia", False)
    assert update.supersedes == (predecessor.id,)
    assert history.sessions[1].scored_points == [update]


def test_a_distractor_is_never_valid_and_ends_nothing():
    false = point("Ana lives in Oslo", "Ana lives in Lyon", source="interference")
    assert valid_texts(history_of([point("Ana lives in Lyon")], [false])) == {"Ana lives in Lyon"}


def test_a_session_out_of_time_order_keeps_its_place():
    user = halumem_user([point("Ana lives in Lyon")], [point("Ana lives in Porto", "Ana lives in Lyon")])
    user["sessions"][1]["start_time"] = "Jan 01, 2020, 09:00:00"
    history = next(read_histories(write_lines("data.jsonl", [user])))
    assert [p.text for p in Timeline(history).valid(0)] == ["Ana lives in Lyon"]
    assert valid_texts(history) == {"Ana lives in Porto"}


def test_a_bad_field_is_named_with_its_line_after_earlier_users_were_streamed():
    broken = halumem_user([point("Ana has a cat")], uuid="u-2")
    del broken["sessions"][0]["memory_points"][0]["memory_content"]
    histories = read_histories(write_lines("data.jsonl", [halumem_user([point("Ana has a cat")]), broken]))
    assert next(histories).name == "Ana Weiss"
    with pytest.raises(
        InputError, match=r"data.jsonl, line 2: field sessions\[0\].memory_points\[0\].memory_content"
    ):
        next(histories)


def test_the_real_user_has_the_published_counts(public_data):
    (history,) = read_histories(public_data / "halumem" / "medium-user.jsonl")
    points = [p for session in history.sessions for p in session.scored_points]
    counts = len(points), sum(p.is_update for p in points), sum(p.distractor for p in points)
    assert (len(history.sessions), *counts) == (62, 686, 145, 126)
    assert sum(len(session.questions) for session in history.sessions) == 161
