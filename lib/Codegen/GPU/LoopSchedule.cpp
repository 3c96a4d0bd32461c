//===- LoopSchedule.cpp - Elementwise kernels and reductions --------------===//
//
// Neighbouring threads take neighbouring vectors of the loop that is contiguous
// in the most memory. Each result belongs to a team of threads that share its
// reduction loops: adjacent ones if the contiguous loop is reduced, and evenly
// spaced ones if it is not. If results are too few to fill the card, or sums
// too long for one register, the reduction is cut into chunks for a second
// launch.
//
//===----------------------------------------------------------------------===//

#include "Alignment.h"
#include "Schedules.h"
#include "Team.h"

#include "nn/Codegen/Schedule/Accumulators.h"
#include "nn/Codegen/Schedule/Loops.h"

#include <numeric>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::device;
using namespace mlir::nn::schedule;

/// The terms that one thread sums: at most, and at least if there is a choice.
static constexpr int64_t kMostSteps = 256;
static constexpr int64_t kFewestSteps = 16;
/// A sum of unknown length is cut this many times.
static constexpr int kDynamicSplits = 2;
// Memory traffic, in units of a dense access.
/// From this stride on, each thread reads a sector of its own.
static constexpr int64_t kMostSectors = 8;
/// Of an operand that stands still, each time that a warp leaves its loop.
static constexpr double kRestartSectors = 3;
static constexpr double kGatherInRowSectors = 1.5, kGatherSectors = 4;

namespace {
class LoopSchedule {
public:
  LoopSchedule(Grid &grid, Nest nest);
  void emit(int splitsLeft);

private:
  double sectorsPerPoint(unsigned loop);
  bool reducesLanes() const { return along && nest.loops[*along].isReduction; }
  FlatLoops flatten(SmallVector<unsigned> loops);
  SmallVector<Value> terms() const;

  void emitElementwise();
  void chooseTeams();
  void reduce(ThreadBlock &block, Index group, Span chunk, const Stage &finish,
              bool isPartial);

  Grid &grid;
  ImplicitLocOpBuilder &b;
  Nest nest;
  std::optional<unsigned> along;
  int64_t lanes = 1;
  FlatLoops results, reduced;
  /// The threads of a team, and how far apart their numbers are.
  int64_t team = 1, spacing = 1;
};
} // namespace

SmallVector<Value> LoopSchedule::terms() const {
  return llvm::map_to_vector(nest.accumulators,
                             [](const Accumulator &a) { return a.next; });
}

/// The memory traffic if a warp lay along `loop`, in units of a dense access.
double LoopSchedule::sectorsPerPoint(unsigned loop) {
  auto cost = [&](std::optional<int64_t> step) {
    // A warp soon leaves a short loop, and then this operand moves too.
    if (step == 0)
      return kRestartSectors / std::max(nest.typicalPoints(loop), 1.0);
    return static_cast<double>(
        std::min<int64_t>(std::abs(step.value_or(kMostSectors)), kMostSectors));
  };
  auto costOf = [&](const Stage &stage, ArrayRef<Value> values) {
    double sum = 0;
    for (const Binding &binding :
         llvm::concat<const Binding>(stage.reads, stage.writes))
      if (binding.access.storage)
        sum += cost(binding.access.strides[loop].constant());
    Variation variation(grid.emitter, stage, loop);
    for (tensor::ExtractOp gather : variation.gathers(values)) {
      // A computed position is taken to move little, but a row is far away.
      bool staysInRow =
          gather.getIndices().empty() ||
          llvm::all_of(gather.getIndices().drop_back(),
                       [&](Value index) { return variation.step(index) == 0; });
      std::optional<int64_t> step = variation.addressStep(gather);
      sum += step ? cost(step)
                  : (staysInRow ? kGatherInRowSectors : kGatherSectors);
    }
    return sum;
  };
  return costOf(nest.body, terms()) +
         costOf(nest.finish, {}) /
             std::max(nest.typicalPoints(nest.reductionLoops()), 1.0);
}

FlatLoops LoopSchedule::flatten(SmallVector<unsigned> loops) {
  if (loops.empty() ||
      (nest.loops[loops[0]].isReduction && !nest.isAssociative()))
    return {nest, loops};
  nest.sortOutermostFirst(loops);
  auto *contiguous = llvm::find(loops, along);
  if (contiguous == loops.end())
    return {nest, loops};
  std::rotate(contiguous, contiguous + 1, loops.end());
  return {nest, loops, lanes};
}

LoopSchedule::LoopSchedule(Grid &grid, Nest simplified)
    : grid(grid), b(grid.b), nest(std::move(simplified)) {
  double best = std::numeric_limits<double>::infinity();
  for (auto [loop, candidate] : llvm::enumerate(nest.loops)) {
    if (candidate.isReduction && !nest.isAssociative())
      continue;
    if (double sectors = sectorsPerPoint(loop); sectors <= best) {
      best = sectors;
      along = loop;
    }
  }
  // A lone elementwise loop can finish with scalars.
  if (along)
    lanes = widestLanes(
        grid.emitter, nest, *along, terms(),
        nest.accumulators.empty() && nest.loops.size() == 1
            ? kMostLanes
            : std::gcd(knownFactor(nest.loops[*along].extent), kMostLanes));
  results = flatten(nest.parallelLoops());
  reduced = flatten(nest.reductionLoops());
}

void LoopSchedule::emitElementwise() {
  grid.launchThreads(results.size(), [&](Index thread) {
    SmallVector<Index> position(nest.loops.size());
    results.place(thread, position);
    if (lanes == 1 || knownFactor(nest.loops[*along].extent) >= lanes)
      return Point(grid.emitter, nest.body, position, {along, lanes}).write();
    Index first = position[*along];
    Index left = nest.loops[*along].extent - first;
    emitBranch(b, left >= lanes, {}, [&](bool isWhole) {
      return emitLoop(b, {first, isWhole ? 1 : left}, {},
                      [&](Index at, Carried none) {
                        position[*along] = at;
                        Point(grid.emitter, nest.body, position,
                              {along, isWhole ? lanes : 1})
                            .write();
                        return none;
                      });
    });
  });
}

void LoopSchedule::chooseTeams() {
  if (!nest.isAssociative())
    return;
  int64_t length = reduced.typicalSize();
  int64_t useful = threadsFor(length / 4);
  int64_t needed = threadsFor(kWantedBlocks * kBlockThreads /
                              std::max<int64_t>(results.typicalSize(), 1));
  if (reducesLanes()) {
    team = std::max(std::min(threadsFor(length), kWarpThreads),
                    std::min(useful, needed));
    return;
  }
  // A warp's worth of results side by side keeps the loads coalesced.
  int64_t abreast = std::min(threadsFor(results.typicalSize()), kWarpThreads);
  team = std::min({useful, needed, kBlockThreads / abreast});
  spacing = kBlockThreads / team;
}

/// One block's share: the results of `group`, over a chunk of the reduction.
void LoopSchedule::reduce(ThreadBlock &block, Index group, Span chunk,
                          const Stage &finish, bool isPartial) {
  Team own(b, block, team, spacing, /*isInLoop=*/false);
  Index member = own.member;
  Index result = group * (kBlockThreads / team) + own.number;
  // A thread with no result still takes part in shuffles and barriers.
  Condition hasResult = result < results.size();
  SmallVector<Index> position(nest.loops.size());
  results.place(
      min(result, results.size() - 1).within(0, results.size().upperBound()),
      position);

  Point start(grid.emitter, finish, position, {along, lanes});
  Carried sums = startingSums(start, nest.accumulators);
  Index steps = ceilDiv(chunk.size - member, team);
  if (chunk.size.constant() && *chunk.size.constant() % team == 0)
    steps = *chunk.size.constant() / team;
  sums = emitBranch(b, hasResult, sums, [&](bool holds) {
    return emitLoop(
        b, {0, holds ? steps : 0}, sums,
        [&](Index step, Carried now) {
          SmallVector<Index> at = position;
          reduced.place(chunk.begin + member + step * team, at);
          Point point(grid.emitter, nest.body, at, {along, lanes});
          accumulateAt(point, nest.accumulators, now);
          return now;
        },
        /*unrollUpTo=*/4);
  });

  SmallVector<vector::CombiningKind> kinds;
  for (auto [accumulator, sum] : llvm::zip(nest.accumulators, sums)) {
    kinds.push_back(accumulator.combiner.value_or(vector::CombiningKind::ADD));
    if (reducesLanes())
      sum = combineLanes(b, kinds.back(), sum);
  }
  own.combine(kinds, sums);
  grid.onlyIf(hasResult & (member == 0), [&] {
    Point point(grid.emitter, finish, position,
                {along, reducesLanes() ? 1 : lanes});
    finishAt(point, nest.accumulators, sums, isPartial);
  });
}

void LoopSchedule::emit(int splitsLeft) {
  if (nest.accumulators.empty())
    return emitElementwise();
  chooseTeams();
  Index groups = ceilDiv(results.size(), kBlockThreads / team);
  int64_t typicalGroups = llvm::divideCeilSigned(
      std::max<int64_t>(results.typicalSize(), 1), kBlockThreads / team);
  int64_t steps = llvm::divideCeilSigned(reduced.typicalSize(), team);
  int64_t chunkSteps =
      std::clamp(steps / std::max<int64_t>(kWantedBlocks / typicalGroups, 1),
                 kFewestSteps, kMostSteps);
  bool isDynamic = !reduced.size().constant();
  if (isDynamic)
    chunkSteps = kMostSteps / 4;
  if (!nest.isAssociative() ||
      (isDynamic ? splitsLeft == 0 : steps <= 2 * chunkSteps))
    return grid.launch(groups, [&](ThreadBlock &block) {
      reduce(block, block.number, {0, reduced.size()}, nest.finish,
             /*isPartial=*/false);
    });

  int64_t chunkSize = chunkSteps * team;
  Index chunks = ceilDiv(reduced.size(), chunkSize);
  Partials partials(grid.emitter, nest, results.getLoops(), chunks);
  grid.launch(groups * chunks, [&](ThreadBlock &block) {
    Index chunk = floorDiv(block.number, nonzero(groups));
    Index begin = chunk * chunkSize;
    reduce(block, mod(block.number, nonzero(groups)),
           {begin, min(chunkSize, reduced.size() - begin)},
           partials.writing(chunk), /*isPartial=*/true);
  });
  LoopSchedule(grid, partials.combining()).emit(splitsLeft - 1);
}

static void scheduleSerial(Grid &grid, const Nest &nest) {
  auto spans = llvm::map_to_vector(
      nest.loops, [](const Loop &loop) { return Span{0, loop.extent}; });
  grid.launchThreads(1, [&](Index) {
    emitLoops(grid.b, spans, {}, [&](ArrayRef<Index> position, Carried none) {
      Point(grid.emitter, nest.body, position, {}).write();
      return none;
    });
  });
}

void device::scheduleLoops(Grid &grid, Nest nest) {
  if (nest.isSerial)
    return scheduleSerial(grid, nest);
  LoopSchedule(grid, std::move(nest)).emit(kDynamicSplits);
}
