//===- CodeMotion.cpp - Brings two ops of a block together ----------------===//

#include "nn/Codegen/Fusion/CodeMotion.h"

#include "nn/Codegen/Fusion/GenericTraits.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

/// Ops further apart stay so: searching takes time, and waiting takes memory.
static constexpr size_t kMaxDistance = 200;

SetVector<Value> nn::valuesUsedBy(Operation *op) {
  SetVector<Value> used(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  return used;
}

/// Scalars, views, and the filling of a pad's borders.
static bool isLight(Operation *op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    return generic.getNumDpsInputs() == 0 &&
           generic.getBody()->getOperations().size() <= 2;
  return isa<linalg::FillOp>(op) ||
         (op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
          !nn::hasOwnSchedule(op));
}

/// Adds to `needed`, producers first, the ops after `early` that `op` uses.
static bool collectNeeded(Operation *op, Operation *early,
                          SetVector<Operation *> &needed, nn::OpOrder &order) {
  for (Value used : nn::valuesUsedBy(op)) {
    Operation *producer = used.getDefiningOp();
    if (!producer || producer->getBlock() != early->getBlock() ||
        !order.isBefore(early, producer) || needed.contains(producer))
      continue;
    if (!isLight(producer) || !collectNeeded(producer, early, needed, order) ||
        llvm::any_of(nn::valuesUsedBy(producer), [&](Value value) {
          return value.getDefiningOp() == early;
        }))
      return false;
    needed.insert(producer);
  }
  return true;
}

/// Whether `op` stays inside its tensors, and cannot trap, whatever the checks
/// before it find.
static bool needsNoCheck(Operation *op) {
  auto isStatic = [](Value value) {
    auto shaped = dyn_cast<ShapedType>(value.getType());
    // Only a check keeps a gather from reading an empty tensor.
    return !shaped || (shaped.hasStaticShape() && shaped.getNumElements() != 0);
  };
  WalkResult walk = op->walk([&](Operation *inner) {
    auto slice = dyn_cast<OffsetSizeAndStrideOpInterface>(inner);
    bool isSafe =
        llvm::all_of(inner->getOperands(), isStatic) &&
        llvm::all_of(inner->getResults(), isStatic) &&
        !isa<tensor::ExtractOp, tensor::InsertOp>(inner) &&
        (slice ? slice.getOffsets().empty() && slice.getStrides().empty()
               : inner->getNumRegions() != 0 || isSpeculatable(inner));
    return isSafe ? WalkResult::advance() : WalkResult::interrupt();
  });
  return !walk.wasInterrupted();
}

static bool hasCheckBetween(Operation *early, Operation *late) {
  for (Operation *op = early; op != late; op = op->getNextNode())
    if (!isa<linalg::LinalgOp>(op) && !isMemoryEffectFree(op))
      return true;
  return false;
}

LogicalResult nn::hoistAfter(Operation *late, Operation *early,
                             OpOrder &order) {
  SetVector<Operation *> needed;
  if (!collectNeeded(late, early, needed, order))
    return failure();
  if (!(needsNoCheck(late) && llvm::all_of(needed, needsNoCheck)) &&
      hasCheckBetween(early, late))
    return failure();
  for (Operation *op : needed)
    order.moveBefore(op, early);
  order.moveAfter(late, early);
  return success();
}

LogicalResult nn::sinkBefore(Operation *early, Operation *late,
                             OpOrder &order) {
  for (Operation *user : early->getUsers())
    if (order.isBefore(late->getBlock()->findAncestorOpInBlock(*user), late))
      return failure();
  order.moveBefore(early, late);
  return success();
}

/// `first`, and the ops that are joined to it.
static SmallVector<Operation *> kernelFrom(Operation *first) {
  SmallVector<Operation *> ops = {first};
  while (ops.back()->getNextNode()->hasAttr(nn::kJoined))
    ops.push_back(ops.back()->getNextNode());
  return ops;
}

LogicalResult nn::makeAdjacent(ArrayRef<Operation *> early,
                               ArrayRef<Operation *> late, OpOrder &order) {
  DenseSet<Operation *> held(early.begin(), early.end());
  SmallVector<Operation *> dependents;
  auto usesAny = [](ArrayRef<Operation *> ops, auto isProducer) {
    return llvm::any_of(ops, [&](Operation *op) {
      return llvm::any_of(valuesUsedBy(op), [&](Value used) {
        return isProducer(used.getDefiningOp());
      });
    });
  };
  size_t distance = 0;
  for (Operation *op = early.back()->getNextNode(); op != late.front();) {
    SmallVector<Operation *> kernel = kernelFrom(op);
    op = kernel.back()->getNextNode();
    if (++distance > kMaxDistance)
      return failure();
    if (!usesAny(kernel, [&](Operation *from) { return held.contains(from); }))
      continue;
    if (!llvm::all_of(kernel, isMemoryEffectFree))
      return failure();
    held.insert_range(kernel);
    llvm::append_range(dependents, kernel);
  }
  if (usesAny(late, [&](Operation *from) {
        return held.contains(from) && !llvm::is_contained(early, from);
      }))
    return failure();
  for (Operation *op : early)
    order.moveBefore(op, late.front());
  for (Operation *op : llvm::reverse(dependents))
    order.moveAfter(op, late.back());
  return success();
}
