//===- ExpandComposites.cpp - Replaces composites by primitives -----------===//

#include "nn/Dialect/NN/Transforms/DerivativeHints.h"
#include "nn/Dialect/NN/Transforms/Passes.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Interfaces/CompositeOpInterface.h"

#include "mlir/IR/PatternMatch.h"

namespace mlir::nn {
#define GEN_PASS_DEF_EXPANDCOMPOSITESPASS
#include "nn/Dialect/NN/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static SmallVector<CompositeOpInterface> findComposites(Operation *root) {
  SmallVector<CompositeOpInterface> composites;
  root->walk([&](CompositeOpInterface op) {
    if (op.needsExpansion())
      composites.push_back(op);
  });
  return composites;
}

static bool holdsTransformation(Operation *root) {
  return root
      ->walk([](Operation *op) {
        return isTransformation(op) ? WalkResult::interrupt()
                                    : WalkResult::advance();
      })
      .wasInterrupted();
}

namespace {
struct ExpandCompositesPass
    : nn::impl::ExpandCompositesPassBase<ExpandCompositesPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    // An expansion may hold simpler composites.
    SmallVector<CompositeOpInterface> composites;
    while (!(composites = findComposites(getOperation())).empty())
      for (CompositeOpInterface op : composites)
        replaceWithExpansion(rewriter, op);
    // They were for derivatives, and those have been taken.
    if (!holdsTransformation(getOperation()))
      inlineHints(getOperation());
  }
};
} // namespace
