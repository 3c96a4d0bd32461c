//===- Random.cpp - Expansions of the random ops --------------------------===//
//
// Each element is a pure function of the seed, the counter and its own
// position, so no schedule, thread count or target can change a stream.
//
//===----------------------------------------------------------------------===//

#include "Expansion.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <array>
#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::nn;

namespace {
/// 128 random bits, as two i64.
using Bits = std::array<Expr, 2>;
} // namespace

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) on scalars. Each i64,
/// given or returned, is two of its words, the low one first.
static Bits philox(Expr key, Expr position, Expr counter) {
  constexpr int rounds = 10;
  constexpr uint32_t multipliers[] = {0xD2511F53, 0xCD9E8D57};
  constexpr uint32_t keySteps[] = {0x9E3779B9, 0xBB67AE85};
  auto low = [](Expr x) { return x & 0xFFFFFFFF; };
  auto high = [](Expr x) { return x >> 32; };

  std::array k{low(key), high(key)};
  std::array x{low(position), high(position), low(counter), high(counter)};
  for (int round = 0; round < rounds; ++round) {
    Expr first = x[0] * multipliers[0];
    Expr second = x[2] * multipliers[1];
    x = {high(second) ^ x[1] ^ k[0], low(second), high(first) ^ x[3] ^ k[1],
         low(first)};
    k = {low(k[0] + keySteps[0]), low(k[1] + keySteps[1])};
  }
  return {x[0] | x[1] << 32, x[2] | x[3] << 32};
}

/// Applies `function` to the Philox block at each of `positions`. The rounds
/// use every word twice, so they are kept in one op that fusion takes whole.
static Expr generate(Expr key, Expr positions, Expr counter, Type elementType,
                     function_ref<Expr(Bits)> function) {
  ImplicitLocOpBuilder &builder = positions.getBuilder();
  int64_t rank = positions.getRank();
  AffineMap each = builder.getMultiDimIdentityMap(rank);
  AffineMap only = AffineMap::get(rank, 0, builder.getContext());
  Value empty = tensor::EmptyOp::create(builder, builder.getLoc(),
                                        shapeOf(positions), elementType);
  return positions.create<linalg::GenericOp>(
      empty.getType(), ValueRange{key, positions, counter}, empty,
      ArrayRef{only, each, only, each},
      SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel),
      [&](OpBuilder &nested, Location loc, ValueRange scalars) {
        ImplicitLocOpBuilder body(loc, nested);
        Expr element = function(
            philox({body, scalars[0]}, {body, scalars[1]}, {body, scalars[2]}));
        linalg::YieldOp::create(body, element.getValue());
      });
}

/// Each element's place in row-major order.
static Expr linearPositions(ImplicitLocOpBuilder &builder, const Shape &shape) {
  Type i64 = builder.getI64Type();
  if (shape.empty())
    return full(builder, shape, i64, 0);
  Expr positions = iota(builder, shape, i64, 0);
  for (int64_t axis : llvm::seq<int64_t>(1, std::ssize(shape))) {
    positions = positions * extentAsTensor(builder, shape[axis], i64);
    positions = positions + iota(builder, shape, i64, axis);
  }
  return positions;
}

template <typename OpT>
static Expr generateResult(ImplicitLocOpBuilder &builder, OpT op,
                           function_ref<Expr(Bits, FloatType)> function) {
  auto type = cast<FloatType>(getElementTypeOrSelf(op.getResult()));
  Expr positions = linearPositions(builder, resultShape(builder, op));
  return generate({builder, op.getSeed()}, positions,
                  {builder, op.getCounter()}, type,
                  [&](Bits bits) { return function(bits, type); });
}

/// Takes only as many bits as `type` holds, so that nothing rounds up to 1.
static Expr toUnitInterval(Expr bits, FloatType type) {
  int precision = static_cast<int>(type.getFPMantissaWidth());
  Type integer = bits.getBuilder().getIntegerType(precision < 32 ? 32 : 64);
  return convert(convert(bits >> (64 - precision), integer), type) *
         std::ldexp(1.0, -precision);
}

Expr nn::uniformAt(Expr seed, Expr counter, Expr positions, FloatType type) {
  return generate(seed, positions, counter, type,
                  [&](Bits bits) { return toUnitInterval(bits[0], type); });
}

static Results expandUniform(ImplicitLocOpBuilder &builder,
                             RandomUniformOp op) {
  return {generateResult(builder, op, [](Bits bits, FloatType type) {
    return toUnitInterval(bits[0], type);
  })};
}

/// The transform of Box and Muller.
static Results expandNormal(ImplicitLocOpBuilder &builder, RandomNormalOp op) {
  return {generateResult(builder, op, [&](Bits bits, FloatType type) {
    FloatType wide = type.getWidth() < 32 ? builder.getF32Type() : type;
    Expr radius = sqrt(-2 * log(1 - toUnitInterval(bits[0], wide)));
    Expr angle = 2 * std::numbers::pi * toUnitInterval(bits[1], wide);
    return convert(radius * cos(angle), type);
  })};
}

/// The swap-or-not shuffle (Hoang, Morris and Rogaway, 2012). A round pairs x
/// with pivot - x, modulo the count, and tosses one coin for each pair. So an
/// entry needs no other, and a window costs only its own length.
static Results expandPermutation(ImplicitLocOpBuilder &builder,
                                 RandomPermutationOp op) {
  // Each round halves the chance that two entries have only moved together.
  constexpr int64_t rounds = 64;
  Type i64 = builder.getI64Type();
  Shape shape = resultShape(builder, op);
  Expr entries = iota(builder, shape, i64, 0);
  if (op.getStart())
    entries = entries + Expr(builder, op.getStart());
  Expr count = op.getCount() ? full(builder, {}, i64, *op.getCount())
                             : extentAsTensor(builder, shape[0], i64);
  count = maximum(count, 1);

  Expr seed(builder, op.getSeed()), counter(builder, op.getCounter());
  Expr roundNumbers = iota(builder, {builder.getIndexAttr(rounds)}, i64, 0);
  Expr pivots = generate(seed, roundNumbers, counter, i64,
                         [](Bits bits) { return bits[0] >> 1; }) %
                count;
  Expr keys = generate(seed, roundNumbers, counter, i64,
                       [](Bits bits) { return bits[1]; });

  return repeat(builder, builder.getIndexAttr(rounds), entries,
                [&](Value round, ArrayRef<Expr> state) -> Results {
                  Expr x = state.front();
                  Expr partner = sliceAt(pivots, 0, round) - x;
                  partner = select(partner < 0, partner + count, partner);
                  Expr coin =
                      generate(sliceAt(keys, 0, round), maximum(x, partner),
                               counter, i64, [](Bits bits) { return bits[0]; });
                  return {select(coin < 0, partner, x)};
                });
}

void nn::attachRandomExpansions(MLIRContext &context) {
  attachExpansion<expandUniform>(context);
  attachExpansion<expandNormal>(context);
  attachExpansion<expandPermutation>(context);
}
