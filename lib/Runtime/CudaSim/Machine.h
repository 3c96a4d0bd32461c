//===- Machine.h - The state of the simulated device ------------*- C++ -*-===//

#ifndef NN_LIB_RUNTIME_CUDASIM_MACHINE_H
#define NN_LIB_RUNTIME_CUDASIM_MACHINE_H

#include "Fault.h"
#include "Memory.h"
#include "Races.h"
#include "nn/Runtime/CudaSim/Counters.h"
#include "nn/Runtime/CudaSim/Image.h"

#include <cuda.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

namespace mlir::nn::sim {

struct Machine;
using Work = std::function<Outcome(Machine &)>;

struct Node {
  Work work;
  /// Handles of earlier nodes. A node's handle is its position plus one.
  std::vector<CUgraphNode> parents;
};
using Graph = std::vector<Node>;

/// An order that the edges allow, and as far from that of the capture as can
/// be, so that a missing edge shows.
std::vector<Work> sortPerversely(const Graph &graph);

/// Work waits here until the host waits for it, so that a host which forgets to
/// sees nothing done.
struct Stream {
  struct Capture {
    CUstreamCaptureMode mode;
    std::thread::id thread;
    Graph graph = {};
    /// What the next node follows.
    std::vector<CUgraphNode> frontier = {};
    bool isInvalidated = false;
  };

  std::vector<Work> pending;
  /// Counts the work that has left `pending`.
  uint64_t finished = 0;
  std::optional<Capture> capture;
};

/// Waiting for it runs its stream as far as it was recorded, and no further.
struct Event {
  std::shared_ptr<Stream> stream;
  uint64_t position = 0;
};

/// Owns the objects behind one kind of the driver's handles.
template <typename Handle, typename T>
class Handles {
public:
  Handle add(T value) {
    auto owner = std::make_shared<T>(std::move(value));
    auto handle = reinterpret_cast<Handle>(owner.get());
    objects[handle] = std::move(owner);
    return handle;
  }
  /// Null if the handle is not live.
  std::shared_ptr<T> find(Handle handle) const {
    auto found = objects.find(handle);
    return found == objects.end() ? nullptr : found->second;
  }
  bool erase(Handle handle) { return objects.erase(handle); }
  auto begin() const { return objects.begin(); }
  auto end() const { return objects.end(); }

private:
  std::map<Handle, std::shared_ptr<T>> objects;
};

struct Machine {
  /// The one device of the process. Hold `mutex` to use it.
  static Machine &get();

  /// Keeps the first fault, which every later call then returns.
  Outcome stick(Outcome outcome);
  /// Returns the sticky fault, if there is one by now.
  Outcome getFault();

  /// Null is the default stream.
  std::shared_ptr<Stream> findStream(CUstream handle);
  /// Adds `work` to a stream, or to the graph that it is capturing.
  Outcome enqueue(CUstream handle, Work work);
  /// Stops at a fault.
  Outcome run(const std::vector<Work> &chain);
  Outcome drain(Stream &stream) { return drain(stream, stream.pending.size()); }
  Outcome drain(Stream &stream, size_t count);
  Outcome drainAll();

  void countRun(const KernelCounters &run);
  /// Ends all that belongs to the primary context, even a fault.
  void reset();

  std::mutex mutex;
  bool isInitialized = false;
  int retainCount = 0;
  Outcome fault;
  Memory memory;
  RaceDetector races;
  Handles<CUstream, Stream> streams;
  CUstream defaultStream = nullptr;
  Handles<CUmodule, std::vector<const KernelDescription *>> modules;
  /// The module that each was found in.
  std::unordered_multimap<CUfunction, CUmodule> functions;
  Handles<CUgraph, Graph> graphs;
  Handles<CUgraphExec, std::vector<Work>> instances;
  Handles<CUevent, Event> events;

  Mode mode = Mode::Check;
  Counters counters;
  /// Of each kernel in `counters`, by its name and location.
  std::map<std::pair<std::string, std::string>, size_t> counterPositions;
};

Fault invalidHandle(const char *kind);
Fault invalidatedCapture();

/// Runs `action` on the locked machine, and returns the code of its outcome.
/// `getLastFault` then has the report, in this thread.
CUresult withMachine(const std::function<Outcome(Machine &)> &action);
const Outcome &getLastFault();

} // namespace mlir::nn::sim

#endif // NN_LIB_RUNTIME_CUDASIM_MACHINE_H
