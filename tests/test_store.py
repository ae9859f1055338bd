"""A store's listings are kept as differences, from which every session's store comes back as it was."""

import json
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Notes, read_lines, run, values, write_lines

import halu
from halu.api.merging import merge
from halu.records import store
from halu.records.events import Listed
from halu.records.memory import Memory
from halu.records.store import Store, StoreHistory
from halu.text.keyword_index import KeywordIndex

MIDNIGHT = datetime(2025, 1, 1, tzinfo=UTC)
TEXTS = st.lists(st.sampled_from(["tea", "cat", "boat", "1.5"]), min_size=1, max_size=3).map(" ".join)
MEMORIES = st.builds(
    Memory,
    text=TEXTS,
    id=st.sampled_from([None, "a", "b"]),
    time=st.sampled_from([None, MIDNIGHT, MIDNIGHT + timedelta(1)]),
    outdated=st.booleans(),
    sources=st.sampled_from([(), ("s1",)]),
    images=st.just(()),
)


def logged(stores, fewest_to_pack):
    """Each listing, as it is read back from its line."""
    kept, listings = Store(), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "_FEWEST_TO_PACK", fewest_to_pack)
        for session, memories in enumerate(stores):
            listing = kept.listing([memory.row for memory in memories], session=session)
            listings.append(Listed.model_validate_json(listing.model_dump_json(exclude_none=True)))
            kept.apply(listings[-1])
    return listings


@given(st.lists(st.lists(MEMORIES, max_size=12), min_size=1, max_size=5), TEXTS, st.booleans())
def test_packed_listings_give_what_one_search_of_all_rows_in_full_gives(stores, query, outdated_too):
    in_full, history = logged(stores, 99), StoreHistory(logged(stores, 1))
    rows = [row for listing in in_full for row in listing.new]
    ranked, present = KeywordIndex(row.text for row in rows).search(query, len(rows)), set()
    born = 0
    for session, listing in enumerate(in_full):
        present = present - set(listing.gone) | set(range(born, born := born + len(listing.new)))
        counted = [n for n in sorted(present) if outdated_too or not rows[n].outdated]
        best = counted if born <= 8 and len(counted) <= 2 else [n for n in ranked if n in counted][:2]
        assert history.nearest(query, session, 2, outdated_too=outdated_too) == [rows[n] for n in best]
        assert history.holds(query, session, outdated_too=outdated_too) == any(
            memory.text == query and (outdated_too or not memory.outdated) for memory in stores[session]
        )
        assert history.size(session) == len(stores[session])
        assert history.written(session) == StoreHistory(in_full).written(session)


def test_one_instant_in_two_zones_keeps_its_two_days():
    times = [MIDNIGHT, MIDNIGHT.astimezone(timezone(timedelta(hours=-5)))]
    stores = [[Memory(text="tea"), Memory(text="cat")], [Memory(text="tea", time=times[0])]]
    stores[1].append(Memory(text="cat", time=times[1]))
    assert [row.time.day for row in StoreHistory(logged(stores, 1)).nearest("tea", 1, 5)] == [1, 31]


def test_the_lines_of_format_2_stay_readable():
    lines = [
        '{"session":0,"event":"listed","new":[{"text":"tea"},{"text":"cat","id":"c"}]}',
        '{"session":1,"event":"listed","new":[{"text":"boat"},[0,2]],"gone":[[0,2]],'
        '"changes":{"time":[["2025-01-01T00:00:00Z",2]]}}',
    ]
    assert StoreHistory(map(Listed.model_validate_json, lines)).nearest("tea", 1, 5) == [
        Memory(text="boat"),
        Memory(text="tea", time=MIDNIGHT),
        Memory(text="cat", id="c", time=MIDNIGHT),
    ]


def diary(sessions, users=1):
    lines = [{"kind": "halu", "version": 1}]
    for user in range(users):
        lines.append({"kind": "user", "id": f"u{user}", "name": "Ida"})
        for number in range(sessions):
            lines += [
                {"kind": "session", "time": (MIDNIGHT + timedelta(number)).isoformat()},
                {"kind": "message", "role": "user", "content": f"I have {number + 2} hens. Thanks. Bye."},
                {"kind": "point", "id": f"p{number}", "text": f"Ida has {number + 2} hens."}
                | ({"supersedes": f"p{number - 1}"} if number else {}),
            ]
        lines.append({"kind": "question", "text": "How many hens?", "answer": "None", "evidence": ["p1"]})
    return write_lines(f"diary-{sessions}.jsonl", lines)


class Relisting(Notes):
    """Every row has the latest session's time, or its id as a source. `add` does not tell what it extracted."""

    def __init__(self, field="time", newest_first=False):
        super().__init__()
        self.field, self.order = field, -1 if newest_first else 1

    def add(self, user, session):
        super().add(user, session)
        self.stamp = {"time": session.time, "sources": [session.id], "id": None}[self.field]

    def memories(self, user):
        return [{"text": text, self.field: self.stamp} for text in self.notes[user][:: self.order]]


def version(folder):
    return json.loads(Path(folder, "manifest.json").read_text())["version"]


@pytest.mark.parametrize("options", [{}, {"field": "sources"}, {"newest_first": True}], ids=str)
@pytest.mark.slow
def test_a_store_that_lists_every_row_anew_takes_as_much_disk_late_as_early(options, monkeypatch):
    packed = run(Relisting, diary(40), options=options)
    events = read_lines("run/users/0001/attempt-1/events.jsonl")
    sizes = [len(json.dumps(event)) for event in events if event["event"] == "listed"]
    assert sizes[39] < 1.2 * sizes[13]

    monkeypatch.setattr(store, "_FEWEST_TO_PACK", 1000)
    in_full = run(Relisting, diary(40), "in-full", options=options)
    assert (values(packed.report), packed.failures()) == (values(in_full.report), in_full.failures())
    assert (version("run"), version("in-full")) == (2, 1)


@pytest.mark.slow
def test_only_a_run_that_needs_it_has_format_2_and_so_have_its_sweep_and_its_merge():
    assert version(run(Relisting, diary(14), "same-rows", options={"field": "id"})) == 1
    for number in (1, 2):
        run(Relisting, diary(14, users=2), f"shard{number}", shard=(number, 2), sweep="k=1")
    merge([Path("shard1"), Path("shard2")], out=Path("all"))
    assert {version(each) for each in ("shard1", "shard1/sweep/k=1", "all", "all/sweep/k=1")} == {2}


@pytest.mark.slow
def test_a_durable_system_carries_on_after_packed_listings():
    kept, stop_at = Notes().notes, [14]

    class Durable(Relisting):
        durable = True

        def add(self, user, session):
            self.notes = kept
            if session.time.day in stop_at:
                raise KeyboardInterrupt
            super().add(user, session)

    with pytest.raises(KeyboardInterrupt):
        run(Durable, diary(16))
    stop_at.clear()
    assert values(run(Durable, diary(16)).report) == values(run(Relisting, diary(16), "plain").report)
    assert len(kept) == 1


def test_a_listing_that_names_rows_never_listed_is_called_damaged():
    run(Relisting, diary(14))
    file = Path("run/users/0001/attempt-1/events.jsonl")
    file.write_text(file.read_text().replace('"gone":[[', '"gone":[[900,9],['))
    with pytest.raises(halu.InputError, match=r"events\.jsonl is damaged: a listing"):
        halu.report("run")
