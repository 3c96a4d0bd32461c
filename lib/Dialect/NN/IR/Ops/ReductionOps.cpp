//===- ReductionOps.cpp - Reductions along axes ---------------------------===//

#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/STLExtras.h"

using namespace mlir;
using namespace mlir::nn;

template <typename OpTy>
static LogicalResult describeReduction(ShapeRule &rule, OpTy op) {
  Extents shape = rule.shapeOf(op.getInput());
  if (op.getAxes() &&
      failed(rule.requireAxes("axes", *op.getAxes(), shape.size())))
    return failure();
  SmallVector<int64_t> axes = op.getReducedAxes();
  for (int64_t axis : llvm::reverse(axes)) {
    if (op.getKeepDims())
      shape[axis] = rule.constant(1);
    else
      shape.erase(shape.begin() + axis);
  }
  return rule.addResult(shape, getElementTypeOrSelf(op.getInput()));
}

template <typename OpTy>
static OpFoldResult foldReduction(OpTy op) {
  if (op.getReducedAxes().empty() && op.getType() == op.getInput().getType())
    return op.getInput();
  return {};
}

LogicalResult SumOp::describeShapes(ShapeRule &rule) {
  return describeReduction(rule, *this);
}
LogicalResult MeanOp::describeShapes(ShapeRule &rule) {
  return describeReduction(rule, *this);
}
LogicalResult MaxOp::describeShapes(ShapeRule &rule) {
  return describeReduction(rule, *this);
}
LogicalResult MinOp::describeShapes(ShapeRule &rule) {
  return describeReduction(rule, *this);
}

OpFoldResult SumOp::fold(FoldAdaptor) { return foldReduction(*this); }
OpFoldResult MeanOp::fold(FoldAdaptor) { return foldReduction(*this); }
OpFoldResult MaxOp::fold(FoldAdaptor) { return foldReduction(*this); }
OpFoldResult MinOp::fold(FoldAdaptor) { return foldReduction(*this); }

LogicalResult ArgmaxOp::describeShapes(ShapeRule &rule) {
  Extents shape = rule.shapeOf(getInput());
  if (failed(rule.requireAxis("axis", getAxis(), shape.size())))
    return failure();
  int64_t axis = getNormalizedAxis();
  rule.requireAtLeast(shape[axis], rule.constant(1),
                      "input has extent {0} on axis " + Twine(axis) +
                          ", but needs at least {1} to have a maximum");
  shape.erase(shape.begin() + axis);
  return rule.addResult(shape, IntegerType::get(getContext(), 64));
}

LogicalResult CumsumOp::describeShapes(ShapeRule &rule) {
  Extents shape = rule.shapeOf(getInput());
  if (failed(rule.requireAxis("axis", getAxis(), shape.size())))
    return failure();
  Type element = getElementTypeOrSelf(getInput());
  if (Value factors = getFactors())
    if (failed(rule.requireElementType("factors", factors, element)) ||
        failed(rule.requireShape("factors", factors, shape, "input")))
      return failure();
  return rule.addResult(shape, element);
}

LogicalResult CummaxOp::describeShapes(ShapeRule &rule) {
  if (failed(
          rule.requireAxis("axis", getAxis(), getInput().getType().getRank())))
    return failure();
  return rule.addResultLike(getInput());
}

LogicalResult ArgsortOp::describeShapes(ShapeRule &rule) {
  Extents shape = rule.shapeOf(getInput());
  if (failed(rule.requireAxis("axis", getAxis(), shape.size())))
    return failure();
  int64_t axis = getNormalizedAxis();
  Extent length = std::exchange(shape[axis], Extent());
  if (failed(rule.chooseExtents(shape, getSizes())))
    return failure();
  rule.requireAtLeast(
      length, shape[axis],
      "input has {0} elements in a line, but the result takes {1}");
  rule.requireAtLeast(rule.constant(UINT32_MAX), length,
                      "input has {1} elements in a line, but the limit is {0}");
  return rule.addResult(shape, IntegerType::get(getContext(), 64));
}

LogicalResult SortOp::describeShapes(ShapeRule &rule) {
  if (failed(rule.requireAxis("axis", -1, getInput().getType().getRank())))
    return failure();
  int64_t bits = getInput().getType().getElementTypeBitWidth();
  if (getSortedBits() < 0 || getSortedBits() >= bits)
    return emitOpError() << "sorted_bits is " << getSortedBits()
                         << ", but must lie in [0, " << bits << ")";
  return rule.addResultLike(getInput());
}
