"""Mem0's open-source library."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from halu.adapters.contract import Session
from halu.adapters.products.common import ProductError, import_extra, own_user
from halu.adapters.products.in_process import (
    EMBEDDER,
    LOCAL,
    MAX_CHARS,
    Embedder,
    ModelEndpoint,
    chat_turn,
    check_types,
    open_embedder,
    parts,
)
from halu.errors import InputError
from halu.records.memory import Memory
from halu.records.usage import Usage
from halu.text.stamps import parse_time

# These refuse a temperature, and Mem0's own list of them leaves out its default model.
_REASONING_MODEL = re.compile(r"(.*/)?(gpt-5(-|$)|o\d)")
_SAMPLING = re.compile(
    r"\b(temperature|top_p|max_completion_tokens)\b|unsupported.*max_tokens", re.IGNORECASE
)
_FIRST_PAGE = 1000
# `timestamp=` is refused, and `created_at` does not reach the extractor, which is told today's date.
_DATING = (
    "These messages were written on {:%Y-%m-%d}. Take that as both the Observation Date and the Current Date, "
    "whatever is given above."
)


class Mem0:
    """Mem0's open-source library, in this process.

    Install with `pip install ".[mem0]"`. The adapter has met the real library, `mem0ai` 2.2.1 with Qdrant on disk,
    behind a scripted chat model and real MiniLM embeddings, and has run a whole HaluMem user with `infer=false`.
    It needs a model: set `OPENAI_API_KEY`, or `OPENAI_BASE_URL` for another OpenAI-compatible server.
    With `--option infer=false --option embedder=local` it needs neither.

    - `infer`: true. With false, Mem0 stores each message as it is.
    - `model`: the chat model; `gpt-5-mini`. One that refuses a temperature, `top_p` or `max_tokens` is asked again
      without all three, and from then on.
    - `embedder`: a model on that server (`text-embedding-3-small`), or `local` for MiniLM, which reads a text's
      first 256 tokens.
    - `max_chars`: a session with more text goes in parts, and a longer query is cut; 16000.
    - `max_tokens`: the longest reply; Mem0's own 2000. halu warns when a reply is cut off, since Mem0 then stores
      nothing and raises nothing.
    - `threshold`: the least similarity in a search; 0, so that k decides. Mem0's own default is 0.1.
    - `config`: sections of Mem0's own configuration, which replace halu's, such as
      `{"custom_instructions": "Keep only preferences."}`. With your own `llm` or `embedder`, cost is not measured.

    Mem0 2 only adds: after a move it holds both towns, neither is outdated, and only their dates tell them apart.
    Its graph variant is gone from this SDK, so `graph_store` is refused. The library takes no session time, so the
    date goes in as `created_at` and as an instruction to the extractor; whether a real model heeds that was not
    tested. A session's memories are what `add` returns. Mem0 drops one that it could not embed; here the add fails.

    Search is by embedding alone unless `fastembed` (keywords) or `spacy` (entities) is installed. Each downloads a
    model, and the manifest records which were there. Spending is counted in tokens by model. After
    `halu systems clean`, Mem0's log in `RUN/work/N/history.db` still has the texts.
    """

    extra = "mem0"
    requires = ("mem0",)

    def __init__(
        self,
        workdir: Path,
        infer: bool = True,
        model: str = "gpt-5-mini",
        embedder: str = EMBEDDER,
        max_tokens: int = 2000,
        max_chars: int = MAX_CHARS,
        threshold: float = 0.0,
        config: Mapping[str, Any] | None = None,
    ) -> None:
        check_types(
            infer=(infer, bool),
            model=(model, str),
            embedder=(embedder, str),
            max_tokens=(max_tokens, int),
            max_chars=(max_chars, int),
            threshold=(threshold, float),
            config=(config, dict),
        )
        config = dict(config or {})
        if "graph_store" in config:
            raise InputError("Mem0 2 has no graph memory, and would ignore `graph_store`. Leave it out.")
        sdk = _import_quietly(Path(workdir))
        chats, embeds = infer and "llm" not in config, "embedder" not in config
        self._endpoint = ModelEndpoint(
            "--option infer=false --option embedder=local", needed=chats or (embeds and embedder != LOCAL)
        )
        self._embedder = open_embedder(embedder, self._endpoint) if embeds else None
        self._infer, self._max_chars, self._threshold = infer, max_chars, threshold

        access = {"api_key": self._endpoint.api_key, "openai_base_url": self._endpoint.base_url}
        llm = {"model": model, "max_tokens": max_tokens}
        llm |= {"is_reasoning_model": True} if _REASONING_MODEL.match(model) else {}
        store: dict[str, Any] = {"path": str(Path(workdir) / "qdrant"), "on_disk": True}
        if self._embedder:
            store["embedding_model_dims"] = self._embedder.dimensions
        elif dimensions := config["embedder"].get("config", {}).get("embedding_dims"):
            store["embedding_model_dims"] = dimensions
        ours = {
            "llm": {"provider": "openai", "config": llm | access},
            "embedder": {"provider": "openai", "config": access},
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": str(Path(workdir) / "history.db"),
        }
        self._memory = sdk.Memory.from_config(ours | config)
        self._embedding_faults: list[Exception] = []
        if self._embedder:
            self._memory.embedding_model = _ForMem0(self._embedder, self._embedding_faults)
        if "llm" not in config:
            # Its own client counts no tokens, and goes to OpenRouter whenever that key is set.
            self._memory.llm.client = self._endpoint.client()
            self._memory.llm.generate_response = _learning_from_refusal(self._memory.llm)
        if (infer and not chats) or not embeds:
            self.usage = None  # type: ignore[assignment]  # a part of the cost would pass for all of it
        self._settings = {
            "infer": infer,
            "llm": llm if chats else None,
            "embedder": self._embedder.describe() if self._embedder else None,
            "max_chars": max_chars,
            "threshold": threshold,
            "config": config,
            # Mem0 does without these, and with other results, when their packages are missing.
            "keyword_search": bool(find_spec("fastembed")),
            "entity_linking": bool(find_spec("spacy")),
        }

    def add(self, user: str, session: Session) -> list[Memory]:
        made = []
        for part in parts(session, self._max_chars):
            turns = [chat_turn(message, session) for message in part.messages]
            if self._infer:
                made += self._add(user, turns, part.messages[0].time or session.time, session.id)
            else:  # one at a time, so that each keeps its own time and id
                for turn, message in zip(turns, part.messages, strict=True):
                    made += self._add(user, [turn], message.time or session.time, message.id)
        return made

    def _add(
        self, user: str, turns: list[dict[str, str]], when: datetime | None, source: str
    ) -> list[Memory]:
        metadata = {"source": source} | ({"created_at": when.isoformat()} if when else {"undated": "yes"})
        dating = _DATING.format(when) if when else None
        prompt = "\n\n".join(filter(None, (self._memory.custom_instructions, dating))) or None
        self._embedding_faults.clear()
        reply = self._memory.add(turns, user_id=user, metadata=metadata, infer=self._infer, prompt=prompt)
        if self._embedding_faults:
            raise ProductError(
                f"Mem0 went on without a text that it could not embed: {self._embedding_faults[0]}"
            )
        return [
            Memory(text=row["memory"], id=row["id"], time=when, sources=(source,)) for row in reply["results"]
        ]

    def search(self, user: str, query: str, k: int) -> list[Memory]:
        if not query.strip():
            return []
        reply = self._memory.search(
            query[: self._max_chars],
            filters={"user_id": user},
            top_k=k,
            threshold=self._threshold,
            rerank=bool(self._memory.reranker),
        )
        return [_memory(row) for row in reply["results"]]

    def memories(self, user: str) -> list[Memory]:
        size = _FIRST_PAGE  # there are no pages, only a limit
        while len(rows := self._memory.get_all(filters={"user_id": user}, top_k=size)["results"]) >= size:
            size *= 4
        return [_memory(row) for row in rows]

    def usage(self) -> Usage:
        return self._endpoint.usage

    def describe(self) -> dict[str, Any]:
        return {"version": version("mem0ai"), **self._settings}

    def forget(self, user: str) -> None:
        self._memory.delete_all(user_id=own_user(user))

    def close(self) -> None:
        # Mem0 closes only its history, and Qdrant's folder would stay locked.
        for client in (
            getattr(part, "client", None) for part in (self._memory.vector_store, self._memory.llm)
        ):
            if callable(getattr(client, "close", None)):
                client.close()  # type: ignore[union-attr]
        self._memory.close()
        if self._embedder:
            self._embedder.close()


class _ForMem0:
    """An embedder in the shape that Mem0 calls."""

    def __init__(self, embedder: Embedder, faults: list[Exception]) -> None:
        self._embedder, self._faults = embedder, faults

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        try:
            return self._embedder([text])[0]
        except Exception as error:  # this is Mem0's second try, after a batch, and it only logs a failure
            self._faults.append(error)
            raise

    def embed_batch(self, texts: Sequence[str], memory_action: str | None = None) -> list[list[float]]:
        return self._embedder(texts)


def _learning_from_refusal(llm: Any) -> Callable[..., Any]:
    """Its `generate_response`, for a reasoning model that no list of names has yet."""
    import openai

    generate = llm.generate_response

    def generate_response(**request: Any) -> Any:
        try:
            return generate(**request)
        except openai.BadRequestError as error:
            if llm.config.is_reasoning_model or not _SAMPLING.search(str(error)):
                raise
        llm.config.is_reasoning_model = True
        return generate(**request)

    return generate_response


def _import_quietly(workdir: Path) -> Any:
    os.environ["MEM0_TELEMETRY"] = "False"
    os.environ["MEM0_DIR"] = str(workdir)  # or the import makes ~/.mem0
    sdk = import_extra("mem0", Mem0.extra)
    for module in (sdk.memory.telemetry, sdk.memory.main):  # the caller may have imported it before
        module.MEM0_TELEMETRY = False
    return sdk


def _memory(row: Mapping[str, Any]) -> Memory:
    metadata = row.get("metadata") or {}
    dated = row.get("created_at") and "undated" not in metadata
    return Memory(
        text=row["memory"],
        id=row["id"],
        time=parse_time(row["created_at"]) if dated else None,
        sources=(metadata["source"],) if "source" in metadata else (),
    )
