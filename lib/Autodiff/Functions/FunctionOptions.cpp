//===- FunctionOptions.cpp - Pass options that name arguments -------------===//

#include "FunctionOptions.h"

using namespace mlir;
using namespace mlir::nn;

FailureOr<FunctionOptions>
FunctionOptions::find(ModuleOp module, StringRef function, StringRef action) {
  FunctionOptions options(module.lookupSymbol<func::FuncOp>(function), action);
  if (!options.function)
    return emitError(module.getLoc())
           << "cannot " << action << " @" << function << ": no such function";
  if (!options.function.getBody().hasOneBlock())
    return options.refuse() << "its body must be one block";
  return options;
}

InFlightDiagnostic FunctionOptions::refuse() {
  return emitError(function.getLoc())
         << "cannot " << action << " @" << function.getName() << ": ";
}

FailureOr<BitVector> FunctionOptions::read(ArrayRef<int64_t> positions,
                                           StringRef kind, unsigned count) {
  BitVector isListed(count);
  for (int64_t position : positions) {
    if (position < 0 || position >= count)
      return refuse() << "there is no " << kind << " " << position
                      << ", as it has " << count;
    if (isListed.test(position))
      return refuse() << kind << " " << position << " is listed more than once";
    isListed.set(position);
  }
  return isListed;
}

SmallVector<Value> nn::pick(ValueRange values, const BitVector &positions) {
  return llvm::map_to_vector(positions.set_bits(), [&](unsigned position) {
    return values[position];
  });
}

FailureOr<KeptArguments> KeptArguments::read(FunctionOptions &options,
                                             ArrayRef<int64_t> volatiles,
                                             ArrayRef<int64_t> transients) {
  FailureOr<BitVector> others = options.readArguments(
      llvm::to_vector(llvm::concat<const int64_t>(volatiles, transients)));
  if (failed(others))
    return failure();
  ValueRange arguments = options.getFunction().getArguments();
  return KeptArguments{pick(arguments, others->flip()),
                       pick(arguments, *options.readArguments(volatiles))};
}
