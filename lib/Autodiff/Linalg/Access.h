//===- Access.h - Where each point of a nest meets a tensor -----*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_LINALG_ACCESS_H
#define NN_LIB_AUTODIFF_LINALG_ACCESS_H

#include "nn/Dialect/NN/Builders/LoopNest.h"

namespace mlir::nn {

/// Loops, by their positions in a nest.
using LoopList = SmallVector<unsigned>;

/// A subscript as a constant plus a multiple of each loop.
struct LinearForm {
  LinearForm(AffineExpr subscript, unsigned loopCount);

  /// The loops that it depends on, from the smallest step to the largest.
  LoopList loops() const;
  /// Its range over loops of these extents, if none is empty.
  Index lowest(ArrayRef<Index> extents) const;
  Index highest(ArrayRef<Index> extents) const;
  Index at(ArrayRef<Index> point) const;

  int64_t constant;
  SmallVector<int64_t> steps;
};

bool isLinear(AffineExpr subscript);

/// Whether two extents are equal whatever the program's inputs.
bool isSame(Index lhs, Index rhs);

struct Access {
  /// The tensor whose axes are these of the loops of `extents`.
  static Access along(MLIRContext *context, ArrayRef<unsigned> loops,
                      ArrayRef<Index> extents);

  /// Whether one loop walks the whole of `axis`, and nothing else moves it.
  bool isWalked(unsigned axis, ArrayRef<Index> extents) const;
  /// Whether it is known that no two points meet the same element.
  bool isInjective(ArrayRef<Index> extents) const;
  /// Whether each element is known to be met.
  bool isSurjective(ArrayRef<Index> extents) const;

  Subscripts subscripts;
  SmallVector<Index> shape;
};

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_LINALG_ACCESS_H
