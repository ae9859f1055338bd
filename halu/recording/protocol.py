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
from halu.memory_points.history import History, Point, Question, Session
from halu.memory_points.timeline import Timeline
from halu.recording import decoys
from halu.records import events
from halu.records.manifest import SYSTEM_READER, Setup
from halu.records.memory import Memory
from halu.records.store import Store

T = TypeVar("T")
Sink = Callable[[events.Event], None]
Found = tuple[Memory, ...]
Fields = dict[str, Any]  # those that every call's event has

MOST_ERRORS_IN_A_ROW = 5
_ANY_QUESTION = "What do you remember about me?"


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
        self.planned_decoys = decoys.planned_updates(history)
        self.decoys_sent: list[tuple[decoys.Decoy, events.Searched]] = []
        self.suspected = 0
        self.asked: list[events.Searched | events.Answered] = []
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
                        self.probe_update(position, point)
            if "update" in stages:
                self.probe_again()
            self.require_a_sign_of_life()
        except HookError as error:
            failure = events.Failed(
                hook=error.hook, session=self.session, error=str(error), timed_out=error.timed_out
            )
            self.sink(failure)
            return failure
        self.sink(events.Finished(time=datetime.now(UTC), echoes=self.echoes(), probed_again=True))
        return None

    def probe_update(self, position: int, point: Point) -> None:
        """A decoy goes before the probe too, in case only the first search after a write is echoed."""
        planned = point.id in self.planned_decoys
        ready = decoys.decoys_for(point, self.history, self.session) if planned else []
        self.send(ready[1:])
        found = self.probe("update", position, point.text).memories
        if any(self.may_be_an_echo(memory, point.text) for memory in found):
            self.suspected += 1
            if not planned and self.suspected <= decoys.MOST_SUSPECTED:
                self.send(decoys.decoys_for(point, self.history, self.session))
        self.send(ready[:1])

    def probe_again(self) -> None:
        timeline = Timeline(self.history)
        for position, point in enumerate(timeline.lasting_updates()):
            if timeline.said_in(point) < self.session:
                self.probe("lasting", position, point.text)

    def send(self, chosen: Sequence[decoys.Decoy]) -> None:
        for decoy in chosen:
            position = sum(search.session == self.session for _, search in self.decoys_sent)
            self.decoys_sent.append((decoy, self.probe("echo", position, decoy.query)))

    def may_be_an_echo(self, memory: Memory, query: str) -> bool:
        """It has the gold's very words, and the system never showed that it had stored them."""
        unshown = memory.text not in self.shown_stored and query not in self.shown_stored
        return unshown and decoys.repeats_the_query(memory, query)

    def echoes(self) -> bool:
        if all(search.error for _, search in self.decoys_sent):  # then the probes are all there is to go by
            return bool(self.suspected)
        # A system that remembers its queries returns a decoy later.
        found = {m.text: m for each in self.asked if isinstance(each, events.Searched) for m in each.memories}
        unshown = [memory for text, memory in found.items() if text not in self.shown_stored]
        return any(decoy.is_echoed_in([*search.memories, *unshown]) for decoy, search in self.decoys_sent)

    def require_a_sign_of_life(self) -> None:
        """A hook that has only ever failed may be down, and a short history would never show five errors."""
        question = contract.Question(_ANY_QUESTION, None, [])
        tries: dict[type[events.Asked], Callable[[], tuple[object, Fields]]] = {
            events.Searched: lambda: self.search(_ANY_QUESTION, events.PROBE_K, self.setup, None, []),
            events.Answered: lambda: self.attempt("answer", contract.as_answer, self.user, question, []),
        }
        for kind, again in tries.items():
            errors = [each.error for each in self.asked if isinstance(each, kind)]
            while errors and all(errors):
                errors.append(again()[1].get("error"))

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
        self.asked.append(search)
        answers = "qa" in setup.stages and setup.reader == SYSTEM_READER
        if answers and not search.error:
            answer = self.done.get(("answered", *place))
            if not isinstance(answer, events.Answered):
                asked = contract.Question(question.text, question.time, images)
                text, call = self.attempt(
                    "answer", contract.as_answer, self.user, asked, list(search.memories)
                )
                self.sink(answer := events.Answered(**call, position=position, setting=setting, text=text))
            self.asked.append(answer)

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
        self.asked.append(search)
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
            if error.timed_out or isinstance(error.__cause__, SystemExit):  # it may be in any state now
                raise
            if self.errors_in_a_row[hook] >= MOST_ERRORS_IN_A_ROW:
                raise HookError(
                    hook, f"failed {MOST_ERRORS_IN_A_ROW} times in a row. The last time, {error}"
                ) from error
            return None, {"session": self.session, "error": str(error)}
        self.errors_in_a_row[hook] = 0
        return result.value, {"session": self.session, "seconds": result.seconds, "usage": result.usage}
