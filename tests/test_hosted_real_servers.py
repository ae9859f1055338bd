"""MemOS's and Memobase's own servers, with products/scripted_models.py as their LLM and embedder.

Start that first, then a server on 127.0.0.1, and give its address. MODELS is http://127.0.0.1:PORT/v1.

HALU_TEST_MEMOS_URL: `uvicorn memos.api.server_api:app --host 127.0.0.1`, on PostgreSQL with pgvector. Besides
MemoryOS it needs psycopg2-binary, chonkie, langchain-text-splitters, jieba, redis, schedule and pika. Set
    GRAPH_DB_BACKEND=postgres, POSTGRES_HOST, POSTGRES_PORT, POSTGRES_USER, POSTGRES_DB, FILE_LOCAL_PATH,
    EMBEDDING_DIMENSION=384, MOS_EMBEDDER_BACKEND=universal_api, MOS_RERANKER_BACKEND=cosine_local,
    MOS_CHAT_MODEL=memos, MEMRADER_MODEL=memos, ENABLE_INTERNET=false,
    and OPENAI_API_BASE, MEMRADER_API_BASE and MOS_EMBEDDER_API_BASE to MODELS.

HALU_TEST_MEMOBASE_URL, with its ACCESS_TOKEN in MEMOBASE_API_KEY: on PostgreSQL with pgvector, and Redis. Set
    MEMOBASE_LLM_BASE_URL=MODELS, MEMOBASE_LLM_API_KEY=none, MEMOBASE_BEST_LLM_MODEL=memobase,
    MEMOBASE_EMBEDDING_DIM=384. It also serves metrics on port 9464 of every interface, with no setting against it.
"""

import os
import uuid
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import pytest
from products.driving import Driver, conversation, require
from products.scripted_models import BREAKS_EMBEDDING_A_MEMORY, BREAKS_THE_EMBEDDER, BREAKS_THE_LLM

import halu
from halu.adapters.failures import HookError
from halu.benchmarks.registry import BENCHMARKS
from halu.errors import InputError

MARCH = datetime(2023, 3, 4, tzinfo=UTC)
NEEDED = {"memos": {"search_options": {"dedup": "no"}}, "memobase": {}}

both = pytest.mark.parametrize("name", NEEDED)


@pytest.fixture
def options(name):
    if not (url := os.environ.get(variable := f"HALU_TEST_{name.upper()}_URL")):
        pytest.skip(f"set {variable} to the server's address")
    require(name)
    return {"base_url": url, **NEEDED[name]}


@pytest.fixture
def start(name, options, tmp_path):
    with ExitStack() as stack:
        yield lambda **more: stack.enter_context(closing(Driver(name, options | more, tmp_path / "work")))


@pytest.fixture
def ada():
    return str(uuid.uuid4())


def facts(memories):
    """Without Memobase's profile, and the day that it notes."""
    return [(row.text.removesuffix(" [mention 2023/03/04]"), row.time) for row in memories if row.time]


@both
def test_a_user_is_stored_once_dated_kept_apart_and_forgotten(start, ada):
    system, ben = start(), str(uuid.uuid4())
    system.add(ada, conversation("I live in Tromso.", "I play the oboe.", time=MARCH))
    system.add(ben, conversation("I play the tuba.", time=MARCH))

    assert sorted(facts(system.memories(ada))) == [("I live in Tromso.", MARCH), ("I play the oboe.", MARCH)]
    for k in {benchmark.k for benchmark in BENCHMARKS}:
        found = facts(system.search(ada, "Do I play the tuba?", k))
        assert found == [("I play the oboe.", MARCH), ("I live in Tromso.", MARCH)]
    system.forget(ada)
    assert system.memories(ada) == system.search(ada, "oboe") == ()
    assert facts(system.memories(ben)) == [("I play the tuba.", MARCH)]


@both
def test_a_long_session_a_long_query_and_special_tokens_go_through(start, ada):
    system = start()
    said = "I keep bees. " + "The page shows a cart. " * 2000 + "I typed <|endoftext|> once."
    system.add(ada, conversation(said, time=MARCH))

    found = " ".join(row.text for row in system.search(ada, "<|endoftext|> " + "bees " * 14_000))
    assert "I keep bees." in found and "endoftext" in found


@both
def test_an_outage_is_an_error_and_the_next_session_is_not(start, ada):
    system = start()
    system.add(ada, conversation("I keep bees.", time=MARCH))
    filler = "The page shows a cart. " * 400
    for said in (f"I own {BREAKS_THE_LLM}.", f"{filler}{BREAKS_THE_LLM}. {filler}"):
        with pytest.raises(HookError, match=r"LLM fails|model is out of order"):
            system.add(ada, conversation(said, time=MARCH))
    with pytest.raises(HookError, match=r"none for this query|embedder is out of order"):
        system.search(ada, BREAKS_THE_EMBEDDER)

    system.add(ada, conversation("I play the oboe.", time=MARCH))
    assert facts(system.search(ada, "I play the oboe."))[0] == ("I play the oboe.", MARCH)


@pytest.mark.parametrize("name", ["memobase"])
def test_memobase_fails_an_add_whose_event_has_no_vector(start, ada):
    with pytest.raises(HookError, match="embedder fails"):
        said = (f"I own {BREAKS_EMBEDDING_A_MEMORY}.", "I keep a great many bees on the roof.")
        start().add(ada, conversation(*said, time=MARCH))


@pytest.mark.parametrize("name", ["memos"])
def test_the_default_search_of_memos_on_postgresql_is_an_error_and_not_an_empty_result(start, ada):
    system = start(search_options={})
    system.add(ada, conversation("I keep bees."))
    with pytest.raises(HookError, match="dedup"):
        system.search(ada, "bees")


@both
def test_a_wrong_address_is_refused(start, options):
    with pytest.raises(InputError, match="check base_url"):
        start(base_url=options["base_url"] + "/elsewhere")


@both
def test_a_run_completes(name, options, tmp_path):
    run = halu.run("synthetic:demo", name, options=options, judge="lexical", users=1, out=tmp_path / "run")

    assert run.report.complete and run.report["system.errors"].value == 0
    assert run.report["extraction.recall"].value > 0 and run.report["retrieval.recall"].value > 0
