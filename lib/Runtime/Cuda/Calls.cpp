//===- Calls.cpp - Run, capture or replay a call --------------------------===//
//
// The first call with some tensors runs its host code, which loads kernels and
// allocates. The second runs it again, into a graph. The rest launch the graph.
//
//===----------------------------------------------------------------------===//

#include "nn/Runtime/Cuda/Abi.h"

#include "ContextState.h"
#include "DeferredChecks.h"
#include "Graphs.h"
#include "WithDevice.h"
#include "nn/Runtime/Cuda/Context.h"
#include "nn/Runtime/Cuda/Device.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

using namespace mlir::nn;
using namespace mlir::nn::cuda;

/// A graph takes time to build, and memory, in proportion to its steps. So many
/// come from a long loop, whose host code keeps ahead of the device anyway.
static constexpr int64_t maxGraphSteps = 10'000;

namespace {
class Call {
public:
  Call(NnContext *context, NnEntry body, const NnTensor *arguments,
       NnTensor *results)
      : context(context), device(Device::of(context)),
        driver(device.getDriver()), checks(device.getState<DeferredChecks>()),
        body(body), arguments(arguments), results(results) {}

  void run(std::string_view signature);

private:
  void readTensors(std::string_view signature);
  void addAddress(const NnTensor &tensor, const char *role, size_t position);
  void runHostCode();
  void capture(RepeatableCall &call);
  void replay(const RepeatableCall &call);
  void finish();

  NnContext *context;
  Device &device;
  const Driver &driver;
  DeferredChecks &checks;
  NnEntry body;
  const NnTensor *arguments;
  NnTensor *results;
  size_t resultCount = 0;
  std::vector<int64_t> key;
};
} // namespace

void Call::addAddress(const NnTensor &tensor, const char *role,
                      size_t position) {
  key.push_back(reinterpret_cast<intptr_t>(tensor.data));
  if (key.back() % NN_CUDA_ALIGNMENT != 0)
    device.fail(NN_INVALID_ARGUMENT,
                role + std::to_string(position) + " is not aligned to " +
                    std::to_string(NN_CUDA_ALIGNMENT) + " bytes");
}

/// The key has only what the host code reads: callers need not set the rest.
void Call::readTensors(std::string_view signature) {
  key.push_back(reinterpret_cast<intptr_t>(body));
  size_t divide = signature.find('>');
  size_t position = 0, axis = 0;
  for (char letter : signature.substr(0, divide)) {
    const NnTensor &argument = arguments[position];
    if (letter == 'd')
      key.push_back(argument.extents[axis]);
    axis = letter == ' ' ? 0 : axis + 1;
    if (letter == ' ')
      addAddress(argument, "argument ", position++);
  }
  for (char letter : signature.substr(divide + 1)) {
    const NnTensor &result = results[resultCount];
    if (letter == 'd')
      key.push_back(result.data ? result.capacity : 0);
    if (letter == ' ')
      addAddress(result, "result ", resultCount++);
  }
}

void Call::runHostCode() {
  context->isInDeviceCall = true;
  body(context, arguments, results);
  context->isInDeviceCall = false;
}

/// Nothing runs meanwhile, so a failure is undone and the call can start over.
void Call::capture(RepeatableCall &call) {
  std::vector<NnTensor> given(results, results + resultCount);
  uint64_t memoryEpoch = device.getMemoryEpoch();
  if (device.beginCapture()) {
    runHostCode();
    call.graph = device.endCapture();
  }
  if (memoryEpoch != device.getMemoryEpoch())
    device.getProgramState<Graphs>().dropGraph(call);
  call.results.assign(results, results + resultCount);
  call.checks = checks.getPending();
  call.peakBytes = context->memory.getPeakBytes();
  call.resistsCapture = device.hasFailed();
  context->clearFailure();
  checks.setPending({});
  std::ranges::copy(given, results);
}

void Call::replay(const RepeatableCall &call) {
  if (!device.check(driver.cuGraphLaunch(call.graph, device.getStream()),
                    "launch a graph"))
    return;
  for (size_t position = 0; position < resultCount; ++position) {
    results[position].data = call.results[position].data;
    std::ranges::copy(call.results[position].extents,
                      results[position].extents);
  }
  checks.setPending(call.checks);
  context->memory.setPeakBytes(call.peakBytes);
}

void Call::finish() {
  // Nothing has run, and the host cannot follow the application's replays.
  if (device.isCapturedByApplication())
    return checks.refuseAny();
  if (device.waitsForCalls() || device.hasFailed() || device.hasMemoryToFree())
    return checks.await(context);
  checks.post(context);
}

void Call::run(std::string_view signature) {
  device.beginCall();
  readTensors(signature);
  if (device.hasFailed())
    return;
  auto &graphs = device.getProgramState<Graphs>();
  RepeatableCall *known =
      device.isCapturedByApplication() ? nullptr : graphs.find(key);
  if (known && !known->graph && !known->resistsCapture)
    capture(*known);
  if (known && known->graph) {
    replay(*known);
  } else {
    uint64_t waitCount = checks.getWaitCount();
    runHostCode();
    if (!known && !device.hasFailed() && waitCount == checks.getWaitCount() &&
        device.getStepCount() <= maxGraphSteps)
      graphs.remember(std::move(key));
  }
  finish();
}

NnStatus nnRtCudaCall(NnContext *context, NnEntry body, const char *signature,
                      const NnTensor *arguments, NnTensor *results) {
  return withDevice(context, [&](Device &) {
    Call(context, body, arguments, results).run(signature);
  });
}
