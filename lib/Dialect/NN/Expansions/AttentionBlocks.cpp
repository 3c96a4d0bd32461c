//===- AttentionBlocks.cpp - The blocks of attention scores ---------------===//

#include "AttentionBlocks.h"

#include "nn/Dialect/NN/Builders/LoopNest.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/SaveAndRestore.h"

#include <cmath>
#include <map>

using namespace mlir;
using namespace mlir::nn;

/// So many scores stay in the L2 caches with all that their gradient needs.
static constexpr int64_t kScoresInBlock = 1 << 15;
/// The shortest side lets a block's operands be read in place. A block is as
/// wide as it takes for the heads to fill it.
static constexpr int64_t kShortestSide = 64, kLongestSide = 256;
/// How many go into a block whose size is given.
static constexpr int64_t kHeadsInBlock = 4;
/// Fewer queries do not fill a vector.
static constexpr int64_t kFewestTurned = 16;

Expr nn::contract(Expr lhs, StringRef lhsAxes, Expr rhs, StringRef rhsAxes,
                  StringRef result) {
  ImplicitLocOpBuilder &b = lhs.getBuilder();
  std::map<char, Index> extents;
  for (auto [factor, axes] : {std::pair(lhs, lhsAxes), {rhs, rhsAxes}})
    for (auto [letter, extent] : llvm::zip_equal(axes, extentsOf(b, factor)))
      extents[letter] = extent;
  LoopNest nest(b);
  std::map<char, AffineExpr> loops;
  for (char letter : result)
    loops[letter] = nest.parallel(extents[letter]);
  for (char letter : lhsAxes)
    if (!loops.contains(letter))
      loops[letter] = nest.reduction(extents[letter]);
  auto at = [&](StringRef axes) {
    return llvm::map_to_vector(axes,
                               [&](char letter) { return loops[letter]; });
  };
  Expr left = widen(nest.read(lhs, at(lhsAxes))),
       right = widen(nest.read(rhs, at(rhsAxes)));
  return {b, nest.sum(left * right, at(result))};
}

/// A size of at most `wanted`. If it can, it divides `extent`, so that the
/// blocks have a static shape.
static Index chooseBlock(Index extent, int64_t wanted) {
  wanted = std::max<int64_t>(wanted, 1);
  std::optional<int64_t> known = extent.constant();
  for (int64_t size = std::min(wanted, known.value_or(0)); size > 0; --size)
    if (*known % size == 0 && (size == *known || 2 * size >= wanted))
      return size;
  return wanted;
}

/// The least divisor from `least` up that nearly fills its vectors.
static Index chooseSide(Index extent, int64_t least) {
  int64_t known = extent.constant().value_or(0);
  for (int64_t size = least; size <= std::min(known, kLongestSide); ++size)
    if (known % size == 0 &&
        (size == known ||
         10 * size >=
             9 * kFewestTurned * llvm::divideCeilSigned(size, kFewestTurned)))
      return size;
  return chooseBlock(extent, std::min(2 * least, kLongestSide));
}

void AttentionBlocks::initialize(Expr queries, Expr anyMask, Expr anyBias,
                                 std::optional<double> givenScale,
                                 std::optional<int64_t> blockSize,
                                 bool isOneBlock) {
  SmallVector<Index> ofQuery = extentsOf(b, queries),
                     ofValue = extentsOf(b, value);
  bool isGrouped = ofQuery[1].constant() > 0 && ofValue[1].constant() > 0;
  std::array extents{ofQuery[0],
                     isGrouped ? ofValue[1] : ofQuery[1],
                     isGrouped ? floorDiv(ofQuery[1], ofValue[1]) : 1,
                     ofQuery[2],
                     ofValue[2],
                     ofQuery[3],
                     ofValue[3]};
  int64_t side = kShortestSide, heads = (ofQuery[0] * ofQuery[1]).upperBound();
  while (side < kLongestSide && heads < kScoresInBlock / (side * side))
    side *= 2;
  // A block that is somewhat too large beats one that is mostly empty.
  int64_t room = blockSize ? kHeadsInBlock * *blockSize * *blockSize
                           : kScoresInBlock * 3 / 2;
  for (size_t axis : llvm::reverse(llvm::seq(cuts.size()))) {
    Index extent = extents[axis];
    bool isWhole = isOneBlock || StringRef("gde").contains(kAxes[axis]);
    Index block = isWhole           ? extent
                  : axis < kQueries ? chooseBlock(extent, room)
                  : blockSize       ? chooseBlock(extent, *blockSize)
                                    : chooseSide(extent, side);
    cuts[axis] = {extent, block, isWhole ? 1 : ceilDiv(extent, block), 0,
                  extent};
    if (axis <= kKeys && !isOneBlock)
      room /= std::max<int64_t>(*block.constant(), 1);
  }

  if (!isOneBlock && !blockSize)
    fitHeadsToLengths();

  query = splitHeads(queries);
  mask = anyMask ? splitHeads(anyMask) : anyMask;
  bias = anyBias ? splitHeads(anyBias) : anyBias;
  auto isMatrix = [](Expr x) {
    return x &&
           !llvm::is_contained(x.getTensorType().getShape().take_back(2), 1);
  };
  if (ofQuery[2].upperBound() >= kFewestTurned && !isMatrix(mask) &&
      !isMatrix(bias))
    scoreAxes = "bhgji";
  Type wide = widen(constant(b, queries.getElementType(), 0)).getType();
  std::optional<int64_t> width = ofQuery[3].constant();
  // Without features every score is zero.
  scale =
      givenScale || width
          ? full(b, {}, wide,
                 givenScale.value_or(
                     1 / std::sqrt(std::max<double>(width.value_or(1), 1))))
          : 1 / sqrt(maximum(extentAsTensor(b, ofQuery[3].folded(), wide), 1));
}

/// Sequences that turn out shorter than a block leave room for more heads.
void AttentionBlocks::fitHeadsToLengths() {
  Cut &heads = cuts[kAxes.find('h')];
  Index scores = cutOf('g').extent;
  for (const Cut &cut : {cuts[kQueries], cuts[kKeys]})
    scores = scores * max(min(cut.extent, cut.block), 1);
  if (scores.constant() || !heads.extent.constant() ||
      heads.count.constant() == 1)
    return;
  Index most = max(floorDiv(2 * kScoresInBlock, max(scores, 1)), heads.block);
  heads.block = ceilDiv(heads.extent, ceilDiv(heads.extent, most));
  heads.count = ceilDiv(heads.extent, heads.block);
}

Expr AttentionBlocks::splitHeads(Expr x) const {
  Shape shape = nn::shapeOf(x);
  bool isShared = x.getTensorType().getDimSize(1) == 1;
  shape.insert(shape.begin() + 2, (isShared ? 1 : cutOf('g').extent).folded(b));
  if (!isShared)
    shape[1] = cutOf('h').extent.folded(b);
  return reshape(x, shape);
}

Shape AttentionBlocks::shapeOf(StringRef axes) const {
  return llvm::map_to_vector(
      axes, [&](char axis) { return cutOf(axis).extent.folded(b); });
}

Shape AttentionBlocks::blockShape(StringRef axes) const {
  return llvm::map_to_vector(
      axes, [&](char axis) { return cutOf(axis).size.folded(b); });
}

Results
AttentionBlocks::forEachBlock(StringRef axes, ArrayRef<Expr> state,
                              function_ref<Results(ArrayRef<Expr>)> step) {
  if (axes.empty())
    return step(state);
  Cut &cut = cuts[kAxes.find(axes.front())];
  auto inner = [&](ArrayRef<Expr> carried) {
    return forEachBlock(axes.drop_front(), carried, step);
  };
  if (cut.count.constant() == 1)
    return inner(state);
  Index count = cut.count;
  if (isCausal && axes.front() == 'j')
    count = min(
        count, ceilDiv(cuts[kQueries].offset + cuts[kQueries].size, cut.block));
  return repeat(b, count.folded(b), state,
                [&](Value number, ArrayRef<Expr> carried) {
                  llvm::SaveAndRestore whole(cut);
                  cut.offset = Index(b, number) * cut.block;
                  cut.size = mod(cut.extent, cut.block).constant() == 0
                                 ? cut.block
                                 : min(cut.block, cut.extent - cut.offset);
                  return inner(carried);
                });
}

/// The offsets, sizes and strides of a slice.
std::array<Shape, 3>
AttentionBlocks::locate(Expr x, StringRef axes,
                        function_ref<bool(char)> isCut) const {
  Shape offsets(axes.size(), b.getIndexAttr(0)), sizes = nn::shapeOf(x);
  for (auto [position, axis] : llvm::enumerate(axes)) {
    if (!isCut(axis) || x.getTensorType().getDimSize(position) == 1)
      continue;
    offsets[position] = cutOf(axis).offset.folded(b);
    sizes[position] = cutOf(axis).size.folded(b);
  }
  return {offsets, sizes, Shape(axes.size(), b.getIndexAttr(1))};
}

static Expr extract(Expr x, const std::array<Shape, 3> &where) {
  return x.create<tensor::ExtractSliceOp>(x.getValue(), where[0], where[1],
                                          where[2]);
}

Expr AttentionBlocks::take(Expr x, StringRef axes, StringRef isWhole) const {
  return x ? extract(x,
                     locate(x, axes,
                            [&](char axis) { return !isWhole.contains(axis); }))
           : x;
}

Expr AttentionBlocks::takeKeys(Expr part, StringRef axes) const {
  return part ? extract(part, locate(part, axes,
                                     [](char axis) { return axis == 'j'; }))
              : part;
}

Expr AttentionBlocks::put(Expr part, Expr x, StringRef axes) const {
  auto [offsets, sizes, strides] = locate(x, axes, [](char) { return true; });
  part = castTo(convert(part, x.getElementType()),
                tensorTypeOf(sizes, x.getElementType()));
  return x.create<tensor::InsertSliceOp>(part.getValue(), x.getValue(), offsets,
                                         sizes, strides);
}

Expr AttentionBlocks::positionsAlong(size_t axis) const {
  Type type = dropout.empty() ? positionTypeFor(b, cuts[axis].extent.folded(b))
                              : b.getI64Type();
  return iota(b, blockShape(scoreAxes), type,
              static_cast<int64_t>(scoreAxes.find(kAxes[axis]))) +
         extentAsTensor(b, cuts[axis].offset.folded(b), type);
}

/// Repeats `x` along its axes of extent 1.
static Expr stretch(Expr x, ArrayRef<OpFoldResult> shape, StringRef order) {
  Shape kept;
  SmallVector<int64_t> axes;
  for (auto [axis, extent] : llvm::enumerate(x.getTensorType().getShape())) {
    if (extent == 1)
      continue;
    axes.push_back(static_cast<int64_t>(order.find("bhgij"[axis])));
    kept.push_back(shape[axes.back()]);
  }
  return broadcast(reshape(x, kept), shape, axes);
}

Expr AttentionBlocks::turn(Expr perQuery) const {
  if (scoreAxes.back() != 'i')
    return perQuery;
  Expr turned = moveAxis(perQuery, 3, 4);
  // Or else each block of keys would turn it again.
  return hasOneBlockOfKeys()
             ? turned
             : turned.create<BarrierOp>(turned.getType(), turned, ValueRange());
}

Expr AttentionBlocks::pairs(Expr turned, Expr perKey) const {
  return contract(turned, scoreAxes.back() == 'i' ? "bhgdi" : "bhgid", perKey,
                  "bhjd", scoreAxes);
}

Expr AttentionBlocks::score(Expr turned, Expr keys, Expr maskBlock,
                            Expr biasBlock) const {
  Shape shape = blockShape(scoreAxes);
  Expr scores = pairs(turned, keys) * scale;
  if (biasBlock)
    scores = scores + convert(stretch(biasBlock, shape, scoreAxes),
                              scores.getElementType());
  if (maskBlock)
    scores = select(stretch(maskBlock, shape, scoreAxes), scores, -INFINITY);
  if (!isCausal)
    return scores;
  Expr rows = positionsAlong(kQueries), columns = positionsAlong(kKeys);
  if (rows.getElementType() != columns.getElementType())
    return select(convert(columns, b.getI64Type()) <=
                      convert(rows, b.getI64Type()),
                  scores, -INFINITY);
  return select(columns <= rows, scores, -INFINITY);
}

Expr AttentionBlocks::drop(Expr weights) const {
  if (dropout.empty())
    return weights;
  Expr positions = positionsAlong(0);
  for (size_t axis = 1; axis <= kKeys; ++axis)
    positions = positions * extentAsTensor(b, cuts[axis].extent.folded(b),
                                           b.getI64Type()) +
                positionsAlong(axis);
  Expr draws =
      uniformAt({b, dropout[0]}, {b, dropout[1]}, positions, b.getF32Type());
  return select(draws < rate, 0, weights * (1 / (1 - rate)));
}
