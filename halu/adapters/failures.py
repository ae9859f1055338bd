"""How a call into a memory system fails.

- If `search` or `answer` raises, that item counts as an omission, with the cause `system_error`. An empty
  result is no error.
- If `memories` raises, the store is not seen after that session.
- If `add` or `wait` raises, a call times out, or one hook keeps failing, the user is unfinished and `halu run`
  exits with code 3. The same command records that user again, under a new id.
"""

from halu.adapters.isolated.worker import missing_module
from halu.files import well_formed

OWN_ENVIRONMENT = (
    "Make one and activate it (python -m venv ENV), unless the install command makes it. "
    "Install the product, and give halu --python ENV/bin/python."
)


class HookError(Exception):
    """A call into the system raised, broke the contract or timed out."""

    def __init__(self, hook: str, problem: str, *, timed_out: bool = False) -> None:
        super().__init__(well_formed(f"{hook} {problem}"))
        self.hook = hook
        self.timed_out = timed_out


class Crash(SystemExit):
    """A worker's process ended. As after `sys.exit()` in a hook, the user cannot be finished."""


def how_to_install(error: BaseException, system: str, install: object, python: str | None) -> str:
    """Sentences to follow an error that came of a missing package. Empty if halu knows no remedy."""
    missing = missing_module(error)
    if missing == "halu":
        return (
            ". The adapter imports halu, which that interpreter lacks. "
            "Install halu there too, or run without --python."
        )
    if not missing or not isinstance(install, str):
        return ""
    if python:
        return f". {python} lacks {missing}. The product is installed with: {install}"
    return f". {system} needs an environment of its own. {OWN_ENVIRONMENT} The command is: {install}"
