//===- DeadCarries.cpp - Loop states that nothing reads -------------------===//

#include "DeadCarries.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

static bool passesValuesOn(Operation *op) {
  return isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op);
}

/// The operands that `op` needs even if none of its results is live.
static ValueRange getAlwaysNeeded(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return op->getOperands().take_front(loop.getNumControlOperands());
  if (isa<scf::ConditionOp, scf::IfOp>(op))
    return op->getOperands().take_front();
  bool isNeeded = op->hasTrait<OpTrait::IsTerminator>()
                      ? !passesValuesOn(op->getParentOp())
                      : !passesValuesOn(op) && !wouldOpBeTriviallyDead(op);
  return isNeeded ? ValueRange(op->getOperands()) : ValueRange();
}

/// The values that `value` is directly computed or passed on from.
static SmallVector<Value> getSources(Value value) {
  auto result = dyn_cast<OpResult>(value);
  Operation *op =
      result ? result.getOwner() : value.getParentBlock()->getParentOp();
  unsigned position = result ? result.getResultNumber()
                             : cast<BlockArgument>(value).getArgNumber();
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    if (result)
      return {loop.getRegionIterArg(position)};
    if (value == loop.getInductionVar())
      return {};
    return {loop.getInitArgs()[position - 1],
            loop.getYieldedValues()[position - 1]};
  }
  if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    if (value.getParentBlock() != loop.getBeforeBody())
      return {loop.getConditionOp().getArgs()[position]};
    return {loop.getInits()[position], loop.getYieldOp().getOperand(position)};
  }
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return {branch.thenYield().getOperand(position),
            branch.elseYield().getOperand(position)};
  return result ? SmallVector<Value>(op->getOperands()) : SmallVector<Value>();
}

/// The values under `root` that a side effect or a result depends on.
static DenseSet<Value> findLiveValues(Operation *root) {
  SmallVector<Value> worklist;
  root->walk([&](Operation *op) {
    llvm::append_range(worklist, getAlwaysNeeded(op));
  });
  DenseSet<Value> live;
  while (!worklist.empty()) {
    Value value = worklist.pop_back_val();
    if (live.insert(value).second)
      llvm::append_range(worklist, getSources(value));
  }
  return live;
}

bool nn::disconnectDeadCarries(Operation *root) {
  DenseSet<Value> live = findLiveValues(root);
  bool changed = false;
  root->walk([&](LoopLikeOpInterface loop) {
    if (!passesValuesOn(loop))
      return;
    for (auto [init, carry, yielded] :
         llvm::zip_equal(loop.getInits(), loop.getRegionIterArgs(),
                         *loop.getYieldedValuesMutable())) {
      if (live.contains(carry))
        continue;
      yielded.set(isa<scf::ForOp>(loop) ? Value(carry) : init);
      changed = true;
    }
  });
  return changed;
}
