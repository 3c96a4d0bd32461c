//===- ReverseBranch.cpp - The backward pass of scf.if --------------------===//
//
// The backward pass branches on the same condition, so nothing of the side that
// was not taken ever runs. The forward branch yields the residuals of both.
//
//===----------------------------------------------------------------------===//

#include "ReverseSweep.h"

#include "Analysis/Residuals.h"
#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Analysis/Extents.h"
#include "nn/Dialect/NN/Transforms/Branches.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

#include <array>

using namespace mlir;
using namespace mlir::nn;

/// What the other side yields for `residual`: zeros, which are only ever
/// copied. They have its extents where they can, so that a loop's stack has
/// them too.
static Value createStandIn(ImplicitLocOpBuilder &builder, Value residual) {
  if (!hasZeros(residual.getType()))
    return ub::PoisonOp::create(builder, residual.getType());
  auto type = dyn_cast<RankedTensorType>(residual.getType());
  if (!type || type.hasStaticShape())
    return constant(builder, residual.getType(), 0);

  ExtentAnalysis extents;
  SmallVector<Value> sizes;
  for (int64_t axis : llvm::seq(type.getRank())) {
    if (!type.isDynamicDim(axis))
      continue;
    // A mere index might be a valid size only on the other side.
    auto source =
        extents.findTensorOutside(residual, axis, *residual.getParentRegion());
    sizes.push_back(
        source ? tensor::DimOp::create(builder, source->first, source->second)
               : constant(builder, builder.getIndexType(), 0).getValue());
  }
  return castTo(full(builder, getMixedValues(type.getShape(), sizes, builder),
                     type.getElementType(), 0),
                type);
}

static std::array<Block *, 2> getSides(scf::IfOp branch) {
  return {branch.thenBlock(), branch.elseBlock()};
}

/// Ends the uses of the forward sides' values in the backward sides.
static void saveResiduals(RewriterBase &rewriter, scf::IfOp branch,
                          scf::IfOp reversed) {
  auto sides = llvm::zip_equal(getSides(branch), getSides(reversed));
  SmallVector<Value> residuals;
  for (auto [forward, backward] : sides) {
    trimBackward(*forward, *backward);
    residuals.append(chooseResiduals(*forward, *backward,
                                     forward->getTerminator()->getOperands()));
  }
  exportValues(rewriter, branch, residuals, createStandIn);
  for (auto [forward, backward] : sides) {
    IRMapping available;
    for (auto [yielded, result] : llvm::zip_equal(
             forward->getTerminator()->getOperands(), branch.getResults()))
      if (yielded.getParentBlock() == forward)
        available.map(yielded, result);
    auto builder = OpBuilder::atBlockBegin(backward);
    bindResiduals(builder, *forward, *backward, available);
  }
}

LogicalResult ReverseSweep::visitBranch(scf::IfOp branch) {
  // Each side adds to the sums so far, which it can then do in place.
  SetVector<Value> captures = findActiveCaptures(branch);
  SmallVector<Guarded> totals = llvm::map_to_vector(
      captures, [&](Value capture) { return takeGuarded(capture); });

  auto backward = scf::IfOp::create(builder, branch.getCondition(),
                                    /*withElseRegion=*/true);
  std::array<SmallVector<Guarded>, 2> sums;
  for (auto [forward, reversed, sideSums] :
       llvm::zip_equal(getSides(branch), getSides(backward), sums)) {
    ImplicitLocOpBuilder inside(branch.getLoc(), reversed->getTerminator());
    ReverseSweep side(differentiator, activity, inside);
    for (auto [capture, total] : llvm::zip_equal(captures, totals))
      side.addGuarded(capture, total);
    for (auto [yielded, cotangent] : llvm::zip_equal(
             forward->getTerminator()->getOperands(), resultCotangents))
      side.add(yielded, cotangent);
    if (failed(side.run(*forward)))
      return failure();
    for (Value capture : captures)
      sideSums.push_back(side.takeGuarded(capture));
  }

  addFromSides(backward, captures.getArrayRef(), sums);
  saveResiduals(rewriter, branch, backward);
  return success();
}
