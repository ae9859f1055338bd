"""A-Mem, in an environment of its own. This file imports only the standard library and its product."""

import copy
import json
import os
import re
import threading
import time
from collections import Counter
from contextvars import ContextVar
from importlib.metadata import distribution
from types import SimpleNamespace
from typing import Any

_COMMIT = "aec6d34c6035d3a8f56df37d741f25e3adcecfea"
_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
_UNDATED = "unknown"  # with no time at all, a note gets today's
_OFFLINE = {
    "ANONYMIZED_TELEMETRY": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",  # or the import loads any .env file that it finds
}
# A-Mem opens the collection "memories" for everyone. It is handed the current user's instead.
_RETRIEVER: ContextVar[Any] = ContextVar("retriever")


class AMem:
    """A-Mem's linked notes, from its authors' repository.

    Install it with the command that `halu systems list` gives, and run with `--python a-mem-env/bin/python`.
    It needs `OPENAI_API_KEY`, or `OPENAI_BASE_URL` for another OpenAI-compatible server.

    - `model`: the chat model. It must accept `temperature`, `max_tokens` and a JSON schema.
    - `embedder`: a sentence-transformers model, by name or folder. `local` is the default one.
    - `max_chars`: a longer turn becomes several notes.

    As in the authors' evaluation, each turn is a note that names its speaker, at two LLM calls a note. System
    messages are left out. A memory is the turn and the context sentence that the model gave it. Its keywords and
    tags count in the search, and are not shown, since a judge would take them for claims. The authors' script
    also has an LLM turn each question into keywords. That is no part of the library, and here the question is
    searched as it is.

    A-Mem never deletes or retires a note. At this commit its evolution of older notes does not reach the index,
    and the model is not shown the ids that a link needs, so search is by embedding alone. Notes are held in
    memory, and are gone when the run ends.

    It has run against the real library, 0.0.1 at commit aec6d34, with a scripted LLM.
    """

    requires = ("agentic_memory",)
    install = (
        "python3 -m venv a-mem-env && "
        f"a-mem-env/bin/pip install git+https://github.com/WujiangXu/A-mem-sys@{_COMMIT}"
    )

    def __init__(
        self, model: str = "gpt-4o-mini", embedder: str = _EMBEDDER, max_chars: int = 16_000
    ) -> None:
        for name, text in {"model": model, "embedder": embedder}.items():
            if not isinstance(text, str) or not text:
                raise ValueError(f"--option {name} takes a model's name")
        if type(max_chars) is not int or max_chars < 1:
            raise ValueError("--option max_chars takes a whole number above 0")
        os.environ.update(_OFFLINE)
        self._endpoint = _Endpoint()
        from agentic_memory import memory_system
        from chromadb.utils.embedding_functions import SentenceTransformerEmbeddingFunction

        memory_system.ChromaRetriever = lambda **_: _RETRIEVER.get()
        self._model, self._max_chars = model, max_chars
        self._embedder = _EMBEDDER if embedder == "local" else embedder
        SentenceTransformerEmbeddingFunction(self._embedder)(["halu"])  # loaded before any call is timed
        self._systems: dict[str, Any] = {}
        self._sources: dict[str, str] = {}  # each note's message

    def add(self, user: str, session: Any) -> list[dict[str, Any]]:
        system = self._systems[user] = self._systems.get(user) or self._open(user)
        _RETRIEVER.set(system.retriever)
        made = []
        for message in (each for each in session.messages if each.role != "system"):
            speaker = message.speaker or (message.role == "user" and session.user_name) or message.role
            when = message.time or session.time
            stamp = when.isoformat(timespec="seconds") if when else _UNDATED
            for text in _pieces(message.content, self._max_chars):
                try:
                    made.append(system.add_note(f"{speaker}: {text}", time=stamp))
                except _Outage as outage:
                    raise outage.args[0] from None
                self._sources[made[-1]] = message.id
        return self._read(system.retriever.collection.get(ids=made)) if made else []

    def search(self, user: str, query: str, k: int) -> list[dict[str, Any]]:
        if user not in self._systems or not query.strip():
            return []
        # The query that its own three searches make. They drop the time, or swallow errors, or join the rows.
        found = self._systems[user].retriever.search(query, k)
        return self._read({key: found[key][0] for key in ("ids", "metadatas")})

    def memories(self, user: str) -> list[dict[str, Any]]:
        return self._read(self._systems[user].retriever.collection.get()) if user in self._systems else []

    def usage(self) -> dict[str, Any]:
        return copy.deepcopy(self._endpoint.usage)

    def describe(self) -> dict[str, Any]:
        package = distribution("agentic-memory")
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        return {
            "version": package.version,
            "commit": origin.get("vcs_info", {}).get("commit_id"),
            "store": f"chromadb {distribution('chromadb').version}",
            "model": self._model,
            "embedder": self._embedder,
            "max_chars": self._max_chars,
        }

    def forget(self, user: str) -> None:
        if system := self._systems.pop(user, None):
            system.retriever.client.delete_collection(system.retriever.collection.name)

    def close(self) -> None:
        self._endpoint.client.close()

    def _open(self, user: str) -> Any:
        from agentic_memory.memory_system import AgenticMemorySystem
        from agentic_memory.retrievers import ChromaRetriever

        retriever = ChromaRetriever(f"user-{user}", self._embedder)
        retriever.client.reset = lambda: None  # each new system would wipe all the others
        _RETRIEVER.set(retriever)
        system = AgenticMemorySystem(self._embedder, "openai", self._model, api_key="unused")
        system.llm_controller.llm.client = self._endpoint
        return system

    def _read(self, rows: Any) -> list[dict[str, Any]]:
        return [
            {
                "text": f"{fields['content']}\nContext: {fields['context']}",
                "id": id,
                "time": None if fields["timestamp"] == _UNDATED else fields["timestamp"],
                "sources": [self._sources[id]],
            }
            for id, fields in zip(rows["ids"], rows["metadatas"], strict=True)
        ]


def _pieces(text: str, limit: int) -> list[str]:
    """Parts of at most `limit` characters, cut between words where there are any. None is blank."""
    return list(filter(str.strip, re.findall(rf"(?s).{{1,{limit}}}(?:(?<=\s)|\Z)|.{{1,{limit}}}", text)))


class _Outage(BaseException):
    """Carries a failed LLM call past the product's `except Exception`, which would store a bare note."""


class _Endpoint:
    """Stands in for the product's OpenAI client, to count tokens and to let no failure be swallowed."""

    def __init__(self) -> None:
        import openai

        url, key = (os.environ.get(name, "").strip() for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"))
        if not url and not key:
            raise ValueError("it needs a model: set OPENAI_API_KEY, or OPENAI_BASE_URL for another server")
        http = openai.DefaultHttpxClient(event_hooks={"request": [self._sent], "response": [self._received]})
        self.client = openai.OpenAI(
            base_url=url or "https://api.openai.com/v1", api_key=key or "none", http_client=http
        )
        self.chat = SimpleNamespace(completions=self)
        self.usage: dict[str, Any] = {"tokens": {}, "units": Counter(), "wait_seconds": 0.0}
        self._lock = threading.Lock()
        self._limited_at = 0.0

    def create(self, **request: Any) -> Any:
        try:
            reply = self.client.chat.completions.create(**request)
            self._count(request["model"], getattr(reply, "usage", None))
            if not (getattr(reply, "choices", None) and reply.choices[0].message.content):
                raise ConnectionError(f"{request['model']} gave a reply with no text: {reply!s:.300}")
        except Exception as error:
            raise _Outage(error) from None
        return reply

    def _count(self, model: str, spent: Any) -> None:
        with self._lock:
            if spent and spent.prompt_tokens is not None:
                tokens = self.usage["tokens"].setdefault(model, Counter())
                output = max(spent.completion_tokens or 0, (spent.total_tokens or 0) - spent.prompt_tokens)
                tokens.update(input=spent.prompt_tokens, output=output)  # thinking may be in the total alone
            else:  # a server that does not count must not pass for a free one
                self.usage["units"]["uncounted_requests"] += 1

    def _received(self, response: Any) -> None:
        if response.status_code == 429:
            self._limited_at = time.monotonic()

    def _sent(self, request: Any) -> None:
        with self._lock:
            if self._limited_at:
                self.usage["wait_seconds"] += time.monotonic() - self._limited_at
                self._limited_at = 0.0
