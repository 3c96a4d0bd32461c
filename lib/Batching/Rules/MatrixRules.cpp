//===- MatrixRules.cpp - Batching matrix ops and attention ----------------===//

#include "RuleSet.h"

using namespace mlir;
using namespace mlir::nn;

static LogicalResult batchMatrices(Operation *op, Lanes lanes) {
  Operation *batched = lanes.copy(op, [](OpOperand &) { return true; });
  for (auto [result, all] :
       llvm::zip_equal(op->getResults(), batched->getResults()))
    lanes.batch.setBatched(result, all);
  return success();
}

/// With one matrix for all, the lanes are more right-hand sides.
template <typename OpT>
static LogicalResult batchSystems(OpT op, Lanes lanes) {
  int64_t columns = op.getType().getRank() - 1;
  return foldLanes(op, lanes, {{Folding::none, columns}, {columns}})
             ? success()
             : batchMatrices(op, lanes);
}

/// The lanes join the batch. Dropout draws by position, which that would
/// change.
template <typename OpT>
static LogicalResult batchAttention(OpT op, Lanes lanes) {
  auto batchOf = [](Value tensor) {
    return cast<RankedTensorType>(tensor.getType()).getDimSize(0);
  };
  if (!op.getDropout().empty())
    return failure();
  Folding folding{{}, SmallVector<int64_t, 2>(op->getNumResults(), 0)};
  for (OpOperand &operand : op->getOpOperands()) {
    Value x = operand.get();
    bool isOptional = operand.getOperandNumber() >=
                      op->getNumOperands() - !!op.getMask() - !!op.getBias();
    bool hasGradient = isa<AttentionAdjointOp>(op) && x == op.getBias();
    bool isShared = isOptional && batchOf(x) == 1;
    if (isShared && (lanes.vary(x) || hasGradient) &&
        batchOf(op.getQuery()) != 1)
      return failure();
    folding.operandAxes.push_back(
        isShared && !lanes.vary(x) && !hasGradient ? Folding::none : 0);
  }
  return success(foldLanes(op, lanes, folding));
}

void nn::attachMatrixRules(MLIRContext &context) {
  attachRule<batchMatrices, CholeskyOp, DetOp, LuOp, SlogdetOp>(context);
  attachRule<batchSystems<LuSolveOp>>(context);
  attachRule<batchSystems<SolveTriangularOp>>(context);
  attachRule<batchAttention<AttentionOp>>(context);
  attachRule<batchAttention<AttentionAdjointOp>>(context);
}
