//===- Cuts.h - The ways to run an op on a part of its rows -----*- C++ -*-===//

#ifndef NN_LIB_CODEGEN_KERNELS_ROWBLOCKS_CUTS_H
#define NN_LIB_CODEGEN_KERNELS_ROWBLOCKS_CUTS_H

#include "mlir/IR/Block.h"
#include "mlir/IR/Operation.h"

#include <vector>

namespace mlir::nn {

/// One axis of each operand and result. The k-th of n equal parts of the
/// results along it needs only the k-th part of each operand.
struct Cut {
  /// An operand that every part needs whole, or a result that is the sum of
  /// what the parts give.
  static constexpr int64_t kWhole = -1;

  Operation *op;
  SmallVector<int64_t> operandAxes, resultAxes;
  /// Of a generic.
  unsigned loop = 0;
};

/// Cuts that go together, since they share axes of tensors. No op has two.
using Axis = DenseMap<Operation *, Cut>;

/// The axes that run through the ops of `block`. Those along which the most
/// bytes lie in one piece come first.
std::vector<Axis> findAxes(Block &block, size_t most);

/// Whether `tensor` is empty or holds one number, and so can be made in any
/// size.
bool isUniform(Value tensor);

/// Whether `op` only gives another name to elements of its first operand.
bool isView(Operation *op);

/// Counts a dynamic extent as 1, and stops at a size that no machine holds.
inline constexpr int64_t kUncountedBytes = int64_t(1) << 48;
int64_t staticBytes(Value tensor);

} // namespace mlir::nn

#endif // NN_LIB_CODEGEN_KERNELS_ROWBLOCKS_CUTS_H
