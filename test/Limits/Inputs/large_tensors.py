"""Checks results on tensors of over 2^31 elements. It needs 9 GB of memory and 5 GB of disk."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import nn_mlir as nn
from benchmarks.harness.programs import Array, run_tool
from nn_mlir.program import Program

COLUMNS = 4099
PERIOD = 251
Check = Callable[[Array], bool]


def make_input(rows: int) -> Array:
    """Rows repeat with an odd period, so an index that has wrapped finds another value."""
    period = np.random.default_rng(0).integers(-100, 100, (PERIOD, COLUMNS), dtype=np.int8)
    x = np.resize(period, (rows, COLUMNS))
    x[-2, 5] = 127
    return x


def blocks(rows: int) -> Iterator[slice]:
    return (slice(start, start + 8192) for start in range(0, rows, 8192))


def agrees(found: Array, x: Array, reference: Callable[[Array], Array]) -> bool:
    """A block at a time, to spare memory."""
    same = (np.array_equal(found[block], reference(x[block])) for block in blocks(len(x)))
    return len(found) == len(x) and all(same)


def elementwise(x: Array) -> bool:
    return agrees(nn.jit(lambda a: a * 3 + 1)(x), x, lambda a: a * 3 + 1)


def dynamic_extent(x: Array) -> bool:
    type = "tensor<?xi8>"
    double = Program(f"""func.func @main(%x: {type}) -> {type} {{
      %y = arith.addi %x, %x : {type}
      return %y : {type}
    }}""").compile()
    return agrees(double(x.ravel())[0].reshape(x.shape), x, lambda a: a + a)


def transpose(x: Array) -> bool:
    return agrees(nn.jit(lambda a: a.T)(x).T, x, lambda a: a)


def sums(x: Array) -> bool:
    def add_up(a: Any) -> Any:
        return [a.sum(axis, dtype=np.int64) for axis in (None, 0, 1)]

    return all(map(np.array_equal, nn.jit(add_up)(x), add_up(x)))


def maximum(x: Array) -> bool:
    value, position = nn.jit(lambda a: (a.max(), a.argmax()))(x)
    return bool(value == 127 and position == x.size - 2 * COLUMNS + 5)


def gather_and_slice(x: Array) -> bool:
    def pick(a: Any, rows: Any, positions: Any) -> Any:
        return a[rows], a.reshape(-1)[positions], a[-3:, ::2], a[::-1000, 7]

    indices = np.array([len(x) - 1, 0, len(x) - 2], np.int32), x.size - np.array([1, 999, x.size])
    return all(map(np.array_equal, nn.jit(pick)(x, *indices), pick(x, *indices)))


def scatter(x: Array) -> bool:
    rows = np.array([len(x) - 1, 3, len(x) - 1], np.int32)
    found = nn.jit(lambda a, rows: a.at[rows].add(1))(x, rows)
    np.subtract.at(found, rows, 1)
    return agrees(found, x, lambda a: a)


def contraction(x: Array) -> bool:
    """The sums wrap around, and f32 holds them exactly before they do."""
    w = np.random.default_rng(1).integers(-1, 2, (COLUMNS, 16), dtype=np.int8)
    found = nn.jit(lambda a, w: a @ w)(x, w)
    return agrees(found, x, lambda a: (a.astype(np.float32) @ w).astype(np.int32).astype(np.int8))


def float_contraction(x: Array) -> bool:
    """Every sum is a whole number that f16 holds exactly."""
    w = np.random.default_rng(1).integers(-1, 2, (COLUMNS, 8)).astype(np.float32)
    found = nn.jit(lambda a, w: (a > 0).astype(np.float16) @ w)(x, w.astype(np.float16))
    return agrees(found, x, lambda a: (a > 0).astype(np.float32) @ w)


def files(x: Array) -> bool:
    type = f"tensor<{len(x)}x{COLUMNS}xi8>"
    with tempfile.TemporaryDirectory() as scratch:
        source, given, written = (Path(scratch, name) for name in ("f.mlir", "x.npy", "y.npy"))
        source.write_text(
            f"func.func @main(%x: {type}) -> {type} {{\n"
            f"%y = arith.muli %x, %x : {type}\nreturn %y : {type}\n}}"
        )
        np.save(given, x)
        run_tool("nn-runner", source, f"--input={given}", f"--output={written}")
        return agrees(np.load(written, mmap_mode="r"), x, lambda a: a * a)


CHECKS: dict[str, Check] = {
    each.__name__: each
    for each in (
        *(elementwise, dynamic_extent, transpose, sums, maximum),
        *(gather_and_slice, scatter, contraction, float_contraction, files),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--checks",
        nargs="+",
        choices=CHECKS,
        default=[name for name in CHECKS if name != "float_contraction"],
        help="default: all but float_contraction, which takes 15 GB",
    )
    parser.add_argument("--elements", type=int, default=2**31 + 2**24, help="about how many")
    options = parser.parse_args()
    x = make_input(max(options.elements // COLUMNS, 4))
    print(f"{x.size:,} elements")
    wrong = []
    for name in options.checks:
        if not CHECKS[name](x):
            wrong.append(name)
        print(f"{name}: {'WRONG' if name in wrong else 'correct'}", flush=True)
    if wrong:
        raise SystemExit(f"error: wrong results from {', '.join(wrong)}")


if __name__ == "__main__":
    main()
