"""The `http` adapter, the example server, and docs/openapi.json, which must describe both."""

import json
import socket
import subprocess
import sys
import threading
import uuid
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest
from llm_server import dripping
from products.driving import Driver, conversation
from products.http_example import SCRIPT, example, running
from support import cli

from halu.adapters.contract import Question, as_answer
from halu.adapters.failures import HookError
from halu.adapters.host import Host
from halu.adapters.http import SERVED_HOOKS
from halu.adapters.registry import find_adapter
from halu.api.systems import check
from halu.errors import IncompleteError, InputError

SPEC = json.loads((Path(__file__).parents[1] / "docs" / "openapi.json").read_text())
ADA = str(uuid.uuid4())


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("HALU_HTTP_TOKEN", raising=False)


class Full(example.Service):
    hooks = SERVED_HOOKS
    page_size = 2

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


CALLS = {
    "add": (conversation("I keep bees."),),
    "wait": (),
    "search": ("bees", 3),
    "memories": (),
    "answer": (Question("What do I keep?"), []),
    "forget": (),
}


def fine(body, headers=None):
    return 200, json.dumps(body).encode(), headers or {}


@pytest.mark.parametrize("hook", CALLS)
def test_an_error_under_status_200_is_a_failed_call_on_every_path(hook):
    handler = scripted(f"/{hook}", fine({"error": "quota exceeded", "memories": [], "answer": ""}))
    with running(Full(), handler) as url, driver(url) as system:
        with pytest.raises(HookError, match="200 with an error: quota exceeded"):
            system.host.call(hook, as_answer, ADA, *CALLS[hook])
        assert handler.seen.count(f"/{hook}") == 1


def test_an_error_is_known_in_other_spellings_and_an_empty_one_is_none():
    failures = [
        {"error": {"code": 7, "message": "no room"}},
        {"errors": ["no room"]},
        {"error": True},
        {"success": False, "message": "no room"},
        {"status": "FAILED"},
        {"statusCode": 503},
    ]
    successes = [
        {"error": None},
        {"error": "", "errors": []},
        {"error": {"code": 0}},
        {"ok": True, "code": 200},
    ]
    with running(Full(), scripted("/add", *map(fine, failures + successes))) as url, driver(url) as system:
        for _ in failures:
            with pytest.raises(HookError, match="with an error"):
                system.add(ADA, conversation("I keep bees."))
        for _ in successes:
            assert system.add(ADA, conversation("I keep bees.")) is None


def test_a_run_whose_writes_are_refused_under_status_200_is_not_scored(tmp_path):
    class OverQuota(example.Service):
        def add(self, request):
            return {"error": "quota exceeded"}

    with running(OverQuota()) as url:
        flags = "--dataset synthetic:demo --users 1 --judge lexical --system http"
        done = cli("run", *flags.split(), "--option", f"url={url}", "--out", tmp_path / "run", expect=3)
    assert "quota exceeded" in done.stderr


@pytest.mark.parametrize("size", [1, 2, 5, 1000])
def test_a_listing_in_pages_is_read_to_its_end(size):
    said = ["I keep bees.", "Yes.", "Yes.", "Yes.", "I play the oboe."]
    with running(type("Paged", (Full,), {"page_size": size})()) as url, driver(url) as system:
        system.add(ADA, conversation(*said))
        assert [memory.text for memory in system.memories(ADA)] == said


@pytest.mark.parametrize(
    ("pages", "message"),
    [
        ([{"memories": ["a"], "next_cursor": cursor} for cursor in "xyx"], "go in a circle"),
        ([{"memories": ["a"], "next_cursor": f"c{n}"} for n in range(101)], "no new memory"),
        ([{"memories": ["a"], "next_cursor": "x"}, {"error": "cursor expired"}], "cursor expired"),
        ([{"memories": ["a"], "next_cursor": "x"}, {"memories": ["b"], "total": 3}], "not the whole store"),
    ],
)
def test_pages_that_do_not_end_well_are_a_failed_call(pages, message):
    with (
        running(Full(), scripted("/memories", *map(fine, pages))) as url,
        driver(url) as system,
        pytest.raises(HookError, match=message),
    ):
        system.memories(ADA)


def test_a_first_page_in_another_spelling_is_never_the_whole_store():
    fields = [
        {"has_more": True},
        {"hasMore": 1, "next_cursor": None},
        {"next": "/memories?page=2"},
        {"nextPageToken": "abc"},
        {"next_offset": 2},
        {"cursor": "abc"},
        {"total": 3},
        {"count": "40"},
        {"page": 1, "total_pages": 2},
        {"truncated": True},
        {"last": False},
        {"meta": {"pagination": {"totalCount": 9}}},
        {"pageInfo": {"hasNextPage": True}},
        {"_links": {"next": {"href": "/2"}}},
    ]
    headers = [{"Link": '</2>; rel="next"'}, {"X-Total-Count": "3"}, {"Content-Range": "items 0-1/7"}]
    page = {"memories": ["a", "b"]}
    replies = [*(fine(page | more) for more in fields), *(fine(page, more) for more in headers)]
    with running(Full(), scripted("/memories", *replies)) as url, driver(url) as system:
        for _ in replies:
            with pytest.raises(HookError, match=r"not the whole store.*next_cursor"):
                system.memories(ADA)


def test_a_whole_listing_may_have_such_fields():
    fields = [
        {},
        {"total": 2, "count": 2, "next": None, "has_more": False, "page": 1, "pages": 1, "limit": 100},
        {"pageInfo": {"hasNextPage": False, "endCursor": "b"}},
        {"next_cursor": "b", "has_more": False},
        {"stats": {"total": 900}, "total_ms": 31},
    ]
    replies = [fine({"memories": ["a", "b"]} | more) for more in fields]
    with running(Full(), scripted("/memories", *replies)) as url, driver(url) as system:
        for _ in replies:
            assert len(system.memories(ADA)) == 2


@pytest.mark.parametrize(
    "opening",
    [
        b"HTTP/1.1 200 OK\r\nContent-Length: 9999999\r\n\r\n",
        b"HTTP/1.1 500 Oops\r\nContent-Length: 9999999\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nX-Padding: ",
    ],
    ids=["body", "error", "headers"],
)
def test_info_that_drips_times_out(monkeypatch, opening):
    monkeypatch.setattr("halu.adapters.http._INFO_SECONDS", 0.2)
    with (
        dripping(opening, b" ", threading.Event()) as url,
        pytest.raises(IncompleteError, match=r"/info gave no whole reply in 0\.2 s"),
    ):
        driver(url)


@pytest.mark.parametrize("hook", CALLS)
def test_any_other_reply_that_drips_times_out(hook):
    done = threading.Event()

    class Dripping(example.Handler):
        def do_POST(self):
            self.send_response(200)
            self.end_headers()
            while not done.wait(0.01):
                self.wfile.write(b" ")

    with running(Full(), Dripping) as url:
        host = Host(find_adapter("http", {"url": url}), Path("work"), {hook: 0.1})
        with closing(host), pytest.raises(HookError, match="took over") as raised:
            host.call(hook, as_answer, ADA, *CALLS[hook])
        done.set()
    assert raised.value.timed_out


def test_a_reply_that_breaks_off_is_no_empty_success():
    with (
        running(Full(), scripted("/add", (200, b"", {"Content-Length": 40}))) as url,
        driver(url) as system,
        pytest.raises(HookError, match="gave no reply"),
    ):
        system.add(ADA, conversation("I keep bees."))
