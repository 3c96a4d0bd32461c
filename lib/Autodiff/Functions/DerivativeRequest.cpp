//===- DerivativeRequest.cpp - Which derivative a pass is to add ----------===//

#include "DerivativeRequest.h"

using namespace mlir;
using namespace mlir::nn;

bool nn::isFloatLike(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    type = tensor.getElementType();
  return isa<FloatType>(type);
}

InFlightDiagnostic DerivativeRequest::refuse() {
  return emitError(function.getLoc())
         << "cannot add a " << noun << " of @" << function.getName() << ": ";
}

LogicalResult DerivativeRequest::checkPositions() {
  if (positions.empty())
    return refuse() << "it has no float arguments";
  ArrayRef<Type> types = function.getArgumentTypes();
  for (int64_t position : positions) {
    if (position < 0 || position >= std::ssize(types))
      return refuse() << "wrt names argument " << position << ", but it has "
                      << types.size();
    if (!isFloatLike(types[position]))
      return refuse() << "argument " << position << " is " << types[position]
                      << ", but must be a float or a ranked tensor of floats";
    if (llvm::count(positions, position) > 1)
      return refuse() << "wrt names argument " << position << " more than once";
  }
  return success();
}

FailureOr<DerivativeRequest> DerivativeRequest::read(ModuleOp module,
                                                     StringRef function,
                                                     ArrayRef<int64_t> wrt,
                                                     StringRef suffix,
                                                     StringRef noun) {
  if (function.empty())
    return emitError(module.getLoc())
           << "nn-add-" << suffix << " needs func=NAME";
  DerivativeRequest request(module.lookupSymbol<func::FuncOp>(function),
                            (function + "_" + suffix).str(), noun);
  if (!request.function)
    return emitError(module.getLoc()) << "cannot add a " << noun << " of @"
                                      << function << ": no such function";
  if (module.lookupSymbol(request.name))
    return request.refuse() << "@" << request.name << " already exists";
  if (request.function.getNumResults() == 0)
    return request.refuse() << "it has no results";

  request.positions.assign(wrt.begin(), wrt.end());
  if (wrt.empty())
    for (auto [position, type] :
         llvm::enumerate(request.function.getArgumentTypes()))
      if (isFloatLike(type))
        request.positions.push_back(static_cast<int64_t>(position));
  if (failed(request.checkPositions()))
    return failure();
  return request;
}

void DerivativeRequest::addFunction(
    function_ref<SmallVector<Value>(ImplicitLocOpBuilder &, ValueRange, Call)>
        build) {
  ImplicitLocOpBuilder builder(function.getLoc(), function.getContext());
  builder.setInsertionPointAfter(function);
  auto wrapper =
      func::FuncOp::create(builder, name, function.getFunctionType());
  builder.setInsertionPointToStart(wrapper.addEntryBlock());
  auto call = [&](ValueRange chosen) -> SmallVector<Value> {
    SmallVector<Value> operands(wrapper.getArguments());
    for (auto [position, value] : llvm::zip_equal(positions, chosen))
      operands[position] = value;
    return func::CallOp::create(builder, function, operands).getResults();
  };
  SmallVector<Value> results =
      build(builder,
            llvm::map_to_vector(positions,
                                [&](int64_t position) -> Value {
                                  return wrapper.getArgument(position);
                                }),
            call);
  func::ReturnOp::create(builder, results);
  wrapper.setFunctionType(builder.getFunctionType(
      function.getArgumentTypes(), TypeRange(ValueRange(results))));

  // Inputs and outputs keep the names that they are bound by.
  if (ArrayAttr attributes = function.getAllArgAttrs())
    wrapper.setAllArgAttrs(attributes);
  for (unsigned result : llvm::seq(function.getNumResults()))
    wrapper.setResultAttrs(result, function.getResultAttrs(result));
}
