//===- Tuning.cpp - Choose among plans by timing them ---------------------===//
//
// A stored choice is a file with two lines: the problem, and the position of
// the plan among those that the library offers for it.
//
//===----------------------------------------------------------------------===//

#include "Tuning.h"

#include "nn/Runtime/CacheDirectory.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <optional>

using namespace mlir::nn;
using namespace mlir::nn::cuda;
namespace fs = std::filesystem;

/// Runs in one graph, which hides the cost of launching them.
static constexpr int runsInTrial = 8;
static constexpr int trials = 4;

Failure cuda::queuePlan(Device &device, const Plan &plan,
                        const Request &request) {
  void *workspace =
      plan.workspaceBytes ? device.getWorkspace(plan.workspaceBytes) : nullptr;
  std::vector<Use> uses = {{workspace, plan.workspaceBytes, true}};
  for (int64_t operand = 0; operand < request.getOperandCount(); ++operand)
    uses.push_back({request.getData(operand), request.getBytes(operand),
                    operand >= request.inputCount});
  Failure failure;
  device.queue(uses, [&] {
    failure = plan.run(request, workspace, device.getStream());
  });
  return failure;
}

/// Infinite if the plan does not run.
static double secondsFor(Device &device, const Plan &plan,
                         const Request &request) {
  // The first run loads the library's kernels.
  Failure failure = queuePlan(device, plan, request);
  if (failure || !device.beginCapture())
    return INFINITY;
  for (int run = 0; run < runsInTrial && !failure; ++run)
    failure = queuePlan(device, plan, request);
  CUgraphExec graph = device.endCapture();
  if (!graph)
    return INFINITY;
  const Driver &driver = device.getDriver();
  std::chrono::duration<double> best(INFINITY);
  for (int trial = 0; trial < trials && !failure && device.synchronize();
       ++trial) {
    auto start = std::chrono::steady_clock::now();
    if (device.check(driver.cuGraphLaunch(graph, device.getStream()),
                     "launch a graph") &&
        device.synchronize())
      best = std::min<decltype(best)>(best,
                                      std::chrono::steady_clock::now() - start);
  }
  device.check(driver.cuGraphExecDestroy(graph), "destroy a graph");
  return best.count();
}

static std::optional<size_t>
readChoice(const fs::path &path, const std::string &problem, size_t count) {
  std::ifstream file(path);
  std::string line;
  size_t choice = 0;
  if (std::getline(file, line) && line == problem && file >> choice &&
      choice < count)
    return choice;
  return std::nullopt;
}

/// Of several processes that store at once, the first wins.
static void storeChoice(const fs::path &path, const std::string &problem,
                        size_t choice) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  fs::path draft = path.string() + '.' + std::to_string(gettid());
  if (std::ofstream file(draft); file << problem << '\n'
                                      << choice << '\n'
                                      << std::flush)
    fs::create_hard_link(draft, path, ignored);
  fs::remove(draft, ignored);
}

size_t cuda::findFastest(Device &device, const std::vector<Plan> &plans,
                         const Request &request, const std::string &problem) {
  fs::path path = getCacheDirectory();
  if (!path.empty())
    path /= "plans/" + std::to_string(std::hash<std::string>()(problem));
  if (std::optional<size_t> stored = readChoice(path, problem, plans.size()))
    return *stored;
  if (device.isCapturing())
    return 0;

  std::vector<double> seconds;
  for (const Plan &plan : plans)
    seconds.push_back(secondsFor(device, plan, request));
  size_t fastest = std::ranges::min_element(seconds) - seconds.begin();
  if (path.empty() || device.hasFailed())
    return fastest;
  storeChoice(path, problem, fastest);
  return readChoice(path, problem, plans.size()).value_or(fastest);
}
