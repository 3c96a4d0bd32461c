//===- CounterReport.h - Prints the simulated device's counts ---*- C++ -*-===//

#ifndef NN_TOOLS_NN_RUNNER_COUNTERREPORT_H
#define NN_TOOLS_NN_RUNNER_COUNTERREPORT_H

#include "nn/Runtime/CudaSim/Counters.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/raw_ostream.h"

namespace mlir::nn::runner {

/// Adds attributes to the open object. Traffic is left out if `mode` does not
/// count it.
void writeCounters(llvm::json::OStream &json, const sim::Counters &counters,
                   sim::Mode mode);

/// Prints the totals, and a table with a row for each kernel.
void printCounters(llvm::raw_ostream &os, const sim::Counters &counters);

} // namespace mlir::nn::runner

#endif // NN_TOOLS_NN_RUNNER_COUNTERREPORT_H
