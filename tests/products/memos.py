"""A MemOS server, after the request models and handlers of MemoryOS 2.0.33, as it behaves on PostgreSQL."""

import json

from products.hosted_server import NOW, HostedServer, expect, route


def ok(data):
    return {"code": 200, "message": "ok", "data": data}


def is_preference(row):
    return row.text.startswith("I like")


def status_of(row):
    return "archived" if row.superseded else "activated"


class Server(HostedServer):
    system, key_variable, scheme = "memos", "MEMOS_API_KEY", "Bearer"
    add_path, search_path = "/product/add", "/product/search"

    def __init__(self):
        super().__init__()
        self.tasks = {}
        self.deletes_fail = self.llm_fails = self.embedder_fails = False

    def grouped(self, cube, rows):
        memories = {"text_mem": [], "pref_mem": []}
        for rank, row in enumerate(rows):
            metadata = {
                "memory_type": "PreferenceMemory" if is_preference(row) else "UserMemory",
                "status": status_of(row),
                "session_id": row.source,
                "created_at": NOW,
                "relativity": 1 / (1 + rank),
                "sources": [json.dumps({"type": "chat", "role": "user", "chat_time": row.time})],
            }
            kind = "pref_mem" if is_preference(row) else "text_mem"
            memories[kind].append({"id": row.id, "memory": row.text, "metadata": metadata})
        return {kind: [{"cube_id": cube, "memories": rows}] for kind, rows in memories.items()}

    def learn(self, user, messages, session):
        for message in messages:
            if message["role"] == "user":
                self.remember(user, [message["content"]], message.get("chat_time"), session)

    @route("GET", "/health")
    def health(self, request):
        return {"status": "healthy", "service": "memos", "version": "1.0.1"}

    @route("POST", "/product/add")
    def add(self, request):
        body = request.body
        expect(body["async_mode"] == "sync", "the add would be queued")
        [cube] = body["writable_cube_ids"]
        messages = [] if self.embedder_fails else body["messages"]
        if self.llm_fails:
            raw = "".join(
                f"{one['role']}: [{one.get('chat_time', NOW)}]: {one['content']}\n" for one in messages
            )
            messages = [{"role": "user", "content": raw}]
        task = self.queue(lambda: self.learn(cube, messages, body["session_id"]), body["task_id"])
        self.tasks.setdefault(body["user_id"], []).append(task)
        return ok([{"memory": one["content"]} for one in messages if one["role"] == "user"])

    @route("GET", "/product/scheduler/status")
    def status(self, request):
        tasks = self.tasks.get(request.query["user_id"], [])
        if task := request.query.get("task_id"):
            expect(task in tasks, "task not found", 404)
            tasks = [task]
        names = {"running": "in_progress", "done": "completed", "failed": "failed"}
        return ok([{"task_id": task, "status": names[self.poll(task)]} for task in tasks])

    @route("POST", "/product/get_memory")
    def get_memory(self, request):
        cube = request.body["mem_cube_id"]
        data = self.grouped(cube, self.users.get(cube, []))
        facts = data["text_mem"][0]["memories"]
        facts += data["pref_mem"][0]["memories"]
        data["pref_mem"][0]["memories"] = list(facts)
        facts += [row | {"id": "cached", "metadata": {"memory_type": "WorkingMemory"}} for row in facts[-1:]]
        return ok(data)

    @route("POST", "/product/search")
    def search(self, request):
        [cube] = request.body["readable_cube_ids"]
        expect(request.body["top_k"] >= 1, "top_k is out of range", 422)
        data = self.grouped(
            cube, [] if self.embedder_fails else self.nearest(cube, request.body["query"], None)
        )
        del data["text_mem"][0]["memories"][request.body["top_k"] :]
        return ok(data)

    @route("POST", "/product/delete_memory")
    def delete(self, request):
        expect(request.body["writable_cube_ids"] == [request.body["user_id"]], "another's cube")
        if not self.deletes_fail:
            del self.users[request.body["user_id"]]
        return ok({"status": "failure"})  # in either case


SYSTEM, serve = Server.system, Server.serve
