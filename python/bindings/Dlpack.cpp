//===- Dlpack.cpp - Device arrays to and from other libraries -------------===//

#include "Arrays.h"
#include "nn/Runtime/Cuda/Context.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <vector>

using namespace nn::python;
using namespace nb::literals;
using Code = nb::dlpack::dtype_code;

/// DLPack's kDLExtDev stands for the simulated device.
static constexpr int simulatedDevice = 12;
/// In the order of `NnElementKind`.
static constexpr Code codes[] = {Code::Bool, Code::Int, Code::UInt, Code::Float,
                                 Code::Bfloat};

static int getDeviceType(const DeviceArray &self) {
  return self.array.place == NN_TARGET_CUDA ? nb::device::cuda::value
                                            : simulatedDevice;
}

/// A call has finished when it returns, so no stream needs to wait.
static nb::object exportArray(nb::handle_t<DeviceArray> object,
                              nb::kwargs options) {
  const auto &self = nb::cast<const DeviceArray &>(object);
  const NnArrayType &type = self.array.type;
  std::vector<size_t> shape(type.shape, type.shape + type.rank);
  nb::dlpack::dtype dtype{static_cast<uint8_t>(codes[type.kind]),
                          static_cast<uint8_t>(8 * type.elementBytes), 1};
  return nb::ndarray<nb::array_api>(self.array.data, shape.size(), shape.data(),
                                    object, nullptr, dtype, getDeviceType(self))
      .cast()
      .attr("__dlpack__")(**options);
}

template <typename Tensor>
static nb::object viewAs(nb::handle capsule) {
  Tensor tensor;
  if (!nb::try_cast(capsule, tensor, /*convert=*/false) ||
      reinterpret_cast<uintptr_t>(tensor.data()) % NN_CUDA_ALIGNMENT != 0)
    return nb::none();
  const Code *code = std::ranges::find(codes, Code(tensor.dtype().code));
  if (code == std::end(codes) || tensor.dtype().lanes != 1 ||
      tensor.ndim() > NN_MAX_RANK)
    throw nb::type_error("no tensor can have this array's type");
  NnArray array{const_cast<void *>(static_cast<const void *>(tensor.data())),
                tensor.device_type() == simulatedDevice ? NN_TARGET_CUDA_SIM
                                                        : NN_TARGET_CUDA,
                {static_cast<NnElementKind>(code - codes),
                 tensor.dtype().bits / 8,
                 static_cast<int>(tensor.ndim()),
                 {}}};
  std::copy_n(tensor.shape_ptr(), tensor.ndim(), array.type.shape);
  nb::capsule owner(new Tensor(tensor), [](void *held) noexcept {
    delete static_cast<Tensor *>(held);
  });
  return nb::cast(
      new DeviceArray(
          array, Element::of(array.type.kind, array.type.elementBytes), owner),
      nb::rv_policy::take_ownership);
}

static nb::object view(nb::handle capsule, bool writes) {
  return writes ? viewAs<nb::ndarray<nb::c_contig>>(capsule)
                : viewAs<nb::ndarray<nb::c_contig, nb::ro>>(capsule);
}

/// Changes only whether integers are signed. A call refuses any other
/// difference.
static DeviceArray *withSign(nb::handle_t<DeviceArray> object,
                             nb::handle dtype) {
  const auto &self = nb::cast<const DeviceArray &>(object);
  auto isInteger = [](const Element &element) {
    return element.kind == NN_ELEMENT_SIGNED ||
           element.kind == NN_ELEMENT_UNSIGNED;
  };
  Element element = Element::of(dtype);
  if (!isInteger(element) || !isInteger(self.element) ||
      element.bytes != self.element.bytes)
    element = self.element;
  NnArray array = self.array;
  array.type.kind = element.kind;
  return new DeviceArray(array, element, nb::borrow(object));
}

void nn::python::bindDlpack(nb::module_ &module,
                            nb::class_<DeviceArray> &arrays) {
  arrays.def("__dlpack__", exportArray)
      .def("__dlpack_device__",
           [](const DeviceArray &self) {
             return nb::make_tuple(getDeviceType(self), 0);
           })
      .def("_as", withSign, "dtype"_a);
  module.def("view_dlpack", view, "capsule"_a, "writes"_a);
}
