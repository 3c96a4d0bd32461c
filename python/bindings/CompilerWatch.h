//===- CompilerWatch.h - Signals and progress during a compilation -*- C++
//-*-===//

#ifndef NN_PYTHON_BINDINGS_COMPILERWATCH_H
#define NN_PYTHON_BINDINGS_COMPILERWATCH_H

#include "Bindings.h"

#include <functional>

namespace nn::python {

/// Runs `job` without the GIL, and raises its error. Meanwhile the main thread
/// shows progress, and stops the compiler if a signal's handler raises.
void runCompiler(const std::function<NnError *()> &job);

} // namespace nn::python

#endif // NN_PYTHON_BINDINGS_COMPILERWATCH_H
