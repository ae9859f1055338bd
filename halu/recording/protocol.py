"""Records one history: for each session add it, wait, ask its questions, then probe its updates."""

import copy
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from halu.adapters import contract
from halu.adapters.baselines.oracle import Oracle
from halu.adapters.failures import HookError
from halu.adapters.host import Host
from halu.config import Hook
from halu.memory_points.history import History, Question, Session
from halu.records import events
from halu.records.manifest import SYSTEM_READER, Setup
from halu.records.memory import Memory
from halu.records.store import Store

T = TypeVar("T")
Sink = Callable[[events.Event], None]
Found = tuple[Memory, ...]
Fields = dict[str, Any]  # those that every call's event has

MOST_ERRORS_IN_A_ROW = 5
NEVER_SAID = "The user keeps a pet axolotl called Zorvexiquil in the town of Quenthrabble."
_ONLY_IN_AN_ECHO = ("zorvexiquil", "quenthrabble")


def new_start(workdir: int | None = None) -> events.Started:
    """With a user id that was never used before. Log it before recording."""
    return events.Started(user=str(uuid.uuid4()), time=datetime.now(UTC), workdir=workdir)


def record_history(
    history: History, host: Host, setup: Setup, sink: Sink, logged: Sequence[events.Event]
) -> events.Failed | None:
    """Carry on from what is `logged`, which is at least a start. Returns why it is unfinished, if it is."""
    return _Recording(history, host, setup, sink, logged).run()


def within_budget(memories: Sequence[Memory], k: int | None, characters: int | None) -> Found:
    """The first k memories, with the text cut where the budget ends."""
    kept = []
    for memory in memories[:k]:
        if characters is not None and len(memory.text) >= characters:
            kept.append(memory.model_copy(update={"text": memory.text[:characters]}))
            break
        kept.append(memory)
        characters = None if characters is None else characters - len(memory.text)
    return tuple(kept)


class _Recording:
    def __init__(
        self, history: History, host: Host, setup: Setup, sink: Sink, logged: Sequence[events.Event]
    ) -> None:
        self.history, self.host, self.setup, self.sink = history, host, setup, sink
        self.user = next(event.user for event in logged if isinstance(event, events.Started))
        self.done = {event.place: event for event in logged if isinstance(event, events.Call)}
        self.sent_before = {event.session for event in logged if isinstance(event, events.Adding)}
        self.shown_stored: set[str] = set()
        self.repeated_a_query = False
        self.oracle = host.instance if isinstance(host.instance, Oracle) else None
        self.store, self.read_listing = Store(), contract.ListingReader()
        self.session = 0
        self.errors_in_a_row: Counter[str] = Counter()

    def run(self) -> events.Failed | None:
        if self.oracle:
            self.oracle.learn(self.history)
        stages = set(self.setup.stages)
        try:
            for number, session in enumerate(self.history.sessions):
                self.session = number
                self.add(session)
                if "memories" in self.host.hooks and stages != {"update"}:
                    self.list_store()
                # Questions first: a probe's query is gold, and a system might remember it.
                for position, question in enumerate(
                    session.questions if stages & {"retrieval", "qa"} else ()
                ):
                    for setting in (None, *self.setup.sweep):
                        self.ask(position, question, setting)
                for position, point in enumerate(session.scored_points if "update" in stages else ()):
                    if point.is_update:
                        found = self.probe("update", position, point.text).memories
                        self.repeated_a_query |= any(self.is_echo(memory, point.text) for memory in found)
            echoes = "update" in stages and self.echoes()
        except HookError as error:
            failure = events.Failed(
                hook=error.hook, session=self.session, error=str(error), timed_out=error.timed_out
            )
            self.sink(failure)
            return failure
        self.sink(events.Finished(time=datetime.now(UTC), echoes=echoes))
        return None

    def echoes(self) -> bool:
        """Whether search gives back its own query, which would pass every probe."""
        search = self.probe("echo", 0, NEVER_SAID)
        if search.error:  # then the probes are all there is to go by
            return self.repeated_a_query
        return any(word in memory.text.lower() for memory in search.memories for word in _ONLY_IN_AN_ECHO)

    def is_echo(self, memory: Memory, query: str) -> bool:
        """It has the gold's very words, and the system never showed that it had stored them."""
        return query in memory.text and memory.text not in self.shown_stored

    def add(self, session: Session) -> None:
        if isinstance(done := self.done.get(("added", self.session)), events.Added):
            self.shown_stored.update(memory.text for memory in done.extracted or ())
            return
        self.sink(events.Adding(session=self.session))
        added = self.host.call("add", contract.as_memories_if_any, self.user, self.shown(session))
        extracted, ready, usage = added.value, added.seconds, added.usage
        if "wait" in self.host.hooks:
            waited = self.host.call("wait", contract.as_memories_if_any, self.user)
            # An empty list from `wait` means "nothing more", and must not erase what `add` reported.
            extracted = waited.value if waited.value or extracted is None else extracted
            ready += waited.seconds
            usage = usage + waited.usage if usage and waited.usage else None
        if self.session in self.sent_before and not extracted:
            extracted = (
                None  # it may have been stored the first time, and only the store's difference can tell
            )
        self.shown_stored.update(memory.text for memory in extracted or ())
        self.sink(
            events.Added(
                session=self.session,
                seconds=added.seconds,
                ready_seconds=ready,
                usage=usage,
                extracted=extracted,
            )
        )

    def shown(self, session: Session) -> contract.Session:
        """The session without its gold, under ids that tell nothing."""
        namespace = uuid.UUID(self.user)
        messages = [
            contract.Message(
                id=str(uuid.uuid5(namespace, f"message {message.id}")),
                role=message.role,
                content=message.content,
                speaker=message.speaker,
                time=message.time or session.time,
                images=list(message.images),
            )
            for message in session.messages
        ]
        id = str(uuid.uuid5(namespace, f"session {session.id}"))
        return contract.Session(
            id, messages, session.time, self.history.name, copy.deepcopy(session.metadata)
        )

    def list_store(self) -> None:
        listing = self.done.get(("listed", self.session))
        if not isinstance(listing, events.Listed):
            rows, call = self.attempt("memories", self.read_listing, self.user)
            self.sink(listing := events.Listed(**call) if rows is None else self.store.listing(rows, **call))
        self.store.apply(listing)
        self.shown_stored.update(row.text for row in listing.new if isinstance(row, Memory))

    def ask(self, position: int, question: Question, setting: str | None) -> None:
        setup, images = self.setup.at(setting), list(question.images)
        place = (self.session, position, setting)
        if self.oracle:
            self.oracle.position = position
        search = self.done.get(("question", *place))
        if not isinstance(search, events.Searched):
            found, call = self.search(question.text, setup.k, setup, question.time, images)
            context = within_budget(found, setup.k, setup.context_chars)
            search = events.Searched(
                **call, purpose="question", position=position, setting=setting, memories=context
            )
            self.sink(search)
        answers = "qa" in setup.stages and setup.reader == SYSTEM_READER
        if answers and not search.error and ("answered", *place) not in self.done:
            asked = contract.Question(question.text, question.time, images)
            text, call = self.attempt("answer", contract.as_answer, self.user, asked, list(search.memories))
            self.sink(events.Answered(**call, position=position, setting=setting, text=text))

    def probe(self, purpose: events.Purpose, position: int, query: str) -> events.Searched:
        search = self.done.get((purpose, self.session, position, None))
        if not isinstance(search, events.Searched):
            if self.oracle:
                self.oracle.position = None
            session = self.history.sessions[self.session]
            time = max(
                filter(None, [session.time, *(message.time for message in session.messages)]), default=None
            )
            found, call = self.search(query, events.PROBE_K, self.setup, time, [])
            self.sink(
                search := events.Searched(
                    **call, purpose=purpose, position=position, memories=found[: events.PROBE_K]
                )
            )
        return search

    def search(
        self, query: str, k: int | None, setup: Setup, time: datetime | None, images: list[str]
    ) -> tuple[Found, Fields]:
        offered = {"time": time, "images": images, "context_chars": setup.context_chars}
        found, call = self.attempt("search", contract.as_memories, self.user, query, k, **offered)
        return found or (), call

    def attempt(
        self, hook: Hook, read: Callable[[Any], T], *arguments: Any, **offered: Any
    ) -> tuple[T | None, Fields]:
        """A call whose failure costs one item and not the history."""
        try:
            result = self.host.call(hook, read, *arguments, **offered)
        except HookError as error:
            self.errors_in_a_row[hook] += 1
            if error.timed_out:
                raise
            if self.errors_in_a_row[hook] >= MOST_ERRORS_IN_A_ROW:
                raise HookError(
                    hook, f"failed {MOST_ERRORS_IN_A_ROW} times in a row. The last time, {error}"
                ) from error
            return None, {"session": self.session, "error": str(error)}
        self.errors_in_a_row[hook] = 0
        return result.value, {"session": self.session, "seconds": result.seconds, "usage": result.usage}
