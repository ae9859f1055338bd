"""Hindsight's own server with its embedded database, on loopback and in a folder of its own."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(python, models_url):
    """Gives its address. PostgreSQL refuses root, so under root it runs as `nobody`, who must reach `python`."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="halu-hindsight-") as home:
        as_user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        if as_user:
            shutil.chown(home, "nobody")
        settings = {
            "DATABASE_URL": f"pg0://halu:{free_port()}?listen_addresses=127.0.0.1",
            "LLM_API_KEY": "none",
            "LLM_BASE_URL": models_url,
            "LLM_MODEL": "scripted",
            "LLM_MAX_RETRIES": "0",
            "EMBEDDINGS_PROVIDER": "openai",
            "EMBEDDINGS_OPENAI_BASE_URL": models_url,
            "EMBEDDINGS_OPENAI_MODEL": "minilm",
            "RERANKER_PROVIDER": "rrf",
            "WORKER_POLL_INTERVAL_MS": "100",
        }
        environment = {f"HINDSIGHT_API_{name}": value for name, value in settings.items()}
        environment |= {"HOME": home, "PATH": os.defpath, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        command = [Path(python).with_name("hindsight-api"), "--host", "127.0.0.1", "--port", str(port)]
        log = Path(home, "server.log")
        with log.open("w") as output:
            server = subprocess.Popen(
                command, cwd=home, env=environment, stdout=output, stderr=output, **as_user
            )
        try:
            _await_health(url := f"http://127.0.0.1:{port}", server, log)
            yield url
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(30)
            server.kill()
            for file in Path(home).rglob("postmaster.pid"):  # the database outlives a server that failed
                with suppress(psutil.NoSuchProcess):
                    database = psutil.Process(int(file.read_text().split()[0]))
                    database.terminate()
                    database.wait(30)


def _await_health(url, server, log):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + 300
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), direct.open(f"{url}/health", timeout=5):
            return
        time.sleep(0.5)
    raise AssertionError(f"Hindsight did not start:\n{log.read_text()[-4000:]}")
