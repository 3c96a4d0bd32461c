//===- ReverseGuards.cpp - Cotangents of code that did not run ------------===//
//
// In
//
//   %norm = math.sqrt %squares
//   scf.if (%norm > 0) { %x / %norm } else { %x }
//
// the root's cotangent is 0 on the second side, and its slope infinite. So that
// cotangent has the condition as its guard, and the derivatives of the ops that
// have no other go into a branch on it.
//
//===----------------------------------------------------------------------===//

#include "ReverseSweep.h"

#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Transforms/Branches.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/SaveAndRestore.h"

#include <map>

using namespace mlir;
using namespace mlir::nn;

/// Whether the derivative of `op` takes zeros to zeros, whatever it was given.
static bool keepsZeros(Operation *op) {
  return (isa<tensor::TensorDialect>(op->getDialect()) &&
          op->getNumRegions() == 0) ||
         isa<arith::AddFOp, arith::ExtFOp, arith::NegFOp, arith::SelectOp,
             arith::SubFOp, arith::TruncFOp, BarrierOp, BroadcastOp, GatherOp,
             ReshapeOp, ScatterAddOp, SumOp, TransposeOp, tensor::PadOp>(op);
}

bool ReverseSweep::isBranch(Operation *op) {
  auto choice = dyn_cast<arith::SelectOp>(op);
  return choice && choice.getCondition().getType().isInteger(1) &&
         !op->getParentOfType<linalg::LinalgOp>();
}

void ReverseSweep::visitChoice(arith::SelectOp choice) {
  Expr condition(builder, choice.getCondition());
  Expr cotangent(builder, resultCotangents.front());
  for (auto [operand, isTaken] :
       {std::pair(choice.getTrueValue(), condition),
        std::pair(choice.getFalseValue(), ~condition)})
    if (isActive(operand))
      addGuarded(operand, {select(isTaken, cotangent, 0),
                           currentGuard ? isTaken & Expr(builder, currentGuard)
                                        : isTaken});
}

Value ReverseSweep::findGuard(Operation *op) {
  Guarded all;
  for (Value result : op->getResults())
    if (cotangents.has(result))
      all = {result, all.orGuard(builder, cotangents.getGuard(result))};
  return all.guard;
}

SmallVector<Operation *>
ReverseSweep::takeGroup(Operation *last, Value guard,
                        DenseMap<Operation *, size_t> &pending) {
  Block *block = last->getBlock();
  auto belongs = [&](Operation *op) {
    return llvm::all_of(op->getResults(),
                        [&](Value result) {
                          return !cotangents.has(result) ||
                                 cotangents.getGuard(result) == guard;
                        }) &&
           llvm::none_of(op->getUsers(), [&](Operation *user) {
             return pending.contains(block->findAncestorOpInBlock(*user));
           });
  };
  SmallVector<Operation *> group;
  std::map<size_t, Operation *> candidates;
  auto take = [&](Operation *op) {
    group.push_back(op);
    pending.erase(op);
    op->walk([&](Operation *part) {
      for (Value operand : part->getOperands())
        if (auto found = pending.find(operand.getDefiningOp());
            found != pending.end())
          candidates.emplace(found->second, found->first);
    });
  };
  take(last);
  while (!candidates.empty())
    if (Operation *op = candidates.extract(candidates.begin()).mapped();
        belongs(op))
      take(op);
  return group;
}

LogicalResult ReverseSweep::runGuarded(ArrayRef<Operation *> ops, Value guard) {
  if (llvm::all_of(ops, keepsZeros)) {
    llvm::SaveAndRestore guarded(currentGuard, guard);
    return failure(
        llvm::any_of(ops, [&](Operation *op) { return failed(run(op)); }));
  }

  auto branch = scf::IfOp::create(builder, guard, /*withElseRegion=*/true);
  ImplicitLocOpBuilder inside(builder.getLoc(), branch.thenYield());
  ReverseSweep side(differentiator, activity, inside);
  ReverseSweep skipped(differentiator, activity, builder);
  side.cotangents.parent = &skipped.cotangents;
  skipped.cotangents.parent = &cotangents;
  // The ops add to the sums so far, which they can then do in place.
  DenseSet<Operation *> members(llvm::from_range, ops);
  for (Operation *op : ops) {
    for (Value result : op->getResults())
      side.add(result, take(result));
    SetVector<Value> inputs = findActiveCaptures(op);
    inputs.insert_range(op->getOperands());
    for (Value input : inputs) {
      if (members.contains(input.getDefiningOp()))
        continue;
      Guarded total = takeGuarded(input);
      side.addGuarded(input, total);
      skipped.addGuarded(input, total);
    }
  }
  branch->moveBefore(builder.getInsertionBlock(), builder.getInsertionPoint());
  if (failed(side.run(ops)))
    return failure();

  SetVector<Value> inputs = side.cotangents.getPrimals();
  std::array<SmallVector<Guarded>, 2> sums;
  for (Value input : inputs) {
    sums[0].push_back(side.takeGuarded(input));
    sums[1].push_back(skipped.takeGuarded(input));
  }
  addFromSides(branch, inputs.getArrayRef(), sums);
  return success();
}

void ReverseSweep::addFromSides(
    scf::IfOp &branch, ArrayRef<Value> inputs,
    const std::array<SmallVector<Guarded>, 2> &sums) {
  Expr condition(builder, branch.getCondition());
  ImplicitLocOpBuilder before(builder.getLoc(), branch);
  Value yes = constant(before, before.getI1Type(), 1);
  Value no = constant(before, before.getI1Type(), 0);
  std::array<Block *, 2> sides = {branch.thenBlock(), branch.elseBlock()};
  std::array<SmallVector<Value>, 2> yielded;
  // A sum that is zero on both sides stays symbolic.
  SmallVector<std::pair<Value, std::pair<Value, Value>>> receivers;
  for (auto [input, first, second] :
       llvm::zip_equal(inputs, sums[0], sums[1])) {
    if (!first.value && !second.value)
      continue;
    auto yieldIn = [&](int side, Guarded sum) {
      ImplicitLocOpBuilder inside(builder.getLoc(),
                                  sides[side]->getTerminator());
      yielded[side].push_back(sum.value ? sum.value
                                        : zerosLike({inside, input}));
      return !sum.value ? no : sum.guard ? sum.guard : yes;
    };
    receivers.push_back({input, {yieldIn(0, first), yieldIn(1, second)}});
  }

  // Inputs that share their guards on both sides share one after the branch.
  DenseMap<std::pair<Value, Value>, Value> guards = {
      {{yes, yes}, nullptr}, {{yes, no}, condition}, {{no, yes}, ~condition}};
  SmallVector<std::pair<Value, Value>> mixed;
  for (auto [first, second] : llvm::make_second_range(receivers)) {
    if (!guards.try_emplace({first, second}, first).second || first == second)
      continue;
    mixed.emplace_back(first, second);
    yielded[0].push_back(first);
    yielded[1].push_back(second);
  }
  ResultRange results = appendResults(rewriter, branch, yielded[0], yielded[1]);
  for (auto [pair, guard] :
       llvm::zip_equal(mixed, results.take_back(mixed.size())))
    guards[pair] = guard;
  for (auto [receiver, sum] : llvm::zip_first(receivers, results))
    addGuarded(receiver.first, {sum, guards[receiver.second]});
}
