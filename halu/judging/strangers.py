"""Memories that a search returned and that may not be this user's: another's, or nobody's."""

from collections.abc import Iterator
from dataclasses import dataclass

from halu.files import short_hash
from halu.records.verdicts import VerdictKey
from halu.runs.recorded_user import RecordedUser
from halu.text.stamps import split_stamp
from halu.text.words import keywords

_DOUBTFUL = 1 / 3  # the share of a memory's words that this user never heard or said


@dataclass(frozen=True)
class Stranger:
    user: str
    text: str
    session: int  # in which it first came back
    unwritten: bool  # the system shows what it writes for this user, and this is none of it
    doubted: bool  # by its words, so that a judge is asked whether the user said it
    extracted_as: str | None  # the item that it is, if a listing showed it as new
    unchecked: bool  # it is no item, and its words are not the user's own, so a judge is asked about it

    @property
    def key(self) -> VerdictKey:
        return self.extracted_as or f"{self.user}/returned/{mark_of(self.text)}", "support", None


def mark_of(text: str) -> str:
    """The same for one memory whoever gets it, with or without a time stamp."""
    return short_hash(split_stamp(text)[1].strip())


def strangers(recorded: RecordedUser) -> Iterator[Stranger]:
    trace, history = recorded.trace, recorded.history
    if trace.imported:
        return
    known = {memory.text for add in trace.added.values() for memory in add.extracted or ()}
    known.update(message.content for message in history.messages.values())
    first_back: dict[str, int] = {}
    for search in trace.searched.values():
        for memory in search.memories if search.purpose in ("question", "update") else ():
            if memory.text not in known:
                first_back.setdefault(memory.text, search.session)
    if not first_back:
        return
    items = {item.memory.text: item.id for item in recorded.memories}
    written = {mark_of(memory.text) for memories in recorded.extracted.values() for memory in memories}
    heard_in, said_in = _first_used(recorded)
    for text, session in first_back.items():
        words = set(keywords(split_stamp(text)[1]))
        unheard, unsaid = (
            sum(first.get(word, session + 1) > session for word in words) for first in (heard_in, said_in)
        )
        is_new = bool(recorded.extracted) and mark_of(text) not in written
        doubted = bool(unheard) and unheard >= _DOUBTFUL * len(words)
        unchecked = text not in items and (doubted or (is_new and unsaid >= _DOUBTFUL * len(words) > 0))
        if unheard or unchecked:
            yield Stranger(
                history.id, text, session, is_new and bool(unheard), doubted, items.get(text), unchecked
            )


def _first_used(recorded: RecordedUser) -> tuple[dict[str, int], dict[str, int]]:
    """For each word, the first session whose turns or gold have it, and the first where the user's side has."""
    heard = dict.fromkeys(keywords(f"user {recorded.history.name or ''}"), 0)
    said = dict(heard)
    for number, session in enumerate(recorded.history.sessions):
        texts = [(f"{m.speaker or m.role} {m.content}", m.role != "assistant") for m in session.messages]
        for text, is_own in (*texts, *((point.text, point.is_true) for point in session.points)):
            for word in keywords(text):
                heard.setdefault(word, number)
                if is_own:
                    said.setdefault(word, number)
    return heard, said
