"""Writes the op and pass reference from the TableGen files."""

import argparse
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"
DIALECT = INCLUDE / "nn" / "Dialect" / "NN" / "IR"
NOTICE = "<!-- Generated from the TableGen files by the nn-docs build target. -->"
INTERNAL = "_Internal"

# The title and the file of each family of ops, in reading order.
FAMILIES = {
    "Differentiation": "DifferentiationOps.td",
    "Convolutions and products": "ConvolutionOps.td",
    "Attention": "AttentionOps.td",
    "Small matrices": "MatrixOps.td",
    "Fourier transforms": "FourierOps.td",
    "Pooling": "PoolingOps.td",
    "Sampling": "SamplingOps.td",
    "Norms and losses": "NormalizationOps.td",
    "Activations": "ActivationOps.td",
    "Special functions": "SpecialOps.td",
    "Reductions": "ReductionOps.td",
    "Data movement": "MovementOps.td",
    "Training": "TrainingOps.td",
    "Run-time checks": "CheckOps.td",
}


@dataclass(frozen=True)
class Entry:
    """The section on one op or pass."""

    name: str
    text: str

    @property
    def internal(self) -> bool:
        return self.text.startswith(INTERNAL)

    @property
    def link(self) -> str:
        return f"[`{self.name}`](#{self.name.replace('.', '')})"

    def __str__(self) -> str:
        return f"### `{self.name}`\n\n{self.text}"


@dataclass(frozen=True)
class TableGen:
    program: str
    includes: list[str]

    def run(self, backend: str, source: Path) -> str:
        flags = [f"-I{path}" for path in (INCLUDE, *self.includes)]
        command = [self.program, backend, *flags, str(source)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def entries(self, backend: str, source: Path) -> list[Entry]:
        _, *parts = re.split(r"(?m)^### `(.+?)`.*$", self.run(backend, source))
        return [
            Entry(re.sub("^-", "--", name), tidy(text))
            for name, text in zip(parts[::2], parts[1::2], strict=True)
        ]


def tidy(text: str) -> str:
    """Drops what only C++ needs. An op's example shows its syntax."""
    text = re.sub(r"(?s)Syntax:\n\n```\n.*?\n```\n", "", text)
    text = re.sub(r"(?m)^(Traits|Interfaces|Effects): .*\n", "", text)
    text = re.sub(r"<th>MLIR Type</th>|<td>::mlir::[\w:]+</td>", "", text)
    text = re.sub(r"(?m)^#### \w+:$", "", text)
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def describe_ops(tablegen: TableGen) -> list[object]:
    overview = tablegen.run("-gen-dialect-doc", DIALECT / "NNOps.td")
    conventions = overview.partition("[TOC]")[0].split("\n\n", 3)[3].strip()
    contents = ["| Family | Ops |", "|---|---|"]
    public: list[object] = []
    internal: list[Entry] = []
    seen: set[Entry] = set()
    for title, file in FAMILIES.items():
        # A file also has the ops of an earlier one that it includes.
        ops = [op for op in tablegen.entries("-gen-op-doc", DIALECT / file) if op not in seen]
        seen.update(ops)
        internal += [op for op in ops if op.internal]
        if ops := [op for op in ops if not op.internal]:
            contents.append(f"| {title} | {', '.join(op.link for op in ops)} |")
            public += [f"## {title}", *ops]
    return [
        "# Ops",
        conventions,
        "\n".join(contents),
        *public,
        "## Internal ops",
        "The compiler makes these. They may change in any release.",
        *internal,
    ]


def describe_passes(tablegen: TableGen) -> list[object]:
    passes = [
        entry
        for source in sorted(INCLUDE.rglob("Passes.td"))
        for entry in tablegen.entries("-gen-pass-doc", source)
    ]
    return [
        "# Passes",
        "Each is a flag of `nn-opt`. `--nn-lower-to-cpu` runs the whole pipeline.",
        "## Public passes",
        *(entry for entry in passes if not entry.internal),
        "## Internal passes",
        "These are single stages of a pipeline. They may change in any release.",
        *(entry for entry in passes if entry.internal),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="folder for ops.md and passes.md")
    parser.add_argument("--tblgen", default="mlir-tblgen")
    parser.add_argument("--includes", required=True, help="MLIR's include folders, as a CMake list")
    args = parser.parse_args()
    tablegen = TableGen(args.tblgen, args.includes.split(";"))
    args.output.mkdir(parents=True, exist_ok=True)
    for name, describe in (("ops", describe_ops), ("passes", describe_passes)):
        page = "\n\n".join(map(str, [NOTICE, *describe(tablegen)]))
        (args.output / f"{name}.md").write_text(page + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
