//===- AttentionBlocks.h - The blocks of attention scores -------*- C++ -*-===//
//
// Tensors are seen with five axes: the batch, the key's head, the query's head
// within that, the query and the key. In subscripts those are b, h, g, i and j,
// and d and e are the features of keys and of values.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_DIALECT_NN_EXPANSIONS_ATTENTIONBLOCKS_H
#define NN_LIB_DIALECT_NN_EXPANSIONS_ATTENTIONBLOCKS_H

#include "Expansion.h"

#include "nn/Dialect/NN/Builders/Index.h"
#include "nn/Dialect/NNOps.h"

#include <array>
#include <optional>

namespace mlir::nn {

/// Sums products over the letters that `result` lacks, in f32 at least.
Expr contract(Expr lhs, StringRef lhsAxes, Expr rhs, StringRef rhsAxes,
              StringRef result);

class AttentionBlocks {
public:
  /// For `nn.attention` or its adjoint. With `isWhole` there is just one block.
  template <typename OpT>
  AttentionBlocks(ImplicitLocOpBuilder &builder, OpT op, bool isWhole = false)
      : b(builder), key(b, op.getKey()), value(b, op.getValue()),
        dropout(op.getDropout()), isCausal(op.getCausal()), rate(op.getRate()) {
    initialize({b, op.getQuery()}, {b, op.getMask()}, {b, op.getBias()},
               op.getScale(), op.getBlockSize(), isWhole);
  }

  /// Splits the heads of a tensor that has those of the query, or just one.
  Expr splitHeads(Expr x) const;
  Shape shapeOf(StringRef axes) const;
  /// The same for the block at hand, as far as the loops around have chosen it.
  Shape blockShape(StringRef axes) const;

  /// Runs `step` for each block along each of `axes`. Where the mask is causal,
  /// it leaves out the keys that no query of the block sees.
  Results forEachBlock(StringRef axes, ArrayRef<Expr> state,
                       function_ref<Results(ArrayRef<Expr>)> step);
  bool hasOneBlockOfKeys() const { return cuts[kKeys].count.constant() == 1; }

  /// The part of `x` that is in the block at hand. An axis of extent 1 stays
  /// whole, and so does one that `isWhole` names.
  Expr take(Expr x, StringRef axes, StringRef isWhole = "") const;
  Expr put(Expr part, Expr x, StringRef axes) const;
  /// The rest of a part that was taken with the keys whole.
  Expr takeKeys(Expr part, StringRef axes) const;

  /// Lays out a block of queries, or of the output's gradient, for `pairs`.
  Expr turn(Expr perQuery) const;
  /// The dot product of each query's `turned` features with each key's.
  Expr pairs(Expr turned, Expr perKey) const;
  /// A block's scores, which are minus infinity where they are not seen. The
  /// mask and the bias may be null.
  Expr score(Expr turned, Expr keys, Expr maskBlock, Expr biasBlock) const;
  /// Applies the dropout to a block's weights, or to their gradients.
  Expr drop(Expr weights) const;

  ImplicitLocOpBuilder &b;
  Expr query, key, value, mask, bias;
  /// A rank-0 tensor.
  Expr scale;
  /// Queries come last if they can, so that sums over keys need no shuffles.
  StringRef scoreAxes = "bhgij";

private:
  static constexpr StringLiteral kAxes = "bhgijde";
  static constexpr size_t kQueries = 3, kKeys = 4;

  struct Cut {
    Index extent, block, count;
    /// Of the block at hand.
    Index offset, size;
  };

  void initialize(Expr queries, Expr anyMask, Expr anyBias,
                  std::optional<double> givenScale,
                  std::optional<int64_t> blockSize, bool isOneBlock);
  void fitHeadsToLengths();
  const Cut &cutOf(char axis) const { return cuts[kAxes.find(axis)]; }
  std::array<Shape, 3> locate(Expr x, StringRef axes,
                              function_ref<bool(char)> isCut) const;
  Expr positionsAlong(size_t axis) const;

  ValueRange dropout;
  bool isCausal;
  double rate;
  std::array<Cut, kAxes.size()> cuts;
};

} // namespace mlir::nn

#endif // NN_LIB_DIALECT_NN_EXPANSIONS_ATTENTIONBLOCKS_H
