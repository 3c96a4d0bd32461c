//===- Module.cpp - The extension module nn_mlir._native ------------------===//

#define NN_DEFINES_NUMPY_API
#include "Bindings.h"

#include <unistd.h>

#include <memory>

using namespace nn::python;
using namespace nb::literals;

nb::str nn::python::decode(std::string_view text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), text.size(), "backslashreplace"));
}

void nn::python::resume(PyThreadState *state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    // Before 3.14, Python ends such a thread by unwinding its stack, and that
    // aborts the process at the first frame that may not throw.
    while (true)
      pause();
  }
}

static nb::tuple describe(const NnDiagnostic &diagnostic) {
  static constexpr const char *severities[] = {"error", "warning", "note",
                                               "remark"};
  nb::list locations;
  for (size_t index = 0; index < diagnostic.locationCount; ++index) {
    const NnLocation &location = diagnostic.locations[index];
    locations.append(nb::make_tuple(nb::bytes(location.file), location.line,
                                    location.column));
  }
  return nb::make_tuple(severities[diagnostic.severity],
                        decode(diagnostic.message), locations);
}

static nb::list describe(const NnError *error) {
  nb::list diagnostics;
  for (size_t index = 0; index < nnErrorGetDiagnosticCount(error); ++index)
    diagnostics.append(describe(nnErrorGetDiagnostic(error, index)));
  return diagnostics;
}

nb::object nn::python::report(const NnError *diagnostics) {
  return nb::module_::import_("nn_mlir.errors")
      .attr("_report")(describe(diagnostics));
}

void nn::python::check(NnError *error) {
  if (!error)
    return;
  static constexpr const char *kinds[] = {"compile",  "run",      "option",
                                          "argument", "argument", "run"};
  std::unique_ptr<NnError, decltype(&nnErrorDestroy)> owner(error,
                                                            nnErrorDestroy);
  nb::object exception =
      nb::module_::import_("nn_mlir.errors")
          .attr("_from_native")(kinds[nnErrorGetKind(error)], describe(error));
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error();
}

NB_MODULE(_native, module) {
  if (PyArray_ImportNumPyAPI() < 0)
    throw nb::python_error();
  // Caches of compiled functions rightly last as long as the process.
  nb::set_leak_warnings(false);

  module.attr("MAX_RANK") = NN_MAX_RANK;
  nb::enum_<NnTarget>(module, "Target")
      .value("CPU", NN_TARGET_CPU)
      .value("CUDA", NN_TARGET_CUDA)
      .value("CUDA_SIM", NN_TARGET_CUDA_SIM);
  nb::enum_<NnCudnnMode>(module, "CudnnMode")
      .value("AUTO", NN_CUDNN_AUTO)
      .value("ALWAYS", NN_CUDNN_ALWAYS)
      .value("NEVER", NN_CUDNN_NEVER);
  nb::enum_<NnTf32Mode>(module, "Tf32Mode")
      .value("NONE", NN_TF32_NONE)
      .value("CONV", NN_TF32_CONV)
      .value("MATMUL", NN_TF32_MATMUL)
      .value("ALL", NN_TF32_ALL);
  module.def(
      "is_available",
      [](NnTarget target) {
        return withoutGil([&] { return nnTargetIsAvailable(target); });
      },
      "target"_a);
  module.def(
      "set_thread_count", [](int count) { check(nnSetThreadCount(count)); },
      "count"_a);

  bindArrays(module);
  bindFunction(module);
  bindOpenMp(module);
  bindProgram(module);
  bindStream(module);
  bindTensorCall(module);
  bindTypeKey(module);
}
