//===- VaryingOffsets.h - One kernel for a slice at any offset --*- C++ -*-===//

#ifndef NN_LIB_CODEGEN_KERNELS_VARYINGOFFSETS_H
#define NN_LIB_CODEGEN_KERNELS_VARYINGOFFSETS_H

#include "mlir/IR/Operation.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

#include <tuple>

namespace mlir::nn {

/// An unrolled loop takes the same slice at one constant offset after another.
/// If its kernels are passed the offset, as a loop's are, they become equal.
class VaryingOffsets {
public:
  explicit VaryingOffsets(Operation *root);

  /// Replaces each such offset in `kernel` by `getArgument(offset)`.
  void pass(Region &kernel, function_ref<Value(int64_t)> getArgument) const;

private:
  /// The tensor's type, the slice's sizes, and an axis.
  using Key = std::tuple<Type, Attribute, unsigned>;
  static Key getKey(OffsetSizeAndStrideOpInterface slice, unsigned axis);

  DenseMap<Key, DenseSet<int64_t>> offsets;
};

} // namespace mlir::nn

#endif // NN_LIB_CODEGEN_KERNELS_VARYINGOFFSETS_H
