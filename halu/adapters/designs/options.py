"""Checks on what `--option` passes to a design."""

from halu.errors import InputError


def count(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise InputError(f"--option {name} takes a whole number of at least {least}, not {value!r}.")
    return value


def switch(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"--option {name} takes true or false, not {value!r}.")
    return value
