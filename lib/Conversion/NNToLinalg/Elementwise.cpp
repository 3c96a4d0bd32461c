//===- Elementwise.cpp - Activations, and upstream elementwise ops --------===//

#include "Patterns.h"
#include "SpecialFunctions.h"

#include "nn/Dialect/NN/Builders/LoopNest.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/STLExtras.h"

#include <numbers>

using namespace mlir;
using namespace mlir::nn;

// A comparison is false at NaN, which therefore stays.
static Expr relu(Expr x) { return select(x <= 0, 0, x); }

// Where exp overflows, the quotient is rightly 0.
static Expr logistic(Expr x) { return 1 / (1 + exp(-x)); }

static Expr softplus(Expr x) {
  Expr excess = apply<math::Log1pOp>(exp(-abs(x)));
  return relu(x) + excess;
}

static Expr gelu(Expr x) {
  // Unlike 1 + erf, erfc does not cancel in the left tail.
  Expr probability = apply<math::ErfcOp>(x * -(std::numbers::sqrt2 / 2)) * 0.5;
  // The limit at minus infinity is 0, and not the product's NaN.
  return select(eq(probability, 0), 0, x * probability);
}

/// An activation of a tensor comes here once it has moved into a loop.
template <typename OpT, auto Formula>
static LogicalResult expandActivation(OpT op, PatternRewriter &rewriter) {
  if (isa<TensorType>(op.getType()))
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Expr x(b, op.getInput());
  Expr y;
  if constexpr (std::is_same_v<OpT, PolygammaOp>)
    y = Formula(widen(x), op.getOrder());
  else
    y = Formula(widen(x));
  rewriter.replaceOp(op, convert(y, x.getElementType()).getValue());
  return success();
}

namespace {

/// Moves an op on tensors, as it is, into a loop over their elements.
struct LowerMappable : OpTraitRewritePattern<OpTrait::Scalarizable> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (isa<StopGradientOp>(op) || !OpTrait::hasElementwiseMappableTraits(op) ||
        op->getNumResults() == 0 ||
        !isa<RankedTensorType>(op->getResult(0).getType()))
      return failure();
    ImplicitLocOpBuilder b(op->getLoc(), rewriter);
    SmallVector<Value> lowered;
    for (OpResult result : op->getResults())
      lowered.push_back(conform(b, lower(b, result), result.getType()));
    rewriter.replaceOp(op, lowered);
    return success();
  }

  static Value elementOf(ImplicitLocOpBuilder &b, LoopNest &nest, Value operand,
                         ArrayRef<AffineExpr> subscripts) {
    if (!isa<TensorType>(operand.getType()))
      return operand;
    SplatElementsAttr splat;
    if (matchPattern(operand, m_Constant(&splat)) &&
        arith::ConstantOp::isBuildableWith(splat.getSplatValue<Attribute>(),
                                           splat.getElementType()))
      return arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>());
    return nest.read(operand, subscripts);
  }

  static Value lower(ImplicitLocOpBuilder &b, OpResult result) {
    Operation *op = result.getOwner();
    LoopNest nest(b);
    // Only a first operand, the condition of a select, may be a scalar.
    Subscripts all = nest.parallel(extentsOf(b, op->getOperands().back()));
    IRMapping elements;
    for (Value operand : op->getOperands())
      if (!elements.contains(operand))
        elements.map(operand, elementOf(b, nest, operand, all));
    Operation *scalar = b.clone(*op, elements);
    for (Value value : scalar->getResults())
      value.setType(getElementTypeOrSelf(value));
    return nest.store(scalar->getResult(result.getResultNumber()), all);
  }
};

} // namespace

void nn::populateElementwiseLowerings(RewritePatternSet &patterns) {
  patterns.add(expandActivation<ReluOp, relu>);
  patterns.add(expandActivation<SigmoidOp, logistic>);
  patterns.add(expandActivation<SoftplusOp, softplus>);
  patterns.add(expandActivation<GeluOp, gelu>);
  patterns.add(expandActivation<LgammaOp, logGamma>);
  patterns.add(expandActivation<PolygammaOp, polygamma>);
  patterns.add(expandActivation<ErfinvOp, inverseErf>);
  addLowering<StopGradientOp, NormalizeGradientOp>(
      patterns,
      [](ImplicitLocOpBuilder &, Operation *op) { return op->getOperand(0); });
  patterns.add<LowerMappable>(patterns.getContext());
}
