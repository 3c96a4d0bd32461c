//===- Arrays.cpp - NumPy arrays and arrays on a device -------------------===//

#include "Arrays.h"

#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

using namespace nn::python;
using namespace nb::literals;

static_assert(std::is_same_v<npy_intp, int64_t>);

nb::object nn::python::getHelper(const char *name) {
  static PyObject *helpers = nullptr;
  if (!helpers)
    helpers = nb::module_::import_("nn_mlir._arrays").release().ptr();
  return nb::getattr(helpers, name);
}

const char *nn::python::getTargetName(NnTarget target) {
  static constexpr const char *names[] = {"cpu", "cuda", "cuda-sim"};
  return names[target];
}

static std::string getDtypeName(NnElementKind kind, int bytes) {
  static constexpr const char *stems[] = {"bool", "int", "uint", "float",
                                          "bfloat"};
  return stems[kind] +
         (kind == NN_ELEMENT_BOOL ? "" : std::to_string(8 * bytes));
}

Element Element::of(NnElementKind kind, int bytes) {
  return {getHelper("dtype_named")(getDtypeName(kind, bytes).c_str()), kind,
          bytes};
}

bool nn::python::viewNumpyArray(nb::handle value, const Element &element,
                                Access access, NnArray &view) {
  if (!PyArray_CheckExact(value.ptr()))
    return false;
  auto *array = reinterpret_cast<PyArrayObject *>(value.ptr());
  PyArray_Descr *given = PyArray_DESCR(array);
  int flags = access == Access::Write ? NPY_ARRAY_CARRAY : NPY_ARRAY_CARRAY_RO;
  if (!PyArray_CHKFLAGS(array, flags) || PyArray_NDIM(array) > NN_MAX_RANK ||
      (given != element.getDescriptor() &&
       !PyArray_EquivTypes(given, element.getDescriptor())))
    return false;
  view.data = PyArray_DATA(array);
  view.place = NN_TARGET_CPU;
  view.type.kind = element.kind;
  view.type.elementBytes = element.bytes;
  view.type.rank = PyArray_NDIM(array);
  for (int axis = 0; axis < view.type.rank; ++axis) {
    view.type.shape[axis] = PyArray_DIM(array, axis);
    // NumPy calls an empty array aligned, wherever it points.
    if (view.type.shape[axis] == 0)
      view.data = nullptr;
  }
  return true;
}

template <typename T>
static bool store(T value, int64_t &storage) {
  std::memcpy(&storage, &value, sizeof(value));
  return true;
}

static bool readScalar(PyObject *value, const Element &element,
                       int64_t &storage) {
  if (Py_TYPE(value) == element.getDescriptor()->typeobj &&
      element.kind != NN_ELEMENT_BFLOAT) {
    PyArray_ScalarAsCtype(value, &storage);
    return true;
  }
  if (element.bytes < 4)
    return false;
  if (element.kind == NN_ELEMENT_FLOAT && PyFloat_CheckExact(value)) {
    double number = PyFloat_AS_DOUBLE(value);
    return element.bytes == 8 ? store(number, storage)
                              : store(static_cast<float>(number), storage);
  }
  if (element.kind != NN_ELEMENT_SIGNED || !PyLong_CheckExact(value))
    return false;
  int overflows = 0;
  int64_t number = PyLong_AsLongLongAndOverflow(value, &overflows);
  if (overflows || (element.bytes == 4 && !std::in_range<int32_t>(number)))
    return false;
  return element.bytes == 8 ? store(number, storage)
                            : store(static_cast<int32_t>(number), storage);
}

bool nn::python::viewScalar(nb::handle value, const Element &element,
                            int64_t &storage, NnArray &view) {
  if (!readScalar(value.ptr(), element, storage))
    return false;
  view = {&storage, NN_TARGET_CPU, {element.kind, element.bytes, 0, {}}};
  return true;
}

static nb::object makeArray(const NnArrayType &type, const Element &element,
                            void *data) {
  element.dtype.inc_ref();
  PyObject *array = PyArray_NewFromDescr(
      &PyArray_Type, element.getDescriptor(), type.rank, type.shape,
      /*strides=*/nullptr, data, data ? NPY_ARRAY_CARRAY : 0, /*obj=*/nullptr);
  if (!array)
    throw nb::python_error();
  return nb::steal(array);
}

nb::object nn::python::createNumpyArray(const NnArrayType &type,
                                        const Element &element) {
  return makeArray(type, element, /*data=*/nullptr);
}

nb::object nn::python::adoptNumpyArray(NnArray &array, const Element &element) {
  nb::capsule owner(array.data, [](void *data) noexcept {
    nnArrayFree(data, NN_TARGET_CPU);
  });
  nb::object result =
      makeArray(array.type, element, std::exchange(array.data, nullptr));
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject *>(result.ptr()),
                            owner.release().ptr()) < 0)
    throw nb::python_error();
  return result;
}

nb::tuple nn::python::getShape(const NnArrayType &type) {
  nb::list shape;
  for (int axis = 0; axis < type.rank; ++axis)
    shape.append(type.shape[axis] == NN_DYNAMIC ? nb::none()
                                                : nb::cast(type.shape[axis]));
  return nb::tuple(shape);
}

static NnArray copyTo(const NnArray &source, NnTarget place) {
  NnArray copy;
  check(withoutGil([&] { return nnArrayCopyTo(&source, place, &copy); }));
  return copy;
}

Element Element::of(nb::handle dtype) {
  int bytes = nb::cast<int>(dtype.attr("itemsize"));
  auto name = nb::cast<nb::str>(dtype.attr("name"));
  for (NnElementKind kind :
       {NN_ELEMENT_BOOL, NN_ELEMENT_SIGNED, NN_ELEMENT_UNSIGNED,
        NN_ELEMENT_FLOAT, NN_ELEMENT_BFLOAT})
    if (getDtypeName(kind, bytes) == name.c_str())
      return Element::of(kind, bytes);
  throw nb::type_error(nb::str("no tensor can hold {}").format(name).c_str());
}

static nb::object upload(nb::handle value, NnTarget target) {
  Element element = Element::of(value.attr("dtype"));
  NnArray view;
  if (!viewNumpyArray(value, element, Access::Read, view))
    throw nb::type_error("needs a contiguous array of at most 16 axes");
  NnArray copy = copyTo(view, target);
  if (target == NN_TARGET_CPU)
    return adoptNumpyArray(copy, element);
  return nb::cast(new DeviceArray(copy, element),
                  nb::rv_policy::take_ownership);
}

static nb::object download(const DeviceArray &self, nb::handle dtype,
                           nb::handle copy) {
  if (copy.is(Py_False))
    throw nb::value_error("an array on a device cannot be read without a copy");
  NnArray onHost = copyTo(self.array, NN_TARGET_CPU);
  nb::object array = adoptNumpyArray(onHost, self.element);
  return dtype.is_none() ? array
                         : array.attr("astype")(dtype, "copy"_a = false);
}

void nn::python::bindArrays(nb::module_ &module) {
  auto arrays =
      nb::class_<DeviceArray>(
          module, "DeviceArray",
          "An array in a GPU's memory. `to_device` makes one, "
          "and `numpy.asarray` reads it.")
          .def_prop_ro(
              "shape",
              [](const DeviceArray &self) { return getShape(self.array.type); })
          .def_prop_ro(
              "ndim",
              [](const DeviceArray &self) { return self.array.type.rank; })
          .def_prop_ro(
              "dtype",
              [](const DeviceArray &self) { return self.element.dtype; })
          .def_prop_ro("target",
                       [](const DeviceArray &self) {
                         return getTargetName(self.array.place);
                       })
          .def("__array__", download, "dtype"_a = nb::none(),
               "copy"_a = nb::none())
          .def("__repr__", [](nb::handle_t<DeviceArray> self) {
            return nb::str("DeviceArray(shape={0.shape}, dtype={0.dtype}, "
                           "target={0.target!r})")
                .format(self);
          });
  bindDlpack(module, arrays);
  module.def("copy_to", upload, "array"_a, "target"_a);
}
