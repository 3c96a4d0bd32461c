//===- CommandLine.h - How the tools start ----------------------*- C++ -*-===//

#ifndef NN_EXECUTION_COMMANDLINE_H
#define NN_EXECUTION_COMMANDLINE_H

#include "mlir/IR/MLIRContext.h"
#include "mlir/Support/LLVM.h"
#include "mlir/Support/Timing.h"

namespace mlir::nn {

/// Has `--version` also give the project's version.
void addVersionToCommandLine();

/// Hides LLVM's flags and adds MLIR's. A tool declares its own afterwards.
void prepareCommandLine();

/// Runs `tool` as MLIR's flags ask, and returns the exit status.
int runTool(function_ref<LogicalResult(MLIRContext &, TimingScope &)> tool);

} // namespace mlir::nn

#endif // NN_EXECUTION_COMMANDLINE_H
