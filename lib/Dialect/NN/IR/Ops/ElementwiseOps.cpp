//===- ElementwiseOps.cpp - Ops whose result is like their input ----------===//

#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::nn;

static LogicalResult describeElementwise(ShapeRule &rule, Value input) {
  return isa<TensorType>(input.getType()) ? rule.addResultLike(input)
                                          : success();
}

LogicalResult ReluOp::describeShapes(ShapeRule &rule) {
  return describeElementwise(rule, getInput());
}

LogicalResult SigmoidOp::describeShapes(ShapeRule &rule) {
  return describeElementwise(rule, getInput());
}

LogicalResult GeluOp::describeShapes(ShapeRule &rule) {
  return describeElementwise(rule, getInput());
}

LogicalResult SoftplusOp::describeShapes(ShapeRule &rule) {
  return describeElementwise(rule, getInput());
}

LogicalResult LgammaOp::describeShapes(ShapeRule &rule) {
  return describeElementwise(rule, getInput());
}

LogicalResult PolygammaOp::describeShapes(ShapeRule &rule) {
  if (getOrder() < 0 || getOrder() > 100)
    return emitOpError() << "order is " << getOrder()
                         << ", but must lie in [0, 100]";
  return describeElementwise(rule, getInput());
}

LogicalResult ErfinvOp::describeShapes(ShapeRule &rule) {
  return describeElementwise(rule, getInput());
}

LogicalResult BarrierOp::describeShapes(ShapeRule &rule) {
  return describeElementwise(rule, getInput());
}

LogicalResult StopGradientOp::describeShapes(ShapeRule &rule) {
  return describeElementwise(rule, getInput());
}

OpFoldResult StopGradientOp::fold(FoldAdaptor) {
  // Not `adaptor.getInput()`: an analysis may know that a binding of `nn.grad`
  // is constant, and it is active all the same.
  if (getInput().getDefiningOp<StopGradientOp>() ||
      matchPattern(getInput(), m_Constant()))
    return getInput();
  return {};
}
