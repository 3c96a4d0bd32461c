//===- DerivativeHints.cpp - Ops that only a derivative reads -------------===//

#include "nn/Dialect/NN/Transforms/DerivativeHints.h"

#include "nn/Dialect/NN/Transforms/Passes.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/IR/PatternMatch.h"

namespace mlir::nn {
#define GEN_PASS_DEF_ERASEBARRIERSPASS
#define GEN_PASS_DEF_INLINEHINTSPASS
#include "nn/Dialect/NN/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static void inlineBody(Operation *hint) {
  Block &body = hint->getRegion(0).front();
  Operation *yield = body.getTerminator();
  IRRewriter rewriter(hint);
  rewriter.inlineBlockBefore(&body, hint, hint->getOperands());
  rewriter.replaceOp(hint, yield->getOperands());
  rewriter.eraseOp(yield);
}

static void erase(BarrierOp barrier) {
  barrier.replaceAllUsesWith(barrier.getInput());
  barrier.erase();
}

/// Scalars take no memory worth saving, and on a GPU a barrier would bring them
/// to the host.
static void dropScalars(BarrierOp barrier) {
  auto isTensor = [](Value value) { return isa<TensorType>(value.getType()); };
  if (!isTensor(barrier.getInput()))
    return erase(barrier);
  barrier.getAfterMutable().assign(
      llvm::filter_to_vector(ValueRange(barrier.getAfter()), isTensor));
}

void nn::inlineHints(Operation *root) {
  root->walk([](Operation *op) {
    if (isa<CheckpointOp>(op) || hasCustomRule(op))
      inlineBody(op);
    else if (auto barrier = dyn_cast<BarrierOp>(op))
      dropScalars(barrier);
  });
}

void nn::inlineCheckpoints(Operation *root) {
  root->walk([](CheckpointOp checkpoint) { inlineBody(checkpoint); });
}

namespace {

struct InlineHints : nn::impl::InlineHintsPassBase<InlineHints> {
  void runOnOperation() override { inlineHints(getOperation()); }
};

struct EraseBarriers : nn::impl::EraseBarriersPassBase<EraseBarriers> {
  void runOnOperation() override { getOperation()->walk(erase); }
};

} // namespace
