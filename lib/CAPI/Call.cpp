//===- Call.cpp - Calling a function on the application's arrays ----------===//

#include "Arguments.h"
#include "Array.h"
#include "Conversions.h"
#include "Error.h"
#include "Function.h"
#include "Locks.h"
#include "PeriodicCheck.h"
#include "Recycling.h"
#include "Workers.h"
#include "nn/Execution/Errors.h"
#include "nn/Runtime/CallAllocator.h"
#include "nn/Runtime/Context.h"
#include "nn/Runtime/Interruption.h"
#include "nn/Runtime/MemoryClaim.h"
#include "llvm/ADT/STLExtras.h"

#include <cstring>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::capi;
using llvm::Error;

namespace {
class Invocation final : CallAllocator {
public:
  Invocation(NnFunction &function, ArrayRef<NnArray> arguments,
             MutableArrayRef<NnArray> results,
             NnTarget resultPlace = NN_TARGET_CPU, NnCallHooks hooks = {})
      : function(function), device(function.machine.getAccelerator()),
        arguments(arguments), results(results), resultPlace(resultPlace),
        hooks(hooks) {
    views.resize_for_overwrite(arguments.size() + results.size());
  }

  NnError *run(NnContext *context, Interruption *interruption = nullptr);

private:
  NnError *attempt(NnContext *context);
  Error stage(size_t slot, int64_t bytes);
  Error placeArgument(size_t position);
  Error placeResult(size_t position);
  Error allocate(NnArray &result, int64_t bytes, bool varies);
  void *allocate(const NnTensor &view, int64_t bytes) override;
  Buffer lend(int64_t bytes) override;
  void release(void *argument) override;
  Error fetchResult(size_t position);

  NnFunction &function;
  Accelerator *device;
  ArrayRef<NnArray> arguments;
  MutableArrayRef<NnArray> results;
  NnTarget resultPlace;
  NnCallHooks hooks;
  /// What the hooks have allocated.
  int64_t foreignBytes = 0;
  SmallVector<void *> released;
  /// The arguments and then the results, as the compiled code sees them.
  SmallVector<NnTensor, 16> views;
  SmallVector<NnArray *> allocated;
  /// The results, which have addresses but perhaps no pages yet.
  SmallVector<MemoryClaim> claims;
};
} // namespace

/// Points a view at the device's copy.
Error Invocation::stage(size_t slot, int64_t bytes) {
  Buffer &buffer = function.staging[slot];
  if (!buffer || buffer.size() < bytes) {
    buffer = {};
    if (Error error = device->allocate(bytes).moveInto(buffer))
      return error;
  }
  views[slot].data = buffer.data();
  return Error::success();
}

Error Invocation::placeArgument(size_t position) {
  const NnArray &array = arguments[position];
  NnTensor &view = views[position] = viewOf(array);
  // Any pointer will do for an empty array, and a frugal function releases it.
  if (function.isFrugal && view.capacity == 0 && !function.isDonated[position])
    view.data = &view;
  if (array.place == function.target)
    return Error::success();
  if (Error error = stage(position, view.capacity))
    return error;
  return device->upload(view.data, array.data, view.capacity);
}

Error Invocation::allocate(NnArray &result, int64_t bytes, bool varies) {
  if (hooks.allocateResult && !varies && bytes >= NN_FRUGAL_BYTES) {
    countForeignBytes(bytes);
    result.data =
        hooks.allocateResult(hooks.userData, &result - results.data());
    if (result.data) {
      foreignBytes += bytes;
      return Error::success();
    }
    countForeignBytes(-bytes);
  }
  bool recycles = function.recyclesResults && resultPlace == NN_TARGET_CPU;
  result.data =
      recycles ? allocateRecyclable(bytes, varies, function.isFrugal) : nullptr;
  if (!result.data)
    if (Error error = allocateIn(resultPlace, bytes).moveInto(result.data))
      return error;
  allocated.push_back(&result);
  return Error::success();
}

void *Invocation::allocate(const NnTensor &view, int64_t bytes) {
  size_t position = &view - views.data() - arguments.size();
  NnArray &result = results[position];
  bool varies = !function.signature.results[position].spec.isStatic();
  if (llvm::errorToBool(allocate(result, bytes, varies)))
    return nullptr;
  std::optional<MemoryClaim> claim = MemoryClaim::make(result.data, bytes);
  if (!claim)
    return nullptr;
  claims.push_back(std::move(*claim));
  return result.data;
}

Buffer Invocation::lend(int64_t bytes) {
  void *data =
      function.isFrugal && bytes >= NN_FRUGAL_BYTES
          ? allocateRecyclable(bytes, /*varies=*/false, /*isFrugal=*/true)
          : nullptr;
  return data ? Buffer(data, bytes, recycle) : Buffer();
}

/// Several arguments may be one array, which is in use until the last is not.
void Invocation::release(void *argument) {
  if (!hooks.releaseArgument)
    return;
  released.push_back(argument);
  auto isThere = [&](const NnArray &array) { return array.data == argument; };
  if (llvm::count(released, argument) != llvm::count_if(arguments, isThere))
    return;
  for (auto [position, array] : llvm::enumerate(arguments))
    if (isThere(array) && !function.isDonated[position] &&
        getByteSize(array.type) >= NN_FRUGAL_BYTES)
      hooks.releaseArgument(hooks.userData, position);
}

Error Invocation::placeResult(size_t position) {
  NnArray &array = results[position];
  size_t slot = arguments.size() + position;
  NnTensor &view = views[slot];
  if (std::optional<size_t> donor = function.donors[position]) {
    array = arguments[*donor];
    view = views[*donor];
    return Error::success();
  }
  array.place = resultPlace;
  array.type = function.resultTypes[position];
  view.data = nullptr;
  view.capacity = 0;
  if (!function.signature.results[position].spec.isStatic()) {
    array.data = nullptr;
    return Error::success();
  }
  view.capacity = getByteSize(array.type);
  if (view.capacity < 0)
    return makeError("{0} would take more than 2^63 bytes",
                     function.signature.results[position].description);
  if (!array.data && function.isFrugal && view.capacity >= NN_FRUGAL_BYTES)
    return Error::success();
  if (!array.data)
    if (Error error = allocate(array, view.capacity, /*varies=*/false))
      return error;
  view.data = array.data;
  if (resultPlace != NN_TARGET_CPU)
    return Error::success();
  std::optional<MemoryClaim> claim =
      MemoryClaim::make(array.data, view.capacity);
  if (!claim)
    return makeError("out of memory: {0} needs {1}",
                     function.signature.results[position].description,
                     describeShortage(view.capacity));
  claims.push_back(std::move(*claim));
  return device ? stage(slot, view.capacity) : Error::success();
}

/// Copies a result out of memory that the device or the context owns.
Error Invocation::fetchResult(size_t position) {
  NnArray &array = results[position];
  const NnTensor &view = views[arguments.size() + position];
  if (!function.signature.results[position].spec.isStatic())
    std::copy_n(view.extents, array.type.rank, array.type.shape);
  int64_t bytes = getByteSize(array.type);
  if (!array.data && !function.donors[position])
    if (Error error = allocate(array, bytes, /*varies=*/true))
      return error;
  if (array.data == view.data)
    return Error::success();
  if (array.place != NN_TARGET_CPU)
    return device->copy(array.data, view.data, bytes);
  if (device)
    return device->download(array.data, view.data, bytes);
  if (bytes > 0)
    std::memcpy(array.data, view.data, bytes);
  return Error::success();
}

NnError *Invocation::attempt(NnContext *context) {
  for (size_t position = 0; position < arguments.size(); ++position)
    if (Error error = placeArgument(position))
      return NnError::from(NN_ERROR_RUN, std::move(error));
  for (size_t position = 0; position < results.size(); ++position)
    if (Error error = placeResult(position))
      return NnError::from(NN_ERROR_RUN, std::move(error));
  if (NnStatus status = function.entry(context, views.data(),
                                       views.data() + arguments.size())) {
    NnError *error = NnError::fromRuntime(nnContextGetError(context));
    if (status == NN_INTERRUPTED)
      error->kind = NN_ERROR_INTERRUPTED;
    return error;
  }
  for (size_t position = 0; position < results.size(); ++position)
    if (Error error = fetchResult(position))
      return NnError::from(NN_ERROR_RUN, std::move(error));
  return nullptr;
}

NnError *Invocation::run(NnContext *context, Interruption *interruption) {
  if (!context)
    return NnError::from(NN_ERROR_RUN, makeError("out of memory"));
  setInterruption(context, interruption);
  setCallAllocator(context, device ? nullptr : this);
  NnError *error = nullptr;
  if (function.observer) {
    Profile profile(function.executable.getSites(), /*keepsSlices=*/false);
    profile.setObserver(function.observer);
    llvm::cantFail(profile.record([&] {
      error = attempt(context);
      return Error::success();
    }));
  } else {
    error = attempt(context);
  }
  setCallAllocator(context, nullptr);
  setInterruption(context, nullptr);
  claims.clear();
  if (foreignBytes != 0)
    countForeignBytes(-foreignBytes);
  if (error)
    for (NnArray *result : allocated)
      nnArrayFree(std::exchange(result->data, nullptr), resultPlace);
  return error;
}

NnError *nnFunctionCall(NnFunction *function, const NnArray *arguments,
                        size_t argumentCount, NnArray *results,
                        size_t resultCount) {
  return nnFunctionCallUntil(function, arguments, argumentCount, results,
                             resultCount, nullptr, nullptr);
}

NnError *nnFunctionCallOnDevice(NnFunction *function, const NnArray *arguments,
                                size_t argumentCount, NnArray *results,
                                size_t resultCount) {
  ArrayRef given(arguments, argumentCount);
  if (function->target == NN_TARGET_CPU || function->device != 0)
    return NnError::from(NN_ERROR_OPTION,
                         makeError("results can stay only on the first GPU"));
  if (NnError *error = checkArguments(*function, given, resultCount))
    return error;
  auto turn = lock(Resource::Devices);
  return Invocation(*function, given, {results, resultCount}, function->target)
      .run(function->machine.getContext());
}

NnError *nnFunctionCallUntil(NnFunction *function, const NnArray *arguments,
                             size_t argumentCount, NnArray *results,
                             size_t resultCount, NnShouldStop shouldStop,
                             void *userData) {
  NnCallHooks hooks{shouldStop, nullptr, nullptr, userData};
  return nnFunctionCallWith(function, arguments, argumentCount, results,
                            resultCount, &hooks);
}

NnError *nnFunctionCallWith(NnFunction *function, const NnArray *arguments,
                            size_t argumentCount, NnArray *results,
                            size_t resultCount, const NnCallHooks *hooks) {
  ArrayRef given(arguments, argumentCount);
  if (NnError *error = checkArguments(*function, given, resultCount))
    return error;

  Invocation invocation(*function, given, {results, resultCount}, NN_TARGET_CPU,
                        *hooks);
  if (function->target != NN_TARGET_CPU) {
    auto turn = lock(Resource::Devices);
    return invocation.run(function->machine.getContext());
  }
  BorrowedContext context(function->threads, function->parallelFor,
                          function->parallelForData);
  if (!hooks->shouldStop)
    return invocation.run(context.get());
  PeriodicCheck check(hooks->shouldStop, hooks->userData);
  return invocation.run(context.get(), &check);
}
