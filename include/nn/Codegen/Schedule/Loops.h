//===- Loops.h - Loops and branches that fold -------------------*- C++ -*-===//

#ifndef NN_CODEGEN_SCHEDULE_LOOPS_H
#define NN_CODEGEN_SCHEDULE_LOOPS_H

#include "nn/Dialect/NN/Builders/Index.h"

#include "mlir/IR/ValueRange.h"

namespace mlir::nn::schedule {

struct Span {
  Index begin, size;
};

using Carried = SmallVector<Value>;

/// Emits a loop that threads `carried` through its iterations. A span of at
/// most `unrollUpTo` known steps is written out instead.
Carried emitLoop(ImplicitLocOpBuilder &b, Span span, Carried carried,
                 function_ref<Carried(Index, Carried)> body,
                 int64_t unrollUpTo = 1);

/// Emits nested loops, outermost first, and passes their counters to `body`.
Carried emitLoops(ImplicitLocOpBuilder &b, ArrayRef<Span> spans,
                  Carried carried,
                  function_ref<Carried(ArrayRef<Index>, Carried)> body);

/// Emits the side that `condition` selects; both if it is not known yet.
Carried emitBranch(ImplicitLocOpBuilder &b, Condition condition,
                   Carried carried, function_ref<Carried(bool holds)> side);

/// `emitLoop` and `emitBranch`, where nothing is carried.
void emitEach(ImplicitLocOpBuilder &b, Span span,
              function_ref<void(Index)> body);
void emitEither(ImplicitLocOpBuilder &b, Condition condition,
                function_ref<void(bool holds)> side);

/// The first position of `span` at which `isBefore` fails, or its end. From
/// there on it must fail. This is a binary search.
Index emitPartitionPoint(ImplicitLocOpBuilder &b, Span span,
                         function_ref<Condition(Index)> isBefore);

} // namespace mlir::nn::schedule

#endif // NN_CODEGEN_SCHEDULE_LOOPS_H
