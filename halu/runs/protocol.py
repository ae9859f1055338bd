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
from halu.adapters.host import Host, Result
from halu.config import Hook
from halu.memory_points.history import History, Question, Session
from halu.records import events
from halu.records.manifest import SYSTEM_READER, Setup
from halu.records.memory import Memory
from halu.records.store import Store

T = TypeVar("T")
Sink = Callable[[events.Event], None]

PROBE_K = 10
MOST_ERRORS_IN_A_ROW = 5
_NEVER_SAID = "The user keeps a pet axolotl called Zorvexiquil in the town of Quenthrabble."
_ONLY_IN_AN_ECHO = ("zorvexiquil", "quenthrabble")


def record_history(history: History, host: Host, setup: Setup, sink: Sink) -> events.Failed | None:
    """One attempt, under a user id that was never used before. Returns why it is unfinished, if it is."""
    return _Recording(history, host, setup, sink).run()


def within_budget(memories: Sequence[Memory], k: int | None, characters: int | None) -> tuple[Memory, ...]:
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
    def __init__(self, history: History, host: Host, setup: Setup, sink: Sink) -> None:
        self.history, self.host, self.setup, self.sink = history, host, setup, sink
        self.user = str(uuid.uuid4())
        self.store = Store()
        self.session = 0
        self.errors_in_a_row: Counter[str] = Counter()

    def run(self) -> events.Failed | None:
        self.sink(events.Started(user=self.user, time=datetime.now(UTC)))
        if isinstance(self.host.instance, Oracle):
            self.host.instance.learn(self.history)
        stages = set(self.setup.stages)
        try:
            for number, session in enumerate(self.history.sessions):
                self.session = number
                self.add(session)
                if "memories" in self.host.hooks and stages != {"update"}:
                    self.list_store()
                # Questions first: a probe's query is gold, and a system might remember it.
                if stages & {"retrieval", "qa"}:
                    for position, question in enumerate(session.questions):
                        self.ask(position, question)
                if "update" in stages:
                    self.probe_updates(session)
            echoes = "update" in stages and self.echoes()
        except HookError as error:
            failure = events.Failed(hook=error.hook, session=self.session, error=str(error))
            self.sink(failure)
            return failure
        self.sink(events.Finished(time=datetime.now(UTC), echoes=echoes))
        return None

    def add(self, session: Session) -> None:
        self.sink(events.Adding(session=self.session))
        added = self.host.call("add", contract.as_memories_if_any, self.user, self.shown(session))
        extracted, ready, usage = added.value, added.seconds, added.usage
        if "wait" in self.host.hooks:
            waited = self.host.call("wait", contract.as_memories_if_any, self.user)
            # An empty list from `wait` means "nothing more", and must not erase what `add` reported.
            extracted = waited.value if waited.value or extracted is None else extracted
            ready += waited.seconds
            usage = usage + waited.usage if usage and waited.usage else None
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

        def opaque(id: str) -> str:
            return str(uuid.uuid5(uuid.UUID(self.user), id))

        messages = [
            contract.Message(
                id=opaque(f"message {message.id}"),
                role=message.role,
                content=message.content,
                speaker=message.speaker,
                time=message.time or session.time,
                images=list(message.images),
            )
            for message in session.messages
        ]
        metadata = copy.deepcopy(session.metadata)
        return contract.Session(
            opaque(f"session {session.id}"), messages, session.time, self.history.name, metadata
        )

    def list_store(self) -> None:
        rows, call = self.attempt("memories", contract.as_memories, self.user)
        new, gone = ((), ()) if rows is None else self.store.difference(rows)
        listing = events.Listed(**call, new=new, gone=gone)
        self.store.apply(listing)
        self.sink(listing)

    def ask(self, position: int, question: Question) -> None:
        images = list(question.images)
        found, call = self.search(question.text, self.setup.k, time=question.time, images=images)
        context = within_budget(found or (), self.setup.k, self.setup.context_chars)
        self.sink(events.Searched(**call, purpose="question", position=position, memories=context))
        if found is not None and "qa" in self.setup.stages and self.setup.reader == SYSTEM_READER:
            asked = contract.Question(question.text, question.time, images)
            text, call = self.attempt("answer", contract.as_answer, self.user, asked, list(context))
            self.sink(events.Answered(**call, position=position, text=text))

    def probe_updates(self, session: Session) -> None:
        for position, point in enumerate(session.scored_points):
            if point.is_update:
                found, call = self.probe(point.text)
                self.sink(events.Searched(**call, purpose="update", position=position, memories=found))

    def echoes(self) -> bool:
        """Whether search gives back its own query, which would pass every probe."""
        found, call = self.probe(_NEVER_SAID)
        self.sink(events.Searched(**call, purpose="echo", memories=found))
        return any(word in memory.text.lower() for memory in found for word in _ONLY_IN_AN_ECHO)

    def probe(self, query: str) -> tuple[tuple[Memory, ...], dict[str, Any]]:
        session = self.history.sessions[self.session]
        time = max(
            filter(None, [session.time, *(message.time for message in session.messages)]), default=None
        )
        found, call = self.search(query, PROBE_K, time=time, images=[])
        return (found or ())[:PROBE_K], call

    def search(
        self, query: str, k: int | None, **offered: Any
    ) -> tuple[tuple[Memory, ...] | None, dict[str, Any]]:
        return self.attempt(
            "search",
            contract.as_memories,
            self.user,
            query,
            k,
            context_chars=self.setup.context_chars,
            **offered,
        )

    def attempt(
        self, hook: Hook, read: Callable[[Any], T], *arguments: Any, **offered: Any
    ) -> tuple[T | None, dict[str, Any]]:
        """A call whose failure costs one item and not the history. Gives its value and its event's fields."""
        try:
            result: Result[T] = self.host.call(hook, read, *arguments, **offered)
        except HookError as error:
            self.errors_in_a_row[hook] += 1
            if error.timed_out:
                raise
            if self.errors_in_a_row[hook] >= MOST_ERRORS_IN_A_ROW:
                problem = f"failed {MOST_ERRORS_IN_A_ROW} times in a row. The last time, {error}"
                raise HookError(hook, problem) from error
            return None, {"session": self.session, "error": str(error)}
        self.errors_in_a_row[hook] = 0
        return result.value, {"session": self.session, "seconds": result.seconds, "usage": result.usage}
