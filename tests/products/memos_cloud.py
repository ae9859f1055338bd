"""The MemOS cloud, after the client and reply models of MemoryOS 2.0.33."""

from math import ceil

from products.hosted_server import PAGE, HostedServer, expect, route
from products.memos import is_preference, status_of


def ok(data):
    return {"code": 0, "message": "ok", "data": data}


def lists(rows):
    def detail(row, field):
        return {"id": row.id, field: row.text, "conversation_id": row.source, "status": status_of(row)}

    return {
        "memory_detail_list": [detail(row, "memory_value") for row in rows if not is_preference(row)],
        "preference_detail_list": [detail(row, "preference") for row in rows if is_preference(row)] or None,
    }


class Server(HostedServer):
    system, key_variable, scheme = "memos", "MEMOS_API_KEY", "Token"
    add_path, search_path = "/add/message", "/search/memory"
    more_options = {"cloud": True}
    keeps_time = False

    def __init__(self):
        super().__init__()
        self.out_of_quota = False

    @route("POST", "/add/message")
    def add(self, request):
        body = request.body
        said = [message["content"] for message in body["messages"] if message["role"] == "user"]
        task = self.queue(lambda: self.remember(body["user_id"], said, source=body["conversation_id"]))
        return ok({"success": True, "task_id": task, "status": "running"})

    @route("POST", "/get/status")
    def status(self, request):
        status = self.poll(request.body["task_id"])
        return ok({"task_id": request.body["task_id"], "status": status.replace("done", "completed")})

    @route("POST", "/get/memory")
    def get_memory(self, request):
        expect(request.body["size"] <= 50, "size is too large")
        rows, page = self.users.get(request.body["user_id"], []), request.body["page"]
        paging = {"total": len(rows), "size": PAGE, "current": page, "pages": ceil(len(rows) / PAGE)}
        return ok(lists(rows[(page - 1) * PAGE : page * PAGE]) | paging)

    @route("POST", "/search/memory")
    def search(self, request):
        if self.out_of_quota:
            return {"code": 40300, "message": "out of quota", "data": None}
        body = request.body
        return ok(lists(self.nearest(body["user_id"], body["query"], body["memory_limit_number"])))

    @route("POST", "/delete/memory")
    def delete(self, request):
        del self.users[request.body["user_id"]]
        return ok({"success": True})


SYSTEM, serve = Server.system, Server.serve
