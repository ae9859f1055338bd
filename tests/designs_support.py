"""What the designs' tests share: small sessions, and a server that answers by the reply's type."""

from datetime import UTC, datetime
from itertools import count

from llm_server import from_schema, gives

from halu.adapters.contract import Message, Session

_ids = count()


def chat(*turns, day=1, speakers=None):
    """Turns alternate between the user and the assistant, or between two `speakers`."""
    time = datetime(2025, 3, day, 9, tzinfo=UTC)
    messages = [
        Message(f"m{next(_ids)}", "user", text, speakers[n % 2], time)
        if speakers
        else Message(f"m{next(_ids)}", ("user", "assistant")[n % 2], text, None, time)
        for n, text in enumerate(turns)
    ]
    return Session(f"s{next(_ids)}", messages, time)


def trajectory(goal, *pages, images=None):
    messages = []
    for n, page in enumerate(pages):
        action = f"Action: click('{n}')\n" if n else ""
        content = f"URL: http://depot.test/{n}\n{action}\n[{n}] {page}"
        messages.append(Message(f"m{next(_ids)}", "tool", content, images=[images[n]] if images else ()))
    metadata = {"goal": goal, "start_url": "http://depot.test/0", "outcome": "success", "domain": "web"}
    return Session(f"s{next(_ids)}", messages, metadata=metadata)


def replies(**by_type):
    """A step that gives, for each type of reply, a value, the next of a list, or a function's of the document."""

    def step(seen):
        reply = by_type.get(seen.schema["title"])
        if isinstance(reply, list):
            reply = reply.pop(0)
        if reply is None:
            return from_schema(seen)
        return gives(seen, reply(seen.document) if callable(reply) else reply)

    return step


def asked(server, type):
    return [seen.document for seen in server.seen if seen.schema["title"] == type]


def texts(memories):
    return [memory.text for memory in memories]
