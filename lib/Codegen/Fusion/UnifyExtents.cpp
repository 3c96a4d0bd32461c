//===- UnifyExtents.cpp - Make equal dynamic extents one value ------------===//
//
// Later passes compare extents as values: to see that a slice is the one that
// is put back, or that two ops have the same loops. And no kernel of dynamic
// shape may move above a check, so checks left between kernels keep them apart.
//
//===----------------------------------------------------------------------===//

#include "nn/Codegen/Fusion/GenericBuilder.h"

#include "nn/Codegen/Fusion/Passes.h"
#include "nn/Dialect/NN/Analysis/Extents.h"
#include "nn/Dialect/NN/Builders/Index.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"

namespace mlir::nn {
#define GEN_PASS_DEF_UNIFYEXTENTSPASS
#include "nn/Codegen/Fusion/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static void replaceByOrigin(tensor::DimOp dim, ExtentAnalysis &extents) {
  std::optional<int64_t> axis = dim.getConstantIndex();
  auto type = dyn_cast<RankedTensorType>(dim.getSource().getType());
  if (!type || !axis || *axis < 0 || *axis >= type.getRank())
    return;
  ImplicitLocOpBuilder b(dim.getLoc(), dim);
  dim.replaceAllUsesWith(extents.build(b, dim.getSource(), *axis).value(b));
  dim.erase();
}

static bool isScalarArithmetic(Operation *op) {
  return isa<tensor::DimOp>(op) ||
         (op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
          llvm::none_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>) &&
          llvm::none_of(op->getResultTypes(), llvm::IsaPred<ShapedType>));
}

/// Moves checks and scalar arithmetic above the tensor ops that they do not
/// need. They keep their order, so the first to fail is still the first.
static void hoistChecks(Block *block) {
  // An op's number is that of the last op that stayed before it.
  DenseMap<Operation *, size_t> numbers;
  // For each number, the first op that follows all that have it.
  SmallVector<Operation *> ends;
  size_t lastEffect = 0;
  for (Operation &op : llvm::make_early_inc_range(*block)) {
    bool isCheck = isa<AssertOp>(op);
    size_t number = lastEffect;
    if (op.hasTrait<OpTrait::IsTerminator>() ||
        !(isCheck || isScalarArithmetic(&op))) {
      ends.push_back(&op);
      number = ends.size();
    }
    for (Value operand : op.getOperands())
      number = std::max(number, numbers.lookup(operand.getDefiningOp()));
    if (number < ends.size())
      op.moveBefore(ends[number]);
    numbers[&op] = number;
    if (!isMemoryEffectFree(&op))
      lastEffect = number;
  }
}

/// Lets what follows `check` rely on it.
static void assumePassed(AssertOp check, DominanceInfo &dominance) {
  auto follows = [&](OpOperand &use) {
    return dominance.properlyDominates(check, use.getOwner());
  };
  auto equality = check.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!equality || equality.getPredicate() != arith::CmpIPredicate::eq)
    return;
  Value early = equality.getLhs(), late = equality.getRhs();
  if (early == late)
    return check.erase();
  if (!early.getType().isIndex() || matchPattern(early, m_Constant()) ||
      matchPattern(late, m_Constant()))
    return;
  if (Operation *op = early.getDefiningOp();
      op && dominance.properlyDominates(late, op))
    std::swap(early, late);
  late.replaceUsesWithIf(early, follows);
}

static void eraseRepeatedChecks(Operation *root, DominanceInfo &dominance) {
  DenseMap<Value, AssertOp> latest;
  root->walk([&](AssertOp check) {
    AssertOp &same = latest[check.getCondition()];
    if (same && dominance.properlyDominates(same, check))
      check.erase();
    else
      same = check;
  });
}

namespace {
struct UnifyExtents : nn::impl::UnifyExtentsPassBase<UnifyExtents> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    ExtentAnalysis extents;
    function.walk([&](tensor::DimOp dim) { replaceByOrigin(dim, extents); });
    function.walk([](Block *block) {
      if (!isa<linalg::LinalgOp>(block->getParentOp()))
        hoistChecks(block);
    });
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, function);
    function.walk([&](AssertOp check) { assumePassed(check, dominance); });
    eliminateCommonSubExpressions(rewriter, dominance, function);
    eraseRepeatedChecks(function, dominance);
    eraseDeadOps(function);
  }
};
} // namespace
