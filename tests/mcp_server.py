"""A small memory server made with the MCP SDK. Run as a script it serves stdio; `over_http` serves a loopback port."""

import json
import os
import socket
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

PAGE = 2


def build(rows, file=None):
    server = MCPServer("notes", version="1.2.3", log_level="CRITICAL")

    def own(user_id, ctx):
        owner = user_id or (ctx.headers or {}).get("x-user", "")
        return owner, [row for row in rows if row["owner"] == owner]

    @server.tool()
    def remember(content: str, ctx: Context, user_id: str = "", at: str = "") -> dict[str, Any]:
        if content == "over quota":
            raise ToolError("the quota is used up")
        if content == "softly refused":
            return {"error": "read-only today"}
        if content == "crash":
            print("out of disk space", file=sys.stderr, flush=True)
            os._exit(1)
        rows.append({"owner": own(user_id, ctx)[0], "key": len(rows), "memory": content, "at": at or None})
        if file:
            file.write_text(json.dumps(rows))
        return {"made": rows[-1:]}

    @server.tool()
    def recall(query: str, ctx: Context, user_id: str = "", limit: int = 10) -> str:
        if "forbidden" in query:
            raise ToolError("the index is rebuilding")
        asked = set(query.lower().strip("?").split())
        found = [row for row in own(user_id, ctx)[1] if asked & set(row["memory"].lower().strip(".").split())]
        return json.dumps({"data": {"hits": found[:limit]}, "took": 1})

    @server.tool(structured_output=False)
    def grep(needle: str, ctx: Context, user_id: str = ""):
        return [row["memory"] for row in own(user_id, ctx)[1] if needle in row["memory"].lower()]

    @server.tool()
    def everything(ctx: Context, user_id: str = "", start: int = 0) -> dict[str, Any]:
        held = own(user_id, ctx)[1]
        return {
            "rows": held[start : start + PAGE],
            "next": start + PAGE if start + PAGE < len(held) else None,
        }

    @server.tool()
    def erase(user_id: str) -> str:
        rows[:] = [row for row in rows if row["owner"] != user_id]
        return "done"

    return server


@contextmanager
def over_http(rows, key=None):
    """Yields the URL, and a function that stops the server early."""
    app = build(rows).streamable_http_app()

    async def guarded(scope, receive, send):
        if key and scope["type"] == "http" and dict(scope["headers"]).get(b"authorization") != key.encode():
            await send({"type": "http.response.start", "status": 401})
            await send({"type": "http.response.body"})
        else:
            await app(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(guarded, log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listening],), daemon=True)
        thread.start()

        def stop():
            server.should_exit = True
            thread.join(10)

        try:
            yield f"http://127.0.0.1:{listening.getsockname()[1]}/mcp", stop
        finally:
            stop()


if __name__ == "__main__":
    file = Path(sys.argv[1]) if sys.argv[1:] else None
    build(json.loads(file.read_text()) if file and file.exists() else [], file).run()
