//===- LongSum.h - Few results of many terms --------------------*- C++ -*-===//
//
// A task takes a block of terms at a time through all its tiles, and adds to a
// partial result of its own. Meanwhile it prefetches the next block.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_CODEGEN_CPU_CONTRACTION_LONGSUM_H
#define NN_LIB_CODEGEN_CPU_CONTRACTION_LONGSUM_H

#include "ContractionPlan.h"

namespace mlir::nn::cpu {

/// Leaves sums in `partial`, whose copies lie `size` apart; returns how many.
Index emitLongSum(schedule::Emitter &emitter, const schedule::Nest &nest,
                  const ContractionPlan &plan, schedule::Access &partial,
                  Index size);

} // namespace mlir::nn::cpu

#endif // NN_LIB_CODEGEN_CPU_CONTRACTION_LONGSUM_H
