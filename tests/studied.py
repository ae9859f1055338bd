"""What the tests of studies, tables and reruns share: a small system that logs what it is paid for."""

from pathlib import Path

from support import EXAMPLE

SYSTEM = """
import os
from pathlib import Path

LOG = Path(__file__).with_name("adds.log")

class Logged:
    def __init__(self, keep=99, tag="", api_key=None, llm=None):
        if os.environ.get("SERVER") == "down" or tag == "unbuildable":
            raise ConnectionError("no server")
        self.keep, self.tag, self.notes = keep, tag, {}

    def describe(self):
        return {"version": os.environ.get("PRODUCT", "1")}

    def add(self, user, session):
        if self.tag == "flaky" and os.environ.get("FLAKY") and self.notes and user not in self.notes:
            raise RuntimeError("out of credit")
        with LOG.open("a") as log:
            print(self.tag, file=log)
        made = [message.content for message in session.messages if message.role == "user"]
        self.notes.setdefault(user, []).extend(made)
        return made

    def search(self, user, query, k):
        return self.notes[user][::-1][: min(k, self.keep)]
"""
START = """
[judge]
name = "lexical"
[run]
system = "logged.py:Logged"
stages = ["retrieval", "qa"]
[datasets.small]
dataset = "data.jsonl"
"""


def project(text="", start=START):
    """A folder that is not the working one, with a study's file, its data and its system."""
    home = Path("project")
    if not home.exists():
        home.mkdir()
        (home / "logged.py").write_text(SYSTEM)
        (home / "data.jsonl").write_bytes(EXAMPLE.read_bytes())
    (home / "plan.toml").write_text(start + text, encoding="utf-8")
    return home / "plan.toml"


def paid():
    """The tags of the systems that were given a session since the last call."""
    log = Path("project/adds.log")
    tags = set(log.read_text().splitlines()) if log.exists() else set()
    log.unlink(missing_ok=True)
    return tags


def files_in(folder):
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes())
        for path in Path(folder).rglob("*")
        if path.is_file() and path.name != "lock"
    }
