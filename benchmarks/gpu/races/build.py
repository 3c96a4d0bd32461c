"""Writes a folder that races the compiler against PyTorch on a machine with a GPU."""

import argparse
import shutil
import sys
from pathlib import Path

from ..bundle.folder import writing_bundle
from .package import ROOT, make_package

SCRIPT = '''\
#!/usr/bin/env python3
"""Races this bundle's compiler against PyTorch: see --help."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as unpacked:
    shutil.unpack_archive(Path(__file__).with_name("package.zip"), unpacked)
    paths = os.pathsep.join([unpacked, str(Path(__file__).parent.resolve())])
    command = [sys.executable, "-P", "-m", "benchmarks.gpu.races.run", *sys.argv[1:]]
    sys.exit(subprocess.call(command, env={**os.environ, "PYTHONPATH": paths}))
'''


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.gpu.races.build", description=__doc__
    )
    parser.add_argument("folder", type=Path, help="new, or an earlier bundle to replace")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the compiler's")
    parser.add_argument(
        "--python", default=sys.executable, help="one of the same version as that machine's"
    )
    options = parser.parse_args()
    with writing_bundle(options.folder, SCRIPT) as (draft, scratch):
        make_package(scratch / "package", options.build, options.python, scratch)
        shutil.make_archive(str(draft / "package"), "zip", scratch / "package")


if __name__ == "__main__":
    main()
