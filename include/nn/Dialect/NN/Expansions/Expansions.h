//===- Expansions.h - Definitions of the composite ops ----------*- C++ -*-===//
//
// Besides the registration, this has the parts of expansions that derivative
// rules use again. A rule that builds the same ops as the forward pass shares
// their results with it, through common subexpression elimination.
//
//===----------------------------------------------------------------------===//

#ifndef NN_DIALECT_NN_EXPANSIONS_EXPANSIONS_H
#define NN_DIALECT_NN_EXPANSIONS_EXPANSIONS_H

#include "nn/Dialect/Expr.h"

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::nn {

class BatchNormOp;
class CrossEntropyOp;
class LayerNormOp;

/// Attaches `CompositeOpInterface` to the composite ops.
void registerExpansions(DialectRegistry &registry);

// Everything below is computed in the type that `widen` gives, and is itself
// differentiable.

/// The terms of a softmax along one axis.
struct Softmax {
  Softmax(Expr logits, int64_t axis);

  Expr probabilities() const;
  Expr logProbabilities() const;

  int64_t axis;
  /// The logits less their maximum.
  Expr shifted;
  Expr exponentials;
  /// The sum of the exponentials, without the axis.
  Expr total;
};

/// The terms of a cross entropy. Ignored rows have had their logits zeroed.
struct CrossEntropy {
  CrossEntropy(ImplicitLocOpBuilder &builder, CrossEntropyOp op);

  /// Zeroes the ignored rows of `x`, shaped like the labels or the logits.
  Expr zeroIgnored(Expr x) const;

  /// i1, shaped like the labels. Null without `ignore_index`.
  Expr isIgnored;
  /// i1, shaped like the logits.
  Expr isLabel;
  Softmax softmax;
};

/// The terms of a layer norm or batch norm: y = normalized() * scale + bias.
struct Normalization {
  Normalization(ImplicitLocOpBuilder &builder, LayerNormOp op);
  Normalization(ImplicitLocOpBuilder &builder, BatchNormOp op);

  /// Repeats a value shaped like the statistics to the shape of the input.
  Expr spread(Expr statistic) const;
  Expr normalized() const { return centred * spread(inverseDeviation); }

  /// The axes of the input that the statistics are taken over, and lack.
  SmallVector<int64_t> axes;
  Expr mean;
  Expr variance;
  /// 1 / sqrt(variance + epsilon).
  Expr inverseDeviation;
  /// The input less its mean.
  Expr centred;
};

} // namespace mlir::nn

#endif // NN_DIALECT_NN_EXPANSIONS_EXPANSIONS_H
