"""The form of the model's reply."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from halu.files import well_formed


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value or []


Ids = Annotated[list[str], BeforeValidator(_listed)]
Words = Annotated[str, BeforeValidator(lambda v: well_formed(v).strip() if isinstance(v, str) else v)]


class _Part(BaseModel):
    """The schema requires every field, as strict servers demand. But a reply may leave out an empty one."""

    model_config = ConfigDict(
        coerce_numbers_to_str=True, json_schema_extra=lambda s: s.pop("description", None)
    )

    @model_validator(mode="before")
    @classmethod
    def _allow_gaps(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return _IF_ABSENT | {name: given for name, given in value.items() if given is not None}


_IF_ABSENT = {
    **dict.fromkeys(("id", "quote", "type", "answer"), ""),
    **dict.fromkeys(("supersedes", "refines", "evidence", "questions"), ()),
    "importance": 1.0,
    "valid_from": None,
    "valid_until": None,
}


class DraftPoint(_Part):
    id: Words
    quote: Words
    text: Words
    type: Words
    importance: float
    supersedes: Ids
    refines: Ids
    valid_from: str | None
    valid_until: str | None


class DraftQuestion(_Part):
    type: Words
    text: Words
    answer: Words
    evidence: Ids


class Draft(_Part):
    points: list[DraftPoint]
    questions: list[DraftQuestion]
