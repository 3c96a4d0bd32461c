//===- Stacks.h - Values kept for every iteration ---------------*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_REVERSE_STACKS_H
#define NN_LIB_AUTODIFF_REVERSE_STACKS_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::nn {

/// Replaces `loop`, which counts from 0 by 1, with one that also returns each
/// of `values` stacked along a new first axis. Returns a map from those values
/// to what `reader` reads back for one `iteration`.
///
/// A stack is an ordinary tensor, written and read by slices, so it can be
/// differentiated. Where extents vary by iteration, it has room for the largest
/// and they are stacked too.
IRMapping stackValues(RewriterBase &rewriter, scf::ForOp &loop,
                      ArrayRef<Value> values, ImplicitLocOpBuilder &reader,
                      Value iteration);

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_REVERSE_STACKS_H
