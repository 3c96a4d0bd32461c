//===- MovementOps.cpp - Ops that only move data --------------------------===//

#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/STLExtras.h"

#include <algorithm>
#include <optional>

using namespace mlir;
using namespace mlir::nn;

/// Returns the type of `input` with `shape`, and adds its dynamic `sizes`.
static Type withShape(Value input, ArrayRef<OpFoldResult> shape,
                      SmallVectorImpl<Value> &sizes) {
  SmallVector<int64_t> extents;
  dispatchIndexOpFoldResults(shape, sizes, extents);
  return RankedTensorType::get(extents, getElementTypeOrSelf(input));
}

//===----------------------------------------------------------------------===//
// transpose and reshape
//===----------------------------------------------------------------------===//

LogicalResult TransposeOp::describeShapes(ShapeRule &rule) {
  Extents input = rule.shapeOf(getInput());
  if (getPermutation().size() != input.size())
    return emitOpError() << "permutation has " << getPermutation().size()
                         << " entries, but input has rank " << input.size();
  if (failed(rule.requireAxes("permutation", getPermutation(), input.size())))
    return failure();
  return rule.addResult(applyPermutation(input, getNormalizedPermutation()),
                        getElementTypeOrSelf(getInput()));
}

void ReshapeOp::build(OpBuilder &builder, OperationState &state, Value input,
                      ArrayRef<OpFoldResult> shape) {
  SmallVector<Value> sizes;
  Type type = withShape(input, shape, sizes);
  build(builder, state, type, input, sizes);
}

/// Describes a reshape whose only `?` takes what the other extents leave.
static LogicalResult inferOpenExtent(ShapeRule &rule, Extent elements,
                                     RankedTensorType result, Type element) {
  int64_t others = 1;
  for (int64_t extent : result.getShape())
    others *= ShapedType::isStatic(extent) ? extent : 1;
  if (others == 0)
    return rule.emitError() << "has 0 sizes, but the result " << result
                            << " needs 1: any extent would leave it empty";
  rule.requireEqual(elements % others, rule.constant(0),
                    "input has {2} elements, but the result needs a multiple "
                    "of {3}",
                    {elements, rule.constant(others)});
  Extents shape;
  for (int64_t extent : result.getShape())
    shape.push_back(ShapedType::isStatic(extent) ? rule.constant(extent)
                                                 : elements.floorDiv(others));
  return rule.addResult(shape, element);
}

LogicalResult ReshapeOp::describeShapes(ShapeRule &rule) {
  Type element = getElementTypeOrSelf(getInput());
  Extent elements = rule.constant(1);
  for (Extent extent : rule.shapeOf(getInput()))
    elements = elements * extent;
  if (getSizes().empty() && getType().getNumDynamicDims() == 1)
    return inferOpenExtent(rule, elements, getType(), element);

  FailureOr<Extents> shape = rule.chooseShape(getSizes());
  if (failed(shape))
    return failure();
  Extent held = rule.constant(1);
  for (Extent extent : *shape) {
    // A product that wrapped could pass for the right one.
    if (!isa<AffineConstantExpr>(held * extent))
      rule.requireAtLeast(
          rule.constant(4 * ShapeRule::maxElements).floorDiv(held + 1), extent,
          "result has too many elements, with an extent of {1}");
    held = held * extent;
  }
  rule.requireEqual(held, elements,
                    "result has {0} elements, but input has {1}");
  return rule.addResult(*shape, element);
}

//===----------------------------------------------------------------------===//
// expand_like and broadcast
//===----------------------------------------------------------------------===//

/// Whether the op broadcasts as NumPy does, rather than along listed axes.
static bool alignsTrailingAxes(ExpandLikeOp op) {
  return (op.getAxes().empty() && !op.getExclude()) ||
         op.getInput().getType().getRank() == op.getLike().getType().getRank();
}

/// Returns the result axes that are not repeated, going by the clauses.
static SmallVector<int64_t> getKeptAxes(ExpandLikeOp op) {
  int64_t rank = op.getLike().getType().getRank();
  SmallVector<int64_t> listed = normalizeAxisSet(op.getAxes(), rank);
  return op.getExclude() ? listed : getOtherAxes(listed, rank);
}

/// Whether the input has shape [1] where the op would need a scalar.
static bool standsForScalar(ExpandLikeOp op) {
  return op.getInput().getType().getShape().equals({1}) &&
         getKeptAxes(op).empty();
}

SmallVector<std::optional<int64_t>> ExpandLikeOp::getResultAxes() {
  if (standsForScalar(*this))
    return {std::nullopt};
  if (!alignsTrailingAxes(*this))
    return llvm::to_vector_of<std::optional<int64_t>>(getKeptAxes(*this));
  ArrayRef<int64_t> input = getInput().getType().getShape();
  ArrayRef<int64_t> like = getLike().getType().getShape();
  SmallVector<std::optional<int64_t>> axes;
  for (auto [extent, axis] : llvm::zip_equal(
           input, llvm::seq<int64_t>(like.size() - input.size(), like.size())))
    axes.push_back(extent == 1 && like[axis] != 1 ? std::nullopt
                                                  : std::optional(axis));
  return axes;
}

LogicalResult ExpandLikeOp::describeShapes(ShapeRule &rule) {
  Extents input = rule.shapeOf(getInput());
  Extents result = rule.shapeOf(getLike());
  if (failed(rule.requireAxes("axes", getAxes(), result.size())))
    return failure();
  if (!standsForScalar(*this)) {
    if (input.size() > result.size())
      return emitOpError() << "input has rank " << input.size()
                           << ", but like has only rank " << result.size();
    size_t kept = getKeptAxes(*this).size();
    if (!alignsTrailingAxes(*this) && input.size() != kept)
      return emitOpError() << "input has rank " << input.size() << ", but "
                           << kept << " axes of like are not repeated";
  }
  for (auto [axis, resultAxis] : llvm::enumerate(getResultAxes()))
    if (resultAxis)
      result[*resultAxis] = rule.requireEqual(
          input[axis], result[*resultAxis],
          "input has extent {0} on axis " + Twine(axis) +
              ", but like has {1} on axis " + Twine(*resultAxis));
  return rule.addResult(result, getElementTypeOrSelf(getInput()));
}

void BroadcastOp::build(OpBuilder &builder, OperationState &state, Value input,
                        ArrayRef<OpFoldResult> shape,
                        ArrayRef<int64_t> dimensions) {
  SmallVector<Value> sizes;
  Type type = withShape(input, shape, sizes);
  build(builder, state, type, input, sizes, dimensions);
}

LogicalResult BroadcastOp::describeShapes(ShapeRule &rule) {
  FailureOr<Extents> result = rule.chooseShape(getSizes());
  if (failed(result))
    return failure();
  Extents kept;
  int64_t least = 0;
  for (int64_t axis : getDimensions()) {
    if (axis < least || axis >= getType().getRank())
      return emitOpError() << "dimensions is [" << getDimensions()
                           << "], but must increase within [0, "
                           << getType().getRank() << ")";
    kept.push_back((*result)[axis]);
    least = axis + 1;
  }
  if (failed(rule.requireShape("input", getInput(), kept, "the result")))
    return failure();
  return rule.addResult(*result, getElementTypeOrSelf(getInput()));
}

//===----------------------------------------------------------------------===//
// gather and the scatters
//===----------------------------------------------------------------------===//

/// Returns the shape that gathering from `table` gives.
template <typename OpTy>
static FailureOr<Extents> gatherFrom(ShapeRule &rule, OpTy op, StringRef name,
                                     ArrayRef<Extent> table) {
  if (failed(rule.requireAxis("axis", op.getAxis(), table.size())))
    return failure();
  Extents indices = rule.shapeOf(op.getIndices());
  int64_t axis = op.getNormalizedAxis();
  int64_t batch = op.getBatchDims();
  int64_t most = std::min<int64_t>(axis, indices.size());
  if (batch < 0 || batch > most)
    return op.emitOpError() << "batch_dims is " << batch << ", but axis "
                            << axis << " and indices of rank " << indices.size()
                            << " allow 0 to " << most;

  Extents gathered(table.take_front(axis));
  for (int64_t shared : llvm::seq(batch))
    gathered[shared] =
        rule.requireEqual(indices[shared], table[shared],
                          "indices has extent {0} on batch axis " +
                              Twine(shared) + ", but " + name + " has {1}");
  gathered.append(indices.begin() + batch, indices.end());
  llvm::append_range(gathered, table.drop_front(axis + 1));
  rule.requireInRange({&op.getIndicesMutable(), table[axis],
                       "index {0} is out of range for an axis of extent {1}",
                       std::nullopt});
  return gathered;
}

LogicalResult GatherOp::describeShapes(ShapeRule &rule) {
  FailureOr<Extents> result =
      gatherFrom(rule, *this, "input", rule.shapeOf(getInput()));
  if (failed(result))
    return failure();
  return rule.addResult(*result, getElementTypeOrSelf(getInput()));
}

template <typename OpTy>
static LogicalResult describeScatter(ShapeRule &rule, OpTy op) {
  FailureOr<Extents> result = rule.chooseShape(op.getSizes());
  if (failed(result))
    return failure();
  FailureOr<Extents> updates = gatherFrom(rule, op, "the result", *result);
  if (failed(updates) ||
      failed(rule.requireShape("updates", op.getUpdates(), *updates,
                               "indices and the result")))
    return failure();
  return rule.addResult(*result, getElementTypeOrSelf(op.getUpdates()));
}

LogicalResult ScatterAddOp::describeShapes(ShapeRule &rule) {
  return describeScatter(rule, *this);
}

LogicalResult ScatterMaxOp::describeShapes(ShapeRule &rule) {
  return describeScatter(rule, *this);
}

LogicalResult ScatterMinOp::describeShapes(ShapeRule &rule) {
  return describeScatter(rule, *this);
}
