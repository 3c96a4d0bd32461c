//===- PairedFactors.h - Two bf16 terms to a word ---------------*- C++ -*-===//
//
// AVX512-BF16 adds two products of bf16 to each f32 lane. With each two terms
// of a factor held in one word of 32 bits, the contraction has the shape of one
// in f32 with half the terms, and every tile and schedule applies unchanged.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_CODEGEN_CPU_CONTRACTION_PAIREDFACTORS_H
#define NN_LIB_CODEGEN_CPU_CONTRACTION_PAIREDFACTORS_H

#include "nn/Codegen/Schedule/KernelReader.h"

namespace mlir::nn::cpu {

/// `nest`, which `reader` has read, as a sum over such words. They have the
/// type f32. Emits the tasks that copy a factor whose pairs are not neighbours.
schedule::Nest pairFactors(schedule::Emitter &emitter,
                           schedule::KernelReader &reader, schedule::Nest nest);

/// Adds the products of two vectors of words to `sums`.
Value addPairedProducts(ImplicitLocOpBuilder &b, Value lhs, Value rhs,
                        Value sums);

} // namespace mlir::nn::cpu

#endif // NN_LIB_CODEGEN_CPU_CONTRACTION_PAIREDFACTORS_H
