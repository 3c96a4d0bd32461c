//===- Device.cpp - A context's CUDA device -------------------------------===//

#include "nn/Runtime/Cuda/Device.h"

#include "ContextState.h"
#include "Dependencies.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

using namespace mlir::nn;
using namespace mlir::nn::cuda;

/// What cuBLAS asks of a workspace.
static constexpr int64_t workspaceAlignment = 256;
/// Workspaces up to this size get room for several side by side.
static constexpr int64_t sharedWorkspaceBytes = int64_t(64) << 20;

Device::Device(NnContext *context, const Driver &driver)
    : context(context), driver(driver) {}

Device &Device::of(NnContext *context) { return *context->device; }

Device::Scope::Scope(Device &device)
    : device(device),
      isPushed(device.check(device.driver.cuCtxPushCurrent(device.primary),
                            "enter the CUDA context")) {}

Device::Scope::~Scope() {
  CUcontext popped = nullptr;
  if (isPushed)
    device.check(device.driver.cuCtxPopCurrent(&popped),
                 "leave the CUDA context");
}

bool Device::open(int ordinal) {
  std::string action = "use CUDA device " + std::to_string(ordinal);
  int major = 0, minor = 0;
  auto query = [&](int &value, CUdevice_attribute attribute) {
    return check(driver.cuDeviceGetAttribute(&value, attribute, handle),
                 action);
  };
  if (!check(driver.cuInit(0), action) ||
      !check(driver.cuDeviceGet(&handle, ordinal), action) ||
      !query(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) ||
      !query(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) ||
      !check(driver.cuDevicePrimaryCtxRetain(&primary, handle), action))
    return false;
  computeCapability = major * 10 + minor;

  // Capturing a blocking stream would make other threads' work on the default
  // stream fail.
  Scope scope(*this);
  return !hasFailed() &&
         check(driver.cuStreamCreate(&ownStream, CU_STREAM_NON_BLOCKING),
               "create a stream");
}

Device::~Device() {
  if (!primary)
    return;
  if (ownStream) {
    Scope scope(*this);
    synchronize();
    states.clear();
    workspace = {};
    retired.clear();
    pinned.clear();
    check(driver.cuStreamDestroy(ownStream), "destroy the stream");
  }
  check(driver.cuDevicePrimaryCtxRelease(handle), "release the device");
}

std::string Device::getName() {
  std::array<char, 256> name = {};
  check(driver.cuDeviceGetName(name.data(), name.size() - 1, handle),
        "name the device");
  return name.data();
}

void Device::fail(NnStatus status, std::string_view message) {
  context->fail(status, "error: " + std::string(message));
}

bool Device::hasFailed() const { return context->status != NN_OK; }

bool Device::check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS)
    return true;
  const char *text = nullptr;
  std::string reason = driver.cuGetErrorString(result, &text) == CUDA_SUCCESS
                           ? text
                           : "CUDA error " + std::to_string(result);
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? NN_OUT_OF_MEMORY : NN_DEVICE_ERROR,
       "cannot " + std::string(action) + ": " + reason);
  return false;
}

void Device::beginCall() {
  stepCount = workspaceOffset = 0;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (givenStream)
    check(driver.cuStreamIsCapturing(*givenStream, &status), "use the stream");
  isInForeignCapture = status != CU_STREAM_CAPTURE_STATUS_NONE;
  hasForeignGraph |= isInForeignCapture;
}

bool Device::beginStep(std::span<const Use> uses) {
  if (hasFailed())
    return false;
  ++stepCount;
  if (!dependencies)
    return true;
  std::vector<CUgraphNode> nodes = dependencies->add(uses);
  return check(driver.cuStreamUpdateCaptureDependencies_v2(
                   ownStream, nodes.data(), nullptr, nodes.size(),
                   CU_STREAM_SET_CAPTURE_DEPENDENCIES),
               "order a graph");
}

void Device::endStep() {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUgraphNode *nodes = nullptr;
  const CUgraphEdgeData *edges = nullptr;
  size_t count = 0;
  if (dependencies &&
      check(driver.cuStreamGetCaptureInfo_v3(ownStream, &status, nullptr,
                                             nullptr, &nodes, &edges, &count),
            "order a graph"))
    dependencies->finish({nodes, count});
}

/// The buffer frees its memory at once.
Buffer Device::takeMemory(int64_t bytes) {
  // The driver refuses an empty block.
  int64_t size = std::max<int64_t>(bytes, 1);
  void *data = nullptr;
  if (allocator) {
    void *block = allocator->allocate(allocator->userData, size, &data);
    if (!block)
      return {};
    return {data, bytes, [from = *allocator, block](std::byte *) {
              from.free(from.userData, block);
            }};
  }
  CUdeviceptr address = 0;
  CUresult result = driver.cuMemAlloc(&address, size);
  if (result == CUDA_ERROR_OUT_OF_MEMORY ||
      !check(result, "allocate device memory"))
    return {};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the host never reads it.
  return {reinterpret_cast<void *>(address), bytes, [this](std::byte *block) {
            check(driver.cuMemFree(toAddress(block)), "free device memory");
          }};
}

Buffer Device::allocate(int64_t bytes) {
  if (bytes < 0)
    return {};
  auto block = std::make_shared<Buffer>(takeMemory(bytes));
  if (!*block && hasMemoryToFree() && !isCapturing() && synchronize())
    *block = takeMemory(bytes);
  if (!*block)
    return {};
  bool isOrderedByStream = allocator.has_value();
  return {block->data(), bytes, [=, this](std::byte *) {
            Buffer ended = std::move(*block);
            ++memoryEpoch;
            if (hasForeignGraph || !isOrderedByStream)
              (hasForeignGraph ? pinned : retired).push_back(std::move(ended));
          }};
}

void *Device::getWorkspace(int64_t bytes) {
  bytes = (bytes / workspaceAlignment + 1) * workspaceAlignment;
  int64_t wanted =
      std::clamp(4 * bytes, bytes, std::max(bytes, sharedWorkspaceBytes));
  if (wanted > workspace.size()) {
    workspace = {};
    workspace = allocate(wanted);
  }
  if (!context->checkAllocation(workspace.data(), wanted))
    return nullptr;
  if (workspaceOffset + bytes > workspace.size())
    workspaceOffset = 0;
  return workspace.data() +
         std::exchange(workspaceOffset, workspaceOffset + bytes);
}

bool Device::synchronize() {
  bool succeeded = check(driver.cuStreamSynchronize(getStream()),
                         "finish the device's work");
  retired.clear();
  return succeeded;
}

bool Device::upload(void *destination, const void *source, int64_t bytes) {
  return (bytes == 0 ||
          check(driver.cuMemcpyHtoDAsync(toAddress(destination), source, bytes,
                                         getStream()),
                "copy to the device")) &&
         synchronize();
}

bool Device::download(void *destination, const void *source, int64_t bytes) {
  return (bytes == 0 ||
          check(driver.cuMemcpyDtoHAsync(destination, toAddress(source), bytes,
                                         getStream()),
                "copy from the device")) &&
         synchronize();
}

bool Device::beginCapture() {
  // The other modes forbid allocation, in this thread or even in all.
  if (!check(driver.cuStreamBeginCapture(ownStream,
                                         CU_STREAM_CAPTURE_MODE_RELAXED),
             "capture a graph"))
    return false;
  dependencies = std::make_unique<Dependencies>();
  return true;
}

CUgraphExec Device::endCapture() {
  dependencies.reset();
  CUgraph graph = nullptr;
  if (!check(driver.cuStreamEndCapture(ownStream, &graph), "capture a graph"))
    return nullptr;
  CUgraphExec instance = nullptr;
  if (!hasFailed())
    check(driver.cuGraphInstantiateWithFlags(&instance, graph, 0),
          "instantiate a graph");
  check(driver.cuGraphDestroy(graph), "destroy a graph");
  return instance;
}
