"""What every stored record has in common."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Immutable, and blind to fields that a later version of the same format may add."""

    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)  # a command uses few of them
