//===- Patterns.h - The lowerings to linalg, by family ----------*- C++ -*-===//

#ifndef NN_CONVERSION_NNTOLINALG_PATTERNS_H
#define NN_CONVERSION_NNTOLINALG_PATTERNS_H

#include "nn/Dialect/NN/Builders/Shapes.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/PatternMatch.h"

#include <functional>
#include <utility>

namespace mlir::nn {

void populateContractionLowerings(RewritePatternSet &patterns);
void populateElementwiseLowerings(RewritePatternSet &patterns);
void populateFourierLowerings(RewritePatternSet &patterns,
                              bool keepsTransforms);
void populateMovementLowerings(RewritePatternSet &patterns);
void populatePoolingLowerings(RewritePatternSet &patterns);
void populateReductionLowerings(RewritePatternSet &patterns);
void populateShiftLowerings(RewritePatternSet &patterns, bool align);
void populateTensorLowerings(RewritePatternSet &patterns);

/// Replaces an `OpT` by the tensor that a function builds for it.
template <typename OpT>
class Lowering : public OpRewritePattern<OpT> {
public:
  using Function = std::function<Value(ImplicitLocOpBuilder &, OpT)>;

  Lowering(MLIRContext *context, Function lower)
      : OpRewritePattern<OpT>(context), lower(std::move(lower)) {}

  LogicalResult matchAndRewrite(OpT op,
                                PatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    rewriter.replaceOp(op,
                       conform(b, lower(b, op), op->getResult(0).getType()));
    return success();
  }

private:
  Function lower;
};

template <typename... OpTs>
void addLowering(RewritePatternSet &patterns, auto lower) {
  patterns.add<Lowering<OpTs>...>(patterns.getContext(), lower);
}

} // namespace mlir::nn

#endif // NN_CONVERSION_NNTOLINALG_PATTERNS_H
