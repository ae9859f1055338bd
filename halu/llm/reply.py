"""Reading a chat completion from servers that follow OpenAI's format only loosely."""

import json
import re
from dataclasses import dataclass
from typing import Any, Self

from halu.files import well_formed
from halu.llm.errors import Fault, LlmError, excerpt

_THINKING = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)


@dataclass(frozen=True)
class Completion:
    text: str  # the arguments of the tool call if there is one, else the content
    finish_reason: str | None
    refusal: str | None

    @classmethod
    def parse(cls, body: Any) -> Self:
        try:
            choice = body["choices"][0]
            message = choice["message"]
            calls = message.get("tool_calls")
            call = calls[0]["function"] if calls else message.get("function_call")
            text = _arguments(call["arguments"]) if call else _content(message.get("content") or "")
            return cls(well_formed(text), choice.get("finish_reason"), message.get("refusal"))
        except (LookupError, TypeError, AttributeError):
            raise LlmError(
                Fault.UNUSABLE, f"the reply is not a chat completion: {excerpt(str(body), 80)}"
            ) from None

    def whole_text(self) -> str:
        """The text, unless the model declined or did not get to the end."""
        if self.refusal or self.finish_reason == "content_filter":
            raise LlmError(
                Fault.REFUSED, f"the model refused: {excerpt(str(self.refusal or 'content filter'))}"
            )
        if self.finish_reason in ("length", "model_length", "max_tokens"):
            raise LlmError(Fault.CUT_OFF, "the reply was cut off at the model's length limit")
        if not self.text:
            raise LlmError(Fault.UNUSABLE, "the reply is empty")
        return self.text


def _arguments(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _content(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    # In a JSON reply, such a tag is part of a quotation and ends no thinking.
    is_json = content.lstrip().startswith(("{", "```"))
    return str(content if is_json else _THINKING.sub("", content)).strip()


def json_in(text: str) -> str | None:
    """The JSON in a reply, without the prose around it, and without keys that were given two values."""
    from instructor.utils import extract_json_from_codeblock

    try:
        return json.dumps(json.loads(extract_json_from_codeblock(text), object_pairs_hook=_unambiguous))
    except (ValueError, RecursionError):
        return None


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    last = dict(pairs)
    disputed = {key for key, value in pairs if value is not last[key] and value != last[key]}
    return {key: value for key, value in last.items() if key not in disputed}
