//===- StackLoopProducts.cpp - One product for a loop's sum of products ---===//

#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Analysis/Extents.h"
#include "nn/Dialect/NN/Transforms/Passes.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::nn {
#define GEN_PASS_DEF_STACKLOOPPRODUCTSPASS
#include "nn/Dialect/NN/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

/// With more rows than this in a trip, a product is fast as it is.
static constexpr int64_t kMostRows = 64;
/// A smaller sum stays in the first cache, so stacks would only cost memory.
static constexpr int64_t kLeastElements = 16384;
/// How much wider than the factor that has a stack the other may be.
static constexpr int64_t kMostGrowth = 8;

namespace {
/// A carry that gains `transpose(left) * right` in each trip.
struct Sum {
  unsigned position;
  arith::AddFOp addition;
  Value left, right;
};

/// One factor of every trip: a tensor that the loop reads, or else its result.
struct Stack {
  /// Where each trip's factor lies. Null if there is no such stack.
  Value position, read;
  size_t result = 0;
};
} // namespace

static bool isSliceOfStack(Value value, scf::ForOp loop) {
  auto slice = value.getDefiningOp<tensor::ExtractSliceOp>();
  return slice && loop->isAncestor(slice) &&
         loop.isDefinedOutsideOfLoop(slice.getSource());
}

static std::optional<Sum> findSum(scf::ForOp loop, unsigned position) {
  BlockArgument carry = loop.getRegionIterArg(position);
  auto addition =
      loop.getYieldedValues()[position].getDefiningOp<arith::AddFOp>();
  if (!addition || !addition->hasOneUse() || !carry.hasOneUse() ||
      *carry.user_begin() != addition)
    return std::nullopt;
  Value term =
      addition.getLhs() == carry ? addition.getRhs() : addition.getLhs();
  auto product = term.getDefiningOp<MatmulOp>();
  if (!product || !product->hasOneUse() || product.getBias() ||
      product.getType().getRank() != 2 || !product.getType().hasStaticShape() ||
      product.getType().getNumElements() < kLeastElements)
    return std::nullopt;
  auto turned = product.getLhs().getDefiningOp<TransposeOp>();
  if (!turned || turned.getPermutation().front() != 1)
    return std::nullopt;

  Value left = turned.getInput(), right = product.getRhs();
  auto extent = [](Value matrix, unsigned axis) {
    return cast<ShapedType>(matrix.getType()).getDimSize(axis);
  };
  auto pays = [&](Value stacked, Value other) {
    return isSliceOfStack(stacked, loop) &&
           extent(other, 1) <= kMostGrowth * extent(stacked, 1);
  };
  // A dynamic extent is negative here.
  if (extent(right, 0) > kMostRows || extent(left, 1) < 0 ||
      extent(right, 1) < 0 || !(pays(left, right) || pays(right, left)))
    return std::nullopt;
  return Sum{position, addition, left, right};
}

/// The extent of a slice's first axis, if it is known before `loop`.
static OpFoldResult findRows(const Sum &sum, scf::ForOp loop) {
  Value stacked = isSliceOfStack(sum.left, loop) ? sum.left : sum.right;
  auto slice = stacked.getDefiningOp<tensor::ExtractSliceOp>();
  OpFoldResult rows =
      slice.getMixedSizes()[slice.getDroppedDims().find_first_unset()];
  auto value = dyn_cast<Value>(rows);
  return !value || loop.isDefinedOutsideOfLoop(value) ? rows : OpFoldResult();
}

/// Whether `position` counts the trips of `loop`, upwards or downwards.
static bool visitsEachRow(Value position, scf::ForOp loop) {
  Value trip = loop.getInductionVar(), count = loop.getUpperBound();
  auto rest = position.getDefiningOp<arith::SubIOp>();
  if (!rest || rest.getRhs() != trip)
    return position == trip;
  if (std::optional<int64_t> last = getConstantIntValue(rest.getLhs()))
    return isConstantIntValue(count, *last + 1);
  auto last = rest.getLhs().getDefiningOp<arith::SubIOp>();
  return last && last.getLhs() == count && isOneInteger(last.getRhs());
}

/// The position of `slice` if, trip by trip, it is each entry of `stack`.
template <typename SliceOp>
static Value positionIn(Value stack, SliceOp slice, scf::ForOp loop) {
  auto type = cast<RankedTensorType>(stack.getType());
  if (type.getRank() == 0 ||
      !areAllConstantIntValue(slice.getMixedStrides(), 1))
    return {};
  auto position = dyn_cast<Value>(slice.getMixedOffsets().front());
  SmallVector<OpFoldResult> sizes = slice.getMixedSizes();
  if (!position || !isOneInteger(sizes.front()) ||
      !visitsEachRow(position, loop))
    return {};
  sizes.front() = loop.getUpperBound();
  for (auto [axis, size] : llvm::enumerate(sizes))
    if (type.isDynamicDim(axis)
            ? !isa<Value>(size) ||
                  !ExtentAnalysis().isExtentOf(cast<Value>(size), stack, axis)
            : !isConstantIntValue(size, type.getDimSize(axis)))
      return {};
  return position;
}

/// A stack that `loop` already reads `factor` from, or writes it to.
static Stack findStack(Value factor, scf::ForOp loop) {
  if (isSliceOfStack(factor, loop)) {
    auto slice = factor.getDefiningOp<tensor::ExtractSliceOp>();
    return {positionIn(slice.getSource(), slice, loop), slice.getSource()};
  }
  for (auto [carry, yielded, init] : llvm::zip_equal(
           loop.getRegionIterArgs(), loop.getYieldedValues(), loop.getInits()))
    if (auto insert = yielded.getDefiningOp<tensor::InsertSliceOp>();
        insert && insert.getSource() == factor && insert.getDest() == carry)
      return {positionIn(init, insert, loop), {}, carry.getArgNumber() - 1};
  return {};
}

/// A stack that the trips fill, and never read, need not start as zeros.
static void dropStartsOfStacks(scf::ForOp loop) {
  for (auto [carry, yielded, init] :
       llvm::zip_equal(loop.getRegionIterArgs(), loop.getYieldedValues(),
                       loop.getInitArgsMutable())) {
    auto insert = yielded.getDefiningOp<tensor::InsertSliceOp>();
    if (!insert || insert.getDest() != carry || !carry.hasOneUse() ||
        !insert->hasOneUse() || !positionIn(init.get(), insert, loop))
      continue;
    ImplicitLocOpBuilder b(loop.getLoc(), loop);
    init.set(tensor::EmptyOp::create(b, carry.getType(),
                                     dynamicSizes(shapeOf({b, init.get()}))));
  }
}

static scf::ForOp stack(scf::ForOp loop, const Sum &sum, OpFoldResult rows) {
  ImplicitLocOpBuilder b(sum.addition->getLoc(), loop);
  Value count = b.createOrFold<arith::MaxSIOp>(
      loop.getUpperBound(), arith::ConstantIndexOp::create(b, 0));
  std::array factors{sum.left, sum.right};
  auto widthOf = [&](Value matrix) {
    return cast<ShapedType>(matrix.getType()).getShape().back();
  };
  // A factor may be an argument of the old loop, which will be gone.
  std::array widths{widthOf(sum.left), widthOf(sum.right)};
  // The two stacks must have one order. That of the wider comes first.
  std::array stacks{findStack(sum.left, loop), findStack(sum.right, loop)};
  bool wider = widths[1] > widths[0];
  Value position = stacks[wider].position    ? stacks[wider].position
                   : stacks[!wider].position ? stacks[!wider].position
                                             : loop.getInductionVar();
  SmallVector<Value> missing, empty;
  for (auto [factor, stack] : llvm::zip_equal(factors, stacks)) {
    if (stack.position == position)
      continue;
    stack = {position, {}, loop.getNumResults() + missing.size()};
    missing.push_back(factor);
    empty.push_back(tensor::EmptyOp::create(
        b, {getAsOpFoldResult(count), rows, b.getIndexAttr(widthOf(factor))},
        getElementTypeOrSelf(factor)));
  }
  arith::AddFOp addition = sum.addition;
  addition.replaceAllUsesWith(loop.getRegionIterArg(sum.position));
  addition.erase();

  IRRewriter rewriter(b);
  auto grown = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
      rewriter, empty, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &at, Location loc, ArrayRef<BlockArgument> carries) {
        ImplicitLocOpBuilder inner(loc, at);
        SmallVector<Value> filled;
        for (auto [factor, carry] : llvm::zip_equal(missing, carries)) {
          Expr part =
              castTo({inner, factor},
                     tensorTypeOf({rows, b.getIndexAttr(widthOf(factor))},
                                  getElementTypeOrSelf(factor)));
          filled.push_back(insertAt(part, {inner, carry}, 0, position));
        }
        return filled;
      }));

  b.setInsertionPointAfter(grown);
  OpFoldResult all = getAsOpFoldResult(
      b.createOrFold<arith::MulIOp>(count, indexValue(b, rows)));
  auto flat = [&](unsigned which) {
    const Stack &stack = stacks[which];
    Value filled = stack.read ? stack.read : grown.getResult(stack.result);
    return reshape({b, filled}, {all, b.getIndexAttr(widths[which])});
  };
  Expr total = Expr(b, grown.getInitArgs()[sum.position]) +
               matmul(transposeMatrices(flat(0)), flat(1));
  grown.getResult(sum.position).replaceAllUsesWith(total);
  return grown;
}

namespace {
struct StackLoopProducts
    : nn::impl::StackLoopProductsPassBase<StackLoopProducts> {
  void runOnOperation() override {
    getOperation()->walk([](scf::ForOp loop) {
      if (!isZeroInteger(loop.getLowerBound()) ||
          !isOneInteger(loop.getStep()) ||
          !loop.getInductionVar().getType().isIndex())
        return;
      dropStartsOfStacks(loop);
      for (unsigned position : llvm::seq(loop.getNumRegionIterArgs()))
        if (std::optional<Sum> sum = findSum(loop, position))
          if (OpFoldResult rows = findRows(*sum, loop))
            loop = stack(loop, *sum, rows);
    });
  }
};
} // namespace
