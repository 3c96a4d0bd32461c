//===- TypeKey.cpp - The signature of a pytree of arrays
//--------------------===//
//
// `jit` looks its code up by this on every call. Python would take longer to
// flatten the arguments than a small function takes to run.
//
//===----------------------------------------------------------------------===//

#include "Arrays.h"
#include "Bindings.h"

#include <string>

using namespace nn::python;
using namespace nb::literals;

namespace {
/// Each value adds its type, and then what that type leaves open.
class TypeKey {
public:
  /// Fails on a type that it does not know.
  bool add(PyObject *value, int depth = 0);

  std::string bytes;

private:
  template <typename T>
  void write(const T *values, size_t count) {
    write(count);
    bytes.append(reinterpret_cast<const char *>(values), count * sizeof(T));
  }
  void write(int64_t number) {
    bytes.append(reinterpret_cast<const char *>(&number), sizeof(number));
  }

  bool addArray(PyArrayObject *array);
  bool addSequence(PyObject *sequence, int depth);
  bool addDict(PyObject *dict, int depth);
};
} // namespace

bool TypeKey::addArray(PyArrayObject *array) {
  int type = PyArray_TYPE(array);
  write(type);
  write(PyArray_DIMS(array), PyArray_NDIM(array));
  return (PyTypeNum_ISNUMBER(type) || PyTypeNum_ISUSERDEF(type)) &&
         PyArray_ISNOTSWAPPED(array);
}

bool TypeKey::addSequence(PyObject *sequence, int depth) {
  Py_ssize_t size = PySequence_Fast_GET_SIZE(sequence);
  write(size);
  for (Py_ssize_t index = 0; index < size; ++index)
    if (!add(PySequence_Fast_GET_ITEM(sequence, index), depth + 1))
      return false;
  return true;
}

bool TypeKey::addDict(PyObject *dict, int depth) {
  write(PyDict_GET_SIZE(dict));
  PyObject *name = nullptr, *value = nullptr;
  for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &name, &value);) {
    if (!PyUnicode_CheckExact(name) || !PyUnicode_IS_COMPACT_ASCII(name))
      return false;
    write(PyUnicode_1BYTE_DATA(name), PyUnicode_GET_LENGTH(name));
    if (!add(value, depth + 1))
      return false;
  }
  return true;
}

bool TypeKey::add(PyObject *value, int depth) {
  // A list may hold itself.
  constexpr int maxDepth = 32;
  if (depth > maxDepth)
    return false;
  write(reinterpret_cast<intptr_t>(Py_TYPE(value)));
  if (PyArray_CheckExact(value))
    return addArray(reinterpret_cast<PyArrayObject *>(value));
  if (PyDict_CheckExact(value))
    return addDict(value, depth);
  // With no attributes of its own, a named tuple is all in its items.
  if (PyList_CheckExact(value) ||
      (PyTuple_Check(value) && Py_TYPE(value)->tp_dictoffset == 0))
    return addSequence(value, depth);
  if (PyFloat_CheckExact(value) || PyLong_CheckExact(value) ||
      PyBool_Check(value) || value == Py_None)
    return true;
  if (const DeviceArray *onDevice = DeviceArray::find(value)) {
    const NnArrayType &type = onDevice->array.type;
    write(type.kind);
    write(type.elementBytes);
    write(type.shape, type.rank);
    return true;
  }
  return PyArray_CheckAnyScalarExact(value) && PyArray_IsScalar(value, Number);
}

void nn::python::bindTypeKey(nb::module_ &module) {
  module.def(
      "type_key",
      [](nb::handle tree) -> nb::object {
        TypeKey key;
        key.bytes.reserve(1024);
        if (!key.add(tree.ptr()))
          return nb::none();
        return nb::bytes(key.bytes.data(), key.bytes.size());
      },
      "tree"_a.none());
}
