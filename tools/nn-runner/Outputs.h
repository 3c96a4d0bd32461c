//===- Outputs.h - Where results go -----------------------------*- C++ -*-===//

#ifndef NN_TOOLS_NN_RUNNER_OUTPUTS_H
#define NN_TOOLS_NN_RUNNER_OUTPUTS_H

#include "Runner.h"
#include "nn/Execution/Compile/Signature.h"
#include "nn/Execution/Files.h"
#include "nn/Execution/Run/Call.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace mlir::nn::runner {

/// The `--output` files of a function's results.
class Outputs {
public:
  /// Matches the files to the results, and checks that they can be written.
  static llvm::Expected<Outputs> open(const RunnerOptions &options,
                                      const Signature &function);

  /// Writes the files and `others`: all of them, or none.
  llvm::Error write(ArrayRef<HostTensor> results,
                    ArrayRef<FileToWrite> others = {}) const;

  /// Also prints the results that are not null, if there is no `--output`.
  llvm::Error writeOrPrint(ArrayRef<HostTensor> results,
                           ArrayRef<FileToWrite> others = {}) const;

private:
  const RunnerOptions *options = nullptr;
  const Signature *function = nullptr;
  /// One for each result; empty if it is not wanted.
  std::vector<std::string> paths;
};

/// Returns the `nn.name` of a result, or else "result 2".
std::string getLabel(const Parameter &result);

} // namespace mlir::nn::runner

#endif // NN_TOOLS_NN_RUNNER_OUTPUTS_H
