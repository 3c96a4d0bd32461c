"""Compares gathers, scatters, packs and maps that divide with NumPy, and checks derivatives."""

import subprocess
import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
random = np.random.default_rng(0)
functions, inputs, expected = [], {}, {}


def type_of(array, is_dynamic=False):
    extents = "".join("?x" if is_dynamic else f"{n}x" for n in array.shape)
    return f"tensor<{extents}{'f64' if array.dtype == float else 'index'}>"


def case(body, result, *arrays, is_dynamic=False):
    """In `body`, `$N` is the type of `%aN`, and `$y` that of the result `%y`."""
    name, result_type = f"f{len(functions)}", type_of(result, is_dynamic)
    types = [type_of(array, is_dynamic) for array in arrays]
    for number, type in [*enumerate(types), ("y", result_type)]:
        body = body.replace(f"${number}", type)
    inputs.update({f"{name}_{n}": array for n, array in enumerate(arrays)})
    expected[name] = result
    parameters = ", ".join(f'%a{n}: {t} {{nn.name = "{name}_{n}"}}' for n, t in enumerate(types))
    functions.append(
        f"func.func @{name}({parameters}) -> {result_type} {{\n"
        f"{body}\n  return %y : {result_type}\n}}"
    )


def constant(name, array):
    return f"%{name} = arith.constant dense<{array.tolist()}> : {type_of(array)}\n"


whole = random.normal(size=(3, 2, 4))
where = np.array([[[2, 1], [0, 3]], [[0, 0], [1, 3]]])
chosen = (where[..., 0], slice(None), where[..., 1])
indices, index_type = constant("i", where), type_of(where)
for shape in [(2, 2, 2), (2, 2, 1, 2, 1)]:
    gather = f"%y = tensor.gather %a0[%i] gather_dims([0, 2]) : ($0, {index_type}) -> $y"
    case(indices + gather, whole[chosen].reshape(shape), whole)
    slices, scattered = random.normal(size=shape), whole.copy()
    scattered[chosen] = slices.reshape(2, 2, 2)
    scatter = "%y = tensor.scatter %a0 into %a1[%i] scatter_dims([0, 2]) unique"
    case(f"{indices}{scatter} : ($0, $1, {index_type}) -> $y", scattered, slices, whole)

plain = random.normal(size=(5, 2, 4))
padded = np.pad(plain, [(0, 1), (0, 0), (0, 0)], constant_values=7)
packed = padded.reshape(2, 3, 2, 2, 2).transpose(2, 3, 0, 4, 1)
for tiles, is_dynamic in [("[2, 3]", False), ("[%two, %three]", True)]:
    start = "%two = index.constant 2\n%three = index.constant 3\n%pad = arith.constant 7.0 : f64\n"
    how = f"outer_dims_perm = [1, 2, 0] inner_dims_pos = [2, 0] inner_tiles = {tiles} into %a1"
    pack = f"%y = linalg.pack %a0 padding_value(%pad : f64) {how} : $0 -> $y"
    case(start + pack, packed, plain, -packed, is_dynamic=is_dynamic)
    unpack = f"%y = linalg.unpack %a0 {how} : $0 -> $y"
    case(start + unpack, plain, packed, -plain, is_dynamic=is_dynamic)


def generic(maps, kinds):
    listed = ", ".join(f"affine_map<(i, j) -> ({x})>" for x in maps)
    return f"""
      %start = bufferization.alloc_tensor() copy(%a2) : $2
      %y = linalg.generic {{indexing_maps = [{listed}], iterator_types = {kinds}}}
          ins(%a0, %a1 : $0, $1) outs(%start : $2) {{
      ^bb0(%p: f64, %q: f64, %old: f64):
        %product = arith.mulf %p, %q : f64
        %sum = arith.addf %old, %product : f64
        linalg.yield %sum : f64
      }} -> $y"""


i, j = np.indices((6, 4))
table, weights = random.normal(size=(3, 4)), random.normal(size=(6, 4))
start = random.normal(size=6)
read = start + (table[i // 2, (i + j) % 3] * weights).sum(1)
for is_dynamic in (False, True):
    body = generic(["i floordiv 2, (i + j) mod 3", "i, j", "i"], '["parallel", "reduction"]')
    case(body, read, table, weights, start, is_dynamic=is_dynamic)
written = table.copy()
np.add.at(written, (i % 3, (j + 1) // 2), weights * start[i])
body = generic(["i, j", "i", "i mod 3, j ceildiv 2"], '["reduction", "reduction"]')
case(body, written, weights, start, table)

(folder / "all.mlir").write_text("\n".join(functions))
np.savez(folder / "inputs.npz", **inputs)
command = ["nn-runner", folder / "all.mlir", f"--load={folder}/inputs.npz"]
for name, result in expected.items():
    subprocess.run([*command, f"--entry={name}", f"--output={folder}/y.npy"], check=True)
    np.testing.assert_allclose(np.load(folder / "y.npy"), result, 1e-12, err_msg=name, strict=True)
subprocess.run([*command, "--entry=all", "--check-gradients=2", "--check-forward"], check=True)
