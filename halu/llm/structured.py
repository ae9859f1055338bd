"""A reply as a pydantic model. instructor writes the request, validates the reply, and asks for corrections."""

import logging
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError
from tenacity import Retrying, retry_if_exception, stop_after_attempt

from halu.errors import first_problem
from halu.llm.errors import Fault, LlmError, excerpt
from halu.llm.reply import json_in

if TYPE_CHECKING:
    from openai.types.chat import ChatCompletion

Model = TypeVar("Model", bound=BaseModel)

# instructor's ways to ask for JSON, from the one that binds the model most to the one that any server takes.
MODES = ("JSON_SCHEMA", "TOOLS", "MD_JSON")
_FIRST_IMPORT = threading.Lock()  # threads that import a package together can see it half made


def ask_for(
    schema: type[Model],
    messages: list[dict[str, Any]],
    send: Callable[[dict[str, Any]], str],
    mode: str,
    corrections: int,
) -> Model:
    """`send` takes a request and gives the reply's text. Up to `corrections` invalid replies are sent back."""
    with _FIRST_IMPORT:
        import instructor.core
        import instructor.utils

    # It logs each failure as an error. We raise them, and most are then dealt with.
    logging.getLogger("instructor.v2.retry").setLevel(logging.CRITICAL)
    text = ""

    def create(**request: Any) -> "ChatCompletion":
        nonlocal text
        text = send(request)
        found = json_in(text)
        return _completion(found or text, tool=schema.__name__ if found and mode == "TOOLS" else None)

    def explained(error: BaseException) -> BaseException:
        if isinstance(error, ValueError | instructor.core.ResponseParsingError) and text:
            if not json_in(text):
                return LlmError(Fault.UNUSABLE, f"the reply is not JSON: {excerpt(text, 80)}")
            if isinstance(error, ValidationError):
                problem = excerpt(first_problem(error))
                return LlmError(Fault.UNUSABLE, f"the reply does not fit the schema: {problem}")
        return error

    attempts = Retrying(
        retry=retry_if_exception(lambda error: _fault_of(explained(error)) is Fault.UNUSABLE),
        stop=stop_after_attempt(1 + corrections),
        reraise=True,
    )
    ask: Any = instructor.patch(create=create, mode=instructor.Mode[mode])
    try:
        value: Model = ask(response_model=schema, messages=[dict(m) for m in messages], max_retries=attempts)
    except instructor.core.InstructorRetryException as failure:
        cause = failure.__cause__ or failure
        # Some servers do not take their own reply back. That says nothing about the format.
        if failure.failed_attempts and _fault_of(cause) in (Fault.REJECTED, Fault.NO_SUCH_FORMAT):
            cause = failure.failed_attempts[-1].exception
        raise explained(cause) from None
    return value


def _fault_of(error: BaseException) -> Fault | None:
    return error.fault if isinstance(error, LlmError) else None


def _completion(text: str, tool: str | None) -> "ChatCompletion":
    """The text where instructor looks for it, since servers put it in either place whatever was asked."""
    from openai.types.chat import ChatCompletion

    call = {"id": "call00001", "type": "function", "function": {"name": tool, "arguments": text}}
    message = {"role": "assistant", **({"tool_calls": [call]} if tool else {"content": text})}
    choice = {"index": 0, "finish_reason": "stop", "message": message}
    # Tokens are already counted. But given no count, instructor spends seconds importing other SDKs.
    usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
    return ChatCompletion.model_validate(
        {
            "id": "",
            "object": "chat.completion",
            "created": 0,
            "model": "",
            "choices": [choice],
            "usage": usage,
        }
    )
