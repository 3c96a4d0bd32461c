//===- KernelGroup.h - The adjacent ops that form one kernel ----*- C++ -*-===//

#ifndef NN_LIB_CODEGEN_KERNELS_KERNELGROUP_H
#define NN_LIB_CODEGEN_KERNELS_KERNELGROUP_H

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <vector>

namespace mlir::nn {

/// A generic; then the epilogue of a reduction; then insertions of the last
/// one's results. Or an op with its own schedule, or ops that a pass has
/// joined.
class KernelGroup {
public:
  /// The group that starts at `first`.
  explicit KernelGroup(Operation *first);

  /// The groups under `root`, in order.
  static std::vector<KernelGroup> findAll(Operation *root);

  ArrayRef<Operation *> ops() const { return members; }
  bool contains(Operation *op) const { return llvm::is_contained(members, op); }

  /// If `operand` reads, point by point, the very slice that its owner's result
  /// is inserted into, returns that insertion. The kernel can update in place.
  tensor::InsertSliceOp insertionUpdating(OpOperand &operand) const;

private:
  SmallVector<Operation *> members;
};

/// Has a planned scatter compute the operands that nothing else uses.
void joinProducers(ScatterOpInterface op);

/// Whether the two would be one kernel if they were adjacent.
bool canFinishWith(linalg::GenericOp reduction, linalg::GenericOp epilogue);

/// Whether `insert` may run in any order with the insertions of results of
/// `producer` that lead up to its destination.
bool isIndependentInsertion(tensor::InsertSliceOp insert, Operation *producer);

} // namespace mlir::nn

#endif // NN_LIB_CODEGEN_KERNELS_KERNELGROUP_H
