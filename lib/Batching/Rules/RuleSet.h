//===- RuleSet.h - Attaches batching rules to ops ---------------*- C++ -*-===//
//
// A rule takes an op and its `Lanes`. It returns the op's one result with the
// lanes first, or null if this instance has no batched form. One that sets the
// results itself returns a `LogicalResult`.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_BATCHING_RULES_RULESET_H
#define NN_LIB_BATCHING_RULES_RULESET_H

#include "../Lanes.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Interfaces/BatchingRule.h"

#include "llvm/ADT/STLExtras.h"

namespace mlir::nn {

/// A `Batch`, for writing formulas.
struct Lanes {
  /// `value` with the lanes first, repeated if it is uniform.
  Expr operator()(Value value) const {
    return {builder, batch.getBatched(value)};
  }
  Expr get(Value value) const { return {builder, batch.get(value)}; }
  /// A uniform offset or size.
  OpFoldResult get(OpFoldResult index) const {
    auto value = dyn_cast<Value>(index);
    return value ? batch.get(value) : index;
  }
  bool vary(OpFoldResult index) const {
    auto value = dyn_cast<Value>(index);
    return value && batch.isBatched(value);
  }
  OpFoldResult count() const { return batch.getLaneCount(); }
  RankedTensorType typeOf(Value value) const;
  /// The batched shape of the first result of an op that can tell it.
  Shape shapeOf(Operation *op) const {
    return *batch.getShape(op->getResult(0));
  }

  /// `value` with its lanes merged into `axis`, and the way back for a result.
  Expr merge(Value value, int64_t axis) const;
  void split(OpResult result, Value merged, int64_t axis) const;

  /// A copy of `op` with lanes before the axes of these operands, and of each
  /// result.
  Operation *copy(Operation *op,
                  function_ref<bool(OpOperand &)> takesLanes) const;
  /// Likewise for all its tensor operands.
  template <typename OpT>
  OpT copy(OpT op) const {
    return cast<OpT>(copy(op, [](OpOperand &operand) {
      return isa<RankedTensorType>(operand.get().getType());
    }));
  }

  ImplicitLocOpBuilder &builder;
  Batch &batch;
};

/// An op that treats the positions along an axis alike can take the lanes as
/// more of those. This says which axis that is.
struct Folding {
  /// An operand or result that has no such axis, and so must be uniform.
  static constexpr int64_t none = -1;

  /// For each leading operand. Any others are `none`.
  SmallVector<int64_t, 3> operandAxes;
  SmallVector<int64_t, 2> resultAxes;
  /// Whether the op's last operands give every `?` of its result.
  bool listsSizes = false;
};

/// Sets the results of `op` from a copy on merged axes, which it returns. Null
/// if an operand differs by lane but has no axis.
Operation *foldLanes(Operation *op, Lanes lanes, const Folding &folding);

template <typename OpT, auto Rule>
struct BatchingModel
    : BatchingRuleOpInterface::ExternalModel<BatchingModel<OpT, Rule>, OpT> {
  LogicalResult batch(Operation *op, ImplicitLocOpBuilder &builder,
                      Batch &batch) const {
    auto outcome = Rule(cast<OpT>(op), Lanes{builder, batch});
    if constexpr (std::is_same_v<decltype(outcome), LogicalResult>) {
      return outcome;
    } else {
      if (outcome)
        batch.setBatched(op->getResult(0), outcome);
      return success(static_cast<bool>(outcome));
    }
  }
};

/// Without a list of ops, a rule is for the type of its first parameter.
template <auto Rule, typename... Ops>
void attachRule(MLIRContext &context) {
  if constexpr (sizeof...(Ops) == 0)
    attachRule<Rule, typename llvm::function_traits<
                         decltype(Rule)>::template arg_t<0>>(context);
  else
    (Ops::template attachInterface<BatchingModel<Ops, Rule>>(context), ...);
}

void attachAxisRules(MLIRContext &context);
void attachCheckRules(MLIRContext &context);
void attachContractionRules(MLIRContext &context);
void attachImageRules(MLIRContext &context);
void attachLinalgRules(MLIRContext &context);
void attachMatrixRules(MLIRContext &context);
void attachSliceRules(MLIRContext &context);
void attachTensorRules(MLIRContext &context);

/// The rule of any op that only changes the shape of its first operand.
Expr batchReshape(Operation *op, Lanes lanes);

} // namespace mlir::nn

#endif // NN_LIB_BATCHING_RULES_RULESET_H
