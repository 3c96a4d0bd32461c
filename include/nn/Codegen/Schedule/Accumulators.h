//===- Accumulators.h - The steps of a reduction ----------------*- C++ -*-===//

#ifndef NN_CODEGEN_SCHEDULE_ACCUMULATORS_H
#define NN_CODEGEN_SCHEDULE_ACCUMULATORS_H

#include "nn/Codegen/Schedule/Point.h"

namespace mlir::nn::schedule {

struct Lines;

/// The scalar or vector that changes nothing when combined in.
Value neutral(ImplicitLocOpBuilder &b, vector::CombiningKind kind, Type type);
Value combine(ImplicitLocOpBuilder &b, vector::CombiningKind kind, Value total,
              Value term);

/// The type that a running sum of `element`s is kept in: f64 for any float.
Type runningSumType(Type element);
/// Converts a scalar or a vector to the same lanes of another float type.
/// Leaves integers alone.
Value withElement(ImplicitLocOpBuilder &b, Value value, Type element);

/// A sum of floats, and what it has too much by rounding (Kahan, 1965).
struct CompensatedSum {
  Value sum, excess;
};
CompensatedSum addCompensated(ImplicitLocOpBuilder &b, CompensatedSum total,
                              Value term);

/// Emits the running reductions of `lanes` adjacent lines, one step after
/// another.
void emitRunningSums(ImplicitLocOpBuilder &b, const Lines &lines, Index outer,
                     Index column, int64_t lanes);

/// One running value for each accumulator, before the first step.
SmallVector<Value> startingSums(Point &finish,
                                ArrayRef<Accumulator> accumulators);

/// Runs the body at a point, which updates `sums` and does the body's writes.
void accumulateAt(Point &body, ArrayRef<Accumulator> accumulators,
                  MutableArrayRef<Value> sums);

/// Gives the finishing stage its totals. Partial sums leave the initial value
/// for later.
void bindTotals(Point &finish, ArrayRef<Accumulator> accumulators,
                ArrayRef<Value> sums, bool isPartial);
/// The same, and runs the stage.
void finishAt(Point &finish, ArrayRef<Accumulator> accumulators,
              ArrayRef<Value> sums, bool isPartial);

/// Scratch memory for the results of a reduction that is cut into chunks.
class Partials {
public:
  /// `layout` has the parallel loops, outermost first.
  Partials(const Emitter &emitter, const Nest &nest, ArrayRef<unsigned> layout,
           Index count);

  /// Stands in for the finishing stage of one chunk.
  Stage writing(Index chunk) const;
  /// The nest that combines all chunks and really finishes.
  Nest combining() const;

private:
  const Nest &nest;
  Index count, size;
  SmallVector<Access> accesses;
};

} // namespace mlir::nn::schedule

#endif // NN_CODEGEN_SCHEDULE_ACCUMULATORS_H
