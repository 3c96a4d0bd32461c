//===- Shapes.cpp - Extents of results, and changes of shape --------------===//

#include "nn/Dialect/NN/Builders/Shapes.h"

#include "nn/Dialect/NN/Builders/LoopNest.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <limits>

using namespace mlir;
using namespace mlir::nn;

SmallVector<Index> nn::resultExtents(ImplicitLocOpBuilder &b, Operation *op) {
  ArrayRef<int64_t> shape =
      cast<ShapedType>(op->getResult(0).getType()).getShape();
  SmallVector<Index> extents(shape.begin(), shape.end());
  if (ShapedType::isStaticShape(shape))
    return extents;

  ReifiedRankedShapedTypeDims reified;
  if (failed(reifyResultShapes(b, op, reified)))
    llvm::reportFatalInternalError("lowering an op with no shape function");
  for (auto [axis, extent] : llvm::enumerate(reified.front()))
    if (ShapedType::isDynamic(shape[axis]))
      extents[axis] =
          Index(b, extent).within(0, std::numeric_limits<int64_t>::max());
  return extents;
}

Value nn::generate(ImplicitLocOpBuilder &b, Operation *op) {
  Block &body = op->getRegion(0).front();
  LoopNest nest(b);
  Subscripts all = nest.parallel(resultExtents(b, op));
  IRMapping mapping;
  mapping.map(body.getArguments(), values(b, nest.positions(all)));
  for (Operation &inner : body.without_terminator())
    b.clone(inner, mapping);
  return nest.store(
      mapping.lookupOrDefault(body.getTerminator()->getOperand(0)), all);
}

Value nn::narrow(ImplicitLocOpBuilder &b, Value tensor, Type elementType) {
  if (getElementTypeOrSelf(tensor) == elementType)
    return tensor;
  return mapElements(b, tensor,
                     [&](Expr wide) { return convert(wide, elementType); });
}

Value nn::conform(ImplicitLocOpBuilder &b, Value tensor, Type type) {
  return castTo({b, narrow(b, tensor, getElementTypeOrSelf(type))}, type);
}

Value nn::expand(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<Index> extents,
                 ArrayRef<ReassociationIndices> groups) {
  Shape shape = folded(b, extents);
  RankedTensorType type = tensorTypeOf(shape, getElementTypeOrSelf(tensor));
  // An axis must be dynamic exactly if one of its parts is.
  Value source = conform(
      b, tensor, tensor::CollapseShapeOp::inferCollapsedType(type, groups));
  return tensor::ExpandShapeOp::create(b, type, source, groups, shape);
}

/// The one group of all axes, or for rank 0 none.
static SmallVector<ReassociationIndices> oneGroup(int64_t rank) {
  if (rank == 0)
    return {};
  return {llvm::to_vector<2>(llvm::seq(rank))};
}

Value nn::reshapeTo(ImplicitLocOpBuilder &b, Value tensor,
                    ArrayRef<Index> extents) {
  auto from = cast<RankedTensorType>(tensor.getType());
  RankedTensorType to = tensorTypeOf(folded(b, extents), from.getElementType());
  if (llvm::is_contained(from.getShape(), 0) ||
      llvm::is_contained(to.getShape(), 0))
    return tensor::EmptyOp::create(b, folded(b, extents), to.getElementType());
  if (from.getRank() == 0)
    return to.getRank() == 0
               ? tensor
               : expand(b, tensor, SmallVector<Index>(to.getRank(), 1), {});
  if (to.getRank() == 0) {
    Type ones = from.clone(SmallVector<int64_t>(from.getRank(), 1));
    return tensor::CollapseShapeOp::create(b, conform(b, tensor, ones),
                                           oneGroup(0));
  }

  // With more dynamic extents, the types do not tell which axes belong
  // together.
  if (from.getNumDynamicDims() == to.getNumDynamicDims() &&
      from.getNumDynamicDims() <= 1) {
    if (from == to)
      return tensor;
    if (auto groups = getReassociationIndicesForReshape(from, to)) {
      if (to.getRank() > from.getRank())
        return expand(b, tensor, extents, *groups);
      return tensor::CollapseShapeOp::create(b, tensor, *groups);
    }
  }
  Value flat = from.getRank() == 1 ? tensor
                                   : tensor::CollapseShapeOp::create(
                                         b, tensor, oneGroup(from.getRank()));
  return to.getRank() == 1 ? flat
                           : expand(b, flat, extents, oneGroup(to.getRank()));
}

Value nn::padWithZeros(ImplicitLocOpBuilder &b, Value tensor,
                       ArrayRef<Index> low, ArrayRef<Index> high) {
  auto isZero = [](Index amount) { return amount.constant() == 0; };
  if (llvm::all_of(low, isZero) && llvm::all_of(high, isZero))
    return tensor;
  Value zero = constant(b, getElementTypeOrSelf(tensor), 0);
  return tensor::PadOp::create(b, /*resultType=*/Type(), tensor, folded(b, low),
                               folded(b, high), zero);
}
