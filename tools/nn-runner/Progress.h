//===- Progress.h - Shows how training goes ---------------------*- C++ -*-===//

#ifndef NN_TOOLS_NN_RUNNER_PROGRESS_H
#define NN_TOOLS_NN_RUNNER_PROGRESS_H

#include "Job.h"
#include "nn/Execution/Compile/Signature.h"
#include "nn/Execution/Tensors/HostTensor.h"

#include <cstdint>
#include <string>
#include <vector>

namespace mlir::nn::runner {

/// Writes a line to standard error at a fixed interval of steps. On a terminal,
/// the line to come is redrawn as it forms.
class Progress {
public:
  /// Shows the scalar results of `step` that do not feed the next step.
  Progress(const Signature &step, uint64_t stepCount, uint64_t interval,
           bool isSimulated);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress();

  bool shows(const Parameter &result) const;
  /// Reads only the results that it shows.
  void recordStep(ArrayRef<HostTensor> results);

private:
  /// A float is shown as its mean since the last line, an integer as it is now.
  struct Metric {
    size_t resultIndex;
    std::string label;
    double sum = 0;
  };

  std::string formatLine(ArrayRef<HostTensor> results) const;
  void draw(const std::string &line, bool isFinal);

  std::vector<Metric> metrics;
  uint64_t stepCount, interval;
  bool isSimulated;
  uint64_t stepsDone = 0, stepsSinceLine = 0;
  Stopwatch sinceStart, sinceLine, sinceDraw;
  /// 0 if standard error is not a terminal that can redraw a line.
  unsigned terminalWidth;
  bool hasDraft = false;
};

} // namespace mlir::nn::runner

#endif // NN_TOOLS_NN_RUNNER_PROGRESS_H
