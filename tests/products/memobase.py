"""Memobase. The SDK itself validates every reply, and faults come with status 200, as from its server."""

from products.hosted_server import NOW, HostedServer, expect, route

TIMES = {"created_at": NOW, "updated_at": NOW}


def ok(data=None):
    return {"data": data, "errno": 0, "errmsg": ""}


class Server(HostedServer):
    system, key_variable, scheme = "memobase", "MEMOBASE_API_KEY", "Bearer"
    add_path, search_path = "/blobs/insert", "/event_gist/search"
    prefix = "/api/v1"
    flags_superseded = keeps_time = False

    def __init__(self):
        super().__init__()
        self.idle = {}
        self.flushes = {}
        self.lookup_fault = None

    @route("POST", "/users")
    def add_user(self, request):
        expect(request.body["id"] not in self.users, "duplicate key", 500)
        self.users[request.body["id"]] = []
        return ok({"id": request.body["id"]})

    @route("GET", "/users/{}")
    def get_user(self, request, user):
        if self.lookup_fault:
            return {"data": None, "errno": 500, "errmsg": f"CODE 500; ERROR {self.lookup_fault}"}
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
        self.idle.setdefault(user, []).extend(one["content"] for one in messages if one["role"] == "user")
        return ok({"id": "blob"})

    @route("POST", "/users/buffer/{}/chat")
    def flush(self, request, user):
        said = self.idle.pop(user)
        self.flushes[user] = self.queue(lambda: self.remember(user, said))
        return ok([])

    @route("GET", "/users/buffer/capacity/{}/chat")
    def buffer(self, request, user):
        job = self.flushes[user]
        match request.query["status"]:
            case "idle":
                held = user in self.idle
            case "processing":
                held = self.poll(job) == "running"
            case _:
                held = self.jobs[job].status == "failed"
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
                "event_data": {"profile_delta": [], "event_tip": f"Summary\n- {row.text}"},
                **TIMES,
            }
            for row in reversed(self.users[user])
        ]
        return ok({"events": events[: int(request.query["topk"])]})

    @route("GET", "/users/event_gist/search/{}")
    def search(self, request, user):
        rows = self.nearest(user, request.query["query"], int(request.query["topk"]))
        return ok(
            {"gists": [{"id": row.id, "gist_data": {"content": f"- {row.text}"}, **TIMES} for row in rows]}
        )


SYSTEM, serve = Server.system, Server.serve
