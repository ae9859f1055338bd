"""The MemOS cloud, after the client and reply models of MemoryOS 2.0.33, and the limits in its docs."""

from math import ceil

from products.hosted_server import PAGE, HostedServer, expect, route
from products.memos import is_preference, status_of


def ok(data):
    return {"code": 0, "message": "ok", "data": data}


def fault(code, message):
    return {"code": code, "message": message, "data": None}


def too_long(texts):
    """Of 40,000 tokens, for a tokenizer that needs one for each byte."""
    return sum(len(text.encode()) for text in texts) > 40_000


def kind_of(row):
    """Its view, the list that it comes in, and the field that has its text."""
    if is_preference(row):
        return "preference", "preference_detail_list", "preference"
    if row.text.startswith("Yesterday"):
        return "event", "event_detail_list", "event_value"
    if row.text.startswith("My name"):
        return "profile", "profile_detail_list", "memory"
    return "detail_factual", "memory_detail_list", "memory_value"


def lists(rows, request):
    data = {"memory_detail_list": [], "preference_detail_list": None}
    for row in rows:
        view, name, field = kind_of(row)
        if view in request.body.get("include_memory_view", ("detail_factual", "preference")):
            detail = {"id": row.id, field: row.text, "conversation_id": row.source, "status": status_of(row)}
            data[name] = [*(data.get(name) or ()), detail]
    return data


class Server(HostedServer):
    system, key_variable, scheme = "memos", "MEMOS_API_KEY", "Token"
    add_path, search_path = "/add/message", "/search/memory"
    more_options = {"cloud": True}
    keeps_time = False
    max_k = 25

    def reply(self, request, authorization):
        status, headers, body = super().reply(request, authorization)
        return (200, headers, fault(40132, body["message"])) if status == 401 else (status, headers, body)

    @route("POST", "/add/message")
    def add(self, request):
        body = request.body
        if too_long(message["content"] for message in body["messages"]):
            return fault(40305, "Input content exceeds token limit")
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
        return ok(lists(rows[(page - 1) * PAGE : page * PAGE], request) | paging)

    @route("POST", "/search/memory")
    def search(self, request):
        body = request.body
        if too_long([body["query"]]):
            return fault(40305, "Input content exceeds token limit")
        if max(body["memory_limit_number"], body["preference_limit_number"]) > self.max_k:
            return fault(40000, "Invalid request parameters")
        return ok(lists(self.nearest(body["user_id"], body["query"], body["memory_limit_number"]), request))

    @route("POST", "/delete/memory")
    def delete(self, request):
        del self.users[request.body["user_id"]]
        return ok({"success": True})


SYSTEM, serve = Server.system, Server.serve
