//===- AutodiffPass.cpp - The nn-autodiff pass ----------------------------===//

#include "nn/Autodiff/Passes.h"

#include "CallChains.h"
#include "Differentiator.h"
#include "nn/Dialect/NN/Checks/CheckLimits.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::nn {
#define GEN_PASS_DEF_AUTODIFFPASS
#include "nn/Autodiff/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

namespace {

struct Autodiff : nn::impl::AutodiffPassBase<Autodiff> {
  void runOnOperation() override {
    if (failed(checkLimits(getOperation())))
      return signalPassFailure();
    bool derives = false;
    WalkResult outcome = getOperation().walk([&](Operation *op) -> WalkResult {
      derives |= isa<GradOp, JvpOp, VjpOp>(op);
      if (isa<GradOp, JvpOp, VjpOp>(op) && !op->getParentOfType<func::FuncOp>())
        return op->emitOpError("must be inside a 'func.func' to be derived");
      return WalkResult::advance();
    });
    if (outcome.wasInterrupted())
      return signalPassFailure();
    if (!derives)
      return;

    shortenCallChains(getOperation());
    SmallVector<func::FuncOp> functions;
    getOperation().walk(
        [&](func::FuncOp function) { functions.push_back(function); });
    Differentiator differentiator(&getContext());
    for (func::FuncOp function : functions)
      if (failed(differentiator.deriveAll(function)))
        return signalPassFailure();
    differentiator.eraseUnusedFunctions(getOperation());
  }
};

} // namespace
