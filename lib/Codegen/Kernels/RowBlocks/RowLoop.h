//===- RowLoop.h - Builds a loop over blocks of rows ------------*- C++ -*-===//
//
// Each trip writes its own rows of the results. Of a sum over the rows it
// writes its own term, and the terms are added up after the loop.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_CODEGEN_KERNELS_ROWBLOCKS_ROWLOOP_H
#define NN_LIB_CODEGEN_KERNELS_ROWBLOCKS_ROWLOOP_H

#include "Cuts.h"

namespace mlir::nn {

struct RowBlocks {
  /// In order. None needs more of an earlier one than the same rows.
  SmallVector<Cut> members;
  /// The ops among them that need their results, and so must follow the loop.
  SmallVector<Operation *> followers;
  /// Each axis that is cut is a multiple of this, which may be dynamic.
  int64_t rows = 0;
  /// How many of those a block has, or at most has.
  int64_t size = 0;
};

/// The fewest blocks that keep a few cores evenly busy.
inline constexpr int64_t kFewestBlocks = 8;

/// Replaces the members by one `scf.for`, whose trips are independent. Views
/// stay, for the ops outside.
void buildRowLoop(const RowBlocks &blocks);

} // namespace mlir::nn

#endif // NN_LIB_CODEGEN_KERNELS_ROWBLOCKS_ROWLOOP_H
