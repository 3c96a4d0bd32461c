//===- Dependencies.h - Which queued work must wait for which ---*- C++ -*-===//

#ifndef NN_LIB_RUNTIME_CUDA_DEPENDENCIES_H
#define NN_LIB_RUNTIME_CUDA_DEPENDENCIES_H

#include "nn/Runtime/Cuda/Device.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace mlir::nn::cuda {

/// Orders the steps of a graph only as far as their memory demands, so that the
/// rest can run side by side.
class Dependencies {
public:
  /// Adds a step, and returns the nodes that it must directly follow.
  std::vector<CUgraphNode> add(std::span<const Use> uses);
  /// Names the nodes that the latest step ends with.
  void finish(std::span<const CUgraphNode> nodes);

private:
  struct Step {
    std::vector<CUgraphNode> nodes;
    /// A bit for each earlier step that it follows, directly or not.
    std::vector<uint64_t> ancestors;

    bool follows(size_t other) const {
      return ancestors[other / 64] >> (other % 64) & 1;
    }
  };
  struct PastUse {
    Use use;
    size_t step;
  };

  std::vector<Step> steps;
  /// In order, without those that a later one stands for.
  std::vector<PastUse> history;
};

} // namespace mlir::nn::cuda

#endif // NN_LIB_RUNTIME_CUDA_DEPENDENCIES_H
