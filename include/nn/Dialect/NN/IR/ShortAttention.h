//===- ShortAttention.h - Attention that needs no blocks --------*- C++ -*-===//

#ifndef NN_DIALECT_NN_IR_SHORTATTENTION_H
#define NN_DIALECT_NN_IR_SHORTATTENTION_H

#include "nn/Dialect/NNOps.h"

namespace mlir::nn {

/// With so few keys, a query's scores take about as much memory as its features
/// and their gradients. Keeping them is then faster than computing them again,
/// so the op is differentiated as its formula.
inline bool isShort(AttentionOp op) {
  // Blocks would skip a part of the hidden half.
  int64_t most = op.getCausal() ? 128 : 256;
  int64_t keys = op.getKey().getType().getDimSize(2);
  return ShapedType::isStatic(keys) &&
         keys <= std::min(most, op.getBlockSize().value_or(most));
}

} // namespace mlir::nn

#endif // NN_DIALECT_NN_IR_SHORTATTENTION_H
