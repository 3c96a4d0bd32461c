//===- ApproximateMath.cpp - Expands math ops in place --------------------===//

#include "ElementaryFunctions.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "nn/Codegen/Math/Passes.h"
#include "nn/Dialect/Expr.h"
#include "llvm/ADT/TypeSwitch.h"

#include <limits>

namespace mlir::nn {
#define GEN_PASS_DEF_APPROXIMATEMATHPASS
#include "nn/Codegen/Math/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

/// Whether `x` is finite, and neither zero nor denormal.
static Expr isNormal(Expr x) {
  APFloat smallest = APFloat::getSmallestNormalized(
      cast<FloatType>(x.getElementType()).getFloatSemantics());
  Expr magnitude = abs(x);
  Expr isLargeEnough = magnitude >= smallest.convertToDouble();
  return isLargeEnough & (magnitude < std::numeric_limits<double>::infinity());
}

/// Lanes that a mask has left out are poison, which must not decide a branch.
static Expr anyLane(Expr condition) {
  auto type = dyn_cast<VectorType>(condition.getType());
  if (!type)
    return condition.create<LLVM::FreezeOp>(condition.getValue());
  if (type.getRank() == 1)
    return condition.create<vector::ReductionOp>(
        vector::CombiningKind::OR,
        condition.create<LLVM::FreezeOp>(condition.getValue()).getValue());
  if (type.getRank() == 0)
    return anyLane(condition.create<vector::ExtractOp>(condition.getValue()));
  Expr any;
  for (int64_t row : llvm::seq(type.getDimSize(0))) {
    Expr next =
        anyLane(condition.create<vector::ExtractOp>(condition.getValue(), row));
    any = any ? any | next : next;
  }
  return any;
}

/// The rare angle that takes hundreds of bits of pi goes to libm, as `OpT`.
template <typename OpT, Expr (*approximation)(Expr)>
static Expr atAnyAngle(Expr x) {
  Expr y = approximation(x);
  Expr isHuge = abs(x) > approximate::getLargestAngle(x);
  ImplicitLocOpBuilder &b = x.getBuilder();
  auto branch = scf::IfOp::create(b, y.getType(), anyLane(isHuge).getValue(),
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, select(isHuge, apply<OpT>(x), y).getValue());
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, y.getValue());
  return x.wrap(branch.getResult(0));
}

/// Returns null for an op that upstream's conversions handle well.
static Expr expand(Operation *op, Expr x) {
  auto with = [&](Expr (*function)(Expr)) {
    return
        [=](auto) { return convert(function(widen(x)), x.getElementType()); };
  };
  return llvm::TypeSwitch<Operation *, Expr>(op)
      .Case<math::CosOp>(with(atAnyAngle<math::CosOp, approximate::cos>))
      .Case<math::SinOp>(with(atAnyAngle<math::SinOp, approximate::sin>))
      .Case<math::ErfOp>(with(approximate::erf))
      .Case<math::ErfcOp>(with(approximate::erfc))
      .Case<math::ExpOp>(with(approximate::exp))
      .Case<math::ExpM1Op>(with(approximate::expm1))
      .Case<math::LogOp>(with(approximate::log))
      .Case<math::Log1pOp>(with(approximate::log1p))
      .Case<math::RsqrtOp>(with(approximate::rsqrt))
      .Case<math::TanhOp>(with(approximate::tanh))
      // Neither LLVM's intrinsics nor libm's functions cover these.
      .Case([&](math::ClampFOp clamp) {
        return maximum(minimum(x, x.wrap(clamp.getMax())),
                       x.wrap(clamp.getMin()));
      })
      .Case([&](math::IsInfOp) {
        return eq(abs(x), std::numeric_limits<double>::infinity());
      })
      .Case([&](math::IsNormalOp) { return isNormal(x); })
      .Default(Expr());
}

static bool isSupported(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    type = vector.getElementType();
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type);
}

/// Upstream's expansion of a power passes over an exponent of type `index`.
static void castExponent(math::FPowIOp op) {
  if (!getElementTypeOrSelf(op.getRhs()).isIndex())
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  op.getRhsMutable().set(
      convert(Expr(builder, op.getRhs()), builder.getI64Type()));
}

/// LLVM takes a rounding mode as a promise about the processor's own. So this
/// rounds to nearest, and steps to a neighbour where the mode wants it.
static void applyRoundingMode(arith::TruncFOp op) {
  std::optional<arith::RoundingMode> mode = op.getRoundingmode();
  if (!mode)
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Expr x(b, op.getIn());
  Type narrow = getElementTypeOrSelf(op.getType());
  Expr nearest = convert(x, narrow),
       back = convert(nearest, x.getElementType());
  Expr larger = fromBits(bitsOf(nearest) + 1, nearest),
       smaller = fromBits(bitsOf(nearest) - 1, nearest);
  Expr isOver = abs(back) > abs(x), isUnder = abs(back) < abs(x);
  Expr inward = select(isOver, smaller, nearest),
       outward = select(isUnder, larger, nearest);
  auto round = [&]() -> Expr {
    switch (*mode) {
    case arith::RoundingMode::to_nearest_even:
      return nearest;
    case arith::RoundingMode::toward_zero:
      return inward;
    case arith::RoundingMode::upward:
      return select(x < 0, inward, outward);
    case arith::RoundingMode::downward:
      return select(x < 0, outward, inward);
    case arith::RoundingMode::to_nearest_away:
      return select(eq(x - back, convert(outward, x.getElementType()) - x),
                    outward, nearest);
    }
    llvm_unreachable("every mode has a case");
  };
  op.replaceAllUsesWith(round().getValue());
  op.erase();
}

namespace {
struct ApproximateMathPass
    : nn::impl::ApproximateMathPassBase<ApproximateMathPass> {
  using Base::Base;

  void runOnOperation() override {
    getOperation()->walk(castExponent);
    getOperation()->walk(applyRoundingMode);
    getOperation()->walk([&](Operation *op) {
      if (!isa_and_present<math::MathDialect>(op->getDialect()) ||
          (!sines && isa<math::CosOp, math::SinOp>(op)) ||
          !isSupported(op->getOperand(0).getType()))
        return;
      ImplicitLocOpBuilder builder(op->getLoc(), op);
      if (Value result = expand(op, Expr(builder, op->getOperand(0)))) {
        op->getResult(0).replaceAllUsesWith(result);
        op->erase();
      }
    });
  }
};
} // namespace
