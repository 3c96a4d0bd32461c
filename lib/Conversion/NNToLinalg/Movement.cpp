//===- Movement.cpp - Ops that only move or number elements ---------------===//

#include "Patterns.h"

#include "nn/Dialect/NN/Builders/LoopNest.h"
#include "nn/Dialect/NN/Builders/Shapes.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;
using namespace mlir::nn;

/// Axis i of the first operand of `op` is axis `resultAxes[i]` of its result.
static Value copyAxes(ImplicitLocOpBuilder &b, Operation *op,
                      ArrayRef<int64_t> resultAxes) {
  LoopNest nest(b);
  Subscripts result = nest.parallel(resultExtents(b, op));
  auto source =
      llvm::map_to_vector(resultAxes, [&](int64_t i) { return result[i]; });
  return nest.store(nest.read(op->getOperand(0), source), result);
}

static Value lowerTranspose(ImplicitLocOpBuilder &b, TransposeOp op) {
  return copyAxes(b, op,
                  invertPermutationVector(op.getNormalizedPermutation()));
}

static Value lowerBroadcast(ImplicitLocOpBuilder &b, BroadcastOp op) {
  return copyAxes(b, op, op.getDimensions());
}

static Value lowerReshape(ImplicitLocOpBuilder &b, ReshapeOp op) {
  return reshapeTo(b, op.getInput(), resultExtents(b, op));
}

static Value lowerIota(ImplicitLocOpBuilder &b, IotaOp op) {
  LoopNest nest(b);
  Subscripts all = nest.parallel(resultExtents(b, op));
  Index position = nest.position(all[op.getNormalizedAxis()]);
  return nest.store(
      convert({b, position.value(b)}, op.getType().getElementType()), all);
}

static Value lowerGather(ImplicitLocOpBuilder &b, GatherOp op) {
  int64_t axis = op.getNormalizedAxis();
  int64_t batchRank = op.getBatchDims();
  int64_t indexRank = op.getIndices().getType().getRank() - batchRank;

  LoopNest nest(b);
  Subscripts result = nest.parallel(resultExtents(b, op));
  ArrayRef<AffineExpr> loops = result;
  Subscripts which(loops.take_front(batchRank));
  llvm::append_range(which, loops.slice(axis, indexRank));
  Expr index = convert(nest.read(op.getIndices(), which), b.getIndexType());
  Index last = Index::extent(b, op.getInput(), axis) - 1;

  SmallVector<Index> source = nest.positions(loops.take_front(axis));
  source.push_back(max(min(Index(b, index.getValue()), last), 0));
  source.append(nest.positions(loops.drop_front(axis + indexRank)));
  return nest.store(nest.gather(op.getInput(), source), result);
}

void nn::populateMovementLowerings(RewritePatternSet &patterns) {
  addLowering<BroadcastOp>(patterns, lowerBroadcast);
  addLowering<GatherOp>(patterns, lowerGather);
  addLowering<IotaOp>(patterns, lowerIota);
  addLowering<ReshapeOp>(patterns, lowerReshape);
  addLowering<TransposeOp>(patterns, lowerTranspose);
}
