//===- Vmap.cpp - Removes nn.vmap -----------------------------------------===//

#include "nn/Batching/Batching.h"

#include "Batcher.h"
#include "LaneLoop.h"
#include "Lanes.h"
#include "Variation.h"
#include "nn/Dialect/NN/IR/Remarks.h"
#include "nn/Dialect/NN/Transforms/InlineCalls.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::nn;

void nn::prepareVmaps(Operation *root) {
  root->walk<WalkOrder::PreOrder>([](VmapOp op) {
    inlineCalls(op, op);
    noteDirections(op);
  });
}

static LogicalResult refuseUnmapped(VmapOp op, int64_t result) {
  return op.emitOpError() << "result #" << result
                          << " is unmapped, but depends on a mapped input";
}

static void replaceResult(ImplicitLocOpBuilder &builder, VmapOp op,
                          OpResult result, Value batched) {
  int64_t axis = *op.getResultAxis(result.getResultNumber());
  result.replaceAllUsesWith(
      castTo(moveAxis({builder, batched}, 0, axis), result.getType()));
}

static LogicalResult replaceByLoop(ImplicitLocOpBuilder &builder, VmapOp op,
                                   ValueRange inputs, OpFoldResult count) {
  LaneVariation variation(
      op, llvm::to_vector_of<Value>(op.getBody()->getArguments()));
  for (int64_t result : op.getUnmapped())
    if (variation.varies(op.getBody()->getTerminator()->getOperand(result)))
      return refuseUnmapped(op, result);
  if (!op.getUnmapped().empty())
    AssertOp::create(builder, indexValue(builder, count) > 0, ValueRange(),
                     "'nn.vmap' op runs its lanes one by one, and has none to "
                     "take an unmapped result from");

  SmallVector<Value> stacks = stackBody(builder, op, inputs, count);
  for (auto [result, stack] : llvm::zip_equal(op.getResults(), stacks)) {
    if (op.getResultAxis(result.getResultNumber()))
      replaceResult(builder, op, result, stack);
    else
      result.replaceAllUsesWith(takeLane(
          {builder, stack}, builder.getIndexAttr(0), result.getType()));
  }
  return success();
}

static LogicalResult replaceByBatch(ImplicitLocOpBuilder &builder, VmapOp op,
                                    Batcher &batcher,
                                    const Collapse &collapse) {
  for (auto [result, yielded] : llvm::zip_equal(
           op.getResults(), op.getBody()->getTerminator()->getOperands())) {
    if (collapse.isSummedOutside(result)) {
      explain(Decision::Batching, op.getLoc(),
              "has its sum over directions taken as early as its ops allow");
      replaceSummedResult(result, batcher.getAs(yielded, Held::Summed),
                          batcher.getLaneCount());
    } else if (op.getResultAxis(result.getResultNumber())) {
      replaceResult(builder, op, result, batcher.getBatched(yielded));
    } else if (batcher.isBatched(yielded)) {
      return refuseUnmapped(op, result.getResultNumber());
    } else {
      result.replaceAllUsesWith(batcher.get(yielded));
    }
  }
  return success();
}

/// Erases the ops between `first` and `last`.
static void eraseBetween(Operation *first, Operation *last) {
  while (last->getPrevNode() != first)
    last->getPrevNode()->erase();
}

LogicalResult nn::removeVmap(VmapOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  OpFoldResult count = builder.getIndexAttr(op.getStaticLaneCount());
  if (ShapedType::isDynamic(op.getStaticLaneCount()))
    count = extentOf({builder, op.getInputs().front()}, op.getInputAxis(0));

  Collapse collapse(op);
  Batcher batcher(builder, count, collapse);
  SmallVector<Value> inputs;
  for (auto [position, input, argument] :
       llvm::enumerate(op.getInputs(), op.getBody()->getArguments())) {
    batcher.setBatched(
        argument, moveAxis({builder, input}, op.getInputAxis(position), 0));
    inputs.push_back(batcher.get(argument));
  }

  // Batching adds ops to the body, which a loop must not run as well.
  Region original;
  IRMapping copies;
  op.getRegion().cloneInto(&original, copies);
  Operation *lastKept = op->getPrevNode();
  Operation *obstacle = nullptr;
  op.walk([&](PrintOp print) { obstacle = print; });
  if (!obstacle && failed(batcher.run(*op.getBody())))
    obstacle = batcher.getObstacle();

  builder.setInsertionPoint(op);
  builder.setLoc(op.getLoc());
  if (obstacle) {
    explain(Decision::Batching, obstacle->getLoc(),
            "makes the lanes run one by one, since they cannot share '{0}'",
            obstacle->getName());
    eraseBetween(lastKept, op);
    op.getRegion().takeBody(original);
  }
  if (failed(obstacle ? replaceByLoop(builder, op, inputs, count)
                      : replaceByBatch(builder, op, batcher, collapse)))
    return failure();
  op.erase();
  return success();
}
