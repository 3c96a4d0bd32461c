//===- Factorizations.h - Small matrices, one in each lane ------*- C++ -*-===//
//
// Each lane of a vector works on a matrix of its own, so the arithmetic is the
// textbook's and has no shuffles. A GPU's thread is one such lane.
//
//===----------------------------------------------------------------------===//

#ifndef NN_CODEGEN_SCHEDULE_FACTORIZATIONS_H
#define NN_CODEGEN_SCHEDULE_FACTORIZATIONS_H

#include "nn/Codegen/Schedule/KernelReader.h"

namespace mlir::nn::schedule {

/// The work of a kernel, as independent items. An item is a matrix, or for a
/// solution a few of its right-hand sides.
class MatrixItems {
public:
  explicit MatrixItems(const Matrices &matrices);

  Index count() const { return matrices.count * chunks; }
  /// The elements of working memory that one item takes.
  Index workspace() const { return matrices.order * (matrices.order + width); }

  /// Emits `lanes` items from `first` on, as far as there are any. Element `e`
  /// of their working memory is a vector at `work.offset + e * spacing`.
  void emit(Emitter &emitter, Index first, int64_t lanes, const Access &work,
            Index spacing) const;

private:
  const Matrices &matrices;
  /// The right-hand sides of an item, and the items of a matrix.
  Index width = 0, chunks = 1;
};

} // namespace mlir::nn::schedule

#endif // NN_CODEGEN_SCHEDULE_FACTORIZATIONS_H
