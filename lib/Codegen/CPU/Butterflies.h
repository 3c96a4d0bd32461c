//===- Butterflies.h - Short Fourier transforms in registers ----*- C++ -*-===//

#ifndef NN_LIB_CODEGEN_CPU_BUTTERFLIES_H
#define NN_LIB_CODEGEN_CPU_BUTTERFLIES_H

#include "nn/Codegen/Schedule/Nest.h"
#include "nn/Dialect/Complex.h"

namespace mlir::nn::cpu {

/// `z * w`, with fused products where the processor has them.
Complex multiply(const schedule::Emitter &emitter, Complex z, Complex w);

/// The transform of `points`, with this `sign` in its exponent.
SmallVector<Complex> butterfly(const schedule::Emitter &emitter,
                               ArrayRef<Complex> points, int64_t sign);

} // namespace mlir::nn::cpu

#endif // NN_LIB_CODEGEN_CPU_BUTTERFLIES_H
