//===- Arrays.h - NumPy arrays and arrays on a device -----------*- C++ -*-===//

#ifndef NN_PYTHON_BINDINGS_ARRAYS_H
#define NN_PYTHON_BINDINGS_ARRAYS_H

#include "Bindings.h"

#include <algorithm>

namespace nn::python {

inline bool isDynamic(const NnArrayType &type) {
  return std::count(type.shape, type.shape + type.rank, NN_DYNAMIC) != 0;
}

/// Returns a function of nn_mlir._arrays, which does whatever need not be fast.
nb::object getHelper(const char *name);

const char *getTargetName(NnTarget target);

/// A NumPy dtype, and what the C API calls it.
struct Element {
  static Element of(NnElementKind kind, int bytes);
  static Element of(nb::handle dtype);

  PyArray_Descr *getDescriptor() const {
    return reinterpret_cast<PyArray_Descr *>(dtype.ptr());
  }

  nb::object dtype;
  NnElementKind kind;
  int bytes;
};

enum class Access { Read, Write };

/// Describes `value` if it is a NumPy array of `element` that compiled code can
/// use as it is.
bool viewNumpyArray(nb::handle value, const Element &element, Access access,
                    NnArray &view);

/// Describes a Python number or a NumPy scalar, if it is of one of the
/// commonest kinds for `element`. Its value goes to `storage`.
bool viewScalar(nb::handle value, const Element &element, int64_t &storage,
                NnArray &view);

/// Returns a NumPy array whose elements are not yet set.
nb::object createNumpyArray(const NnArrayType &type, const Element &element);

/// Returns a NumPy array that takes over the memory of `array`.
nb::object adoptNumpyArray(NnArray &array, const Element &element);

/// Returns a tuple, with None for a dynamic extent.
nb::tuple getShape(const NnArrayType &type);

struct DeviceArray {
  /// Returns null if `value` is something else.
  static const DeviceArray *find(nb::handle value) {
    const DeviceArray *array = nullptr;
    return nb::try_cast(value, array, /*convert=*/false) ? array : nullptr;
  }

  DeviceArray(const NnArray &array, Element element, nb::object owner = {})
      : array(array), element(std::move(element)), owner(std::move(owner)) {}
  DeviceArray(const DeviceArray &) = delete;
  ~DeviceArray() {
    if (!owner)
      nnArrayFree(array.data, array.place);
  }

  NnArray array;
  Element element;
  /// What keeps the memory alive, unless that is this array's own.
  nb::object owner;
};

/// Adds DLPack's protocol, and a way to view what other libraries export.
void bindDlpack(nb::module_ &module, nb::class_<DeviceArray> &arrays);

} // namespace nn::python

#endif // NN_PYTHON_BINDINGS_ARRAYS_H
