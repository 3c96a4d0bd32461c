//===- Counterparts.cpp - What stands for each of a lane's values ---------===//

#include "Batcher.h"

#include "Lanes.h"
#include "Linearity.h"
#include "nn/Dialect/NN/Analysis/Extents.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::nn;

Type Batcher::getType(Type type, Held form) const {
  if (form != Held::Batched)
    return type;
  SmallVector<int64_t> shape = decomposeMixedValues(laneCount).first;
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    llvm::append_range(shape, tensor.getShape());
  return RankedTensorType::get(shape, getElementTypeOrSelf(type));
}

SmallVector<Type> Batcher::getTypes(TypeRange types,
                                    ArrayRef<Held> wanted) const {
  SmallVector<Type> held;
  for (auto [type, form] : llvm::zip_equal(types, wanted))
    held.push_back(getType(type, form));
  return held;
}

Value Batcher::getAs(Value value, Held form) {
  Expr x(builder, get(value));
  if (getForm(value) == form)
    return x;
  if (form == Held::Batched)
    return repeatForLanes(x, laneCount);
  if (isBatched(value))
    return isTensor(value) ? castTo(sum(x, 0), value.getType())
                           : toScalar(sum(x, 0));
  if (isZeroOrUndefined(x))
    return x;
  Expr count = extentAsTensor(builder, laneCount, x.getElementType());
  return x * (isTensor(value) ? count : toScalar(count));
}

SmallVector<Value> Batcher::getAs(ValueRange given, ArrayRef<Held> wanted) {
  SmallVector<Value> counterparts;
  for (auto [value, form] : llvm::zip_equal(given, wanted))
    counterparts.push_back(getAs(value, form));
  return counterparts;
}

void Batcher::set(Value value, Value counterpart, Held form) {
  values.map(value,
             castTo({builder, counterpart}, getType(value.getType(), form))
                 .getValue());
  forms[value] = form;
}

void Batcher::set(ValueRange given, ValueRange counterparts,
                  ArrayRef<Held> wanted) {
  for (auto [value, counterpart, form] :
       llvm::zip_equal(given, counterparts, wanted))
    set(value, counterpart, form);
}

/// If `uniform` is the same at each position of its axis 0, what it repeats,
/// and the axes that this takes. An axis of extent 1 may still be among those.
static std::optional<std::pair<Value, ArrayRef<int64_t>>>
findRepeated(Value uniform) {
  auto repeat = uniform.getDefiningOp<BroadcastOp>();
  if (!repeat || (llvm::is_contained(repeat.getDimensions(), 0) &&
                  repeat.getInput().getType().getDimSize(0) != 1))
    return std::nullopt;
  return std::pair(repeat.getInput(), repeat.getDimensions());
}

Value Batcher::getMerged(Value value) {
  if (Value merged = mergedValues.lookup(get(value));
      merged && isBatched(value))
    return merged;
  Expr batched(builder, getBatched(value));
  auto repeated = isBatched(value) ? std::nullopt : findRepeated(get(value));
  if (!repeated)
    return mergeLanes(batched, 0);
  auto [small, axes] = *repeated;
  if (llvm::is_contained(axes, 0)) {
    small = reshape({builder, small},
                    ArrayRef(shapeOf({builder, small})).drop_front());
    axes = axes.drop_front();
  }
  return broadcast({builder, small}, mergeShape(builder, shapeOf(batched), 0),
                   axes);
}

/// Whether each operand of an elementwise op is merged, or can be at no cost.
bool Batcher::staysMerged(Operation *op) const {
  return op->getNumResults() == 1 &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           SplatElementsAttr splat;
           return isBatched(operand)
                      ? mergedValues.contains(get(operand))
                      : findRepeated(get(operand)) ||
                            matchPattern(get(operand), m_Constant(&splat));
         });
}

void Batcher::setMerged(OpResult result, Value merged) {
  setBatched(result, splitLanes({builder, merged}, 0, *getShape(result)));
  mergedValues[get(result)] = merged;
}

SmallVector<Value> Batcher::findVaryingInputs(Operation *op) const {
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  inputs.remove_if(
      [&](Value input) { return getForm(input) == Held::Uniform; });
  return {inputs.begin(), inputs.end()};
}

/// Builds an extent of `result` before its op. Null if that is not possible.
static Value buildExtent(ImplicitLocOpBuilder &builder, OpResult result,
                         int64_t axis) {
  if (auto source = ExtentAnalysis().findSource(result, axis))
    return source->second == ExtentAnalysis::kIndexValue
               ? source->first
               : tensor::DimOp::create(builder, source->first, source->second);
  ReifiedRankedShapedTypeDims shapes;
  if (failed(reifyResultShapes(builder, result.getOwner(), shapes)))
    return {};
  return indexValue(builder, shapes[result.getResultNumber()][axis]);
}

FailureOr<Shape> Batcher::getShape(OpResult result) {
  Shape shape{laneCount};
  if (!isTensor(result))
    return shape;
  ArrayRef<int64_t> extents =
      cast<RankedTensorType>(result.getType()).getShape();
  for (int64_t axis : llvm::seq(std::ssize(extents))) {
    if (ShapedType::isStatic(extents[axis])) {
      shape.push_back(builder.getIndexAttr(extents[axis]));
      continue;
    }
    Value extent;
    auto build = [&](ImplicitLocOpBuilder &lane) {
      extent = buildExtent(lane, result, axis);
    };
    if (failed(runBefore(result.getOwner(), build)) || !extent ||
        isBatched(extent))
      return failure();
    shape.push_back(get(extent));
  }
  return shape;
}
