"""A few steps of examples/fine_tune.py learn a synthetic data set."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def run(script, *args):
    command = [sys.executable, ROOT / script, *args]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.on("cpu")
def test_fine_tuning_learns(tmp_path):
    source, picture = tmp_path / "idx", tmp_path / "guesses.png"
    run("test/Examples/Inputs/synthetic_idx.py", source, "200", "100")
    # Batch norm's running statistics need this long to forget ImageNet's.
    output = run(
        "examples/fine_tune.py", "--steps=40", f"--source={source}", f"--picture={picture}"
    )
    # Guessing would give 10%.
    assert float(re.search(r"accuracy ([\d.]+)%", output)[1]) > 50
    assert picture.read_bytes().startswith(b"\x89PNG")
