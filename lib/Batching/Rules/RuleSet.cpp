//===- RuleSet.cpp - What batching rules share ----------------------------===//

#include "RuleSet.h"

#include "nn/Batching/Rules.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::nn;

RankedTensorType Lanes::typeOf(Value value) const {
  auto type = cast<RankedTensorType>(value.getType());
  return RankedTensorType::Builder(type).insertDim(
      decomposeMixedValues(count()).first.front(), 0);
}

Operation *Lanes::copy(Operation *op,
                       function_ref<bool(OpOperand &)> takesLanes) const {
  SmallVector<Value> operands =
      llvm::map_to_vector(op->getOpOperands(), [&](OpOperand &operand) {
        return takesLanes(operand) ? batch.getBatched(operand.get())
                                   : batch.get(operand.get());
      });
  Operation *batched = builder.clone(*op);
  batched->setOperands(operands);
  for (OpResult result : batched->getResults())
    result.setType(typeOf(result));
  return batched;
}

Expr Lanes::merge(Value value, int64_t axis) const {
  return axis == 0 ? Expr(builder, batch.getMerged(value))
                   : mergeLanes((*this)(value), axis);
}

void Lanes::split(OpResult result, Value merged, int64_t axis) const {
  if (axis == 0)
    batch.setMerged(result, merged);
  else
    batch.setBatched(
        result, splitLanes({builder, merged}, axis, *batch.getShape(result)));
}

Operation *nn::foldLanes(Operation *op, Lanes lanes, const Folding &folding) {
  auto axisOf = [&](size_t operand) {
    return operand < folding.operandAxes.size() ? folding.operandAxes[operand]
                                                : Folding::none;
  };
  for (auto [position, operand] : llvm::enumerate(op->getOperands()))
    if (axisOf(position) == Folding::none && lanes.vary(operand))
      return nullptr;

  SmallVector<Value> operands;
  for (auto [position, operand] : llvm::enumerate(op->getOperands()))
    if (axisOf(position) != Folding::none)
      operands.push_back(lanes.merge(operand, axisOf(position)));
    else if (!folding.listsSizes || !operand.getType().isIndex())
      operands.push_back(lanes.get(operand));
  SmallVector<Type> types;
  for (auto [result, axis] :
       llvm::zip_equal(op->getResults(), folding.resultAxes)) {
    Shape merged =
        mergeShape(lanes.builder, *lanes.batch.getShape(result), axis);
    types.push_back(tensorTypeOf(merged, getElementTypeOrSelf(result)));
    if (folding.listsSizes)
      operands.append(dynamicSizes(merged));
  }

  Operation *folded = lanes.builder.clone(*op);
  folded->setOperands(operands);
  for (auto [result, merged, type, axis] : llvm::zip_equal(
           op->getResults(), folded->getResults(), types, folding.resultAxes)) {
    merged.setType(type);
    lanes.split(result, merged, axis);
  }
  return folded;
}

Expr nn::batchReshape(Operation *op, Lanes lanes) {
  FailureOr<Shape> shape = lanes.batch.getShape(op->getResult(0));
  return succeeded(shape) ? reshape(lanes(op->getOperand(0)), *shape) : Expr();
}

void nn::registerBatchingRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, NNDialect *) {
    attachAxisRules(*context);
    attachCheckRules(*context);
    attachContractionRules(*context);
    attachImageRules(*context);
    attachMatrixRules(*context);
  });
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    attachSliceRules(*context);
    attachTensorRules(*context);
  });
  registry.addExtension(+[](MLIRContext *context, linalg::LinalgDialect *) {
    attachLinalgRules(*context);
  });
}
