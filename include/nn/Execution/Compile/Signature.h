//===- Signature.h - What a function takes and returns ----------*- C++ -*-===//

#ifndef NN_EXECUTION_COMPILE_SIGNATURE_H
#define NN_EXECUTION_COMPILE_SIGNATURE_H

#include "mlir/IR/BuiltinOps.h"
#include "nn/Execution/Tensors/HostTensor.h"
#include "llvm/Support/Error.h"

#include <cstddef>
#include <string>
#include <vector>

namespace mlir::nn {

/// An argument or a result.
struct Parameter {
  /// Among the function's arguments, or among its results.
  size_t position = 0;
  /// A scalar is a tensor of rank 0 here.
  TensorSpec spec;
  /// The type as the program spells it.
  std::string type;
  /// The `nn.name`, or empty.
  std::string name;
  /// For messages: "argument 1 ('w') of @main".
  std::string description;

  /// Whether a tensor can have both this type and `other`.
  bool isCompatibleWith(const TensorSpec &other) const;
};

/// Checks that a tensor of `spec` can be passed for `parameter`. The error
/// needs a subject.
llvm::Error checkType(const TensorSpec &spec, const Parameter &parameter);

/// The types of a function that the host may call. It outlives the module.
struct Signature {
  /// Describes the function `name`, or explains why it cannot be called.
  static llvm::Expected<Signature> lookup(ModuleOp module, StringRef name);

  /// These return null if nothing has that `nn.name`.
  const Parameter *findArgument(StringRef name) const;
  const Parameter *findResult(StringRef name) const;

  std::string name;
  std::vector<Parameter> arguments;
  std::vector<Parameter> results;
};

} // namespace mlir::nn

#endif // NN_EXECUTION_COMPILE_SIGNATURE_H
