"""LongMemEval-V2's scorer specifications: `name|key=value|key=value`."""

import json
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from halu.errors import first_problem, suggest

Name = Literal[
    "norm_phrase_set_match",
    "norm_phrase_set_match_ordered",
    "mc_choice_match",
    "mc_choice_set_match",
    "llm_abstention_checker",
    "llm_gotchas_checker",
]
NAMES: tuple[Name, ...] = get_args(Name)
_NOTHING = ("none", "null")


def _separators(text: Any) -> Any:
    if text.lower() in _NOTHING:
        return ()
    return json.loads(text) if text.startswith("[") and text.endswith("]") else tuple("".join(text.split()))


Switch = Annotated[bool, BeforeValidator(lambda text: False if text.lower() in _NOTHING else text)]


class ScorerSpec(BaseModel):
    """Options that no rule here reads, such as those of the official judge's endpoint, are ignored."""

    model_config = ConfigDict(frozen=True)

    name: Name
    lower: Switch = True
    normalize_hyphen: Switch = True
    strip_punct: Switch = True
    require_non_empty: Switch = True
    separators: Annotated[tuple[str, ...], BeforeValidator(_separators)] = (",", ";")
    strip_chars: Annotated[str, BeforeValidator(lambda text: "" if text.lower() in _NOTHING else text)] = "."


def is_spec(scorer: str | None) -> bool:
    return (scorer or "").partition("|")[0].strip() in NAMES


def parse_spec(text: str) -> ScorerSpec:
    """Raises `ValueError`, saying what is wrong."""
    name, *parts = (part.strip() for part in text.split("|"))
    if name not in NAMES:
        raise ValueError(f"there is no scorer {name!r}.{suggest(name, NAMES)}")
    options: dict[str, str] = {}
    for part in filter(None, parts):
        key, equals, value = (piece.strip() for piece in part.partition("="))
        if not key or not equals:
            raise ValueError(f"the option {part!r} is not key=value")
        if key in options:
            raise ValueError(f"the option {key} is given twice")
        options[key] = value
    try:
        return ScorerSpec.model_validate(options | {"name": name})
    except ValidationError as error:
        raise ValueError(first_problem(error).replace("field", "the option", 1)) from None
