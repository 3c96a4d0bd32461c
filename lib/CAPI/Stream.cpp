//===- Stream.cpp - Calling on the application's CUDA stream --------------===//

#include "nn-c/Stream.h"

#include "Arguments.h"
#include "Conversions.h"
#include "Error.h"
#include "Function.h"
#include "Locks.h"
#include "nn/Execution/Errors.h"

#include <memory>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::capi;
using llvm::Error;

/// Guarded by `Resource::Devices`.
struct NnStream {
  NnTarget target;
  int device;
  /// The functions that it has run refer to this too, but do not keep it.
  std::shared_ptr<Machine> machine;
};

NnError *nnStreamCreate(const NnStreamOptions *options, NnStream **stream) {
  TargetOptions target;
  if (Error error = getTargetOptions(options->target).moveInto(target))
    return NnError::from(NN_ERROR_OPTION, std::move(error));
  if (target.kind == Target::Cpu)
    return NnError::from(NN_ERROR_OPTION, makeError("the CPU has no streams"));
  auto turn = lock(Resource::Devices);
  auto machine = std::make_shared<Machine>();
  Error error = Machine::open(target.kind, options->device).moveInto(*machine);
  if (!error)
    error = machine->getAccelerator()->setStream(options->handle,
                                                 options->allocator);
  if (error)
    return NnError::from(NN_ERROR_RUN, std::move(error));
  *stream = new NnStream{options->target, options->device, std::move(machine)};
  return nullptr;
}

void nnStreamDestroy(NnStream *stream) {
  auto turn = lock(Resource::Devices);
  delete stream;
}

static Error checkPlaces(const NnFunction &function, const NnStream &stream,
                         ArrayRef<NnArray> arguments,
                         ArrayRef<NnArray> results) {
  const Signature &signature = function.signature;
  if (function.target != stream.target || function.device != stream.device)
    return makeError("@{0} was compiled for another device than the stream's",
                     signature.name);
  for (auto [array, argument] : llvm::zip(arguments, signature.arguments))
    if (array.place != stream.target)
      return makeError("the array for {0} is not on the stream's device",
                       argument.description);
  for (auto [array, result, type, donor] : llvm::zip(
           results, signature.results, function.resultTypes, function.donors)) {
    if (!result.spec.isStatic()) {
      if (!array.data)
        continue;
      return makeError("{0} has a dynamic extent, so its data must be null",
                       result.description);
    }
    if (array.place != stream.target || !fits(array.type, type) ||
        (!array.data && getByteSize(type) > 0) ||
        (donor && array.data != arguments[*donor].data))
      return makeError(
          "the array for {0} must be {1} on the stream's device{2}",
          result.description, result.spec.str(),
          donor ? ", and the one that is donated to it" : "");
  }
  return Error::success();
}

static NnError *errorOf(NnStream &stream, NnStatus status) {
  if (status == NN_OK)
    return nullptr;
  return NnError::fromRuntime(nnContextGetError(stream.machine->getContext()));
}

NnError *nnFunctionQueue(NnFunction *function, NnStream *stream,
                         const NnArray *arguments, size_t argumentCount,
                         const NnArray *results, size_t resultCount) {
  for (const Parameter &result : function->signature.results)
    if (!result.spec.isStatic())
      return NnError::from(
          NN_ERROR_ARGUMENT,
          makeError("{0} has a dynamic extent; use nnFunctionQueueLending",
                    result.description));
  // Only a dynamic result is written to.
  return nnFunctionQueueLending(function, stream, arguments, argumentCount,
                                const_cast<NnArray *>(results), resultCount);
}

NnError *nnFunctionQueueLending(NnFunction *function, NnStream *stream,
                                const NnArray *arguments, size_t argumentCount,
                                NnArray *results, size_t resultCount) {
  ArrayRef<NnArray> inputs(arguments, argumentCount),
      outputs(results, resultCount);
  if (NnError *error = checkArguments(*function, inputs, resultCount))
    return error;
  if (Error error = checkPlaces(*function, *stream, inputs, outputs))
    return NnError::from(NN_ERROR_ARGUMENT, std::move(error));
  SmallVector<NnTensor, 16> views;
  views.reserve(argumentCount + resultCount);
  llvm::append_range(views, llvm::map_range(inputs, viewOf));
  auto isLent = [&](size_t position) {
    return !function->signature.results[position].spec.isStatic();
  };
  for (auto [position, array] : llvm::enumerate(outputs))
    views.push_back(isLent(position) ? NnTensor{} : viewOf(array));

  auto turn = lock(Resource::Devices);
  function->streams.insert(stream->machine);
  stream->machine->getAccelerator()->beginProgram(function);
  NnTensor *made = views.data() + argumentCount;
  if (NnStatus status =
          function->entry(stream->machine->getContext(), views.data(), made))
    return errorOf(*stream, status);
  for (size_t position = 0; position < resultCount; ++position) {
    if (!isLent(position))
      continue;
    NnArray &array = results[position];
    array = {made[position].data, stream->target,
             function->resultTypes[position]};
    std::copy_n(made[position].extents, array.type.rank, array.type.shape);
  }
  return nullptr;
}

NnError *nnStreamAwaitChecks(NnStream *stream) {
  auto turn = lock(Resource::Devices);
  return errorOf(*stream, stream->machine->getAccelerator()->awaitChecks());
}

NnError *nnStreamSynchronize(NnStream *stream) {
  auto turn = lock(Resource::Devices);
  return NnError::from(NN_ERROR_RUN,
                       stream->machine->getAccelerator()->synchronize());
}
