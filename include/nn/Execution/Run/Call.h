//===- Call.h - A compiled function with its tensors ------------*- C++ -*-===//

#ifndef NN_EXECUTION_RUN_CALL_H
#define NN_EXECUTION_RUN_CALL_H

#include "nn/Execution/Compile/Signature.h"
#include "nn/Execution/Run/Machine.h"
#include "nn/Execution/Tensors/HostTensor.h"
#include "nn/Runtime/Abi.h"
#include "nn/Runtime/Buffer.h"
#include "llvm/Support/Error.h"

#include <functional>
#include <type_traits>
#include <vector>

namespace mlir::nn {

using Tensors = std::vector<HostTensor>;

/// A call that is prepared once and may run many times. On an accelerator its
/// tensors stay in place between runs, and cross only when asked to.
class Call {
public:
  using Entry = std::function<std::remove_pointer_t<NnEntry>>;

  /// Whether a result may overwrite the argument that has its name and type.
  enum class Donation { None, ByName };

  /// Checks the arguments and allocates the results. `function` and `machine`
  /// must outlive the call.
  static llvm::Expected<Call> prepare(const Signature &function, Entry entry,
                                      const Machine &machine, Tensors arguments,
                                      Donation donation = Donation::None);

  ArrayRef<HostTensor> getArguments() const { return arguments; }

  /// Whether each run leaves `result` in the argument that has its name.
  bool isInPlace(const Parameter &result) const {
    return donors[result.position] != nullptr;
  }

  /// Gives later runs another value for an argument that is not updated in
  /// place. It may be a result of the last run.
  llvm::Error setArgument(const Parameter &argument, HostTensor value);

  /// Runs the function, overwriting the results of the last run.
  llvm::Error run();

  /// These return results of the last run, before the machine serves another.
  llvm::Expected<HostTensor> getResult(const Parameter &result) const;
  llvm::Expected<Tensors> getResults() const;

  /// Runs on the elements that `getArguments` has now.
  llvm::Expected<Tensors> runForResults();

private:
  llvm::Error addResult(const Parameter &result, Donation donation);
  llvm::Error placeArguments();

  const Signature *function = nullptr;
  Entry entry;
  const Machine *machine = nullptr;
  /// A result of dynamic shape is null: the context lends its memory.
  Tensors arguments, results;
  /// For each result, the argument that it overwrites, or null.
  std::vector<const Parameter *> donors;
  /// The accelerator's copies; null where there is none.
  std::vector<Buffer> deviceArguments, deviceResults;
  /// Null `data` marks an argument that the host has changed since it was
  /// placed.
  std::vector<NnTensor> argumentViews;
  std::vector<NnTensor> resultViews;
};

} // namespace mlir::nn

#endif // NN_EXECUTION_RUN_CALL_H
