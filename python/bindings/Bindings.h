//===- Bindings.h - What the parts of the extension module share *- C++ -*-===//

#ifndef NN_PYTHON_BINDINGS_BINDINGS_H
#define NN_PYTHON_BINDINGS_BINDINGS_H

#include "nn-c/Function.h"

#include <nanobind/nanobind.h>

#include <string_view>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL nnMlirNumpyApi
#ifndef NN_DEFINES_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

namespace nn::python {

namespace nb = nanobind;

void bindArrays(nb::module_ &module);
void bindFunction(nb::module_ &module);
void bindOpenMp(nb::module_ &module);
void bindProgram(nb::module_ &module);
void bindStream(nb::module_ &module);
void bindTensorCall(nb::module_ &module);
void bindTypeKey(nb::module_ &module);

/// Raises the exception for `error`, unless that is null.
void check(NnError *error);

/// Never fails on bytes that are not UTF-8: a message may quote any.
nb::str decode(std::string_view text);

/// Takes the GIL back. A daemon thread that comes back after the interpreter
/// has ended waits for the process to end too.
void resume(PyThreadState *state);

template <typename Action>
auto withoutGil(Action action) {
  struct Release {
    ~Release() { resume(state); }
    PyThreadState *state = PyEval_SaveThread();
  } release;
  return action();
}

/// Takes over a function, and returns its Python object.
nb::object wrapFunction(NnFunction *function, const char *name,
                        const NnCompileOptions &options);

/// The function of such an object.
NnFunction *unwrapFunction(nb::handle object);

/// The same object, or while kernels are profiled, the one to call instead.
nb::object chooseFunction(nb::handle object);

/// Issues the warnings among `diagnostics`, and returns them all as a tuple.
nb::object report(const NnError *diagnostics);

} // namespace nn::python

#endif // NN_PYTHON_BINDINGS_BINDINGS_H
