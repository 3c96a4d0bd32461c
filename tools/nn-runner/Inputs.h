//===- Inputs.h - Tensors for arguments -------------------------*- C++ -*-===//

#ifndef NN_TOOLS_NN_RUNNER_INPUTS_H
#define NN_TOOLS_NN_RUNNER_INPUTS_H

#include "Binding.h"
#include "Runner.h"
#include "nn/Execution/Compile/Signature.h"
#include "nn/Execution/Run/Call.h"
#include "nn/Execution/Tensors/StateFiles.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace mlir::nn::runner {

/// What `--input` and `--load` provide.
class Inputs {
public:
  /// `functions` are those whose arguments the inputs may name.
  static llvm::Expected<Inputs> open(const RunnerOptions &options,
                                     ArrayRef<const Signature *> functions);

  /// Whether an `--input` has this name.
  bool isGiven(StringRef name) const { return findNamed(name) != nullptr; }

  /// The entries of the `--load` file, as they were read.
  const NamedTensors &getLoaded() const { return loaded.tensors; }
  const StateFile &getLoadedFile() const { return loaded; }

  /// Returns a tensor for each of `arguments`: the `--input` of its name, or
  /// else the loaded entry of its name, or else the next positional `--input`.
  /// Only the last `optionalCount` may be left without, and are then null.
  llvm::Expected<Tensors> bind(ArrayRef<const Parameter *> arguments,
                               size_t optionalCount = 0) const;
  llvm::Expected<Tensors> bind(const Signature &function) const;

private:
  explicit Inputs(const RunnerOptions &options) : options(&options) {}

  const Binding *findNamed(StringRef name) const;
  llvm::Expected<HostTensor> readArray(StringRef path) const;
  llvm::Expected<HostTensor> read(StringRef source,
                                  const Parameter &argument) const;
  llvm::Expected<HostTensor> conform(const HostTensor &tensor,
                                     const Twine &origin,
                                     const Parameter &argument) const;

  const RunnerOptions *options;
  std::vector<Binding> bindings;
  StateFile loaded;
  /// What came from pipes, which cannot be read again for the next function.
  mutable NamedTensors piped;
};

/// Returns the address of each element of a container.
template <typename Range>
auto addressesOf(const Range &range) {
  return llvm::to_vector(llvm::make_pointer_range(range));
}

} // namespace mlir::nn::runner

#endif // NN_TOOLS_NN_RUNNER_INPUTS_H
