"""Letta. Replies are checked against the SDK's types. The agent keeps the user's home in its core block."""

from importlib import import_module

from products.hosted_server import NOW, PAGE, HostedServer, expect, new_id, route, shaped, user_lines


def typed(name, data):
    module, _, name = f"letta_client.types.{name}".rpartition(".")
    return shaped(getattr(import_module(module), name), data)


def after(items, request):
    ids = [item["id"] for item in items]
    start = ids.index(request.query["after"]) + 1 if "after" in request.query else 0
    return items[start : start + PAGE]


class Server(HostedServer):
    system, key_variable, scheme = "letta", "LETTA_API_KEY", "Bearer"
    add_path, search_path = "/messages/async", "/archival-memory/search"
    more_options = {"model": "test/small", "embedding": "test/embedder"}
    flags_superseded = keeps_time = False

    def __init__(self):
        super().__init__()
        self.agents = {}
        self.runs = {}
        self.out_of_steps = set()
        self.stop_reason = "end_turn"

    def user(self, agent):
        return self.agents[agent]["name"].removeprefix("halu-")

    @route("GET", "/v1/health/")
    def health(self, request):
        return typed("HealthResponse", {"status": "ok", "version": "0.16.8"})

    @route("POST", "/v1/agents/")
    def create(self, request):
        body, id = request.body, f"agent-{new_id()}"
        model = {"model": "small", "model_endpoint_type": "openai", "context_window": 32_000}
        self.agents[id] = {"id": id, "name": body["name"], "model": body["model"], "llm_config": model} | {
            "embedding": body.get("embedding"),
            "agent_type": "letta_v1_agent",
            "memory": {"blocks": []},
            "system": "",
            **{name: [] for name in ("blocks", "sources", "tags", "tools")},
        }
        self.users[self.user(id)] = []
        return typed("AgentState", self.agents[id])

    @route("GET", "/v1/agents/")
    def list_agents(self, request):
        return [agent for agent in self.agents.values() if request.query["name"] in agent["name"]]

    @route("DELETE", "/v1/agents/{}")
    def delete(self, request, agent):
        del self.users[self.user(agent)], self.agents[agent]
        return {}

    @route("POST", "/v1/agents/{}/messages/async")
    def send(self, request, agent):
        busy = any(self.jobs[run].status == "running" for run, owner in self.runs.items() if owner == agent)
        expect(not busy, "the agent is busy", 409)
        said = user_lines(request.body["messages"][0]["content"])
        steps = request.body.get("max_steps", 50)  # and it stores one fact a step
        run = self.queue(lambda: self.remember(self.user(agent), said[:steps]))
        if len(said) > steps:
            self.out_of_steps.add(run)
        self.runs[run] = agent
        return typed("agents.Run", {"id": run, "agent_id": agent, "status": "created"})

    @route("GET", "/v1/runs/{}")
    def run(self, request, id):
        status = {"running": "running", "done": "completed", "failed": "failed"}[self.poll(id)]
        reason = "max_steps" if id in self.out_of_steps else self.stop_reason
        reason = reason if status == "completed" else None
        return typed(
            "agents.Run", {"id": id, "agent_id": self.runs[id], "status": status, "stop_reason": reason}
        )

    @route("GET", "/v1/runs/{}/usage")
    def usage(self, request, id):
        return typed("runs.UsageRetrieveResponse", {"prompt_tokens": 700, "completion_tokens": 30})

    @route("GET", "/v1/agents/{}/core-memory/blocks")
    def blocks(self, request, agent):
        rows = self.users[self.user(agent)]
        homes = [row.text for row in rows if row.text.startswith("I live in") and not row.superseded]
        values = {"human": "\n".join(homes), "persona": "I keep what is worth remembering."}
        blocks = [{"id": f"block-{label}", "label": label, "value": value} for label, value in values.items()]
        return [typed("BlockResponse", block) for block in after(blocks, request)]

    @route("GET", "/v1/agents/{}/archival-memory")
    def passages(self, request, agent):
        passages = [
            {"id": row.id, "text": row.text, "created_at": NOW} for row in self.users[self.user(agent)]
        ]
        return [typed("Passage", passage) for passage in after(passages, request)]

    @route("GET", "/v1/agents/{}/archival-memory/search")
    def search(self, request, agent):
        rows = self.nearest(self.user(agent), request.query["query"], int(request.query["top_k"]))
        if not self.agents[agent]["embedding"]:
            rows = [row for row in rows if request.query["query"] in row.text]
        results = [{"id": row.id, "content": row.text, "timestamp": NOW} for row in rows]
        return typed("agents.PassageSearchResponse", {"count": len(rows), "results": results})


SYSTEM, serve = Server.system, Server.serve
