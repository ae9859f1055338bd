"""The `http` adapter against the example server."""

import runpy
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

SYSTEM = "http"

SCRIPT = Path(__file__).parents[2] / "examples" / "http_server.py"
example = SimpleNamespace(**runpy.run_path(str(SCRIPT)))


@contextmanager
def running(service, handler=None):
    with example.make_server(service, 0) as server:
        server.RequestHandlerClass = handler or example.Handler
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def serve(tmp_path, monkeypatch):
    with running(example.Service()) as url:
        yield {"url": url}
