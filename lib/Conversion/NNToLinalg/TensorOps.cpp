//===- TensorOps.cpp - Upstream ops that compute a tensor's elements ------===//

#include "Patterns.h"
#include "nn/Dialect/NN/Builders/LoopNest.h"
#include "nn/Dialect/NN/Builders/Shapes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/STLExtras.h"

using namespace mlir;
using namespace mlir::nn;

static Value lowerSplat(ImplicitLocOpBuilder &b, tensor::SplatOp op) {
  return repeat(b, op.getInput(), resultExtents(b, op));
}

static Value lowerFromElements(ImplicitLocOpBuilder &b,
                               tensor::FromElementsOp op) {
  ArrayRef<int64_t> shape = op.getType().getShape();
  if (op.getElements().empty())
    return tensor::EmptyOp::create(b, shape, op.getType().getElementType());
  LoopNest nest(b);
  Subscripts all = nest.parallel(SmallVector<Index>(shape));
  Index number = nest.rowMajorPosition(all);
  Value element = op.getElements().back();
  for (auto [i, candidate] : llvm::enumerate(op.getElements().drop_back()))
    element = (number == static_cast<int64_t>(i)).select(candidate, element);
  return nest.store(element, all);
}

static Value insertDense(ImplicitLocOpBuilder &b, Value part, Value whole,
                         ArrayRef<OpFoldResult> offsets) {
  SmallVector<OpFoldResult> strides(offsets.size(), b.getIndexAttr(1));
  return tensor::InsertSliceOp::create(b, part, whole, offsets,
                                       folded(b, extentsOf(b, part)), strides);
}

static Value lowerInsert(ImplicitLocOpBuilder &b, tensor::InsertOp op) {
  SmallVector<Index> ones(op.getIndices().size(), 1);
  return insertDense(b, repeat(b, op.getScalar(), ones), op.getDest(),
                     SmallVector<OpFoldResult>(op.getIndices()));
}

static LogicalResult lowerPad(tensor::PadOp op, PatternRewriter &rewriter) {
  Value padding = op.getConstantPaddingValue();
  if (padding && matchPattern(padding, m_Constant()))
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value padded =
      insertDense(b, op.getSource(), generate(b, op), op.getMixedLowPad());
  rewriter.replaceOp(op, conform(b, padded, op.getType()));
  return success();
}

static LogicalResult lowerReshape(tensor::ReshapeOp op,
                                  PatternRewriter &rewriter) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  if (!type || !isa<RankedTensorType>(op.getSource().getType()))
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  SmallVector<Index> extents(type.getShape());
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    if (!type.isDynamicDim(axis))
      continue;
    Value size = tensor::ExtractOp::create(
        b, op.getShape(), Index(static_cast<int64_t>(axis)).value(b));
    extent = {b, convert({b, size}, b.getIndexType()).getValue()};
  }
  rewriter.replaceOp(op,
                     conform(b, reshapeTo(b, op.getSource(), extents), type));
  return success();
}

static bool startsReduction(linalg::FillOp op) {
  return op.output().getDefiningOp<tensor::EmptyOp>() &&
         llvm::all_of(op->getUses(), [](OpOperand &use) {
           auto user = dyn_cast<linalg::LinalgOp>(use.getOwner());
           return user && user.isDpsInit(&use);
         });
}

static LogicalResult lowerFill(linalg::FillOp op, PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics() || startsReduction(op))
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value filled = repeat(b, op.value(), extentsOf(b, op.output()));
  rewriter.replaceOp(op, conform(b, filled, op.result().getType()));
  return success();
}

namespace {

struct GeneralizeNamedOp : OpInterfaceRewritePattern<linalg::LinalgOp> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(linalg::LinalgOp op,
                                PatternRewriter &rewriter) const override {
    if (!op.hasPureTensorSemantics() || isa<linalg::FillOp>(op))
      return failure();
    return linalg::generalizeNamedOp(rewriter, op);
  }
};

} // namespace

void nn::populateTensorLowerings(RewritePatternSet &patterns) {
  addLowering<tensor::SplatOp>(patterns, lowerSplat);
  addLowering<tensor::GenerateOp>(patterns, generate);
  addLowering<tensor::FromElementsOp>(patterns, lowerFromElements);
  addLowering<tensor::InsertOp>(patterns, lowerInsert);
  patterns.add(lowerFill).add(lowerPad).add(lowerReshape);
  patterns.add<GeneralizeNamedOp>(patterns.getContext());
}
