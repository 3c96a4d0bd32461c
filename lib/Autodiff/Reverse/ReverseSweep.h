//===- ReverseSweep.h - The backward pass of a block ------------*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_REVERSE_REVERSESWEEP_H
#define NN_LIB_AUTODIFF_REVERSE_REVERSESWEEP_H

#include "Analysis/Activity.h"
#include "Cotangents.h"
#include "nn/Interfaces/DerivativeRules.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <array>

namespace mlir::nn {

class CheckpointOp;
class CustomJvpOp;
class CustomVjpOp;
class Differentiator;

/// Makes `loop` count in `index` from 0 by 1, to a bound that is not negative.
void normalize(scf::ForOp loop);

/// Visits the ops of a block from last to first, turning the cotangents of each
/// op's results into terms of the cotangents of its inputs. Derived ops go
/// wherever the builder points, and use forward values directly.
class ReverseSweep final : public Pullback {
public:
  ReverseSweep(Differentiator &differentiator, const Activity &activity,
               ImplicitLocOpBuilder &builder)
      : differentiator(differentiator), activity(activity), builder(builder),
        rewriter(builder.getContext(), &cotangents) {}

  /// Seed the outputs with `add` before, and `take` from the inputs after.
  /// Branches, loops and calls in `block` are replaced, to save residuals.
  LogicalResult run(Block &block);
  /// The same for one op.
  LogicalResult run(Operation *op);

  /// Has `run` note the cotangent of an op's `result`, and if it `stops` there,
  /// pass none of it on.
  void watch(Value result, bool stops) { watched[result] = {Value(), stops}; }
  /// Null if it is known to be zero.
  Value getWatched(Value result) { return watched.lookup(result).cotangent; }

  Value take(Value primal) { return cotangents.take(builder, primal); }
  Guarded takeGuarded(Value primal) {
    Value guard = cotangents.getGuard(primal);
    return {take(primal), guard};
  }
  void addGuarded(Value input, Guarded term);
  Value takeOrZeros(Value primal) {
    return cotangents.takeOrZeros(builder, primal);
  }

  Value getCotangent(Value result) const override {
    return resultCotangents[cast<OpResult>(result).getResultNumber()];
  }
  bool isActive(Value input) const override { return activity.isActive(input); }
  void add(Value input, Contribution term) override;
  Sweeps &getSweeps() override;

private:
  /// `ops` go from last to first.
  LogicalResult run(ArrayRef<Operation *> ops);
  void noteWatched(Operation *op);
  /// The guard under which all the cotangents of the results of `op` are.
  Value findGuard(Operation *op);
  /// Returns `last`, and takes from `pending` the ops that get cotangents only
  /// through those returned or under the same guard.
  SmallVector<Operation *> takeGroup(Operation *last, Value guard,
                                     DenseMap<Operation *, size_t> &pending);
  LogicalResult runGuarded(ArrayRef<Operation *> ops, Value guard);
  /// Has the backward `branch` yield what each side has for `inputs`.
  void addFromSides(scf::IfOp &branch, ArrayRef<Value> inputs,
                    const std::array<SmallVector<Guarded>, 2> &sums);

  LogicalResult visit(Operation *op);
  LogicalResult visitBranch(scf::IfOp branch);
  /// Whether `op` is a select that a branch with empty sides may have become.
  static bool isBranch(Operation *op);
  void visitChoice(arith::SelectOp choice);
  LogicalResult visitLoop(scf::ForOp loop);
  LogicalResult visitCall(func::CallOp call);
  LogicalResult visitCheckpoint(CheckpointOp op);
  LogicalResult visitCustomJvp(CustomJvpOp op);
  LogicalResult visitCustomVjp(CustomVjpOp op);
  SetVector<Value> findActiveCaptures(Operation *op) const;
  /// Whether to run `call` again in the backward pass, not save its residuals.
  bool shouldRecompute(func::CallOp call, func::FuncOp forward);

  Differentiator &differentiator;
  const Activity &activity;
  ImplicitLocOpBuilder &builder;
  Cotangents cotangents;
  struct Watched {
    Value cotangent;
    bool stops = false;
  };
  DenseMap<Value, Watched> watched;
  /// For replacing forward ops.
  IRRewriter rewriter;
  /// Those of the op being visited.
  SmallVector<Value> resultCotangents;
  Value currentGuard;
};

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_REVERSE_REVERSESWEEP_H
