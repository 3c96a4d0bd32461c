//===- Graphs.h - The calls that can be replayed ----------------*- C++ -*-===//

#ifndef NN_LIB_RUNTIME_CUDA_GRAPHS_H
#define NN_LIB_RUNTIME_CUDA_GRAPHS_H

#include "DeferredChecks.h"
#include "nn/Runtime/Abi.h"
#include "nn/Runtime/Cuda/Device.h"

#include <cstdint>
#include <list>
#include <vector>

namespace mlir::nn::cuda {

/// A call whose host code read nothing from the device. Its work then depends
/// on nothing but its key.
struct RepeatableCall {
  /// The function, and the addresses and extents that it was given.
  std::vector<int64_t> key;
  /// Null until the call has been captured.
  CUgraphExec graph = nullptr;
  /// Whether a capture failed, so that another is not worth trying.
  bool resistsCapture = false;
  /// What the host code leaves behind, besides the work.
  std::vector<NnTensor> results;
  std::vector<DeferredChecks::Check> checks;
  int64_t peakBytes = 0;
};

/// Remembers the most recent repeatable calls.
class Graphs {
public:
  explicit Graphs(Device &device) : device(device) {}
  ~Graphs();

  /// Returns null for a new key. A call has lost its graph if any memory has
  /// been freed since it was captured.
  RepeatableCall *find(const std::vector<int64_t> &key);
  void remember(std::vector<int64_t> key);
  void dropGraph(RepeatableCall &call);

private:
  Device &device;
  /// The latest first.
  std::list<RepeatableCall> calls;
  uint64_t memoryEpoch = 0;
};

} // namespace mlir::nn::cuda

#endif // NN_LIB_RUNTIME_CUDA_GRAPHS_H
