//===- Progress.cpp - Shows how training goes -----------------------------===//

#include "Progress.h"

#include "Outputs.h"
#include "nn/Execution/Tensors/Printing.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/raw_ostream.h"

#include <sys/ioctl.h>
#include <unistd.h>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::runner;

static constexpr uint64_t defaultLineCount = 20;
static constexpr double secondsBetweenDraws = 0.1;

static unsigned getTerminalWidth() {
  winsize size{};
  if (!llvm::sys::Process::StandardErrHasColors() ||
      ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0)
    return 0;
  return size.ws_col;
}

Progress::Progress(const Signature &step, uint64_t stepCount, uint64_t interval,
                   bool isSimulated)
    : stepCount(stepCount),
      interval(interval ? interval
                        : llvm::divideCeil(stepCount, defaultLineCount)),
      isSimulated(isSimulated), terminalWidth(getTerminalWidth()) {
  for (const Parameter &result : step.results)
    if (result.spec.shape.empty() && !step.findArgument(result.name))
      metrics.push_back({result.position, getLabel(result)});
}

Progress::~Progress() {
  // An error message may follow.
  if (hasDraft)
    llvm::errs() << '\n';
}

std::string Progress::formatLine(ArrayRef<HostTensor> results) const {
  std::string total = std::to_string(stepCount),
              done = std::to_string(stepsDone);
  std::string line = "step " + std::string(total.size() - done.size(), ' ') +
                     done + "/" + total;
  auto steps = static_cast<double>(stepsSinceLine);
  for (const Metric &metric : metrics) {
    const HostTensor &value = results[metric.resultIndex];
    constexpr unsigned digits = 4;
    line += llvm::formatv("  {0} {1,-7}", metric.label,
                          value.getElementType().isFloat()
                              ? formatFloat(metric.sum / steps, digits)
                              : formatElement(value, 0, digits));
  }
  return line + llvm::formatv("  {0:f2} ms/step  {1:f1} s{2}",
                              1e3 * sinceLine.getSeconds() / steps,
                              sinceStart.getSeconds(),
                              isSimulated ? " (simulated)" : "")
                    .str();
}

void Progress::draw(const std::string &line, bool isFinal) {
  // A draft that wrapped could not be erased.
  llvm::errs() << (hasDraft ? "\r\033[K" : "") +
                      (isFinal ? line + "\n"
                               : line.substr(0, terminalWidth - 1));
  hasDraft = !isFinal;
  sinceDraw = {};
}

bool Progress::shows(const Parameter &result) const {
  return llvm::any_of(metrics, [&](const Metric &metric) {
    return metric.resultIndex == result.position;
  });
}

void Progress::recordStep(ArrayRef<HostTensor> results) {
  ++stepsDone;
  ++stepsSinceLine;
  for (Metric &metric : metrics)
    metric.sum += static_cast<double>(results[metric.resultIndex].get(0));

  if (stepsSinceLine == interval || stepsDone == stepCount) {
    draw(formatLine(results), /*isFinal=*/true);
    for (Metric &metric : metrics)
      metric.sum = 0;
    stepsSinceLine = 0;
    sinceLine = {};
  } else if (terminalWidth && sinceDraw.getSeconds() >= secondsBetweenDraws) {
    draw(formatLine(results), /*isFinal=*/false);
  }
}
