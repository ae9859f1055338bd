"""One session with an MCP server, through the official SDK, for callers that do not await."""

import json
import os
import weakref
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import Any

from halu.adapters.commands import last_words
from halu.adapters.products.common import ProductError
from halu.files import well_formed
from halu.redaction import scrub

_PATIENCE = 120  # seconds for a server to say who it is. `npx` may have to download it first


@dataclass(frozen=True)
class Address:
    """A command with its environment, or a URL with its headers."""

    command: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)


class Connection:
    """The SDK's session lives on a thread of its own, as it must be opened and closed by one task."""

    def __init__(self, address: Address) -> None:
        from anyio.from_thread import start_blocking_portal

        with ExitStack() as stack:
            self._stderr = stack.enter_context(TemporaryFile("a+", encoding="utf-8"))
            self._refusal = ""
            self._portal = stack.enter_context(start_blocking_portal())
            try:
                self._client = stack.enter_context(
                    self._portal.wrap_async_context_manager(self._session(address))
                )
                self.schemas = self._portal.call(self._schemas)
            except Exception as error:
                raise ConnectionError(f"the MCP server did not answer: {self._explained(error)}") from error
            # Also at exit, since an instance whose call timed out is never closed.
            self.close = weakref.finalize(self, stack.pop_all().close)

    def describe(self) -> dict[str, Any]:
        server = self._client.server_info
        named = {"server": server.name, "version": server.version} if server else {}
        return named | {"protocol": self._client.protocol_version}

    def call(self, tool: str, arguments: dict[str, Any]) -> Any:
        """The structured result, or else what its texts hold."""
        sendable = json.loads(well_formed(json.dumps(arguments, ensure_ascii=False)))
        self._refusal = ""
        try:
            reply = self._portal.call(self._client.call_tool, tool, sendable)
        except Exception as error:
            raise ProductError(f"{tool} failed: {self._explained(error)}") from error
        texts = [block.text for block in reply.content if block.type == "text"]
        if reply.is_error:
            raise ProductError(f"{tool} failed: {' '.join(texts) or 'no reason was given'}")
        result = _result(reply.structured_content, texts)
        if isinstance(result, dict) and (result.get("error") or result.get("success") is False):
            raise ProductError(f"{tool} failed: {result.get('error') or result}")
        return result

    @asynccontextmanager
    async def _session(self, address: Address) -> AsyncIterator[Any]:
        import anyio
        import httpx2
        from mcp import Client
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        async def note_refusal(response: httpx2.Response) -> None:
            if response.request.method == "POST":  # the SDK's errors do not tell the status
                self._refusal = f" (HTTP {response.status_code})" if response.is_error else ""

        async with AsyncExitStack() as stack:
            if address.url:
                # A call has no deadline here: halu's own --timeout is the one that counts.
                http = httpx2.AsyncClient(
                    headers=address.headers,
                    timeout=httpx2.Timeout(None, connect=30),
                    event_hooks={"response": [note_refusal]},
                )
                transport = streamable_http_client(
                    address.url,
                    http_client=await stack.enter_async_context(http),
                    max_sse_event_size=None,
                    keep_open_on_network_error=True,
                )
            else:
                program, *arguments = address.command
                server = StdioServerParameters(command=program, args=arguments, env=os.environ | address.env)
                transport = stdio_client(server, errlog=self._stderr)
            deadline = stack.enter_context(anyio.fail_after(_PATIENCE))
            client = await stack.enter_async_context(Client(transport))
            deadline.deadline = float("inf")
            yield client

    async def _schemas(self) -> dict[str, dict[str, Any]]:
        pages = [await self._client.list_tools()]
        while pages[-1].next_cursor:
            pages.append(await self._client.list_tools(cursor=pages[-1].next_cursor))
        return {tool.name: tool.input_schema for page in pages for tool in page.tools}

    def _explained(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        return f"{scrub(str(error)).rstrip('.') or type(error).__name__}{self._refusal}.{last_words(self._stderr)}"


def _result(structured: Any, texts: list[str]) -> Any:
    if structured is None:
        parsed = list(map(_parsed, texts))
        return parsed[0] if len(parsed) == 1 else parsed
    # The Python SDK puts what is not an object under this key, and many tools return their JSON as a string.
    if (
        isinstance(structured, dict)
        and structured.keys() == {"result"}
        and isinstance(structured["result"], str)
    ):
        return _parsed(structured["result"])
    return structured


def _parsed(text: str) -> Any:
    try:
        value = json.loads(text)
    except ValueError:
        return text
    return value if isinstance(value, dict | list) else text
