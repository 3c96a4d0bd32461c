//===- Stream.cpp - Queueing calls on another library's stream ------------===//

#include "nn-c/Stream.h"
#include "Arrays.h"
#include "Bindings.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <optional>
#include <vector>

using namespace nn::python;
using namespace nb::literals;

namespace {
/// PyTorch's caching allocator, through its stable C interface. Unlike a call
/// of Python, that needs no GIL, so it is safe in the middle of a call.
class TorchAllocator {
public:
  TorchAllocator(const nb::bytes &path, int device)
      : library(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)), device(device) {
    find("aoti_torch_empty_strided", createTensor);
    find("aoti_torch_get_data_ptr", getData);
    find("aoti_torch_delete_tensor_object", deleteTensor);
    find("aoti_torch_dtype_uint8", getByteType);
    find("aoti_torch_device_type_cuda", getCudaType);
  }

  NnCudaAllocator get() { return {allocate, free, this}; }

private:
  template <typename Function>
  void find(const char *name, Function *&function) {
    if (library)
      function = reinterpret_cast<Function *>(dlsym(library, name));
    if (!function)
      throw nb::import_error(nb::str("PyTorch lacks {}").format(name).c_str());
  }

  static void *allocate(void *opaque, int64_t bytes, void **data) {
    auto &self = *static_cast<TorchAllocator *>(opaque);
    int64_t stride = 1;
    void *tensor = nullptr;
    if (self.createTensor(1, &bytes, &stride, self.getByteType(),
                          self.getCudaType(), self.device, &tensor) != 0)
      return nullptr;
    self.getData(tensor, data);
    return tensor;
  }

  static void free(void *opaque, void *tensor) {
    static_cast<TorchAllocator *>(opaque)->deleteTensor(tensor);
  }

  void *library;
  int device;
  int32_t (*createTensor)(int64_t rank, const int64_t *sizes,
                          const int64_t *strides, int32_t dtype,
                          int32_t deviceType, int32_t device,
                          void **tensor) = nullptr;
  int32_t (*getData)(void *tensor, void **data) = nullptr;
  int32_t (*deleteTensor)(void *tensor) = nullptr;
  int32_t (*getByteType)() = nullptr;
  int32_t (*getCudaType)() = nullptr;
};

class Stream {
public:
  Stream(NnTarget target, int device, uintptr_t handle,
         const std::optional<nb::bytes> &torch);

  nb::list queue(nb::handle function, const std::vector<uintptr_t> &arguments,
                 const std::vector<int64_t> &extents,
                 const std::vector<uintptr_t> &results);
  void awaitChecks() {
    check(withoutGil([&] { return nnStreamAwaitChecks(stream.get()); }));
  }
  void synchronize() {
    check(withoutGil([&] { return nnStreamSynchronize(stream.get()); }));
  }

private:
  NnTarget target;
  std::unique_ptr<TorchAllocator> allocator;
  std::unique_ptr<NnStream, decltype(&nnStreamDestroy)> stream{nullptr,
                                                               nnStreamDestroy};
};
} // namespace

Stream::Stream(NnTarget target, int device, uintptr_t handle,
               const std::optional<nb::bytes> &torch)
    : target(target) {
  NnStreamOptions options{target, device, std::bit_cast<void *>(handle),
                          nullptr};
  NnCudaAllocator callbacks{};
  if (torch) {
    allocator = std::make_unique<TorchAllocator>(*torch, device);
    callbacks = allocator->get();
    options.allocator = &callbacks;
  }
  NnStream *created = nullptr;
  check(withoutGil([&] { return nnStreamCreate(&options, &created); }));
  stream.reset(created);
}

/// Takes the addresses on trust, as those of arrays of the declared types.
/// `extents` has the shape of each argument that is not static. Returns the
/// address and shape of each result that is not, which is lent.
nb::list Stream::queue(nb::handle object,
                       const std::vector<uintptr_t> &arguments,
                       const std::vector<int64_t> &extents,
                       const std::vector<uintptr_t> &results) {
  NnFunction *function = unwrapFunction(object);
  if (arguments.size() != nnFunctionGetArgumentCount(function) ||
      results.size() != nnFunctionGetResultCount(function))
    throw nb::type_error("needs an address for each argument and each result");
  std::vector<NnArray> inputs, outputs;
  size_t next = 0;
  for (size_t position = 0; position < arguments.size(); ++position) {
    NnArrayType type = nnFunctionGetArgument(function, position).type;
    if (isDynamic(type))
      std::generate_n(type.shape, type.rank,
                      [&] { return extents.at(next++); });
    inputs.push_back(
        {std::bit_cast<void *>(arguments[position]), target, type});
  }
  std::vector<size_t> lent;
  for (size_t position = 0; position < results.size(); ++position) {
    outputs.push_back({std::bit_cast<void *>(results[position]), target,
                       nnFunctionGetResult(function, position).type});
    if (isDynamic(outputs.back().type))
      lent.push_back(position);
  }
  check(withoutGil([&] {
    return nnFunctionQueueLending(function, stream.get(), inputs.data(),
                                  inputs.size(), outputs.data(),
                                  outputs.size());
  }));
  nb::list places;
  for (size_t position : lent)
    places.append(
        nb::make_tuple(std::bit_cast<uintptr_t>(outputs[position].data),
                       getShape(outputs[position].type)));
  return places;
}

void nn::python::bindStream(nb::module_ &module) {
  nb::class_<Stream>(module, "Stream")
      .def(nb::init<NnTarget, int, uintptr_t,
                    const std::optional<nb::bytes> &>(),
           "target"_a, "device"_a, "handle"_a, "torch"_a.none())
      .def("queue", &Stream::queue, "function"_a, "arguments"_a, "extents"_a,
           "results"_a)
      .def("await_checks", &Stream::awaitChecks)
      .def("synchronize", &Stream::synchronize);
}
