import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Resolved before any test changes folder.
DATA = Path(os.environ["HALU_TEST_DATA"]).resolve() if os.environ.get("HALU_TEST_DATA") else None


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not os.environ.get("HALU_TEST_SLOW"):
        pytest.skip("it is slow; set HALU_TEST_SLOW")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own folder and verdict cache, and can reach no real endpoint."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HALU_CACHE_DIR", str(tmp_path / "verdict-cache"))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


@pytest.fixture(scope="session")
def public_data():
    if DATA is None:
        pytest.skip("set HALU_TEST_DATA to the folder of public data")
    return DATA


@pytest.fixture(scope="session")
def fetched():
    """Gives back a judge's name, once its models are on disk."""
    from halu.config import JudgeSettings
    from halu.errors import UnavailableError
    from halu.judges.registry import open_judge

    def fetch(judge):
        try:
            open_judge(JudgeSettings(name=judge, cache=False)).prepare()
        except UnavailableError as error:
            if os.environ.get("HALU_TEST_REQUIRE_MODELS"):
                raise
            pytest.skip(str(error))
        return judge

    return fetch


@pytest.fixture(scope="session")
def local_models(fetched):
    from halu.encoders.local import LocalModels

    for judge in ("local@1", "local"):
        fetched(judge)
    return LocalModels()
