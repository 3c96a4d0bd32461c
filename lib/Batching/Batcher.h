//===- Batcher.h - Rebuilds a block for all lanes ---------------*- C++ -*-===//

#ifndef NN_LIB_BATCHING_BATCHER_H
#define NN_LIB_BATCHING_BATCHER_H

#include "Collapse.h"
#include "nn/Dialect/Expr.h"
#include "nn/Interfaces/BatchingRule.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::nn {

/// How the batched code holds a value of one lane's code.
enum class Held : uint8_t {
  /// Once, since it is the same in all lanes.
  Uniform,
  /// With the lanes on a new axis 0.
  Batched,
  /// As its sum over the lanes, which is all that its users need.
  Summed
};

/// Visits the ops of a block from first to last, and builds each for all lanes
/// wherever the builder points.
///
/// It fails, without a diagnostic, at an op for which the lanes cannot go in
/// step: one that prints, or whose extents may differ by lane.
class Batcher final : public Batch {
public:
  Batcher(ImplicitLocOpBuilder &builder, OpFoldResult laneCount,
          const Collapse &collapse)
      : builder(builder), laneCount(laneCount), collapse(collapse) {}

  LogicalResult run(Block &block);
  /// After a failure, the op that it was due to.
  Operation *getObstacle() const { return obstacle; }

  Held getForm(Value value) const { return forms.lookup(value); }
  /// `form` is not `Uniform` unless that of `value` is.
  Value getAs(Value value, Held form);
  void set(Value value, Value counterpart, Held form);

  OpFoldResult getLaneCount() const override { return laneCount; }
  bool isBatched(Value value) const override {
    return getForm(value) == Held::Batched;
  }
  Value get(Value value) const override {
    return values.lookupOrDefault(value);
  }
  Value getBatched(Value value) override { return getAs(value, Held::Batched); }
  FailureOr<Shape> getShape(OpResult result) override;
  void setBatched(Value result, Value batched) override {
    set(result, batched, Held::Batched);
  }
  void setUniform(Value result, Value uniform) override {
    set(result, uniform, Held::Uniform);
  }
  Value getMerged(Value value) override;
  void setMerged(OpResult result, Value merged) override;
  LogicalResult substitute(Operation *op, Substitute build) override;

private:
  using Forms = SmallVector<Held>;

  Type getType(Type type, Held form) const;
  SmallVector<Type> getTypes(TypeRange types, ArrayRef<Held> wanted) const;
  SmallVector<Value> getAs(ValueRange given, ArrayRef<Held> wanted);
  void set(ValueRange given, ValueRange counterparts, ArrayRef<Held> wanted);
  /// The operands and captured values of `op` that are not uniform.
  SmallVector<Value> findVaryingInputs(Operation *op) const;
  /// Has `build` add ops for one lane before `op`, and visits them.
  LogicalResult runBefore(Operation *op,
                          function_ref<void(ImplicitLocOpBuilder &)> build);
  LogicalResult giveUpAt(Operation *op);

  LogicalResult visit(Operation *op);
  bool canHoldResults(Operation *op);
  bool staysMerged(Operation *op) const;
  LogicalResult visitElementwise(Operation *op);
  void visitScalar(Operation *op);
  LogicalResult visitEachLane(Operation *op);

  // Regions.cpp
  /// Runs `from` into the end of `to`. Its arguments, and the values that it
  /// passes on, are held in these forms.
  LogicalResult runRegion(Block &from, Block &to, ArrayRef<Held> entering,
                          ArrayRef<Held> leaving,
                          function_ref<void()> beforeLeaving = {});
  LogicalResult visitStructured(Operation *op);
  LogicalResult visitCustomRule(Operation *op);

  // Divergence.cpp
  /// Runs `block`, in which only these of the live lanes stay so.
  LogicalResult runInLanes(Block &block, Expr mask);
  LogicalResult visitDivergent(Operation *op);
  LogicalResult visitDivergentIf(scf::IfOp branch);
  FailureOr<SmallVector<Value>> runSide(Block &side, Expr mask,
                                        ArrayRef<Shape> shapes);
  LogicalResult visitDivergentFor(scf::ForOp loop);
  LogicalResult visitDivergentWhile(scf::WhileOp loop);

  ImplicitLocOpBuilder &builder;
  OpFoldResult laneCount;
  const Collapse &collapse;
  IRMapping values;
  DenseMap<Value, Held> forms;
  /// For the batched values that were split from one, the merged value.
  DenseMap<Value, Value> mergedValues;
  /// The innermost block that is known to run in some lanes only.
  Block *divergentBlock = nullptr;
  /// The lanes that do their own work here, and do not only stand in or repeat.
  /// Null for all.
  Value liveLanes;
  /// The loops with bounds that differ by lane, which each lane enters.
  DenseSet<Operation *> enteredLoops;
  Operation *obstacle = nullptr;
};

} // namespace mlir::nn

#endif // NN_LIB_BATCHING_BATCHER_H
