//===- Activity.h - Which values need derivatives ---------------*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_ANALYSIS_ACTIVITY_H
#define NN_LIB_AUTODIFF_ANALYSIS_ACTIVITY_H

#include "mlir/IR/Operation.h"
#include "mlir/IR/Value.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

#include <vector>

namespace mlir::nn {

/// Which results of each function depend differentiably on which arguments.
class CalleeDependences {
public:
  /// For each argument, the positions of the results that depend on it.
  using Table = std::vector<SmallVector<unsigned>>;

  /// The positions of the results of `call` that depend on one operand.
  SmallVector<unsigned> getDependentResults(Operation *call, unsigned operand);

private:
  /// By symbol table and name.
  DenseMap<std::pair<Operation *, Attribute>, Table> known;
};

/// A value is *varied* if it depends differentiably on an input, and *active*
/// if moreover an output depends on it. Only active values have cotangents.
class Activity {
public:
  Activity(ValueRange inputs, ValueRange outputs, CalleeDependences &callees);

  bool isActive(Value value) const { return active.contains(value); }
  bool isActive(Operation *op) const;

private:
  DenseSet<Value> active;
};

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_ANALYSIS_ACTIVITY_H
