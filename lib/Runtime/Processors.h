//===- Processors.h - How many threads to run on ----------------*- C++ -*-===//

#ifndef NN_LIB_RUNTIME_PROCESSORS_H
#define NN_LIB_RUNTIME_PROCESSORS_H

#include <optional>
#include <string>

namespace mlir::nn {

/// Returns the processors' worth of time that control groups allow, rounded up,
/// if they limit it. `root` is put before each path, for tests.
std::optional<int> findProcessorQuota(const std::string &root = "");

/// Returns OMP_NUM_THREADS if that is set, and else the processors that the
/// process may use, within its quota.
int getDefaultThreadCount();

} // namespace mlir::nn

#endif // NN_LIB_RUNTIME_PROCESSORS_H
