//===- Call.cpp - A compiled function with its tensors --------------------===//

#include "nn/Execution/Run/Call.h"

#include "nn/Execution/Errors.h"
#include "nn/Execution/Run/GuardPages.h"
#include "nn/Runtime/Context.h"
#include "llvm/ADT/STLExtras.h"

using namespace mlir;
using namespace mlir::nn;
using llvm::Error;
using llvm::Expected;

static NnTensor getView(const HostTensor &tensor, const Buffer &onDevice) {
  NnTensor view{};
  if (tensor) {
    view.data = onDevice ? onDevice.data() : tensor.data();
    view.capacity = tensor.getByteSize();
    llvm::copy(tensor.getShape(), view.extents);
  }
  return view;
}

Expected<Call> Call::prepare(const Signature &function, Entry entry,
                             const Machine &machine, Tensors arguments,
                             Donation donation) {
  if (arguments.size() != function.arguments.size())
    return makeError("@{0} takes {1}, but was given {2}", function.name,
                     countOf(function.arguments.size(), "argument"),
                     arguments.size());
  Call call;
  call.function = &function;
  call.entry = std::move(entry);
  call.machine = &machine;
  call.arguments.resize(arguments.size());
  call.deviceArguments.resize(arguments.size());
  call.argumentViews.resize(arguments.size());
  for (auto [tensor, argument] : llvm::zip_equal(arguments, function.arguments))
    if (Error error = call.setArgument(argument, std::move(tensor)))
      return error;
  for (const Parameter &result : function.results)
    if (Error error = call.addResult(result, donation))
      return about(result.description, std::move(error));
  return call;
}

Error Call::addResult(const Parameter &result, Donation donation) {
  const Parameter *donor = function->findArgument(result.name);
  if (donation == Donation::None || !result.spec.isStatic() ||
      (donor && donor->type != result.type))
    donor = nullptr;
  donors.push_back(donor);
  resultViews.emplace_back();
  Buffer &onDevice = deviceResults.emplace_back();
  HostTensor &tensor =
      results.emplace_back(donor ? arguments[donor->position] : HostTensor());
  if (donor || !result.spec.isStatic())
    return Error::success();
  if (Error error = HostTensor::allocate(result.spec).moveInto(tensor))
    return error;
  nameGuardedBuffer(tensor.data(), result.description);
  if (Accelerator *device = machine->getAccelerator())
    return device->allocate(tensor.getByteSize()).moveInto(onDevice);
  return Error::success();
}

Error Call::setArgument(const Parameter &argument, HostTensor value) {
  if (Error error = checkType(value.getSpec(), argument))
    return about("the value given", std::move(error));
  // The next run would overwrite a result as it read it.
  if (llvm::any_of(results, [&](const HostTensor &result) {
        return result && result.data() == value.data();
      }))
    if (Error error =
            HostTensor::copyFrom(value.getSpec(), value.data()).moveInto(value))
      return about(argument.description, std::move(error));
  arguments[argument.position] = std::move(value);
  argumentViews[argument.position] = {};
  return Error::success();
}

/// An argument keeps its address while it fits, so that a graph can be reused.
Error Call::placeArguments() {
  Accelerator *device = machine->getAccelerator();
  for (auto [argument, tensor, onDevice, view] : llvm::zip_equal(
           function->arguments, arguments, deviceArguments, argumentViews)) {
    if (view.data)
      continue;
    if (device && (!onDevice || onDevice.size() < tensor.getByteSize()))
      if (Error error =
              device->allocate(tensor.getByteSize()).moveInto(onDevice))
        return about(argument.description, std::move(error));
    if (device)
      if (Error error = device->upload(onDevice.data(), tensor.data(),
                                       tensor.getByteSize()))
        return about(argument.description, std::move(error));
    view = getView(tensor, onDevice);
    nameGuardedBuffer(view.data, argument.description);
  }
  return Error::success();
}

Error Call::run() {
  if (Error error = placeArguments())
    return error;
  for (auto [view, donor, tensor, onDevice] :
       llvm::zip_equal(resultViews, donors, results, deviceResults))
    view = donor ? argumentViews[donor->position] : getView(tensor, onDevice);
  NnContext *context = machine->getContext();
  if (entry(context, argumentViews.data(), resultViews.data()) == NN_OK)
    return Error::success();
  return llvm::make_error<DiagnosedError>(nnContextGetError(context));
}

Expected<HostTensor> Call::getResult(const Parameter &result) const {
  const NnTensor &view = resultViews[result.position];
  Accelerator *device = machine->getAccelerator();
  HostTensor tensor = results[result.position];
  if (!tensor) {
    TensorSpec spec = result.spec;
    for (auto [axis, extent] : llvm::enumerate(spec.shape))
      extent = view.extents[axis];
    if (Error error = (device ? HostTensor::allocate(spec)
                              : HostTensor::copyFrom(spec, view.data))
                          .moveInto(tensor))
      return about(result.description, std::move(error));
  }
  if (device)
    if (Error error =
            device->download(tensor.data(), view.data, tensor.getByteSize()))
      return about(result.description, std::move(error));
  return tensor;
}

Expected<Tensors> Call::getResults() const {
  Tensors tensors;
  for (const Parameter &result : function->results)
    if (Error error = getResult(result).moveInto(tensors.emplace_back()))
      return error;
  return tensors;
}

Expected<Tensors> Call::runForResults() {
  llvm::fill(argumentViews, NnTensor{});
  if (Error error = run())
    return error;
  return getResults();
}
