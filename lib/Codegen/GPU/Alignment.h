//===- Alignment.h - Proves that vector accesses are aligned ----*- C++ -*-===//

#ifndef NN_LIB_CODEGEN_GPU_ALIGNMENT_H
#define NN_LIB_CODEGEN_GPU_ALIGNMENT_H

#include "nn/Codegen/Schedule/Nest.h"

namespace mlir::nn::device {

/// The widest access of one thread. Every buffer starts on such a boundary.
inline constexpr int64_t kVectorBytes = 16;

/// The largest power of two, up to `kVectorBytes`, known to divide `index`.
int64_t knownFactor(Index index);

/// Gives each vector access under `root` the alignment that its address proves.
/// The back end splits one that is wider than its alignment.
void markAlignments(Operation *root);

inline constexpr int64_t kMostLanes = 4;

/// The most lanes, up to `most`, for which every access of `nest` that moves
/// along `loop` is one aligned vector. Otherwise a warp's scalars are the
/// better coalesced. `values` are computed too, and `supplied` come from the
/// schedule.
int64_t widestLanes(const schedule::Emitter &emitter,
                    const schedule::Nest &nest, unsigned loop,
                    ArrayRef<Value> values, int64_t most,
                    ArrayRef<Value> supplied = {});

} // namespace mlir::nn::device

#endif // NN_LIB_CODEGEN_GPU_ALIGNMENT_H
