//===- Variation.cpp - Which values may differ by lane --------------------===//

#include "Variation.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::nn;

static bool isStructured(Operation *op) {
  return isa<scf::ForOp, scf::IfOp, scf::WhileOp, CheckpointOp>(op);
}

SmallVector<Value> nn::getReceivers(OpOperand &use) {
  Operation *user = use.getOwner();
  unsigned position = use.getOperandNumber();
  bool leaves = user->hasTrait<OpTrait::IsTerminator>();
  Operation *op = leaves ? user->getParentOp() : user;
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    unsigned first = leaves ? 0 : loop.getNumControlOperands();
    if (position < first)
      return {};
    return {loop.getRegionIterArg(position - first),
            loop.getResult(position - first)};
  }
  if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    if (!isa<scf::ConditionOp>(user))
      return {loop.getBeforeArguments()[position]};
    if (position == 0)
      return {};
    return {loop.getAfterArguments()[position - 1],
            loop.getResult(position - 1)};
  }
  if (leaves && isStructured(op))
    return {op->getResult(position)};
  if (auto checkpoint = dyn_cast<CheckpointOp>(op))
    return {checkpoint.getBody()->getArgument(position)};
  return {};
}

LaneVariation::LaneVariation(Operation *root, ArrayRef<Value> sources)
    : root(root) {
  add(sources);
  while (!pending.empty())
    for (OpOperand &use : pending.pop_back_val().getUses())
      if (root->isAncestor(use.getOwner()))
        follow(use);
}

void LaneVariation::add(ValueRange values) {
  for (Value value : values)
    if (varying.insert(value).second)
      pending.push_back(value);
}

void LaneVariation::follow(OpOperand &use) {
  Operation *user = use.getOwner();
  // Any other op with a region is batched as a whole.
  for (Operation *op = user; op != root && op->getParentOp() != root;)
    if (op = op->getParentOp(); !isStructured(op))
      add(op->getResults());

  if (SmallVector<Value> receivers = getReceivers(use); !receivers.empty())
    return add(receivers);
  if (isa<tensor::DimOp>(user) && use.getOperandNumber() == 0)
    return;
  if (isa<BarrierOp>(user) && use.getOperandNumber() != 0)
    return;
  // What is left of a loop or a branch decides which way a lane goes.
  Operation *op = isa<scf::ConditionOp>(user) ? user->getParentOp() : user;
  add(op->getResults());
  if (isStructured(op))
    for (Region &region : op->getRegions())
      add(region.getArguments());
}

bool LaneVariation::isTransparent(Operation *op) const {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return !varies(loop.getInductionVar());
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return !varies(loop.getConditionOp().getCondition());
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return !varies(branch.getCondition());
  return isa<CheckpointOp>(op);
}
