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
#include "nn/Runtime/Context.h"
#include "nn/Runtime/Interruption.h"
#include "nn/Runtime/MemoryClaim.h"
#include "nn/Runtime/ResultAllocator.h"
#include "llvm/ADT/STLExtras.h"

#include <cstring>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::capi;
using llvm::Error;

namespace {
class Invocation final : ResultAllocator {
public:
  Invocation(NnFunction &function, ArrayRef<NnArray> arguments,
             MutableArrayRef<NnArray> results,
             NnTarget resultPlace = NN_TARGET_CPU)
      : function(function), device(function.machine.getAccelerator()),
        arguments(arguments), results(results), resultPlace(resultPlace) {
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
  Error fetchResult(size_t position);

  NnFunction &function;
  Accelerator *device;
  ArrayRef<NnArray> arguments;
  MutableArrayRef<NnArray> results;
  NnTarget resultPlace;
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
  if (array.place == function.target)
    return Error::success();
  if (Error error = stage(position, view.capacity))
    return error;
  return device->upload(view.data, array.data, view.capacity);
}

Error Invocation::allocate(NnArray &result, int64_t bytes, bool varies) {
  bool recycles = function.recyclesResults && resultPlace == NN_TARGET_CPU;
  result.data = recycles ? allocateRecyclable(bytes, varies) : nullptr;
  if (!result.data)
    if (Error error = allocateIn(resultPlace, bytes).moveInto(result.data))
      return error;
  allocated.push_back(&result);
  return Error::success();
}

void *Invocation::allocate(const NnTensor &view, int64_t bytes) {
  NnArray &result = results[&view - views.data() - arguments.size()];
  if (llvm::errorToBool(allocate(result, bytes, /*varies=*/true)))
    return nullptr;
  std::optional<MemoryClaim> claim = MemoryClaim::make(result.data, bytes);
  if (!claim)
    return nullptr;
  claims.push_back(std::move(*claim));
  return result.data;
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
  setResultAllocator(context, device ? nullptr : this);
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
  setResultAllocator(context, nullptr);
  setInterruption(context, nullptr);
  claims.clear();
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
  ArrayRef given(arguments, argumentCount);
  if (NnError *error = checkArguments(*function, given, resultCount))
    return error;

  Invocation invocation(*function, given, {results, resultCount});
  if (function->target != NN_TARGET_CPU) {
    auto turn = lock(Resource::Devices);
    return invocation.run(function->machine.getContext());
  }
  BorrowedContext context(function->threads, function->parallelFor,
                          function->parallelForData);
  if (!shouldStop)
    return invocation.run(context.get());
  PeriodicCheck check(shouldStop, userData);
  return invocation.run(context.get(), &check);
}
