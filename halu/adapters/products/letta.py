"""Letta, through `letta-client`. A user is an agent, and a memory is a line of a core block or a passage."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
from halu.adapters.products.hosted import (
    WAIT_TIMEOUT,
    Hosted,
    Options,
    cut_for_url,
    passed_on,
    spoken,
    unless_missing,
)
from halu.errors import InputError
from halu.records.memory import Memory
from halu.records.usage import Tokens

_CLOUD = "https://api.letta.com"
_API = "Letta V1: its cloud, or the retired letta<=0.16.8"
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
    "max_steps",
    "max_tokens_exceeded",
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
    """A Letta agent that edits its own memory, through Letta's V1 API.

    Install with `pip install ".[letta]"`, and set `LETTA_API_KEY`. That API is served by Letta's cloud and by the
    retired `letta<=0.16.8`, whose makers ask that it not be benchmarked or presented as current Letta. Later
    releases of `letta` are Letta Code, which does not serve it. The adapter has not met the cloud. It has driven
    `letta-client` 1.12.1 against a stand-in whose replies are checked against that SDK's types, and which has the
    two quirks below that were seen on 0.16.8. The manifest has the server's version.

    - `base_url`: `LETTA_BASE_URL`, else `https://api.letta.com`. Elsewhere the key is optional.
    - `model`: a handle, such as `openai/gpt-4.1`. Give it unless the server has a default.
    - `embedding`: a handle, such as `openai/text-embedding-3-small`. Without one, Letta looks for the whole query as
      a substring, so an agent that gets none is deleted and the add fails.
    - `max_steps`: the steps that the agent may take on one part of a session; 500, where Letta's own default is 50.
      Letta calls a run that reaches them `completed`; here the add fails.
    - `agent_options`: further arguments for `agents.create`, such as your own `memory_blocks` or `tools`.
    - `wait_timeout`: the seconds that one run may take; 600.

    A user is an agent named `halu-USER`, with an empty `human` block, a short persona that tells it to remember, and
    the two archival tools. It gets each session as a dated transcript, in parts of 24,000 characters, and edits its
    memory as it sees fit. Sleep-time agents are off, because they write after the run has ended. The agent is never
    asked a question, since that would change it.

    A search gives each core block but the persona as one item, then the nearest passages. The query goes in the URL,
    and is cut to 7,000 characters once escaped. A session's memories are the change in the store. They have no time.
    Blocks are rewritten, and a passage is outdated when `is_deleted`. Spending is counted in tokens by model, and in
    `search_requests`.
    """

    extra = "letta"
    requires = ("letta_client",)
    package = "letta-client"
    key_variable = "LETTA_API_KEY"
    untested = "only against a stand-in, never Letta's cloud"

    def __init__(
        self,
        base_url: str | None = None,
        wait_timeout: float = WAIT_TIMEOUT,
        model: str | None = None,
        embedding: str | None = None,
        agent_options: Options = None,
        max_steps: int = 500,
    ) -> None:
        if type(max_steps) is not int or max_steps < 1:
            raise InputError(f"max_steps must be a whole number above 0, and is {max_steps!r}.")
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
        self._settings = {"api": _API, "agent": self._agent_settings, "max_steps": max_steps}
        self._max_steps = max_steps
        self._agents: dict[str, Any] = {}
        self._check_access()

    @_plain_errors()
    def add(self, user: str, session: Session) -> None:
        for part in _parts(session):
            self.wait(user)  # an agent takes one run at a time
            agent = self._agent(user)
            with self._http.writing():
                run = self._client.agents.messages.create_async(
                    (agent or self._create(user)).id,
                    messages=[{"role": "user", "content": _REQUEST + part}],
                    max_steps=self._max_steps,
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
        found = self._client.agents.passages.search(agent.id, query=cut_for_url(query), top_k=k).results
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

    def describe(self) -> dict[str, Any]:
        served = None
        with suppress(ProductError), _plain_errors():
            served = self._client.health().version
        # Not as the version, or a release of the cloud would stop a run from resuming.
        return super().describe() | {"server_version": served}

    def _create(self, user: str) -> Any:
        agent = self._client.agents.create(name=_name(user), enable_sleeptime=False, **self._agent_settings)
        if not (agent.embedding or agent.embedding_config):
            self._client.agents.delete(agent.id)
            raise ProductError(
                "Letta made an agent with no embedder, whose search would find only exact substrings. "
                "Give --option embedding=HANDLE, such as openai/text-embedding-3-small"
            )
        self._agents[user] = agent
        return agent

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
            reason = run.stop_reason
            advice = f" ({self._max_steps}; --option max_steps=N allows more)" * (reason == "max_steps")
            return "failed" if reason in _CUT_SHORT else run.status, reason and reason + advice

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
