//===- NormalizationOps.cpp - Norms, softmax and loss ---------------------===//

#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Runtime/Abi.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/STLExtras.h"

#include <array>

using namespace mlir;
using namespace mlir::nn;

template <typename OpTy>
static LogicalResult describeSoftmax(ShapeRule &rule, OpTy op) {
  if (failed(rule.requireAxis("axis", op.getAxis(),
                              op.getInput().getType().getRank())))
    return failure();
  return rule.addResultLike(op.getInput());
}

LogicalResult SoftmaxOp::describeShapes(ShapeRule &rule) {
  return describeSoftmax(rule, *this);
}

LogicalResult LogSoftmaxOp::describeShapes(ShapeRule &rule) {
  return describeSoftmax(rule, *this);
}

LogicalResult CrossEntropyOp::describeShapes(ShapeRule &rule) {
  if (failed(rule.requireRank("logits", getLogits(), 1, NN_MAX_RANK)))
    return failure();
  Extents rows = rule.shapeOf(getLogits());
  Extent classes = rows.pop_back_val();
  if (failed(rule.requireShape("labels", getLabels(), rows, "logits")))
    return failure();
  rule.requireInRange({&getLabelsMutable(), classes,
                       "label {0} is out of range for {1} classes",
                       getIgnoreIndex()});
  return rule.addResult(rows, getElementTypeOrSelf(getLogits()));
}

/// Describes the first result of a norm whose other operands have `shape`.
template <typename OpTy>
static LogicalResult describeNorm(ShapeRule &rule, OpTy op,
                                  ArrayRef<Extent> shape, StringRef source) {
  for (auto [name, operand] :
       llvm::zip(std::array{"scale", "bias", "mean", "variance"},
                 op->getOperands().drop_front()))
    if (failed(rule.requireTensor(name, operand, shape,
                                  getElementTypeOrSelf(op.getInput()), source)))
      return failure();
  if (failed(rule.requireFiniteNonNegative("epsilon", op.getEpsilon())))
    return failure();
  return rule.addResultLike(op.getInput());
}

LogicalResult LayerNormOp::describeShapes(ShapeRule &rule) {
  Extents input = rule.shapeOf(getInput());
  if (failed(rule.requireAxis("begin_norm_axis", getBeginNormAxis(),
                              input.size())))
    return failure();
  return describeNorm(rule, *this,
                      ArrayRef(input).drop_front(getNormalizedAxis()),
                      "the normalized axes");
}

LogicalResult BatchNormOp::describeShapes(ShapeRule &rule) {
  if (failed(rule.requireRank("input", getInput(), 2, NN_MAX_RANK)))
    return failure();
  if (!getStatistics().empty() && getStatistics().size() != 2)
    return emitOpError() << "statistics has " << getStatistics().size()
                         << " values, but needs 2: mean and variance";
  Extents input = rule.shapeOf(getInput());
  Extent channels = input[getChannelAxis(getLayout(), input.size())];
  if (failed(describeNorm(rule, *this, channels, "the input's channels")))
    return failure();
  if (!getStatistics().empty())
    return success();
  Type element = getElementTypeOrSelf(getInput());
  (void)rule.addResult(channels, element);
  return rule.addResult(channels, element);
}
