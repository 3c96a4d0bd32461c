//===- Machine.cpp - The state of the simulated device --------------------===//

#include "Machine.h"

#include "HostAccess.h"

#include <bit>
#include <iterator>
#include <queue>

using namespace mlir::nn;
using namespace mlir::nn::sim;

/// A card's queue is finite too, and a launch waits when it is full.
static constexpr size_t kMaxPending = 1 << 16;

static thread_local Outcome lastFault;

Machine &Machine::get() {
  static Machine machine;
  return machine;
}

Outcome Machine::stick(Outcome outcome) {
  if (!fault)
    fault = std::move(outcome);
  return fault;
}

Outcome Machine::getFault() {
  uint64_t address = takeHostAccess();
  if (!address)
    return fault;
  Region region = memory.find(address);
  return stick(makeFault(
      CUDA_ERROR_ILLEGAL_ADDRESS, "host access to device memory: ",
      region.bytes ? join("the host touched offset ", address - region.begin,
                          " of a ", region.bytes, "-byte buffer")
                   : "the host touched an address that is not allocated"));
}

std::vector<Work> sim::sortPerversely(const Graph &graph) {
  std::vector<std::vector<size_t>> children(graph.size());
  std::vector<size_t> awaited;
  std::priority_queue<size_t> ready;
  for (const Node &node : graph) {
    for (CUgraphNode parent : node.parents)
      children[std::bit_cast<size_t>(parent) - 1].push_back(awaited.size());
    if (node.parents.empty())
      ready.push(awaited.size());
    awaited.push_back(node.parents.size());
  }
  std::vector<Work> order;
  while (!ready.empty()) {
    size_t latest = ready.top();
    ready.pop();
    order.push_back(graph[latest].work);
    for (size_t child : children[latest])
      if (--awaited[child] == 0)
        ready.push(child);
  }
  return order;
}

std::shared_ptr<Stream> Machine::findStream(CUstream handle) {
  if (!handle && !defaultStream)
    defaultStream = streams.add({});
  return streams.find(handle ? handle : defaultStream);
}

Outcome Machine::enqueue(CUstream handle, Work work) {
  std::shared_ptr<Stream> stream = findStream(handle);
  if (!stream)
    return invalidHandle("stream");
  if (!stream->capture) {
    stream->pending.push_back(std::move(work));
    return stream->pending.size() < kMaxPending ? Outcome() : drain(*stream);
  }
  if (stream->capture->isInvalidated)
    return invalidatedCapture();
  Stream::Capture &capture = *stream->capture;
  capture.graph.push_back({std::move(work), capture.frontier});
  capture.frontier = {std::bit_cast<CUgraphNode>(capture.graph.size())};
  return {};
}

Outcome Machine::run(const std::vector<Work> &chain) {
  for (const Work &work : chain)
    if (!getFault())
      stick(work(*this));
  return getFault();
}

Outcome Machine::drain(Stream &stream, size_t count) {
  auto end = stream.pending.begin() + static_cast<ptrdiff_t>(count);
  std::vector<Work> due(std::make_move_iterator(stream.pending.begin()),
                        std::make_move_iterator(end));
  stream.pending.erase(stream.pending.begin(), end);
  stream.finished += count;
  return run(due);
}

Outcome Machine::drainAll() {
  for (const auto &[handle, stream] : streams)
    drain(*stream);
  return fault;
}

void Machine::countRun(const KernelCounters &run) {
  auto [entry, isNew] = counterPositions.try_emplace({run.name, run.location},
                                                     counters.kernels.size());
  if (isNew)
    return counters.kernels.push_back(run);
  KernelCounters &total = counters.kernels[entry->second];
  total.runs += run.runs;
  total.traffic.add(run.traffic);
}

void Machine::reset() {
  takeHostAccess();
  fault.reset();
  memory = {};
  races = {};
  streams = {};
  defaultStream = nullptr;
  events = {};
  modules = {};
  functions.clear();
  graphs = {};
  instances = {};
}

Fault sim::invalidHandle(const char *kind) {
  return makeFault(CUDA_ERROR_INVALID_HANDLE, "the handle is not that of a ",
                   kind);
}

Fault sim::invalidatedCapture() {
  return makeFault(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
                   "an earlier error invalidated the capture");
}

CUresult sim::withMachine(const std::function<Outcome(Machine &)> &action) {
  Machine &machine = Machine::get();
  std::scoped_lock lock(machine.mutex);
  Outcome outcome = action(machine);
  if (!outcome)
    return CUDA_SUCCESS;
  lastFault = std::move(outcome);
  return lastFault->code;
}

const Outcome &sim::getLastFault() { return lastFault; }
