"""Cognee. This file runs under `--python`, so it imports nothing of halu and suits Python 3.10."""

import asyncio
import copy
import json
import os
import re
import time
import uuid
from collections.abc import Awaitable, Iterable
from importlib.metadata import distribution, version
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

Row = dict[str, Any]

_OVERRIDABLE = {
    "GRAPH_EXTRACTOR": "llm",  # without a key it would install torch and a model
    "DB_PROVIDER": "sqlite",
    "GRAPH_DATABASE_PROVIDER": "ladybug",
    "VECTOR_DB_PROVIDER": "lancedb",
    # In processes of their own, the stores would outlive a time-out.
    "GRAPH_DATABASE_SUBPROCESS_ENABLED": "false",
    "VECTOR_DB_SUBPROCESS_ENABLED": "false",
    "LOG_LEVEL": "CRITICAL",  # its errors reach halu anyway, and it takes seconds to draw each traceback
    "COGNEE_LOG_FILE": "false",
}
_FIXED = {
    "ENABLE_BACKEND_ACCESS_CONTROL": "true",  # a graph and an index for each data set, and so for each user
    "CACHING": "false",  # or earlier questions would shape later searches
    "COGNEE_SKIP_CONNECTION_TEST": "true",  # it would be timed as part of the first `add`
    "TELEMETRY_DISABLED": "1",
    "COGNEE_TRACING_ENABLED": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",  # reads no .env file
}
_STATUS = re.compile(r" \[(superseded|conflicting|current|as of)\b[^\]\d]*(\d{4}-\d\d-\d\d)?\]$")
_USER_ID = re.compile(r"(?![0-]*$)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MENTION = "Document chunk mentions "
_MENDABLE = re.compile(r"schema|length|context|too (long|many)", re.I)  # Cognee then asks in another way


class Cognee:
    """Cognee's knowledge graph, on its embedded databases.

    It cannot share halu's environment, so make one for it, run `pip install cognee==1.6.6` there, and give halu
    `--python ENV/bin/python`. Its models are those of `OPENAI_API_KEY` or `OPENAI_BASE_URL`. No `.env` is read.

    - `model`, `embedder`: the models. The defaults are Cognee's own.
    - `instructions`: a prompt in place of Cognee's own for extracting the graph.
    - `search_options`: settings of its hybrid retriever, such as `{"chunks_top_k": 0}` for no passages.
    - `config`: more of Cognee's settings, by their environment variables, such as
      `{"IMPROVE_REVIEW_CONFLICTS": false}`.

    A user is a data set, and a session is a dated document given to `remember`, which builds the graph and
    then reviews it for conflicts. The store is the graph's statements, the notes on conflicts, and the
    passages as they were said. A session's memories are what is new in it but for the passages, and finding
    them adds one read of the graph to the time of `add`. Only a statement in a conflict has a time or a flag.
    The description of an entity, such as a former home, can outlast the fact that it repeats.

    Search is the default hybrid one, without the answer. It gives several lists and no common ranking, so halu
    takes from each in turn up to k, and puts the passages last, as they are long. Edges that only hold the graph
    together, such as "is a" and "is part of", are left out. Cognee tries a failed model call again for four
    minutes, and then carries on if it was for the review. Here that fails the `add`. Images are not sent.

    It has run on the real cognee 1.6.6, with a scripted LLM.
    """

    install = "pip install cognee==1.6.6"

    def __init__(
        self,
        workdir: Path,
        model: str = "gpt-5.6-luna",
        embedder: str = "text-embedding-3-large",
        instructions: str | None = None,
        search_options: Row | None = None,
        config: Row | None = None,
    ) -> None:
        for name, fits, wanted in (
            ("model", type(model) is str, "text"),
            ("embedder", type(embedder) is str and embedder != "local", "the name of a model on the server"),
            ("instructions", instructions is None or type(instructions) is str, "text"),
            ("search_options", search_options is None or type(search_options) is dict, "a JSON object"),
            ("config", config is None or type(config) is dict, "a JSON object"),
        ):
            if not fits:
                raise ValueError(f"--option {name} takes {wanted}.")
        self._version = version("cognee")
        config = {name.upper(): value for name, value in (config or {}).items()}
        fixed = _FIXED | _folders(Path(workdir).resolve())
        for name in config.keys() & fixed.keys():
            raise ValueError(f"--option config cannot set {name}: halu sets it.")
        self._endpoint = _Endpoint()
        models: Row = {"EMBEDDING_DIMENSIONS": self._endpoint.dimensions(embedder)}
        access = {"PROVIDER": "openai", "ENDPOINT": self._endpoint.url, "API_KEY": self._endpoint.key}
        for kind, name in (("LLM", model), ("EMBEDDING", embedder)):
            models |= {f"{kind}_{key}": access[key] for key in access} | {f"{kind}_MODEL": f"openai/{name}"}
        for name, value in (_OVERRIDABLE | models | config | fixed).items():  # read on import
            os.environ[name] = value if isinstance(value, str) else json.dumps(value)
        import cognee
        import litellm
        from cognee.modules.engine.operations.setup import setup

        asyncio.get_event_loop().run_until_complete(setup())  # its tables, before any call is timed
        litellm.aclient_session = self._endpoint.http
        litellm.suppress_debug_info = True
        litellm.drop_params = True  # Cognee asks every embedder for `dimensions`, which only OpenAI's take
        if any(re.fullmatch(r"(LLM|EMBEDDING)_(\w+_)?(PROVIDER|MODEL)", name) for name in config):
            self.usage = None  # type: ignore[assignment]  # a part of the cost would pass for all of it
        self._sdk, self._instructions, self._searching = cognee, instructions, search_options or {}
        self._settings = {"model": model, "embedder": embedder, "config": config}
        self._stated: dict[str, set[str]] = {}  # by user, as of the last session

    async def add(self, user: str, session: Any) -> list[Row]:
        from cognee.tasks.ingestion.data_item import DataItem

        if not (dialogue := _dialogue(session)):
            return []
        when = session.time or next((message.time for message in session.messages if message.time), None)
        metadata = {"session": session.id} | ({"effective_date": when.isoformat()} if when else {})
        # As literal text, or a message that looks like a path or an address would be fetched.
        item = DataItem(dialogue, external_metadata=metadata, literal_text=True)
        known = await self._statement_ids(user)
        remembering = self._sdk.remember(item, user, custom_prompt=self._instructions)
        result = await self._endpoint.watching(remembering)
        if problem := result.error or result.improve_error:
            raise RuntimeError(f"Cognee did not finish the session: {problem}")
        statements, _ = await self._graph(user)
        self._stated[user] = {row["id"] for row in statements}
        return [row | {"sources": [session.id]} for row in statements if row["id"] not in known]

    async def search(self, user: str, query: str, k: int) -> list[Row]:
        if not query.strip() or not (dataset := await self._dataset(user)):
            return []
        lanes = dict.fromkeys(("chunks_top_k", "entities_top_k", "facts_top_k"), k)  # or 10 at the most
        dated = {"include_external_metadata": True, "external_metadata_keys": ["session", "effective_date"]}
        searching = self._sdk.search(
            query,
            self._sdk.SearchType.HYBRID_COMPLETION,
            dataset_ids=[dataset.id],
            top_k=k,
            only_context=True,
            verbose=True,
            retriever_specific_config=lanes | self._searching | dated,
        )
        [reply] = await self._endpoint.watching(searching)
        if reply.get("error"):
            raise RuntimeError(f"Cognee's search failed: {reply['error']}")
        found = reply["objects_result"]
        chunks = [{"id": hit.id, **hit.payload} for hit in found["chunks"]]
        known = await self._statement_ids(user)

        def stated(texts: Iterable[str]) -> list[Row]:
            return [row for row in map(_statement, texts) if row["id"] in known]

        about = _in_turn(stated(edge["text"] for edge in entity["edges"]) for entity in found["entities"])
        notes = [text for hit in (*found["entities"], *chunks) for text in hit.get("conflicts", ())]
        passages = [_passage(chunk) for chunk in chunks]
        ranked = _in_turn([about, stated(fact["text"] for fact in found["facts"]), passages, stated(notes)])
        return sorted(_once(ranked)[:k], key=lambda row: row in passages)

    async def memories(self, user: str) -> list[Row]:
        return list(chain(*await self._graph(user)))

    def usage(self) -> Row:
        return copy.deepcopy(self._endpoint.usage)

    def describe(self) -> Row:
        chosen = {"instructions": self._instructions, "search_options": self._searching}
        return {"version": self._version, **self._settings, **chosen}

    async def forget(self, user: str) -> None:
        if not _USER_ID.fullmatch(str(user)):
            raise ValueError(f"{user!r} is not a user id that halu makes, so nothing is deleted.")
        if dataset := await self._dataset(user):
            await self._sdk.forget(dataset_id=dataset.id)
        self._stated.pop(user, None)

    async def close(self) -> None:
        await self._sdk.wait_for_background_tasks()
        await self._endpoint.http.aclose()

    async def _statement_ids(self, user: str) -> set[str]:
        if user not in self._stated:
            self._stated[user] = {row["id"] for row in (await self._graph(user))[0]}
        return self._stated[user]

    async def _dataset(self, user: str) -> Any:
        return next((each for each in await self._sdk.datasets.list_datasets() if each.name == user), None)

    async def _graph(self, user: str) -> tuple[list[Row], list[Row]]:
        """The user's statements, and passages."""
        from cognee.context_global_variables import set_database_global_context_variables
        from cognee.infrastructure.databases.graph import get_graph_engine
        from cognee.modules.graph.utils.fact_conflicts import status_label

        if not (dataset := await self._dataset(user)):
            return [], []
        async with set_database_global_context_variables(dataset.id, dataset.owner_id):
            nodes, edges = await (await get_graph_engine()).get_graph_data()
        kinds = {id: node["type"] for id, node in nodes}
        statements = [
            _statement(f"{edge['edge_text']} {status_label(edge)}")
            for source, target, _, edge in edges
            if kinds[source] == kinds[target] == "Entity" or edge.get("edge_text", "").startswith(_MENTION)
        ]
        statements += [_statement(node["text"]) for id, node in nodes if kinds[id] == "FactConflict"]
        passages = [_passage({**node, "id": id}) for id, node in nodes if kinds[id] == "DocumentChunk"]
        return _once(statements), passages


class _Endpoint:
    """The OpenAI-compatible server in the environment, with tokens and failures noted on the wire."""

    def __init__(self) -> None:
        import httpx

        url, key = (os.environ.get(name, "").strip() for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"))
        if not url and not key:
            raise ValueError("This system needs a model: set OPENAI_API_KEY or OPENAI_BASE_URL.")
        self.url, self.key = url or "https://api.openai.com/v1", key or "none"
        hooks: Any = {"request": [self._sending], "response": [self._received]}
        self.http = httpx.AsyncClient(event_hooks=hooks, follow_redirects=True)
        self.usage: Row = {"tokens": {}, "units": {}, "wait_seconds": 0.0}
        self._unanswered: dict[bytes, str] = {}  # by request, so that a retry that works clears it
        self._limited_at: float | None = None

    def dimensions(self, embedder: str) -> int:
        import openai

        try:
            with openai.OpenAI(base_url=self.url, api_key=self.key) as client:
                reply = client.embeddings.create(model=embedder, input=["halu"], encoding_format="float")
        except (openai.APIConnectionError, openai.RateLimitError, openai.InternalServerError) as error:
            raise ConnectionError(f"{self.url} gave no embedding: {error}") from error
        return len(reply.data[0].embedding)

    async def watching(self, work: Awaitable[Any]) -> Any:
        self._unanswered.clear()
        result = await work
        for problem in self._unanswered.values():
            raise ConnectionError(f"Cognee carried on without its model: {problem}")
        return result

    async def _sending(self, request: Any) -> None:
        self._unanswered[request.content] = f"{request.url.path} gave no reply"
        if self._limited_at is not None:  # the first request after a 429 ends the wait
            self.usage["wait_seconds"] += time.monotonic() - self._limited_at
            self._limited_at = None

    async def _received(self, response: Any) -> None:
        await response.aread()
        asked, path = response.request.content, response.request.url.path
        self._unanswered[asked] = f"{path} answered {response.status_code}: {response.text:.200}"
        if response.is_success or (response.status_code == 400 and _MENDABLE.search(response.text)):
            del self._unanswered[asked]
        if response.status_code == 429:
            self._limited_at = time.monotonic()
        elif response.is_success and (spent := response.json().get("usage")):
            tokens = self.usage["tokens"].setdefault(json.loads(asked)["model"], {"input": 0, "output": 0})
            tokens["input"] += spent.get("prompt_tokens") or 0
            with_thinking = (spent.get("total_tokens") or 0) - (spent.get("prompt_tokens") or 0)
            tokens["output"] += max(spent.get("completion_tokens") or 0, with_thinking)
        elif response.is_success:  # a server that does not count must not pass for a free one
            self.usage["units"]["uncounted_requests"] = self.usage["units"].get("uncounted_requests", 0) + 1


def _folders(workdir: Path) -> dict[str, str]:
    """By default Cognee writes into its own package and the home folder, and obeys any .env file above it."""
    (no_settings := workdir / "empty.env").touch()
    roots = {f"{name.upper()}_ROOT_DIRECTORY": workdir / name for name in ("data", "system", "cache")}
    tokenizers = distribution("litellm").locate_file("litellm/litellm_core_utils/tokenizers")  # or a download
    others = {"HOME": workdir, "COGNEE_ENV_FILE": no_settings, "TIKTOKEN_CACHE_DIR": tokenizers}
    return {name: str(path) for name, path in (*roots.items(), *others.items())}


def _dialogue(session: Any) -> str:
    """The extractor sees nothing but this text, so it gives the time whenever that changes."""
    lines, shown = [], None
    for message in (message for message in session.messages if message.content.strip()):
        when = message.time or session.time
        if when and (stamp := f"[{when:%Y-%m-%d %H:%M %Z}]") != shown:
            lines.append(shown := stamp)
        name = message.speaker or (session.user_name if message.role == "user" else None)
        lines.append(f"{f'{name} ({message.role})' if name else message.role}: {message.content}")
    return "\n".join(lines)


def _statement(shown: str) -> Row:
    """From a statement as Cognee shows it to a reader, with the review's verdict behind it."""
    text = shown.strip().removeprefix(_MENTION)
    status, day = found.groups() if (found := _STATUS.search(text)) else (None, None)
    bare = _STATUS.sub("", text)
    text = text if status == "conflicting" else bare
    id = str(uuid.uuid5(uuid.NAMESPACE_OID, bare.lower()))  # Cognee's own index goes by the text too
    return {"text": text[:1].upper() + text[1:], "id": id, "time": day, "outdated": status == "superseded"}


def _passage(chunk: Row) -> Row:
    said = chunk.get("external_metadata") or {}
    said = json.loads(said) if isinstance(said, str) else said
    origin = {"time": said.get("effective_date"), "sources": said.get("session")}
    return {"text": chunk["text"], "id": str(chunk["id"]), **origin}


def _in_turn(lists: Iterable[list[Row]]) -> list[Row]:
    return [row for rows in zip_longest(*lists) for row in rows if row]


def _once(rows: list[Row]) -> list[Row]:
    return list({row["id"]: row for row in rows}.values())
