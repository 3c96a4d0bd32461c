//===- Job.h - One use of nn-runner -----------------------------*- C++ -*-===//

#ifndef NN_TOOLS_NN_RUNNER_JOB_H
#define NN_TOOLS_NN_RUNNER_JOB_H

#include "Emulation.h"
#include "Runner.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Support/Timing.h"
#include "nn/Execution/Compile/Executable.h"
#include "nn/Execution/Compile/Signature.h"
#include "nn/Execution/Run/Call.h"
#include "nn/Execution/Run/Machine.h"
#include "llvm/Support/Error.h"

#include <chrono>
#include <memory>
#include <vector>

namespace mlir::nn::runner {

class Stopwatch {
public:
  double getSeconds() const {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

/// Compiled functions, in this process or in an emulator.
struct Code {
  Call::Entry getEntry(const Signature &function) const;

  Executable executable;
  std::unique_ptr<Emulation> emulation;
};

/// A parsed program and what is to be done with it.
struct Job {
  /// Returns the functions that `--entry` selects.
  llvm::Expected<std::vector<Signature>> lookupEntries() const;

  /// Returns the one function that `--entry` selects, as `flag` needs.
  llvm::Expected<Signature> lookupOnlyEntry(StringRef flag) const;

  /// Uses up the module.
  llvm::Expected<Code> compile(ArrayRef<const Signature *> functions) const;

  /// Runs `call` once, recording it if the flags ask for a profile or a trace.
  llvm::Error run(Call &call, Profile &profile) const {
    if (!options.compile.target.profiles)
      return call.run();
    return profile.record([&] { return call.run(); });
  }

  bool isSimulated() const {
    return options.compile.target.kind == Target::CudaSim;
  }

  const RunnerOptions &options;
  ModuleOp module;
  const Machine &machine;
  TimingScope &timing;
  double parseSeconds;
};

// The four kinds of job. Each checks its inputs and outputs before it compiles.
llvm::Error callEntries(const Job &job);
llvm::Error benchmarkEntry(const Job &job);
llvm::Error checkGradients(const Job &job, const GradientCheckOptions &options);
llvm::Error train(const Job &job);

} // namespace mlir::nn::runner

#endif // NN_TOOLS_NN_RUNNER_JOB_H
