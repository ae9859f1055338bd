"""Zep Cloud. Every reply is checked against the SDK's types."""

from importlib import import_module

from products.hosted_server import NOW, PAGE, HostedServer, expect, new_id, route, shaped


def typed(name, data):
    return shaped(getattr(import_module("zep_cloud"), name), data)


def page(name, items, request, most, size=PAGE):
    asked = int(request.query["page_size"])
    expect(1 <= asked <= most, "page_size is out of range")
    start = int(request.query.get("cursor", 0))
    end = start + min(asked, size)
    return typed(name, {"items": items[start:end], "next_cursor": str(end) if end < len(items) else None})


class Server(HostedServer):
    system, key_variable, scheme = "zep", "ZEP_API_KEY", "Api-Key"
    add_path, search_path = "POST /threads/.*/messages", "/search/edges"

    def __init__(self):
        super().__init__()
        self.accounts = {}  # by Zep's own id
        self.threads = {}
        self.failure = "failed"
        self.ends = {}  # invalid_at, by fact

    def owner(self, graph):
        return next(user["user_id"] for user in self.accounts.values() if user["graph_uuid"] == graph)

    def edge(self, row):
        edge = {"uuid": row.id, "fact": row.text, "created_at": NOW, "episode_uuids": [row.source or row.id]}
        expired = NOW if row.superseded else None
        return edge | {"valid_at": row.time, "expired_at": expired, "invalid_at": self.ends.get(row.text)}

    @route("POST", "/users")
    def create_user(self, request):
        expect(request.body["user_id"] not in self.users, "user_id is taken", 409)
        self.users[request.body["user_id"]] = []
        id = new_id()
        account = self.accounts[id] = request.body | {"uuid": id, "graph_uuid": new_id()}
        return typed("User", account)

    @route("POST", "/users/list")
    def list_users(self, request):
        return page("UserPage", list(self.accounts.values()), request, 100)

    @route("POST", "/users/lookup")
    def lookup(self, request):
        found = [user for user in self.accounts.values() if user["user_id"] == request.body["user_id"]]
        expect(found, "not found", 404)
        return typed("User", found[0])

    @route("DELETE", "/users/{}")
    def delete_user(self, request, id):
        task = self.queue(lambda: self.users.pop(self.accounts.pop(id)["user_id"]))
        return typed("UserDeleteResult", {"task": {"uuid": task, "status": "pending"}})

    @route("POST", "/threads")
    def create_thread(self, request):
        self.threads[id := new_id()] = (self.accounts[request.body["user_uuid"]]["user_id"], [])
        return typed("Thread", {"uuid": id, **request.body})

    @route("POST", "/threads/{}/messages")
    def add_messages(self, request, thread):
        user, episodes = self.threads[thread]
        messages = request.body["messages"]
        expect(len(messages) <= 30 and all(len(one["content"]) <= 4096 for one in messages), "too large", 413)

        def work():
            for message in messages:
                episodes.append(new_id())
                if typed("AddMessage", message)["role"] == "user":
                    self.remember(user, [message["content"]], message.get("reference_time"), episodes[-1])

        return typed("AddMessagesResult", {"task": {"uuid": self.queue(work), "status": "pending"}})

    @route("GET", "/tasks/{}")
    def task(self, request, id):
        status = {"running": "processing", "done": "succeeded", "failed": self.failure}[self.poll(id)]
        error = {"message": "extraction broke"} if status == self.failure else None
        return typed("Task", {"uuid": id, "status": status, "error": error})

    @route("GET", "/threads/{}/episodes")
    def episodes(self, request, thread):
        return page("EpisodePage", [{"uuid": id} for id in self.threads[thread][1]], request, 100)

    @route("POST", "/graphs/{}/edges/list")
    def edges(self, request, graph):
        wanted = request.body.get("filters", {}).get("episode_uuids")
        rows = [row for row in self.users[self.owner(graph)] if not wanted or row.source in wanted]
        return page("EdgePage", [*map(self.edge, rows)], request, 100)

    @route("POST", "/graphs/{}/search/edges")
    def search(self, request, graph):
        expect(len(request.body["query"]) <= 400, "the query is too long")
        rows = self.nearest(self.owner(graph), request.body["query"], None)
        return page("EdgePage", [*map(self.edge, rows)], request, 50, size=50)


SYSTEM, serve = Server.system, Server.serve
