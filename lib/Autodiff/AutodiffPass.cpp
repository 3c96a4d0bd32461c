//===- AutodiffPass.cpp - The nn-autodiff pass ----------------------------===//

#include "nn/Autodiff/Passes.h"

#include "CallChains.h"
#include "Differentiator.h"
#include "nn/Conversion/Input.h"
#include "nn/Dialect/NN/Checks/CheckLimits.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::nn {
#define GEN_PASS_DEF_AUTODIFFPASS
#include "nn/Autodiff/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

/// Converts `functions`, and all that they call.
static void convertInput(SetVector<Operation *> functions) {
  InputConverter converter(functions.front()->getContext());
  SymbolTableCollection symbols;
  for (size_t next = 0; next < functions.size(); ++next) {
    converter.convert(functions[next]);
    functions[next]->walk([&](func::CallOp call) {
      functions.insert(
          symbols.lookupNearestSymbolFrom(call, call.getCalleeAttr()));
    });
  }
}

namespace {

struct Autodiff : nn::impl::AutodiffPassBase<Autodiff> {
  void runOnOperation() override {
    if (failed(checkLimits(getOperation())))
      return signalPassFailure();
    SetVector<Operation *> deriving;
    WalkResult outcome = getOperation().walk([&](Operation *op) -> WalkResult {
      if (!isTransformation(op))
        return WalkResult::advance();
      auto function = op->getParentOfType<func::FuncOp>();
      if (!function)
        return op->emitOpError("must be inside a 'func.func' to be derived");
      deriving.insert(function);
      return WalkResult::advance();
    });
    if (outcome.wasInterrupted())
      return signalPassFailure();
    if (deriving.empty())
      return;

    convertInput(std::move(deriving));
    planTransformations(getOperation());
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
