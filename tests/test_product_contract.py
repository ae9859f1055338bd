"""The one contract that every product adapter keeps.

Each module in tests/products/ with a `SYSTEM` (the registered name) and a context manager
`serve(tmp_path, monkeypatch)`, which yields the adapter's options, is put through it. What it serves must keep
the words of each user message in some memory. Such a module imports without its SDK.
"""

import importlib
import inspect
import json
import subprocess
import sys
import uuid
from contextlib import closing
from datetime import UTC, datetime
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from products.driving import Driver, conversation, require

import halu
from halu.adapters.registry import find_adapter
from halu.errors import InputError

MODULES = [
    importlib.import_module(f"products.{path.stem}")
    for path in sorted((Path(__file__).parent / "products").glob("[!_]*.py"))
]
PRODUCTS = [module for module in MODULES if hasattr(module, "SYSTEM") and hasattr(module, "serve")]

each_product = pytest.mark.parametrize(
    "product", PRODUCTS, ids=lambda module: module.__name__.removeprefix("products.")
)
MARCH = datetime(2023, 3, 4, 9, 30, tzinfo=UTC)


@pytest.fixture
def options(product, tmp_path, monkeypatch):
    require(product.SYSTEM)
    with product.serve(tmp_path, monkeypatch) as options:
        yield options


@pytest.fixture
def system(product, options, tmp_path):
    with closing(Driver(product.SYSTEM, options, tmp_path / "work")) as driver:
        yield driver


def mention(word, memories):
    return any(word in memory.text.lower() for memory in memories)


@each_product
@pytest.mark.slow
def test_a_user_gets_back_what_they_said_and_nothing_of_anothers(system):
    ada, ben = str(uuid.uuid4()), str(uuid.uuid4())
    assert system.search(ada, "Where do I live?") == ()
    assert not system.memories(ada)

    first = system.add(ada, conversation("I live in Tromso.", "I play the oboe.", time=MARCH))
    system.add(ben, conversation("I live in Valparaiso.", time=MARCH))
    second = system.add(ada, conversation("I work as a glazier.", time=MARCH.replace(month=5)))

    assert first is None or mention("tromso", first)
    assert second is None or (mention("glazier", second) and not mention("oboe", second))
    found = system.search(ada, "I live in Tromso or Valparaiso & #where?")
    assert mention("tromso", found) and not mention("valparaiso", found)
    assert len(system.search(ada, "I live in Tromso and play the oboe.", k=1)) == 1
    if (store := system.memories(ada)) is not None:
        assert mention("oboe", store) and mention("glazier", store) and not mention("valparaiso", store)
        assert sorted(map(repr, system.memories(ada))) == sorted(map(repr, store))


@each_product
@pytest.mark.slow
def test_forgetting_removes_that_user_and_no_other(system):
    if "forget" not in system.hooks:
        pytest.skip("the product cannot delete")
    ada, ben = str(uuid.uuid4()), str(uuid.uuid4())
    system.add(ada, conversation("I live in Tromso.", time=MARCH))
    system.add(ben, conversation("I live in Valparaiso."))  # and a session may have no time

    for not_ours in ("", " ", "*", "ben", ben[:8], None):
        with pytest.raises(InputError, match="nothing is deleted"):
            system.forget(not_ours)
    system.forget(str(uuid.uuid4()))
    assert mention("tromso", system.search(ada, "I live in Tromso."))

    system.forget(ada)
    assert system.search(ada, "I live in Tromso.") == ()
    assert not system.memories(ada)
    assert mention("valparaiso", system.search(ben, "I live in Valparaiso."))


@each_product
@pytest.mark.slow
def test_a_run_completes_and_records_the_version(product, options, tmp_path):
    sessions = [
        ("2023-03-04T09:30:00Z", "I live in Tromso.", "Ada lives in Tromso."),
        ("2023-05-04T09:30:00Z", "I work as a glazier.", "Ada works as a glazier."),
    ]
    user = {
        "uuid": "ada",
        "persona_info": "Name: Ada;",
        "sessions": [
            {
                "start_time": time,
                "end_time": time,
                "dialogue": [{"role": "user", "content": said, "timestamp": time, "dialogue_turn": 0}],
                "memory_points": [
                    {
                        "index": 1,
                        "memory_content": fact,
                        "memory_type": "Persona Memory",
                        "memory_source": "primary",
                        "is_update": "False",
                        "original_memories": [],
                        "timestamp": time,
                        "importance": 1,
                    }
                ],
            }
            for time, said, fact in sessions
        ],
    }
    (data := tmp_path / "data.jsonl").write_text(json.dumps(user))

    run = halu.run(data, product.SYSTEM, options=options, judge="lexical", out=tmp_path / "run")

    report = halu.report(run)
    assert report.complete
    assert report.metrics["system.errors"].value == 0
    assert report.metrics["extraction.recall"].value > 0
    manifest = json.loads((tmp_path / "run" / "manifest.json").read_text())
    assert manifest["system"]["version"]


@each_product
def test_a_missing_extra_is_named(product, options, monkeypatch, tmp_path):
    build = find_adapter(product.SYSTEM, options).build
    if not getattr(build, "requires", ()):
        pytest.skip("needs no extra")
    for module in build.requires:
        for loaded in [module, *(name for name in sys.modules if name.startswith(f"{module}."))]:
            monkeypatch.setitem(sys.modules, loaded, None)
    with pytest.raises(InputError, match=rf'pip install "\.\[{build.extra}\]"'):
        Driver(product.SYSTEM, options, tmp_path / "work")


def test_a_products_docstring_has_every_option():
    builds = (entry_points(group="halu.systems")[product.SYSTEM].load() for product in PRODUCTS)
    for build in (build for build in builds if ".products." in build.__module__):
        options = set(inspect.signature(build).parameters) - {"workdir"}
        assert not [name for name in options if f"`{name}" not in build.__doc__], build


def test_adapters_can_be_listed_without_importing_an_sdk():
    script = """
import sys
from importlib.metadata import entry_points
for name in sys.argv[1:]:
    build = entry_points(group="halu.systems")[name].load()
    assert build.__doc__, name
    for module in getattr(build, "requires", ()):
        assert build.extra and module not in sys.modules, (name, module)
"""
    names = [product.SYSTEM for product in PRODUCTS]
    subprocess.run([sys.executable, "-c", script, *names], check=True)
