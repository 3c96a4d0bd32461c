//===- Advice.cpp - Whether a library can take a call ---------------------===//

#include "nn/Runtime/CudaLibraries/Advice.h"

#include "Routines.h"
#include "nn/Runtime/Cuda/Driver.h"

#include <algorithm>
#include <array>
#include <charconv>

using namespace mlir::nn;
using namespace mlir::nn::cuda;

static int computeCapabilityOf(std::string_view chip) {
  chip.remove_prefix(std::min(chip.find('_') + 1, chip.size()));
  int computeCapability = 0;
  std::from_chars(chip.data(), chip.data() + chip.size(), computeCapability);
  return computeCapability;
}

/// Has `cudnn` plan for the first card that is a `chip`, or else for a known
/// one like it, and returns its name. No CUDA context is made.
static std::string chooseDevice(Cudnn &cudnn, std::string_view chip) {
  int wanted = computeCapabilityOf(chip), count = 0;
  std::string error;
  const Driver *driver = Driver::load(error);
  if (driver && driver->cuInit(0) == CUDA_SUCCESS)
    driver->cuDeviceGetCount(&count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice card = 0;
    int major = 0, minor = 0;
    std::array<char, 256> name = {};
    driver->cuDeviceGet(&card, ordinal);
    driver->cuDeviceGetAttribute(
        &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, card);
    driver->cuDeviceGetAttribute(
        &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, card);
    driver->cuDeviceGetName(name.data(), name.size() - 1, card);
    if (major * 10 + minor == wanted) {
      cudnn.deviceOrdinal = ordinal;
      return std::string("this ") + name.data();
    }
  }
  KnownDevice known = KnownDevice::like(wanted);
  cudnn.deviceProperties = known.properties;
  return std::string(known.name);
}

static LibraryAdvice askCublas(const Request &request) {
  if (Failure failure = Cublas().load())
    return {LibraryAdvice::Failed, *failure};
  if (Failure refusal = checkMatmul(request))
    return {LibraryAdvice::Declined, *refusal};
  return {LibraryAdvice::Accepted, "it takes any extents"};
}

LibraryAdvice cuda::askLibraries(const NnLibraryCall &call,
                                 const NnTensor *operands,
                                 std::string_view chip) {
  Request request{call, operands};
  if (request.isMatmul())
    return askCublas(request);
  Cudnn cudnn;
  if (Failure failure = cudnn.load())
    return {LibraryAdvice::Failed, *failure};
  std::string device = chooseDevice(cudnn, chip);
  Plans plans = request.isConvolution()
                    ? planConvolution(cudnn, nullptr, request, 1)
                    : planSpatialTransformer(cudnn, nullptr, request);
  if (plans.found.empty())
    return {plans.hasFailed ? LibraryAdvice::Failed : LibraryAdvice::Declined,
            plans.refusal};
  if (!request.isConvolution())
    return {LibraryAdvice::Accepted, "cudnn=always"};
  const Plan &plan = plans.found.front();
  return {plan.isKnownToBeSlow ? LibraryAdvice::Slow : LibraryAdvice::Accepted,
          "on " + device + ", " + plan.name + " takes it with " +
              std::to_string(plan.workspaceBytes) + " bytes of workspace"};
}

std::string cuda::describeLibraries(std::string_view chip) {
  Cudnn cudnn;
  Cublas cublas;
  return (cudnn.load() ? "no cuDNN" : std::to_string(cudnn.cudnnGetVersion())) +
         ", " +
         (cublas.load() ? "no cuBLAS"
                        : std::to_string(cublas.cublasLtGetVersion())) +
         ", " + chooseDevice(cudnn, chip);
}
