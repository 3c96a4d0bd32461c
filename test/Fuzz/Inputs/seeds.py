"""Makes the fuzzers' first inputs, from the tests and the op reference."""

import io
import re
import subprocess
import zipfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[3]
MARKER = "// -----"
# The others hold what is left after lowering, or are too large to compile often.
FOLDERS = ["Autodiff", "Conversion", "Dialect", "Fuzz", "Integration"]
LONGEST_PROGRAM = 2500


def op_examples():
    for path in sorted((ROOT / "include/nn/Dialect/NN/IR").glob("*Ops.td")):
        yield from re.findall(r"(?s)```mlir\n(.*?)```", path.read_text())


def split_functions(texts):
    """Yields each public function with its callees, and with every type written out."""
    printed = subprocess.run(
        ["nn-opt", "--split-input-file", "--mlir-print-local-scope"],
        input=f"\n{MARKER}\n".join(texts),
        capture_output=True,
        text=True,
        check=False,  # Some tests hold programs that are wrong on purpose.
    ).stdout
    for module in printed.split(MARKER):
        pattern = r"(?ms)^  func\.func (?:private )?(@\w+)(?:[^\n]*\{\n.*?^  \}|[^\n]*)\n"
        functions = {found[1]: found[0] for found in re.finditer(pattern, module)}
        for name, text in functions.items():
            needed = [name]
            for caller in needed:
                callees = dict.fromkeys(re.findall(r"@\w+", functions[caller]))
                needed += [callee for callee in callees if callee in functions.keys() - needed]
            if "func.func private" not in text:
                yield "".join(functions[name] for name in needed)


def programs():
    tests = [path for name in FOLDERS for path in sorted((ROOT / "test" / name).rglob("*.mlir"))]
    functions = split_functions([*op_examples(), *(path.read_text() for path in tests)])
    return [text.encode() for text in functions if len(text) <= LONGEST_PROGRAM]


def files():
    table = np.arange(6).reshape(2, 3)
    arrays = [table.astype(kind) for kind in ["?", "u1", ">i2", "<u8", "f2", ">f4", "f8", "c8"]]
    arrays += [np.asfortranarray(table), np.float32(1), np.zeros((0, 3)), np.zeros(1, "i4,f4")]
    saved = []
    for number, array in enumerate(arrays):
        file = io.BytesIO()
        np.lib.format.write_array(file, np.asanyarray(array), version=(number % 3 + 1, 0))
        saved.append(file.getvalue())
    for compression in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", compression) as archive:
            archive.writestr("w.npy", saved[5])
            archive.writestr("layer/b.npy", saved[8])
        saved.append(file.getvalue())
    return saved


def flags():
    return [
        b"x=random:2x3:-1e4..0.5\ni=random:4:-9..9223372036854775807\nu=random:0..255\nrandom:0..1",
        b"random:0x9223372036854775807\nrandom:3\nrandom:1..2\nrandom:2",
        b"cuda-sim\nalways",
        b"x86-64-v3",
    ]
