//===- NanTrial.cpp - Whether a plan passes NaN on ------------------------===//
//
//
// cuDNN promises that only of its slowest engine. The others may clamp their
// results to [-inf, inf], by instructions that turn NaN into one of the bounds.
//
//===----------------------------------------------------------------------===//
//
//===----------------------------------------------------------------------===//

#include "NanTrial.h"

#include "Tuning.h"

#include <algorithm>
#include <array>
#include <cstring>

using namespace mlir::nn;
using namespace mlir::nn::cuda;

/// How much of the result is read back.
static constexpr int64_t sampleCount = 4096;

/// Whether `elements` hold a NaN and no infinity. A sum of no terms is zero.
static bool showsNan(std::span<const std::byte> elements, int64_t floatType,
                     int64_t width) {
  static constexpr uint64_t infinities[] = {0x7c00, 0x7f80, 0x7f800000,
                                            uint64_t(0x7ff) << 52};
  bool hasNan = false;
  for (; !elements.empty(); elements = elements.subspan(width)) {
    uint64_t bits = 0;
    std::memcpy(&bits, elements.data(), width);
    bits &= ~(uint64_t(1) << (8 * width - 1));
    if (bits == infinities[floatType])
      return false;
    hasNan |= bits > infinities[floatType];
  }
  return hasNan;
}

bool cuda::keepsNan(Device &device, const Plan &plan, const Request &request) {
  if (device.isCapturing())
    return false;
  int64_t last = request.inputCount, inputBytes = 0;
  for (int64_t input = 0; input < last; ++input)
    inputBytes = std::max(inputBytes, request.getBytes(input));
  Buffer nans = device.allocate(inputBytes);
  Buffer result = device.allocate(request.getBytes(last));
  if (!nans || !result)
    return false;

  std::array<NnTensor, NN_MAX_LIBRARY_OPERANDS> operands = {};
  for (int64_t operand = 0; operand <= last; ++operand) {
    operands[operand] = request.operands[operand];
    operands[operand].data = (operand < last ? nans : result).data();
  }
  // All ones are a NaN in every format.
  if (!device.check(device.getDriver().cuMemsetD8Async(toAddress(nans.data()),
                                                       0xff, inputBytes,
                                                       device.getStream()),
                    "fill device memory") ||
      queuePlan(device, plan, {request, operands.data()}))
    return false;

  int64_t count = product(request.getShape(last));
  int64_t taken = std::min(count, sampleCount);
  int64_t width = request.getElementBytes(last);
  std::vector<std::byte> middle(taken * width);
  return device.download(middle.data(),
                         result.data() + (count - taken) / 2 * width,
                         std::ssize(middle)) &&
         showsNan(middle, request.resultType, width);
}
