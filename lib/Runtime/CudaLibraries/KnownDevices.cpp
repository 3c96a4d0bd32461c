//===- KnownDevices.cpp - Cards that cuDNN can plan for in their absence --===//
//
// These are written from NVIDIA's published figures, not exported from a card.
// They decide only which engines cuDNN offers where there is no such card: to a
// compiler, and in simulation.
//
//===----------------------------------------------------------------------===//

#include "nn/Runtime/CudaLibraries/Tables.h"

using namespace mlir::nn::cuda;

#define NN_COMMON_PROPERTIES                                                   \
  R"("cudaDeviceId": 0, "driverVer": 13000, "isTccDriver": 0,)"                \
  R"("memoryBusWidth": 5120, "supportCoopLaunch": 1, "warpSize": 32,)"         \
  R"("maxGridSize": [2147483647, 65535, 65535],)"                              \
  R"("maxBlockSize": [1024, 1024, 64], "maxThreadsPerBlock": 1024,)"           \
  R"("maxThreadsPerSM": 2048, "maxCtasPerSM": 32,)"                            \
  R"("regsPerBlock": 65536, "maxRegistersPerSM": 65536,)"                      \
  R"("maxSharedMemoryPerBlock": 49152, "reservedSharedMemoryPerBlock": 1024,)"

static constexpr KnownDevice a100 = {"an A100", "{" NN_COMMON_PROPERTIES R"(
  "deviceName": "NVIDIA A100-SXM4-80GB", "deviceVer": 800, "pciDeviceId": 8370,
  "multiProcessorCount": 108, "maxSharedMemoryPerBlockOptin": 166912,
  "l2CacheSize": 41943040, "totalGlobalMem": 85899345920,
  "smClockRateKHz": 1410000, "memClockRateKHz": 1593000})"};

static constexpr KnownDevice h100 = {"an H100", "{" NN_COMMON_PROPERTIES R"(
  "deviceName": "NVIDIA H100 80GB HBM3", "deviceVer": 900, "pciDeviceId": 9008,
  "multiProcessorCount": 132, "maxSharedMemoryPerBlockOptin": 232448,
  "l2CacheSize": 52428800, "totalGlobalMem": 85899345920,
  "smClockRateKHz": 1980000, "memClockRateKHz": 2619000})"};

KnownDevice KnownDevice::like(int computeCapability) {
  return computeCapability < 90 ? a100 : h100;
}
