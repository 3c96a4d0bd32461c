//===- ForwardRegions.cpp - Tangents through ops with regions -------------===//
//
// A tangent travels beside its value. So each list that an op passes values
// through (operands, block arguments, terminator operands, results) gains the
// tangents of its active values at the end. The tangent of a captured value is
// captured too.
//
//===----------------------------------------------------------------------===//

#include "ForwardSweep.h"

using namespace mlir;
using namespace mlir::nn;

ForwardSweep::Positions
ForwardSweep::findActive(ArrayRef<ValueRange> lists) const {
  Positions positions;
  for (unsigned position : llvm::seq<unsigned>(lists.front().size()))
    if (llvm::any_of(lists,
                     [&](ValueRange list) { return isActive(list[position]); }))
      positions.push_back(position);
  return positions;
}

LogicalResult ForwardSweep::runRegion(Block &block, ArrayRef<unsigned> entering,
                                      ArrayRef<unsigned> leaving) {
  unsigned counters = isa<scf::ForOp>(block.getParentOp()) ? 1 : 0;
  for (unsigned position : entering) {
    Value argument = block.getArgument(counters + position);
    tangents[argument] =
        block.addArgument(argument.getType(), argument.getLoc());
  }
  if (failed(run(block)))
    return failure();

  Operation *exit = block.getTerminator();
  unsigned conditions = isa<scf::ConditionOp>(exit) ? 1 : 0;
  builder.setLoc(block.getParentOp()->getLoc());
  builder.setInsertionPoint(exit);
  exit->insertOperands(
      exit->getNumOperands(),
      materialize(exit->getOperands().drop_front(conditions), leaving));
  return success();
}

void ForwardSweep::extend(Operation *op, ValueRange inputs,
                          ArrayRef<unsigned> entering,
                          ArrayRef<unsigned> leaving) {
  builder.setLoc(op->getLoc());
  builder.setInsertionPoint(op);
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(), op->getAttrs());
  state.addOperands(materialize(inputs, entering));
  for (unsigned position : leaving)
    state.addTypes(op->getResult(position).getType());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Operation *extended = builder.create(state);

  ResultRange values = extended->getResults().drop_back(leaving.size());
  for (auto [position, tangent] : llvm::zip_equal(
           leaving, extended->getResults().take_back(leaving.size())))
    tangents[values[position]] = tangent;
  op->replaceAllUsesWith(values);
  op->erase();
}

LogicalResult ForwardSweep::visitFor(scf::ForOp loop) {
  Positions carries = findActive({loop.getRegionIterArgs(), loop.getResults()});
  if (failed(runRegion(*loop.getBody(), carries, carries)))
    return failure();
  extend(loop, loop.getInitArgs(), carries, carries);
  return success();
}

LogicalResult ForwardSweep::visitWhile(scf::WhileOp loop) {
  Positions before = findActive({loop.getBeforeArguments()});
  Positions after = findActive({loop.getAfterArguments(), loop.getResults()});
  if (failed(runRegion(*loop.getBeforeBody(), before, after)) ||
      failed(runRegion(*loop.getAfterBody(), after, before)))
    return failure();
  extend(loop, loop.getInits(), before, after);
  return success();
}

LogicalResult ForwardSweep::visitIf(scf::IfOp branch) {
  Positions results = findActive({branch.getResults()});
  for (Region &side : branch->getRegions())
    if (failed(runRegion(side.front(), {}, results)))
      return failure();
  extend(branch, {}, {}, results);
  return success();
}

/// The tangents stay inside, so a later backward pass stores none of them.
LogicalResult ForwardSweep::visitCheckpoint(CheckpointOp checkpoint) {
  Positions inputs;
  for (auto [position, input] : llvm::enumerate(checkpoint.getInputs()))
    if (getTangent(input))
      inputs.push_back(position);
  Positions results = findActive({checkpoint.getResults()});
  if (failed(runRegion(*checkpoint.getBody(), inputs, results)))
    return failure();
  extend(checkpoint, checkpoint.getInputs(), inputs, results);
  return success();
}
