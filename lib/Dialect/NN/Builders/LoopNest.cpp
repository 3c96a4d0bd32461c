//===- LoopNest.cpp - Writes a linalg.generic as a formula ----------------===//

#include "nn/Dialect/NN/Builders/LoopNest.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;
using namespace mlir::nn;
using utils::IteratorType;

LoopNest::LoopNest(ImplicitLocOpBuilder &b)
    : b(b), outside(b.saveInsertionPoint()) {
  b.setInsertionPointToStart(body.get());
}

AffineExpr LoopNest::loop(Index extent, IteratorType kind) {
  extents.push_back(extent);
  kinds.push_back(kind);
  return b.getAffineDimExpr(extents.size() - 1);
}

Subscripts LoopNest::loops(ArrayRef<Index> extents, IteratorType kind) {
  Subscripts added;
  for (Index extent : extents)
    added.push_back(loop(extent, kind));
  return added;
}

AffineExpr LoopNest::parallel(Index extent) {
  return loop(extent, IteratorType::parallel);
}

Subscripts LoopNest::parallel(ArrayRef<Index> extents) {
  return loops(extents, IteratorType::parallel);
}

AffineExpr LoopNest::reduction(Index extent) {
  return loop(extent, IteratorType::reduction);
}

Subscripts LoopNest::reduction(ArrayRef<Index> extents) {
  return loops(extents, IteratorType::reduction);
}

Index LoopNest::extentOf(AffineExpr loop) const {
  return extents[cast<AffineDimExpr>(loop).getPosition()];
}

Index LoopNest::position(AffineExpr loop) {
  Value index =
      linalg::IndexOp::create(b, cast<AffineDimExpr>(loop).getPosition());
  loopOfPosition[index] = loop;
  return Index(b, index).within(0, extentOf(loop).upperBound() - 1);
}

SmallVector<Index> LoopNest::positions(ArrayRef<AffineExpr> loops) {
  SmallVector<Index> result;
  for (AffineExpr loop : loops)
    result.push_back(position(loop));
  return result;
}

Index LoopNest::rowMajorPosition(ArrayRef<AffineExpr> loops) {
  Index number = 0;
  for (auto [loop, position] : llvm::zip(loops, positions(loops)))
    number = number * extentOf(loop) + position;
  return number;
}

Expr LoopNest::read(Value tensor, ArrayRef<AffineExpr> subscripts) {
  inputs.push_back(tensor);
  accesses.emplace_back(subscripts);
  return {b, body->addArgument(getElementTypeOrSelf(tensor), b.getLoc())};
}

/// Succeeds if each position is a constant, or a loop over the whole axis. A
/// dynamic loop is taken to be as long as a dynamic axis that it alone indexes:
/// callers clamp every position but those that the op's shape rule ties so.
std::optional<Subscripts>
LoopNest::asSubscripts(Value tensor, ArrayRef<Index> positions) const {
  Subscripts subscripts;
  for (auto [position, extent] : llvm::zip_equal(
           positions, cast<ShapedType>(tensor.getType()).getShape())) {
    if (std::optional<int64_t> constant = position.constant()) {
      subscripts.push_back(b.getAffineConstantExpr(*constant));
      continue;
    }
    AffineExpr loop = loopOfPosition.lookup(position.value(b));
    if (!loop ||
        extentOf(loop).constant().value_or(ShapedType::kDynamic) != extent)
      return std::nullopt;
    subscripts.push_back(loop);
  }
  return subscripts;
}

Expr LoopNest::gather(Value tensor, ArrayRef<Index> positions) {
  if (std::optional<Subscripts> subscripts = asSubscripts(tensor, positions))
    return read(tensor, *subscripts);
  return {b, tensor::ExtractOp::create(b, tensor, values(b, positions))};
}

Value LoopNest::store(Value element, ArrayRef<AffineExpr> axes) {
  body->addArgument(element.getType(), b.getLoc());
  linalg::YieldOp::create(b, element);
  leaveBody();
  return finish(allocate(axes, element.getType()), axes);
}

void LoopNest::yieldCombined(arith::AtomicRMWKind kind, Value element) {
  Value accumulator = body->addArgument(element.getType(), b.getLoc());
  linalg::YieldOp::create(
      b, arith::getReductionOp(kind, b, b.getLoc(), accumulator, element));
  leaveBody();
}

Value LoopNest::accumulate(arith::AtomicRMWKind kind, Value element,
                           Value initial, ArrayRef<AffineExpr> subscripts) {
  yieldCombined(kind, element);
  return finish(initial, subscripts);
}

Value LoopNest::reduce(arith::AtomicRMWKind kind, Value element,
                       ArrayRef<AffineExpr> axes) {
  Type type = element.getType();
  yieldCombined(kind, element);
  Value identity = arith::getIdentityValue(kind, type, b, b.getLoc());
  auto initial = linalg::FillOp::create(b, identity, allocate(axes, type));
  return finish(initial.getResult(0), axes);
}

Value LoopNest::sum(Expr term, ArrayRef<AffineExpr> axes) {
  if (!llvm::is_contained(kinds, IteratorType::reduction))
    return store(widen(term), axes);
  return reduce(isa<FloatType>(term.getType()) ? arith::AtomicRMWKind::addf
                                               : arith::AtomicRMWKind::addi,
                widen(term), axes);
}

/// Moves the computation of `value`, which no loop changes, before the nest.
void LoopNest::hoist(Value value) {
  if (value.getParentBlock() != body.get())
    return;
  Operation *op = value.getDefiningOp();
  for (Value operand : op->getOperands())
    hoist(operand);
  op->moveBefore(outside.getBlock(), outside.getPoint());
}

/// Returns to the outer insertion point, taking along the extents and any other
/// invariant that is safe to compute even if the loops are empty.
void LoopNest::leaveBody() {
  b.restoreInsertionPoint(outside);
  for (Index extent : extents)
    if (!extent.constant())
      hoist(extent.value(b));

  auto isOutside = [&](Value value) {
    return value.getParentBlock() != body.get();
  };
  for (Operation &op : llvm::make_early_inc_range(body->without_terminator()))
    if (isPure(&op) && !isa<linalg::IndexOp, tensor::ExtractOp>(op) &&
        op.getNumRegions() == 0 && llvm::all_of(op.getOperands(), isOutside))
      op.moveBefore(outside.getBlock(), outside.getPoint());
}

Value LoopNest::allocate(ArrayRef<AffineExpr> axes, Type elementType) {
  auto shape = llvm::map_to_vector(
      axes, [&](AffineExpr loop) { return extentOf(loop).folded(b); });
  return tensor::EmptyOp::create(b, shape, elementType);
}

/// Linalg takes a loop's extent from an axis that the loop alone subscripts.
/// Loops that have none get it from an input that is never read.
void LoopNest::boundAllLoops(ArrayRef<AffineExpr> axes) {
  Subscripts unbounded;
  for (unsigned position : llvm::seq<unsigned>(extents.size())) {
    AffineExpr loop = b.getAffineDimExpr(position);
    auto usesLoop = [&](ArrayRef<AffineExpr> subscripts) {
      return llvm::is_contained(subscripts, loop);
    };
    if (!usesLoop(axes) && llvm::none_of(accesses, usesLoop))
      unbounded.push_back(loop);
  }
  if (unbounded.empty())
    return;
  Type type = body->getArguments().back().getType();
  body->insertArgument(inputs.size(), type, b.getLoc());
  inputs.push_back(allocate(unbounded, type));
  accesses.push_back(unbounded);
}

Value LoopNest::finish(Value destination, ArrayRef<AffineExpr> axes) {
  // Linalg's verifier misjudges the subscripts of a loop that never runs.
  if (llvm::any_of(extents, [](Index n) { return n.constant() == 0; }))
    return destination;

  boundAllLoops(axes);
  accesses.emplace_back(axes);
  auto maps = llvm::map_to_vector(accesses, [&](ArrayRef<AffineExpr> access) {
    return AffineMap::get(extents.size(), 0, access, b.getContext());
  });
  auto generic = linalg::GenericOp::create(b, destination.getType(), inputs,
                                           destination, maps, kinds);
  generic.getRegion().push_back(body.release());
  return generic.getResult(0);
}

Value nn::repeat(ImplicitLocOpBuilder &b, Value scalar,
                 ArrayRef<Index> extents) {
  LoopNest nest(b);
  return nest.store(scalar, nest.parallel(extents));
}

Value nn::mapElements(ImplicitLocOpBuilder &b, Value tensor,
                      function_ref<Expr(Expr)> function) {
  LoopNest nest(b);
  Subscripts all = nest.parallel(extentsOf(b, tensor));
  return nest.store(function(nest.read(tensor, all)), all);
}
