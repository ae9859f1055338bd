"""What went wrong with a request. Servers agree on little, so both status and wording are read."""

import re
from enum import Enum, auto

from halu.errors import IncompleteError
from halu.records.usage import Usage
from halu.redaction import scrub
from halu.retries import wait_in


class Fault(Enum):
    # No request will work until the user acts.
    BAD_KEY = auto()
    NO_CREDIT = auto()
    NOT_FOUND = auto()
    # The same request may work later.
    UNREACHABLE = auto()
    RATE_LIMITED = auto()
    TIMED_OUT = auto()
    OUTAGE = auto()
    # The request may work when put another way.
    NO_TEMPERATURE = auto()
    NO_SYSTEM_ROLE = auto()
    NO_IMAGES = auto()
    NO_SUCH_FORMAT = auto()
    # A request about less, or about something else, may work.
    TOO_LONG = auto()
    CUT_OFF = auto()
    REFUSED = auto()
    REJECTED = auto()
    UNUSABLE = auto()


class LlmError(IncompleteError):
    """One call gave nothing usable. Others still may."""

    def __init__(self, fault: Fault, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.fault = fault
        self.retry_after = retry_after
        self.usage = Usage()  # what the call cost all the same


_WORDING = {
    Fault.NO_CREDIT: r"insufficient[_ ](quota|balance|credit|funds)|billing_|credit balance|out of credit"
    r"|(spend(ing)?|credit|cost|budget) (limit|cap)|(not enough|no|all available) credits"
    r"|budget.{0,20}(exceeded|exhausted|reached)|exceeded.{0,20}budget"
    # The same words also stand for a limit that passes within a minute.
    r"|^(?!.*(resource_exhausted|rate.?limit|per.?(min|sec)|(retry|again) (in|after) \d))"
    r".*(exceeded your current quota|\b(key|usage|monthly)('s)? (limit|quota))",
    Fault.BAD_KEY: r"(invalid|incorrect)[_ ]api[_ ]key|api[_ ]key[_ ](is )?(not valid|invalid)",
    Fault.TOO_LONG: r"context[_ ](length|size|window)"
    r"|(prompt|input|request|messages?) (is |are )?too (long|large)"
    r"|maximum (prompt|model) length|too many (input )?tokens|string_above_max_length"
    r"|(token count|(input|prompt) (length|tokens)|number of (input |prompt )?tokens).{0,60}"
    r"(exceed|(longer|greater|more) than|too (long|large))"
    r"|exceed.{0,40}(max\w* (\w+ ){0,3}(tokens|sequence length|input length)|(input |model's )token limit)"
    r"|reduce the length of|max_(model|seq)_len|`inputs`.{0,40}must (be <=|have less than)",
    Fault.REFUSED: r"content[_ ](filter|policy|management)|moderation|invalid_prompt",
    Fault.NO_TEMPERATURE: r"\btemperature\b",
    Fault.NO_SYSTEM_ROLE: r"\bsystem\W+(role|message|prompt|instruction)|\brole\b.{0,40}\bsystem\b"
    r"|developer instruction",
    Fault.NO_IMAGES: r"image(_url|s| inputs?)? (is|are) (not|only) supported|not a multimodal"
    r"|(not|n't|that) support (image|vision|multi-?modal)|unknown variant .image_url"
    r"|(at most|up to|more than|only|maximum of|limit of) (\d+|one|a single) image|too many image"
    r"|(number of images|image count|images per).{0,60}(exceed|limit|max)"
    r"|(exceed|max).{0,40}(number of images|image count|images per)",
    Fault.NO_SUCH_FORMAT: r"response[_ ]format|schema|json[_ ](mode|object)|structured output|grammar"
    r"|\btools?\b|tool_choice|function[_ ]call",
    Fault.NOT_FOUND: r"model_not_found|(unknown|invalid|no such) model|not a valid model"
    r"|\bmodel\b.{0,100}(not found|not exist)",
}
_FINISHED = ("stop", "tool_calls", "function_call")
_BROKEN_OFF = ("error", "abort", "aborted", "cancelled", "network_error", "insufficient_system_resource")


def error_of(status: int, body: object, retry_after: float | None) -> LlmError:
    """The error for a reply with this status, whose body is an OpenAI error object or anything else."""
    while isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body
    fields = body if isinstance(body, dict) else {"message": body}
    message = str(fields.get("message") or fields.get("detail") or "")
    words = " ".join(
        [*(str(fields.get(name) or "") for name in ("code", "type", "param", "status")), message]
    )
    if retry_after is None:  # Google gives it in the message, and again in `details`
        retry_after = wait_in(str(fields)[:10_000])
    fault = _fault(status, " ".join(words[:2000].lower().split()))
    # Servers repeat a bad key, whole or in part, so what they say about one is left out.
    said = "" if fault is Fault.BAD_KEY else excerpt(message)
    return LlmError(fault, f"HTTP {status}: {said}" if said else f"HTTP {status}", retry_after)


def failure_in(body: object, retry_after: float | None) -> LlmError | None:
    """The error in a reply with status 200: gateways send the status before they know how the request went."""
    if not isinstance(body, dict):
        return None
    problem, choices = body.get("error"), body.get("choices")
    if not choices:
        return error_of(_status_in(problem) or 400, body, retry_after) if problem else None
    choice = choices[0] if isinstance(choices, list) and isinstance(choices[0], dict) else {}
    reason = str(choice.get("finish_reason")).lower()
    problem = choice.get("error") or (None if reason in _FINISHED else problem)
    if not problem and reason not in _BROKEN_OFF:
        return None
    said = error_of(_status_in(problem) or 502, problem or f"finish_reason is {reason}", retry_after)
    # The request was taken, so its form is not at fault.
    telling = said.fault in (Fault.NO_CREDIT, Fault.RATE_LIMITED, Fault.TOO_LONG, Fault.REFUSED)
    return LlmError(said.fault if telling else Fault.OUTAGE, f"the reply broke off: {said}", said.retry_after)


def _status_in(problem: object) -> int | None:
    code = problem.get("code") if isinstance(problem, dict) else None
    return code if isinstance(code, int) and code >= 400 else None


def _fault(status: int, words: str) -> Fault:
    def worded_as(*faults: Fault) -> Fault | None:
        return next((fault for fault in faults if re.search(_WORDING[fault], words)), None)

    if fault := {401: Fault.BAD_KEY, 402: Fault.NO_CREDIT, 413: Fault.TOO_LONG}.get(status):
        return fault
    if status == 403:
        otherwise = Fault.RATE_LIMITED if re.search("rate.?limit", words) else Fault.BAD_KEY
        return worded_as(Fault.NO_CREDIT, Fault.REFUSED, Fault.NOT_FOUND) or otherwise
    if status in (404, 405) or status < 400:
        return worded_as(Fault.NOT_FOUND, Fault.NO_IMAGES, Fault.NO_SUCH_FORMAT) or Fault.NOT_FOUND
    if status == 429:
        if "request too large" in words:  # for the account's tokens a minute, so waiting cannot help
            return Fault.TOO_LONG
        return worded_as(Fault.NO_CREDIT) or Fault.RATE_LIMITED
    if status in (500, 501):  # what some local servers answer to a request that they cannot handle
        return (
            worded_as(Fault.TOO_LONG, Fault.NO_SYSTEM_ROLE, Fault.NO_IMAGES, Fault.NO_SUCH_FORMAT)
            or Fault.OUTAGE
        )
    if status in (408, 409) or status > 501:
        return Fault.OUTAGE
    return worded_as(*_WORDING) or Fault.REJECTED


def excerpt(text: str, length: int = 200) -> str:
    """A server's words, fit for a message: one short line with no secret and no control character."""
    line = scrub("".join(filter(str.isprintable, " ".join(text.split())[: 20 * length])))
    return line if len(line) <= length else f"{line[:length]}..."
