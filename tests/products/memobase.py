"""Memobase. The SDK itself validates every reply, and faults come with status 200, as from its server."""

import re

from products.hosted_server import NOW, HostedServer, expect, route

TIMES = {"created_at": NOW, "updated_at": NOW}


def ok(data=None):
    return {"data": data, "errno": 0, "errmsg": ""}


def fault(message):
    return {"data": None, "errno": 500, "errmsg": f"CODE 500; ERROR {message}"}


def has_special_token(text):
    return re.search(r"<\|endof(text|prompt)\|>", text)


def line(row):
    return f"- {row.text} // info"


class Server(HostedServer):
    system, key_variable, scheme = "memobase", "MEMOBASE_API_KEY", "Bearer"
    add_path, search_path = "/blobs/insert", "/event_gist/search"
    prefix = "/api/v1"
    flags_superseded = keeps_time = False

    def __init__(self):
        super().__init__()
        self.idle = {}
        self.flushes = {}
        self.failed = {}  # buffers by user, which stay failed
        self.lookup_fault = None
        self.embedder_fails = False
        self.unembedded = set()

    def store(self, user, said):
        known = len(self.users[user])
        self.remember(user, said)
        if self.embedder_fails:
            self.unembedded |= {row.id for row in self.users[user][known:]}

    @route("GET", "/healthcheck")
    def health(self, request):
        return ok()

    @route("POST", "/users")
    def add_user(self, request):
        expect(request.body["id"] not in self.users, "duplicate key", 500)
        self.users[request.body["id"]] = []
        return ok({"id": request.body["id"]})

    @route("GET", "/users/{}")
    def get_user(self, request, user):
        if self.lookup_fault:
            return fault(self.lookup_fault)
        if user not in self.users:
            return {"data": None, "errno": 404, "errmsg": f"CODE 404; ERROR User {user} not found"}
        return ok({"data": None, **TIMES})

    @route("DELETE", "/users/{}")
    def delete_user(self, request, user):
        del self.users[user]
        return ok()

    @route("POST", "/blobs/insert/{}")
    def insert(self, request, user):
        messages = request.body["blob_data"]["messages"]
        expect(request.query["wait_process"] == "True", "the flush would miss this blob")
        expect(sum(len(message["content"].encode()) for message in messages) <= 16_384, "it would be cut")
        if has_special_token(str(messages)):
            return fault("Encountered text corresponding to disallowed special token")
        said = (
            one["content"]
            for one in messages
            if one["role"] == "user" and one["alias"] not in ("tool", "system")
        )
        self.idle.setdefault(user, []).extend(said)
        return ok({"id": "blob"})

    @route("POST", "/users/buffer/{}/chat")
    def flush(self, request, user):
        said = self.idle.pop(user)
        self.flushes[user] = self.queue(lambda: self.store(user, said))
        if self.jobs_fail:
            self.failed.setdefault(user, []).append(self.flushes[user])
        return ok([])

    @route("GET", "/users/buffer/capacity/{}/chat")
    def buffer(self, request, user):
        job = self.flushes.get(user)
        match request.query["status"]:
            case "idle":
                held = user in self.idle
            case "processing":
                held = self.poll(job) == "running"
            case _:
                return ok({"ids": self.failed.get(user, [])})
        return ok({"ids": [job] if held else []})

    @route("GET", "/users/profile/{}")
    def profile(self, request, user):
        homes = [row for row in self.users[user] if row.text.startswith("I live in") and not row.superseded]
        slot = {"attributes": {"topic": "basic_info", "sub_topic": "home"}, **TIMES}
        return ok({"profiles": [{"id": row.id, "content": row.text, **slot} for row in homes]})

    @route("GET", "/users/event/{}")
    def events(self, request, user):
        events = [
            {
                "id": row.id,
                "event_data": {"profile_delta": [], "event_tip": f"Summary\n{line(row)}"},
                **TIMES,
            }
            for row in self.users[user][::-1]
        ]
        return ok({"events": events[: int(request.query["topk"])]})

    @route("GET", "/users/event_gist/search/{}")
    def search(self, request, user):
        if has_special_token(query := request.query["query"]):
            return fault("Encountered text corresponding to disallowed special token")
        rows = [row for row in self.nearest(user, query, None) if row.id not in self.unembedded]
        gists = [{"id": row.id, "gist_data": {"content": line(row)}, **TIMES} for row in rows]
        return ok({"gists": gists[: int(request.query["topk"])]})


SYSTEM, serve = Server.system, Server.serve
