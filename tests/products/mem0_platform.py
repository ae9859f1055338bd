"""The Mem0 platform. Its SDK does not type replies, so these follow its docstrings and the API description."""

from datetime import UTC, datetime

from products.hosted_server import NOW, PAGE, HostedServer, expect, new_id, route


class Server(HostedServer):
    system, key_variable, scheme = "mem0-platform", "MEM0_API_KEY", "Token"
    add_path, search_path = "/memories/add", "/memories/search"
    max_k = 1000

    @route("GET", "/v1/ping/")
    def ping(self, request):
        return {"org_id": "org", "project_id": "project", "user_email": "ada@example.com"}

    @route("POST", "/v3/memories/add/")
    def add(self, request):
        body = request.body
        expect(all(message["role"] in ("user", "assistant") for message in body["messages"]), "bad role")
        said = [message["content"] for message in body["messages"] if message["role"] == "user"]
        time = datetime.fromtimestamp(body["timestamp"], UTC).isoformat() if "timestamp" in body else NOW

        def work():
            self.remember(body["user_id"], said, time, body["metadata"])

        if body.get("infer") is False:
            work()
            return {"results": [{"id": new_id(), "event": "ADD"} for _ in said]}
        return {"status": "PENDING", "event_id": self.queue(work)}

    @route("GET", "/v1/event/{}/")
    def event(self, request, id):
        return {
            "id": id,
            "status": {"running": "RUNNING", "done": "SUCCEEDED", "failed": "FAILED"}[self.poll(id)],
        }

    @route("POST", "/v3/memories/")
    def get_all(self, request):
        page, size = int(request.query["page"]), int(request.query["page_size"])
        expect(size <= 200, "page_size is too large")
        size = min(size, PAGE)
        rows = self.users.get(request.body["filters"]["user_id"], [])
        return {
            "count": len(rows),
            "next": f"?page={page + 1}" if page * size < len(rows) else None,
            "previous": None,
            "results": [listed(row) for row in rows[(page - 1) * size : page * size]],
        }

    @route("POST", "/v3/memories/search/")
    def search(self, request):
        body = request.body
        expect(body["query"] and 1 <= body["top_k"] <= self.max_k, "query or top_k is out of range")
        rows = self.nearest(body["filters"]["user_id"], body["query"], body["top_k"])
        return {"results": [memory(row) for row in rows if not (row.superseded and body.get("latest_only"))]}

    @route("DELETE", "/v1/memories/")
    def delete_all(self, request):
        return {"message": "queued", "event_id": self.queue(lambda: self.users.pop(request.query["user_id"]))}


def memory(row):
    return {"id": row.id, "memory": row.text, "created_at": row.time, "metadata": row.source}


def listed(row):
    """A search result does not say that it was superseded."""
    return memory(row) | {"replaced_by": "a-newer-one" if row.superseded else None}


SYSTEM, serve = Server.system, Server.serve
