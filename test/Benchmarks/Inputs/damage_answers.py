"""Changes the very last number of some of a bundle's answers, and forgets an expected error."""

import struct
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.gpu.bundle import manifest

CHANGES = {"conv2d_f32": 0.01, "random": 1, "small_mlp": 0.05}

folder = Path(sys.argv[1])
bundle = manifest.load(folder)
for cases in bundle.groups.values():
    for index, case in enumerate(cases):
        if case.name in CHANGES:
            last = case.answers[-1]
            wrong = struct.pack(last.format, last.values()[-1] + CHANGES[case.name])
            case.answers[-1] = replace(last, data=last.data[: -len(wrong)] + wrong)
        if case.name == "bad_label_fails":
            cases[index] = replace(case, error=None)
manifest.save(bundle, folder)
