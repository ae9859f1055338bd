"""MemoryOS, in an environment of its own. This file imports only the standard library and its product."""

import copy
import os
import re
import shutil
import subprocess
import threading
import time
import uuid
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

_COMMIT = "1d717060350931af33d1d0dc3d4e50a72c125a48"
_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
_UNDATED = "unknown"  # with no time at all, a page gets today's
_SILENCE = "(nothing)"  # a pair with an empty side is dropped
_PROFILE = "profile"


class MemoryOS:
    """BAI-LAB's MemoryOS, from its authors' repository. It is not MemTensor's, which is `memos`.

    Install it with the command that `halu systems list` gives, and run with `--python memoryos-env/bin/python`.
    The repository holds no package, so the command links its library into the environment, with `faiss-cpu`.
    It needs `OPENAI_API_KEY`, or `OPENAI_BASE_URL` for another OpenAI-compatible server.

    - `model`: the chat model. It must accept `temperature` and `max_tokens`.
    - `embedder`: a sentence-transformers model, by name or folder. `local` is the default one.
    - `threshold`: the least similarity of a search result.
    - `segments`: how many topics a search looks into. Pages of other topics are not found, whatever k is.
    - `knowledge_capacity`: the facts kept of the user, and of the assistant. Beyond it the oldest are dropped.
    - `max_chars`: a longer turn becomes several.

    As in the authors' evaluation, a turn and its reply make a page, which leaves the short-term buffer at once,
    at three LLM calls a page. Of two people, the first is the user and the second the assistant. System messages
    are left out. The memories are the pages, the facts drawn from topics that have grown hot, and the profile.
    A search ranks pages and facts together, and gives the last place to the profile. It leaves the topics' heat
    as it was, and `get_response`, which stores its question, is never called. MemoryOS retires nothing, and it
    rewrites one file of all pages for each new page, so `add` slows as a history grows.

    It has run against the real library, at commit 1d71706, with a scripted LLM.
    """

    requires = ("memoryos",)
    install = (
        "python3.11 -m venv memoryos-env && "
        "memoryos-env/bin/pip install sentence-transformers==5.1.1 faiss-cpu openai && "
        "git clone https://github.com/BAI-LAB/MemoryOS memoryos-env/src && "
        f"git -C memoryos-env/src checkout {_COMMIT} && "
        "ln -s ../../../src/memoryos-pypi memoryos-env/lib/python3.11/site-packages/memoryos"
    )

    def __init__(
        self,
        workdir: Path,
        model: str = "gpt-4o-mini",
        embedder: str = _EMBEDDER,
        threshold: float = 0.1,
        segments: int = 5,
        knowledge_capacity: int = 100,
        max_chars: int = 16_000,
    ) -> None:
        names = {"model": model, "embedder": _EMBEDDER if embedder == "local" else embedder}
        counts = {"segments": segments, "knowledge_capacity": knowledge_capacity, "max_chars": max_chars}
        for name, text in names.items():
            if not isinstance(text, str) or not text:
                raise ValueError(f"--option {name} takes a model's name")
        for name, count in counts.items():
            if type(count) is not int or count < 1:
                raise ValueError(f"--option {name} takes a whole number above 0")
        if type(threshold) not in (int, float) or not 0 <= threshold <= 1:
            raise ValueError("--option threshold takes a number from 0 to 1")
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        self._endpoint = _Endpoint()
        import memoryos

        for name in ("memoryos", "short_term", "mid_term", "long_term", "updater", "utils"):
            getattr(memoryos, name).print = _print_problems
        self._workdir, self._options = Path(workdir), SimpleNamespace(**names, **counts, threshold=threshold)
        self._embed("halu")  # loaded before any call is timed
        self._users: dict[str, _User] = {}

    def add(self, user: str, session: Any) -> list[dict[str, Any]]:
        state = self._users[user] = self._users.get(user) or self._open(user)
        before = state.rows()
        try:
            for pair in state.pairs(session, self._options.max_chars):
                state.remember(pair, session.id)
        except _Outage as outage:
            raise outage.args[0] from None
        after = state.rows()
        made = [row for id, row in after.items() if id not in before]
        if _PROFILE in before and before[_PROFILE]["text"] != after[_PROFILE]["text"]:
            made.append(after[_PROFILE] | {"action": "updated"})
        return made + [row | {"action": "deleted"} for id, row in before.items() if id not in after]

    def search(self, user: str, query: str, k: int) -> list[dict[str, Any]]:
        if user not in self._users or not query.strip():
            return []
        # The three searches of `retrieve_context`, which swallows their errors and drops their scores.
        system, least = self._users[user].system, self._options.threshold
        pages = copy.copy(system.mid_term_memory)  # a search heats topics, and heat decides what is extracted
        pages.sessions = {id: dict(topic) for id, topic in pages.sessions.items()}
        pages.access_frequency, pages.save = {}, lambda: None
        topics = pages.search_sessions(query, least, least, self._options.segments)
        scores = {hit["page_data"]["page_id"]: hit["score"] for t in topics for hit in t["matched_pages"]}
        facts = system.user_long_term_memory.search_user_knowledge(query, least, k)
        facts += system.assistant_long_term_memory.search_assistant_knowledge(query, least, k)
        scores |= {fact["id"]: float(self._embed(query) @ fact["knowledge_embedding"]) for fact in facts}
        best, rows = sorted(scores, key=lambda id: -scores[id]), self._users[user].rows()
        if _PROFILE in rows:
            best.insert(max(k - 1, 1), _PROFILE)
        return [rows[id] for id in best[:k]]

    def memories(self, user: str) -> list[dict[str, Any]]:
        return list(self._users[user].rows().values()) if user in self._users else []

    def usage(self) -> dict[str, Any]:
        return copy.deepcopy(self._endpoint.usage)

    def describe(self) -> dict[str, Any]:
        import memoryos

        git = Path(memoryos.__file__).resolve().parents[1] / ".git"  # the library has no version number
        command = ["git", f"--git-dir={git}", "rev-parse", "HEAD"]
        commit = subprocess.check_output(command, text=True).strip() if git.exists() else None
        return {"version": commit[:7] if commit else "unknown", "commit": commit, **vars(self._options)}

    def forget(self, user: str) -> None:
        self._users.pop(user, None)
        if self._folder(user).exists():
            shutil.rmtree(self._folder(user))

    def close(self) -> None:
        self._endpoint.client.close()

    def _folder(self, user: str) -> Path:
        """One for each user: within a folder, all users share the assistant's facts."""
        return self._workdir / str(uuid.UUID(user))

    def _open(self, user: str) -> "_User":
        from memoryos import Memoryos

        system = Memoryos(
            user,
            openai_api_key="unused",
            data_storage_path=str(self._folder(user)),
            short_term_capacity=1,
            long_term_knowledge_capacity=self._options.knowledge_capacity,
            llm_model=self._options.model,
            embedding_model_name=self._options.embedder,
        )
        system.client.client = self._endpoint
        return _User(system)

    def _embed(self, text: str) -> Any:
        from memoryos.utils import get_embedding, normalize_vector

        return normalize_vector(get_embedding(text, self._options.embedder))


class _User:
    """One user's MemoryOS, with who its speakers are and where its entries came from."""

    def __init__(self, system: Any) -> None:
        self.system = system
        self._people: list[str] = []
        self._sessions: dict[str, str] = {}  # by page or fact

    def pairs(self, session: Any, max_chars: int) -> list[dict[str, str]]:
        speakers = [each.speaker for each in session.messages if each.role == "user" and each.speaker]
        first = [session.user_name] if session.user_name in speakers else []
        self._people = list(dict.fromkeys(self._people + first + speakers))
        pairs: list[dict[str, str]] = []
        for message in (each for each in session.messages if each.role != "system"):
            asks = message.role == "user" and message.speaker in (None, "", *self._people[:1])
            name = message.speaker if message.role == "user" and len(self._people) > 1 else None
            name = name if message.role in ("user", "assistant") else message.role
            when = message.time or session.time
            for text in _pieces(message.content, max_chars):
                if asks or not pairs or "agent_response" in pairs[-1]:
                    pairs.append({"timestamp": when.isoformat(" ", "seconds") if when else _UNDATED})
                pairs[-1]["user_input" if asks else "agent_response"] = f"{name}: {text}" if name else text
        return [{"user_input": _SILENCE, "agent_response": _SILENCE} | pair for pair in pairs]

    def remember(self, pair: dict[str, str], session: str) -> None:
        """The evaluation's steps. `add_memory` would keep the pair where no search looks, until the next one."""
        self.system.short_term_memory.add_qa_pair(pair)
        self.system.updater.process_short_term_to_mid_term()
        self._sessions[self.system.updater.last_evicted_page_for_continuity["page_id"]] = session
        self.system._trigger_profile_and_knowledge_update_if_needed()
        for entry in (each for each in self._knowledge() if "id" not in each):  # dated by today's clock
            entry.update(id=_PROFILE if "data" in entry else uuid.uuid4().hex, timestamp=pair["timestamp"])
            self._sessions[entry["id"]] = session

    def rows(self) -> dict[str, dict[str, Any]]:
        rows: dict[str, dict[str, Any]] = {}
        for topic in self.system.mid_term_memory.sessions.values():
            for page in topic["details"]:  # one that has two topics is in both
                sides = {"User": page["user_input"], "Assistant": page["agent_response"]}
                lines = [self._line(role, text) for role, text in sides.items() if text != _SILENCE]
                text = "\n".join([*lines, f"Overview: {page['meta_info']}"])
                rows.setdefault(page["page_id"], self._row(page["page_id"], text, page))
        for entry in self._knowledge():
            text = entry.get("knowledge") or entry["data"]
            if len(self._people) == 2:  # the evaluation puts their names back too
                text = re.sub(r"(?i)\b(?:user|(assistant))\b", lambda role: self._people[bool(role[1])], text)
            rows[entry["id"]] = self._row(entry["id"], text.removeprefix("- "), entry)
        return rows

    def _line(self, role: str, text: str) -> str:
        return text if text.partition(": ")[0] in self._people else f"{role}: {text}"

    def _knowledge(self) -> list[dict[str, Any]]:
        user, assistant = self.system.user_long_term_memory, self.system.assistant_long_term_memory
        return [*user.knowledge_base, *assistant.assistant_knowledge, *user.user_profiles.values()]

    def _row(self, id: str, text: str, entry: dict[str, Any]) -> dict[str, Any]:
        when = None if entry["timestamp"] == _UNDATED else entry["timestamp"]
        return {"text": text, "id": id, "time": when, "sources": [self._sessions[id]]}


def _pieces(text: str, limit: int) -> list[str]:
    """Parts of at most `limit` characters, cut between words where there are any. None is blank."""
    return list(filter(str.strip, re.findall(rf"(?s).{{1,{limit}}}(?:(?<=\s)|\Z)|.{{1,{limit}}}", text)))


def _print_problems(line: str) -> None:
    """MemoryOS prints a dozen lines for each turn, with parts of the conversation."""
    if line.startswith(("Warning", "Error")):
        print(line)


class _Outage(BaseException):
    """Carries a failed LLM call past the product's `except Exception`, which would store an error's text."""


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
