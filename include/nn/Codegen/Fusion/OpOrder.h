//===- OpOrder.h - The order of ops in blocks that change -------*- C++ -*-===//

#ifndef NN_CODEGEN_FUSION_OPORDER_H
#define NN_CODEGEN_FUSION_OPORDER_H

#include "mlir/IR/Operation.h"

namespace mlir::nn {

/// `Operation::isBeforeInBlock` numbers the whole block again as soon as two
/// neighbours are new, so a pass that asks between its edits is quadratic. This
/// leaves wide gaps, and numbers only the new ops.
///
/// It finds new ops by itself, but must know of those that move or are erased.
class OpOrder {
public:
  /// For two ops of one block.
  bool isBefore(Operation *first, Operation *second);

  void moveBefore(Operation *op, Operation *place) {
    forget(op);
    op->moveBefore(place);
  }
  void moveAfter(Operation *op, Operation *place) {
    forget(op);
    op->moveAfter(place);
  }
  void forget(Operation *op) { numbers.erase(op); }

private:
  void number(Operation *op);

  DenseMap<Operation *, uint64_t> numbers;
};

} // namespace mlir::nn

#endif // NN_CODEGEN_FUSION_OPORDER_H
