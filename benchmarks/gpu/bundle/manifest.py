"""What a bundle holds: manifest.json lists the cases, and tensors.zip has their bytes."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from .library import HostTensor

MODES = ("never", "auto", "always")
TESTS, WORKLOADS = "tests", "workloads"


@dataclass(frozen=True)
class Case:
    """A call, and what it gave on the CPU: `answers`, or else the message of a failed check."""

    name: str
    function: str
    inputs: Sequence[HostTensor]
    answers: Sequence[HostTensor] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True)
class Manifest:
    target: str
    chip: str
    reduced: bool
    groups: dict[str, list[Case]]


def library_path(folder: Path, group: str, mode: str) -> Path:
    return folder / "lib" / f"lib{group}_{mode}.so"


def save(manifest: Manifest, folder: Path) -> None:
    contents: dict[str, bytes] = {}

    def encode(item: object) -> object:
        if not isinstance(item, bytes):
            return vars(item)
        entry = hashlib.sha256(item).hexdigest()[:16]
        contents[entry] = item
        return entry

    (folder / "manifest.json").write_text(json.dumps(manifest, default=encode))
    with ZipFile(folder / "tensors.zip", "w", ZIP_DEFLATED) as archive:
        for entry, data in contents.items():
            archive.writestr(entry, data)


def load(folder: Path) -> Manifest:
    with ZipFile(folder / "tensors.zip") as archive:

        def decode(item: dict[str, Any]) -> object:
            if "data" in item:
                return HostTensor(item["format"], tuple(item["shape"]), archive.read(item["data"]))
            return Case(**item) if "function" in item else item

        return Manifest(**json.loads((folder / "manifest.json").read_text(), object_hook=decode))
