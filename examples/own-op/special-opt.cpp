//===- special-opt.cpp - nn-mlir's passes, with ops of our own ------------===//

#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Interfaces/BatchingRule.h"
#include "nn/Interfaces/CompositeOpInterface.h"
#include "nn/Interfaces/DerivativeRules.h"
#include "nn/Pipelines/Registration.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/InliningUtils.h"

#include "SpecialDialect.h.inc"
#define GET_OP_CLASSES
#include "SpecialOps.h.inc"

#include "SpecialDialect.cpp.inc"
#define GET_OP_CLASSES
#include "SpecialOps.cpp.inc"

using namespace mlir;
using nn::Expr;
using special::LambertWOp;
using special::LogSumExpOp;

/// The op's lowering: Newton's method on w - x exp(-w).
SmallVector<Value> LambertWOp::expand(ImplicitLocOpBuilder &builder) {
  Expr x(builder, getX());
  Expr w = log(1 + x);
  for (int step = 0; step < 6; ++step) {
    Expr ratio = x * exp(-w);
    w = ratio * (1 + w) / (1 + ratio);
  }
  return {w};
}

/// The rule, for both modes: dw/dx = 1 / (x + exp(w)). It uses the op's result,
/// so no derivative of any order goes through the iteration.
Value LambertWOp::applyPartial(ImplicitLocOpBuilder &builder,
                               unsigned /*result*/, unsigned /*operand*/,
                               Value change) {
  Expr x(builder, getX()), w(builder, getW());
  return Expr(builder, change) / (x + exp(w));
}

SmallVector<Value> LogSumExpOp::expand(ImplicitLocOpBuilder &builder) {
  Expr x(builder, getX());
  int64_t last = x.getRank() - 1;
  Expr largest = stopGradient(reduceMax(x, last));
  return {largest + log(sum(exp(x - broadcastAlong(largest, x, last)), last))};
}

/// Under `nn.vmap` the lanes are one more leading axis, so the op stays whole.
/// Without this rule its expansion would be batched.
LogicalResult LogSumExpOp::batch(ImplicitLocOpBuilder &builder,
                                 nn::Batch &batch) {
  Expr x(builder, batch.getBatched(getX()));
  RankedTensorType type = x.getTensorType();
  batch.setBatched(getY(), x.create<LogSumExpOp>(
                               type.clone(type.getShape().drop_back()), x));
  return success();
}

namespace {
/// Without this, a function that holds the op cannot be inlined.
struct AlwaysInline final : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};
} // namespace

void special::SpecialDialect::initialize() {
  addOperations<LambertWOp, LogSumExpOp>();
  addInterfaces<AlwaysInline>();
}

int main(int argc, char **argv) {
  DialectRegistry registry;
  nn::registerDialects(registry);
  nn::registerPasses();
  registry.insert<special::SpecialDialect>();
  return asMainReturnCode(MlirOptMain(argc, argv, "special-opt\n", registry));
}
