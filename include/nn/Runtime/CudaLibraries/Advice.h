//===- Advice.h - Whether a library can take a call -------------*- C++ -*-===//

#ifndef NN_RUNTIME_CUDALIBRARIES_ADVICE_H
#define NN_RUNTIME_CUDALIBRARIES_ADVICE_H

#include "nn/Runtime/Abi.h"
#include "nn/Runtime/CudaLibraries/Abi.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace mlir::nn::cuda {

struct LibraryAdvice {
  enum Verdict : uint8_t {
    Accepted,
    /// It has a plan, but one that generated code is known to beat.
    Slow,
    Declined,
    /// The library is missing, or the question went wrong.
    Failed
  };

  Verdict verdict;
  std::string reason;
};

/// Asks the libraries that are installed here whether they could run `call` on
/// `chip`, such as "sm_90": on a card of that kind if there is one, and else on
/// a description of one. Of `operands` only the extents are read, and a
/// negative one is not yet known.
LibraryAdvice askLibraries(const NnLibraryCall &call, const NnTensor *operands,
                           std::string_view chip);

/// All that the answers for `chip` depend on: versions, and the card.
std::string describeLibraries(std::string_view chip);

} // namespace mlir::nn::cuda

#endif // NN_RUNTIME_CUDALIBRARIES_ADVICE_H
