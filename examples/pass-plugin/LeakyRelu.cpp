//===- LeakyRelu.cpp - A pass that nn-opt loads ---------------------------===//

#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;

namespace {
struct LeakyRelu : PassWrapper<LeakyRelu, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LeakyRelu)

  StringRef getArgument() const override { return "leaky-relu"; }
  StringRef getDescription() const override {
    return "Give each ReLU a slope of 1/8 below zero";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect>();
  }

  void runOnOperation() override {
    getOperation()->walk([](nn::ReluOp op) {
      ImplicitLocOpBuilder builder(op.getLoc(), op);
      nn::Expr x(builder, op.getOperand());
      op.replaceAllUsesWith(select(x > 0, x, x / 8).getValue());
      op.erase();
    });
  }
};
} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "leaky", "1",
          [] { PassRegistration<LeakyRelu>(); }};
}
