"""The form of the model's reply: one required field for each item, so that none can be skipped."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    create_model,
    model_validator,
)

from halu.errors import first_problem
from halu.records.verdicts import LABELS, Task


@dataclass(frozen=True)
class StatedVerdict:
    """As the model gave it, not yet held against the item's text."""

    label: str
    about: str  # words of the item, which show whether the verdict stands under the right id
    quote: str
    confidence: float | None
    sources: Sequence[int] = ()  # numbers in the request
    on_target: bool | None = None
    declines: bool | None = None


@dataclass(frozen=True)
class Invalid:
    reason: str
    label: object = None


MISSING = Invalid("the reply has no verdict for this item, or more than one")


def _tidy_label(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _numbers(value: Any) -> list[int]:
    texts = map(str, value if isinstance(value, list) else [value])
    return [int(text) for text in texts if text.isdecimal() and len(text) < 10]


def _chance(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value <= 1 else None


# A sound label is kept even when what should come with it is not.
_Words = Annotated[str, BeforeValidator(lambda value: value.strip() if isinstance(value, str) else "")]
_Sources = Annotated[list[int], BeforeValidator(_numbers), Field(description="Numbers of memories")]
_Flag = Annotated[
    bool | None,
    PlainValidator(lambda value: value if type(value) is bool else None, json_schema_input_type=bool),
]
_Confidence = Annotated[
    float | None, PlainValidator(_chance, json_schema_input_type=float), Field(description="From 0 to 1")
]


def _drop_titles(schema: dict[str, Any]) -> None:
    """They say nothing. And beside a `$ref`, one makes instructor write the definition out for every item."""
    for field in schema["properties"].values():
        field.pop("title", None)


class _Verdict(BaseModel):
    model_config = ConfigDict(json_schema_extra=_drop_titles)

    @model_validator(mode="before")
    @classmethod
    def _allow_gaps(cls, value: Any) -> Any:
        gaps: dict[str, Any] = {"about": "", "sources": [], "quote": "", "confidence": None, "declines": None}
        return gaps | value if isinstance(value, dict) else value


class _Verdicts(BaseModel):
    model_config = ConfigDict(json_schema_extra=_drop_titles)

    @model_validator(mode="before")
    @classmethod
    def _allow_gaps(cls, value: Any) -> Any:
        if not isinstance(value, dict) or not value.keys() & cls.model_fields.keys():
            raise ValueError("it names none of the items")
        return dict.fromkeys(cls.model_fields) | value

    @model_validator(mode="after")
    def _need_a_verdict(self) -> Self:
        """A reply with one sound verdict is kept. One with none is invalid, and instructor can send it back."""
        given = [value for _, value in self]
        if all(isinstance(value, Invalid) for value in given):
            raise ValueError(given[0].reason)
        return self


def item_id(index: int) -> str:
    return f"i{index + 1}"


@lru_cache(maxsize=256)
def reply_schema(tasks: tuple[Task, ...]) -> type[BaseModel]:
    """For items of these tasks. Once read, each field is a `StatedVerdict` or `Invalid`."""
    fields: dict[str, Any] = {item_id(index): _field(task) for index, task in enumerate(tasks)}
    return create_model("Verdicts", __base__=_Verdicts, __doc__="One verdict for each item.", **fields)


@lru_cache
def _field(task: Task) -> Any:
    # The evidence comes before the label, so that the model has looked before it decides.
    fields: dict[str, Any] = {"about": _Words}
    if task not in ("support", "answer"):
        fields["sources"] = _Sources
    fields["quote"] = _Words
    fields["label"] = Annotated[Literal[LABELS[task]], BeforeValidator(_tidy_label)]
    if task == "support":
        fields["on_target"] = bool
    if task == "answer":
        fields["declines"] = _Flag
    verdict = create_model(task.title(), __base__=_Verdict, **fields, confidence=_Confidence)
    return Annotated[
        Any, PlainValidator(partial(_verdict_or_reason, verdict), json_schema_input_type=verdict)
    ]


def _verdict_or_reason(verdict: type[BaseModel], value: Any) -> StatedVerdict | Invalid:
    """One bad verdict must not cost the others."""
    if value is None:
        return MISSING
    try:
        return StatedVerdict(**dict(verdict.model_validate(value)))
    except ValidationError as error:
        label = _tidy_label(value.get("label")) if isinstance(value, dict) else None
        return Invalid(f"the verdict is not valid: {first_problem(error)}", label)
