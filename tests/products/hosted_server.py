"""A loopback stand-in for a hosted product: queued ingestion, small pages, and faults on request.

It keeps each user message as a memory, and "I live in ..." supersedes the last such memory.
"""

import json
import re
import threading
import traceback
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel
from tenacity import wait_exponential

KEY = "loopback-key-3141592653"
NOW = "2031-01-02T03:04:05Z"  # the service's own clock
PAGE = 3
HANG_UP = "hang up"
LONGEST_URL = 8192  # as behind most proxies


def new_id():
    return str(uuid.uuid4())


@dataclass
class Row:
    text: str
    time: str | None = None
    source: str | None = None
    superseded: bool = False
    id: str = field(default_factory=new_id)


@dataclass
class Job:
    work: object
    polls_left: float
    status: str = "running"  # then "done" or "failed"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    body: dict


class Rejection(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


def expect(condition, message, status=400):
    if not condition:
        raise Rejection(status, message)


def route(method, pattern):
    def mark(function):
        function.route = method, re.compile(pattern.replace("{}", "([^/]+)"))
        return function

    return mark


def shaped(model, data):
    """The reply, once the SDK's own type has accepted it and knows every field in it."""

    def check(value):
        if isinstance(value, BaseModel):
            assert not value.model_extra, f"{type(value).__name__} has no {list(value.model_extra)}"
            value = list(vars(value).values())
        for inner in value if isinstance(value, list) else ():
            check(inner)

    check(model.model_validate(data))
    return data


def user_lines(dialogue):
    return re.findall(r"^(?:.* \(user\)|user): (.*)$", dialogue, re.MULTILINE)


class HostedServer:
    system = key_variable = scheme = None
    add_path = search_path = None  # patterns, for tests that watch or break these calls
    prefix = ""
    more_options = {}
    flags_superseded = True
    keeps_time = True
    max_k = None
    routes_are_strict = True  # an unknown one is a bug in the adapter, and else a 404

    def __init__(self):
        self.users = {}
        self.jobs = {}
        self.requests = []
        self.polls = 1  # how often a job says that it is still running
        self.jobs_fail = False
        self.bugs = []
        self._faults = []

    def fail_next(self, path, status, *, times=1, applied=False, headers=None, body=None):
        body = body or {"message": "the service is unwell"}
        self._faults += [(path, status, applied, headers or {}, body)] * times

    def calls(self, path):
        return [request for request in self.requests if re.search(path, f"{request.method} {request.path}")]

    def remember(self, user, texts, time=None, source=None):
        rows = self.users.setdefault(user, [])
        for text in texts:
            for row in rows:
                row.superseded |= text.startswith("I live in") and row.text.startswith("I live in")
            rows.append(Row(text, time, source))

    def queue(self, work, id=None):
        self.jobs[id := id or new_id()] = Job(work, self.polls)
        return id

    def poll(self, id):
        expect(id in self.jobs, "no such job", 404)
        job = self.jobs[id]
        job.polls_left -= 1
        if job.status == "running" and job.polls_left < 0:
            job.status = "failed" if self.jobs_fail else "done"
            if not self.jobs_fail:
                job.work()
        return job.status

    def nearest(self, user, query, k):
        asked = set(re.findall(r"\w+", query.lower()))

        def shared(row):
            return len(asked.intersection(re.findall(r"\w+", row.text.lower())))

        return sorted(filter(shared, self.users.get(user, ())), key=shared, reverse=True)[:k]

    def reply(self, request, authorization):
        """Status, headers and body."""
        self.requests.append(request)
        call = f"{request.method} {request.path}"
        for fault in self._faults:
            path, status, applied, headers, body = fault
            if re.search(path, call):
                self._faults.remove(fault)
                if applied:
                    self._dispatch(request)
                return status, headers, body
        try:
            expect(authorization == f"{self.scheme} {KEY}", f"bad key: {authorization}", 401)
            return 200, {}, self._dispatch(request)
        except Rejection as rejection:
            return rejection.status, {}, {"message": rejection.message}
        except Exception:
            self.bugs.append(traceback.format_exc())
            return 418, {}, {}

    def _dispatch(self, request):
        for name in dir(type(self)):
            method, pattern = getattr(getattr(type(self), name), "route", (None, None))
            if method == request.method and (
                match := pattern.fullmatch(request.path.removeprefix(self.prefix))
            ):
                return getattr(self, name)(request, *match.groups())
        expect(self.routes_are_strict, "no such page", 404)
        raise AssertionError(f"no route for {request.method} {request.path}")

    @classmethod
    @contextmanager
    def running(cls, monkeypatch):
        service = cls()

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle_any(self):
                address = urlsplit(self.path)
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
                request = Request(self.command, address.path, dict(parse_qsl(address.query)), body)
                status, headers, reply = service.reply(request, self.headers.get("Authorization"))
                if len(self.requestline) > LONGEST_URL:
                    status, reply = 414, {"message": "the URL is too long"}
                if status == HANG_UP:
                    self.close_connection = True
                    return
                content = json.dumps(reply).encode()
                self.send_response(status)
                headers = headers | {"Content-Type": "application/json", "Content-Length": len(content)}
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = do_DELETE = handle_any

            def log_message(self, *arguments):
                pass

        monkeypatch.setenv(cls.key_variable, KEY)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("halu.retries.BACKOFF", wait_exponential(multiplier=0.002))
        monkeypatch.setattr("halu.adapters.products.common._FIRST_PAUSE", 0.002)
        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
            service.options = {"base_url": f"http://127.0.0.1:{server.server_port}", **cls.more_options}
            try:
                yield service
            finally:
                server.shutdown()
        assert not service.bugs, service.bugs[0]

    @classmethod
    @contextmanager
    def serve(cls, tmp_path, monkeypatch):
        with cls.running(monkeypatch) as service:
            yield service.options
