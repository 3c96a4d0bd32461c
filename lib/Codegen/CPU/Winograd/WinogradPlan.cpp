//===- WinogradPlan.cpp - Convolutions with fewer products ----------------===//

#include "WinogradPlan.h"

#include "Tasks.h"
#include "WinogradTransforms.h"
#include "nn/Codegen/Schedule/Variation.h"
#include "nn/Dialect/Kernel/KernelOps.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

/// For each vector of transformed values: computing or consuming it, and its
/// trip to the last cache and back.
static constexpr double kTransformCycles = 4;
static constexpr double kSpillCycles = 10;
/// For one vector of products of the transformed operands.
static constexpr double kProductCycles = 0.6;
/// With fewer tiles, a block does not repay reading the filter.
static constexpr int64_t kMinBlockTiles = 12;
static constexpr int64_t kMaxFusedTiles = 48, kMaxBlockTiles = 128;
/// Each fused task has scratch memory of its own, which its first block must
/// bring into the cache.
static constexpr int64_t kMinFusedTasks = 16, kMaxFusedTasks = 64;
static constexpr int64_t kBlocksPerFusedTask = 16;

static int64_t stepOf(const Access &access, unsigned loop) {
  return *access.strides[loop].constant();
}

static bool isStatic(Nest nest) {
  auto isKnown = [](Index index) { return index.constant().has_value(); };
  return llvm::all_of(nest.loops,
                      [](const Loop &loop) {
                        return loop.extent.constant().value_or(0) > 0;
                      }) &&
         llvm::all_of(nest.body.reads, [&](const Binding &read) {
           return read.access.storage &&
                  llvm::all_of(read.access.strides, isKnown);
         });
}

/// A window with a stride is a shorter one of stride 1 over each phase of the
/// image. The phases become a new loop.
static void splitPhases(Nest &nest, unsigned tapLoop, int64_t stride) {
  Loop &taps = nest.loops[tapLoop];
  taps.extent = floorDiv(taps.extent, stride);
  nest.loops.push_back({stride, taps.isReduction});
  for (Access *access : nest.accesses()) {
    Index step = access->strides[tapLoop];
    access->strides[tapLoop] = step * stride;
    access->strides.push_back(step);
  }
}

/// Takes a window from the loops in `free`, which are ordered outermost first.
static std::optional<WinogradAxis> takeWindow(WinogradPlan &plan,
                                              SmallVector<unsigned> &free) {
  Nest &nest = plan.nest;
  const Access &image = nest.body.reads[0].access;
  for (unsigned tap : llvm::reverse(free)) {
    for (unsigned pixel : llvm::reverse(free)) {
      int64_t step = stepOf(image, tap);
      if (nest.loops[pixel].isReduction != plan.isFilterGradient ||
          nest.loops[tap].isReduction == plan.isFilterGradient || step <= 0 ||
          stepOf(image, pixel) <= 0 || stepOf(image, pixel) % step != 0)
        continue;
      int64_t stride = stepOf(image, pixel) / step;
      int64_t taps = plan.extent(tap) / stride;
      if (plan.extent(tap) % stride != 0 || taps < 2 || taps >= kMaxPoints)
        continue;
      llvm::erase(free, pixel);
      llvm::erase(free, tap);
      if (stride > 1) {
        plan.depthLoops.push_back(nest.loops.size());
        splitPhases(nest, tap, stride);
      }
      return WinogradAxis{.pixelLoop = pixel, .tapLoop = tap, .taps = taps};
    }
  }
  return std::nullopt;
}

/// Gives each loop its part.
static LogicalResult match(WinogradPlan &plan, int64_t lanes) {
  const Nest &nest = plan.nest;
  const Access &image = nest.body.reads[0].access;
  const Access &other = nest.body.reads[1].access;
  SmallVector<unsigned> free, features;
  for (auto [loop, kind] : llvm::enumerate(nest.loops)) {
    if (plan.extent(loop) == 1)
      continue;
    // The second read takes no part in a parallel loop of the image's.
    if (kind.isReduction ? !image.moves(loop)
                         : image.moves(loop) && other.moves(loop))
      return failure();
    (image.moves(loop) ? free : features).push_back(loop);
  }
  image.sortOutermostFirst(free);
  if (features.size() != 1 || free.empty())
    return failure();
  plan.featureLoop = features.front();
  plan.channelLoop = free.pop_back_val();
  if (stepOf(image, plan.channelLoop) != 1 ||
      nest.loops[plan.channelLoop].isReduction == plan.isFilterGradient ||
      plan.extent(plan.channelLoop) % lanes != 0 ||
      plan.extent(plan.featureLoop) % lanes != 0)
    return failure();

  for (WinogradAxis &axis : llvm::reverse(plan.axes)) {
    std::optional<WinogradAxis> window = takeWindow(plan, free);
    if (!window)
      return failure();
    axis = *window;
  }
  for (unsigned loop : free)
    (nest.loops[loop].isReduction == plan.isFilterGradient ? plan.batchLoops
                                                           : plan.depthLoops)
        .push_back(loop);
  return success();
}

/// Chooses the blocks, and estimates all but the finishing stage.
static void arrange(WinogradPlan &plan, const Target &target) {
  plan.tiles = plan.countOf(plan.batchLoops);
  for (WinogradAxis &axis : plan.axes) {
    axis.tiles =
        llvm::divideCeilSigned(plan.extent(axis.pixelLoop), axis.pixels);
    plan.tiles *= axis.tiles;
  }
  Type element = plan.nest.body.reads[0].access.element;
  int64_t depth = plan.depth(), features = plan.extent(plan.featureLoop);
  int64_t pointBytes = plan.points() * kernel::storedBytes(element);
  int64_t cachedTiles = target.l2Bytes / 5 / (pointBytes * (depth + features));
  plan.isFused = pointBytes * depth * features <= target.l2Bytes / 2 &&
                 cachedTiles >= kMinBlockTiles;
  int64_t most =
      plan.isFused ? std::min(cachedTiles, kMaxFusedTiles) : kMaxBlockTiles;
  plan.blocks = llvm::divideCeilSigned(plan.tiles, most);
  plan.blockTiles = llvm::divideCeilSigned(plan.tiles, plan.blocks);
  plan.blocks = llvm::divideCeilSigned(plan.tiles, plan.blockTiles);
  plan.fusedTasks =
      std::min(plan.blocks,
               std::clamp<int64_t>(
                   llvm::bit_floor<uint64_t>(plan.blocks / kBlocksPerFusedTask),
                   kMinFusedTasks, kMaxFusedTasks));

  double vectors = static_cast<double>(plan.points()) /
                   static_cast<double>(target.lanes(element));
  auto tiles = static_cast<double>(plan.tiles);
  auto filter = static_cast<double>(depth * features);
  double spill = plan.isFused ? 0 : kSpillCycles;
  plan.cycles = vectors * (kProductCycles * tiles * filter +
                           tiles * static_cast<double>(depth + features) *
                               (kTransformCycles + spill) +
                           filter * (2 * kTransformCycles + kSpillCycles)) +
                3 * kTaskCycles;
}

static void tryTileSizes(const Emitter &emitter, WinogradPlan plan,
                         int64_t lanes, std::optional<WinogradPlan> &best) {
  Variation finish(emitter, plan.nest.finish, plan.featureLoop);
  finish.markSupplied(plan.nest.accumulators.front());
  double finishCycles = finish.cycles({}, lanes) / static_cast<double>(lanes) *
                        plan.nest.typicalPoints(plan.nest.parallelLoops());
  if (!std::isfinite(finishCycles))
    return;
  auto fit = [&](WinogradAxis &axis, int64_t points) {
    axis.pixels = points - axis.taps + 1;
    return axis.pixels >= 2 && axis.pixels <= plan.extent(axis.pixelLoop);
  };
  for (int64_t height : llvm::seq_inclusive(kMinPoints, kMaxPoints)) {
    for (int64_t width : llvm::seq_inclusive(kMinPoints, kMaxPoints)) {
      if (!fit(plan.axes[0], height) || !fit(plan.axes[1], width))
        continue;
      arrange(plan, emitter.target);
      plan.cycles += finishCycles;
      if (!best || plan.cycles < best->cycles)
        best = plan;
    }
  }
}

std::optional<WinogradPlan> cpu::planWinograd(const Emitter &emitter,
                                              const Nest &nest) {
  Type element = nest.body.reads[0].access.element;
  if (!isa<Float32Type, Float64Type>(element) || !isStatic(nest))
    return std::nullopt;
  int64_t lanes = emitter.target.lanes(element);
  std::optional<WinogradPlan> best;
  for (bool isSwapped : {false, true}) {
    for (bool isFilterGradient : {false, true}) {
      WinogradPlan plan{nest, isFilterGradient};
      if (isSwapped)
        std::swap(plan.nest.body.reads[0], plan.nest.body.reads[1]);
      if (succeeded(match(plan, lanes)))
        tryTileSizes(emitter, std::move(plan), lanes, best);
    }
  }
  return best;
}
