"""Where the public data sets are published, and where `halu data fetch` keeps them."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from halu.errors import InputError
from halu.files import cache_folder
from halu.formats.longmemeval_v2 import QUESTIONS, TIERS, TRAJECTORIES, haystack_file

_HUB = "https://huggingface.co"


@dataclass(frozen=True)
class Publication:
    folder: str
    host: str
    path: str
    credit: str
    licence: str
    sha256: dict[str, str] = field(default_factory=dict)  # of the files whose hash is known

    @property
    def url(self) -> str:
        host = (os.environ.get("HF_ENDPOINT") or _HUB) if self.host == _HUB else self.host
        return f"{host.rstrip('/')}/{self.path}"


HALUMEM = Publication(
    "halumem",
    _HUB,
    "datasets/IAAR-Shanghai/HaluMem/resolve/main",
    "HaluMem (Chen et al.)",
    "CC BY-NC-ND 4.0: no commercial use, and no sharing of changed copies",
    {"HaluMem-Medium.jsonl": "486fbc130a5c8781a2af27ffa508a1d7855245137aa449c193ac4d29c45634e7"},
)
LONGMEMEVAL = Publication(
    "longmemeval",
    _HUB,
    "datasets/xiaowu0162/longmemeval-cleaned/resolve/main",
    "LongMemEval (Wu et al.)",
    "MIT",
    {"longmemeval_oracle.json": "821a2034d219ab45846873dd14c14f12cfe7776e73527a483f9dac095d38620c"},
)
LONGMEMEVAL_V2 = Publication(
    "longmemeval-v2",
    _HUB,
    "datasets/xiaowu0162/longmemeval-v2/resolve/main",
    "LongMemEval-V2",
    "Apache-2.0 for its code; the data set's page on Hugging Face gives the data's",
)
LOCOMO = Publication(
    "locomo",
    "https://raw.githubusercontent.com",
    "snap-research/locomo/3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376/data",
    "LoCoMo (Maharana et al.)",
    "CC BY-NC 4.0: no commercial use",
    {"locomo10.json": "79fa87e90f04081343b8c8debecb80a9a6842b76a7aa537dc9fdf651ea698ff4"},
)


@dataclass(frozen=True)
class Source:
    publication: Publication
    file: str  # the one that `--dataset` opens. It is fetched last, so that its being there means all is
    companions: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return cache_folder() / "datasets" / self.publication.folder

    @property
    def path(self) -> Path:
        return self.folder / self.file


SOURCES = {
    "halumem-medium": Source(HALUMEM, "HaluMem-Medium.jsonl"),
    "halumem-long": Source(HALUMEM, "HaluMem-Long.jsonl"),
    "longmemeval-oracle": Source(LONGMEMEVAL, "longmemeval_oracle.json"),
    "longmemeval-s": Source(LONGMEMEVAL, "longmemeval_s_cleaned.json"),
    "longmemeval-m": Source(LONGMEMEVAL, "longmemeval_m_cleaned.json"),
    **{
        f"longmemeval-v2-{tier}": Source(LONGMEMEVAL_V2, haystack_file(tier), (QUESTIONS, TRAJECTORIES))
        for tier in TIERS
    },
    "locomo": Source(LOCOMO, "locomo10.json"),
}


def path_of(dataset: Path) -> Path:
    """Where a public data set's name leads. Any other path stays, as does a file of that name."""
    name = str(dataset).lower()
    if dataset.is_file() or (dataset / QUESTIONS).is_file():
        return dataset
    if name in SOURCES:
        if not SOURCES[name].path.is_file():
            raise InputError(f"{name} has not been downloaded. `halu data fetch {name}` does that.")
        return SOURCES[name].path
    if not dataset.exists() and (editions := [each for each in SOURCES if each.startswith(f"{name}-")]):
        raise InputError(f"{dataset}: no such file. As a data set's name, write {' or '.join(editions)}.")
    return dataset
