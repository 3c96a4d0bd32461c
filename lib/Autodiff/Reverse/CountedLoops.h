//===- CountedLoops.h - scf.while as scf.for --------------------*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_REVERSE_COUNTEDLOOPS_H
#define NN_LIB_AUTODIFF_REVERSE_COUNTEDLOOPS_H

#include "Analysis/Activity.h"

namespace mlir::nn {

/// Replaces the outermost active `scf.while` loops in `block` with `scf.for`
/// loops, whose stacks can be sized before they run. Says if there were any.
/// A loop that uses memory is left alone, since it could not run twice.
bool countWhileLoops(Block &block, const Activity &activity);

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_REVERSE_COUNTEDLOOPS_H
