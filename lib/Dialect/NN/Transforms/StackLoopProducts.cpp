//===- StackLoopProducts.cpp - One product for a loop's sum of products ---===//

#include "nn/Dialect/Expr.h"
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

static scf::ForOp stack(scf::ForOp loop, const Sum &sum, OpFoldResult rows) {
  ImplicitLocOpBuilder b(sum.addition->getLoc(), loop);
  Value count = b.createOrFold<arith::MaxSIOp>(
      loop.getUpperBound(), arith::ConstantIndexOp::create(b, 0));
  std::array factors{sum.left, sum.right};
  auto widthOf = [&](Value tensor) -> OpFoldResult {
    return b.getIndexAttr(cast<ShapedType>(tensor.getType()).getShape().back());
  };
  SmallVector<Value> empty =
      llvm::map_to_vector(factors, [&](Value factor) -> Value {
        return tensor::EmptyOp::create(
            b, {getAsOpFoldResult(count), rows, widthOf(factor)},
            getElementTypeOrSelf(factor));
      });
  arith::AddFOp addition = sum.addition;
  addition.replaceAllUsesWith(loop.getRegionIterArg(sum.position));
  addition.erase();

  IRRewriter rewriter(b);
  Value trip = loop.getInductionVar();
  auto grown = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
      rewriter, empty, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &at, Location loc, ArrayRef<BlockArgument> stacks) {
        ImplicitLocOpBuilder inner(loc, at);
        SmallVector<Value> filled;
        for (auto [factor, stack] : llvm::zip_equal(factors, stacks)) {
          Expr part = castTo({inner, factor},
                             tensorTypeOf({rows, widthOf(factor)},
                                          getElementTypeOrSelf(factor)));
          filled.push_back(insertAt(part, {inner, stack}, 0, trip));
        }
        return filled;
      }));

  b.setInsertionPointAfter(grown);
  OpFoldResult all = getAsOpFoldResult(
      b.createOrFold<arith::MulIOp>(count, indexValue(b, rows)));
  // A factor may have been an argument of the old loop, which is gone.
  auto flat = [&](unsigned which) {
    Value filled = grown.getResults().take_back(2)[which];
    return reshape({b, filled}, {all, widthOf(filled)});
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
      for (unsigned position : llvm::seq(loop.getNumRegionIterArgs()))
        if (std::optional<Sum> sum = findSum(loop, position))
          if (OpFoldResult rows = findRows(*sum, loop))
            loop = stack(loop, *sum, rows);
    });
  }
};
} // namespace
