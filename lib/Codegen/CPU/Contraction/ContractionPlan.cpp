//===- ContractionPlan.cpp - Chooses a contraction's tile -----------------===//

#include "ContractionPlan.h"

#include "Invariants.h"
#include "Packing.h"
#include "Target.h"
#include "nn/Codegen/Schedule/Variation.h"

#include "nn/Dialect/Kernel/KernelOps.h"

#include <numeric>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

// The cores of the last decade agree on these.
static constexpr double kFmasPerCycle = 2;
static constexpr double kFmaLatency = 4;
/// Steps this far apart defeat the prefetcher and crowd into few cache sets.
static constexpr int64_t kScatteredBytes = 512;
/// Addresses this far apart share a set of the first cache. That has eight ways
/// or more, and the columns stream through it too.
static constexpr int64_t kCacheWayBytes = 4096;
static constexpr int64_t kRowsPerCacheSet = 6;
/// A staged block of columns stays in that cache.
static constexpr double kStagedBytes = 32768;
/// A larger one comes from the second cache at this rate.
static constexpr double kStreamedBytesPerCycle = 24;

// The rest were fitted to timings. These are in cycles.
/// A loop's own counter and branch.
static constexpr double kLoopCycles = 0.25;
namespace {
/// Loads compete for cache bandwidth even when they have ports to spare, and a
/// column, which comes from further out, costs more than a row.
struct LoadCosts {
  double perCycle, row, column;
};
} // namespace
/// Loads of a whole line cannot keep both ports busy beside FMAs.
static constexpr LoadCosts kShortLoads{2, 0.02, 0.1},
    kLineLoads{1.25, 0.2, 0.3};
/// What a row costs in addition when it is loaded as a vector.
static constexpr double kRowVectorCycles = 0.2;
static constexpr double kTileSetupCycles = 25, kDotTileSetupCycles = 40;
/// Adding up the lanes of one dot product.
static constexpr double kLaneSumCycles = 1.5;
/// Storing an element whose line other tiles fill, after it has left the cache.
static constexpr double kLoneStoreCycles = 8;
/// Packing one element, where it is read with its neighbours and where not.
static constexpr double kDensePackCycles = 0.4, kStridedPackCycles = 1;

// These multiply a step's cycles.
static constexpr double kSetConflictPenalty = 1.2;
static constexpr double kCacheOverflowPenalty = 2;
static constexpr double kDynamicStridePenalty = 1.1;

/// A dynamic extent is most often a small power of two, and may not even fill
/// one tile. So each pair of tiles along it counts as this many.
static constexpr double kTilesPerDynamicPair = 2.5;
/// The share of its packing that an operand pays if a dynamic loop reuses it.
static constexpr double kAmortizedShare = 0.1;
/// How often a scattered operand must be read to repay packing it.
static constexpr double kReuseToPack = 8, kReuseToStage = 4;

namespace {
class Planner {
public:
  Planner(const Emitter &emitter, const Nest &nest,
          std::optional<double> blockSteps, bool isBlocked)
      : emitter(emitter), nest(nest), rows(nest.body.reads[0].access),
        columns(nest.body.reads[1].access),
        lanes(emitter.target.lanes(rows.element)), isWhole(!blockSteps),
        isBlocked(isBlocked),
        steps(blockSteps.value_or(nest.typicalPoints(nest.reductionLoops()))) {}

  std::optional<ContractionPlan> run();

private:
  void tryLoops(unsigned rowLoop, unsigned columnLoop);
  void tryTile(ContractionPlan plan, double finishCycles);
  bool isScattered(const Access &operand,
                   int64_t bytes = kScatteredBytes) const;
  bool straddlesLines(const TileSide &side) const;
  bool overflowsCache(const Access &operand, double count) const;
  void tryDotProducts(ContractionPlan plan, double finishCycles);
  double cyclesPerStep(double height, double width, double taps = 1) const;
  double countTiles(const ContractionPlan &plan) const;
  double packingCycles(const Access &operand, unsigned loop) const;
  int64_t contiguousTerms() const;
  std::optional<Taps> findTaps(unsigned rowLoop) const;
  int64_t rowsInOneSet(const TileSide &side) const;
  void consider(const ContractionPlan &plan);

  const Emitter &emitter;
  const Nest &nest;
  const Access &rows, &columns;
  int64_t lanes;
  bool isWhole, isBlocked;
  double steps;
  std::optional<ContractionPlan> best;
};
} // namespace

bool Planner::isScattered(const Access &operand, int64_t bytes) const {
  return llvm::all_of(nest.reductionLoops(), [&](unsigned loop) {
    return operand.distance(loop) * kernel::storedBytes(operand.element) >=
           bytes;
  });
}

/// Whether most vectors of columns would take two loads each.
bool Planner::straddlesLines(const TileSide &side) const {
  return llvm::any_of(loopsMoving(columns), [&](unsigned loop) {
    return loop != side.loop &&
           columns.strides[loop].constant().value_or(1) % lanes != 0;
  });
}

/// Whether `count` steps fall into so few sets of the second cache that the
/// next tile finds them gone.
bool Planner::overflowsCache(const Access &operand, double count) const {
  int64_t spacing = 0;
  for (unsigned loop : nest.reductionLoops())
    spacing = std::gcd(spacing, operand.strides[loop].constant().value_or(1));
  spacing = std::gcd(spacing * kernel::storedBytes(operand.element),
                     emitter.target.l2Bytes);
  return spacing >= kScatteredBytes &&
         count * static_cast<double>(spacing) >
             static_cast<double>(emitter.target.l2Bytes) / 2;
}

double Planner::countTiles(const ContractionPlan &plan) const {
  auto tilesAlong = [&](const TileSide &side) {
    double exact =
        nest.typicalPoints(side.loop) / static_cast<double>(side.size);
    if (nest.loops[side.loop].extent.constant())
      return std::ceil(exact);
    return kTilesPerDynamicPair * std::ceil(exact / 2);
  };
  return nest.typicalPoints(nest.parallelLoops()) /
         nest.typicalPoints({plan.rows.loop, plan.columns.loop}) *
         tilesAlong(plan.rows) * tilesAlong(plan.columns);
}

double Planner::packingCycles(const Access &operand, unsigned loop) const {
  // A dynamic loop is at times far longer than its guess, and then packing an
  // operand that does not grow with it costs next to nothing.
  bool isAmortized = llvm::any_of(nest.parallelLoops(), [&](unsigned other) {
    return !nest.loops[other].extent.constant() && !operand.moves(other);
  });
  return nest.typicalPoints(loopsMoving(operand)) *
         (operand.distance(loop) == 1 ? kDensePackCycles : kStridedPackCycles) *
         (isInvariant(nest, operand) ? 0
          : isAmortized              ? kAmortizedShare
                                     : 1);
}

/// How many terms of the sum lie side by side in the rows' operand.
int64_t Planner::contiguousTerms() const {
  SmallVector<unsigned> loops = nest.reductionLoops();
  rows.sortOutermostFirst(loops);
  int64_t run = 1;
  for (unsigned loop : llvm::reverse(loops)) {
    if (rows.strides[loop].constant() != run)
      break;
    run *= nest.loops[loop].typicalExtent();
  }
  return run;
}

/// Shorter loads are cheap, and the taps would take registers from the sums.
std::optional<Taps> Planner::findTaps(unsigned rowLoop) const {
  std::optional<int64_t> rowStride = rows.strides[rowLoop].constant();
  if (!isWhole || !rowStride || !nest.loops[rowLoop].extent.constant() ||
      emitter.target.vectorBytes < kCacheLineBytes)
    return std::nullopt;
  for (unsigned loop : nest.reductionLoops()) {
    int64_t stride = rows.strides[loop].constant().value_or(0);
    int64_t extent = nest.loops[loop].extent.constant().value_or(0);
    if (stride == 0 || *rowStride % stride != 0)
      continue;
    int64_t run = std::abs(*rowStride / stride);
    if (extent > run && extent % run == 0)
      return Taps{loop, extent / run, *rowStride / stride / run};
  }
  return std::nullopt;
}

int64_t Planner::rowsInOneSet(const TileSide &side) const {
  int64_t bytes = rows.strides[side.loop].constant().value_or(1) *
                  kernel::storedBytes(rows.element);
  return side.size * std::gcd(bytes, kCacheWayBytes) / kCacheWayBytes;
}

void Planner::consider(const ContractionPlan &plan) {
  if (!best || plan.cycles < best->cycles)
    best = plan;
}

double Planner::cyclesPerStep(double height, double width, double taps) const {
  LoadCosts loads =
      emitter.target.vectorBytes < kCacheLineBytes ? kShortLoads : kLineLoads;
  double rowLoads = (height + taps - 1) / taps;
  return std::max({height * width / kFmasPerCycle,
                   (rowLoads + width) / loads.perCycle,
                   kFmaLatency + kLoopCycles}) +
         loads.row * rowLoads + loads.column * width;
}

void Planner::tryDotProducts(ContractionPlan plan, double finishCycles) {
  auto height = static_cast<double>(plan.rows.size);
  auto width = static_cast<double>(plan.columns.size);
  int64_t run = contiguousTerms();
  // A short vector takes several loads.
  int64_t loads = run / lanes + (run % lanes ? 2 : 0);
  auto vectors = static_cast<double>(loads);
  plan.usesDotProducts = true;
  plan.steps = steps;
  plan.cyclesPerTile =
      steps / static_cast<double>(run) * vectors *
          (cyclesPerStep(height, width) + kRowVectorCycles * height) *
          (rows.strides[plan.rows.loop].constant() ? 1
                                                   : kDynamicStridePenalty) +
      kDotTileSetupCycles +
      height * (kLaneSumCycles * width + 1 + finishCycles);
  plan.cycles = countTiles(plan) * plan.cyclesPerTile +
                nest.typicalPoints(loopsMoving(columns));
  consider(plan);
}

void Planner::tryTile(ContractionPlan plan, double finishCycles) {
  auto height = static_cast<double>(plan.rows.size);
  auto vectors =
      static_cast<double>(llvm::divideCeilSigned(plan.columns.size, lanes));
  double tiles = countTiles(plan);
  double terms = nest.typicalPoints(nest.reductionLoops());
  double rowElements = nest.typicalPoints(loopsMoving(rows));
  double columnElements = nest.typicalPoints(loopsMoving(columns));
  double columnReuse =
      tiles * terms * static_cast<double>(plan.columns.size) / columnElements;
  double rowReuse = tiles * terms * height / rowElements;

  bool isContiguous = columns.strides[plan.columns.loop].constant() == 1;
  bool isStatic = nest.loops[plan.columns.loop].extent.constant().has_value();
  plan.columns.isPacked =
      !isContiguous || !isStatic ||
      ((isScattered(columns) || plan.columns.size < lanes) &&
       (columnReuse >= kReuseToPack || isInvariant(nest, columns)) &&
       !hasWindows(nest, columns));
  plan.steps = steps;
  bool isLongSum = !isWhole && !isBlocked;
  if (isLongSum && isContiguous && isStatic && plan.columns.size >= lanes) {
    double rowTiles = 1 / height;
    for (unsigned loop : nest.parallelLoops())
      rowTiles *= columns.moves(loop) ? 1 : nest.typicalPoints(loop);
    plan.columns.isPacked = false;
    plan.stagesColumns =
        rowTiles >= kReuseToStage &&
        (isScattered(columns, 2 * plan.columns.size *
                                  kernel::storedBytes(columns.element)) ||
         straddlesLines(plan.columns));
    if (plan.stagesColumns)
      plan.steps = std::min(
          steps, std::floor(kStagedBytes / vectors /
                            static_cast<double>(emitter.target.vectorBytes)));
  }
  plan.rows.isPacked = plan.taps.count == 1 && isScattered(rows) &&
                       (!isLongSum || overflowsCache(rows, plan.steps)) &&
                       rowReuse >= kReuseToPack && !hasWindows(nest, rows) &&
                       nest.loops[plan.rows.loop].extent.constant();
  if (isBlocked) {
    plan.isBlocked = plan.columns.isPacked = true;
    plan.rows.isPacked = contiguousTerms() == 1;
    if (plan.columns.size % lanes)
      return;
  }

  double perStep =
      cyclesPerStep(height, vectors, static_cast<double>(plan.taps.count));
  double stepBytes = vectors * static_cast<double>(emitter.target.vectorBytes);
  if (plan.steps * stepBytes > kStagedBytes)
    perStep = std::max(perStep, stepBytes / kStreamedBytesPerCycle);
  if (!plan.rows.isPacked && rowsInOneSet(plan.rows) > kRowsPerCacheSet)
    perStep *= kSetConflictPenalty;
  if ((!plan.rows.isPacked && overflowsCache(rows, plan.steps)) ||
      (!plan.columns.isPacked && !plan.stagesColumns && columnReuse > 1 &&
       overflowsCache(columns, plan.steps)))
    perStep *= kCacheOverflowPenalty;
  // Rows a dynamic distance apart take registers, and are seldom neighbours.
  if (!rows.strides[plan.rows.loop].constant() && !plan.rows.isPacked)
    perStep *= kDynamicStridePenalty;
  if (plan.columns.size < lanes && !plan.columns.isPacked)
    perStep += 1;
  plan.cyclesPerTile = plan.steps * perStep + kTileSetupCycles +
                       height * vectors * (1 + finishCycles);
  plan.cycles = tiles * terms / plan.steps * plan.cyclesPerTile;
  if (plan.columns.isPacked)
    plan.cycles += packingCycles(columns, plan.columns.loop);
  if (plan.stagesColumns)
    plan.cycles += columnElements / static_cast<double>(lanes);
  if (plan.rows.isPacked)
    plan.cycles += packingCycles(rows, plan.rows.loop);
  consider(plan);
}

void Planner::tryLoops(unsigned rowLoop, unsigned columnLoop) {
  int64_t width = nest.loops[columnLoop].typicalExtent();
  Variation finish(emitter, nest.finish, columnLoop);
  finish.markSupplied(nest.accumulators.front());
  double finishCycles = finish.cycles({}, std::min(lanes, width));
  if (!std::isfinite(finishCycles))
    return;
  for (const Binding &write : nest.finish.writes)
    if (write.access.distance(columnLoop) > 1 &&
        write.access.distance(rowLoop) > 1 &&
        nest.typicalPoints(nest.parallelLoops()) *
                static_cast<double>(kernel::storedBytes(write.access.element)) >
            static_cast<double>(emitter.target.l2Bytes) / 2)
      finishCycles +=
          kLoneStoreCycles * static_cast<double>(std::min(lanes, width));
  // Beside the sums, all of one side stays in registers, and one of the other.
  int64_t registers = emitter.target.vectorRegisters - !emitter.target.hasFma;
  auto heightsFor = [&](int64_t vectors) {
    int64_t most = 0;
    while (most < nest.loops[rowLoop].typicalExtent() &&
           (most + 1) * vectors + std::min(most + 1, vectors) + 1 <= registers)
      ++most;
    return llvm::seq<int64_t>(1, most + 1);
  };
  for (int64_t vectors = 1;
       (vectors - 1) * lanes < width && vectors < registers; ++vectors)
    for (int64_t height : heightsFor(vectors))
      tryTile(
          {{rowLoop, height}, {columnLoop, std::min(width, vectors * lanes)}},
          finishCycles);

  // All the taps' columns stay in registers.
  if (std::optional<Taps> taps = findTaps(rowLoop))
    for (int64_t vectors = 1; (vectors - 1) * lanes < width; ++vectors)
      for (int64_t height : heightsFor(vectors))
        if ((height + taps->count) * vectors < registers)
          tryTile({{rowLoop, height},
                   {columnLoop, std::min(width, vectors * lanes)},
                   *taps},
                  finishCycles);

  // Dot products read both operands along the sum.
  bool canRead = llvm::all_of(nest.reductionLoops(), [&](unsigned loop) {
    return nest.loops[loop].extent.constant() && columns.moves(loop);
  });
  if (!canRead || !isWhole || width >= lanes || contiguousTerms() < lanes ||
      hasWindows(nest, columns))
    return;
  for (int64_t size : llvm::seq<int64_t>(1, width + 1))
    for (int64_t height : heightsFor(size))
      tryDotProducts({{rowLoop, height}, {columnLoop, size}}, finishCycles);
}

std::optional<ContractionPlan> Planner::run() {
  for (unsigned rowLoop : nest.parallelLoops())
    for (unsigned columnLoop : nest.parallelLoops())
      if (rows.moves(rowLoop) && !columns.moves(rowLoop) &&
          columns.moves(columnLoop) && !rows.moves(columnLoop))
        tryLoops(rowLoop, columnLoop);
  return best;
}

std::optional<ContractionPlan>
cpu::planContraction(const Emitter &emitter, const Nest &nest,
                     std::optional<double> blockSteps, bool isBlocked) {
  return Planner(emitter, nest, blockSteps, isBlocked).run();
}
