//===- BatchingRule.h - How ops batch ---------------------------*- C++ -*-===//

#ifndef NN_INTERFACES_BATCHINGRULE_H
#define NN_INTERFACES_BATCHINGRULE_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"

namespace mlir::nn {

/// What a batching rule sees. The op is written for one lane, and each of its
/// values has a counterpart in the code being built. That is either *uniform*,
/// with the same type, or *batched*: a tensor with the lanes on a new axis 0.
class Batch {
public:
  virtual ~Batch() = default;

  virtual OpFoldResult getLaneCount() const = 0;

  virtual bool isBatched(Value value) const = 0;

  /// The counterpart of an operand or captured value, of whichever kind.
  virtual Value get(Value value) const = 0;

  /// Likewise, but a uniform one is repeated for each lane.
  virtual Value getBatched(Value value) = 0;

  /// The shape that `result` has when it is batched, or failure if its op does
  /// not tell.
  virtual FailureOr<SmallVector<OpFoldResult>> getShape(OpResult result) = 0;

  virtual void setBatched(Value result, Value batched) = 0;
  virtual void setUniform(Value result, Value uniform) = 0;

  /// A batched tensor with its first two axes as one, as an op on a batch of
  /// rows or images takes it. Code stays in that form for as long as it can,
  /// since a reshape would stop fusion and the choice of layouts.
  virtual Value getMerged(Value value) = 0;
  virtual void setMerged(OpResult result, Value merged) = 0;

  /// Builds, for one lane, other ops that give the results of an op.
  using Substitute = function_ref<SmallVector<Value>(ImplicitLocOpBuilder &)>;

  /// Batches those in place of `op`.
  virtual LogicalResult substitute(Operation *op, Substitute build) = 0;
};

} // namespace mlir::nn

#include "nn/Interfaces/BatchingRule.h.inc"

#endif // NN_INTERFACES_BATCHINGRULE_H
