//===- NanTrial.h - Whether a plan passes NaN on ----------------*- C++ -*-===//

#ifndef NN_LIB_RUNTIME_CUDALIBRARIES_NANTRIAL_H
#define NN_LIB_RUNTIME_CUDALIBRARIES_NANTRIAL_H

#include "Routines.h"
#include "nn/Runtime/Cuda/Device.h"

namespace mlir::nn::cuda {

/// Runs `plan` on NaNs, in memory of its own, and waits to see them come out.
/// False also if it cannot be tried, as while a graph is captured.
bool keepsNan(Device &device, const Plan &plan, const Request &request);

} // namespace mlir::nn::cuda

#endif // NN_LIB_RUNTIME_CUDALIBRARIES_NANTRIAL_H
