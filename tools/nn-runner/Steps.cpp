//===- Steps.cpp - The loop of a training run -----------------------------===//
//
// A step updates the state in place, perhaps on a device. So the state is only
// inspected now and then. With --save, each inspection also keeps a copy: a
// step that fails leaves the state half updated, and the steps before it are
// then taken again from that copy.
//
//===----------------------------------------------------------------------===//

#include "Steps.h"

#include "Divergence.h"
#include "Progress.h"
#include "StopRequest.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Run/Profile.h"
#include "llvm/Support/WithColor.h"

#include <optional>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::runner;
using llvm::Error;
using llvm::Expected;

/// Steps run this many times as long as the inspection before them took.
static constexpr double workPerInspection = 100;
/// But the step of a divergence is known to one part in this many.
static constexpr uint64_t stepResolution = 4;

namespace {
class Run : StepLoop {
public:
  Run(const StepLoop &loop, Tensors arguments)
      : StepLoop(loop), count(job.options.steps.value_or(0)),
        saves(!job.options.savePath.empty()), kept(std::move(arguments)),
        divergence(step, getFirstState()) {}

  Expected<Tensors> takeSteps();

private:
  Tensors getFirstState() const;
  Error start();
  Error takeStep(Progress *progress);
  Expected<Tensors> fetch(bool onlyInspected) const;
  Error inspect(ArrayRef<HostTensor> results);
  Error keep(ArrayRef<HostTensor> results);
  Error inspectIfDue();
  Error saveLastWholeStep();
  Error saveEarly();

  uint64_t count, done = 0, inspected = 0, saved = 0;
  bool saves;
  /// The arguments after step `inspected`, and the state among its results.
  Tensors kept, keptResults;
  DivergenceCheck divergence;
  std::optional<Call> call;
  Stopwatch sinceInspection;
  double inspectionSeconds = 0;
};
} // namespace

Tensors Run::getFirstState() const {
  Tensors state(step.results.size());
  for (auto [result, tensor] : llvm::zip_equal(step.results, state))
    if (const Parameter *argument = step.findArgument(result.name))
      tensor = kept[argument->position];
  return state;
}

/// Makes the next step the one after `inspected`.
Error Run::start() {
  call.reset();
  Tensors arguments = saves ? kept : std::move(kept);
  for (const Parameter &result : step.results)
    if (const Parameter *argument = step.findArgument(result.name);
        argument && saves)
      if (HostTensor &state = arguments[argument->position];
          Error error = HostTensor::copyFrom(state.getSpec(), state.data())
                            .moveInto(state))
        return about(argument->description, std::move(error));
  done = inspected;
  return Call::prepare(step, entry, job.machine, std::move(arguments),
                       Call::Donation::ByName)
      .moveInto(call);
}

/// Fetches only what is shown, and the state that is not updated in place, so
/// that the rest can stay on a device.
Error Run::takeStep(Progress *progress) {
  if (Error error = job.run(*call, profile))
    return error;
  Tensors results(step.results.size());
  for (auto [result, tensor] : llvm::zip_equal(step.results, results)) {
    const Parameter *fed =
        call->isInPlace(result) ? nullptr : step.findArgument(result.name);
    if (fed || (progress && progress->shows(result)))
      if (Error error = call->getResult(result).moveInto(tensor))
        return error;
    if (fed)
      if (Error error = call->setArgument(*fed, tensor))
        return error;
  }
  ++done;
  if (progress && !StopRequest::isPending())
    progress->recordStep(results);
  return Error::success();
}

Expected<Tensors> Run::fetch(bool onlyInspected) const {
  Tensors results(step.results.size());
  for (auto [result, tensor] : llvm::zip_equal(step.results, results))
    if (!onlyInspected || isState(result) || result.spec.shape.empty())
      if (Error error = call->getResult(result).moveInto(tensor))
        return error;
  return results;
}

Error Run::inspect(ArrayRef<HostTensor> results) {
  std::optional<std::string> symptom = divergence.diagnose(results);
  if (!symptom) {
    inspected = done;
    return Error::success();
  }
  std::string message = llvm::formatv(
      "training diverged near step {0} of {1}: {2}", done, count, *symptom);
  if (done > inspected + 1)
    message += llvm::formatv(", but was sound after step {0}", inspected);
  if (saves)
    message += "; " + job.options.savePath +
               (saved ? " has the state after step " + std::to_string(saved)
                      : " was not written");
  return makeError("{0}", message);
}

Error Run::keep(ArrayRef<HostTensor> results) {
  keptResults.resize(results.size());
  for (auto [result, tensor, copy] :
       llvm::zip_equal(step.results, results, keptResults)) {
    if (!isState(result))
      continue;
    if (Error error = HostTensor::copyFrom(tensor.getSpec(), tensor.data())
                          .moveInto(copy))
      return about(result.description, std::move(error));
    if (const Parameter *argument = step.findArgument(result.name))
      kept[argument->position] = copy;
  }
  return Error::success();
}

Error Run::inspectIfDue() {
  uint64_t interval = job.options.saveInterval;
  bool isSaveDue = interval && done % interval == 0;
  if (!isSaveDue && done - inspected <= inspected / stepResolution &&
      sinceInspection.getSeconds() < inspectionSeconds * workPerInspection)
    return Error::success();
  Stopwatch inspection;
  Expected<Tensors> results = fetch(/*onlyInspected=*/true);
  if (!results)
    return results.takeError();
  if (Error error = inspect(*results))
    return error;
  if (Error error = saves ? keep(*results) : Error::success())
    return error;
  inspectionSeconds = inspection.getSeconds();
  if (Error error = isSaveDue ? save(*results) : Error::success())
    return error;
  saved = isSaveDue ? done : saved;
  sinceInspection = {};
  return Error::success();
}

Error Run::saveEarly() {
  Expected<Tensors> results = fetch(/*onlyInspected=*/true);
  if (!results)
    return results.takeError();
  if (Error error = inspect(*results))
    return error;
  return save(*results);
}

Error Run::saveLastWholeStep() {
  uint64_t whole = done;
  bool isReplayed = whole > inspected && !llvm::errorToBool(start());
  while (isReplayed && done < whole)
    isReplayed = !llvm::errorToBool(takeStep(nullptr));
  if (isReplayed)
    return saveEarly();
  // Nothing is left to replay, or the device no longer works.
  done = inspected;
  return save(keptResults);
}

Expected<Tensors> Run::takeSteps() {
  if (Error error = start())
    return error;
  auto describeSave = [&] {
    return llvm::formatv("{0} has the state after step {1}",
                         job.options.savePath, done)
        .str();
  };
  std::optional<Progress> progress(std::in_place, step, count,
                                   job.options.progressInterval,
                                   job.isSimulated());
  while (true) {
    if (Error error = takeStep(&*progress)) {
      std::string failure =
          llvm::formatv("step {0} of {1} failed", done + 1, count);
      Error unsaved =
          saves && inspected ? saveLastWholeStep() : Error::success();
      if (!unsaved && saves && inspected)
        failure += "; " + describeSave();
      return llvm::joinErrors(
          llvm::joinErrors(std::move(error), makeError("{0}", failure)),
          std::move(unsaved));
    }
    if (done == count)
      break;
    if (StopRequest::isPending()) {
      if (Error error = saveEarly())
        return error;
      progress.reset();
      llvm::WithColor::note() << "stopped; " << describeSave() << '\n';
      StopRequest::honor();
    }
    if (Error error = inspectIfDue())
      return error;
  }
  Expected<Tensors> results = fetch(/*onlyInspected=*/false);
  if (!results)
    return results;
  if (Error error = inspect(*results))
    return error;
  if (Error error = saves ? save(*results) : Error::success())
    return error;
  StopRequest::honor();
  return results;
}

Expected<Tensors> StepLoop::run(Tensors arguments) const {
  std::optional<StopRequest> stopping;
  if (!job.options.savePath.empty())
    stopping.emplace();
  return Run(*this, std::move(arguments)).takeSteps();
}
