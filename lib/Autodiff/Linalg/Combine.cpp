//===- Combine.cpp - Sums a formula into a tensor -------------------------===//

#include "Combine.h"

#include "Reindexing.h"
#include "nn/Dialect/NN/Builders/Shapes.h"
#include "nn/Dialect/NN/IR/Geometry.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;
using namespace mlir::nn;
using Kind = arith::AtomicRMWKind;

Expr nn::takeFirst(Expr tensor, ArrayRef<Index> shape, ArrayRef<Index> sizes) {
  if (llvm::equal(shape, sizes, isSame))
    return tensor;
  ImplicitLocOpBuilder &b = tensor.getBuilder();
  return tensor.create<tensor::ExtractSliceOp>(
      tensor, Shape(sizes.size(), b.getIndexAttr(0)), folded(b, sizes),
      Shape(sizes.size(), b.getIndexAttr(1)));
}

namespace {
/// Combines the values of a formula by one kind of operation.
class Combiner {
public:
  Combiner(ImplicitLocOpBuilder &b, Kind kind, const Formula &formula)
      : b(b), kind(kind), formula(formula), type(formula.getValue().getType()) {
  }

  Expr into(const Access &target);
  /// Writes each element once. Null if that cannot be done.
  Expr inParallel(const Access &target, bool clips);

private:
  Expr withChannelsLast(const Access &target, bool clips, const Piece &piece);
  Expr ontoDiagonal(const Access &target);
  Expr oneByOne(const Access &target);
  Expr emit(const Piece &piece);

  std::optional<Read> fit(const Read &read, const Space &space);
  std::optional<SmallVector<Read, 0>> fitReads(const Space &space);
  Expr evaluate(LoopNest &nest, ArrayRef<AffineExpr> loops, const Space &space,
                ArrayRef<Read> reads);
  Expr evaluateWhere(Expr isInside, SmallVector<Value> arguments);
  bool sumsProducts() const;
  bool vanishesOutside(unsigned loop) const;

  Number identity() const { return kind == Kind::mulf ? 1 : 0; }
  Expr identities(ArrayRef<Index> shape) {
    return full(b, folded(b, shape), type, identity());
  }

  ImplicitLocOpBuilder &b;
  Kind kind;
  const Formula &formula;
  Type type;
};
} // namespace

//===----------------------------------------------------------------------===//
// The formula under other loops
//===----------------------------------------------------------------------===//

/// Pads a tensor to what widened loops reach, and cuts it to the loops that
/// linalg takes its extents for. A subscript cannot skip a dynamic padding.
std::optional<Read> Combiner::fit(const Read &read, const Space &space) {
  Subscripts subscripts;
  SmallVector<Index> low, high, padded, sizes;
  for (auto [original, extent] :
       llvm::zip_equal(read.access->subscripts, read.access->shape)) {
    AffineExpr subscript = space.translate(original);
    Index before = 0, after = 0;
    if (llvm::any_of(space.widened, [&](unsigned loop) {
          return original.isFunctionOfDim(loop);
        })) {
      LinearForm form(subscript, space.extents.size());
      before = max(0 - form.lowest(space.extents), 0);
      after = max(form.highest(space.extents) + 1 - extent, 0);
    }
    if (!before.constant())
      return std::nullopt;
    low.push_back(before);
    high.push_back(after);
    padded.push_back(extent + before + after);
    subscripts.push_back(simplifyAffineExpr(subscript + *before.constant(),
                                            space.extents.size(), 0));
    auto loop = dyn_cast<AffineDimExpr>(subscripts.back());
    sizes.push_back(loop ? space.extents[loop.getPosition()] : padded.back());
  }
  Expr tensor(b, padWithZeros(b, read.source, low, high));
  return Read{takeFirst(tensor, padded, sizes), Access{subscripts, sizes}};
}

std::optional<SmallVector<Read, 0>> Combiner::fitReads(const Space &space) {
  SmallVector<Read, 0> reads = formula.reads;
  for (auto [number, read] : llvm::enumerate(reads)) {
    if (!read.access || !formula.isUsed(number))
      continue;
    std::optional<Read> fitted = fit(read, space);
    if (!fitted)
      return std::nullopt;
    read = *fitted;
  }
  return reads;
}

bool Combiner::sumsProducts() const {
  return kind == Kind::addf &&
         llvm::all_of(
             formula.getBody().without_terminator(),
             llvm::IsaPred<arith::ConstantOp, arith::ExtFOp, arith::MulFOp,
                           arith::NegFOp, arith::TruncFOp>);
}

/// Whether padding makes one factor of the formula zero beyond `loop`. It then
/// needs no mask, and a contraction stays one.
bool Combiner::vanishesOutside(unsigned loop) const {
  if (!sumsProducts())
    return false;
  for (const Access &access : formula.getUsedAccesses())
    for (auto [axis, subscript] : llvm::enumerate(access.subscripts))
      if (subscript.isFunctionOfDim(loop) &&
          access.isWalked(axis, formula.extents))
        return true;
  return false;
}

/// The formula where `isInside`, and elsewhere the identity.
Expr Combiner::evaluateWhere(Expr isInside, SmallVector<Value> arguments) {
  auto isHarmless = [](Operation &op) {
    return op.getNumRegions() == 0 && isPure(&op) &&
           !isa<tensor::ExtractOp>(op);
  };
  if (!llvm::all_of(formula.getBody().without_terminator(), isHarmless)) {
    auto branch = scf::IfOp::create(b, type, isInside, /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(branch.thenBlock());
    scf::YieldOp::create(b, formula.evaluate(b, arguments).getValue());
    b.setInsertionPointToEnd(branch.elseBlock());
    scf::YieldOp::create(b, constant(b, type, identity()).getValue());
    return {b, branch.getResult(0)};
  }
  // Padding may have an infinite slope. With the arguments masked too, the next
  // derivative does not see it.
  for (Value &argument : arguments)
    if (argument && isa<FloatType>(argument.getType()))
      argument = select(isInside, isInside.wrap(argument), 0);
  return select(isInside, formula.evaluate(b, arguments), identity());
}

/// `loops` has the loop of `nest` for each one of `space`, or 0 for a unit one.
Expr Combiner::evaluate(LoopNest &nest, ArrayRef<AffineExpr> loops,
                        const Space &space, ArrayRef<Read> reads) {
  SmallVector<Index> point;
  for (AffineExpr loop : loops)
    point.push_back(isa<AffineDimExpr>(loop) ? nest.position(loop) : 0);
  SmallVector<Index> counters;
  for (AffineExpr counter : space.counters)
    counters.push_back(LinearForm(counter, point.size()).at(point));

  SmallVector<Value> arguments = values(b, counters);
  for (auto [number, read] : llvm::enumerate(reads)) {
    if (!formula.isUsed(number) || !read.access) {
      arguments.push_back(formula.isUsed(number) ? read.source : Value());
      continue;
    }
    arguments.push_back(nest.read(
        read.source,
        llvm::map_to_vector(read.access->subscripts, [&](AffineExpr subscript) {
          return subscript.replaceDims(loops);
        })));
  }

  Condition isInside = true;
  for (unsigned loop : space.widened)
    if (!vanishesOutside(loop))
      isInside = isInside & (counters[loop] >= 0) &
                 (counters[loop] < formula.extents[loop]);
  if (isInside.constant() == true)
    return formula.evaluate(b, arguments);
  return evaluateWhere({b, isInside.value(b)}, arguments);
}

/// Makes a reduction of each loop of `space` that `loops` does not have yet.
/// Says if there were any.
static bool addReductions(LoopNest &nest, const Space &space, Subscripts &loops,
                          AffineExpr zero) {
  bool reduces = false;
  for (auto [loop, extent] : llvm::zip_equal(loops, space.extents)) {
    if (loop)
      continue;
    reduces |= !isSame(extent, 1);
    loop = isSame(extent, 1) ? zero : nest.reduction(extent);
  }
  return reduces;
}

//===----------------------------------------------------------------------===//
// Whole tensors
//===----------------------------------------------------------------------===//

static SmallVector<Index> sizesOf(const Piece &piece) {
  return llvm::map_to_vector(piece.axes,
                             [](const Piece::Axis &axis) { return axis.size; });
}

Expr Combiner::emit(const Piece &piece) {
  const Space &space = piece.space;
  std::optional<SmallVector<Read, 0>> reads = fitReads(space);
  if (!reads)
    return {};
  LoopNest nest(b);
  Subscripts loops(space.extents.size()), axes;
  for (const Piece::Axis &axis : piece.axes)
    for (unsigned loop : axis.loops)
      axes.push_back(loops[loop] = nest.parallel(space.extents[loop]));
  bool reduces = addReductions(nest, space, loops, b.getAffineConstantExpr(0));
  Expr element = evaluate(nest, loops, space, *reads);
  Expr part(b, reduces ? nest.reduce(kind, element, axes)
                       : nest.store(element, axes));
  if (axes.size() == piece.axes.size())
    return part;
  return reshape(part, folded(b, sizesOf(piece)));
}

/// The number of elements in `shape`, leaving out the axes that all `pieces`
/// span. None unless it is static.
static std::optional<int64_t> countWhereCut(ArrayRef<Index> sizes,
                                            ArrayRef<Index> shape,
                                            ArrayRef<Piece> pieces) {
  int64_t count = 1;
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    if (llvm::all_of(pieces, [&](const Piece &piece) {
          return isSame(piece.axes[axis].size, shape[axis]);
        }))
      continue;
    if (!size.constant())
      return std::nullopt;
    count *= *size.constant();
  }
  return count;
}

static bool cover(ArrayRef<Piece> pieces, ArrayRef<Index> shape) {
  std::optional<int64_t> missing = countWhereCut(shape, shape, pieces);
  for (const Piece &piece : pieces) {
    std::optional<int64_t> count = countWhereCut(sizesOf(piece), shape, pieces);
    if (!missing || !count)
      return false;
    *missing -= *count;
  }
  return missing == 0;
}

/// The phases of a strided last axis would store element by element. So a
/// contraction writes its channels last, and is then transposed. Null if this
/// is no such case.
Expr Combiner::withChannelsLast(const Access &target, bool clips,
                                const Piece &piece) {
  constexpr int64_t fewestChannels = 8;
  int64_t rank = std::ssize(piece.axes), axis = rank - 1;
  while (axis >= 0 && piece.axes[axis].stride != 1)
    --axis;
  if (axis < 0 || axis == rank - 1 || !sumsProducts() ||
      !target.isWalked(axis, formula.extents) ||
      target.shape[axis].lowerBound() < fewestChannels)
    return {};
  auto hasChannels = [&](const Access &access) {
    return llvm::is_contained(access.subscripts, target.subscripts[axis]);
  };
  if (llvm::all_of(formula.getUsedAccesses(), hasChannels))
    return {};

  SmallVector<int64_t> order = getOtherAxes(axis, rank);
  order.push_back(axis);
  Expr moved = inParallel({applyPermutation(target.subscripts, order),
                           applyPermutation(target.shape, order)},
                          clips);
  return moved ? transpose(moved, invertPermutationVector(order)) : moved;
}

Expr Combiner::inParallel(const Access &target, bool clips) {
  auto isZero = [](Index extent) { return isSame(extent, 0); };
  if (llvm::any_of(formula.extents, isZero) ||
      llvm::any_of(target.shape, isZero))
    return identities(target.shape);
  std::optional<std::vector<Piece>> pieces =
      reindex(b.getContext(), formula.extents, target, clips);
  if (!pieces)
    return {};
  if (pieces->size() > 1)
    if (Expr whole = withChannelsLast(target, clips, pieces->front()))
      return whole;
  bool isCovered = cover(*pieces, target.shape);
  if (isCovered && pieces->size() == 1)
    return emit(pieces->front());

  Expr whole =
      isCovered
          ? Expr(b, tensor::EmptyOp::create(b, folded(b, target.shape), type))
          : identities(target.shape);
  for (const Piece &piece : *pieces) {
    Expr part = emit(piece);
    if (!part)
      return {};
    Shape offsets, strides;
    for (const Piece::Axis &axis : piece.axes) {
      offsets.push_back(b.getIndexAttr(axis.offset));
      strides.push_back(b.getIndexAttr(axis.stride));
    }
    whole = whole.create<tensor::InsertSliceOp>(
        part, whole, offsets, folded(b, sizesOf(piece)), strides);
  }
  return whole;
}

/// Where axes repeat a loop, combines without the repeats and then spreads.
Expr Combiner::ontoDiagonal(const Access &target) {
  Access compact;
  SmallVector<size_t> sources;
  for (auto [axis, subscript] : llvm::enumerate(target.subscripts)) {
    size_t source =
        llvm::find(compact.subscripts, subscript) - compact.subscripts.begin();
    if (source == compact.shape.size() ||
        !target.isWalked(axis, formula.extents) ||
        !isSame(compact.shape[source], target.shape[axis])) {
      source = compact.shape.size();
      compact.subscripts.push_back(subscript);
      compact.shape.push_back(target.shape[axis]);
    }
    sources.push_back(source);
  }
  if (compact.shape.size() == target.shape.size())
    return {};
  Expr diagonal = into(compact);

  LoopNest nest(b);
  Subscripts all = nest.parallel(target.shape), first(compact.shape.size());
  Condition isOnDiagonal = true;
  for (auto [loop, source] : llvm::zip_equal(all, sources)) {
    if (first[source])
      isOnDiagonal =
          isOnDiagonal & (nest.position(loop) == nest.position(first[source]));
    else
      first[source] = loop;
  }
  Value element = nest.read(diagonal, first);
  return {
      b, nest.store(isOnDiagonal.select(element, constant(b, type, identity())),
                    all)};
}

Expr Combiner::oneByOne(const Access &target) {
  Space space(b.getContext(), formula.extents);
  SmallVector<Read, 0> reads = *fitReads(space);
  Read written = *fit({identities(target.shape), target}, space);
  ArrayRef<Index> sizes = written.access->shape;

  LoopNest nest(b);
  Subscripts loops(space.extents.size());
  addReductions(nest, space, loops, b.getAffineConstantExpr(0));
  for (AffineExpr &subscript : written.access->subscripts)
    subscript = subscript.replaceDims(loops);
  Expr part(b, nest.accumulate(kind, evaluate(nest, loops, space, reads),
                               written.source, written.access->subscripts));
  if (llvm::equal(sizes, target.shape, isSame))
    return part;
  return part.create<tensor::InsertSliceOp>(
      part, identities(target.shape), Shape(sizes.size(), b.getIndexAttr(0)),
      folded(b, sizes), Shape(sizes.size(), b.getIndexAttr(1)));
}

Expr Combiner::into(const Access &target) {
  if (Expr whole = inParallel(target, /*clips=*/false))
    return whole;
  if (Expr whole = ontoDiagonal(target))
    return whole;
  return oneByOne(target);
}

Expr nn::sumInto(ImplicitLocOpBuilder &b, const Formula &formula,
                 const Access &target) {
  bool isFloat = isa<FloatType>(formula.getValue().getType());
  return Combiner(b, isFloat ? Kind::addf : Kind::addi, formula).into(target);
}

Expr nn::multiplyInto(ImplicitLocOpBuilder &b, const Formula &formula,
                      const Access &target) {
  return Combiner(b, Kind::mulf, formula).into(target);
}

Expr nn::sumIntoClipped(ImplicitLocOpBuilder &b, const Formula &formula,
                        const Access &target) {
  return Combiner(b, Kind::addf, formula).inParallel(target, /*clips=*/true);
}
