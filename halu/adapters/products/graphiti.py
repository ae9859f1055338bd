"""Graphiti's temporal knowledge graph, on the embedded Kuzu database."""

import asyncio
import os
import re
import uuid
import warnings
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from halu.adapters.contract import Session
from halu.adapters.products.common import dated_dialogue, import_extra, own_user
from halu.adapters.products.in_process import (
    EMBEDDER,
    MAX_CHARS,
    Embedder,
    ModelEndpoint,
    check_types,
    open_embedder,
    parts,
)
from halu.records.memory import Memory
from halu.records.usage import Usage

_PAGE = 500
_OPEN_GRAPHS = 2  # each reserves terabytes of address space


class Graphiti:
    """Graphiti's temporal knowledge graph, in this process.

    Install with `pip install ".[graphiti]"`. The adapter has met the real library, `graphiti-core` 0.31.2 with Kuzu
    on disk, behind a scripted chat model and real MiniLM embeddings.
    It needs a model: set `OPENAI_API_KEY`, or `OPENAI_BASE_URL` for another OpenAI-compatible server.

    - `model`: the chat model; `gpt-4.1-mini`. Graphiti's generic client always sends `temperature` and `max_tokens`,
      so choose one that accepts them.
    - `embedder`: a model on that server (`text-embedding-3-small`), or `local` for MiniLM, which reads a text's
      first 256 tokens.
    - `max_chars`: a session with more text goes in parts, and a longer query is cut; 16000.
    - `max_tokens`: the longest reply; Graphiti's own 16384. halu warns when a reply is cut off.
    - `threshold`: the least similarity in a search; 0, so that k decides. Graphiti's own default is 0.6.
    - `json_schema`: true. Give false for a server that cannot enforce a schema.
    - `instructions`: for the extractor, which adds them to its own.

    A session is one episode, and only facts (edges) are read. A session's memories are the edges from its episodes.
    An edge's time is `valid_at`, else the episode's. It is outdated when the conversation has reached its
    `invalid_at`, or, without one, when it has `expired_at`. Spending is counted in tokens by model.

    The store is Kuzu, which needs no server. Graphiti has deprecated it, so both versions are pinned; Neo4j or
    FalkorDB needs an adapter of your own. Each user has a database file, which their first `add` creates and
    `forget` removes. The adapter builds the keyword indexes that Graphiti's Kuzu driver leaves out, and takes `?`
    and `*` out of queries, since Kuzu reads them as wildcards.
    """

    extra = "graphiti"
    requires = ("graphiti_core", "kuzu")

    def __init__(
        self,
        workdir: Path,
        model: str = "gpt-4.1-mini",
        embedder: str = EMBEDDER,
        max_tokens: int = 16_384,
        max_chars: int = MAX_CHARS,
        threshold: float = 0.0,
        json_schema: bool = True,
        instructions: str | None = None,
    ) -> None:
        check_types(
            model=(model, str),
            embedder=(embedder, str),
            max_tokens=(max_tokens, int),
            max_chars=(max_chars, int),
            threshold=(threshold, float),
            json_schema=(json_schema, bool),
            instructions=(instructions, str),
        )
        os.environ["GRAPHITI_TELEMETRY_ENABLED"] = "false"
        for module in self.requires:
            import_extra(module, self.extra)
        from graphiti_core.cross_encoder import OpenAIRerankerClient
        from graphiti_core.llm_client import LLMConfig
        from graphiti_core.llm_client.openai_generic_client import OpenAIGenericClient

        self._endpoint = ModelEndpoint()
        self._embedder = open_embedder(embedder, self._endpoint)
        self._client = self._endpoint.async_client()
        llm = LLMConfig(model=model, small_model=model, max_tokens=max_tokens)
        mode = "json_schema" if json_schema else "json_object"
        # Any of the three that is left out would go to OpenAI. The search used here never reranks.
        self._models = {
            "llm_client": OpenAIGenericClient(
                llm, client=self._client, max_tokens=max_tokens, structured_output_mode=mode
            ),
            "embedder": _for_graphiti(self._embedder),
            "cross_encoder": OpenAIRerankerClient(llm, client=self._client),
        }
        self._workdir, self._max_chars, self._instructions = Path(workdir), max_chars, instructions
        self._settings = {"model": model, "max_tokens": max_tokens, "max_chars": max_chars, "output": mode}
        self._threshold = threshold
        self._graphs: dict[str, Any] = {}
        self._clocks: dict[str, datetime] = {}  # each user's latest session
        self._sessions: dict[str, str] = {}  # by episode
        self._undated: set[str] = set()

    async def add(self, user: str, session: Session) -> list[Memory]:
        graph = await self._graph(user)
        made: dict[str, Any] = {}
        for part in parts(session, self._max_chars):
            said = part.messages[0].time or session.time
            when = self._clocks[user] = (said or datetime.now(UTC)).astimezone(UTC)
            result = await graph.add_episode(
                name=session.id,
                episode_body=dated_dialogue(part),
                source_description="a conversation",
                reference_time=when,
                group_id=user,
                custom_extraction_instructions=self._instructions,
            )
            self._sessions[result.episode.uuid] = session.id
            if not said:
                self._undated.add(result.episode.uuid)
            # The rest are older facts that this episode has ended.
            made |= {edge.uuid: edge for edge in result.edges if result.episode.uuid in edge.episodes}
        return [self._memory(edge, user) for edge in made.values()]

    async def search(self, user: str, query: str, k: int, time: datetime | None = None) -> list[Memory]:
        from graphiti_core.search.search_config_recipes import EDGE_HYBRID_SEARCH_RRF

        if not self._file(user).exists():
            return []
        # What `Graphiti.search` does, less writing k into a recipe that all workers share.
        recipe = EDGE_HYBRID_SEARCH_RRF.model_copy(update={"limit": k}, deep=True)
        recipe.edge_config.sim_min_score = self._threshold
        # Kuzu reads these as wildcards, so the last word of a question would match nothing.
        query = re.sub(r"[?*]", " ", query[: self._max_chars]).strip()
        found = await (await self._graph(user)).search_(query, recipe, group_ids=[user])
        return [self._memory(edge, user, time) for edge in found.edges]

    async def memories(self, user: str) -> list[Memory]:
        from graphiti_core.edges import EntityEdge
        from graphiti_core.errors import GroupsEdgesNotFoundError

        if not self._file(user).exists():
            return []
        driver = (await self._graph(user)).driver
        edges: list[Any] = []
        try:
            while len(edges) % _PAGE == 0:
                cursor = edges[-1].uuid if edges else None
                edges += await EntityEdge.get_by_group_ids(driver, [user], limit=_PAGE, uuid_cursor=cursor)
        except GroupsEdgesNotFoundError:  # its way to say that a page is empty
            pass
        return [self._memory(edge, user) for edge in edges]

    def usage(self) -> Usage:
        return self._endpoint.usage

    def describe(self) -> dict[str, Any]:
        return {
            "version": version("graphiti-core"),
            "store": f"kuzu {version('kuzu')}",
            "embedder": self._embedder.describe(),
            "threshold": self._threshold,
            "instructions": self._instructions,
            **self._settings,
        }

    def forget(self, user: str) -> None:
        file = self._file(own_user(user))
        self._shut(user)
        for path in file.parent.glob(f"{file.name}*"):  # with its log
            path.unlink()

    async def close(self) -> None:
        for user in list(self._graphs):
            self._shut(user)
        self._embedder.close()
        await self._client.close()

    def _file(self, user: str) -> Path:
        """A database for each user: Kuzu takes the best keyword matches first, and filters by user after."""
        return self._workdir / f"{uuid.UUID(user)}.kuzu"

    async def _graph(self, user: str) -> Any:
        if user not in self._graphs:
            while len(self._graphs) >= _OPEN_GRAPHS:
                self._shut(next(iter(self._graphs)))
            self._graphs[user] = await self._open(user)
        return self._graphs[user]

    async def _open(self, user: str) -> Any:
        import graphiti_core
        from graphiti_core.driver.kuzu_driver import KuzuDriver
        from graphiti_core.graph_queries import get_fulltext_indices

        is_new = not self._file(user).exists()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            driver = KuzuDriver(str(self._file(user)))
        # As shipped, the driver lacks this attribute, and builds none of the indexes that search needs.
        driver._database = user
        if is_new:
            for statement in get_fulltext_indices(driver.provider):
                await driver.execute_query(statement)
        return graphiti_core.Graphiti(graph_driver=driver, **self._models)

    def _shut(self, user: str) -> None:
        if graph := self._graphs.pop(user, None):  # the driver's own `close` does nothing
            graph.driver.client.close()
            graph.driver.db.close()

    def _memory(self, edge: Any, user: str, now: datetime | None = None) -> Memory:
        now = now or self._clocks.get(user) or datetime.now(UTC)
        # An end that is still to come, by the conversation's clock, is marked as expired too.
        outdated = _aware(edge.invalid_at) <= now if edge.invalid_at else edge.expired_at is not None
        since = None if self._undated.issuperset(edge.episodes) else edge.valid_at or edge.reference_time
        sessions = (self._sessions[episode] for episode in edge.episodes if episode in self._sessions)
        return Memory(
            text=edge.fact,
            id=edge.uuid,
            time=_aware(since) if since else None,
            outdated=outdated,
            sources=tuple(dict.fromkeys(sessions)),
        )


def _aware(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)  # Kuzu keeps no zone


def _for_graphiti(embedder: Embedder) -> Any:
    from graphiti_core.embedder import EmbedderClient

    class ForGraphiti(EmbedderClient):  # type: ignore[misc]
        async def create(self, input_data: str | list[str]) -> list[float]:
            return (await self.create_batch([input_data] if isinstance(input_data, str) else input_data))[0]

        async def create_batch(self, input_data_list: list[str]) -> list[list[float]]:
            return await asyncio.to_thread(embedder, input_data_list)

    return ForGraphiti()
