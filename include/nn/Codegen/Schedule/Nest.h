//===- Nest.h - A kernel as loops over strided memory -----------*- C++ -*-===//
//
// Once buffers are dense and indexing maps linear, an operand is just an offset
// and a stride for each loop. `y[i, j] = relu(sum over k of a[i, k] * b[j, k])`
// with a 4x8 `a` and a 5x8 `b` becomes
//
//   loops        i < 4, j < 5, reduction k < 8
//   body         reads a at strides (8, 0, 1), b at (0, 8, 1)
//   accumulator  adds a * b
//   finish       writes relu(total) to y at (5, 1, 0)
//
// Slices, transposes, windows and broadcasts differ only in those numbers, so a
// schedule need not tell them apart. The arithmetic stays in the kernel's
// linalg bodies; a nest names its values.
//
//===----------------------------------------------------------------------===//

#ifndef NN_CODEGEN_SCHEDULE_NEST_H
#define NN_CODEGEN_SCHEDULE_NEST_H

#include "nn/Dialect/NN/Builders/Index.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::nn::schedule {

/// The element at `position` is `storage[offset + position . strides]`.
struct Access {
  /// Null for a loop counter, whose value is that address itself.
  Value storage;
  Type element;
  Index offset;
  SmallVector<Index> strides;

  Index address(ArrayRef<Index> position) const;
  bool moves(unsigned loop) const { return strides[loop].constant() != 0; }
  /// The size of a step, for ordering loops. A dynamic one counts as large.
  int64_t distance(unsigned loop) const;
  void sortOutermostFirst(SmallVectorImpl<unsigned> &loops) const;
};

/// Restates an access by axes as one by loops. `map` is linear.
Access byLoops(const Access &byAxes, AffineMap map);

/// Where a value of the kernel's bodies comes from, or goes.
struct Binding {
  Value value;
  Access access;
};

struct Stage {
  SmallVector<Binding> reads, writes;
};

struct Accumulator {
  /// Without a combiner, the body computes `next` from `current`, in order.
  /// With one, `next` is what to combine in, and any order will do.
  std::optional<vector::CombiningKind> combiner;
  Value current, next;
  /// A value of the finishing stage, or null to start from nothing.
  Value initial;
  /// The names that the finishing stage has for the result.
  SmallVector<Value> totals;
};

struct Loop {
  Index extent;
  bool isReduction = false;

  /// The extent, or a guess at a dynamic one.
  int64_t typicalExtent() const { return extent.constant().value_or(64); }
};

struct Nest {
  SmallVector<Loop> loops;
  /// Runs at each point.
  Stage body;
  SmallVector<Accumulator> accumulators;
  /// Runs at each point of the parallel loops, after the reduction loops.
  Stage finish;
  /// Whether the points must run one by one, in order.
  bool isSerial = false;

  SmallVector<Access *> accesses();
  SmallVector<unsigned> parallelLoops() const;
  SmallVector<unsigned> reductionLoops() const;
  double typicalPoints(ArrayRef<unsigned> which) const;
  bool isAssociative() const;
  /// Whether some parallel loop is known to be empty.
  bool writesNothing() const;
  /// Sorts loops so that those that move furthest through memory come first.
  void sortOutermostFirst(SmallVectorImpl<unsigned> &which);

  /// Whether every access walks the two loops as it would one.
  bool canJoin(unsigned outer, unsigned inner);
  /// Drops unit loops, and joins all that can be joined.
  void simplify();

  /// Strides that lay out `order`, outermost first, densely. Sets `size`.
  SmallVector<Index> denseStrides(ArrayRef<unsigned> order, Index &size) const;

  /// The nest that combines `count` partial results for each accumulator, lying
  /// `size` elements apart, and then finishes as this one does.
  Nest combining(ArrayRef<Access> partials, Index count, Index size) const;
};

/// What the schedules know of a processor.
struct Target {
  /// The elements of type `element` in one vector register.
  int64_t lanes(Type element) const;

  int64_t vectorBytes = 16;
  int64_t vectorRegisters = 16;
  int64_t l2Bytes = int64_t(512) * 1024;
  bool hasFma = false;
  /// Whether two products of bf16 take the time of one of f32.
  bool pairsBF16 = false;
  /// Results must not depend on this.
  int64_t cores = 8;
};

/// What the schedules of one kernel share.
struct Emitter {
  Emitter(ImplicitLocOpBuilder &b, const Target &target)
      : b(b), target(target) {}

  ImplicitLocOpBuilder &b;
  const Target &target;
  /// The kernel's scalar arguments, as values of the code being emitted.
  IRMapping scalars;
  /// The tensors that bodies extract from, with a stride for each axis.
  DenseMap<Value, Access> gathered;
  DenseMap<Value, SmallVector<Index>> gatheredExtents;
  /// Whether each element of a contraction's factors holds two terms in bf16.
  bool hasPairedFactors = false;
  /// What the schedule chose and why, for a remark at each launch.
  std::string explanation;

  /// Views a dense buffer as its elements.
  Value storageOf(Value buffer) const;
  /// Allocates a temporary that the kernel's phases share.
  Value scratch(Type element, Index count) const;
};

} // namespace mlir::nn::schedule

#endif // NN_CODEGEN_SCHEDULE_NEST_H
