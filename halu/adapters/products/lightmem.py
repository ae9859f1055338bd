"""LightMem, in an environment of its own. This file imports only the standard library and its product."""

import copy
import json
import os
import re
import shutil
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from importlib.metadata import distribution
from pathlib import Path
from types import SimpleNamespace
from typing import Any

_COMMIT = "8fc9a9179f9170c4a40fc653fcb410375900f26e"
_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
_COMPRESSOR = "microsoft/llmlingua-2-bert-base-multilingual-cased-meetingbank"
_UTC = timezone.utc  # noqa: UP017  # Python 3.10 has no datetime.UTC


class LightMem:
    """LightMem's compressed topics and offline updates, from its authors' repository.

    Install it with the command that `halu systems list` gives, and run with `--python lightmem-env/bin/python`.
    It needs Python 3.10 or 3.11, and `OPENAI_API_KEY`, or `OPENAI_BASE_URL` for another OpenAI-compatible server.
    The first run downloads LLMLingua-2 (700 MB), the embedder, and tiktoken's vocabularies. Compression takes
    about a second of CPU time for each message, however short.

    - `model`, `max_tokens`: the chat model, which must accept `temperature`, `top_p` and JSON mode.
    - `embedder`: a sentence-transformers model, by name or folder. `local` is the default one.
    - `compressor`: an LLMLingua-2 model, by name or folder. It also finds the topics, on a GPU if there is one.
    - `rate`: the share of each turn's tokens that compression keeps.
    - `update_threshold`: how similar a newer fact must be before the model may rewrite or delete an older one.
    - `messages_use`: `user_only`, `assistant_only` or `hybrid`. An agent's tool messages count as the assistant's.
    - `max_chars`: a longer turn becomes several.

    The defaults are those of the authors' LongMemEval scripts. For LoCoMo they have `rate=0.6` and
    `update_threshold=0.9`. As there, two people are both users, and get the prompt for named speakers. System
    messages are left out. The authors empty the buffers and update once, after the last session. Questions may
    follow any session here, so both happen after each: that takes more extraction calls, and each fact is still
    compared with the older ones once. The update is the `wait` hook, and counts in `latency.ready`. A rewritten
    fact keeps its first time and embedding. An undated session is given the present time, which is not reported.

    It has run against the real library, 0.1.0 at commit 8fc9a91, with a scripted LLM, and with torch 2.13 in
    place of the 2.8 that it pins.
    """

    requires = ("lightmem",)
    install = (
        "python3.11 -m venv lightmem-env && "
        f"lightmem-env/bin/pip install git+https://github.com/zjunlp/LightMem@{_COMMIT}"
    )

    def __init__(
        self,
        workdir: Path,
        model: str = "gpt-4o-mini",
        embedder: str = _EMBEDDER,
        compressor: str = _COMPRESSOR,
        rate: float = 0.8,
        update_threshold: float = 0.8,
        messages_use: str = "user_only",
        max_tokens: int = 16_000,
        max_chars: int = 16_000,
    ) -> None:
        embedder = _EMBEDDER if embedder == "local" else embedder
        names = {"model": model, "embedder": embedder, "compressor": compressor}
        shares = {"rate": rate, "update_threshold": update_threshold}
        counts = {"max_tokens": max_tokens, "max_chars": max_chars}
        for name, text in names.items():
            if not isinstance(text, str) or not text:
                raise ValueError(f"--option {name} takes a model's name")
        for name, share in shares.items():
            if type(share) is not float or not 0 < share < 1:  # at a rate of 1, a long turn never ends
                raise ValueError(f"--option {name} takes a number above 0 and below 1")
        for name, count in counts.items():
            if type(count) is not int or count < 1:
                raise ValueError(f"--option {name} takes a whole number above 0")
        if messages_use not in ("user_only", "assistant_only", "hybrid"):
            raise ValueError("--option messages_use takes user_only, assistant_only or hybrid")
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        self._endpoint = _Endpoint()
        self._options = SimpleNamespace(**names, **shares, **counts, messages_use=messages_use)
        # One pipeline serves all users, as its models are large. Between sessions it holds nothing of theirs.
        self._pipeline = _pipeline(self._options)
        self._pipeline.manager.client = self._endpoint
        self._dimensions = len(self._pipeline.text_embedder.embed("halu"))
        self._workdir = Path(workdir)
        self._open: dict[str, Any] = {}  # the latest user's store
        self._origins: dict[str, tuple[str, bool]] = {}  # each fact's session, and whether that had a time
        self._fresh: dict[str, set[str]] = {}  # the facts that await the update
        self._failures: list[Exception] = []
        self._endpoint.create = self._watched(self._endpoint.create)  # type: ignore[method-assign]

    def add(self, user: str, session: Any) -> list[dict[str, Any]]:
        from lightmem.memory.prompts import METADATA_GENERATE_PROMPT_locomo

        pipeline, store = self._pipeline, self._store(user)
        pipeline.embedding_retriever = store
        before = {row["id"]: row["payload"]["float_time_stamp"] or 0 for row in store.get_all(False)}
        # Updates go by time, and a session's turns are spaced into the future.
        now = datetime.fromtimestamp(max(time.time(), max(before.values(), default=0) + 1), _UTC)
        named = len({each.speaker for each in session.messages if each.role == "user"} - {None}) > 1
        prompt = METADATA_GENERATE_PROMPT_locomo if named else None
        sensory, short_term = pipeline.senmem_buffer_manager, pipeline.shortmem_buffer_manager
        # What a failed session left behind must not become another user's.
        sensory.buffer, sensory.big_buffer, short_term.buffer = [], [], []
        sensory.token_count = short_term.token_count = 0
        for turn in _turns(session, named, now, self._options.max_chars):
            with self._raising():
                pipeline.add_memory(turn, prompt)
        with self._raising():
            if short_term.buffer and not sensory.buffer:  # only a new segment sets off the extraction
                pipeline.add_memory(_blank_turn(now), prompt)
            # In a call of its own: forced with the last turn, it drops the segments that this turn pushed out.
            pipeline.add_memory([], prompt, force_segment=True, force_extract=True)
        made = [row for row in store.get_all(False) if row["id"] not in before]
        dated = all(message.time or session.time for message in session.messages)
        self._origins |= {row["id"]: (session.id, dated) for row in made}
        self._fresh.setdefault(user, set()).update(row["id"] for row in made)
        return [self._memory(row) for row in made]

    def wait(self, user: str) -> list[dict[str, Any]]:
        """The offline update. Only new facts get a queue, or every session would pay for all pairs again."""
        if not (fresh := self._fresh.pop(user, None)):
            return []
        store = self._store(user)
        before = store.get_all()
        only_fresh = self._pipeline.embedding_retriever = copy.copy(store)
        only_fresh.get_all = lambda: [row for row in before if row["id"] in fresh]
        with self._raising():
            self._pipeline.construct_update_queue_all_entries(max_workers=1)  # the store is not thread-safe
        self._pipeline.embedding_retriever = store
        with self._raising():
            self._pipeline.offline_update_all_entries(self._options.update_threshold)
        after = {row["id"]: self._memory(row) for row in store.get_all(False)}
        for id in fresh & after.keys():
            store.update(id, payload={"update_queue": []})
        made = []
        for old in map(self._memory, before):
            new = after.get(old["id"])
            if old["id"] in fresh:
                made.append(new or old | {"action": "skipped"})
            elif new != old:
                made.append(new | {"action": "updated"} if new else old | {"action": "deleted"})
        return made

    def search(self, user: str, query: str, k: int) -> list[dict[str, Any]]:
        if not self._folder(user).exists() or not query.strip():
            return []
        vector = self._pipeline.text_embedder.embed(query)  # as `retrieve` does, which gives only strings
        return [self._memory(row) for row in self._store(user).search(vector, limit=k, return_full=True)]

    def memories(self, user: str) -> list[dict[str, Any]]:
        rows = self._store(user).get_all(False) if self._folder(user).exists() else []
        return [self._memory(row) for row in rows]

    def usage(self) -> dict[str, Any]:
        return copy.deepcopy(self._endpoint.usage)

    def describe(self) -> dict[str, Any]:
        package = distribution("lightmem")
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        commit = origin.get("vcs_info", {}).get("commit_id")
        return {"version": package.version, "commit": commit, **vars(self._options)}

    def forget(self, user: str) -> None:
        self._shut()
        if self._folder(user).exists():
            shutil.rmtree(self._folder(user))

    def close(self) -> None:
        self._shut()
        self._endpoint.client.close()

    def _folder(self, user: str) -> Path:
        return self._workdir / str(uuid.UUID(user))

    def _store(self, user: str) -> Any:
        from lightmem.factory.retriever.embeddingretriever.qdrant import Qdrant, QdrantClient, QdrantConfig

        if user not in self._open:
            self._shut()
            path = str(self._folder(user))
            client = QdrantClient(path=path, force_disable_check_same_thread=True)
            store = Qdrant(QdrantConfig(client=client, path=path, embedding_model_dims=self._dimensions))
            for name in ("search", "update", "delete"):
                setattr(store, name, self._watched(getattr(store, name)))
            self._open[user] = store
        return self._open[user]

    def _shut(self) -> None:
        if self._open:
            self._open.popitem()[1].client.close()

    def _watched(self, call: Callable[..., Any]) -> Callable[..., Any]:
        """LightMem makes these calls on threads whose errors nobody reads."""

        def watched(*arguments: Any, **keywords: Any) -> Any:
            try:
                return call(*arguments, **keywords)
            except Exception as error:
                self._failures.append(error)
                raise

        return watched

    @contextmanager
    def _raising(self) -> Iterator[None]:
        self._failures.clear()
        try:
            yield
        finally:
            if self._failures:
                raise self._failures[0] from None

    def _memory(self, row: dict[str, Any]) -> dict[str, Any]:
        session, dated = self._origins[row["id"]]
        text, when = row["payload"]["memory"], row["payload"]["time_stamp"]
        return {
            "text": str(text or ""),
            "id": row["id"],
            "time": when if dated else None,
            "sources": [session],
        }


def _pipeline(options: SimpleNamespace) -> Any:
    import torch
    from lightmem.factory.memory_manager import openai as manager
    from lightmem.memory.lightmem import LightMemory

    manager.print = lambda *_: None  # or the whole conversation goes to the terminal
    device = "cuda" if torch.cuda.is_available() else "cpu"
    compressor = {
        "llmlingua_config": {"model_name": options.compressor, "device_map": device, "use_llmlingua2": True},
        "compress_config": {"instruction": "", "rate": options.rate, "target_token": -1},
    }
    llm = {"model": options.model, "max_tokens": options.max_tokens, "api_key": "unused"}
    embedder = {"model": options.embedder, "model_kwargs": {"device": device}}
    return LightMemory.from_config(
        {
            "pre_compress": True,
            "pre_compressor": {"model_name": "llmlingua-2", "configs": compressor},
            "topic_segment": True,
            "precomp_topic_shared": True,
            "topic_segmenter": {"model_name": "llmlingua-2"},
            "messages_use": options.messages_use,
            "memory_manager": {"model_name": "openai", "configs": llm},
            "index_strategy": "embedding",
            "text_embedder": {"model_name": "huggingface", "configs": embedder},
            "retrieve_strategy": None,  # it is given each user's store in turn
        }
    )


def _blank_turn(when: datetime) -> list[dict[str, str]]:
    stamp = when.isoformat(timespec="seconds")
    return [{"role": role, "content": "", "time_stamp": stamp} for role in ("user", "assistant")]


def _turns(session: Any, named: bool, now: datetime, max_chars: int) -> list[list[dict[str, str]]]:
    """Pairs of a user's and an assistant's message, either of which may be blank: LightMem counts in twos."""
    turns: list[list[dict[str, str]]] = []
    for message in (each for each in session.messages if each.role != "system"):
        asks = message.role == "user"
        for text in _pieces(message.content, max_chars):
            if asks or not turns or turns[-1][1]["content"]:
                turns.append(_blank_turn(message.time or session.time or now))
            speaker = {"speaker_name": message.speaker} if named and message.speaker else {}
            turns[-1][0 if asks else 1].update(speaker, content=text)
    return turns


def _pieces(text: str, limit: int) -> list[str]:
    """Parts of at most `limit` characters, cut between words where there are any. None is blank."""
    return list(filter(str.strip, re.findall(rf"(?s).{{1,{limit}}}(?:(?<=\s)|\Z)|.{{1,{limit}}}", text)))


class _Endpoint:
    """Stands in for the product's OpenAI client, which does not verify certificates, and counts tokens."""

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
        reply = self.client.chat.completions.create(**request)
        self._count(request["model"], getattr(reply, "usage", None))
        if not (getattr(reply, "choices", None) and reply.choices[0].message.content):
            raise ConnectionError(f"{request['model']} gave a reply with no text: {reply!s:.300}")
        # LightMem throws away a reply without these. Its own totals are not used.
        reply.usage = SimpleNamespace(prompt_tokens=0, completion_tokens=0, total_tokens=0)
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
