//===- Sinking.cpp - Moves into a branch what only branches use -----------===//

#include "Sinking.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::nn;

using Ops = SetVector<Operation *>;

static bool isFloat(Value value) {
  return isa<FloatType>(getElementTypeOrSelf(value));
}

/// Copies of such an op would each apply its rule to a part of the cotangent.
static bool holdsCustomRule(Operation *op) {
  return op->walk([](CustomVjpOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

/// Adds the ops of `block` whose float results reach only loops and branches.
static void findConditionalOps(Block &block, DenseSet<Operation *> &found) {
  auto isConditional = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    for (Operation *op = user; op->getBlock() != &block;)
      if (op = op->getParentOp(); isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op))
        return true;
    if (auto choice = dyn_cast<arith::SelectOp>(user))
      if (choice.getCondition().getType().isInteger())
        return true;
    if (auto checkpoint = dyn_cast<CheckpointOp>(user))
      if (checkpoint.getBody()->getArgument(use.getOperandNumber()).use_empty())
        return true;
    // No derivative comes back from a comparison or an extent.
    return found.contains(user) || (user->getNumResults() != 0 &&
                                    llvm::none_of(user->getResults(), isFloat));
  };
  for (Operation &op : llvm::reverse(block.without_terminator()))
    if (llvm::any_of(op.getResults(), isFloat) && isMemoryEffectFree(&op) &&
        !holdsCustomRule(&op) && llvm::all_of(op.getUses(), isConditional))
      found.insert(&op);
}

/// The `candidates` that `side` depends on through candidates alone.
static Ops findProducers(Region &side,
                         function_ref<bool(Operation *)> isCandidate) {
  SetVector<Value> inputs;
  getUsedValuesDefinedAbove(side, inputs);
  Ops producers;
  for (size_t next = 0; next < inputs.size(); ++next) {
    Operation *op = inputs[next].getDefiningOp();
    if (!op || !isCandidate(op) || !producers.insert(op))
      continue;
    inputs.insert_range(op->getOperands());
    getUsedValuesDefinedAbove(op->getRegions(), inputs);
  }
  return producers;
}

void nn::sinkIntoSides(scf::IfOp branch, Block *scope,
                       function_ref<bool(Value)> isBatched) {
  DenseSet<Operation *> conditional;
  for (Operation *op = branch;; op = op->getParentOp()) {
    findConditionalOps(*op->getBlock(), conditional);
    if (op->getBlock() == scope ||
        !isa<scf::ForOp, scf::IfOp, scf::WhileOp, CheckpointOp>(
            op->getParentOp()))
      break;
  }
  auto isCandidate = [&](Operation *op) {
    return conditional.contains(op) &&
           llvm::any_of(op->getResults(), isBatched);
  };
  std::array<Ops, 2> needed = {
      findProducers(branch.getThenRegion(), isCandidate),
      findProducers(branch.getElseRegion(), isCandidate)};

  for (unsigned which : {0, 1}) {
    Ops own = needed[which];
    // Every lane takes one side or the other.
    own.set_subtract(needed[1 - which]);
    if (own.empty())
      continue;
    Region &side = branch->getRegion(which);
    auto builder = OpBuilder::atBlockBegin(&side.front());
    IRMapping copies;
    for (Operation *op : topologicalSort(own))
      for (auto [result, copy] : llvm::zip_equal(
               op->getResults(), builder.clone(*op, copies)->getResults()))
        replaceAllUsesInRegionWith(result, copy, side);
  }
}
