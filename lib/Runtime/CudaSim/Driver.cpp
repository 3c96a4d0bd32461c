//===- Driver.cpp - The CUDA driver's functions, simulated ----------------===//

#include "nn/Runtime/CudaSim/Driver.h"

#include "Launch.h"
#include "Machine.h"
#include "Work.h"
#include "nn/Config.h"

#if NN_HAS_CUDA_LIBRARIES
#include "Libraries/Substitutes.h"
#endif

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

using namespace mlir::nn;
using namespace mlir::nn::sim;

/// The depth of this thread's stack of contexts. There is only the primary one.
static thread_local int contextDepth;

static CUcontext getPrimaryContext() {
  return reinterpret_cast<CUcontext>(&Machine::get());
}

/// Runs `action` for a call that needs a current context. Releasing something
/// is all that may go ahead after a fault.
template <typename Action>
static CUresult inContext(Action action, bool releases = false) {
  return withMachine([&](Machine &machine) -> Outcome {
    if (!contextDepth || !machine.retainCount)
      return makeFault(CUDA_ERROR_INVALID_CONTEXT,
                       "no CUDA context is current in this thread");
    if (machine.getFault() && !releases)
      return machine.fault;
    return action(machine);
  });
}

template <typename Action>
static CUresult onDevice(CUdevice device, Action action) {
  return withMachine([&](Machine &machine) -> Outcome {
    if (!machine.isInitialized)
      return makeFault(CUDA_ERROR_NOT_INITIALIZED, "cuInit was not called");
    if (device != 0)
      return makeFault(CUDA_ERROR_INVALID_DEVICE,
                       "there is only one simulated device");
    return action(machine);
  });
}

template <typename Action>
static CUresult onStream(CUstream handle, Action action,
                         bool releases = false) {
  return inContext(
      [&](Machine &machine) -> Outcome {
        std::shared_ptr<Stream> stream = machine.findStream(handle);
        return stream ? action(machine, *stream) : invalidHandle("stream");
      },
      releases);
}

template <typename Action>
static CUresult onCapture(CUstream handle, Action action) {
  return onStream(handle, [&](Machine &, Stream &stream) -> Outcome {
    if (!stream.capture)
      return makeFault(CUDA_ERROR_ILLEGAL_STATE,
                       "the stream is not being captured");
    action(*stream.capture);
    return {};
  });
}

static CUresult submit(CUstream stream, Work work) {
  return inContext([&](Machine &machine) {
    return machine.enqueue(stream, std::move(work));
  });
}

static Fault spoilCapture(Stream &stream, const char *action) {
  stream.capture->isInvalidated = true;
  return makeFault(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "it is illegal to ",
                   action, " while a stream is being captured");
}

/// Fails if a capture forbids this thread what a graph would not repeat.
static Outcome checkUnsafeAction(Machine &machine, const char *action) {
  for (const auto &[handle, stream] : machine.streams) {
    const auto &capture = stream->capture;
    if (capture && capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        (capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL ||
         capture->thread == std::this_thread::get_id()))
      return spoilCapture(*stream, action);
  }
  return {};
}

// These have the driver's names, so that its list of functions fills the table.
// NOLINTBEGIN(readability-identifier-naming): cuda.h adds suffixes such as _v2.
namespace {
namespace simulated {

CUresult cuGetErrorString(CUresult code, const char **text) {
  const Outcome &last = getLastFault();
  *text = last && last->code == code ? last->report.c_str() : nullptr;
  return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

//===----------------------------------------------------------------------===//
// The device and its context
//===----------------------------------------------------------------------===//

CUresult cuInit(unsigned) {
  return withMachine([](Machine &machine) -> Outcome {
    machine.isInitialized = true;
    return {};
  });
}

CUresult cuDeviceGetCount(int *count) {
  *count = 1;
  return onDevice(0, [](Machine &) { return Outcome(); });
}

CUresult cuDeviceGetName(char *name, int room, CUdevice device) {
  std::snprintf(name, room, "simulated device");
  return onDevice(device, [](Machine &) { return Outcome(); });
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  *device = ordinal;
  return onDevice(ordinal, [](Machine &) { return Outcome(); });
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice device) {
  return onDevice(device, [&](Machine &) -> Outcome {
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
      *value = 9;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
      *value = 0;
    else
      return makeFault(CUDA_ERROR_NOT_SUPPORTED, "attribute ", attribute,
                       " is not simulated");
    return {};
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  return onDevice(device, [&](Machine &machine) -> Outcome {
    ++machine.retainCount;
    *context = getPrimaryContext();
    return {};
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return onDevice(device, [](Machine &machine) -> Outcome {
    if (!machine.retainCount)
      return makeFault(CUDA_ERROR_INVALID_CONTEXT,
                       "the primary context is not retained");
    if (--machine.retainCount == 0)
      machine.reset();
    return {};
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return withMachine([&](Machine &machine) -> Outcome {
    if (context != getPrimaryContext() || !machine.retainCount)
      return invalidHandle("context");
    ++contextDepth;
    return {};
  });
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  return inContext(
      [&](Machine &) -> Outcome {
        --contextDepth;
        if (context)
          *context = getPrimaryContext();
        return {};
      },
      /*releases=*/true);
}

//===----------------------------------------------------------------------===//
// Streams
//===----------------------------------------------------------------------===//

CUresult cuStreamCreate(CUstream *stream, unsigned) {
  return inContext([&](Machine &machine) -> Outcome {
    *stream = machine.streams.add({});
    return {};
  });
}

CUresult cuStreamDestroy(CUstream handle) {
  return onStream(
      handle,
      [&](Machine &machine, Stream &stream) {
        machine.streams.erase(handle);
        return machine.drain(stream);
      },
      /*releases=*/true);
}

CUresult cuStreamSynchronize(CUstream handle) {
  return onStream(handle, [](Machine &machine, Stream &stream) -> Outcome {
    if (stream.capture)
      return spoilCapture(stream, "synchronize");
    ++machine.counters.synchronizations;
    return machine.drain(stream);
  });
}

CUresult cuEventCreate(CUevent *event, unsigned) {
  return inContext([&](Machine &machine) -> Outcome {
    *event = machine.events.add({});
    return {};
  });
}

CUresult cuEventDestroy(CUevent event) {
  return inContext(
      [&](Machine &machine) {
        return machine.events.erase(event) ? machine.fault
                                           : invalidHandle("event");
      },
      /*releases=*/true);
}

CUresult cuEventRecord(CUevent handle, CUstream on) {
  return onStream(on, [&](Machine &machine, Stream &stream) -> Outcome {
    std::shared_ptr<Event> event = machine.events.find(handle);
    if (!event)
      return invalidHandle("event");
    if (stream.capture)
      return spoilCapture(stream, "record an event for the host");
    *event = {machine.findStream(on), stream.finished + stream.pending.size()};
    return {};
  });
}

CUresult cuEventSynchronize(CUevent handle) {
  return inContext([&](Machine &machine) -> Outcome {
    std::shared_ptr<Event> event = machine.events.find(handle);
    if (!event)
      return invalidHandle("event");
    if (!event->stream || event->position <= event->stream->finished)
      return {};
    return machine.drain(*event->stream,
                         event->position - event->stream->finished);
  });
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

CUresult cuModuleLoadData(CUmodule *module, const void *data) {
  return inContext([&](Machine &machine) -> Outcome {
    if (std::memcmp(data, &Image::kMagic, sizeof(Image::kMagic)) != 0)
      return makeFault(CUDA_ERROR_INVALID_IMAGE,
                       "they were not compiled for the simulated device");
    const auto *image = static_cast<const Image *>(data);
    const auto *kernels =
        reinterpret_cast<const KernelDescription *const *>(image + 1);
    *module = machine.modules.add({kernels, kernels + image->kernelCount});
    return {};
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return inContext(
      [&](Machine &machine) -> Outcome {
        if (!machine.modules.erase(module))
          return invalidHandle("module");
        std::erase_if(machine.functions, [&](const auto &function) {
          return function.second == module;
        });
        return machine.drainAll();
      },
      /*releases=*/true);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  return inContext([&](Machine &machine) -> Outcome {
    auto kernels = machine.modules.find(module);
    if (!kernels)
      return invalidHandle("module");
    auto found = std::ranges::find(*kernels, std::string_view(name),
                                   &KernelDescription::text);
    if (found == kernels->end())
      return makeFault(CUDA_ERROR_NOT_FOUND, "there is no kernel ", name);
    *function =
        reinterpret_cast<CUfunction>(const_cast<KernelDescription *>(*found));
    machine.functions.emplace(*function, module);
    return {};
  });
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute,
                            CUfunction function) {
  return inContext([&](Machine &machine) -> Outcome {
    if (!machine.functions.contains(function))
      return invalidHandle("kernel");
    if (attribute != CU_FUNC_ATTRIBUTE_PTX_VERSION)
      return makeFault(CUDA_ERROR_NOT_SUPPORTED, "attribute ", attribute,
                       " is not simulated");
    // Simulated kernels do not start early.
    *value = 80;
    return {};
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function,
                          void **parameters, void **) {
  return inContext([&](Machine &machine) -> Outcome {
    if (!machine.functions.contains(function))
      return invalidHandle("kernel");
    const auto *kernel = reinterpret_cast<const KernelDescription *>(function);
    Launch launch{kernel,
                  {config->gridDimX, config->gridDimY, config->gridDimZ},
                  {config->blockDimX, config->blockDimY, config->blockDimZ},
                  {}};
    if (machine.stick(launch.verify(config->sharedMemBytes)))
      return machine.fault;
    for (size_t position = 0; position < kernel->parameterCount; ++position) {
      const auto *bytes = static_cast<const std::byte *>(parameters[position]);
      launch.parameters.emplace_back(
          bytes, bytes + kernel->parameters[position].bytes);
    }
    return machine.enqueue(config->hStream,
                           [launch = std::move(launch)](Machine &device) {
                             return launch.run(device);
                           });
  });
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  return inContext([&](Machine &machine) -> Outcome {
    if (Outcome fault = checkUnsafeAction(machine, "allocate"))
      return fault;
    if (bytes == 0)
      return makeFault(CUDA_ERROR_INVALID_VALUE, "an allocation has no bytes");
    *address = machine.memory.allocate(bytes);
    if (!*address)
      return makeFault(CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
    ++machine.counters.allocations;
    return {};
  });
}

/// The driver may wait for the device here, but need not. This does not.
CUresult cuMemFree(CUdeviceptr address) {
  return inContext(
      [&](Machine &machine) -> Outcome {
        if (Outcome fault = checkUnsafeAction(machine, "free memory"))
          return fault;
        if (!machine.memory.free(address))
          return makeFault(CUDA_ERROR_INVALID_VALUE,
                           "no allocation starts at the address");
        return machine.fault;
      },
      /*releases=*/true);
}

CUresult cuMemAllocHost(void **data, size_t bytes) {
  *data = std::malloc(bytes);
  return *data ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFreeHost(void *data) {
  std::free(data);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes,
                           CUstream stream) {
  return submit(stream, copyToDevice(to, from, bytes));
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes,
                           CUstream stream) {
  return submit(stream, copyToHost(to, from, bytes));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                           CUstream stream) {
  return submit(stream, copyWithinDevice(to, from, bytes));
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count,
                         CUstream stream) {
  return submit(stream, fill(to, value, sizeof(value), count));
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count,
                          CUstream stream) {
  return submit(stream, fill(to, value, sizeof(value), count));
}

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return onStream(handle, [&](Machine &, Stream &stream) -> Outcome {
    if (stream.capture)
      return makeFault(CUDA_ERROR_ILLEGAL_STATE,
                       "the stream is already being captured");
    stream.capture = {mode, std::this_thread::get_id()};
    return {};
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph) {
  *graph = nullptr;
  return onStream(
      handle,
      [&](Machine &machine, Stream &stream) -> Outcome {
        auto capture = std::exchange(stream.capture, std::nullopt);
        if (machine.fault)
          return machine.fault;
        if (!capture)
          return makeFault(CUDA_ERROR_ILLEGAL_STATE,
                           "the stream is not being captured");
        if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
            capture->thread != std::this_thread::get_id())
          return makeFault(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
                           "another thread began the capture");
        if (capture->isInvalidated)
          return invalidatedCapture();
        *graph = machine.graphs.add(std::move(capture->graph));
        return {};
      },
      /*releases=*/true);
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status) {
  return onStream(handle, [&](Machine &, Stream &stream) -> Outcome {
    *status = stream.capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                             : CU_STREAM_CAPTURE_STATUS_NONE;
    return {};
  });
}

CUresult cuStreamGetCaptureInfo_v3(CUstream handle,
                                   CUstreamCaptureStatus *status, cuuint64_t *,
                                   CUgraph *, const CUgraphNode **nodes,
                                   const CUgraphEdgeData **, size_t *count) {
  return onCapture(handle, [&](Stream::Capture &capture) {
    *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    *nodes = capture.frontier.data();
    *count = capture.frontier.size();
  });
}

CUresult cuStreamUpdateCaptureDependencies_v2(CUstream handle,
                                              CUgraphNode *nodes,
                                              const CUgraphEdgeData *,
                                              size_t count, unsigned flags) {
  return onCapture(handle, [&](Stream::Capture &capture) {
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES)
      capture.frontier.clear();
    capture.frontier.insert(capture.frontier.end(), nodes, nodes + count);
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *instance, CUgraph handle,
                                     unsigned long long) {
  return inContext([&](Machine &machine) -> Outcome {
    std::shared_ptr<Graph> graph = machine.graphs.find(handle);
    if (!graph)
      return invalidHandle("graph");
    *instance = machine.instances.add(sortPerversely(*graph));
    return {};
  });
}

CUresult cuGraphLaunch(CUgraphExec instance, CUstream handle) {
  return onStream(handle, [&](Machine &machine, Stream &stream) -> Outcome {
    auto graph = machine.instances.find(instance);
    if (!graph)
      return invalidHandle("graph instance");
    if (stream.capture)
      return spoilCapture(stream, "launch a graph");
    return machine.enqueue(handle, [graph](Machine &device) {
      ++device.counters.graphReplays;
      return device.run(*graph);
    });
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return inContext(
      [&](Machine &machine) {
        return machine.graphs.erase(graph) ? machine.fault
                                           : invalidHandle("graph");
      },
      /*releases=*/true);
}

CUresult cuGraphExecDestroy(CUgraphExec instance) {
  return inContext(
      [&](Machine &machine) {
        return machine.instances.erase(instance)
                   ? machine.fault
                   : invalidHandle("graph instance");
      },
      /*releases=*/true);
}

} // namespace simulated
} // namespace
// NOLINTEND(readability-identifier-naming)

const cuda::Driver &sim::getDriver() {
#define NN_SET_MEMBER(name) .name = simulated::name,
  static const cuda::Driver driver = {
      NN_CUDA_DRIVER_FUNCTIONS(NN_SET_MEMBER).isSimulated = true,
#if NN_HAS_CUDA_LIBRARIES
      .libraries = &sim::libraries,
#endif
  };
#undef NN_SET_MEMBER
  return driver;
}

int sim::enqueue(void *stream, LibraryCall call) {
  return submit(static_cast<CUstream>(stream), callLibrary(std::move(call)));
}
