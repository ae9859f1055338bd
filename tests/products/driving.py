"""Calls an adapter through the real host, as a run does."""

import os
import uuid
from importlib.metadata import entry_points
from importlib.util import find_spec

import pytest

from halu.adapters import contract
from halu.adapters.failures import HookError
from halu.adapters.host import Host
from halu.adapters.registry import find_adapter
from halu.errors import InputError


def require(system):
    """Skip the test if this adapter's extra is not installed, unless all are expected to be."""
    build = entry_points(group="halu.systems")[system].load()
    if not all(find_spec(module) for module in getattr(build, "requires", ())):
        stop = pytest.fail if os.environ.get("HALU_TEST_REQUIRE_PRODUCTS") else pytest.skip
        stop(f"the {build.extra} extra is not installed")


def conversation(*said, time=None):
    """A session in which the user says each of these, and the assistant agrees."""
    turns = [turn for text in said for turn in (("user", text), ("assistant", "Noted."))]
    messages = [contract.Message(str(uuid.uuid4()), role, text, time=time) for role, text in turns]
    return contract.Session(str(uuid.uuid4()), messages, time, "Ada")


class Driver:
    def __init__(self, system, options, workdir):
        self.host = Host(find_adapter(system, options), workdir, {"forget": 60})
        self.hooks = self.host.hooks
        self.close = self.host.close

    def add(self, user, session):
        """Add and wait. Gives the session's memories, or None if the adapter cannot tell."""
        added = self.host.call("add", contract.as_memories_if_any, user, session).value
        if "wait" not in self.hooks:
            return added
        waited = self.host.call("wait", contract.as_memories_if_any, user).value
        return waited if waited or added is None else added

    def search(self, user, query, k=10, time=None):
        return self.host.call("search", contract.as_memories, user, query, k, time=time).value

    def memories(self, user):
        return (
            self.host.call("memories", contract.as_memories, user).value if "memories" in self.hooks else None
        )

    def usage(self):
        return self.host.call("usage", contract.as_usage).value

    def forget(self, user):
        try:
            self.host.call("forget", lambda returned: None, user)
        except HookError as error:
            raise error.__cause__ if isinstance(error.__cause__, InputError) else error from None
