//===- DerivativeRequest.h - Which derivative a pass is to add --*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_FUNCTIONS_DERIVATIVEREQUEST_H
#define NN_LIB_AUTODIFF_FUNCTIONS_DERIVATIVEREQUEST_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <string>

namespace mlir::nn {

/// A function, and the arguments to differentiate it in.
class DerivativeRequest {
public:
  /// Reads the options of `--nn-add-SUFFIX`. `noun` is what errors call the
  /// derivative.
  static FailureOr<DerivativeRequest> read(ModuleOp module, StringRef function,
                                           ArrayRef<int64_t> wrt,
                                           StringRef suffix, StringRef noun);

  /// Starts an error that says the derivative cannot be added.
  InFlightDiagnostic refuse();

  Type getFirstResultType() { return function.getResultTypes().front(); }
  TypeRange getResultTypes() { return function.getResultTypes(); }

  /// Calls the function, with these values for the chosen arguments.
  using Call = function_ref<SmallVector<Value>(ValueRange chosen)>;

  /// Adds `@function_SUFFIX`, which returns what `build` gives: the function's
  /// results, and then derivatives. The call uses that same builder.
  void addFunction(function_ref<SmallVector<Value>(ImplicitLocOpBuilder &,
                                                   ValueRange chosen, Call)>
                       build);

private:
  DerivativeRequest(func::FuncOp function, std::string name, StringRef noun)
      : function(function), name(std::move(name)), noun(noun) {}
  LogicalResult checkPositions();

  func::FuncOp function;
  std::string name;
  StringRef noun;
  SmallVector<int64_t> positions;
};

/// Whether `type` is a float, or a ranked tensor of floats.
bool isFloatLike(Type type);

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_FUNCTIONS_DERIVATIVEREQUEST_H
