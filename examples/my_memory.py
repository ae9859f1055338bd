"""A whole memory system. Try it: halu run --dataset datasets/example.jsonl --system examples/my_memory.py:MyMemory"""

import re
from collections import defaultdict


class MyMemory:
    def __init__(self):
        self.notes = defaultdict(list)

    def add(self, user, session):
        made = [message.content for message in session.messages if message.role == "user"]
        self.notes[user] += made
        return made

    def search(self, user, query, k):
        return sorted(self.notes[user], key=lambda note: -len(words(note) & words(query)))[:k]


def words(text):
    return set(re.findall(r"\w+", text.lower()))
