"""What the readers of other people's formats share."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from halu.files.field_names import as_meant

Flag = Annotated[bool, BeforeValidator(lambda value: value.strip() if isinstance(value, str) else value)]


class Raw(BaseModel):
    """A part of such a file. Fields that we don't use are ignored, and an empty one counts as absent."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return as_meant(value, cls)


Citations = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
