//===- AddGradPass.cpp - The nn-add-grad pass -----------------------------===//

#include "nn/Autodiff/Passes.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::nn {
#define GEN_PASS_DEF_ADDGRADPASS
#include "nn/Autodiff/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static bool isFloatLike(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    type = tensor.getElementType();
  return isa<FloatType>(type);
}

static InFlightDiagnostic emitRefusal(func::FuncOp function) {
  return emitError(function.getLoc())
         << "cannot add a gradient of @" << function.getName() << ": ";
}

static LogicalResult checkLoss(func::FuncOp function) {
  if (function.getNumResults() == 0)
    return emitRefusal(function) << "it has no results";
  Type type = function.getResultTypes().front();
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!isFloatLike(type) || (tensor && tensor.getRank() != 0))
    return emitRefusal(function) << "its first result is " << type
                                 << ", but must be a float of rank 0";
  return success();
}

static LogicalResult checkPositions(func::FuncOp function,
                                    ArrayRef<int64_t> positions) {
  if (positions.empty())
    return emitRefusal(function) << "it has no float arguments";
  ArrayRef<Type> types = function.getArgumentTypes();
  for (int64_t position : positions) {
    if (position < 0 || position >= std::ssize(types))
      return emitRefusal(function) << "wrt names argument " << position
                                   << ", but it has " << types.size();
    if (!isFloatLike(types[position]))
      return emitRefusal(function)
             << "argument " << position << " is " << types[position]
             << ", but must be a float or a ranked tensor of floats";
    if (llvm::count(positions, position) > 1)
      return emitRefusal(function)
             << "wrt names argument " << position << " more than once";
  }
  return success();
}

static void addGradFunction(func::FuncOp function, StringRef name,
                            ArrayRef<int64_t> positions) {
  ImplicitLocOpBuilder builder(function.getLoc(), function.getContext());
  builder.setInsertionPointAfter(function);
  SmallVector<Type> resultTypes(function.getResultTypes());
  for (int64_t position : positions)
    resultTypes.push_back(function.getArgumentTypes()[position]);
  auto wrapper = func::FuncOp::create(
      builder, name,
      builder.getFunctionType(function.getArgumentTypes(), resultTypes));
  // Inputs and outputs keep the names that they are bound by.
  if (ArrayAttr attributes = function.getAllArgAttrs())
    wrapper.setAllArgAttrs(attributes);
  for (unsigned result : llvm::seq(function.getNumResults()))
    wrapper.setResultAttrs(result, function.getResultAttrs(result));

  builder.setInsertionPointToStart(wrapper.addEntryBlock());
  SmallVector<Value> operands(wrapper.getArguments());
  auto grad = GradOp::create(
      builder, function.getResultTypes(),
      llvm::map_to_vector(positions, [&](int64_t i) { return operands[i]; }));
  func::ReturnOp::create(builder, grad.getResults());

  builder.setInsertionPointToStart(grad.getBody());
  for (auto [position, binding] :
       llvm::zip_equal(positions, grad.getBody()->getArguments()))
    operands[position] = binding;
  YieldOp::create(
      builder, func::CallOp::create(builder, function, operands).getResults());
}

namespace {

struct AddGrad : nn::impl::AddGradPassBase<AddGrad> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(addGrad(getOperation())))
      signalPassFailure();
  }

  LogicalResult addGrad(ModuleOp module) {
    if (func.empty())
      return emitError(module.getLoc(), "nn-add-grad needs func=NAME");
    auto function = module.lookupSymbol<func::FuncOp>(func);
    if (!function)
      return emitError(module.getLoc())
             << "cannot add a gradient of @" << func << ": no such function";
    std::string name = func + "_grad";
    if (module.lookupSymbol(name))
      return emitRefusal(function) << "@" << name << " already exists";

    SmallVector<int64_t> positions(wrt.begin(), wrt.end());
    if (wrt.empty())
      for (auto [position, type] : llvm::enumerate(function.getArgumentTypes()))
        if (isFloatLike(type))
          positions.push_back(static_cast<int64_t>(position));
    if (failed(checkLoss(function)) ||
        failed(checkPositions(function, positions)))
      return failure();
    addGradFunction(function, name, positions);
    return success();
  }
};

} // namespace
