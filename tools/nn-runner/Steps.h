//===- Steps.h - The loop of a training run ---------------------*- C++ -*-===//

#ifndef NN_TOOLS_NN_RUNNER_STEPS_H
#define NN_TOOLS_NN_RUNNER_STEPS_H

#include "Job.h"

#include <functional>

namespace mlir::nn::runner {

struct StepLoop {
  /// Takes `--steps` steps from `arguments`, which it overwrites. Returns the
  /// last step's results. It stops at a state that has diverged, and never
  /// saves one. With `--save`, a signal or a failure saves the last whole step.
  llvm::Expected<Tensors> run(Tensors arguments) const;

  const Job &job;
  const Signature &step;
  Call::Entry entry;
  Profile &profile;
  /// Whether a result is a part of the state.
  std::function<bool(const Parameter &)> isState;
  /// Writes the state among a step's results to the `--save` file.
  std::function<llvm::Error(ArrayRef<HostTensor>)> save;
};

} // namespace mlir::nn::runner

#endif // NN_TOOLS_NN_RUNNER_STEPS_H
