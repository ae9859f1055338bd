"""Letta, through `letta-client`. A user is an agent, and a memory is a line of a core block or a passage."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from halu.adapters.contract import Session
from halu.adapters.products.common import (
    ProductError,
    dated_dialogue,
    import_extra,
    key_from_environment,
    own_user,
    split_text,
)
from halu.adapters.products.hosted import WAIT_TIMEOUT, Hosted, Options, passed_on, spoken, unless_missing
from halu.records.memory import Memory
from halu.records.usage import Tokens

_CLOUD = "https://api.letta.com"
_PAGE = 100
_MESSAGE_CHARACTERS = 24_000  # leaves most of a small context window to the agent
_PERSONA = "persona"
_AGENT: dict[str, Any] = {
    "memory_blocks": [
        {"label": "human", "value": ""},
        {
            "label": _PERSONA,
            "value": "I am shown the user's past conversations, and I keep what is worth remembering. "
            "Lasting facts about the user go in the human block, one a line, and I correct them when "
            "they change. Events and details go in archival memory, each with its date.",
        },
    ],
    "tools": ["archival_memory_insert", "archival_memory_search"],
}
_REQUEST = "Update your memory from this conversation.\n\n"
# A run can be "completed" though the agent never got to finish.
_CUT_SHORT = (
    "error",
    "llm_api_error",
    "insufficient_credits",
    "requires_approval",
    "context_window_overflow_in_system_prompt",
)


@contextmanager
def _plain_errors() -> Iterator[None]:
    """The SDK turns whatever its HTTP client raises into a bare connection error."""
    try:
        yield
    except Exception as error:
        if isinstance(error.__cause__, ProductError | ConnectionError):
            raise error.__cause__ from None
        raise


class Letta(Hosted):
    """A Letta agent that edits its own memory, hosted or on your own server."""

    extra = "letta"
    requires = ("letta_client",)
    package = "letta-client"
    key_variable = "LETTA_API_KEY"

    def __init__(
        self,
        base_url: str | None = None,
        wait_timeout: float = WAIT_TIMEOUT,
        model: str | None = None,
        embedding: str | None = None,
        agent_options: Options = None,
    ) -> None:
        sdk = import_extra("letta_client", self.extra)
        base_url = base_url or os.environ.get("LETTA_BASE_URL") or _CLOUD
        key = key_from_environment(self.key_variable, None if str(base_url).startswith(_CLOUD) else "")
        super().__init__(base_url, wait_timeout)
        self._client = sdk.Letta(
            api_key=key or None, base_url=self._base_url, http_client=self._http, max_retries=0
        )
        models = {name: value for name, value in (("model", model), ("embedding", embedding)) if value}
        # A sleep-time agent edits memory after the run has ended, and shared blocks belong to someone else.
        reserved = ("name", "enable_sleeptime", "block_ids")
        chosen = passed_on("agent_options", agent_options, reserved, self._client.agents.create)
        self._agent_settings = _AGENT | chosen | models
        self._settings = {"agent": self._agent_settings}
        self._agents: dict[str, Any] = {}
        self._check_access()

    @_plain_errors()
    def add(self, user: str, session: Session) -> None:
        for part in _parts(session):
            self.wait(user)  # an agent takes one run at a time
            agent = self._agent(user)
            with self._http.writing():
                if agent is None:
                    agent = self._agents[user] = self._client.agents.create(
                        name=_name(user), enable_sleeptime=False, **self._agent_settings
                    )
                run = self._client.agents.messages.create_async(
                    agent.id, messages=[{"role": "user", "content": _REQUEST + part}]
                )
            self._unfinished[user].append(run.id)

    @_plain_errors()
    def wait(self, user: str) -> None:
        for run in self._unfinished.pop(user, ()):
            self._await_run(run)
            self._count(run, self._agents[user])

    @_plain_errors()
    def search(self, user: str, query: str, k: int) -> list[Memory]:
        """Each core block as one item, as the agent always has them in view, then the nearest passages."""
        if (agent := self._agent(user)) is None:
            return []
        core = [Memory(text=block.value, id=block.id) for block in self._blocks(agent)]
        found = self._client.agents.passages.search(agent.id, query=query, top_k=k).results
        self._requests["search_requests"] += 1
        return (core + [Memory(text=passage.content, id=passage.id) for passage in found])[:k]

    @_plain_errors()
    def memories(self, user: str) -> list[Memory]:
        if (agent := self._agent(user)) is None:
            return []
        lines = [line.strip() for block in self._blocks(agent) for line in block.value.splitlines()]
        return [Memory(text=line) for line in lines if line] + [
            Memory(text=passage.text, id=passage.id, outdated=bool(passage.is_deleted))
            for passage in _every(self._client.agents.passages.list, agent.id)
        ]

    @_plain_errors()
    def forget(self, user: str) -> None:
        if (agent := self._agent(own_user(user))) is not None:
            del self._agents[user]
            with unless_missing():
                self._client.agents.delete(agent.id)

    def _agent(self, user: str) -> Any:
        if user not in self._agents:
            for agent in self._client.agents.list(name=_name(user), limit=_PAGE).items:
                if agent.name == _name(user):
                    self._agents[user] = agent
        return self._agents.get(user)

    def _blocks(self, agent: Any) -> list[Any]:
        blocks = _every(lambda id, **page: self._client.agents.blocks.list(id, **page).items, agent.id)
        return [block for block in blocks if block.label != _PERSONA and block.value.strip()]

    def _await_run(self, id: str) -> None:
        def state() -> tuple[str, object]:
            run = self._client.runs.retrieve(id)
            return "failed" if run.stop_reason in _CUT_SHORT else run.status, run.stop_reason

        self._await(f"Letta's run {id}", state, done="completed", failed=("failed", "cancelled"))

    def _count(self, run: str, agent: Any) -> None:
        with unless_missing():
            told = self._client.runs.usage.retrieve(run)
            if told.prompt_tokens or told.completion_tokens:
                tokens = Tokens(input=told.prompt_tokens or 0, output=told.completion_tokens or 0)
                self._spent(agent.model or self._agent_settings.get("model") or "letta", tokens)
                return
        self._requests["add_requests"] += 1


def _name(user: str) -> str:
    return f"halu-{user}"


def _every(read_page: Any, agent: str) -> list[Any]:
    """All pages of a list. A page with nothing new ends it, as a server may cap or ignore the cursor."""
    rows: dict[str, Any] = {}
    cursor: dict[str, str] = {}
    while page := [row for row in read_page(agent, limit=_PAGE, **cursor) if row.id not in rows]:
        rows |= {row.id: row for row in page}
        cursor = {"after": page[-1].id}
    return list(rows.values())


def _parts(session: Session) -> Iterator[str]:
    """The dialogue in parts that each carry the date and the speakers, since messages take no time."""
    pieces = [
        replace(message, content=piece)
        for message in spoken(session)
        for piece in split_text(message.content, _MESSAGE_CHARACTERS)
    ]
    start = size = 0
    for end, piece in enumerate(pieces):
        if size and size + len(piece.content) > _MESSAGE_CHARACTERS:
            yield dated_dialogue(replace(session, messages=pieces[start:end]))
            start, size = end, 0
        size += len(piece.content)
    if pieces:
        yield dated_dialogue(replace(session, messages=pieces[start:]))
