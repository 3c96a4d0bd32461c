//===- NNToLinalg.cpp - The pass that lowers nn to linalg -----------------===//

#include "Patterns.h"

#include "nn/Conversion/Passes.h"
#include "nn/Dialect/NN/Transforms/DerivativeHints.h"
#include "nn/Dialect/NN/Transforms/SafeRewriting.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Interfaces/CompositeOpInterface.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::nn {
#define GEN_PASS_DEF_CONVERTNNTOLINALGPASS
#include "nn/Conversion/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

/// Reports the first op in `root` that `isOffender`.
static LogicalResult reject(Operation *root, const Twine &reason,
                            function_ref<bool(Operation *)> isOffender) {
  WalkResult result = root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    return isOffender(op) ? WalkResult(op->emitOpError(reason))
                          : WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

namespace {

struct ExpandComposite : OpInterfaceRewritePattern<CompositeOpInterface> {
  // Goes first, since the lowering of a convolution would not see its bias.
  explicit ExpandComposite(MLIRContext *context)
      : OpInterfaceRewritePattern(context, /*benefit=*/2) {}

  LogicalResult matchAndRewrite(CompositeOpInterface op,
                                PatternRewriter &rewriter) const override {
    if (!op.needsExpansion())
      return failure();
    replaceWithExpansion(rewriter, op);
    return success();
  }
};

struct ConvertNNToLinalgPass
    : nn::impl::ConvertNNToLinalgPassBase<ConvertNNToLinalgPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(convert(getOperation())))
      signalPassFailure();
  }

  LogicalResult convert(Operation *root) {
    if (failed(reject(root, "must be derived first: run --nn-autodiff",
                      isTransformation)))
      return failure();

    inlineHints(root);
    RewritePatternSet patterns(root->getContext());
    patterns.add<ExpandComposite>(root->getContext());
    populateContractionLowerings(patterns);
    populateElementwiseLowerings(patterns);
    populateFourierLowerings(patterns, keepTransforms);
    populateMovementLowerings(patterns);
    populatePoolingLowerings(patterns);
    populateReductionLowerings(patterns);
    populateShiftLowerings(patterns, alignShifts);
    populateTensorLowerings(patterns);
    auto config =
        GreedyRewriteConfig()
            .setUseTopDownTraversal()
            .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
    if (failed(rewriteGreedily(root, std::move(patterns), config)))
      return root->emitError("the lowering to linalg did not converge");

    // An expansion may have brought more.
    inlineHints(root);
    return reject(root, "has no lowering to linalg", [](Operation *op) {
      return isa_and_present<NNDialect>(op->getDialect()) &&
             !isa<AssertOp, BarrierOp, PrintOp>(op) && !hasOwnSchedule(op);
    });
  }
};

} // namespace
