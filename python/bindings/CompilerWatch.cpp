//===- CompilerWatch.cpp - Signals and progress during a compilation ------===//

#include "CompilerWatch.h"

#include "nn-c/Profile.h"

#include <unistd.h>

#include <optional>

using namespace nn::python;

namespace {
struct Watch {
  static bool consult(const char *stage, void *opaque) {
    auto &self = *static_cast<Watch *>(opaque);
    nb::gil_scoped_acquire gil;
    try {
      if (PyErr_CheckSignals() != 0)
        throw nb::python_error();
      if (!self.progress)
        self.progress = nb::module_::import_("nn_mlir._progress");
      self.progress.attr("tick")(stage);
    } catch (nb::python_error &error) {
      self.exception.emplace(std::move(error));
    }
    return self.exception.has_value();
  }

  nb::object progress;
  std::optional<nb::python_error> exception;
};
} // namespace

void nn::python::runCompiler(const std::function<NnError *()> &job) {
  Watch watch;
  // Handlers run only on the main thread.
  if (gettid() == getpid())
    nnSetCompilerWatch(Watch::consult, &watch);
  NnError *error = withoutGil(job);
  nnSetCompilerWatch(nullptr, nullptr);
  if (watch.progress)
    watch.progress.attr("pause")();
  if (!watch.exception)
    return check(error);
  nnErrorDestroy(error);
  watch.exception->restore();
  throw nb::python_error();
}
