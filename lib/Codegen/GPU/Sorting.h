//===- Sorting.h - Sorting and searching keys in a kernel -------*- C++ -*-===//

#ifndef NN_LIB_CODEGEN_GPU_SORTING_H
#define NN_LIB_CODEGEN_GPU_SORTING_H

#include "Grid.h"

namespace mlir::nn::device {

/// Sorts each run of `run` among `count` signed keys in shared memory. Both are
/// powers of two. There is a barrier before and after.
void sortInBlock(Grid &grid, ThreadBlock &block, const schedule::Access &keys,
                 int64_t count, int64_t run);

/// How many of the `count` sorted keys from `first` on are less than `key`, or
/// where `orEqual` holds, no greater. With none, the key before may be read.
Index countLess(ImplicitLocOpBuilder &b, const schedule::Access &keys,
                Index first, Index count, Value key, Condition orEqual = false);

} // namespace mlir::nn::device

#endif // NN_LIB_CODEGEN_GPU_SORTING_H
