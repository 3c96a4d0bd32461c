//===- Team.h - Threads that share a sum ------------------------*- C++ -*-===//

#ifndef NN_LIB_CODEGEN_GPU_TEAM_H
#define NN_LIB_CODEGEN_GPU_TEAM_H

#include "Grid.h"

#include "nn/Codegen/Schedule/Loops.h"

namespace mlir::nn::device {

/// The least power of two that is at least `count`, up to the size of a block.
int64_t threadsFor(int64_t count);

/// Divides a block into teams of `size` threads, whose numbers are `spacing`
/// apart: either adjacent, or spread over the whole block. They combine values
/// by shuffles within a warp, and then through shared memory. Every thread of
/// the block must take part.
class Team {
public:
  /// In a loop, shared memory may still be in use from the last round.
  Team(ImplicitLocOpBuilder &b, ThreadBlock &block, int64_t size,
       int64_t spacing, bool isInLoop);

  /// Which of its team this thread is, and which of the block's teams that is.
  Index member, number;

  /// Leaves every member with the team's total of each scalar or vector.
  void combine(ArrayRef<vector::CombiningKind> kinds,
               MutableArrayRef<Value> values);

  /// Adds the earlier members' terms to a member's running `sums`, and returns
  /// the team's last. Each starts from the very bits of the one before it, so
  /// rounding never makes them fall.
  Value scan(vector::CombiningKind kind, MutableArrayRef<Value> sums);

private:
  Value exchange(Value value, int64_t bit);
  /// For each value, what each of the team's warps has.
  SmallVector<SmallVector<Value>> gatherWarps(ArrayRef<Value> values);
  schedule::Access share(Type type, size_t slot);

  ImplicitLocOpBuilder &b;
  ThreadBlock &block;
  int64_t size, spacing;
  bool mayBeInUse;
  DenseMap<Type, SmallVector<schedule::Access, 1>> buffers;
};

/// Combines the lanes of a vector. A scalar is its own total.
Value combineLanes(ImplicitLocOpBuilder &b, vector::CombiningKind kind,
                   Value value);

} // namespace mlir::nn::device

#endif // NN_LIB_CODEGEN_GPU_TEAM_H
