//===- CheckOps.cpp - Run-time checks -------------------------------------===//

#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "llvm/ADT/STLExtras.h"

using namespace mlir;
using namespace mlir::nn;

/// Requires each `{N}` of `message` to name one of `count` values.
static LogicalResult verifyMessage(Operation *op, StringRef message,
                                   size_t count) {
  while (!(message = message.split('{').second).empty()) {
    size_t number = 0;
    if (!message.consumeInteger(10, number) && message.starts_with("}") &&
        number >= count)
      return op->emitOpError() << "message refers to {" << number
                               << "}, but there are " << count << " values";
  }
  return success();
}

LogicalResult AssertOp::verify() {
  return verifyMessage(*this, getMessage(), getValues().size());
}

LogicalResult AssertOp::canonicalize(AssertOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

LogicalResult CheckRangeOp::describeShapes(ShapeRule &rule) {
  if (failed(verifyMessage(*this, getMessage(), /*count=*/3)))
    return failure();
  return rule.addResultLike(getIndices());
}

OpFoldResult CheckRangeOp::fold(FoldAdaptor adaptor) {
  if (llvm::is_contained(getType().getShape(), 0))
    return getIndices();
  auto earlier = getIndices().getDefiningOp<CheckRangeOp>();
  if (earlier && earlier.getLimit() == getLimit() &&
      earlier.getIgnore() == getIgnore())
    return getIndices();

  auto indices =
      dyn_cast_if_present<DenseIntElementsAttr>(adaptor.getIndices());
  auto limit = dyn_cast_if_present<IntegerAttr>(adaptor.getLimit());
  if (!indices || !limit)
    return {};
  auto isSafe = [&](const APInt &index) {
    return (index.isNonNegative() && index.slt(limit.getInt())) ||
           index.getSExtValue() == getIgnore();
  };
  if (indices.isSplat() ? isSafe(*indices.begin())
                        : llvm::all_of(indices, isSafe))
    return getIndices();
  return {};
}
