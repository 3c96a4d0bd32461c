//===- Runner.h - What nn-runner does ---------------------------*- C++ -*-===//

#ifndef NN_TOOLS_NN_RUNNER_RUNNER_H
#define NN_TOOLS_NN_RUNNER_RUNNER_H

#include "GradientCheck.h"
#include "nn/Execution/Compile/Executable.h"
#include "nn/Execution/Run/GuardPages.h"
#include "nn/Runtime/CudaSim/Counters.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mlir::nn {

/// The command line, which docs/nn-runner.md describes flag by flag.
struct RunnerOptions {
  std::string programPath;
  std::vector<std::string> entries;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// Empty, or as mlir-runner's `--entry-point-result`.
  std::string resultType;
  uint64_t seed = 0;
  /// 0 means one for each processor.
  int threads = 0;
  unsigned printDigits = 6;
  CompileOptions compile;
  /// If not empty, the code runs in this program, and not in this process.
  std::string emulator;
  /// Where the archives are that such code is linked with.
  std::string runtimeDirectory;
  /// Only for the CPU.
  std::optional<GuardedEdge> guardPages;

  std::optional<unsigned> benchmarkCalls;
  sim::Mode counting = sim::Mode::Check;
  bool json = false;
  /// Either needs `compile.target.profiles`.
  bool listsKernels = false;
  std::string tracePath;

  std::optional<GradientCheckOptions> gradientCheck;

  std::optional<uint64_t> steps;
  std::string initFunction;
  std::string evalFunction;
  std::string loadPath;
  std::string savePath;
  /// 0 means only at the end.
  uint64_t saveInterval = 0;
  /// 0 means a twentieth of the run.
  uint64_t progressInterval = 0;
};

/// Parses, compiles and runs a program, and reports any failure.
LogicalResult runProgram(const RunnerOptions &options, MLIRContext &context,
                         TimingScope &timing);

} // namespace mlir::nn

#endif // NN_TOOLS_NN_RUNNER_RUNNER_H
