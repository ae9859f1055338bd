"""General Agentic Memory (arXiv 2511.18423): keep the raw history, and research it when asked."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from halu.adapters.baselines.per_user import PerUser
from halu.adapters.contract import Session
from halu.adapters.designs import options
from halu.adapters.designs.controller import Controller, Request
from halu.adapters.designs.retrieval import Embedder, Pool, Ranking
from halu.adapters.designs.transcript import heading, pages, when
from halu.records.memory import Memory
from halu.records.usage import Usage
from halu.text.rank_fusion import fuse

_HITS = 5  # for each search
_PAGES_A_ROUND = 12
_ABSTRACTS_SHOWN = 60_000  # characters
_FALLBACK_ABSTRACT = 200


class Abstract(BaseModel):
    abstract: str


class Plan(BaseModel):
    info_needs: list[str]
    tools: list[Literal["keyword", "vector", "page_index"]]
    keyword_collection: list[str]
    vector_queries: list[str]
    page_index: list[int]


class Result(BaseModel):
    content: str
    sources: list[int]


class Check(BaseModel):
    enough: bool


class FollowUp(BaseModel):
    new_requests: list[str]


@dataclass
class _Library:
    pages: Pool[Memory]
    abstracts: list[Memory] = field(default_factory=list)

    def contents(self, first: Iterable[int] = ()) -> dict[int, str]:
        """The numbered abstracts. If they outgrow a prompt: those named first, and then the latest."""
        shown, room = {}, _ABSTRACTS_SHOWN
        for number in dict.fromkeys([*first, *reversed(range(len(self.abstracts)))]):
            text = self.abstracts[number].dated_text
            room -= len(text)
            if room < 0:
                break
            shown[number] = text
        return dict(sorted(shown.items()))

    def carry_out(self, plan: Plan) -> Ranking:
        rankings = []
        if "page_index" in plan.tools:
            rankings.append([n for n in dict.fromkeys(plan.page_index) if 0 <= n < len(self.abstracts)])
        if "keyword" in plan.tools:
            rankings.append(self.pages.words.search(" ".join(plan.keyword_collection), _HITS))
        if "vector" in plan.tools:
            rankings += [self.pages.meaning.search(query, _HITS) for query in plan.vector_queries if query]
        return fuse(rankings)[:_PAGES_A_ROUND]


class Gam:
    """A memoriser files pages under abstracts; a researcher plans, searches, integrates and reflects.

    It follows General Agentic Memory (arXiv 2511.18423), and needs `model`. A session is stored whole, in pages
    of `page_chars` characters. The model writes an abstract of each page in view of the earlier ones, and the
    abstracts count as the extracted memories.

    A search takes up to `rounds` rounds. In each, the model plans, searches by keyword, meaning and page
    number, writes up a result, and decides whether that is enough. This makes many calls, so give `--timeout
    search=600`. The context is the result and then the pages that it cites. `cited_pages=false` gives the
    result alone, as the original does. Hits are merged by rank and not by raw score, and a prompt holds at most
    60,000 characters of abstracts.

    As fallbacks, a page's first 200 characters are its abstract, the request itself is the search, and with no
    result the pages found are the context.
    """

    def __init__(
        self,
        model: str | None = None,
        base_url: str | None = None,
        rounds: int = 3,
        page_chars: int = 8_000,
        cited_pages: bool = True,
    ) -> None:
        self._model = Controller("gam", model, base_url, ["abstract", "plan", "result", "check", "follow-up"])
        self._rounds = options.count("rounds", rounds)
        self._page_chars = options.count("page_chars", page_chars, least=200)
        self._cited_pages = options.switch("cited_pages", cited_pages)
        self._embed = embed = Embedder()
        self._users = PerUser(lambda: _Library(Pool(embed)))

    def describe(self) -> dict[str, Any]:
        settings = {"rounds": self._rounds, "page_chars": self._page_chars, "cited_pages": self._cited_pages}
        return {"version": "1"} | settings | self._model.describe() | self._embed.describe()

    def usage(self) -> Usage:
        return self._model.usage()

    def add(self, user: str, session: Session) -> list[Memory]:
        library = self._users[user]
        first = len(library.abstracts)
        for page in pages(session, self._page_chars):
            text = f"{heading(session)}\n{page.text}".strip()
            document = {"user": session.user_name, "earlier": list(library.contents().values()), "page": text}
            reply = self._model.ask(Request("abstract", document), Abstract)
            abstract = (reply.abstract.strip() if reply else "") or page.text[:_FALLBACK_ABSTRACT]
            number, sources = len(library.abstracts), tuple(dict.fromkeys(page.sources))
            kept = Memory(text=text, id=f"page {number}", time=session.time, sources=sources)
            library.pages.extend([kept], [f"{abstract}\n{text}"])
            library.abstracts.append(kept.model_copy(update={"text": abstract, "id": f"abstract {number}"}))
        return library.abstracts[first:]

    def search(self, user: str, query: str, k: int, time: datetime | None = None) -> list[Memory]:
        """The researcher's result, then the pages that it cites. With no result, the pages that it found."""
        library = self._users[user]
        result, read = self._research(library, query, time) if library.abstracts else (None, [])
        if result is None:
            return [library.pages.items[number] for number in read][:k]
        cited = [library.pages.items[number] for number in dict.fromkeys(result.sources) if number in read]
        found = Memory(
            text=result.content, sources=tuple(source for page in cited for source in page.sources)
        )
        return [found, *(cited if self._cited_pages else [])][:k]

    def memories(self, user: str) -> list[Memory]:
        library = self._users[user]
        return library.abstracts + library.pages.items

    def forget(self, user: str) -> None:
        self._users.forget(user)

    def _research(
        self, library: _Library, question: str, time: datetime | None
    ) -> tuple[Result | None, Ranking]:
        """The running result after the last round, and every page that was read for it."""
        asked = {"question": question, "now": when(time)}
        request: str | None = question
        result, read = None, []
        for round in range(1, self._rounds + 1):
            if not request:
                break
            hits = library.carry_out(self._plan(library, request, time))
            read += hits
            if hits:
                shown = {number: library.pages.items[number].text for number in hits}
                document = asked | {"result": result.model_dump() if result else None, "pages": shown}
                merged = self._model.ask(Request("result", document), Result)
                result = merged if merged and merged.content.strip() else result
            if round < self._rounds:
                request = self._reflect(asked | {"result": result.content if result else ""})
        return result, list(dict.fromkeys(read))

    def _plan(self, library: _Library, request: str, time: datetime | None) -> Plan:
        abstracts = library.contents(first=library.pages.rank(request))
        plan = self._model.ask(
            Request("plan", {"request": request, "now": when(time), "abstracts": abstracts}), Plan
        )
        return plan or Plan(
            info_needs=[],
            tools=["keyword", "vector"],
            keyword_collection=[request],
            vector_queries=[request],
            page_index=[],
        )

    def _reflect(self, document: dict[str, Any]) -> str | None:
        """What to look for next, if anything."""
        check = self._model.ask(Request("check", document), Check)
        if check is None or check.enough:
            return None
        more = self._model.ask(Request("follow-up", document), FollowUp)
        return " ".join(more.new_requests).strip() if more else None
