//===- RegisterTile.h - A contraction's inner loop --------------*- C++ -*-===//

#ifndef NN_LIB_CODEGEN_CPU_CONTRACTION_REGISTERTILE_H
#define NN_LIB_CODEGEN_CPU_CONTRACTION_REGISTERTILE_H

#include "nn/Codegen/Schedule/Loops.h"
#include "nn/Codegen/Schedule/Nest.h"

namespace mlir::nn::cpu {

/// What one tile reads of an operand.
struct TileOperand {
  /// Starts at the tile, and has a stride for each loop of the sum.
  schedule::Access access;
  /// Where each row, or each column or vector of columns, lies.
  SmallVector<Index> offsets;
  /// Walked in step with `access`, to prefetch what will be needed later.
  SmallVector<schedule::Access, 1> ahead;
};

/// Sums products over `terms`, with `lanes` columns in each vector. Returns the
/// vectors of sums, row by row.
schedule::Carried sumOuterProducts(schedule::Emitter &emitter,
                                   const TileOperand &rows,
                                   const TileOperand &columns, int64_t lanes,
                                   ArrayRef<schedule::Span> terms);

/// The same for a window of `taps` that slides along the rows. `columns` has
/// the vectors of each tap in turn, and row `i` meets tap `t` at
/// `rows.offsets[i + t]`.
schedule::Carried sumWindowProducts(schedule::Emitter &emitter,
                                    const TileOperand &rows,
                                    const TileOperand &columns, int64_t lanes,
                                    int64_t taps,
                                    ArrayRef<schedule::Span> terms);

/// The steps between two calls of `meanwhile`.
inline constexpr int64_t kChunkSteps = 16;

/// The same over one loop of `steps`. Before each chunk of them, `meanwhile`
/// gets its number.
schedule::Carried sumOuterProductsInChunks(schedule::Emitter &emitter,
                                           const TileOperand &rows,
                                           const TileOperand &columns,
                                           Index steps,
                                           function_ref<void(Index)> meanwhile);

/// The same with vectors along the last of `terms`, which is static, and
/// contiguous in both operands. The sums fill the returned vectors row by row.
schedule::Carried sumDotProducts(schedule::Emitter &emitter,
                                 const TileOperand &rows,
                                 const TileOperand &columns,
                                 ArrayRef<schedule::Span> terms);

} // namespace mlir::nn::cpu

#endif // NN_LIB_CODEGEN_CPU_CONTRACTION_REGISTERTILE_H
