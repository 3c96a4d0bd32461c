//===- Divergence.h - Tells when training has blown up ----------*- C++ -*-===//

#ifndef NN_TOOLS_NN_RUNNER_DIVERGENCE_H
#define NN_TOOLS_NN_RUNNER_DIVERGENCE_H

#include "nn/Execution/Run/Call.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mlir::nn::runner {

/// Compares the state with the first one, so that a mask of -inf or a best loss
/// that starts at inf is no divergence.
class DivergenceCheck {
public:
  /// The worst element of a tensor. The square of a huge one overflows.
  enum class Health : uint8_t { Ordinary, Huge, Infinite, NaN };

  /// `first` has the first value of each result of `step` that is state, and a
  /// null tensor for the others.
  DivergenceCheck(const Signature &step, ArrayRef<HostTensor> first);

  /// Returns the symptom, if the results of a step show one.
  std::optional<std::string> diagnose(ArrayRef<HostTensor> results) const;

private:
  const Signature &step;
  std::vector<std::optional<Health>> atFirst;
};

} // namespace mlir::nn::runner

#endif // NN_TOOLS_NN_RUNNER_DIVERGENCE_H
