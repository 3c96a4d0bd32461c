//===- RowLoop.cpp - Builds a loop over blocks of rows --------------------===//

#include "RowLoop.h"

#include "nn/Codegen/Fusion/GenericBuilder.h"
#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Dialect/NN/Analysis/Extents.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"

#include <map>

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;
using Shape = SmallVector<OpFoldResult>;

static RankedTensorType typeOf(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

static OpOperand &initOf(Value result) {
  return *result.getDefiningOp<GenericOp>().getDpsInitOperand(
      cast<OpResult>(result).getResultNumber());
}

namespace {
class RowLoop {
public:
  explicit RowLoop(const RowBlocks &blocks)
      : blocks(blocks), b(blocks.members.front().op->getLoc(),
                          blocks.members.back().op->getNextNode()) {}
  void build();

private:
  /// A value that ops after the loop need.
  struct Export {
    Value original;
    int64_t axis;
    Value whole;
  };

  void measure();
  void chainSums();
  void findExports();
  std::pair<Index, OpFoldResult> locate(Value tensor, int64_t axis);
  std::array<Shape, 3> sliceOf(Value tensor, int64_t axis);
  Value partOf(Value tensor, int64_t axis);
  Value startOfSum(Value result);
  void emitMember(const Cut &cut);
  void resize(const Cut &cut, Operation *copy);
  Value put(const Export &exported, Value whole);
  Value addUp(Value sum, Value terms);

  const RowBlocks &blocks;
  ImplicitLocOpBuilder b;
  Index rows, stride, count, trip, offset, size;
  DenseSet<Operation *> isMember;
  /// The sum that each sum goes on from.
  DenseMap<Value, Value> previousSums;
  SmallVector<Export> exports;
  DenseMap<std::pair<Value, int64_t>, Value> parts;
  std::map<int64_t, std::pair<Index, OpFoldResult>> places;
};
} // namespace

void RowLoop::measure() {
  rows = blocks.rows;
  stride = blocks.size;
  if (ShapedType::isDynamic(blocks.rows)) {
    const Cut &first = blocks.members.front();
    auto [tensor, axis] = extentSource(cast<GenericOp>(first.op), first.loop);
    rows = Index(b, originalExtent(b, b.getLoc(), tensor, axis))
               .within(0, std::numeric_limits<int64_t>::max());
    // Few rows take smaller blocks.
    constexpr int64_t kUnit = 8;
    stride = max(min(ceilDiv(rows, kFewestBlocks * kUnit) * kUnit, blocks.size),
                 blocks.size / 4);
  }
  count = ceilDiv(rows, stride);
}

/// The last of the additions in a generic's body that `term` goes through.
static Operation *lastAddition(Value term) {
  Operation *last = nullptr;
  while (term.hasOneUse() && isa<arith::AddFOp>(*term.user_begin()))
    term = (last = *term.user_begin())->getResult(0);
  return last;
}

/// A weight has a sum over the rows for each of its uses. Where those are only
/// added up, each goes on from the one before, and a trip writes one term.
void RowLoop::chainSums() {
  DenseMap<std::pair<Operation *, AffineMap>, OpOperand *> latest;
  for (const Cut &cut : blocks.members)
    for (auto [sum, axis] : llvm::zip(cut.op->getResults(), cut.resultAxes)) {
      if (axis != Cut::kWhole || !sum.hasOneUse())
        continue;
      OpOperand &use = *sum.use_begin();
      auto user = dyn_cast<GenericOp>(use.getOwner());
      auto start = initOf(sum).get().getDefiningOp<linalg::FillOp>();
      if (!user || !user.isDpsInput(&use) || !start ||
          !matchPattern(start.value(), m_AnyZeroFloat()))
        continue;
      Operation *addition = lastAddition(user.getMatchingBlockArgument(&use));
      if (!addition)
        continue;
      OpOperand *before = std::exchange(
          latest[{addition, user.getMatchingIndexingMap(&use)}], &use);
      if (!before || before->get().getType() != sum.getType() ||
          before->get().getDefiningOp() == cut.op)
        continue;
      previousSums[sum] = before->get();
      OpOperand &term = *user.getMatchingBlockArgument(before).use_begin();
      Operation *dropped = term.getOwner();
      Value other = dropped->getOperand(1 - term.getOperandNumber());
      dropped->getResult(0).replaceAllUsesWith(other);
      dropped->erase();
      before->set(emptyLike(b, sum.getLoc(), sum));
    }
}

void RowLoop::findExports() {
  // A view is needed outside if its own result is.
  DenseSet<Operation *> onlyInside = isMember;
  for (const Cut &cut : llvm::reverse(blocks.members))
    for (auto [result, axis] :
         llvm::zip(cut.op->getResults(), cut.resultAxes)) {
      if (llvm::all_of(result.getUsers(), [&](Operation *user) {
            return onlyInside.contains(user);
          }))
        continue;
      if (isView(cut.op)) {
        onlyInside.erase(cut.op);
        continue;
      }
      Shape shape =
          getAsIndexOpFoldResult(b.getContext(), typeOf(result).getShape());
      if (axis == Cut::kWhole)
        shape.insert(shape.begin(), count.folded(b));
      else if (typeOf(result).isDynamicDim(axis))
        shape[axis] = rows.value(b);
      exports.push_back(
          {result, axis,
           tensor::EmptyOp::create(b, shape, getElementTypeOrSelf(result))});
    }
}

/// Where the trip's block starts along an axis of `tensor`, and its extent.
std::pair<Index, OpFoldResult> RowLoop::locate(Value tensor, int64_t axis) {
  int64_t factor = typeOf(tensor).getDimSize(axis) / blocks.rows;
  auto [place, isNew] = places.try_emplace(factor);
  if (isNew)
    place->second = {offset * factor, (size * factor).folded(b)};
  return place->second;
}

std::array<Shape, 3> RowLoop::sliceOf(Value tensor, int64_t axis) {
  Shape sizes =
      getAsIndexOpFoldResult(b.getContext(), typeOf(tensor).getShape());
  Shape offsets(sizes.size(), b.getIndexAttr(0));
  auto [first, extent] = locate(tensor, axis);
  offsets[axis] = first.folded(b);
  sizes[axis] = extent;
  return {offsets, sizes, Shape(sizes.size(), b.getIndexAttr(1))};
}

Value RowLoop::partOf(Value tensor, int64_t axis) {
  if (Value known = parts.lookup({tensor, axis}))
    return known;
  auto [offsets, sizes, strides] = sliceOf(tensor, axis);
  if (!isUniform(tensor))
    return parts[{tensor, axis}] = tensor::ExtractSliceOp::create(
               b, tensor, offsets, sizes, strides);
  Value part = tensor::EmptyOp::create(b, sizes, getElementTypeOrSelf(tensor));
  if (auto fill = tensor.getDefiningOp<DestinationStyleOpInterface>()) {
    auto copy = cast<DestinationStyleOpInterface>(b.clone(*fill));
    copy.setDpsInitOperand(0, part);
    copy->getResult(0).setType(part.getType());
    part = copy->getResult(0);
  }
  return parts[{tensor, axis}] = part;
}

Value RowLoop::startOfSum(Value result) {
  if (Value previous = previousSums.lookup(result))
    return parts.at({previous, Cut::kWhole});
  Value zero =
      arith::ConstantOp::create(b, b.getZeroAttr(getElementTypeOrSelf(result)));
  return linalg::FillOp::create(b, zero, emptyLike(b, b.getLoc(), result))
      .getResult(0);
}

/// Brings what `copy` says of its extents and positions into line with its
/// types.
void RowLoop::resize(const Cut &cut, Operation *copy) {
  Value result = cut.op->getResult(0);
  auto resizeSlice = [&](auto slice, Value whole, int64_t axis) {
    Shape sizes = slice.getMixedSizes();
    sizes[axis] = locate(whole, axis).second;
    auto [constants, values] = decomposeMixedValues(sizes);
    slice.setStaticSizes(constants);
    slice.getSizesMutable().assign(values);
  };
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(copy)) {
    resizeSlice(slice, cut.op->getOperand(0), cut.operandAxes[0]);
  } else if (auto insert = dyn_cast<tensor::InsertSliceOp>(copy)) {
    resizeSlice(insert, result, cut.resultAxes[0]);
  } else if (auto expand = dyn_cast<tensor::ExpandShapeOp>(copy)) {
    auto [constants, values] =
        decomposeMixedValues(sliceOf(result, cut.resultAxes[0])[1]);
    expand.setStaticOutputShape(constants);
    expand.getOutputShapeMutable().assign(values);
  } else if (auto generic = dyn_cast<GenericOp>(cut.op)) {
    auto [tensor, axis] = extentSource(generic, cut.loop);
    Index first = locate(tensor, axis).first;
    OpBuilder::InsertionGuard guard(b);
    copy->walk([&](linalg::IndexOp index) {
      if (index.getDim() != cut.loop)
        return;
      b.setInsertionPointAfter(index);
      auto sum = arith::AddIOp::create(b, index, first.value(b));
      index->replaceUsesWithIf(sum->getResults(), [&](OpOperand &use) {
        return use.getOwner() != sum;
      });
    });
  }
}

void RowLoop::emitMember(const Cut &cut) {
  b.setLoc(cut.op->getLoc());
  SmallVector<Value> operands;
  for (auto [operand, axis] : llvm::zip(cut.op->getOperands(), cut.operandAxes))
    operands.push_back(axis == Cut::kWhole ? operand : partOf(operand, axis));
  SmallVector<Type> types;
  for (auto [result, axis] : llvm::zip(cut.op->getResults(), cut.resultAxes)) {
    RankedTensorType type = typeOf(result);
    if (axis == Cut::kWhole)
      operands[initOf(result).getOperandNumber()] = startOfSum(result);
    else
      type = type.clone(decomposeMixedValues(sliceOf(result, axis)[1]).first);
    types.push_back(type);
  }
  Operation *copy = b.clone(*cut.op);
  copy->setOperands(operands);
  for (auto [result, part, axis, type] : llvm::zip(
           cut.op->getResults(), copy->getResults(), cut.resultAxes, types)) {
    part.setType(type);
    parts[{result, axis}] = part;
  }
  resize(cut, copy);
}

Value RowLoop::put(const Export &exported, Value whole) {
  Value part = parts.at({exported.original, exported.axis});
  if (exported.axis != Cut::kWhole) {
    auto [offsets, sizes, strides] = sliceOf(exported.original, exported.axis);
    return tensor::InsertSliceOp::create(b, part, whole, offsets, sizes,
                                         strides);
  }
  Shape sizes =
      getAsIndexOpFoldResult(b.getContext(), typeOf(whole).getShape());
  Shape offsets(sizes.size(), b.getIndexAttr(0));
  sizes.front() = b.getIndexAttr(1);
  offsets.front() = trip.folded(b);
  return tensor::InsertSliceOp::create(b, part, whole, offsets, sizes,
                                       Shape(sizes.size(), b.getIndexAttr(1)));
}

/// What `sum` starts from, plus the trips' terms.
Value RowLoop::addUp(Value sum, Value terms) {
  AffineMap all = b.getMultiDimIdentityMap(typeOf(terms).getRank());
  SmallVector iterators(all.getNumDims(), utils::IteratorType::parallel);
  iterators.front() = utils::IteratorType::reduction;
  return GenericOp::create(
             b, sum.getType(), terms, initOf(sum).get(),
             ArrayRef{all, all.dropResult(0)}, iterators,
             [](OpBuilder &body, Location loc, ValueRange elements) {
               Value next =
                   arith::AddFOp::create(body, loc, elements[1], elements[0]);
               linalg::YieldOp::create(body, loc, next);
             })
      .getResult(0);
}

void RowLoop::build() {
  for (const Cut &cut : blocks.members)
    isMember.insert(cut.op);
  measure();
  chainSums();
  findExports();
  auto loop = scf::ForOp::create(
      b, Index(0).value(b), count.value(b), Index(1).value(b),
      llvm::map_to_vector(exports, [](Export &each) { return each.whole; }),
      [](OpBuilder &, Location, Value, ValueRange) {});
  loop->setAttr(kernel::kIndependentTrips, b.getUnitAttr());

  b.setInsertionPointToStart(loop.getBody());
  trip = Index(b, loop.getInductionVar());
  offset = trip * stride;
  size = stride;
  // Memory is planned for the bound that this shows.
  if (!rows.constant() || *rows.constant() % blocks.size != 0)
    size =
        Index(b, arith::MinSIOp::create(b, min(stride, rows - offset).value(b),
                                        Index(blocks.size).value(b))
                     .getResult());
  SmallVector<Value> yielded(loop.getRegionIterArgs());
  size_t next = exports.size();
  for (const Cut &cut : blocks.members) {
    emitMember(cut);
    while (next > 0 && exports[next - 1].original.getDefiningOp() == cut.op) {
      --next;
      yielded[next] = put(exports[next], yielded[next]);
    }
  }
  scf::YieldOp::create(b, yielded);

  b.setInsertionPointAfter(loop);
  for (auto [exported, whole] : llvm::zip(exports, loop.getResults())) {
    b.setLoc(exported.original.getLoc());
    exported.original.replaceAllUsesWith(
        exported.axis == Cut::kWhole ? addUp(exported.original, whole) : whole);
  }
  Operation *after = &*b.getInsertionPoint();
  for (Operation *op : blocks.followers)
    op->moveBefore(after);
  for (const Cut &cut : llvm::reverse(blocks.members))
    if (cut.op->use_empty())
      cut.op->erase();

  // What was computed twice to save memory takes none here.
  IRRewriter rewriter(b);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, loop);
}

void nn::buildRowLoop(const RowBlocks &blocks) { RowLoop(blocks).build(); }
