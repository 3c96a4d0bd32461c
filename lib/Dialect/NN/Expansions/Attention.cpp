//===- Attention.cpp - Expansions of attention and its adjoint ------------===//
//
// Both are loops over blocks of scores, as in FlashAttention (Dao et al.,
// 2022). A block is a few contractions with their epilogues, on tensors that
// stay in cache. The loops' bodies are checkpoints, so derivatives of these
// expansions stream too.
//
//===----------------------------------------------------------------------===//

#include "AttentionBlocks.h"

#include "nn/Dialect/NN/IR/ShortAttention.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <cmath>

using namespace mlir;
using namespace mlir::nn;

static constexpr int64_t kLastAxis = 4;

/// An `nn.checkpoint` around what `body` builds.
static Results checkpoint(ImplicitLocOpBuilder &b,
                          function_ref<Results()> body) {
  Region region;
  SmallVector<Value> yielded;
  {
    OpBuilder::InsertionGuard guard(b);
    b.createBlock(&region);
    llvm::append_range(yielded, body());
    YieldOp::create(b, yielded);
  }
  auto op =
      CheckpointOp::create(b, TypeRange(ValueRange(yielded)), ValueRange());
  op.getRegion().takeBody(region);
  return llvm::map_to_vector(op.getResults(),
                             [&](Value result) { return Expr(b, result); });
}

/// No slice of such a tensor is valid, and every result is zero.
static bool hasEmptyOperand(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), [](Type type) {
    return llvm::is_contained(cast<ShapedType>(type).getShape(), 0);
  });
}

static Results zerosFor(ImplicitLocOpBuilder &b, Operation *op) {
  return llvm::map_to_vector(op->getResults(), [&](OpResult result) {
    return full(b, resultShape(b, op, result.getResultNumber()),
                getElementTypeOrSelf(result), 0);
  });
}

static Results reshapeResults(ImplicitLocOpBuilder &b, Operation *op,
                              Results results) {
  for (auto [position, result] : llvm::enumerate(results))
    result = reshape(result, resultShape(b, op, position));
  return results;
}

static Expr alongRows(Expr perQuery, Expr like) {
  return broadcastAlong(perQuery, like, kLastAxis);
}

static int64_t keyAxis(const AttentionBlocks &blocks) {
  return static_cast<int64_t>(blocks.scoreAxes.find('j'));
}

/// A query that has seen nothing has no maximum to subtract, and no total.
static Expr orZero(Expr maximum) {
  return select(eq(maximum, -INFINITY), 0, maximum);
}
static Expr reciprocal(Expr total) {
  return 1 / select(eq(total, 0), 1, total);
}

/// Runs through the keys for one block of queries. Whenever the maximum grows,
/// the sums so far are scaled down to it.
static Results attend(AttentionBlocks &blocks, bool keepsScores) {
  ImplicitLocOpBuilder &b = blocks.b;
  Expr queries = blocks.take(blocks.query, "bhgid");
  int64_t axis = keyAxis(blocks);
  Expr keys = blocks.take(blocks.key, "bhjd", "j"),
       values = blocks.take(blocks.value, "bhje", "j");
  Expr mask = blocks.take(blocks.mask, "bhgij", "j"),
       bias = blocks.take(blocks.bias, "bhgij", "j");
  Type wide = blocks.scale.getElementType();
  auto body = [&]() -> Results {
    Expr turned = blocks.turn(queries);
    Results start{full(b, blocks.blockShape("bhgie"), wide, 0),
                  full(b, blocks.blockShape("bhgi"), wide, -INFINITY),
                  full(b, blocks.blockShape("bhgi"), wide, 0)};
    Results sums =
        blocks.forEachBlock("j", start, [&](ArrayRef<Expr> before) -> Results {
          Expr scores = blocks.score(turned, blocks.takeKeys(keys, "bhjd"),
                                     blocks.takeKeys(mask, "bhgij"),
                                     blocks.takeKeys(bias, "bhgij"));
          Expr largest =
              maximum(stopGradient(reduceMax(scores, axis)), before[1]);
          Expr weights =
              exp(scores - broadcastAlong(orZero(largest), scores, axis));
          Expr total = sum(weights, axis);
          Expr output =
              contract(convert(blocks.drop(weights), values.getElementType()),
                       blocks.scoreAxes, blocks.takeKeys(values, "bhje"),
                       "bhje", "bhgie");
          if (blocks.hasOneBlockOfKeys())
            return {output, largest, total};
          Expr decay = exp(before[1] - orZero(largest));
          return {output + before[0] * alongRows(decay, output), largest,
                  total + before[2] * decay};
        });
    return {sums[0] * alongRows(reciprocal(sums[2]), sums[0]), orZero(sums[1]),
            sums[2]};
  };
  return keepsScores ? body() : checkpoint(b, body);
}

static Results expandAttention(ImplicitLocOpBuilder &b, AttentionOp op) {
  // Without features there are still scores: zeros, or the bias.
  if (Expr query(b, op.getQuery()); query.getTensorType().getDimSize(3) == 0) {
    auto copy = cast<AttentionOp>(op->clone());
    for (OpOperand &factor : copy->getOpOperands().take_front(2)) {
      Shape shape = shapeOf({b, factor.get()});
      shape.back() = b.getIndexAttr(1);
      factor.set(full(b, shape, query.getElementType(), 0));
    }
    return llvm::map_to_vector(b.insert(copy)->getResults(),
                               [&](Value result) { return Expr(b, result); });
  }
  if (hasEmptyOperand(op))
    return zerosFor(b, op);
  AttentionBlocks blocks(b, op, isShort(op));
  if (isShort(op)) {
    Results results = attend(blocks, true);
    results[0] = convert(results[0], blocks.query.getElementType());
    return reshapeResults(b, op, results);
  }
  std::array<StringRef, 3> axes{"bhgie", "bhgi", "bhgi"};
  Results empty;
  for (auto [own, result] : llvm::zip_equal(axes, op.getResults()))
    empty.emplace_back(b,
                       tensor::EmptyOp::create(b, blocks.shapeOf(own),
                                               getElementTypeOrSelf(result)));
  return reshapeResults(
      b, op, blocks.forEachBlock("bhi", empty, [&](ArrayRef<Expr> wholes) {
        Results parts = attend(blocks, false);
        for (auto [part, whole, own] : llvm::zip_equal(parts, wholes, axes))
          part = blocks.put(part, whole, own);
        return parts;
      }));
}

/// Sums along the axes on which `like` has extent 1.
static Expr sumLike(Expr x, StringRef order, Expr like) {
  SmallVector<int64_t> axes =
      llvm::filter_to_vector(llvm::seq(x.getRank()), [&](int64_t axis) {
        return like.getTensorType().getDimSize(
                   StringRef("bhgij").find(order[axis])) == 1;
      });
  return reshape(sum(x, axes), shapeOf(like));
}

static Results expandAdjoint(ImplicitLocOpBuilder &b, AttentionAdjointOp op) {
  if (hasEmptyOperand(op))
    return zerosFor(b, op);
  AttentionBlocks blocks(b, op);
  auto split = [&](Value x) { return blocks.splitHeads({b, x}); };
  Expr outputGrad = split(op.getOutputGrad()), largest = split(op.getMaximum());
  Expr share = reciprocal(split(op.getTotal())), offset = split(op.getOffset());
  Type wide = blocks.scale.getElementType(),
       narrow = blocks.query.getElementType();

  std::array<StringRef, 4> axes{"bhgid", "bhjd", "bhje", "bhgij"};
  Results zeros;
  for (Expr input : {blocks.query, blocks.key, blocks.value, blocks.bias})
    if (input)
      zeros.push_back(full(b, shapeOf(input), wide, 0));
  StringRef order = blocks.scoreAxes;
  return reshapeResults(
      b, op, blocks.forEachBlock("bhi", zeros, [&](ArrayRef<Expr> before) {
        // Taken outside the checkpoint, so that their cotangents are only
        // slices.
        Expr queries = blocks.take(blocks.query, "bhgid"),
             g = blocks.take(outputGrad, "bhgie");
        Expr turnedQueries = blocks.turn(queries), turnedG = blocks.turn(g);
        auto rows =
            llvm::map_to_vector(ArrayRef{largest, share, offset},
                                [&](Expr x) { return blocks.take(x, "bhgi"); });
        return blocks.forEachBlock("j", before, [&](ArrayRef<Expr> sums) {
          Expr keys = blocks.take(blocks.key, "bhjd"),
               values = blocks.take(blocks.value, "bhje");
          Expr mask = blocks.take(blocks.mask, "bhgij"),
               bias = blocks.take(blocks.bias, "bhgij");
          Results terms = checkpoint(b, [&] {
            Expr scores = blocks.score(turnedQueries, keys, mask, bias);
            auto row = [&](int which) {
              return broadcastAlong(rows[which], scores, keyAxis(blocks));
            };
            Expr weights = exp(scores - row(0)) * row(1);
            Expr valueGrad = contract(convert(blocks.drop(weights), narrow),
                                      order, g, "bhgie", "bhje");
            Expr scoreGrad =
                weights * (blocks.drop(blocks.pairs(turnedG, values)) - row(2));
            Expr rounded = convert(scoreGrad, narrow);
            Results own{contract(rounded, order, keys, "bhjd", "bhgid") *
                            blocks.scale,
                        contract(rounded, order, queries, "bhgid", "bhjd") *
                            blocks.scale,
                        valueGrad};
            if (bias)
              own.push_back(sumLike(scoreGrad, order, bias));
            return own;
          });
          for (auto [term, whole, own] : llvm::zip(terms, sums, axes))
            term = blocks.put(blocks.take(whole, own) + term, whole, own);
          return terms;
        });
      }));
}

void nn::attachAttentionExpansions(MLIRContext &context) {
  attachExpansion<expandAttention>(context);
  attachExpansion<expandAdjoint>(context);
}
