//===- ProfileReport.h - Prints a profile, and writes its trace -*- C++ -*-===//

#ifndef NN_TOOLS_NN_RUNNER_PROFILEREPORT_H
#define NN_TOOLS_NN_RUNNER_PROFILEREPORT_H

#include "nn/Execution/Files.h"
#include "nn/Execution/Run/Profile.h"
#include "llvm/Support/JSON.h"

namespace mlir::nn::runner {

/// Prints a table of the kernels, slowest first.
void printProfile(raw_ostream &os, const Profile &profile);

/// Adds the same to the object that `json` is writing.
void writeProfile(llvm::json::OStream &json, const Profile &profile);

/// Returns a file in Chrome's trace event format, or none if `path` is empty.
SmallVector<FileToWrite, 1> prepareTrace(StringRef path, const Profile &profile,
                                         StringRef function);

} // namespace mlir::nn::runner

#endif // NN_TOOLS_NN_RUNNER_PROFILEREPORT_H
