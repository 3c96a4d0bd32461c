//===- FunctionOptions.h - Pass options that name arguments -----*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_FUNCTIONS_FUNCTIONOPTIONS_H
#define NN_LIB_AUTODIFF_FUNCTIONS_FUNCTIONOPTIONS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/BitVector.h"

namespace mlir::nn {

/// Reads the options of a pass about one function. Each failure has an error
/// that starts with "cannot `action` @function".
class FunctionOptions {
public:
  /// `function` must have one block.
  static FailureOr<FunctionOptions> find(ModuleOp module, StringRef function,
                                         StringRef action);

  func::FuncOp getFunction() const { return function; }
  InFlightDiagnostic refuse();

  FailureOr<BitVector> readArguments(ArrayRef<int64_t> positions) {
    return read(positions, "argument", function.getNumArguments());
  }
  FailureOr<BitVector> readResults(ArrayRef<int64_t> positions) {
    return read(positions, "result", function.getNumResults());
  }

private:
  FunctionOptions(func::FuncOp function, StringRef action)
      : function(function), action(action) {}

  FailureOr<BitVector> read(ArrayRef<int64_t> positions, StringRef kind,
                            unsigned count);

  func::FuncOp function;
  StringRef action;
};

/// The `values` at the positions that are set.
SmallVector<Value> pick(ValueRange values, const BitVector &positions);

/// The arguments that a backward pass still has.
struct KeptArguments {
  static FailureOr<KeptArguments> read(FunctionOptions &options,
                                       ArrayRef<int64_t> volatiles,
                                       ArrayRef<int64_t> transients);

  SmallVector<Value> constants, volatiles;
};

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_FUNCTIONS_FUNCTIONOPTIONS_H
