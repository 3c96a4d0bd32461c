//===- ReverseSweep.cpp - The backward pass of a block --------------------===//

#include "ReverseSweep.h"

#include "Differentiator.h"
#include "nn/Dialect/NN/IR/Provenance.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::nn;

/// Each level of calls adds to the residuals of the one below, so without a
/// limit the lists of a deep program would have quadratic size.
static constexpr unsigned kMaxResidualDepth = 3;

Sweeps &ReverseSweep::getSweeps() { return differentiator; }

void ReverseSweep::add(Value input, Contribution term) {
  if (isActive(input))
    cotangents.add(builder, input, std::move(term), currentGuard);
}

void ReverseSweep::addGuarded(Value input, Guarded term) {
  if (isActive(input))
    cotangents.add(builder, input, term.value, term.guard);
}

SetVector<Value> ReverseSweep::findActiveCaptures(Operation *op) const {
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(op->getRegions(), captures);
  // Memory has no cotangent. The op that reads it is reported instead.
  captures.remove_if([&](Value capture) {
    return !isActive(capture) || isa<BaseMemRefType>(capture.getType());
  });
  return captures;
}

LogicalResult ReverseSweep::run(Block &block) {
  SmallVector<Operation *> ops;
  for (Operation &op : llvm::reverse(block))
    if (activity.isActive(&op) ||
        llvm::any_of(op.getResults(),
                     [&](Value result) { return watched.contains(result); }))
      ops.push_back(&op);

  if (failed(run(ops)))
    return failure();

  // Whether or not this derivative used a training rule, the next would be a
  // higher one through it.
  for (auto rule : block.getOps<NormalizeGradientOp>())
    rule.setDifferentiated(true);
  return success();
}

void ReverseSweep::noteWatched(Operation *op) {
  for (Value result : op->getResults()) {
    auto found = watched.find(result);
    if (found == watched.end())
      continue;
    Guarded sum = takeGuarded(result);
    found->second.cotangent = sum.value;
    if (sum.value && !found->second.stops)
      addGuarded(result, sum);
  }
}

LogicalResult ReverseSweep::run(ArrayRef<Operation *> ops) {
  DenseMap<Operation *, size_t> pending;
  for (auto [turn, op] : llvm::enumerate(ops))
    pending[op] = turn;
  for (Operation *op : ops) {
    if (!pending.erase(op))
      continue;
    noteWatched(op);
    if (!activity.isActive(op))
      continue;
    Value guard = findGuard(op);
    // A group would hide the cotangents of its ops.
    if (failed(guard && watched.empty()
                   ? runGuarded(takeGroup(op, guard, pending), guard)
               : guard ? runGuarded(op, guard)
                       : run(op)))
      return failure();
  }
  return success();
}

LogicalResult ReverseSweep::run(Operation *op) {
  Location outerLoc = builder.getLoc();
  builder.setLoc(derivedLocation(op->getLoc()));
  resultCotangents = llvm::map_to_vector(
      op->getResults(), [&](Value result) { return take(result); });
  if (!llvm::all_of(resultCotangents, std::logical_not()) && failed(visit(op)))
    return failure();
  builder.setLoc(outerLoc);
  return success();
}

LogicalResult ReverseSweep::visit(Operation *op) {
  if (isBranch(op)) {
    visitChoice(cast<arith::SelectOp>(op));
    return success();
  }
  SmallVector<std::pair<unsigned, Value>> operands;
  for (auto [position, operand] : llvm::enumerate(op->getOperands()))
    if (isActive(operand))
      operands.emplace_back(position, operand);

  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](scf::IfOp branch) { return visitBranch(branch); })
      .Case([](scf::WhileOp loop) {
        return loop.emitOpError("cannot be differentiated in reverse: it uses "
                                "a memref, so it cannot run a second time");
      })
      .Case([&](scf::ForOp loop) { return visitLoop(loop); })
      .Case([&](func::CallOp call) { return visitCall(call); })
      .Case([&](CheckpointOp region) { return visitCheckpoint(region); })
      .Case([&](CustomJvpOp region) { return visitCustomJvp(region); })
      .Case([&](CustomVjpOp region) { return visitCustomVjp(region); })
      .Case([&](ReverseRuleOpInterface rule) {
        return rule.pullBack(builder, *this);
      })
      .Case([&](LinearRuleOpInterface rule) {
        for (auto [position, operand] : operands)
          add(operand, rule.transposeOperand(builder, position,
                                             resultCotangents.front()));
        return success();
      })
      .Case([&](ElementwiseRuleOpInterface rule) {
        for (auto [result, cotangent] : llvm::enumerate(resultCotangents))
          for (auto [position, operand] : operands)
            if (cotangent)
              add(operand,
                  rule.applyPartial(builder, result, position, cotangent));
        return success();
      })
      .Default([](Operation *op) { return emitMissingRule(op); });
}

bool ReverseSweep::shouldRecompute(func::CallOp call, func::FuncOp forward) {
  if (forward.getNumResults() == call.getNumResults())
    return false;
  unsigned depth = differentiator.getResidualDepth(forward) +
                   (call->getParentOfType<scf::IfOp>() ? 1 : 0);
  if (depth > kMaxResidualDepth)
    return true;
  unsigned &deepest =
      differentiator.getResidualDepth(call->getParentOfType<func::FuncOp>());
  deepest = std::max(deepest, depth);
  return false;
}

LogicalResult ReverseSweep::visitCall(func::CallOp call) {
  ActivityPattern pattern;
  for (auto [position, operand] : llvm::enumerate(call.getOperands()))
    if (isActive(operand))
      pattern.arguments.push_back(position);
  for (auto [position, cotangent] : llvm::enumerate(resultCotangents))
    if (cotangent)
      pattern.results.push_back(position);
  const SplitFunction *split = differentiator.split(call, pattern);
  if (!split)
    return failure();

  bool isRecomputed = shouldRecompute(call, split->forward);
  rewriter.setInsertionPoint(call);
  auto forward = func::CallOp::create(
      isRecomputed ? static_cast<OpBuilder &>(builder) : rewriter,
      call.getLoc(), split->forward, call.getOperands());

  SmallVector<Value> inputs;
  for (unsigned position : split->neededArguments)
    inputs.push_back(forward.getOperand(position));
  for (unsigned position : split->neededResults)
    inputs.push_back(forward.getResult(position));
  for (unsigned position : pattern.results)
    inputs.push_back(resultCotangents[position]);
  DenseMap<unsigned, Guarded> totals;
  for (unsigned position : split->slicedArguments) {
    Value input = forward.getOperand(position);
    Guarded &total = totals[position] = takeGuarded(input);
    inputs.push_back(total.value ? total.value : takeOrZeros(input));
  }
  auto backward = func::CallOp::create(builder, split->backward, inputs);
  DenseMap<unsigned, Value> guards;
  for (auto [position, guard] : llvm::zip_equal(
           split->guardedArguments,
           backward.getResults().drop_front(pattern.arguments.size())))
    guards[position] = totals.lookup(position).orGuard(builder, guard);
  for (auto [position, cotangent] :
       llvm::zip_first(pattern.arguments, backward.getResults()))
    addGuarded(forward.getOperand(position),
               {cotangent, guards.lookup(position)});
  if (!isRecomputed)
    rewriter.replaceOp(call,
                       forward.getResults().take_front(call.getNumResults()));
  return success();
}
