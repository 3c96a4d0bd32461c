//===- Processors.cpp - How many threads to run on ------------------------===//

#include "Processors.h"

#include "SystemFiles.h"
#include "nn/Runtime/Context.h"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

using namespace mlir::nn;

static int limitThreads(int64_t count) {
  return static_cast<int>(std::min<int64_t>(count, NN_MAX_THREADS));
}

std::optional<int> mlir::nn::findProcessorQuota(const std::string &root) {
  ControlGroups groups(root, "cpu");
  std::optional<int> least;
  for (const std::string &folder : groups.folders) {
    // Version 2 has both numbers on one line. "max" and -1 mean no limit.
    std::string line = readLines(
        folder + (groups.isVersion1 ? "/cpu.cfs_quota_us" : "/cpu.max"));
    std::optional<int64_t> quota = findNumber(line, "\n");
    std::optional<int64_t> period =
        groups.isVersion1
            ? findNumber(readLines(folder + "/cpu.cfs_period_us"), "\n")
            : findNumber(line, " ");
    if (quota > 0 && period > 0)
      least = std::min(least.value_or(NN_MAX_THREADS),
                       limitThreads((*quota + *period - 1) / *period));
  }
  return least;
}

static int countUsableProcessors() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) == 0)
    return CPU_COUNT(&mask);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

int mlir::nn::getDefaultThreadCount() {
  // It may be a list, whose first number is for the outermost loops.
  if (const char *setting = std::getenv("OMP_NUM_THREADS"))
    if (std::optional<int64_t> count = findNumber(setting, ""); count > 0)
      return limitThreads(*count);
  static const int quota = findProcessorQuota().value_or(NN_MAX_THREADS);
  return std::min(countUsableProcessors(), quota);
}
