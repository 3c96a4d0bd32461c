//===- AddGradPass.cpp - The nn-add-grad pass -----------------------------===//

#include "nn/Autodiff/Passes.h"

#include "DerivativeRequest.h"
#include "nn/Dialect/NNOps.h"

namespace mlir::nn {
#define GEN_PASS_DEF_ADDGRADPASS
#include "nn/Autodiff/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static LogicalResult addGrad(DerivativeRequest &request) {
  Type type = request.getFirstResultType();
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!isFloatLike(type) || (tensor && tensor.getRank() != 0))
    return request.refuse() << "its first result is " << type
                            << ", but must be a float of rank 0";
  request.addFunction([&](ImplicitLocOpBuilder &builder, ValueRange chosen,
                          DerivativeRequest::Call call) -> SmallVector<Value> {
    auto grad = GradOp::create(builder, request.getResultTypes(), chosen);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(grad.getBody());
    YieldOp::create(builder, call(grad.getBody()->getArguments()));
    return grad.getResults();
  });
  return success();
}

namespace {

struct AddGrad : nn::impl::AddGradPassBase<AddGrad> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<DerivativeRequest> request =
        DerivativeRequest::read(getOperation(), func, wrt, "grad", "gradient");
    if (failed(request) || failed(addGrad(*request)))
      signalPassFailure();
  }
};

} // namespace
