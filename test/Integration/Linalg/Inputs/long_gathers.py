"""The gradient of y[i] = sum over j of table[|i - j|] * v[j], with static and dynamic extents."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

PROGRAM = """
!v = tensor<EXTENTxf64>
func.func @main(%table: !v, %v: !v, %dy: !v) -> !v {
  %0:2 = nn.vjp (%t = %table : !v) cotangents(%dy) -> (!v) {
    %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
        iterator_types = ["parallel", "reduction"]} ins(%v : !v) outs(%dy : !v) {
    ^bb0(%b: f64, %sum: f64):
      %i = linalg.index 0 : index
      %j = linalg.index 1 : index
      %high = arith.maxsi %i, %j : index
      %low = arith.minsi %i, %j : index
      %distance = arith.subi %high, %low : index
      %a = tensor.extract %t[%distance] : !v
      %next = math.fma %a, %b, %sum : f64
      linalg.yield %next : f64
    } -> !v
    nn.yield %y : !v
  }
  return %0#1 : !v
}
"""

# The simulated device would take minutes over enough points to show the saving.
is_simulated = any(x in os.environ.get("NN_RUNNER_FLAGS", "") for x in ("cuda-sim", "emulator"))
size = 1030 if is_simulated else 3000
table, v, dy = np.random.default_rng(0).uniform(-1, 1, (3, size))
for name, array in {"table": table, "v": v, "dy": dy}.items():
    np.save(name, array)
i, j = np.indices((size, size))
expected = np.bincount(np.abs(i - j).ravel(), np.outer(dy, v).ravel())

for extent in ["?"] if is_simulated else ["?", str(size)]:
    Path("program.mlir").write_text(PROGRAM.replace("EXTENT", extent))
    command = ["nn-runner", "program.mlir", "--output=gradient.npy"]
    command += ["--input=table.npy", "--input=v.npy", "--input=dy.npy"]
    if is_simulated:
        subprocess.run(command, check=True)
    else:
        report = json.loads(subprocess.check_output([*command, "--benchmark=1", "--json"]))
        assert report["peak_bytes"] < 4 * size * size, report
    np.testing.assert_allclose(np.load("gradient.npy"), expected, atol=1e-10)
