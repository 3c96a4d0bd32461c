//===- AccumulateScatters.cpp - Scatter into a running sum ----------------===//

#include "AccumulateScatters.h"

#include "KernelGroup.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Codegen/Schedule/KernelReader.h"
#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;

/// Whether the one result of `op` is the sum of its inputs, each taken once.
static bool isSumOfInputs(GenericOp op) {
  auto isIdentity = [](AffineMap map) { return map.isIdentity(); };
  if (op.getNumResults() != 1 ||
      !llvm::all_of(op.getIndexingMapsArray(), isIdentity) ||
      !op.getRegionOutputArgs().front().use_empty())
    return false;
  auto additions = op.getBody()->without_terminator();
  // With this few additions, there is no operand to spare for anything else.
  return llvm::range_size(additions) + 1 == op.getInputs().size() &&
         llvm::all_of(additions,
                      [](Operation &inner) {
                        return isa<arith::AddFOp>(inner) && inner.hasOneUse();
                      }) &&
         llvm::all_of(op.getRegionInputArgs(),
                      [](Value input) { return input.hasOneUse(); });
}

/// The running sum that `op` adds scatters to, if that is all it does.
static Value findTotal(GenericOp op, SmallVectorImpl<ScatterAddOp> &scatters) {
  if (!isSumOfInputs(op) || isJoined(op) ||
      llvm::any_of(op->getUsers(), llvm::IsaPred<tensor::InsertSliceOp>))
    return {};
  Value total;
  for (Value input : op.getInputs()) {
    if (input.getType() != op.getType(0))
      return {};
    auto scatter = input.getDefiningOp<ScatterAddOp>();
    if (scatter && input.hasOneUse() && !scatter->hasAttr(kSegmented) &&
        scatter->getBlock() == op->getBlock())
      scatters.push_back(scatter);
    else if (std::exchange(total, input))
      return {};
  }
  if (!total || scatters.empty())
    return {};
  // As where an embedding is also the last layer's weight.
  if (total.getDefiningOp<GenericOp>())
    return total.hasOneUse() && total.getParentBlock() == op->getBlock()
               ? total
               : Value();
  // A slice has no buffer.
  return op->getParentOfType<LoopLikeOpInterface>() &&
                 !total.getDefiningOp<tensor::ExtractSliceOp>()
             ? total
             : Value();
}

void nn::accumulateScatters(func::FuncOp function,
                            function_ref<void()> outlineKernels) {
  // A scatter has no operand for the sum, so casts hold on to the pairs.
  SmallVector<Operation *> pairs;
  function.walk([&](GenericOp op) {
    SmallVector<ScatterAddOp> scatters;
    Value total = findTotal(op, scatters);
    if (!total)
      return;
    OpBuilder b(op);
    for (ScatterAddOp scatter : scatters) {
      Operation *first = scatter;
      while (first->hasAttr(kJoined))
        first = first->getPrevNode();
      KernelGroup group(first);
      for (Operation *member : group.ops())
        member->moveBefore(op);
      scatter->setAttr(schedule::Scatter::kAccumulates, b.getUnitAttr());
      pairs.push_back(UnrealizedConversionCastOp::create(
          b, op.getLoc(), total.getType(), ValueRange{scatter, total}));
      total = pairs.back()->getResult(0);
    }
    op.getResult(0).replaceAllUsesWith(total);
    op.erase();
  });

  outlineKernels();
  for (Operation *pair : pairs) {
    auto launch = pair->getOperand(0).getDefiningOp<kernel::LaunchOp>();
    launch.getOutputsMutable().assign(pair->getOperand(1));
    pair->replaceAllUsesWith(launch);
    pair->erase();
  }
}
