//===- Cotangents.h - Sums of cotangent terms -------------------*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_REVERSE_COTANGENTS_H
#define NN_LIB_AUTODIFF_REVERSE_COTANGENTS_H

#include "nn/Interfaces/DerivativeRules.h"

#include "mlir/IR/PatternMatch.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::nn {

/// Whether a symbolic zero of `type` can be made a real one.
bool hasZeros(Type type);

/// A cotangent that may come only from code that did not run. It is then zeros,
/// and must not meet an infinite slope.
struct Guarded {
  /// The guard of this plus something with the guard `other`.
  Value orGuard(ImplicitLocOpBuilder &builder, Value other) const;

  /// Null for zero.
  Value value;
  /// An i1 that is true if any of that code ran. Null if some is sure to.
  Value guard = {};
};

/// The cotangent of each value so far. One that nothing was added to is a
/// symbolic zero, and costs no IR.
class Cotangents : public RewriterBase::Listener {
public:
  void add(ImplicitLocOpBuilder &builder, Value primal, Contribution term,
           Value guard = {});
  bool has(Value primal) const { return sums.contains(primal); }
  Value getGuard(Value primal) const;
  /// The values that have terms, in a fixed order.
  SetVector<Value> getPrimals() const;

  /// Builds the sum of the terms of `primal` and forgets them. Null for zero.
  Value take(ImplicitLocOpBuilder &builder, Value primal);
  Value takeOrZeros(ImplicitLocOpBuilder &builder, Value primal);

  /// Also told of replaced ops, if it is for the same block.
  Cotangents *parent = nullptr;

  /// Terms that wait here are not uses in the IR, so they need telling.
  using RewriterBase::Listener::notifyOperationReplaced;
  void notifyOperationReplaced(Operation *op, ValueRange values) override;

private:
  struct Sum {
    Value whole;
    /// For f16 and bf16, the terms after the first, summed in f32. The first
    /// may be a loop's running sum, which `nn-widen-sums` must see being added
    /// to.
    Value rest;
    /// These wait until all are known, since together they may tile the tensor.
    SmallVector<Contribution, 0> slices;
    Value guard;
  };
  DenseMap<Value, Sum> sums;
  SmallVector<Value> order;
};

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_REVERSE_COTANGENTS_H
