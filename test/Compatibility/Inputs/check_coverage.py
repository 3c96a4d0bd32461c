"""Fails if the dialect has an op, an attribute or an enum case that the given programs lack."""

import re
import subprocess
import sys
from pathlib import Path

root = Path(__file__).parents[3]


def reprint(*flags):
    commands = (["nn-opt", program, *flags] for program in sys.argv[1:])
    return "".join(subprocess.check_output(command, encoding="utf-8") for command in commands)


def holds(text, op, pattern):
    return re.search(rf"\b{re.escape(op)}\b.*{pattern}", text)


# The custom form leaves out a clause that has its default value, and the name of a message.
custom, generic = reprint(), reprint("--mlir-print-op-generic")
missing = []
reference = (root / "docs/reference/ops.md").read_text(encoding="utf-8")
_, *sections = re.split(r"(?m)^### `(nn\.\w+)`", reference)
for op, section in zip(sections[::2], sections[1::2], strict=True):
    if not holds(custom, op, ""):
        missing.append(op)
    for name in re.findall(r"<tr><td><code>(\w+)</code>", section):
        if not holds(custom, op, rf" {name}\b") and not holds(generic, op, rf'\b{name} = "'):
            missing.append(f"{op} {name}")

definitions = "".join(
    path.read_text(encoding="utf-8") for path in (root / "include/nn/Dialect/NN/IR").glob("*.td")
)
cases = re.findall(r'EnumCase<"\w+", \d+, "(\w+)">', definitions)
attributes = re.findall(r'let mnemonic = "(\w+)"', definitions)
marks = re.findall(r'AttrName = "(nn\.\w+)"', definitions)
missing += [case for case in cases if not re.search(rf"[ <]{case}>", generic)]
missing += [f"#nn.{name}" for name in attributes if f"#nn.{name}<" not in generic]
missing += [mark for mark in marks if not re.search(rf"[{{ ]{mark}[,}}]", generic)]
if missing:
    sys.exit("\n".join(["in no frozen program (see test/Compatibility/README.md):", *missing]))
