"""For tests that drive a hosted product's adapter against its stand-in."""

import json
import uuid
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import pytest
from products import letta, mem0_platform, memobase, memos, memos_cloud, supermemory, zep
from products.driving import Driver, require

HOSTED = [mem0_platform, zep, memos, memos_cloud, memobase, supermemory, letta]
MARCH = datetime(2023, 3, 4, 9, 30, tzinfo=UTC)
ADA = str(uuid.uuid4())


def only(*products):
    return pytest.mark.parametrize("product", products, ids=lambda module: module.__name__.split(".")[-1])


each = only(*HOSTED)


@pytest.fixture
def server(product, monkeypatch):
    require(product.SYSTEM)
    with product.Server.running(monkeypatch) as server:
        yield server


@pytest.fixture
def start(server, tmp_path):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            closing(Driver(server.system, server.options | options, tmp_path / "work"))
        )


def texts(memories):
    return [memory.text for memory in memories]


def sent(server):
    return json.dumps([request.body for request in server.calls(server.add_path)], ensure_ascii=False)
