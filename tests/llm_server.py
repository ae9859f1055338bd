"""An OpenAI-compatible server on loopback, which answers as it is told to, and can misbehave.

    with LlmServer(status(429, headers={"Retry-After": "0"}), says("nonsense")) as server:
        server.point_at(monkeypatch)

Each request takes the next step of the script. After the last, `then` answers: by default with a valid
reply made from the request's schema. A step is a `Response`, or a function from a `Seen` to one.
"""

import json
import re
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tenacity import wait_exponential


@dataclass
class Seen:
    """A request as it arrived."""

    body: dict
    headers: dict
    time: float
    query: str = ""

    @property
    def text(self):
        return "".join(message["content"] for message in self.body["messages"])

    @property
    def mode(self):
        return "tools" if "tools" in self.body else "schema" if "response_format" in self.body else "text"

    @property
    def schema(self):
        if self.mode == "tools":
            return self.body["tools"][0]["function"]["parameters"]
        if self.mode == "schema":
            return self.body["response_format"]["json_schema"]["schema"]
        _, found, rest = self.body["messages"][0]["content"].partition("json_schema:")
        return json.JSONDecoder().raw_decode(rest.strip())[0] if found else None

    @property
    def document(self):
        """The JSON that halu's judge or reader sent."""
        content = next(each["content"] for each in self.body["messages"] if each["role"] == "user")
        return json.JSONDecoder().raw_decode(content, content.index('{"'))[0]

    @property
    def items(self):
        return self.document["items"]


@dataclass
class Response:
    body: object  # text is sent as it is, None drops the connection, and all else is sent as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)


def status(number, message="Something went wrong.", headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, number, headers or {})


def says(content, finish_reason="stop", usage=(100, 10), **fields):
    message = {"role": "assistant", "content": content, **fields}
    body = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": "test",
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
    }
    if usage:
        body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return Response(body)


def gives(seen, value):
    """This value, in the form that the request asked for, with token counts that follow its size."""
    text = json.dumps(value)
    usage = (len(seen.text) // 4, len(text) // 4)
    if seen.mode == "tools":
        function = {"name": seen.body["tools"][0]["function"]["name"], "arguments": text}
        return says(
            None, "tool_calls", usage, tool_calls=[{"id": "1", "type": "function", "function": function}]
        )
    return says(text if seen.mode == "schema" else f"Here it is:\n```json\n{text}\n```", usage=usage)


def example(schema, root=None):
    """The plainest value that fits a JSON Schema. For a verdict, that is the best label."""
    root = root or schema
    if "$ref" in schema:
        return example(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "anyOf" in schema:
        return example(schema["anyOf"][0], root)
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {name: example(inner, root) for name, inner in schema["properties"].items()}
    return {"array": [], "string": "", "number": 0.9, "integer": 1, "boolean": True}[schema["type"]]


def plain_reply(seen):
    """The schema's example. A judge's verdicts name their items, and cite the first memory of each."""
    reply = example(seen.schema)
    for name, item in seen.items.items() if seen.schema.get("title") == "Verdicts" else ():
        reply[name]["about"] = next(
            item[key] for key in ("point", "memory", "new", "question") if key in item
        )
        if "memories" in item:
            reply[name]["sources"] = [int(number) for number in re.findall(r"\d+", item["memories"])[:1]]
    return reply


def from_schema(seen):
    return gives(seen, plain_reply(seen)) if seen.schema else says("An answer.")


def verdicts(decide):
    """A step that answers the judge. `decide(item)` gives the fields to change, or None to skip the item."""

    def step(seen):
        plain = plain_reply(seen)
        changes = {name: decide(item) for name, item in seen.items.items()}
        return gives(seen, {name: plain[name] | new for name, new in changes.items() if new is not None})

    return step


class LlmServer:
    def __init__(self, *script, then=from_schema):
        self.script = list(script)
        self.then = then
        self.seen = []
        self.closing = threading.Event()  # a step that waits for this never answers
        self._lock = threading.Lock()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.answer = self._answer
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def point_at(self, monkeypatch):
        monkeypatch.setenv("OPENAI_BASE_URL", self.url)
        return self

    def _answer(self, seen):
        with self._lock:
            self.seen.append(seen)
            step = self.script.pop(0) if self.script else self.then
        return step(seen) if callable(step) else step


class _Http(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path, _, query = self.path.partition("?")
        if path == "/v1/chat/completions":
            headers = {name.lower(): value for name, value in self.headers.items()}
            response = self.server.answer(Seen(body, headers, time.monotonic(), query))
        else:
            response = Response("Not Found", 404)
        if response.body is None:
            return
        payload = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(payload), **response.headers}
        with suppress(ConnectionError):  # the client has given up
            self.send_response(response.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(payload)

    def log_message(self, *_):
        pass


@contextmanager
def dripping(opening, drop, hung_up):
    """A server that sends `opening`, and then `drop` again and again until the client or the test ends it."""
    done = threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            try:
                self.request.sendall(opening)
                while not done.wait(0.01):
                    self.request.sendall(drop)
            except OSError:
                hung_up.set()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/v1"
        finally:
            done.set()
            server.shutdown()


@contextmanager
def serving(monkeypatch):
    """For a fixture: a server that halu is pointed at, with retries that hardly wait."""
    monkeypatch.setattr("halu.retries.BACKOFF", wait_exponential(multiplier=0.001))
    with LlmServer() as server:
        yield server.point_at(monkeypatch)
