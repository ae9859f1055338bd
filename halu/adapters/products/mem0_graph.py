"""Mem0 with its graph. This file runs under `--python`, so it imports nothing of halu and suits Python 3.10."""

import copy
import json
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

_FIRST_PAGE = 1000
_ACTIONS = {"ADD": "added", "UPDATE": "updated", "DELETE": "deleted"}
_USER_ID = re.compile(r"(?![0-]*$)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TODAY = re.compile(r"(?<=Today's date is )\d{4}-\d\d-\d\d")


class Mem0Graph:
    """Mem0 1.0 with graph memory, which Mem0 2 has dropped.

    This is the open-source form of the HaluMem paper's Mem0-Graph. The paper itself used the hosted platform.
    It cannot share an environment with the `mem0` system, so make one for it, run
    `pip install mem0ai==1.0.11 kuzu==0.11.3 rank-bm25` there, and give halu `--python ENV/bin/python`.
    Its models are those of `OPENAI_API_KEY` or `OPENAI_BASE_URL`. The LLM must be able to call tools.

    - `model`, `embedder`, `max_tokens`: the models, and the longest reply. The defaults are Mem0's own.
    - `max_chars`: a longer session is added in parts.
    - `threshold`: the least similarity of a fact to the query.
    - `relation_share`: the share of k that is kept for relations, by default 0.25.
    - `config`: sections of Mem0's own configuration, which replace those made here. The graph is in the
      embedded Kuzu database unless this has a `graph_store`, such as `{"provider": "neo4j", "config": {...}}`,
      whose packages come with `mem0ai[graph]`. With an `llm` or `embedder` in it, tokens are not measured.

    Mem0 keeps facts and relations apart, and both come back as memories, a relation as in "User lives in
    tromso". It gives relations on top of k facts. halu keeps to k in all: facts first, then relations, and
    either fills what the other leaves. Every search calls the LLM. A relation has no time, and nothing is
    flagged outdated, as Mem0 rewrites or deletes instead. Its extractor is told the session's date as today's.
    Mem0 carries on past some failed model calls, and here each of them fails the call. `forget` leaves the
    old texts in Mem0's log of changes. The graph is made from the turns without their roles, so what the
    assistant says of itself can become the user's. Images are not sent.

    It has run on the real mem0ai 1.0.11 and Kuzu 0.11.3, with a scripted LLM. No other graph store was tried.
    """

    install = "pip install mem0ai==1.0.11 kuzu==0.11.3 rank-bm25"

    def __init__(
        self,
        workdir: Path,
        model: str = "gpt-4.1-nano-2025-04-14",
        embedder: str = "text-embedding-3-small",
        max_tokens: int = 2000,
        max_chars: int = 16_000,
        threshold: float = 0.0,
        relation_share: float = 0.25,
        config: dict[str, Any] | None = None,
    ) -> None:
        for name, fits, wanted in (
            ("model", type(model) is str, "text"),
            ("embedder", type(embedder) is str and embedder != "local", "the name of a model on the server"),
            ("max_tokens", type(max_tokens) is int and max_tokens > 0, "a whole number above 0"),
            ("max_chars", type(max_chars) is int and max_chars > 0, "a whole number above 0"),
            ("threshold", _is_share(threshold), "a number from 0 to 1"),
            ("relation_share", _is_share(relation_share), "a number from 0 to 1"),
            ("config", config is None or type(config) is dict, "a JSON object"),
        ):
            if not fits:
                raise ValueError(f"--option {name} takes {wanted}.")
        config, workdir = config or {}, Path(workdir)
        if not version("mem0ai").startswith("1."):
            raise ModuleNotFoundError(f"mem0ai {version('mem0ai')} has no graph memory", name="mem0ai 1")
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(workdir))
        if "llm" not in config:
            os.environ.pop("OPENROUTER_API_KEY", None)  # or chat would go there
        from mem0 import Memory
        from mem0.configs.prompts import USER_MEMORY_EXTRACTION_PROMPT

        self._endpoint = _Endpoint(needed=not {"llm", "embedder"} <= config.keys())
        if "embedder" in config:
            dimensions = config["embedder"].get("config", {}).get("embedding_dims", 1536)
        else:
            dimensions = self._endpoint.dimensions(embedder)
        access = {"api_key": self._endpoint.client.api_key}
        store = {"path": str(workdir / "qdrant"), "on_disk": True, "embedding_model_dims": dimensions}
        ours = {
            "llm": {"provider": "openai", "config": {"model": model, "max_tokens": max_tokens, **access}},
            "embedder": {
                "provider": "openai",
                "config": {"model": embedder, "embedding_dims": dimensions, **access},
            },
            "vector_store": {"provider": "qdrant", "config": store},
            "graph_store": {"provider": "kuzu", "config": {"db": str(workdir / "graph.kuzu")}},
            "history_db_path": str(workdir / "history.db"),
        }
        self._memory = Memory.from_config(ours | copy.deepcopy(config))
        if not self._memory.enable_graph:
            raise ValueError("--option config: a `graph_store` needs a `config`, or there is no graph.")
        self._failures: list[Exception] = []
        own_llms = "llm" in config or "llm" in config.get("graph_store", {})
        for part in (self._memory, self._memory.graph):  # each has models of its own
            if "llm" not in config and not (own_llms and part is self._memory.graph):
                part.llm.client = self._endpoint.client
            if "embedder" not in config:
                part.embedding_model.client = self._endpoint.client
                part.embedding_model._pass_dimensions_to_api = False  # many servers refuse it
            part.llm.generate_response = self._watched(part.llm.generate_response)
            part.embedding_model.embed = self._watched(part.embedding_model.embed)
        if own_llms or "embedder" in config:
            self.usage = None  # type: ignore[assignment]  # a part of the cost would pass for all of it
        self._prompt = self._memory.config.custom_fact_extraction_prompt or USER_MEMORY_EXTRACTION_PROMPT
        self._max_chars, self._threshold, self._relation_share = max_chars, threshold, relation_share
        self._settings = {
            "graph_store": self._memory.config.graph_store.provider,
            "llm": None if "llm" in config else {"model": model, "max_tokens": max_tokens},
            "embedder": None if "embedder" in config else embedder,
            "max_chars": max_chars,
            "threshold": threshold,
            "relation_share": relation_share,
            "config": config,
        }

    def add(self, user: str, session: Any) -> list[dict[str, Any]]:
        made = []
        for when, turns in _parts(session, self._max_chars):
            prompt = _TODAY.sub(f"{when:%Y-%m-%d}", self._prompt) if when else self._prompt
            self._memory.config.custom_fact_extraction_prompt = prompt
            # Not `created_at`, which a rewritten fact keeps from the one that it replaces.
            metadata = {"source": session.id} | ({"said_at": when.isoformat()} if when else {})
            reply = self._call(self._memory.add, turns, user_id=user, metadata=metadata)
            made += [
                _fact(row | {"metadata": metadata}) | {"action": _ACTIONS[row["event"]]}
                for row in reply["results"]
            ]
            for action in ("deleted", "added"):
                rows = [row for rows in reply["relations"][f"{action}_entities"] for row in rows]
                made += [relation | {"action": action} for relation in _relations(rows, user)]
        return made

    def search(self, user: str, query: str, k: int) -> list[dict[str, Any]]:
        if not query.strip():
            return []
        options = {"user_id": user, "limit": k, "threshold": self._threshold}
        reply = self._call(self._memory.search, query[: self._max_chars], **options)
        relations = _relations(reply["relations"], user)
        facts = [_fact(row) for row in reply["results"]][
            : k - min(len(relations), int(k * self._relation_share))
        ]
        return [*facts, *relations][:k]

    def memories(self, user: str) -> list[dict[str, Any]]:
        size = _FIRST_PAGE  # there are no pages, only a limit
        while max(map(len, (reply := self._memory.get_all(user_id=user, limit=size)).values())) >= size:
            size *= 4
        return [*map(_fact, reply["results"]), *_relations(reply["relations"], user)]

    def usage(self) -> dict[str, Any]:
        return copy.deepcopy(self._endpoint.usage)

    def describe(self) -> dict[str, Any]:
        return {"version": version("mem0ai"), **self._settings}

    def forget(self, user: str) -> None:
        if not _USER_ID.fullmatch(str(user)):
            raise ValueError(f"{user!r} is not a user id that halu makes, so nothing is deleted.")
        left = None
        while now := self.memories(user):  # one call deletes 100 facts
            if now == left:
                raise RuntimeError(f"Mem0 did not delete {len(now)} memories of {user}")
            self._memory.delete_all(user_id=user)
            left = now
        self._memory.graph.delete_all({"user_id": user})  # entities that no relation joins any more

    def close(self) -> None:
        # Mem0 closes only its history, and the embedded stores would stay locked.
        graph, store = self._memory.graph, self._memory.vector_store
        kuzu = (graph.graph, graph.db) if self._settings["graph_store"] == "kuzu" else ()
        qdrant = (store.client,) if self._memory.config.vector_store.provider == "qdrant" else ()
        for part in (*kuzu, *qdrant, self._endpoint.client, self._memory):
            part.close()

    def _watched(self, call: Callable[..., Any]) -> Callable[..., Any]:
        def watched(*arguments: Any, **keywords: Any) -> Any:
            try:
                return call(*arguments, **keywords)
            except Exception as error:
                self._failures.append(error)
                raise

        return watched

    def _call(self, method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Mem0 only logs a failed call to update or embed, which would look like nothing worth storing."""
        self._failures.clear()
        reply = method(*arguments, **keywords)
        if self._failures:
            raise self._failures[0]
        return reply


class _Endpoint:
    """The OpenAI-compatible server in the environment. Mem0 reports no tokens, so they are counted on the wire."""

    def __init__(self, needed: bool) -> None:
        import openai

        url, key = (os.environ.get(name, "").strip() for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"))
        if needed and not url and not key:
            raise ValueError("This system needs a model: set OPENAI_API_KEY or OPENAI_BASE_URL.")
        http = openai.DefaultHttpxClient(
            event_hooks={"request": [self._sending], "response": [self._received]}
        )
        self.client = openai.OpenAI(
            base_url=url or "https://api.openai.com/v1", api_key=key or "none", http_client=http
        )
        self.usage: dict[str, Any] = {"tokens": {}, "units": {}, "wait_seconds": 0.0}
        self._lock = threading.Lock()  # facts and relations are made side by side
        self._limited_at: float | None = None

    def dimensions(self, embedder: str) -> int:
        import openai

        try:
            reply = self.client.embeddings.create(model=embedder, input=["halu"], encoding_format="float")
        except (openai.APIConnectionError, openai.RateLimitError, openai.InternalServerError) as error:
            raise ConnectionError(f"{self.client.base_url} gave no embedding: {error}") from error
        return len(reply.data[0].embedding)

    def _sending(self, request: Any) -> None:
        with self._lock:
            if self._limited_at is not None:  # the first request after a 429 ends the wait
                self.usage["wait_seconds"] += time.monotonic() - self._limited_at
                self._limited_at = None

    def _received(self, response: Any) -> None:
        response.read()
        with self._lock:
            if response.status_code == 429:
                self._limited_at = time.monotonic()
            elif response.is_success and (spent := response.json().get("usage")):
                model = json.loads(response.request.content)["model"]  # the name that prices go by
                tokens = self.usage["tokens"].setdefault(model, {"input": 0, "output": 0})
                tokens["input"] += spent.get("prompt_tokens") or 0
                with_thinking = (spent.get("total_tokens") or 0) - (spent.get("prompt_tokens") or 0)
                tokens["output"] += max(spent.get("completion_tokens") or 0, with_thinking)
            elif response.is_success:  # a server that does not count must not pass for a free one
                self.usage["units"]["uncounted_requests"] = (
                    self.usage["units"].get("uncounted_requests", 0) + 1
                )


def _is_share(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= 1


def _parts(session: Any, max_chars: int) -> Iterator[tuple[Any, list[dict[str, str]]]]:
    """Turns with at most this much text, and their time. Mem0 knows two roles, so anyone else is named."""
    people = {message.speaker for message in session.messages if message.role == "user" and message.speaker}
    turns: list[dict[str, str]] = []
    when, size = None, 0
    for message in session.messages:
        if message.role == "user":
            name = message.speaker if len(people) > 1 or message.speaker != session.user_name else None
        else:
            name = None if message.role == "assistant" else message.role
        pieces = re.findall(rf".{{1,{max_chars}}}(?:\Z|(?<=\s))|.{{{max_chars}}}", message.content, re.DOTALL)
        for text in filter(str.strip, pieces):
            if turns and size + len(text) > max_chars:
                yield when, turns
                turns, size = [], 0
            when = when if turns else message.time or session.time
            role = "user" if message.role == "user" else "assistant"
            turns.append({"role": role, "content": f"{name}: {text}" if name else text})
            size += len(text)
    if turns:
        yield when, turns


def _fact(row: dict[str, Any]) -> dict[str, Any]:
    said = row.get("metadata") or {}
    return {
        "text": row["memory"],
        "id": row["id"],
        "time": said.get("said_at"),
        "sources": said.get("source"),
    }


def _relations(rows: list[dict[str, str]], user: str) -> list[dict[str, Any]]:
    """In words, and each once: a search finds a relation again from its other end. Mem0 names the user by id."""
    own_node = re.compile(rf"(?:user_id:?_*)?{user.replace('-', '[-_]')}")
    triples = (
        (row["source"], row["relationship"], row.get("target", row.get("destination", ""))) for row in rows
    )
    return [
        {"text": own_node.sub("User", " ".join(triple)).replace("_", " "), "id": " -- ".join(triple)}
        for triple in dict.fromkeys(triples)
    ]
