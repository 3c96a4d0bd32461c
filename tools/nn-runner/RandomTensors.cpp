//===- RandomTensors.cpp - Reproducible test data -------------------------===//

#include "RandomTensors.h"

#include "nn/Execution/Errors.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cmath>

using namespace mlir;
using namespace mlir::nn;

static std::mt19937_64 createEngine(uint64_t seed, uint64_t stream) {
  std::seed_seq words{llvm::Lo_32(seed), llvm::Hi_32(seed), llvm::Lo_32(stream),
                      llvm::Hi_32(stream)};
  return std::mt19937_64(words);
}

RandomTensors::RandomTensors(uint64_t seed, uint64_t stream)
    : engine(createEngine(seed, stream)) {}

llvm::Expected<HostTensor>
RandomTensors::draw(const TensorSpec &spec, std::optional<RandomRange> range) {
  bool isFloat = spec.element.isFloat();
  auto [low, high] =
      range.value_or(isFloat ? RandomRange{-1, 1} : RandomRange{});
  if (!isFloat &&
      !(fitsInteger(low, spec.element) && fitsInteger(high, spec.element)))
    return makeError("the ends of the range must be values of {0}",
                     spec.element.str());

  llvm::Expected<HostTensor> tensor = HostTensor::allocate(spec);
  if (!tensor)
    return tensor;
  for (int64_t index : llvm::seq(tensor->size())) {
    // The standard fixes the engine's output, but not its distributions'.
    double unit = static_cast<double>(engine() >> 11) * 0x1p-53;
    tensor->set(
        index,
        isFloat ? std::lerp(low, high, unit)
                : std::min(std::floor(std::lerp(low, high + 1, unit)), high));
  }
  return tensor;
}
