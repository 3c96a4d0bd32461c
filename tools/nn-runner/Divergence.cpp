//===- Divergence.cpp - Tells when training has blown up ------------------===//

#include "Divergence.h"

#include "Outputs.h"
#include "llvm/ADT/STLExtras.h"

#include <limits>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::runner;
using Health = DivergenceCheck::Health;

/// Without its sign, a float's bits are ordered as its magnitude is, NaNs last.
template <typename Bits>
static Health examineBits(const HostTensor &tensor, int fractionBits) {
  constexpr Bits magnitude = std::numeric_limits<Bits>::max() >> 1;
  Bits largest = 0;
  for (Bits bits : tensor.getValues<Bits>())
    largest = std::max<Bits>(largest, bits & magnitude);
  Bits infinity = magnitude >> fractionBits << fractionBits;
  if (largest >= infinity)
    return largest > infinity ? Health::NaN : Health::Infinite;
  return largest >= infinity / 4 * 3 ? Health::Huge : Health::Ordinary;
}

static Health examine(const HostTensor &tensor) {
  ElementType type = tensor.getElementType();
  if (!type.isFloat())
    return Health::Ordinary;
  if (type.bytes == 2)
    return examineBits<uint16_t>(tensor,
                                 type.kind == ElementType::BFloat ? 7 : 10);
  return type.bytes == 4 ? examineBits<uint32_t>(tensor, 23)
                         : examineBits<uint64_t>(tensor, 52);
}

DivergenceCheck::DivergenceCheck(const Signature &step,
                                 ArrayRef<HostTensor> first)
    : step(step) {
  for (const HostTensor &tensor : first)
    atFirst.push_back(tensor ? std::optional(examine(tensor)) : std::nullopt);
}

std::optional<std::string>
DivergenceCheck::diagnose(ArrayRef<HostTensor> results) const {
  const Parameter *huge = nullptr, *overflowed = nullptr;
  for (auto [result, tensor, first] :
       llvm::zip_equal(step.results, results, atFirst)) {
    Health health = tensor ? examine(tensor) : Health::Ordinary;
    if (!first && health >= Health::Infinite)
      overflowed = &result;
    if (!first || health <= *first)
      continue;
    if (health != Health::Huge)
      return "'" + result.name + "' holds " +
             (health == Health::NaN ? "a NaN" : "an infinity");
    huge = &result;
  }
  // Neither is enough alone: a metric of an empty batch may well be NaN.
  if (huge && overflowed)
    return "'" + huge->name + "' is huge, and " + getLabel(*overflowed) +
           " is not finite";
  return std::nullopt;
}
