//===- Broadcasting.cpp - Expansions of biases, mean and expand_like ------===//

#include "Expansion.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::nn;

template <typename OpT>
static bool hasBias(OpT op) {
  return static_cast<bool>(op.getBias());
}

/// The bias joins the sum before that is rounded to a narrow type.
template <typename OpT>
static Expr splitBias(ImplicitLocOpBuilder &builder, OpT op, int64_t axis) {
  Operation *plain = op->clone();
  cast<OpT>(plain).getBiasMutable().clear();
  for (OpOperand &factor : plain->getOpOperands().take_front(2))
    factor.set(widen({builder, factor.get()}));
  plain->getResult(0).setType(
      op.getType().clone(getElementTypeOrSelf(plain->getOperand(0))));
  Expr product(builder, builder.insert(plain)->getResult(0));
  return product +
         widen(broadcast({builder, op.getBias()}, shapeOf(product), axis));
}

template <typename OpT>
static Results expandConvBias(ImplicitLocOpBuilder &builder, OpT op) {
  int64_t rank = op.getType().getRank();
  return {splitBias(builder, op, getChannelAxis(op.getLayout(), rank))};
}

static Results expandMatmulBias(ImplicitLocOpBuilder &builder, MatmulOp op) {
  return {splitBias(builder, op, op.getType().getRank() - 1)};
}

static Results expandMean(ImplicitLocOpBuilder &builder, MeanOp op) {
  Expr x = widen({builder, op.getInput()});
  SmallVector<int64_t> axes = op.getReducedAxes();
  Expr result = mean(x, axes);
  if (op.getKeepDims())
    result = broadcast(result, resultShape(builder, op),
                       getOtherAxes(axes, x.getRank()));
  return {result};
}

static Results expandExpandLike(ImplicitLocOpBuilder &builder,
                                ExpandLikeOp op) {
  Expr x(builder, op.getInput());
  // A broadcast does not stretch, so the axes that would are dropped first.
  Shape kept;
  SmallVector<int64_t> dimensions;
  for (auto [extent, axis] : llvm::zip_equal(shapeOf(x), op.getResultAxes())) {
    if (!axis)
      continue;
    kept.push_back(extent);
    dimensions.push_back(*axis);
  }
  if (std::ssize(kept) != x.getRank())
    x = reshape(x, kept);
  return {broadcast(x, resultShape(builder, op), dimensions)};
}

void nn::attachBroadcastingExpansions(MLIRContext &context) {
  attachExpansion<expandConvBias<ConvOp>, hasBias<ConvOp>>(context);
  attachExpansion<expandConvBias<ConvTransposeOp>, hasBias<ConvTransposeOp>>(
      context);
  attachExpansion<expandMatmulBias, hasBias<MatmulOp>>(context);
  attachExpansion<expandMean>(context);
  attachExpansion<expandExpandLike>(context);
}
