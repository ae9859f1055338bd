"""Field names, flags and numbers as people type them."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, get_args

from pydantic import BaseModel

# Spreadsheets write TRUE and FALSE in the language of their menus.
_FLAGS = {
    **dict.fromkeys("true yes y x ✓ 1 1.0 wahr ja vrai oui verdadero verdadeiro sí vero waar".split(), True),  # noqa: SIM905
    **dict.fromkeys("false no n 0 0.0 falsch nein faux non falso onwaar".split(), False),  # noqa: SIM905
}
_DECIMAL = re.compile(r"(\d{0,9}(?:[.,]\d{1,20})?) ?(%?)")


def keyword(text: object) -> str:
    """A label such as ` Full.` as `full`."""
    return unicodedata.normalize("NFKC", str(text)).strip().rstrip(".").casefold()


@lru_cache(maxsize=1024)
def field_name(name: str) -> str:
    """`Valid From`, `valid-from` and `validFrom` as `valid_from`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold())) or name


def as_meant(fields: Mapping[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """The fields under the model's names, with flags and numbers read, and empty optional ones left out.

    What cannot be read stays as it is, for the model to refuse.
    """
    known = _fields_of(model)
    meant = {}
    for name, value in fields.items():
        if name not in known and field_name(name) in known and field_name(name) not in fields:
            name = field_name(name)
        required, types = known.get(name, (False, ()))
        if value is None and not required:
            continue
        if isinstance(value, str) and name in known:
            if not required and not value.strip():
                continue
            if bool in types:
                value = _FLAGS.get(keyword(value), value.strip())
            elif float in types and str not in types:
                value = _number(value)
        meant[name] = value
    return meant


@cache
def _fields_of(model: type[BaseModel]) -> dict[str, tuple[bool, tuple[Any, ...]]]:
    def types(annotation: Any) -> tuple[Any, ...]:
        return get_args(annotation) if type(None) in get_args(annotation) else (annotation,)

    return {
        name: (field.is_required(), types(field.annotation)) for name, field in model.model_fields.items()
    }


def _number(text: str) -> float | str:
    match = _DECIMAL.fullmatch(keyword(text))
    if not match or not match[1] or re.fullmatch(r"[1-9]\d{0,2},\d{3}", match[1]):  # 1,250 could be either
        return text.strip()
    return float(match[1].replace(",", ".")) / (100 if match[2] else 1)
