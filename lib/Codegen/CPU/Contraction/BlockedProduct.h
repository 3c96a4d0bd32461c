//===- BlockedProduct.h - A product of large matrices -----------*- C++ -*-===//
//
// An operand that is packed whole leaves the cache before it is read again.
// Here a task owns a block of the result, and packs what it needs for a few
// hundred terms at a time, on its stack. While it multiplies, it prefetches
// what it will read and write next, a few lines at a time.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_CODEGEN_CPU_CONTRACTION_BLOCKEDPRODUCT_H
#define NN_LIB_CODEGEN_CPU_CONTRACTION_BLOCKEDPRODUCT_H

#include "ContractionPlan.h"

namespace mlir::nn::cpu {

/// Plans `nest` if it is such a product, and may swap its operands.
std::optional<ContractionPlan>
planBlockedProduct(const schedule::Emitter &emitter, schedule::Nest &nest);

void emitBlockedProduct(schedule::Emitter &emitter, const schedule::Nest &nest,
                        const ContractionPlan &plan);

} // namespace mlir::nn::cpu

#endif // NN_LIB_CODEGEN_CPU_CONTRACTION_BLOCKEDPRODUCT_H
