//===- ForwardSweep.h - The tangents of a block -----------------*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_FORWARD_FORWARDSWEEP_H
#define NN_LIB_AUTODIFF_FORWARD_FORWARDSWEEP_H

#include "Analysis/Activity.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Interfaces/DerivativeRules.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::nn {

class Differentiator;

/// Visits the ops of a block from first to last, and builds the tangents of
/// each op's results right after it, so that nothing is saved for later.
class ForwardSweep final : public Pushforward {
public:
  ForwardSweep(Differentiator &differentiator, const Activity &activity,
               const ImplicitLocOpBuilder &builder)
      : differentiator(differentiator), activity(activity), builder(builder) {}

  /// Seed the inputs with `setTangent` before, and read the outputs after.
  /// Calls and ops with regions are replaced with ones that also give tangents.
  LogicalResult run(Block &block);

  Value getTangent(Value input) const override {
    return tangents.lookup(input);
  }
  bool isActive(Value result) const override {
    return activity.isActive(result);
  }
  void setTangent(Value result, Value tangent) override;
  Sweeps &getSweeps() override;

private:
  /// Positions in a list of operands, block arguments or results.
  using Positions = SmallVector<unsigned>;

  LogicalResult visit(Operation *op);
  void visitLinear(LinearRuleOpInterface rule);
  void visitElementwise(ElementwiseRuleOpInterface rule);
  LogicalResult visitCall(func::CallOp call);
  LogicalResult visitFor(scf::ForOp loop);
  LogicalResult visitWhile(scf::WhileOp loop);
  LogicalResult visitIf(scf::IfOp branch);
  LogicalResult visitCheckpoint(CheckpointOp checkpoint);
  LogicalResult visitCustomJvp(CustomJvpOp op);

  /// Whether any operand or captured value of `op` has a tangent.
  bool receivesTangent(Operation *op) const;
  /// Where any of the `lists`, which are of one length, has an active value.
  Positions findActive(ArrayRef<ValueRange> lists) const;
  /// Builds real zeros in place of symbolic ones.
  SmallVector<Value> materialize(ValueRange values,
                                 ArrayRef<unsigned> positions);

  /// Sweeps a block of an op with regions. The block gains arguments for the
  /// tangents of those at `entering`, and its terminator passes on the tangents
  /// of the values at `leaving`. Neither counts a counter or a condition.
  LogicalResult runRegion(Block &block, ArrayRef<unsigned> entering,
                          ArrayRef<unsigned> leaving);
  /// Replaces `op` with a copy that takes the tangents of the `inputs` at
  /// `entering` last, and gives those of the results at `leaving` last.
  void extend(Operation *op, ValueRange inputs, ArrayRef<unsigned> entering,
              ArrayRef<unsigned> leaving);

  Differentiator &differentiator;
  const Activity &activity;
  ImplicitLocOpBuilder builder;
  /// A value with no entry has a symbolic zero.
  DenseMap<Value, Value> tangents;
};

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_FORWARD_FORWARDSWEEP_H
