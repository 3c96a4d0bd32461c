//===- Passes.td - Elementary functions in kernels ---------*- tablegen -*-===//

#ifndef NN_CODEGEN_MATH_PASSES_TD
#define NN_CODEGEN_MATH_PASSES_TD

include "mlir/Pass/PassBase.td"

def ApproximateMathPass : Pass<"nn-approximate-math"> {
  let summary = "Internal: expand elementary functions into arithmetic";
  let description = [{
    Rewrites `math` ops on scalars and vectors into `arith` ops and `math.fma`,
    with no table. A value therefore has the same bits at every
    vector width, and on every processor.

    | Op | Error in f32, ulp | Error in f64, ulp |
    |---|---|---|
    | `exp`, `log`, `log1p` | 1 | 1 |
    | `cos`, `rsqrt`, `sin` | 1.5 | 1.5 |
    | `expm1` | 2 | 2.5 |
    | `erf`, `tanh` | 3 | 3 |
    | `erfc` | 7 | 12 |

    The bounds come from sampling the whole range, denormals included. NaN,
    infinities and signed zeros give what C's functions give. f16 and bf16 are
    computed in f32.

    Only an angle of over 2^17 in f32, or 2^30 in f64, takes a branch to libm.

    `clampf`, `isinf`, `isnormal` and a `truncf` with a rounding mode are expanded
    exactly. Other ops are left for LLVM's intrinsics and libm.
  }];
  let options = [
    Option<"sines", "sines", "bool", "true",
           "Expand `sin` and `cos`, which a GPU's library does well">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect",
                           "::mlir::math::MathDialect"];
}

def EmulateBF16Pass : Pass<"nn-emulate-bf16", "::mlir::ModuleOp"> {
  let summary = "Internal: compute bf16 in f32, and hold it in `i16`";
  let description = [{
    Without special instructions, LLVM rounds to bf16 by a call for each element.
    With them it flushes denormals, and aborts on some vectors of odd length. So
    each op runs in f32, its result is rounded by integer arithmetic, and LLVM
    sees the type only at a dot product.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect"];
}

#endif // NN_CODEGEN_MATH_PASSES_TD
