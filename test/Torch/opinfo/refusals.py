"""The refusals that are expected. Any other is a failure, since a bug may look like one."""

import re
from pathlib import Path

_PATH = Path(__file__).with_name("refusals.txt")
_HEADER = "# An OpInfo, and why some of its samples run in eager. Written by --update-refusals.\n"


def kind_of(reason):
    """Leaves out what differs between samples."""
    return re.sub(r"\b(\d[\d.]*(e[-+]?\d+)?|(float|complex)\d+)\b", "_", " ".join(reason.split()))[
        :80
    ].strip()


def read():
    """Returns pairs of an OpInfo's name and a kind of refusal."""
    return {tuple(line.split(" ", 1)) for line in _PATH.read_text().splitlines()[1:]}


def write(pairs):
    _PATH.write_text(_HEADER + "".join(f"{name} {kind}\n" for name, kind in sorted(pairs)))
