"""The client for every call to an LLM: plain text, or a pydantic model through instructor.

halu adapts to what a server takes. If a JSON schema is rejected or ignored, it tries a tool call and then JSON
in plain text, and keeps to what worked. The temperature is 0. If the server rejects `temperature`, the system
role or images, halu does without them.
"""

import json
import logging
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from halu.llm.endpoint import Endpoint, EndpointCall
from halu.llm.errors import Fault, LlmError
from halu.llm.images import text_only
from halu.llm.reply import Completion
from halu.llm.structured import MODES, Model, ask_for
from halu.llm.truncation import TruncationGuard
from halu.llm.usage import reported_tokens
from halu.records.usage import Tokens, Usage
from halu.retries import Waits
from halu.text.tokens import rough_tokens

Value = TypeVar("Value")
ChatMessage = dict[str, Any]

_SEARCHES = 3  # calls that may try every mode in vain before the mode is no longer what we blame


@dataclass(frozen=True)
class LlmReply(Generic[Value]):
    value: Value
    usage: Usage
    seconds: float  # of the request that was answered: no waits, no failed attempts


@dataclass
class _MeteredCall(EndpointCall):
    tokens: Counter[str] = field(default_factory=Counter)


class LlmClient:
    """One model on an OpenAI-compatible server. Thread-safe; it learns what that server does not take.

    Making one sends nothing. A call raises `LlmError` when it failed, and `UnavailableError` when
    every call will. Setting its `stop` event ends its waits and retries.
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        requests_per_minute: float | None = None,
    ) -> None:
        self.model = model
        self._endpoint = Endpoint(base_url, api_key, requests_per_minute)
        self._lock = threading.Lock()
        self._total = _MeteredCall()
        self._truncation = TruncationGuard(model)
        self._lacks: set[Fault] = set()
        self._modes: tuple[str, ...] = MODES
        self._searches_left = _SEARCHES  # zero as soon as a mode has worked

    def usage(self) -> Usage:
        """Running totals, unusable replies included."""
        with self._lock:
            return self._cost(self._total)

    def text(self, messages: list[ChatMessage], *, stop: threading.Event | None = None) -> LlmReply[str]:
        return self._metered(lambda call: self._send({"messages": messages}, call), stop)

    def structured(
        self,
        messages: list[ChatMessage],
        schema: type[Model],
        *,
        corrections: int = 0,
        stop: threading.Event | None = None,
    ) -> LlmReply[Model]:
        """The reply as `schema`. The model is shown an invalid one and its faults, up to `corrections` times."""
        return self._metered(lambda call: self._send_in_any_mode(messages, schema, corrections, call), stop)

    def _cost(self, call: _MeteredCall) -> Usage:
        tokens = {self.model: Tokens(**call.tokens)} if call.tokens else {}
        return Usage(tokens=tokens, wait_seconds=call.waits.seconds)

    def _metered(
        self, send: Callable[[_MeteredCall], Value], stop: threading.Event | None
    ) -> LlmReply[Value]:
        call = _MeteredCall(Waits(stop or threading.Event()))
        try:
            return LlmReply(send(call), self._cost(call), call.seconds)
        except LlmError as error:
            error.usage = self._cost(call)
            raise
        finally:
            with self._lock:
                self._total.tokens.update(call.tokens)
                self._total.waits.seconds += call.waits.seconds

    def _send_in_any_mode(
        self, messages: list[ChatMessage], schema: type[Model], corrections: int, call: _MeteredCall
    ) -> Model:
        searching = self._searches_left > 0
        errors: list[LlmError] = []
        for mode in self._modes:
            # A corrected reply would settle us on a mode that the server ignores, and double every call.
            allowed = 0 if searching and mode != MODES[-1] else corrections
            try:
                value = ask_for(schema, messages, lambda request: self._send(request, call), mode, allowed)
            except LlmError as error:
                # Some servers ignore a format that they lack, or reject it without saying why.
                suspect = searching and error.fault in (Fault.UNUSABLE, Fault.REJECTED)
                if error.fault is not Fault.NO_SUCH_FORMAT and not suspect:
                    raise
                errors.append(error)
            else:
                self._settle_on(mode)
                return value
        with self._lock:
            self._searches_left -= any(error.fault is Fault.UNUSABLE for error in errors)
        raise next((error for error in errors if error.fault is Fault.UNUSABLE), errors[-1])

    def _settle_on(self, mode: str) -> None:
        with self._lock:
            if self._modes == MODES:
                self._modes = MODES[MODES.index(mode) :]
            self._searches_left = 0

    def _send(self, request: dict[str, Any], call: _MeteredCall) -> str:
        def paid_for(messages: list[ChatMessage]) -> Any:
            sent = request | {"messages": messages}
            body = self._post(sent, call)
            call.tokens.update((reported_tokens(body) or _guessed_tokens(sent, body)).model_dump())
            return body

        self._truncation.before(request["messages"])
        body = paid_for(request["messages"])
        seconds = call.seconds
        self._truncation.after(request["messages"], body, paid_for)
        call.seconds = seconds
        return self._endpoint.without_key(Completion.parse(body).whole_text())

    def _post(self, request: dict[str, Any], call: EndpointCall) -> Any:
        while True:
            lacks = set(self._lacks)
            adapted = {**request, "model": self.model}
            if Fault.NO_TEMPERATURE not in lacks:
                adapted["temperature"] = 0
            if Fault.NO_IMAGES in lacks:
                adapted["messages"] = text_only(adapted["messages"])
            if Fault.NO_SYSTEM_ROLE in lacks:
                adapted["messages"] = _without_system_role(adapted["messages"])
            try:
                return self._endpoint.post(adapted, call)
            except LlmError as error:
                if error.fault in lacks:  # not the cause after all: some errors repeat the whole request
                    raise LlmError(Fault.REJECTED, str(error)) from None
                if error.fault not in (Fault.NO_TEMPERATURE, Fault.NO_SYSTEM_ROLE, Fault.NO_IMAGES):
                    raise
                if error.fault is Fault.NO_IMAGES and text_only(request["messages"]) == request["messages"]:
                    raise LlmError(Fault.REJECTED, str(error)) from None
                with self._lock:
                    if error.fault is Fault.NO_IMAGES and error.fault not in self._lacks:
                        logging.getLogger("halu").warning(
                            "%s takes no images, or not so many, so it gets the text alone (%s).",
                            self.model,
                            error,
                        )
                    self._lacks = self._lacks | {error.fault}


def _without_system_role(messages: list[ChatMessage]) -> list[ChatMessage]:
    if len(messages) < 2 or messages[0]["role"] != "system":
        return messages
    system, first, *rest = messages
    if isinstance(first["content"], list):
        opening, *images = first["content"]
        joined = opening | {"text": f"{system['content']}\n\n{opening['text']}"}
        return [{**first, "content": [joined, *images]}, *rest]
    return [{**first, "content": f"{system['content']}\n\n{first['content']}"}, *rest]


def _guessed_tokens(request: dict[str, Any], body: Any) -> Tokens:
    """For a server that gives no count, so that a budget still holds."""
    request = request | {"messages": text_only(request["messages"])}
    sent, received = (rough_tokens(json.dumps(value, ensure_ascii=False)) for value in (request, body))
    return Tokens(input=sent, output=received)
