//===- Sorting.cpp - The expansion of argsort -----------------------------===//

#include "Expansion.h"

#include "nn/Dialect/NN/Builders/Index.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <cmath>

using namespace mlir;
using namespace mlir::nn;

static constexpr int64_t kPositionBits = 32, kPositionMask = 0xFFFFFFFF;
/// Smaller chunks would not make up for the passes that they take.
static constexpr int64_t kSmallestChunk = 4;
/// For a line of unknown length.
static constexpr int64_t kTypicalChunk = 32;

static int64_t highestOf(Expr x) {
  return llvm::maxIntN(x.getElementType().getIntOrFloatBitWidth());
}

/// An i32 or an i64 in the order of each element.
static Expr rank(Expr x) {
  Type integer = x.getBuilder().getIntegerType(
      std::max(x.getElementType().getIntOrFloatBitWidth(), 32U));
  if (!isa<FloatType>(x.getElementType()))
    return convert(x, integer);
  x = widen(x);
  Expr bits = x.create<arith::BitcastOp>(x.getTensorType().clone(integer), x);
  Expr size = bits & highestOf(bits);
  return select(ne(x, x), highestOf(bits), select(bits < 0, 0 - size, size));
}

static Expr take(Expr x, Expr positions, int64_t axis) {
  return x.create<GatherOp>(x, positions, axis, axis);
}

/// The positions that sort each line. A key ends in its position, which keeps
/// equal ranks in order.
static Expr order(Expr ranks) {
  ImplicitLocOpBuilder &b = ranks.getBuilder();
  int64_t last = ranks.getRank() - 1;
  if (ranks.getElementType().isInteger(64)) {
    auto half = [&](Expr x) { return convert(x, b.getI32Type()); };
    Expr byLowHalf = order(half(ranks) ^ INT32_MIN);
    return take(byLowHalf, order(take(half(ranks >> 32), byLowHalf, last)),
                last);
  }
  Expr keys = convert(ranks, b.getI64Type()) << kPositionBits |
              iota(b, shapeOf(ranks), b.getI64Type(), last);
  return keys.create<SortOp>(keys.getType(), keys, kPositionBits) &
         kPositionMask;
}

/// The least `count` of a line lie in the `count` chunks with the least minima.
static Expr orderLeast(Expr ranks, int64_t count, int64_t chunk) {
  ImplicitLocOpBuilder &b = ranks.getBuilder();
  int64_t last = ranks.getRank() - 1;
  Shape shape = shapeOf(ranks), none(shape.size(), b.getIndexAttr(0)),
        after = none;
  Index length(b, shape.back()), chunks = max(ceilDiv(length, chunk), count);
  after.back() = (chunks * chunk - length).folded(b);
  ranks = ranks.create<tensor::PadOp>(
      Type(), ranks, none, after,
      constant(b, ranks.getElementType(), highestOf(ranks)).getValue());
  shape.back() = chunks.folded(b);
  shape.push_back(b.getIndexAttr(chunk));
  ranks = reshape(ranks, shape);

  Expr best = slice(order(ranks.create<MinOp>(ranks, ArrayRef{last + 1})), last,
                    0, count);
  best = best.create<SortOp>(best.getType(), best);
  shape.pop_back();
  shape.back() = b.getIndexAttr(count * chunk);
  Expr winners =
      slice(order(reshape(take(ranks, best, last), shape)), last, 0, count);
  return take(best, winners / chunk, last) * chunk + winners % chunk;
}

static Results expandArgsort(ImplicitLocOpBuilder &b, ArgsortOp op) {
  int64_t axis = op.getNormalizedAxis(), last = op.getType().getRank() - 1;
  Shape shape = resultShape(b, op);
  if (llvm::is_contained(op.getType().getShape(), 0))
    return {full(b, shape, b.getI64Type(), 0)};
  Expr ranks = rank(moveAxis({b, op.getInput()}, axis, last));
  if (op.getDescending())
    ranks = ~ranks;

  int64_t count = op.getType().getDimSize(axis),
          length = ranks.getTensorType().getDimSize(last);
  int64_t chunk = ShapedType::isDynamic(count) ? 0
                  : ShapedType::isDynamic(length)
                      ? kTypicalChunk * (count <= kTypicalChunk)
                      : static_cast<int64_t>(llvm::bit_floor(
                            static_cast<uint64_t>(std::sqrt(length / count))));
  Expr positions =
      chunk >= kSmallestChunk
          ? orderLeast(ranks, count, chunk)
          : slice(order(ranks), last, b.getIndexAttr(0), shape[axis]);
  return {moveAxis(positions, last, axis)};
}

void nn::attachSortingExpansions(MLIRContext &context) {
  attachExpansion<expandArgsort>(context);
}
