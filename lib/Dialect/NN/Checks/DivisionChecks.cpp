//===- DivisionChecks.cpp - Checks for integer division -------------------===//

#include "Guard.h"
#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/APInt.h"
#include "llvm/ADT/STLExtras.h"

using namespace mlir;
using namespace mlir::nn;

static bool isSignedDivision(Operation *op) {
  return isa<arith::CeilDivSIOp, arith::DivSIOp, arith::FloorDivSIOp,
             arith::RemSIOp>(op);
}

bool nn::isDoubtfulDivision(Operation *op) {
  if (!isSignedDivision(op) &&
      !isa<arith::CeilDivUIOp, arith::DivUIOp, arith::RemUIOp>(op))
    return false;
  Value divisor = op->getOperand(1);
  auto mayTrap = [](const APInt &value) {
    return value.isZero() || value.isAllOnes();
  };
  if (APInt value; matchPattern(divisor, m_ConstantInt(&value)))
    return mayTrap(value);
  if (DenseIntElementsAttr values; matchPattern(divisor, m_Constant(&values)))
    return llvm::any_of(values, mayTrap);
  return isa<IntegerType, IndexType, RankedTensorType>(divisor.getType());
}

arith::SelectOp nn::clampDivisor(Operation *op) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Expr dividend(builder, op->getOperand(0));
  Expr divisor(builder, op->getOperand(1));
  Expr isSafe = ne(divisor, 0);
  Type element = divisor.getElementType();
  unsigned width = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
  if (isSignedDivision(op) && width <= 64) {
    Expr isNotLowest =
        ne(dividend, APInt::getSignedMinValue(width).getSExtValue());
    Expr fits = isNotLowest | ne(divisor, -1);
    isSafe = isSafe & fits;
  }
  auto clamp =
      arith::SelectOp::create(builder, isSafe, divisor, fullLike(divisor, 1));
  op->setOperand(1, clamp);
  return clamp;
}

void nn::guardDivision(Operation *op) {
  Value condition = clampDivisor(op).getCondition();
  Guard guard(op);
  ImplicitLocOpBuilder &builder = guard.getBuilder();
  auto type = dyn_cast<RankedTensorType>(condition.getType());
  if (!type)
    return guard.require(Condition(builder, condition), divisionFailure, {});
  // A failure counts as 1, which is outside [0, 1).
  Value failures = arith::ExtUIOp::create(
      builder, type.clone(builder.getI32Type()), ~Expr(builder, condition));
  CheckRangeOp::create(builder, failures, Index(1).value(builder),
                       guard.describe(divisionFailure), /*ignore=*/nullptr);
}
