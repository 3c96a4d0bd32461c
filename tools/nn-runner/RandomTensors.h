//===- RandomTensors.h - Reproducible test data -----------------*- C++ -*-===//

#ifndef NN_TOOLS_NN_RUNNER_RANDOMTENSORS_H
#define NN_TOOLS_NN_RUNNER_RANDOMTENSORS_H

#include "nn/Execution/Tensors/HostTensor.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <optional>
#include <random>

namespace mlir::nn {

/// Includes both of its ends.
struct RandomRange {
  double low = 0;
  double high = 0;
};

/// Draws the same values from a seed on every machine.
class RandomTensors {
public:
  /// Different `stream`s of one seed are independent.
  RandomTensors(uint64_t seed, uint64_t stream);

  /// Returns uniform values. Without a range, floats lie between -1 and 1, and
  /// integers are 0, which is a valid index, label or length.
  llvm::Expected<HostTensor> draw(const TensorSpec &spec,
                                  std::optional<RandomRange> range = {});

private:
  std::mt19937_64 engine;
};

} // namespace mlir::nn

#endif // NN_TOOLS_NN_RUNNER_RANDOMTENSORS_H
