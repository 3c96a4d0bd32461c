"""Holds small kernels to the limits, and prints the misses."""

import sys
from pathlib import Path

from benchmarks.frontends.ir_layers import Argument, Step
from benchmarks.gpu import ptxas
from benchmarks.gpu.counters import Figures, contraction
from benchmarks.harness.programs import Program

X = "tensor<256x520xf32>"
KERNELS = {
    "elementwise": (f"nn.gelu %x : {X}", X),
    "row sums": (f"nn.sum %x axes = [1] : ({X}) -> !y", "tensor<256xf32>"),
    "column sums": (f"nn.sum %x axes = [0] : ({X}) -> !y", "tensor<520xf32>"),
    "total": (f"nn.sum %x : ({X}) -> !y", "tensor<f32>"),
    "softmax": (f"nn.softmax %x : ({X}) -> !y", X),
    "transpose": (f"nn.transpose %x permutation = [1, 0] : ({X}) -> !y", "tensor<520x256xf32>"),
    "every eighth": (
        f"tensor.extract_slice %x[0, 0] [256, 65] [1, 8] : {X} to !y",
        "tensor<256x65xf32>",
    ),
}

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
source = folder / "kernel.mlir"
figures = Figures()
for name, (op, result) in KERNELS.items():
    ir = f"!y = {result}\nfunc.func @main(%x: {X}) -> !y {{\n%y = {op}\nreturn %y : !y\n}}"
    program = Program.of(Step(ir, [Argument((256, 520), "f32", spread=1)], 1), source)
    figures.add_traffic(name, program, "never")

step = contraction("matmul %a, %b", (512, 512), (512, 1), (512, 1))
figures.add_contraction("matrix times vector", Program.of(step, source), 2 * 512 * 512)
print("\n".join(figures.misses))

Program.of(contraction("matmul %a, %b", *[(1024, 1024)] * 3), source)
ptx = folder / "kernel.ptx"
ptx.write_text(ptxas.compile_to_ptx(source, "sm_90", "never"))
kernels = ptxas.assemble(ptx, "sm_90", "--maxrregcount=24", "--override-directive-values")
print("spills with 24 registers:", any(kernel.spilled_bytes for kernel in kernels))
