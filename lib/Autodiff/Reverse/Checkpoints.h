//===- Checkpoints.h - Computing again in place of storing ------*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_REVERSE_CHECKPOINTS_H
#define NN_LIB_AUTODIFF_REVERSE_CHECKPOINTS_H

#include "Analysis/Activity.h"

namespace mlir::nn {

/// Turns each active loop of T steps that is marked `nn.checkpoint` into a loop
/// over about sqrt(T) segments, each an `nn.checkpoint` region around the old
/// loop. The backward pass then stores the state between segments, and the
/// residuals of one segment at a time. Says if there were any such loops.
bool splitMarkedLoops(Block &block, const Activity &activity);

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_REVERSE_CHECKPOINTS_H
