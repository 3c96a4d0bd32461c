//===- UndefinedValues.cpp - Leaves nothing for checks to miss ------------===//
//
// A check of a poison value proves nothing: LLVM may drop it, and what follows.
// Any value may stand for poison, so each source of it gets a definite one.
//
//===----------------------------------------------------------------------===//

#include "Guard.h"

#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;

static void replaceWithZero(ub::PoisonOp op) {
  if (!op.getType().isIntOrIndexOrFloat())
    return;
  OpBuilder builder(op);
  op.replaceAllUsesWith(
      arith::ConstantOp::create(builder, op.getLoc(),
                                builder.getZeroAttr(op.getType()))
          .getResult());
  op.erase();
}

/// A broken promise of any of these flags gives poison.
static void dropPromises(Operation *op) {
  MLIRContext *context = op->getContext();
  if (auto integer = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op))
    op->setAttr(integer.getIntegerOverflowAttrName(),
                arith::IntegerOverflowFlagsAttr::get(
                    context, arith::IntegerOverflowFlags::none));
  if (auto real = dyn_cast<arith::ArithFastMathInterface>(op))
    if (arith::FastMathFlagsAttr flags = real.getFastMathFlagsAttr())
      op->setAttr(real.getFastMathAttrName(),
                  arith::FastMathFlagsAttr::get(
                      context, bitEnumClear(flags.getValue(),
                                            arith::FastMathFlags::nnan |
                                                arith::FastMathFlags::ninf)));
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::ShRSIOp, arith::ShRUIOp>(op))
    op->removeAttr("isExact");
}

void nn::defineValues(Operation *root) {
  root->walk([](Operation *op) {
    if (auto poison = dyn_cast<ub::PoisonOp>(op))
      return replaceWithZero(poison);
    dropPromises(op);
  });
}
