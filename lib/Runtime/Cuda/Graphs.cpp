//===- Graphs.cpp - The calls that can be replayed ------------------------===//

#include "Graphs.h"

#include <algorithm>
#include <cstddef>
#include <utility>

using namespace mlir::nn::cuda;

/// Enough for a function that serves each layer of a deep model, with buffers
/// that alternate from step to step.
static constexpr size_t maxCalls = 64;

Graphs::~Graphs() {
  for (RepeatableCall &call : calls)
    dropGraph(call);
}

void Graphs::dropGraph(RepeatableCall &call) {
  if (CUgraphExec graph = std::exchange(call.graph, nullptr))
    device.check(device.getDriver().cuGraphExecDestroy(graph),
                 "destroy a graph");
}

RepeatableCall *Graphs::find(const std::vector<int64_t> &key) {
  if (memoryEpoch != device.getMemoryEpoch()) {
    memoryEpoch = device.getMemoryEpoch();
    for (RepeatableCall &call : calls)
      dropGraph(call);
  }
  auto found = std::ranges::find(calls, key, &RepeatableCall::key);
  if (found == calls.end())
    return nullptr;
  calls.splice(calls.begin(), calls, found);
  return &calls.front();
}

void Graphs::remember(std::vector<int64_t> key) {
  if (calls.size() == maxCalls) {
    dropGraph(calls.back());
    calls.pop_back();
  }
  calls.emplace_front().key = std::move(key);
}
