//===- Passes.td - Checks at compile time and at run time --*- tablegen -*-===//

#ifndef NN_DIALECT_NN_CHECKS_PASSES_TD
#define NN_DIALECT_NN_CHECKS_PASSES_TD

include "mlir/Pass/PassBase.td"

def CheckProgramPass : Pass<"nn-check-program", "::mlir::ModuleOp"> {
  let summary = "Internal: reject types and ops that no stage can take";
  let description = [{
    Runs first, on the functions that are in use. Reports a value that is not an
    integer, a float or a ranked tensor of them, a tensor that is too large to
    address, and the ops and terminators that later passes could not even refuse.
    Drops the module's `llvm` attributes.
  }];
}

def CheckLimitsPass : Pass<"nn-check-limits"> {
  let summary = "Internal: refuse a program that is beyond the stated limits";
  let description = [{
    Checks ranks, the nesting of regions and calls, and the order of
    derivatives. It runs first, since later passes recurse.
  }];
}

def InsertChecksPass : Pass<"nn-insert-checks"> {
  let summary = "Internal: guard ops whose validity depends on run-time values";
  let description = [{
    Adds an `nn.check_range` for each tensor of indices, labels or lengths, and
    an `nn.assert` for each condition on extents, offsets, loop steps and
    integer divisors that the types do not settle. `cf.assert` becomes
    `nn.assert`. It runs before any optimization, while each op still has the
    location and the operands that its author gave it.

    In the body of a linalg op, a position or a divisor is clamped instead, and
    a copy of that op runs first to find out whether any needed to be.

    So that no value can slip past its check, a scalar `ub.poison` becomes zero,
    and the flags `nsw`, `nuw`, `exact`, `nnan` and `ninf` are dropped.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::nn::NNDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
}

def ReportFailedChecksPass : Pass<"nn-report-failed-checks"> {
  let summary = "Internal: reject a function that fails on every call";
  let description = [{
    Reports at compile time an `nn.assert` that has folded to false, if every
    call of a public function reaches it. Otherwise the ops that it guards
    would be lowered with impossible extents, to a less helpful error.
  }];
}

def CheckNanPass : Pass<"nn-check-nan", "::mlir::ModuleOp"> {
  let summary = "Internal: fail a call whose result holds a NaN, at its source";
  let description = [{
    Follows, for each float value, which op or argument the earliest of its NaNs
    came from: through loops, branches, calls and the bodies of linalg ops. If a
    result of a public function holds a NaN, an `nn.assert` with the location of
    that op fails.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::nn::NNDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
}

#endif // NN_DIALECT_NN_CHECKS_PASSES_TD
