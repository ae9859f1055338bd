"""An adapter that lets halu drive a memory system. It works as it is: replace each body with your calls.

Only `add` and `search` are needed, and any method may be `async`. Two more may be of use:

    def wait(self, user): ...                       return once the last `add` is searchable
    def answer(self, user, question, context): ...  your own answer to `question.text`, as a string
"""

from __future__ import annotations

import re
from typing import Any

Memory = dict[str, Any]  # `text`, and if you have them `id`, `time`, `outdated` and `sources`


class MyMemory:
    def __init__(self, fewest_shared_words: int = 1) -> None:
        """`--option NAME=VALUE` arrives here. Name a `workdir` parameter to get a folder inside the run."""
        self.fewest_shared_words = fewest_shared_words
        self.stores: dict[str, list[Memory]] = {}

    def add(self, user: str, session: Any) -> list[Memory] | None:
        """Remember a session. Return the memories made from it, or None if you cannot tell."""
        made = [
            # Keep the message's own time: the wall clock would date every memory today.
            {"text": message.content, "time": message.time, "sources": [message.id]}
            for message in session.messages
            if message.role == "user"
        ]
        self.stores.setdefault(user, []).extend(made)
        return made

    def search(self, user: str, query: str, k: int) -> list[Memory]:
        """At most k memories of this user, the best first."""

        def shared_words(memory: Memory) -> int:
            return len(words(query) & words(memory["text"]))

        newest_first = reversed(self.memories(user))
        matches = [memory for memory in newest_first if shared_words(memory) >= self.fewest_shared_words]
        return sorted(matches, key=shared_words, reverse=True)[:k]

    def memories(self, user: str) -> list[Memory]:
        """The whole store, outdated rows included. It lets halu tell a lost fact from one that search missed."""
        return list(self.stores.get(user, []))

    def describe(self) -> dict[str, Any]:
        """Goes into the run's manifest. Change the version when your system changes."""
        return {"version": "1"}

    def forget(self, user: str) -> None:
        """Delete this user and no other. Only `halu systems check` and `halu systems clean` call it."""
        self.stores.pop(user, None)


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
