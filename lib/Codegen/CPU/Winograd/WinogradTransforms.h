//===- WinogradTransforms.h - To and from values at points ------*- C++ -*-===//

#ifndef NN_LIB_CODEGEN_CPU_WINOGRAD_WINOGRADTRANSFORMS_H
#define NN_LIB_CODEGEN_CPU_WINOGRAD_WINOGRADTRANSFORMS_H

#include "WinogradPlan.h"

namespace mlir::nn::cpu {

/// Points along one axis. More would lose too many digits.
inline constexpr int64_t kMinPoints = 4, kMaxPoints = 6;

/// By rows.
using Matrix = SmallVector<SmallVector<double, kMaxPoints>, kMaxPoints>;
/// A matrix for each axis.
using Transform = std::array<Matrix, 2>;

/// B, A and G of WinogradPlan.h. Each has a row for each point.
Transform imageTransform(const WinogradPlan &plan);
Transform pixelTransform(const WinogradPlan &plan);
Transform tapTransform(const WinogradPlan &plan);
Transform transposed(const Transform &transform);

/// Applies transforms to squares of vectors. It belongs to one task.
class Transformer {
public:
  using Reader = function_ref<Value(Index row, Index column)>;
  using Writer = function_ref<void(Index row, Index column, Value)>;

  Transformer(schedule::Emitter &emitter, Type element);

  void apply(const Transform &transform, Reader read, Writer write);

  /// Keeps the results, for `get` and `set`, and returns their sum.
  Value applyAndKeep(const Transform &transform, Reader read);
  Value get(Index row, Index column) { return get(kept, row, column); }
  void set(Index row, Index column, Value value) {
    set(kept, row, column, value);
  }

private:
  schedule::Access allocate();
  Value get(const schedule::Access &square, Index row, Index column);
  void set(const schedule::Access &square, Index row, Index column,
           Value value);
  Value combine(ArrayRef<double> factors, ArrayRef<Value> terms);
  void transformColumns(const Transform &transform, Reader read);
  SmallVector<Value> transformRow(const Transform &transform, Index row);

  schedule::Emitter &emitter;
  ImplicitLocOpBuilder &b;
  VectorType type;
  schedule::Access halfway, kept;
};

} // namespace mlir::nn::cpu

#endif // NN_LIB_CODEGEN_CPU_WINOGRAD_WINOGRADTRANSFORMS_H
