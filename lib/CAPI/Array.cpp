//===- Array.cpp - Memory that passes to the application ------------------===//

#include "Array.h"

#include "Conversions.h"
#include "Error.h"
#include "Locks.h"
#include "Recycling.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Run/Machine.h"
#include "nn/Runtime/MemoryClaim.h"
#include "llvm/ADT/DenseMap.h"

#include <cstdlib>
#include <cstring>
#include <map>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::capi;
using llvm::Error;
using llvm::Expected;

namespace {
/// The owner of a device's arrays. Every function on that device can use them,
/// as all share its primary context.
struct DeviceMemory {
  /// Needs `Resource::Devices`.
  static Expected<DeviceMemory &> get(NnTarget place);

  Machine machine;
  DenseMap<void *, Buffer> arrays = DenseMap<void *, Buffer>();
};
} // namespace

Expected<DeviceMemory &> DeviceMemory::get(NnTarget place) {
  // Never destroyed: the driver may be gone by then.
  static auto &devices = *new std::map<NnTarget, DeviceMemory>;
  if (!devices.contains(place)) {
    Expected<TargetOptions> target = getTargetOptions(place);
    if (!target)
      return target.takeError();
    Expected<Machine> machine = Machine::open(target->kind);
    if (!machine)
      return machine.takeError();
    devices.emplace(place, DeviceMemory{std::move(*machine)});
  }
  return devices.at(place);
}

bool nnTargetIsAvailable(NnTarget target) {
  auto turn = lock(Resource::Devices);
  return target == NN_TARGET_CPU ||
         !llvm::errorToBool(DeviceMemory::get(target).takeError());
}

Expected<void *> capi::allocateOnHost(int64_t bytes) {
  constexpr size_t cacheLineBytes = 64;
  void *data = std::aligned_alloc(cacheLineBytes, (bytes / cacheLineBytes + 1) *
                                                      cacheLineBytes);
  if (data && MemoryClaim::make(data, bytes))
    return data;
  std::free(data);
  return makeError("out of memory: an array needs {0}",
                   describeShortage(bytes));
}

Expected<void *> capi::allocateIn(NnTarget place, int64_t bytes) {
  if (place == NN_TARGET_CPU)
    return allocateOnHost(bytes);
  Expected<DeviceMemory &> memory = DeviceMemory::get(place);
  if (!memory)
    return memory.takeError();
  Buffer buffer;
  if (Error error =
          memory->machine.getAccelerator()->allocate(bytes).moveInto(buffer))
    return error;
  void *data = buffer.data();
  memory->arrays[data] = std::move(buffer);
  return data;
}

static Expected<void *> upload(const NnArray &source, NnTarget place) {
  auto turn = lock(Resource::Devices);
  int64_t bytes = getByteSize(source.type);
  Expected<void *> data = allocateIn(place, bytes);
  if (!data)
    return data;
  Machine &machine = llvm::cantFail(DeviceMemory::get(place)).machine;
  if (Error error =
          machine.getAccelerator()->upload(*data, source.data, bytes)) {
    nnArrayFree(*data, place);
    return error;
  }
  return data;
}

static Error read(const NnArray &source, void *destination) {
  int64_t bytes = getByteSize(source.type);
  if (source.place == NN_TARGET_CPU) {
    if (bytes > 0)
      std::memcpy(destination, source.data, bytes);
    return Error::success();
  }
  auto turn = lock(Resource::Devices);
  Expected<DeviceMemory &> memory = DeviceMemory::get(source.place);
  if (!memory)
    return memory.takeError();
  return memory->machine.getAccelerator()->download(destination, source.data,
                                                    bytes);
}

static Expected<void *> copyToHost(const NnArray &source) {
  Expected<void *> data = allocateOnHost(getByteSize(source.type));
  if (!data)
    return data;
  if (Error error = read(source, *data)) {
    std::free(*data);
    return error;
  }
  return data;
}

NnError *nnArrayCopyTo(const NnArray *source, NnTarget place, NnArray *copy) {
  if (Error error = getSpec(source->type).takeError())
    return NnError::from(NN_ERROR_ARGUMENT,
                         about("the array", std::move(error)));
  if (source->place != NN_TARGET_CPU && place != NN_TARGET_CPU)
    return NnError::from(NN_ERROR_ARGUMENT,
                         makeError("one side of a copy must be the CPU"));
  Expected<void *> data =
      place == NN_TARGET_CPU ? copyToHost(*source) : upload(*source, place);
  if (!data)
    return NnError::from(NN_ERROR_RUN, data.takeError());
  *copy = {*data, place, source->type};
  return nullptr;
}

void nnArrayFree(void *data, NnTarget place) {
  if (!data)
    return;
  if (place == NN_TARGET_CPU) {
    if (!recycle(data))
      std::free(data);
    return;
  }
  auto turn = lock(Resource::Devices);
  if (Expected<DeviceMemory &> memory = DeviceMemory::get(place))
    memory->arrays.erase(data);
  else
    llvm::consumeError(memory.takeError());
}
