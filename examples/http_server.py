"""A memory service that speaks halu's HTTP protocol (docs/http.md). It needs only the standard library.

    python examples/http_server.py --port 8765
    halu systems check --system http --option url=http://127.0.0.1:8765

Copy it, and put your system's calls in `Service`. If HALU_HTTP_TOKEN is set, every request must carry it.
"""

import argparse
import hmac
import json
import os
import re
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Service:
    """A method for each path. It takes the request's JSON, and returns the reply's."""

    hooks = ("memories", "forget")  # the optional ones: add "answer", "wait" or "usage" when you have them
    page_size = 1000

    def __init__(self):
        self.stores = {}

    def info(self, request):
        return {"protocol": 1, "hooks": self.hooks, "version": "1"}

    def add(self, request):
        made = [
            {"text": message["content"], "time": message["time"], "sources": [message["id"]]}
            for message in request["session"]["messages"]
            if message["role"] == "user"
        ]
        self.stores.setdefault(request["user"], []).extend(made)
        return {"memories": made}

    def search(self, request):
        def shared_words(memory):
            return len(words(request["query"]) & words(memory["text"]))

        newest_first = reversed(self.stores.get(request["user"], []))
        best = sorted(filter(shared_words, newest_first), key=shared_words, reverse=True)
        return {"memories": best[: request["k"]]}

    def memories(self, request):
        """Paging is optional: one reply with the whole store and no `next_cursor` will do."""
        store = self.stores.get(request["user"], [])
        start = int(request.get("cursor") or 0)
        end = start + self.page_size
        return {"memories": store[start:end], "next_cursor": str(end) if end < len(store) else None}

    def forget(self, request):
        self.stores.pop(request["user"], None)
        return {}


def words(text):
    return set(re.findall(r"\w+", text.lower()))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(*self.reply(["info"]))

    def do_POST(self):
        self.send(*self.reply({"add", "search", *self.server.service.hooks} - {"usage"}))

    def reply(self, paths):
        length = self.headers.get("Content-Length", "")
        payload = self.rfile.read(int(length)) if length.isdecimal() else b"{}"
        token, given = self.server.token, self.headers.get("Authorization", "")
        if token and not hmac.compare_digest(given.encode(), f"Bearer {token}".encode()):
            return 401, {"error": "The token is missing or wrong."}
        if (name := self.path.removeprefix("/")) not in paths:
            return 404, {"error": f"There is no {self.command} {self.path}."}
        try:
            request = json.loads(payload)
        except ValueError:
            return 400, {"error": "The body is not JSON."}
        if name != "info" and not (isinstance(request, dict) and request.get("user")):
            return 400, {"error": "The body must be an object with a `user`."}
        try:
            return 200, getattr(self.server.service, name)(request)
        except Exception as error:  # halu shows this text
            return 500, {"error": f"{type(error).__name__}: {error}"}

    def send(self, status, reply):
        payload = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_request(self, *_):
        pass  # a run makes thousands


def make_server(service, port):
    """Bound to loopback, so that only this machine can reach it."""
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    server.service, server.token = service, os.environ.get("HALU_HTTP_TOKEN", "").strip()
    return server


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--port", type=int, default=8765, help="0 takes any free one (default: 8765)")
    with make_server(Service(), parser.parse_args().port) as server, suppress(KeyboardInterrupt):
        print(f"Serving on http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
