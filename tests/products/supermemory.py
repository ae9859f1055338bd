"""Supermemory. Every reply is checked against the SDK's types. Limits are from its docs and v4 schema."""

from importlib import import_module
from math import ceil

from products.hosted_server import NOW, PAGE, HostedServer, expect, new_id, route, shaped, user_lines

TIMES = {"createdAt": NOW, "updatedAt": NOW}


def typed(name, data):
    return shaped(getattr(import_module("supermemory.types"), name), data)


def fields(row):
    metadata = {"temporalContext": {"documentDate": row.time}} if row.time else {}
    flags = {"isLatest": not row.superseded, "isInference": False}
    return {"id": row.id, "memory": row.text, "metadata": metadata, "system": TIMES, **flags}


class Server(HostedServer):
    system, key_variable, scheme = "supermemory", "SUPERMEMORY_API_KEY", "Bearer"
    add_path, search_path = "POST .*/document", "/search"
    max_k = 100

    def __init__(self):
        super().__init__()
        self.forgotten = set()

    def memory(self, row):
        return fields(row) | {"isStatic": False, "isForgotten": row.text in self.forgotten, "version": 1}

    @route("GET", "/ns")
    def namespaces(self, request):
        pages = {"currentPage": 1, "totalItems": 0, "totalPages": 0}
        return typed("NamespaceList", {"namespaces": [], "pagination": pages})

    @route("POST", "/ns/{}/document")
    def add(self, request, user):
        expect(len(request.body["content"].encode()) <= 1_000_000, "a text may have 1 MB", 413)
        self.users.setdefault(user, [])
        id, body = new_id(), request.body
        self.queue(lambda: self.remember(user, user_lines(body["content"]), body.get("date"), id), id)
        return typed("DocumentRef", {"id": id, "status": "queued"})

    @route("GET", "/ns/{}/document/{}")
    def document(self, request, user, id):
        expect(request.query["include"] == "memories", "include is wrong")
        status = self.poll(id)
        # The text is indexed at once, and the memories trail.
        system = {
            "status": "failed" if status == "failed" else "done",
            "dreamingStatus": "dreaming" if status == "running" else "done",
        }
        memories = [self.memory(row) for row in self.users[user] if row.source == id]
        document = {"id": id, "type": "text", "metadata": {}, "system": system | TIMES, "memories": memories}
        return typed("Document", document)

    @route("POST", "/ns/{}/list/memories")
    def list_memories(self, request, user):
        expect(user in self.users, "no such namespace", 404)
        hidden = () if request.body.get("include", {}).get("forgotten") else self.forgotten
        rows = [self.memory(row) for row in self.users[user] if row.text not in hidden]
        page = int(request.query["page"])
        pages = {"currentPage": page, "totalItems": len(rows), "totalPages": ceil(len(rows) / PAGE)}
        rows = rows[(page - 1) * PAGE : page * PAGE]
        return typed("ListResponse", {"documents": [], "chunks": [], "memories": rows, "pagination": pages})

    @route("POST", "/ns/{}/search")
    def search(self, request, user):
        expect(user in self.users, "no such namespace", 404)
        body = request.body
        expect(1 <= body["limit"] <= self.max_k, "limit must be between 1 and 100")
        results = [
            fields(row) | {"similarity": 0.5} for row in self.nearest(user, body["query"], body["limit"])
        ]
        if body["searchMode"] == "hybrid":
            results.append(results[0] | {"memory": None, "chunk": "the raw text", "isLatest": False})
        return typed("SearchResponse", {"results": results, "searchTime": 1})

    @route("DELETE", "/ns/{}")
    def delete(self, request, user):
        expect(user in self.users, "no such namespace", 404)
        counts = {"deletedDocumentsCount": 1, "deletedMemoriesCount": len(self.users.pop(user))}
        return {"status": "deleted"} | typed("NamespaceDeletedDeleted", {"namespace": user, **counts})


SYSTEM, serve = Server.system, Server.serve
