"""What a run was given and its manifest's hashes cannot give back: seeds, and the places of files."""

from pathlib import Path
from typing import Any, Self

from halu.config import Config
from halu.records.base import Record


class Origin(Record):
    """For `halu rerun` and for a paper's methods. It is no part of what makes two runs the same."""

    run: dict[str, Any] = {}  # keys of [run]
    judge: dict[str, Any] = {}  # keys of [judge]

    @classmethod
    def of(cls, config: Config, home: Path) -> Self:
        """`home` is where the settings' paths start from."""

        def stored(value: Any) -> Any:
            if isinstance(value, str) and value.rpartition(":")[0].endswith(".py"):
                return str(home / value)
            return str(home / value) if isinstance(value, Path) else value

        def kept(section: object, *keys: str) -> dict[str, Any]:
            return {key: stored(value) for key in keys if (value := getattr(section, key)) is not None}

        selection = ("users", "sample", "seed", "encoding", "errata")
        return cls(
            run=kept(config.run, *selection, "reader", "reader_prompt", "timeouts"),
            judge=kept(config.judge, "name", "weights", "prompts", "batch_size", "escalate_below"),
        )
