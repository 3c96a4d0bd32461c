//===- MatrixOps.cpp - Batches of small matrices --------------------------===//

#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Runtime/Abi.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::nn;

/// Returns the shape of `matrix`, which must be square.
static FailureOr<Extents> requireSquare(ShapeRule &rule, Value matrix) {
  if (failed(rule.requireRank("matrix", matrix, 2, NN_MAX_RANK)))
    return failure();
  Extents shape = rule.shapeOf(matrix);
  shape.end()[-2] = shape.back() = rule.requireEqual(
      shape.back(), shape.end()[-2],
      "matrix has {0} columns and {1} rows, but must be square");
  return shape;
}

static LogicalResult describeSystem(ShapeRule &rule, Value matrix, Value rhs) {
  FailureOr<Extents> shape = requireSquare(rule, matrix);
  if (failed(shape) || failed(rule.requireRank("rhs", rhs, std::ssize(*shape))))
    return failure();
  shape->back() = rule.shapeOf(rhs).back();
  if (failed(rule.requireTensor("rhs", rhs, *shape,
                                getElementTypeOrSelf(matrix), "matrix")))
    return failure();
  return rule.addResultLike(rhs);
}

/// Adds `count` results with one number for each matrix.
static LogicalResult describeNumbers(ShapeRule &rule, Value matrix, int count) {
  FailureOr<Extents> shape = requireSquare(rule, matrix);
  if (failed(shape))
    return failure();
  for (int result = 0; result < count; ++result)
    (void)rule.addResult(ArrayRef(*shape).drop_back(2),
                         getElementTypeOrSelf(matrix));
  return success();
}

LogicalResult SolveOp::describeShapes(ShapeRule &rule) {
  return describeSystem(rule, getMatrix(), getRhs());
}

LogicalResult SolveTriangularOp::describeShapes(ShapeRule &rule) {
  return describeSystem(rule, getMatrix(), getRhs());
}

LogicalResult CholeskyOp::describeShapes(ShapeRule &rule) {
  return failed(requireSquare(rule, getMatrix()))
             ? failure()
             : rule.addResultLike(getMatrix());
}

LogicalResult DetOp::describeShapes(ShapeRule &rule) {
  return describeNumbers(rule, getMatrix(), 1);
}

LogicalResult SlogdetOp::describeShapes(ShapeRule &rule) {
  return describeNumbers(rule, getMatrix(), 2);
}

LogicalResult LuOp::describeShapes(ShapeRule &rule) {
  if (failed(requireSquare(rule, getMatrix())))
    return failure();
  Extents shape = rule.shapeOf(getMatrix());
  (void)rule.addResultLike(getMatrix());
  (void)rule.addResult(ArrayRef(shape).drop_back(),
                       IntegerType::get(getContext(), 32));
  return rule.addResult(ArrayRef(shape).drop_back(2),
                        getElementTypeOrSelf(getMatrix()));
}

LogicalResult LuSolveOp::describeShapes(ShapeRule &rule) {
  if (failed(describeSystem(rule, getMatrix(), getRhs())))
    return failure();
  Extents shape = rule.shapeOf(getMatrix());
  rule.requireInRange({&getRowsMutable(), shape.back(),
                       "row {0} is out of range for a matrix of {1}",
                       std::nullopt});
  return failure(
      failed(rule.requireTensor("factors", getFactors(), shape,
                                getElementTypeOrSelf(getMatrix()), "matrix")) ||
      failed(rule.requireShape("rows", getRows(), ArrayRef(shape).drop_back(),
                               "matrix")));
}
