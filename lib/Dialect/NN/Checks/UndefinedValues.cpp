//===- UndefinedValues.cpp - Leaves nothing for checks to miss ------------===//
//
// A check of a poison value proves nothing: LLVM may drop it, and what follows.
// Any value may stand for poison, so each source of it gets a definite one.
//
//===----------------------------------------------------------------------===//

#include "Guard.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/IntegerSet.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <functional>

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

/// Whether `op` is an affine op that might divide by a value.
static bool isSemiAffine(Operation *op) {
  if (!isa_and_present<affine::AffineDialect>(op->getDialect()))
    return false;
  return llvm::any_of(op->getAttrDictionary(), [](NamedAttribute named) {
    ArrayRef<AffineExpr> expressions;
    if (auto map = dyn_cast<AffineMapAttr>(named.getValue()))
      expressions = map.getValue().getResults();
    if (auto set = dyn_cast<IntegerSetAttr>(named.getValue()))
      expressions = set.getValue().getConstraints();
    return !llvm::all_of(expressions, std::mem_fn(&AffineExpr::isPureAffine));
  });
}

void nn::defineValues(Operation *root) {
  SmallVector<Operation *> semiAffine;
  root->walk([&](Operation *op) {
    if (auto poison = dyn_cast<ub::PoisonOp>(op))
      return replaceWithZero(poison);
    dropPromises(op);
    if (isSemiAffine(op))
      semiAffine.push_back(op);
  });
  if (semiAffine.empty())
    return;
  // As `arith` ops, their divisions are checked like any other.
  RewritePatternSet patterns(root->getContext());
  populateAffineToStdConversionPatterns(patterns);
  (void)applyOpPatternsGreedily(
      semiAffine, std::move(patterns),
      GreedyRewriteConfig().enableFolding(false).setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps));
  root->walk(dropPromises);
}
