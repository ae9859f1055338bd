"""Sessions as plain text."""

from halu.adapters.contract import Message, Session


def spoken(message: Message) -> str:
    """The turn under its speaker's name, without which a reader cannot tell whose "I" it is."""
    return f"{message.speaker or message.role}: {message.content}"


def heading(session: Session) -> str:
    """The session's date and, for an agent's run, its goal. Empty if it has neither."""
    goal = session.metadata.get("goal")
    parts = [f"[{session.time:%Y-%m-%d %H:%M}]" if session.time else "", f"Goal: {goal}" if goal else ""]
    return " ".join(filter(None, parts))
