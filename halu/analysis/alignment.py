"""Pairs a baseline with a run on more or corrected data, by the hash of each item's gold.

A run on part of the baseline's users or sessions is paired on the items that they share, and so is a run on more or
corrected data. A baseline has a hash of each item's gold and of its session's text, so an item is paired wherever
in the history it now stands. The gate says how many items were paired.

`update.lasting` is paired only for users whose history ends where it did. A baseline file from the first release
has no such hashes, so export it again from its run.
"""

from dataclasses import replace

import polars as pl

from halu.analysis.run_data import RunData, own_table

col = pl.col

_IS_SESSION = col("item").str.contains(r"/session/\d+$")
_BY_SESSION = ("memories", "calls")  # their items are the system's, and have no gold


def changed_users(baseline: RunData, run: RunData) -> list[str]:
    return sorted(user for user, digest in baseline.gold.items() if run.gold.get(user, digest) != digest)


def unchanged_items(baseline: RunData, run: RunData) -> pl.DataFrame:
    """Each with its `item` and `session` in the baseline, and its `item_now` and `session_now`."""
    old, new = (side.frames["hashes"].filter(repeat=0).drop("repeat") for side in (baseline, run))
    return old.join(new, on=["user", "hash"], suffix="_now", maintain_order="left")


def aligned(baseline: RunData, run: RunData) -> RunData:
    """The baseline's unchanged items, under the ids that they have in the run."""
    if not (users := changed_users(baseline, run)):
        return baseline
    same = unchanged_items(baseline, run)
    sessions = same.filter(_IS_SESSION).select("user", "session", "session_now")
    renumbered = pl.concat_str(
        col("item").str.extract(r"^(.*/)"), col("session_now") + 1, col("item").str.extract(r"(\.\d+)$")
    )

    by_session = {*_BY_SESSION, *(own_table(name) for name, own in baseline.own.items() if not own.paired)}

    def moved(table: str, frame: pl.DataFrame) -> pl.DataFrame:
        if "item" not in frame.columns:
            return frame
        if table in by_session:
            found = frame.join(sessions, on=["user", "session"], maintain_order="left")
            found = found.with_columns(item_now=renumbered)
        else:
            found = frame.join(
                same.select("item", "item_now", "session_now"), on="item", maintain_order="left"
            )
        return found.with_columns(item="item_now", session="session_now").select(frame.columns)

    frames = {table: moved(table, frame) for table, frame in baseline.frames.items()}
    # What lasted to one end of a history says nothing about another.
    ends = sessions.join(_last_sessions(baseline), on=["user", "session"]).select(
        "user", session="session_now"
    )
    same_end = ends.join(_last_sessions(run), on=["user", "session"])
    frames["lasting"] = frames["lasting"].join(same_end, on="user", how="semi")
    gold = baseline.gold | {user: run.gold[user] for user in users}
    return replace(baseline, frames=frames, gold=gold, measured=None, diagnosed=None)


def count_items(hashes: pl.DataFrame) -> int:
    """Facts, updates and questions."""
    return len(hashes.filter(~_IS_SESSION))


def with_the_same_end(baseline: RunData, run: RunData) -> pl.DataFrame:
    """The users whose histories were recorded equally far."""
    return _last_sessions(baseline).join(_last_sessions(run), on=["user", "session"])


def _last_sessions(data: RunData) -> pl.DataFrame:
    return data.frames["sessions"].group_by("user").agg(col("session").max())
