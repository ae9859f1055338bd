"""The `http` adapter, the example server, and docs/openapi.json, which must describe both."""

import json
import socket
import subprocess
import sys
import uuid
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest
from products.driving import Driver, conversation
from products.http_example import SCRIPT, example, running

from halu.adapters.failures import HookError
from halu.adapters.http import SERVED_HOOKS
from halu.api.systems import check
from halu.errors import IncompleteError, InputError

SPEC = json.loads((Path(__file__).parents[1] / "docs" / "openapi.json").read_text())
ADA = str(uuid.uuid4())


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("HALU_HTTP_TOKEN", raising=False)


class Full(example.Service):
    hooks = SERVED_HOOKS

    def add(self, request):
        return super().add(request) | {"usage": {"tokens": {"tiny": {"input": 7, "output": 2}}}}

    def wait(self, request):
        return {}

    def answer(self, request):
        return {"answer": " ".join(memory["text"] for memory in request["context"])}


def scripted(path, *replies):
    """A handler that first gives these replies on this path, each a status, a body and headers."""
    waiting = list(replies)

    class Scripted(example.Handler):
        seen = []

        def do_POST(self):
            self.seen.append(self.path)
            if self.path != path or not waiting:
                return super().do_GET() if self.command == "GET" else super().do_POST()
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body, headers = waiting.pop(0)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(body)

        do_GET = do_POST

    return Scripted


def driver(url):
    return closing(Driver("http", {"url": url}, Path("work")))


def validate(value, part):
    schema = part["content"]["application/json"]["schema"]
    jsonschema.validate(value, schema | {"components": SPEC["components"]}, jsonschema.Draft202012Validator)
    assert value.keys() <= schema["properties"].keys()


def test_the_example_server_starts_on_loopback_and_passes_the_check():
    with subprocess.Popen(
        [sys.executable, "-S", SCRIPT, "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = server.stdout.readline().split()[-1]
            checked = check("http", options={"url": url})
        finally:
            server.terminate()
    assert url.startswith("http://127.0.0.1:")
    assert checked.exit_code == 0 and checked.probes["isolation"].result == "pass"


def test_all_traffic_fits_the_openapi_file_and_covers_it():
    traffic = {}

    class Recording(Full):
        def __getattribute__(self, name):
            found = super().__getattribute__(name)
            if f"/{name}" not in SPEC["paths"]:
                return found

            def call(request):
                reply = json.loads(json.dumps(found(request)))
                traffic.setdefault(f"/{name}", {})[bool(reply.get("memories") or request.get("context"))] = (
                    request,
                    reply,
                )
                return reply

            return call

    with running(Recording()) as url:
        assert check("http", options={"url": url}).exit_code == 0
        with driver(url) as system:
            system.add(ADA, conversation("No time is given."))
    assert traffic.keys() == SPEC["paths"].keys()
    for path, exchanges in traffic.items():
        (operation,) = SPEC["paths"][path].values()
        for request, reply in exchanges.values():
            if path != "/info":
                validate(request, operation["requestBody"])
            validate(reply, operation["responses"]["200"])


def test_only_declared_hooks_exist_and_each_instance_counts_its_own_cost():
    with running(example.Service()) as url, driver(f"{url}/") as plain:
        assert plain.hooks == {"add", "search", "memories", "forget", "describe"}
    with running(Full()) as url, driver(url) as one, driver(url) as other:
        one.add(ADA, conversation("Ich wohne in Köln 🏠."))
        one.add(ADA, conversation("I keep bees."))
        assert other.search(ADA, "Köln")[0].text == "Ich wohne in Köln 🏠."
        assert (one.usage().tokens["tiny"].input, other.usage().tokens) == (14, {})


def test_the_token_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("HALU_HTTP_TOKEN", "the-right-token")
    with running(example.Service()) as url:
        with driver(url) as system:
            assert system.search(ADA, "bees") == ()
        monkeypatch.setenv("HALU_HTTP_TOKEN", "a-wrong-token")
        with pytest.raises(InputError, match=r"401.*HALU_HTTP_TOKEN"):
            driver(url)


def test_a_rate_limit_is_waited_out_and_a_failed_write_is_not_sent_again():
    handler = scripted("/add", (429, b"", {"Retry-After": "0.01"}), (500, b'{"error": "disk full"}', {}))
    with running(Full(), handler) as url, driver(url) as system:
        with pytest.raises(HookError, match="500: disk full"):
            system.add(ADA, conversation("I keep bees."))
        assert handler.seen.count("/add") == 2
        assert system.usage().wait_seconds == 0.01


def test_an_endless_rate_limit_ends():
    handler = scripted("/search", *[(429, b"", {"Retry-After": "0"})] * 20)
    with running(Full(), handler) as url, driver(url) as system, pytest.raises(HookError, match="429"):
        system.search(ADA, "bees")


@pytest.mark.parametrize("body", [b"<html>Hello</html>", b"[]", b'{"results": []}', b'{"memories": [3]}'])
def test_a_reply_of_the_wrong_shape_fails_the_contract(body):
    with running(Full(), scripted("/search", (200, body, {}))) as url:
        assert check("http", options={"url": url}).failed == ["contract"]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, b'{"protocol": 2}', {}), '"protocol": 1'),
        ((200, b'{"protocol": 1, "hooks": ["memorys"]}', {}), "Did you mean memories"),
        ((404, b"Not here", {}), "/info answered 404"),
        ((302, b"", {"Location": "/elsewhere"}), "follows no redirect"),
    ],
)
def test_a_server_that_does_not_speak_the_protocol_is_refused(reply, message):
    handler = scripted("/info", reply)
    with running(Full(), handler) as url, pytest.raises(InputError, match=message):
        driver(url)
    assert handler.seen == ["/info"]


def test_a_server_that_is_down_is_an_outage():
    with socket.socket() as silent:  # bound, so that the port is no one else's, and not listening
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(IncompleteError, match="gave no reply"):
            driver(f"http://127.0.0.1:{silent.getsockname()[1]}")


@pytest.mark.parametrize(
    "shape", ["{host}", "ftp://{host}", "http://{host}/?a=b", "http://ada:sesame@{host}"]
)
def test_a_bad_url_is_refused_before_anything_is_sent(shape):
    handler = scripted("/info")
    with running(Full(), handler) as url, pytest.raises(InputError, match="--option url") as refusal:
        driver(shape.format(host=url.removeprefix("http://")))
    assert handler.seen == [] and "sesame" not in str(refusal.value)
