from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from halu.memory_points.history import History, Point, Session
from halu.memory_points.timeline import Timeline, with_intervals


def day(number):
    return None if number is None else datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=number)


def history_of(*sessions):
    built = (Session(f"s{n}", day(time), points=tuple(points)) for n, (time, *points) in enumerate(sessions))
    return with_intervals(History("u", sessions=tuple(built)))


def point(id, **fields):
    return Point(id=id, text=id, **fields)


def valid(history, after, at=None):
    return [p.id for p in Timeline(history).valid(after, day(at))]


def chain(days):
    return history_of(
        *((d, point(f"p{n}", supersedes=[f"p{n - 1}"] if n else [])) for n, d in enumerate(days))
    )


@given(st.lists(st.none() | st.integers(0, 50), min_size=1, max_size=8))
def test_the_latest_link_of_a_chain_is_the_one_valid_now_whatever_the_dates(days):
    history = chain(days)
    assert [valid(history, after) for after in range(len(days))] == [[f"p{n}"] for n in range(len(days))]


@given(st.lists(st.integers(0, 50), min_size=1, max_size=8).map(sorted), st.integers(0, 60), st.data())
def test_the_past_is_read_from_the_sessions_so_far_only(days, at, data):
    after = data.draw(st.integers(0, len(days) - 1))
    started = [f"p{n}" for n in range(after + 1) if days[n] <= at]
    assert valid(chain(days), after, at) == started[-1:] == valid(chain(days[: after + 1]), after, at)


def test_a_point_expires_with_no_successor_and_the_interval_is_half_open():
    history = history_of((0, point("permit", valid_until=day(10))), (20,))
    assert [valid(history, 0, at) for at in (-1, 0, 9, 10)] == [[], ["permit"], ["permit"], []]
    assert valid(history, 1) == []


def test_an_announced_change_ends_nothing_until_its_date():
    new = point("new", supersedes=["old"], valid_from=day(30))
    history = history_of((0, point("old")), (10, new), (40,))
    assert (valid(history, 1), valid(history, 2)) == (["old"], ["new"])
    assert Timeline(history).ended_by(history.points["new"]) == []


def test_refining_leaves_the_old_point_valid():
    assert valid(history_of((0, point("old")), (5, point("new", refines=["old"]))), 1) == ["old", "new"]
