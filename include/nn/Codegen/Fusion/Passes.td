//===- Passes.td - Fewer passes over memory ----------------*- tablegen -*-===//

#ifndef NN_CODEGEN_FUSION_PASSES_TD
#define NN_CODEGEN_FUSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def UnifyExtentsPass : Pass<"nn-unify-extents", "::mlir::func::FuncOp"> {
  let summary = "Internal: make equal dynamic extents one value";
  let description = [{
    Takes each extent from where it was first given, through views and loops.
    Checks move above the tensor ops that they do not need, in their own order.
    After a check that two extents are equal, only the earlier is used.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::tensor::TensorDialect"];
}

def NormalizeLinalgPass : Pass<"nn-normalize-linalg", "::mlir::func::FuncOp"> {
  let summary = "Internal: fold data movement into indexing maps";
  let description = [{
    Drops unit loops, and folds broadcasts, transposes, splats and unit reshapes
    into the `linalg.generic` ops that read them.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect"];
}

def FuseProducersPass : Pass<"nn-fuse-producers", "::mlir::func::FuncOp"> {
  let summary = "Internal: compute elementwise values where they are used";
  let description = [{
    An elementwise value is stored only if some user needs it in memory, or if
    recomputing it in each user would cost more than reading it.
  }];
}

def MergeSiblingsPass : Pass<"nn-merge-siblings", "::mlir::func::FuncOp"> {
  let summary = "Internal: make one pass serve ops that walk the same tensor";
  let description = [{
    Merges `linalg.generic` ops that have the same loops and share an operand,
    or feed one another point by point, into one op with several results.
  }];
}

#endif // NN_CODEGEN_FUSION_PASSES_TD
