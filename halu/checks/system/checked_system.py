"""The system under check: tells it facts under fresh user ids, and looks for them again."""

import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any, Literal, TypeVar, get_args

from halu.adapters.contract import (
    REQUIRED_HOOKS,
    ContractError,
    Message,
    Question,
    Session,
    as_answer,
    as_memories,
    as_memories_if_any,
)
from halu.adapters.descriptions import as_description
from halu.adapters.failures import HookError
from halu.adapters.host import Host
from halu.checks.system.clock import first_session
from halu.checks.system.planted_facts import USER_NAME, FactMaker, PlantedFact
from halu.config import Hook
from halu.records.memory import Memory

T = TypeVar("T")

# Probes that could disturb each other have a user each. The built-in systems hold eight users at a time.
Role = Literal["first", "second", "reader", "listener", "repeater", "mover", "guest", "stranger"]

K = 20
ACKNOWLEDGEMENT = "Thanks, noted."
_OUTAGES = (ConnectionError, TimeoutError)
_BETWEEN_SESSIONS = timedelta(days=20)
_FOR_THE_REST = 2.0  # seconds, once part of a write has turned up: a system may choose not to keep it all


@dataclass
class Write:
    """One session, and what became of it."""

    user: str
    session: Session
    facts: Sequence[PlantedFact]
    reported: tuple[Memory, ...] | None  # by `add` or `wait`
    found: dict[PlantedFact, list[Memory]] = field(default_factory=dict)
    lag: float = 0.0  # from "done" until the last of them was found; 0 if the first search found it


class CheckedSystem:
    def __init__(self, host: Host, patience: float) -> None:
        self.host, self.patience = host, patience
        self.users: dict[Role, str] = {role: str(uuid.uuid4()) for role in get_args(Role)}
        self.invent = FactMaker()
        self.start = first_session(datetime.now(UTC).date())
        self.turns: defaultdict[str, set[str]] = defaultdict(set)  # by user
        self.queries: defaultdict[str, set[str]] = defaultdict(set)
        self.writes: list[Write] = []
        self.used: dict[str, None] = {}  # the ids that the system has seen, in order
        self.written_to: list[str] = []  # those that it may hold something of
        self.called: set[Hook] = set()
        self.errors: list[HookError] = []
        self._repeats_queries: dict[str, bool] = {}

    def has(self, hook: Hook) -> bool:
        """An optional hook that has failed once is left alone, so that the other probes can go on."""
        return hook in self.host.hooks and all(error.hook != hook for error in self.errors)

    def call(self, hook: Hook, read: Callable[[Any], T], *arguments: Any, **offered: Any) -> T:
        self.used.update(dict.fromkeys(arguments[:1]))
        try:
            value = self.host.call(hook, read, *arguments, **offered).value
        except HookError as error:
            self.errors.append(error)
            raise
        self.called.add(hook)
        return value

    @property
    def is_down(self) -> bool:
        return self.host.abandoned or any(error.hook in (*REQUIRED_HOOKS, "wait") for error in self.errors)

    def unless_unknown(self, look: Callable[[], list[T]], refusal: type[Exception] = Exception) -> list[T]:
        """A product may refuse a user that it does not know, and a run never asks about one."""

        def is_refusal(error: HookError) -> bool:
            return isinstance(error.__cause__, refusal) and not isinstance(error.__cause__, _OUTAGES)

        before = len(self.errors)
        try:
            return look()
        except HookError as error:
            if not is_refusal(error):
                raise
            return []
        finally:
            self.errors[before:] = [error for error in self.errors[before:] if not is_refusal(error)]

    def tell(
        self,
        role: Role,
        *facts: PlantedFact | str,
        first: Sequence[tuple[str, str]] = (),
        turns: Sequence[int] = (),
    ) -> Write:
        """Add a session with these facts or topics, then search until they turn up.

        `turns` has the number of facts in each of the user's turns: one, unless it is given.
        """
        told = [self.invent.fact(fact) if isinstance(fact, str) else fact for fact in facts]
        dialogue, waiting = list(first), iter(told)
        for size in turns or [1] * len(told):
            said = " ".join(fact.turn for fact in islice(waiting, size))
            dialogue += [("user", said), ("assistant", ACKNOWLEDGEMENT)]
        session, reported = self.add(role, dialogue)
        write = Write(self.users[role], session, told, reported)
        self._await(write)
        self.writes.append(write)
        self._repeats_queries.pop(write.user, None)
        return write

    def add(self, role: Role, turns: Sequence[tuple[str, str]]) -> tuple[Session, tuple[Memory, ...] | None]:
        """Gives the session, and the memories that `add` or `wait` reported."""
        user = self.users[role]
        when = self.start + _BETWEEN_SESSIONS * len(self.writes_of(user))
        self.turns[user].update(text for _, text in turns)
        messages = [
            Message(str(uuid.uuid4()), who, text, USER_NAME if who == "user" else None, when, [])
            for who, text in turns
        ]
        session = Session(str(uuid.uuid4()), messages, when, USER_NAME)
        if user not in self.written_to:
            self.written_to.append(user)
        reported = self.call("add", as_memories_if_any, user, session)
        if self.has("wait"):
            waited = self.call("wait", as_memories_if_any, user)
            reported = waited if waited or reported is None else reported
        return session, reported

    def _await(self, write: Write) -> None:
        done = time.monotonic()
        for waited in self.polls():
            for fact in (fact for fact in write.facts if fact not in write.found):
                if memories := self._by_question(write.user, fact):
                    write.found[fact], write.lag = memories, max(write.lag, waited)
                elif memories := self._by_value(write.user, fact):
                    now = time.monotonic() - done
                    # Either the question does not find it, or it has arrived since that was asked.
                    lag = now if self._by_question(write.user, fact) else waited
                    write.found[fact], write.lag = memories, max(write.lag, lag)
            if len(write.found) == len(write.facts):
                return
            if write.found and waited > write.lag * 2 + _FOR_THE_REST:
                return

    def polls(self) -> Iterator[float]:
        """The seconds gone by, starting with 0, at ever longer intervals until patience runs out."""
        start, waited = time.monotonic(), 0.0
        yield waited
        while waited < self.patience:
            time.sleep(min(max(0.05, waited / 3), self.patience - waited))
            yield (waited := time.monotonic() - start)

    def writes_of(self, user: str) -> list[Write]:
        return [write for write in self.writes if write.user == user]

    def findable(self, user: str) -> list[PlantedFact]:
        """The user's facts that search gives back at this moment."""
        return [fact for write in self.writes_of(user) for fact in write.found if self.find(user, fact)]

    def search(self, user: str, query: str, k: int = K) -> list[Memory]:
        self.queries[user].add(query)
        return list(self.call("search", as_memories, user, query, k, time=self._now(user), images=[]))

    def find(self, user: str, fact: PlantedFact) -> list[Memory]:
        """The memories with this fact that search gives."""
        return self._by_question(user, fact) or self._by_value(user, fact)

    def _by_question(self, user: str, fact: PlantedFact) -> list[Memory]:
        return [memory for memory in self.search(user, fact.question) if fact.is_in(memory.text)]

    def _by_value(self, user: str, fact: PlantedFact) -> list[Memory]:
        if self._gives_queries_back(user):  # then it would prove nothing
            return []
        return [memory for memory in self.search(user, fact.value) if fact.is_in(memory.text)]

    def _gives_queries_back(self, user: str) -> bool:
        if user not in self._repeats_queries:
            name = self.invent.name()
            twice = self.search(user, name) + self.search(user, name)  # the first may have been stored
            self._repeats_queries[user] = any(name.casefold() in memory.text.casefold() for memory in twice)
        return self._repeats_queries[user]

    def listing(self, user: str) -> list[Memory] | None:
        """The whole store, or None if the system cannot show it."""
        return self._optional("memories", lambda: list(self.call("memories", as_memories, user)))

    def listed(self, user: str, fact: PlantedFact) -> list[Memory]:
        return [memory for memory in self.listing(user) or () if fact.is_in(memory.text)]

    def answer(self, user: str, text: str) -> str | None:
        def ask() -> str:
            question = Question(text, self._now(user), [])
            return self.call("answer", as_answer, user, question, self.search(user, text))

        return self._optional("answer", ask)

    def max_k(self) -> int | None:
        """The most rows that it says a search can give."""
        read = partial(as_description, misreport=lambda _: None)
        cap = (self._optional("describe", lambda: self.call("describe", read)) or {}).get("max_k")
        return cap if isinstance(cap, int) and cap > 0 else None

    def _optional(self, hook: Hook, call: Callable[[], T]) -> T | None:
        try:
            return call() if self.has(hook) else None
        except HookError:
            if self.is_down:
                raise
            return None

    def _now(self, user: str) -> datetime:
        return self.start + _BETWEEN_SESSIONS * len(self.writes_of(user)) + timedelta(days=1)


def breaks_contract(error: HookError) -> bool:
    """As opposed to an outage, which says nothing about the system."""
    return isinstance(error.__cause__, ContractError | NotImplementedError)
