"""Hindsight, with the limits and refusals of its server 1.2.0. Its client checks the shape of every reply."""

import re
from datetime import datetime

from products.hosted_server import NOW, PAGE, HostedServer, expect, new_id, route, user_lines

BANK = "/v1/default/banks/{}"
FEATURES = (
    "observations mcp worker bank_config_api bank_llm_health file_upload_api document_export_api "
    "document_import_api audit_log llm_trace store_document_text"
)
UNUSED = "bank_id operation scope trace_id span_id parent_span_id provider ended_at duration_ms error"


def page_of(rows, request):
    offset = int(request.query.get("offset", 0))
    return {"items": rows[offset : offset + PAGE], "total": len(rows), "limit": PAGE, "offset": offset}


class Server(HostedServer):
    system, key_variable, scheme = "hindsight", "HINDSIGHT_API_KEY", "Bearer"
    add_path, search_path = "POST .*/memories$", "/recall"
    flags_superseded = False
    max_k = 300

    def __init__(self):
        super().__init__()
        self.features = dict.fromkeys(FEATURES.split(), True)
        self.invalidated = set()
        self.model_calls = {}
        self.job_error = None  # with one, a failure is the job's. Without, it is that of the facts in it
        self._consolidations = {}
        self._cached_stats = {}

    def bank(self, user):
        expect(user in self.users, f"Bank '{user}' not found", 404)
        return self.users[user]

    def spend(self, user, model, **tokens):
        """Two calls start in each second, so that a time does not tell which have been read."""
        calls = self.model_calls.setdefault(user, [])
        counts = dict.fromkeys(("input", "output", "cached", "thoughts", "total")) | tokens
        call = {"id": new_id(), "model": model, "status": "success", "llm_info": {}, "metadata": {}}
        call |= {f"{name}_tokens": count for name, count in counts.items()} | dict.fromkeys(UNUSED.split())
        calls.insert(0, call | {"started_at": f"2031-01-02T03:04:{len(calls) // 2 % 60:02}+00:00"})

    def fields(self, row):
        return {"id": row.id, "text": row.text, "mentioned_at": row.time or NOW, "document_id": row.source}

    @route("GET", "/version")
    def version(self, request):
        return {"api_version": "1.2.0", "features": self.features}

    @route("PUT", BANK)
    def create(self, request, user):
        self.users.setdefault(user, [])
        traits = {"skepticism": 3, "literalism": 3, "empathy": 3}
        return {"bank_id": user, "name": user, "disposition": traits, "mission": ""}

    @route("POST", BANK + "/memories")
    def retain(self, request, user):
        [item] = request.body["items"]
        time = item.get("timestamp") or NOW
        expect(time == "unset" or datetime.fromisoformat(time), "Invalid timestamp", 422)

        def consolidate():
            self.spend(user, "large", input=300, output=20, thoughts=5)
            self.remember(
                user, user_lines(item["content"]), None if time == "unset" else time, item["document_id"]
            )

        self.spend(user, "large", input=700, output=30)
        self._consolidations[user] = self.queue(consolidate)
        return {"success": True, "bank_id": user, "items_count": 1, "async": False}

    @route("GET", BANK + "/stats")
    def stats(self, request, user):
        self.bank(user)
        if request.query.get("refresh") == "true" or user not in self._cached_stats:
            self._cached_stats[user] = self.poll(self._consolidations[user])
        status = self._cached_stats[user]
        totals = dict.fromkeys(("total_nodes", "total_links", "total_documents"), 0)
        tables = ("nodes_by_fact_type", "links_by_link_type", "links_by_fact_type", "links_breakdown")
        return {
            **totals,
            **{name: {} for name in tables},
            "bank_id": user,
            "pending_operations": 0,  # a job that has started is not among these
            "operations_by_status": {"processing": int(status == "running")},
            "pending_consolidation": int(not self.features["observations"]),  # then it never drains
            "failed_operations": int(status == "failed" and bool(self.job_error)),
            "failed_consolidation": int(status == "failed" and not self.job_error),
        }

    @route("GET", BANK + "/operations")
    def operations(self, request, user):
        job = {"id": new_id(), "task_type": "consolidation", "items_count": 0, "created_at": NOW}
        job |= {"status": "failed", "error_message": self.job_error}
        return {"bank_id": user, "total": 1, "limit": 20, "offset": 0, "operations": [job]}

    @route("GET", BANK + "/memories/list")
    def list_memories(self, request, user):
        wanted = request.query.get("state") == "invalidated"
        rows = [row for row in self.bank(user) if (row.text in self.invalidated) == wanted]
        return page_of([self.fields(row) for row in rows], request)

    @route("POST", BANK + "/memories/recall")
    def recall(self, request, user):
        words = re.findall(r"\w+", request.body["query"])
        expect(words, "query must contain at least one word character after normalization", 422)
        self.bank(user)
        self.spend(user, "embedder", input=7)
        results, budget = [], request.body["max_tokens"]
        for row in self.nearest(user, " ".join(words[:500]), self.max_k):
            if row.text not in self.invalidated and (budget := budget - len(row.text.split())) >= 0:
                results.append(self.fields(row))
        return {"results": results}

    @route("GET", BANK + "/llm-requests")
    def llm_requests(self, request, user):
        self.bank(user)
        expect(int(request.query["limit"]) <= 500, "limit is at most 500", 422)
        since = request.query.get("start_date", "")
        calls = [call for call in self.model_calls.get(user, ()) if call["started_at"] >= since]
        return {"bank_id": user, **page_of(calls, request)}

    @route("DELETE", BANK)
    def delete(self, request, user):
        self.users.pop(user, None)
        return {"success": True}


SYSTEM, serve = Server.system, Server.serve
