"""LangMem's memory manager, on LangGraph's in-memory store."""

import os
from collections.abc import Iterator
from importlib.metadata import version
from itertools import count
from typing import Any

from halu.adapters.contract import Session
from halu.adapters.products.common import ProductError, import_extra, own_user
from halu.adapters.products.in_process import (
    EMBEDDER,
    MAX_CHARS,
    ModelEndpoint,
    chat_turn,
    check_types,
    open_embedder,
    parts,
)
from halu.records.memory import Memory
from halu.records.usage import Usage

_PAGE = 500
_TRACING = ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2")


class LangMem:
    """LangMem's memory manager, in this process.

    Install with `pip install ".[langmem]"`. The adapter has met the real library, `langmem` 0.0.30 with LangGraph's
    in-memory store, behind a scripted chat model and real MiniLM embeddings.
    It needs a model: set `OPENAI_API_KEY`, or `OPENAI_BASE_URL` for another OpenAI-compatible server.

    - `model`: a chat model that can call tools; `gpt-4.1-mini`.
    - `embedder`: a model on that server (`text-embedding-3-small`), or `local` for MiniLM, which reads a text's
      first 256 tokens.
    - `max_chars`: a session with more text goes in parts, and a longer query is cut; 16000.
    - `query_limit` and `enable_deletes`: LangMem's own settings; 5 and false.
    - `instructions`: for the extractor, in place of LangMem's.

    The session's date goes in as a first message. A session's memories are the rows written or rewritten, so none is
    outdated. They have no time, since the store knows only when it was written to. The store is in memory, and
    nothing outlives the run. Spending is counted in tokens by model.
    """

    extra = "langmem"
    requires = ("langmem", "langchain_openai", "orjson")

    def __init__(
        self,
        model: str = "gpt-4.1-mini",
        embedder: str = EMBEDDER,
        max_chars: int = MAX_CHARS,
        query_limit: int = 5,
        enable_deletes: bool = False,
        instructions: str | None = None,
    ) -> None:
        check_types(
            model=(model, str),
            embedder=(embedder, str),
            max_chars=(max_chars, int),
            query_limit=(query_limit, int),
            enable_deletes=(enable_deletes, bool),
            instructions=(instructions, str),
        )
        os.environ.update(dict.fromkeys(_TRACING, "false"))
        langmem, langchain_openai, _ = (import_extra(module, self.extra) for module in self.requires)
        from langgraph.store.memory import InMemoryStore

        self._endpoint = ModelEndpoint()
        self._embedder = open_embedder(embedder, self._endpoint)
        self._http = self._endpoint.http_client()
        self._store = InMemoryStore(index={"dims": self._embedder.dimensions, "embed": self._embedder})
        chat = langchain_openai.ChatOpenAI(
            model=model,
            base_url=self._endpoint.base_url,
            api_key=self._endpoint.api_key,
            http_client=self._http,
            use_responses_api=False,
        )
        settings: dict[str, Any] = {"query_limit": query_limit, "enable_deletes": enable_deletes}
        settings |= {"instructions": instructions} if instructions else {}
        self._manager = langmem.create_memory_store_manager(
            chat, namespace=_namespace("{langgraph_user_id}"), store=self._store, **settings
        )
        self._max_chars = max_chars
        self._settings = {"model": model, "max_chars": max_chars, **settings}

    def add(self, user: str, session: Session) -> list[Memory]:
        from langchain_core.messages import convert_to_messages

        made = {}
        for part in parts(session, self._max_chars):
            turns = [chat_turn(message, session) for message in part.messages]
            if when := part.messages[0].time or session.time:  # there is no argument for it
                turns.insert(0, {"role": "system", "content": f"This was said on {when:%Y-%m-%d}."})
            config = {"configurable": {"langgraph_user_id": user}}
            for write in self._manager.invoke({"messages": convert_to_messages(turns)}, config=config):
                # The manager writes in threads whose errors it never looks at.
                stored = self._store.get(write["namespace"], write["key"])
                if stored is None or stored.value != write["value"]:
                    raise ProductError("LangMem reported a write that its store does not have")
                made[stored.key] = _memory(stored)
        return list(made.values())

    def search(self, user: str, query: str, k: int) -> list[Memory]:
        found = self._store.search(_namespace(user), query=query[: self._max_chars], limit=k)
        return [_memory(item) for item in found]

    def memories(self, user: str) -> list[Memory]:
        return [_memory(item) for item in self._items(user)]

    def usage(self) -> Usage:
        return self._endpoint.usage

    def describe(self) -> dict[str, Any]:
        return {
            "version": version("langmem"),
            "store": f"InMemoryStore, langgraph {version('langgraph')}",
            "embedder": self._embedder.describe(),
            **self._settings,
        }

    def forget(self, user: str) -> None:
        for item in list(self._items(own_user(user))):
            self._store.delete(item.namespace, item.key)

    def close(self) -> None:
        self._embedder.close()
        self._http.close()

    def _items(self, user: str) -> Iterator[Any]:
        for offset in count(0, _PAGE):
            yield from (page := self._store.search(_namespace(user), limit=_PAGE, offset=offset))
            if len(page) < _PAGE:
                return


def _namespace(user: str) -> tuple[str, str]:
    return "memories", user


def _memory(item: Any) -> Memory:
    """With no time: the store knows only when it was written to, which is not when the thing was said."""
    content = item.value["content"]
    return Memory(
        text=str(content.get("content", content) if isinstance(content, dict) else content), id=item.key
    )
