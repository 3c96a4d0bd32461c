//===- IndexingMaps.cpp - Maps with mod, floordiv or ceildiv --------------===//
//
// Schedules and derivatives see only strides, so every map must be linear.
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"
#include "nn/Dialect/NN/Builders/LoopNest.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::nn;

/// Whether `map` divides, and only by positive constants.
static bool hasDivision(AffineMap map) {
  bool divides = false, isValid = map.getNumSymbols() == 0;
  map.walkExprs([&](AffineExpr part) {
    auto binary = dyn_cast<AffineBinaryOpExpr>(part);
    if (!binary || binary.getKind() <= AffineExprKind::Mul)
      return;
    auto divisor = dyn_cast<AffineConstantExpr>(binary.getRHS());
    divides = true;
    isValid &= divisor && divisor.getValue() > 0;
  });
  return divides && isValid;
}

static SmallVector<Value> evaluate(ImplicitLocOpBuilder &b, AffineMap map,
                                   ValueRange counters) {
  return llvm::map_to_vector(map.getResults(), [&](AffineExpr position) {
    return affine::expandAffineExpr(b, b.getLoc(), position, counters, {});
  });
}

static SmallVector<Index> getTripCounts(ImplicitLocOpBuilder &b,
                                        linalg::LinalgOp op) {
  return llvm::map_to_vector(op.createLoopRanges(b, b.getLoc()),
                             [&](Range range) { return Index(b, range.size); });
}

/// Gathers `input` into a tensor with an axis for each loop that it moves with,
/// and returns the map that reads this.
static AffineMap gatherInput(ImplicitLocOpBuilder &b, OpOperand &input,
                             AffineMap map, ArrayRef<Index> trips) {
  LoopNest nest(b);
  Subscripts axes, loops;
  SmallVector<Index> counters(trips.size());
  for (auto [loop, count] : llvm::enumerate(trips)) {
    if (!map.isFunctionOfDim(loop))
      continue;
    axes.push_back(nest.parallel(count));
    loops.push_back(b.getAffineDimExpr(loop));
    counters[loop] = nest.position(axes.back());
  }
  Value element = tensor::ExtractOp::create(
      b, input.get(), evaluate(b, map, values(b, counters)));
  input.set(nest.store(element, axes));
  return AffineMap::get(trips.size(), 0, loops, b.getContext());
}

/// Several points may write one element, so they run one by one.
static SmallVector<Value> buildScalarLoops(ImplicitLocOpBuilder &b,
                                           linalg::GenericOp op,
                                           ArrayRef<Index> trips) {
  auto buildPoint = [&](OpBuilder &, Location, ValueRange counters,
                        ValueRange outputs) {
    auto positionOf = [&](OpOperand &operand) {
      return evaluate(b, op.getMatchingIndexingMap(&operand), counters);
    };
    IRMapping mapping;
    for (auto [operand, value] : llvm::zip_equal(
             op->getOpOperands(), llvm::concat<Value>(op.getInputs(), outputs)))
      mapping.map(op.getMatchingBlockArgument(&operand),
                  op.isScalar(&operand)
                      ? value
                      : tensor::ExtractOp::create(b, value, positionOf(operand))
                            .getResult());
    for (Operation &inner : op.getBody()->without_terminator())
      b.clone(inner, mapping);
    scf::ValueVector updated;
    for (auto [operand, output] :
         llvm::zip_equal(op.getOutputsMutable(), outputs))
      updated.push_back(tensor::InsertOp::create(
          b, mapping.lookupOrDefault(op.getMatchingYieldValue(&operand)->get()),
          output, positionOf(operand)));
    b.getBlock()->walk([&](linalg::IndexOp index) {
      index.replaceAllUsesWith(counters[index.getDim()]);
      index.erase();
    });
    return updated;
  };
  SmallVector<Value> zeros(trips.size(), Index(0).value(b)),
      ones(trips.size(), Index(1).value(b));
  return scf::buildLoopNest(b, b.getLoc(), zeros, values(b, trips), ones,
                            op.getOutputs(), buildPoint)
      .results;
}

static LogicalResult convertMaps(linalg::GenericOp op,
                                 PatternRewriter &rewriter) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (!op.hasPureTensorSemantics() || llvm::none_of(maps, hasDivision))
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  SmallVector<Index> trips = getTripCounts(b, op);
  rewriter.modifyOpInPlace(op, [&] {
    for (auto [input, map] : llvm::zip(op.getInputsMutable(), maps))
      if (hasDivision(map))
        map = gatherInput(b, input, map, trips);
    op.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
  });
  if (llvm::any_of(maps, hasDivision))
    rewriter.replaceOp(op, buildScalarLoops(b, op, trips));
  return success();
}

void input::populateIndexingMapPatterns(RewritePatternSet &patterns) {
  patterns.add(convertMaps);
}
