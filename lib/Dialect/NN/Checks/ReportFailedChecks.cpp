//===- ReportFailedChecks.cpp - Rejects what can only fail ----------------===//

#include "nn/Dialect/NN/Checks/Passes.h"
#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::nn {
#define GEN_PASS_DEF_REPORTFAILEDCHECKSPASS
#include "nn/Dialect/NN/Checks/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static LogicalResult reportFirstFailure(func::FuncOp function) {
  // Nothing may ever call a private function, or enter a nested block.
  if (!function.isPublic() || function.isExternal())
    return success();
  for (AssertOp check : function.front().getOps<AssertOp>()) {
    if (!matchPattern(check.getCondition(), m_Zero()))
      continue;
    auto known = llvm::map_to_vector(check.getValues(), [](Value value) {
      return getConstantIntValue(value).value_or(ShapedType::kDynamic);
    });
    return emitError(check.getLoc(), fillMessage(check.getMessage(), known));
  }
  return success();
}

namespace {
struct ReportFailedChecksPass final
    : nn::impl::ReportFailedChecksPassBase<ReportFailedChecksPass> {
  void runOnOperation() final {
    getOperation()->walk([&](func::FuncOp function) {
      if (failed(reportFirstFailure(function)))
        signalPassFailure();
    });
  }
};
} // namespace
