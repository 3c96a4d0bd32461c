//===- Tuning.h - Choose among plans by timing them -------------*- C++ -*-===//

#ifndef NN_LIB_RUNTIME_CUDALIBRARIES_TUNING_H
#define NN_LIB_RUNTIME_CUDALIBRARIES_TUNING_H

#include "Routines.h"
#include "nn/Runtime/Cuda/Device.h"

#include <string>

namespace mlir::nn::cuda {

/// Queues `plan` with a workspace of its own.
[[nodiscard]] Failure queuePlan(Device &device, const Plan &plan,
                                const Request &request);

/// Returns the position of the fastest plan. The first process to meet
/// `problem` runs each on the operands of `request`, and stores its choice for
/// the rest.
size_t findFastest(Device &device, const std::vector<Plan> &plans,
                   const Request &request, const std::string &problem);

} // namespace mlir::nn::cuda

#endif // NN_LIB_RUNTIME_CUDALIBRARIES_TUNING_H
