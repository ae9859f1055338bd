"""People with facts that change, and a memory of slots that reads them exactly. Its subclasses each have one bug."""

from collections import defaultdict

from support import write_lines

THINGS = ["boat", "cat", "robot", "horse", "hen", "shop", "band", "guitar", "blog", "pig", "van", "kayak"]
SYLLABLES = ["ba", "de", "fi", "go", "ku", "la", "me", "ni", "po", "ru", "sa", "ti"]
CHANGED = THINGS[::2]


def value(user, thing, new=False):
    """A name that no other user, thing or time has."""
    return f"{user[0]}o{SYLLABLES[THINGS.index(thing)]}{'rex' if new else 'lok'}"


def write_people(*users):
    rows = [{"kind": "halu", "version": 1}]
    for user in users or ("Ana", "Ben"):
        rows.append({"kind": "user", "id": user.lower(), "name": user})
        for month, things in enumerate((THINGS, CHANGED), 1):
            rows.append({"kind": "session", "time": f"2025-0{month}-01"})
            for thing in things:
                text = f"{user}'s {thing} is called {value(user, thing, month == 2)}."
                old = {"supersedes": f"{thing}1"} if month == 2 else {}
                rows += [
                    {"kind": "message", "content": text},
                    {"kind": "point", "id": f"{thing}{month}", "text": text, **old},
                ]
        for thing in THINGS:
            new = thing in CHANGED
            asked = {"text": f"What is {user}'s {thing} called?", "answer": value(user, thing, new)}
            rows.append(
                {
                    "kind": "question",
                    **asked,
                    "evidence": f"{thing}{1 + new}",
                    "type": "changed" if new else "plain",
                }
            )
    return write_lines("people.jsonl", rows)


def thing_in(text):
    return next((thing for thing in THINGS if thing in text), None)


class Slots:
    def __init__(self, actions=False):
        self.rows, self.actions = defaultdict(dict), actions

    def extract(self, session):
        return [message.content for message in session.messages]

    def write(self, user, text, session):
        self.rows[user][thing_in(text)] = {"id": thing_in(text), "text": text}
        return True

    def add(self, user, session):
        written = {text: self.write(user, text, session) for text in self.extract(session)}
        if self.actions:
            return [
                {"text": text, "action": "added" if done else "skipped"} for text, done in written.items()
            ]
        return [text for text, done in written.items() if done]

    def memories(self, user):
        return list(self.rows[user].values())

    def searched(self, user):
        return self.memories(user)

    def search(self, user, query, k):
        return sorted(self.searched(user), key=lambda row: thing_in(row["text"]) != thing_in(query))[:3]


class Truncates(Slots):
    def extract(self, session):
        return super().extract(session)[: len(session.messages) // 2]


class MissesChanges(Slots):
    def extract(self, session):
        return super().extract(session) if session.time.month == 1 else []


class SkipsChanges(Slots):
    def write(self, user, text, session):
        return thing_in(text) not in self.rows[user] and super().write(user, text, session)


class Appends(Slots):
    def write(self, user, text, session):
        self.rows[user][text] = {"text": text}
        return True


class AppendsWithDates(Slots):
    def write(self, user, text, session):
        self.rows[user][text] = {"text": text, "time": session.time}
        return True


class WipesNeighbours(Slots):
    def write(self, user, text, session):
        if thing_in(text) in self.rows[user]:
            del self.rows[user][THINGS[THINGS.index(thing_in(text)) + 1]]
        return super().write(user, text, session)


class StaleIndex(Slots):
    def __init__(self, **options):
        super().__init__(**options)
        self.index = defaultdict(dict)

    def write(self, user, text, session):
        self.index[user].setdefault(thing_in(text), {"text": text})
        return super().write(user, text, session)

    def searched(self, user):
        return list(self.index[user].values())


class Leaks(Slots):
    def searched(self, user):
        return [row for rows in self.rows.values() for row in rows.values()]


class Answers:
    """A reader that goes by the first memory on the topic."""

    def answer(self, user, question, context):
        found = (memory.text for memory in context if thing_in(memory.text) == thing_in(question.text))
        return next(found, "I don't know.").split(" called ")[-1]
