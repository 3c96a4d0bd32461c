//===- Calls.cpp - Calls functions once, or many times to time them -------===//

#include "CounterReport.h"
#include "Inputs.h"
#include "Job.h"
#include "Outputs.h"
#include "ProfileReport.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Run/Call.h"
#include "nn/Runtime/Context.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <optional>
#include <vector>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::runner;
using llvm::Error;
using llvm::Expected;

namespace {
/// A function whose inputs have been read and whose outputs can be written.
struct BoundFunction {
  Expected<Call> prepare(const Job &job, const Code &code) const {
    return Call::prepare(*function, code.getEntry(*function), job.machine,
                         arguments);
  }

  const Signature *function;
  Tensors arguments;
  Outputs outputs;
};

struct Measurement {
  double getMedian() const {
    size_t count = seconds.size();
    return (seconds[count / 2] + seconds[(count - 1) / 2]) / 2;
  }
  void printJson() const;
  void printText() const;

  double compileSeconds = 0;
  bool isCacheHit = false;
  /// Of each call, sorted.
  std::vector<double> seconds;
  int64_t peakBytes = 0;
  int threads = 0;
  /// Empty for the CPU.
  std::string chip;
  /// The times are then the simulator's, and say nothing about a GPU.
  bool isSimulated = false;
  /// Of the last call.
  std::optional<sim::Counters> counters;
  sim::Mode counting = sim::Mode::Check;
  /// Null unless kernels are to be listed.
  const Profile *profile = nullptr;
};
} // namespace

static Expected<std::vector<BoundFunction>>
bindFunctions(const Job &job, ArrayRef<const Signature *> functions) {
  if (functions.size() > 1 && !job.options.outputs.empty())
    return makeError(
        "--output needs one entry function, but --entry selects {0}",
        functions.size());
  Expected<Inputs> inputs = Inputs::open(job.options, functions);
  if (!inputs)
    return inputs.takeError();
  std::vector<BoundFunction> bound;
  for (const Signature *function : functions) {
    Expected<Tensors> arguments = inputs->bind(*function);
    if (!arguments)
      return arguments.takeError();
    Expected<Outputs> outputs = Outputs::open(job.options, *function);
    if (!outputs)
      return outputs.takeError();
    bound.push_back({function, std::move(*arguments), std::move(*outputs)});
  }
  return bound;
}

Error runner::callEntries(const Job &job) {
  Expected<std::vector<Signature>> functions = job.lookupEntries();
  if (!functions)
    return functions.takeError();
  auto bound = bindFunctions(job, addressesOf(*functions));
  if (!bound)
    return bound.takeError();
  Expected<Code> code = job.compile(addressesOf(*functions));
  if (!code)
    return code.takeError();

  for (const BoundFunction &entry : *bound) {
    if (bound->size() > 1)
      llvm::outs() << '@' << entry.function->name << '\n';
    Expected<Call> call = entry.prepare(job, *code);
    if (!call)
      return call.takeError();
    Expected<Tensors> results = call->runForResults();
    if (!results)
      return results.takeError();
    if (Error error = entry.outputs.writeOrPrint(*results))
      return error;
  }
  return Error::success();
}

void Measurement::printJson() const {
  llvm::json::OStream json(llvm::outs());
  json.object([&] {
    json.attribute("compile_seconds", compileSeconds);
    json.attribute("cache_hit", isCacheHit);
    json.attribute("median_seconds", getMedian());
    json.attribute("min_seconds", seconds.front());
    json.attribute("max_seconds", seconds.back());
    json.attribute("peak_bytes", peakBytes);
    json.attribute("calls", seconds.size());
    if (profile)
      writeProfile(json, *profile);
    if (chip.empty())
      return json.attribute("threads", threads);
    json.attribute("chip", chip);
    json.attribute("simulated", isSimulated);
    if (counters)
      writeCounters(json, *counters, counting);
  });
  llvm::outs() << '\n';
}

void Measurement::printText() const {
  if (counters && counting != sim::Mode::Check)
    return printCounters(llvm::outs(), *counters);
  std::string processor = chip.empty()  ? countOf(threads, "thread")
                          : isSimulated ? "a simulated " + chip
                                        : "an " + chip;
  llvm::outs() << llvm::formatv(
      "compile: {0:f3} s{7}\n"
      "median:  {1:f4} ms (from {2:f4} to {3:f4} in {4} on {5})\n"
      "peak:    {6:n} bytes of temporaries\n",
      compileSeconds, 1e3 * getMedian(), 1e3 * seconds.front(),
      1e3 * seconds.back(), countOf(seconds.size(), "call"), processor,
      peakBytes, isCacheHit ? " (from the cache)" : "");
  if (isSimulated)
    llvm::outs() << "These times are the simulator's, not a GPU's.\n";
  if (profile)
    printProfile(llvm::outs() << '\n', *profile);
}

Error runner::benchmarkEntry(const Job &job) {
  Expected<Signature> function = job.lookupOnlyEntry(
      job.options.listsKernels                   ? "--profile"
      : !job.options.tracePath.empty()           ? "--trace"
      : job.options.counting == sim::Mode::Check ? "--benchmark"
                                                 : "--counters");
  if (!function)
    return function.takeError();
  auto bound = bindFunctions(job, &*function);
  if (!bound)
    return bound.takeError();

  Measurement measurement;
  Stopwatch compilation;
  Expected<Code> code = job.compile(&*function);
  if (!code)
    return code.takeError();
  measurement.compileSeconds = job.parseSeconds + compilation.getSeconds();
  measurement.isCacheHit = code->executable.isFromCache();

  Expected<Call> call = bound->front().prepare(job, *code);
  if (!call)
    return call.takeError();
  // The warm-up starts the threads and touches the arena's pages. A second one
  // captures a device's graph.
  Accelerator *device = job.machine.getAccelerator();
  measurement.counting = job.options.counting;
  if (device)
    device->setCountingMode(measurement.counting);
  for (int warmUp = 0; warmUp < (device ? 2 : 1); ++warmUp)
    if (Error error = call->run())
      return error;
  if (device) {
    measurement.chip = device->getChip();
    measurement.isSimulated = job.isSimulated();
    measurement.counters = device->takeCounters();
  }
  Profile profile(code->executable.getSites(), !job.options.tracePath.empty());
  if (job.options.listsKernels)
    measurement.profile = &profile;
  while (measurement.seconds.size() < job.options.benchmarkCalls) {
    Stopwatch stopwatch;
    if (Error error = job.run(*call, profile))
      return error;
    measurement.seconds.push_back(stopwatch.getSeconds());
    if (device)
      measurement.counters = device->takeCounters();
  }
  llvm::sort(measurement.seconds);
  measurement.peakBytes = nnContextGetPeakBytes(job.machine.getContext());
  measurement.threads = nnContextGetThreadCount(job.machine.getContext());

  Expected<Tensors> results = call->getResults();
  if (!results)
    return results.takeError();
  if (Error error = bound->front().outputs.write(
          *results,
          prepareTrace(job.options.tracePath, profile, function->name)))
    return error;
  if (job.options.json)
    measurement.printJson();
  else
    measurement.printText();
  return Error::success();
}
