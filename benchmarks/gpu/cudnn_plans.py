"""Asks the installed cuDNN for a plan for each convolution of the workloads, at each precision.

Exits with 1 if one has none.
"""

import argparse
import itertools
import re
import tempfile
from pathlib import Path

from ..frontends.ir_layers import write_step
from ..harness.programs import add_workload_flags, run_tool
from ..harness.timing import table
from ..workloads.networks import network

# The type of the elements, and what may round to TF32.
PRECISIONS = {"f32": ("f32", "none"), "TF32": ("f32", "all"), "bf16": ("bf16", "none")}


def verdicts(source: Path, chip: str, tf32: str) -> list[str]:
    """What the compiler says of each convolution."""
    options = f"--nn-lower-to-nvvm=chip={chip} tf32={tf32} remarks"
    remarks = run_tool("nn-opt", source, options, "-o", source.with_suffix(".out")).stderr
    return re.findall(r"remark: (nn\.conv\w* (?:goes to|is generated).*)", remarks)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.gpu.cudnn_plans", description=__doc__
    )
    add_workload_flags(parser)
    parser.add_argument("--chip", default="sm_90")
    options = parser.parse_args()

    rows, unplanned = [], []
    with tempfile.TemporaryDirectory() as folder:
        for name, precision in itertools.product(options.workloads, PRECISIONS):
            element, tf32 = PRECISIONS[precision]
            source = Path(folder, f"{name}.mlir")
            source.write_text(write_step(network(name, options.reduced)).ir.replace("f32", element))
            if not (said := verdicts(source, options.chip, tf32)):
                continue
            taken = sum("goes to cuDNN" in line for line in said)
            slow = sum("that is faster than cuDNN" in line for line in said)
            rows.append([name, precision, *map(str, (taken, slow, len(said) - taken - slow))])
            unplanned += [f"{name}, {precision}: {x}" for x in said if " takes it " not in x]
    print(table(["Workload", "Precision", "To cuDNN", "Only a slow plan", "No plan"], rows))
    if unplanned:
        raise SystemExit("\n".join(f"error: {line}" for line in dict.fromkeys(unplanned)))


if __name__ == "__main__":
    main()
