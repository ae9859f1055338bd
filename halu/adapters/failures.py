"""How a call into a memory system fails."""

from halu.files import well_formed


class HookError(Exception):
    """A call into the system raised, broke the contract or timed out."""

    def __init__(self, hook: str, problem: str, *, timed_out: bool = False) -> None:
        super().__init__(well_formed(f"{hook} {problem}"))
        self.hook = hook
        self.timed_out = timed_out
