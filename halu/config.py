"""Settings: their defaults, their limits, and `halu.toml`. A flag or an argument overrides the file."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from halu.errors import InputError, first_problem
from halu.files.field_names import as_meant
from halu.files.toml import read_toml

Stage = Literal["extraction", "update", "retrieval", "qa"]
STAGES: tuple[Stage, ...] = get_args(Stage)
Hook = Literal["init", "add", "wait", "search", "memories", "answer", "usage", "describe", "forget", "close"]
DEFAULT_TIMEOUTS: dict[Hook, float] = {
    "init": 1800,  # it may download models
    "add": 900,
    "wait": 1800,
    "search": 120,
    "memories": 300,
    "answer": 300,
    "usage": 60,
    "describe": 60,
    "forget": 900,
    "close": 60,
}


def _stage_list(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list | tuple):
        return value
    chosen = {name.strip().lower() for group in names for name in str(group).split(",")}
    if unknown := chosen - set(STAGES):
        raise ValueError(f"{min(unknown)!r} is not a stage; choose from {', '.join(STAGES)}")
    return tuple(stage for stage in STAGES if stage in chosen)


def _sweep_list(value: Any) -> tuple[str, ...]:
    """`k=5,10` as its settings, `k=5` and `k=10`."""
    settings = []
    if isinstance(value, Mapping):
        lists = {
            key: each if isinstance(each, Iterable) and not isinstance(each, str) else [each]
            for key, each in value.items()
        }
        value = [f"{key}={','.join(map(str, each))}" for key, each in lists.items()]
    for group in [value] if isinstance(value, str) else value:
        match = re.fullmatch(r"(k|context[_-]chars)=([1-9]\d*(?:,[1-9]\d*)*)", str(group).replace(" ", ""))
        if not match:
            raise ValueError(f"{group!r} is not a sweep; write k=5,10,20 or context_chars=2000,8000")
        settings += [f"{match[1].replace('-', '_')}={number}" for number in match[2].split(",")]
    return tuple(dict.fromkeys(settings))


def _shard(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d+)/(\d+)", value.replace(" ", ""))
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f"{value!r} is not a shard; write I/N with I from 1 to N, as in 2/4")
    return int(match[1]), int(match[2])


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _as_people_write(cls, value: Any) -> Any:
        return as_meant(value, cls) if isinstance(value, dict) else value

    def override(self, **given: Any) -> Self:
        """These settings with the given ones on top. None means "not given", and tables are merged."""
        merged = dict(self)
        for name, value in given.items():
            if value is not None:
                merged[name] = {**merged[name], **value} if isinstance(merged.get(name), dict) else value
        try:
            return self.model_validate(merged)
        except ValidationError as error:
            raise InputError(first_problem(error).replace("field", "setting", 1)) from None


class RunSettings(Section):
    dataset: Path | None = None
    system: str | None = None
    options: dict[str, Any] = {}
    """For the system's constructor, as in `options = { api_key = "env:MY_KEY" }`."""
    python: Annotated[str | None, BeforeValidator(_path_as_text)] = None  # None: in halu's own process
    reader: str | None = None  # None: the system's own `answer` if it has one, else `extractive`
    reader_prompt: Path | None = None
    k: PositiveInt | None = None  # None: the data set's default, here and in the next
    context_chars: PositiveInt | None = None
    errata: Path | None = None
    encoding: str | None = None  # of the data set and the errata; None: told by content
    stages: Annotated[tuple[Stage, ...], BeforeValidator(_stage_list), Field(min_length=1)] = STAGES
    users: PositiveInt | None = None
    sessions: PositiveInt | None = None
    sample: PositiveInt | None = None
    seed: int = 0
    jobs: PositiveInt = 1
    repeats: PositiveInt = 1
    sweep: Annotated[tuple[str, ...], BeforeValidator(_sweep_list)] = ()
    control: bool = False
    shard: Annotated[tuple[int, int] | None, BeforeValidator(_shard)] = None
    cluster: str | None = None
    timeouts: dict[Hook, Annotated[PositiveFloat, Field(le=1e6)]] = {}
    """The seconds that each hook may take, as in `timeouts = { search = 30 }`."""


class JudgeSettings(Section):
    name: str = "local"
    """The judge, as `--judge` takes it."""
    cache: bool = True
    """Whether verdicts are reused across runs. `--no-cache` turns it off."""
    weights: Path | None = None
    """A file from `halu calibrate`, as `--judge-weights` takes it."""
    prompts: Path | None = None
    """A folder of prompts that replace the LLM judge's, as `--judge-prompts` takes it."""
    batch_size: PositiveInt | None = None  # most items in one request; None: as many as fit
    concurrency: PositiveInt = 10
    requests_per_minute: PositiveFloat | None = None
    token_budget: PositiveInt | None = None
    escalate_below: float = Field(0.8, ge=0, le=1)  # cascade: the confidence under which the LLM decides


def _dotted(table: Any) -> Any:
    """TOML reads an unquoted `update.accuracy = 0.8` as a table in a table."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        inner = _dotted(value)
        flat |= (
            {f"{key}.{rest}": limit for rest, limit in inner.items()}
            if isinstance(inner, dict)
            else {key: value}
        )
    return flat


Limits = Annotated[dict[str, float | str], BeforeValidator(_dotted)]


class GateSettings(Section):
    min: Limits = {}
    """The least that each metric may be, as in `min = { "update.accuracy" = 0.8 }`. The other rules have this form."""
    max: Limits = {}
    baseline: Path | None = None
    max_drop: Limits = {}
    min_gain: Limits = {}
    plan: Path | None = None
    """A file from `halu gate --plan`, which gives the default rules their margins."""
    allow_inconclusive: bool = False


class Price(Section):
    """The price of a model or of a billed unit, under the name by which a system's `usage` reports it."""

    input: float | None = Field(None, ge=0)
    """The price of a million input tokens."""
    output: float | None = Field(None, ge=0)
    """The price of a million output tokens."""
    unit: float | None = Field(None, ge=0)
    """The price of one billed unit, such as a credit or a request."""


class Config(Section):
    run: RunSettings = RunSettings()
    judge: JudgeSettings = JudgeSettings()
    gate: GateSettings = GateSettings()
    prices: dict[str, Price] = {}
    # A study's tables. Only `halu study` reads and checks them.
    datasets: dict[str, dict[str, Any]] = {}
    systems: dict[str, dict[str, Any]] = {}


ConfigLike = Config | str | Path | None


def load_config(path: ConfigLike = None) -> Config:
    """The given file, or `halu.toml` in the current folder if there is one, or the defaults."""
    if isinstance(path, Config):
        return path
    if path is None and not Path("halu.toml").is_file():
        return Config()
    path = Path(path or "halu.toml")
    try:
        return Config.model_validate(read_toml(path))
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from None
