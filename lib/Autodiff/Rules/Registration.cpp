//===- Registration.cpp - Attaches every rule -----------------------------===//

#include "nn/Autodiff/Rules.h"

#include "../Linalg/LinalgRules.h"
#include "RuleSet.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

void nn::registerDerivativeRules(DialectRegistry &registry) {
  registerLinalgRules(registry);
  registry.addExtension(+[](MLIRContext *context, arith::ArithDialect *) {
    addArithRules(RuleSet(*context));
  });
  registry.addExtension(+[](MLIRContext *context, math::MathDialect *) {
    addMathRules(RuleSet(*context));
  });
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    addTensorRules(RuleSet(*context));
  });
  registry.addExtension(+[](MLIRContext *context, NNDialect *) {
    RuleSet rules(*context);
    rules.zero<StopGradientOp>();
    addActivationRules(rules);
    addAttentionRules(rules);
    addConvolutionRules(rules);
    addFourierRules(rules);
    addMatrixRules(rules);
    addMovementRules(rules);
    addNormalizationRules(rules);
    addPoolingRules(rules);
    addReductionRules(rules);
    addSamplingRules(rules);
  });
}
