//===- Dependencies.cpp - Which queued work must wait for which -----------===//

#include "Dependencies.h"

#include <algorithm>
#include <functional>
#include <ranges>

using namespace mlir::nn::cuda;

static CUdeviceptr endOf(const Use &use) {
  return toAddress(use.data) + use.bytes;
}

static bool conflict(const Use &a, const Use &b) {
  return (a.isWritten || b.isWritten) &&
         std::max(toAddress(a.data), toAddress(b.data)) <
             std::min(endOf(a), endOf(b));
}

/// Whether all that conflicts with `old` also does with `use`.
static bool standsFor(const Use &use, const Use &old) {
  return (use.isWritten || !old.isWritten) &&
         toAddress(use.data) <= toAddress(old.data) && endOf(old) <= endOf(use);
}

std::vector<CUgraphNode> Dependencies::add(std::span<const Use> uses) {
  Step step{{}, std::vector<uint64_t>(steps.size() / 64 + 1)};
  std::vector<CUgraphNode> direct;
  // From the latest back, so that an edge which others imply is left out.
  for (const PastUse &past : std::views::reverse(history)) {
    if (step.follows(past.step) ||
        std::ranges::none_of(
            uses, [&](const Use &use) { return conflict(use, past.use); }))
      continue;
    const Step &parent = steps[past.step];
    direct.insert(direct.end(), parent.nodes.begin(), parent.nodes.end());
    std::ranges::transform(parent.ancestors, step.ancestors,
                           step.ancestors.begin(), std::bit_or());
    step.ancestors[past.step / 64] |= uint64_t(1) << (past.step % 64);
  }

  std::erase_if(history, [&](const PastUse &past) {
    return step.follows(past.step) &&
           std::ranges::any_of(
               uses, [&](const Use &use) { return standsFor(use, past.use); });
  });
  for (const Use &use : uses)
    history.push_back({use, steps.size()});
  steps.push_back(std::move(step));
  // A step that queued nothing ends with its parents' nodes.
  std::ranges::sort(direct);
  direct.erase(std::ranges::unique(direct).begin(), direct.end());
  return direct;
}

void Dependencies::finish(std::span<const CUgraphNode> nodes) {
  steps.back().nodes.assign(nodes.begin(), nodes.end());
}
