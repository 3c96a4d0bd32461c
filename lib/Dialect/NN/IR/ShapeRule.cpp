//===- ShapeRule.cpp - Recording an op's shapes ---------------------------===//

#include "nn/Dialect/NN/IR/ShapeRule.h"

#include "nn/Dialect/NN/IR/Geometry.h"
#include "nn/Runtime/Abi.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <cmath>
#include <utility>

using namespace mlir;
using namespace mlir::nn;

int64_t nn::getStaticExtent(Extent extent) {
  auto known = dyn_cast<AffineConstantExpr>(extent);
  return known ? known.getValue() : ShapedType::kDynamic;
}

RankedTensorType ShapeRule::Result::getType() const {
  return RankedTensorType::get(llvm::map_to_vector(shape, getStaticExtent),
                               elementType);
}

static RankedTensorType typeOf(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

//===----------------------------------------------------------------------===//
// Terms
//===----------------------------------------------------------------------===//

Extent ShapeRule::constant(int64_t value) const {
  return getAffineConstantExpr(value, op->getContext());
}

Extent ShapeRule::getSymbol(Symbol symbol) {
  size_t position = llvm::find(symbols, symbol) - symbols.begin();
  if (position == symbols.size())
    symbols.push_back(symbol);
  return getAffineSymbolExpr(position, op->getContext());
}

Extents ShapeRule::shapeOf(Value tensor) {
  Extents shape;
  for (auto [axis, extent] : llvm::enumerate(typeOf(tensor).getShape()))
    shape.push_back(ShapedType::isStatic(extent) ? constant(extent)
                                                 : getSymbol({tensor, axis}));
  return shape;
}

Extent ShapeRule::valueOf(OpFoldResult index) {
  if (auto value = dyn_cast<Value>(index))
    return getSymbol({value, std::nullopt});
  return constant(cast<IntegerAttr>(cast<Attribute>(index)).getInt());
}

Index ShapeRule::materialize(ImplicitLocOpBuilder &builder,
                             Extent extent) const {
  if (auto known = dyn_cast<AffineConstantExpr>(extent))
    return {builder, builder.getIndexAttr(known.getValue())};
  if (auto symbol = dyn_cast<AffineSymbolExpr>(extent)) {
    auto [value, axis] = symbols[symbol.getPosition()];
    return axis ? Index::extent(builder, value, *axis) : Index(builder, value);
  }
  auto binary = cast<AffineBinaryOpExpr>(extent);
  Index lhs = materialize(builder, binary.getLHS());
  Index rhs = materialize(builder, binary.getRHS());
  switch (extent.getKind()) {
  case AffineExprKind::Add:
    return lhs + rhs;
  case AffineExprKind::Mul:
    return lhs * rhs;
  case AffineExprKind::Mod:
    return mod(lhs, rhs);
  case AffineExprKind::FloorDiv:
    return floorDiv(lhs, rhs);
  default:
    return ceilDiv(lhs, rhs);
  }
}

//===----------------------------------------------------------------------===//
// What must be known at compile time
//===----------------------------------------------------------------------===//

LogicalResult ShapeRule::requireRank(const Twine &name, Value tensor,
                                     int64_t rank) {
  return requireRank(name, tensor, rank, rank);
}

LogicalResult ShapeRule::requireRank(const Twine &name, Value tensor,
                                     int64_t lowest, int64_t highest) {
  int64_t rank = typeOf(tensor).getRank();
  if (lowest <= rank && rank <= highest)
    return success();
  InFlightDiagnostic error = emitError();
  error << name << " has rank " << rank << ", but needs rank " << lowest;
  if (highest >= NN_MAX_RANK && highest > lowest)
    error << " or more";
  else if (highest > lowest)
    error << " to " << highest;
  return error;
}

LogicalResult ShapeRule::requireElementType(const Twine &name, Value tensor,
                                            Type type) {
  if (getElementTypeOrSelf(tensor) == type)
    return success();
  return emitError() << name << " has elements of type "
                     << getElementTypeOrSelf(tensor) << ", but needs " << type;
}

LogicalResult ShapeRule::requireAxis(const Twine &name, int64_t axis,
                                     int64_t rank) {
  if (-rank <= axis && axis < rank)
    return success();
  InFlightDiagnostic error = emitError();
  error << name << " is " << axis << ", but rank " << rank;
  if (rank == 0)
    return error << " has no axes";
  return error << " has axes " << -rank << " to " << rank - 1;
}

LogicalResult ShapeRule::requireAxes(StringRef name, ArrayRef<int64_t> axes,
                                     int64_t rank) {
  SmallVector<bool, NN_MAX_RANK> seen(rank);
  for (auto [position, axis] : llvm::enumerate(axes)) {
    if (failed(requireAxis(name + "[" + Twine(position) + "]", axis, rank)))
      return failure();
    if (std::exchange(seen[normalizeAxis(axis, rank)], true))
      return emitError() << name << " names axis " << normalizeAxis(axis, rank)
                         << " twice, but may name it only once";
  }
  return success();
}

LogicalResult ShapeRule::requireFraction(StringRef name, double value) {
  if (0 <= value && value < 1)
    return success();
  return emitError() << name << " is " << value << ", but must lie in [0, 1)";
}

LogicalResult ShapeRule::requireFiniteNonNegative(StringRef name,
                                                  double value) {
  if (std::isfinite(value) && value >= 0)
    return success();
  return emitError() << name << " is " << value
                     << ", but must be finite and not negative";
}

//===----------------------------------------------------------------------===//
// What may be left until run time
//===----------------------------------------------------------------------===//

Extent ShapeRule::requireEqual(Extent found, Extent expected,
                               const Twine &message, ArrayRef<Extent> details) {
  if (found != expected)
    constraints.push_back(
        {found, expected, /*exact=*/true, message.str(), Extents(details)});
  return isa<AffineConstantExpr>(found) && !isa<AffineConstantExpr>(expected)
             ? found
             : expected;
}

void ShapeRule::requireAtLeast(Extent found, Extent least, const Twine &message,
                               ArrayRef<Extent> details) {
  // `kDynamic` is negative.
  if (getStaticExtent(found - least) < 0)
    constraints.push_back(
        {found, least, /*exact=*/false, message.str(), Extents(details)});
}

LogicalResult ShapeRule::requireShape(const Twine &name, Value tensor,
                                      ArrayRef<Extent> shape,
                                      StringRef source) {
  if (failed(requireRank(name, tensor, shape.size())))
    return failure();
  for (auto [axis, found] : llvm::enumerate(shapeOf(tensor)))
    requireEqual(found, shape[axis],
                 name + " has extent {0} on axis " + Twine(axis) +
                     ", but needs {1} to match " + source);
  return success();
}

LogicalResult ShapeRule::requireTensor(const Twine &name, Value tensor,
                                       ArrayRef<Extent> shape, Type elementType,
                                       StringRef source) {
  if (failed(requireElementType(name, tensor, elementType)))
    return failure();
  return requireShape(name, tensor, shape, source);
}

//===----------------------------------------------------------------------===//
// Results
//===----------------------------------------------------------------------===//

LogicalResult ShapeRule::chooseExtents(Extents &shape, ValueRange sizes) {
  Value result = op->getResult(0);
  if (failed(requireRank("result", result, shape.size())))
    return failure();
  size_t used = 0;
  for (auto [extent, declared] :
       llvm::zip_equal(shape, typeOf(result).getShape())) {
    if (extent)
      continue;
    if (ShapedType::isStatic(declared)) {
      extent = constant(declared);
    } else if (size_t position = used++; position < sizes.size()) {
      extent = valueOf(sizes[position]);
      requireAtLeast(extent, constant(0),
                     "sizes[" + Twine(position) +
                         "] is {0}, but must not be negative");
    }
  }
  if (used != sizes.size())
    return emitError() << "has " << sizes.size() << " sizes, but the result "
                       << result.getType() << " needs " << used;
  return success();
}

FailureOr<Extents> ShapeRule::chooseShape(ValueRange sizes) {
  Extents shape(typeOf(op->getResult(0)).getRank());
  if (failed(chooseExtents(shape, sizes)))
    return failure();
  return shape;
}

LogicalResult ShapeRule::addResult(ArrayRef<Extent> shape, Type elementType) {
  results.push_back({Extents(shape), elementType});
  return success();
}

LogicalResult ShapeRule::addResultLike(Value tensor) {
  return addResult(shapeOf(tensor), getElementTypeOrSelf(tensor));
}
