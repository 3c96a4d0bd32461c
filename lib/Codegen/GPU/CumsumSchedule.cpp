//===- CumsumSchedule.cpp - Running sums ----------------------------------===//
//
// A team takes a stretch of a line, a tile at a time. If the lines are too few
// to fill the card, each is cut into chunks: a first launch sums those, and the
// second starts each from the sum of the ones before it. With factors, a thread
// takes a whole line.
//
//===----------------------------------------------------------------------===//

#include "Alignment.h"
#include "Schedules.h"
#include "Team.h"

#include "nn/Codegen/Schedule/Accumulators.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::device;
using namespace mlir::nn::schedule;

/// The consecutive elements that a thread takes of each tile.
static constexpr int64_t kRun = 4;

namespace {
class CumsumSchedule {
public:
  CumsumSchedule(Grid &grid, const Lines &lines);
  void emit();

private:
  /// What one team of a block works on.
  struct Stretch {
    Index line, chunk;
    Condition exists;
  };

  Stretch stretchOf(const ThreadBlock &block, const Team &team) const;
  Index addressOf(Index line, Index step) const;
  Value add(Value lhs, Value rhs) { return combine(b, lines.kind, lhs, rhs); }
  Value zero(Type type) { return neutral(b, lines.kind, type); }
  Value forEachRun(const Stretch &stretch, Team &team,
                   function_ref<void(Index first, Carried sums)> body);
  void storeRun(const Stretch &stretch, Index first, Carried sums);

  Grid &grid;
  ImplicitLocOpBuilder &b;
  const Lines &lines;
  bool isReversed, isVector;
  /// Within a tile, and from tile to tile.
  Type working, wide;
  int64_t teamSize, spacing;
  Index count, groups, chunks, tiles;
};
} // namespace

CumsumSchedule::CumsumSchedule(Grid &grid, const Lines &lines)
    : grid(grid), b(grid.b), lines(lines), isReversed(lines.isReversed),
      working(lines.result.element), wide(runningSumType(working)),
      count(lines.outer * lines.inner) {
  if (working.isF16() || working.isBF16())
    working = b.getF32Type();
  bool isContiguous = lines.inner.constant() == 1;
  isVector = isContiguous && knownFactor(lines.length) >= kRun;
  teamSize = threadsFor(llvm::divideCeilSigned(
      std::min<int64_t>(lines.length.upperBound(), 1 << 20), kRun));
  if (!isContiguous)
    teamSize = std::min(
        teamSize,
        kBlockThreads / std::min(threadsFor(count.upperBound()), kWarpThreads));
  spacing = isContiguous ? 1 : kBlockThreads / teamSize;
  groups = ceilDiv(count, kBlockThreads / teamSize);
  Index allTiles = max(ceilDiv(lines.length, teamSize * kRun), 1);
  tiles =
      ceilDiv(allTiles, max(floorDiv(2 * kWantedBlocks, max(groups, 1)), 1));
  // A second launch takes as long as several tiles.
  tiles = nonzero((allTiles <= 4).select(allTiles, tiles));
  chunks = ceilDiv(allTiles, tiles);
}

CumsumSchedule::Stretch CumsumSchedule::stretchOf(const ThreadBlock &block,
                                                  const Team &team) const {
  Index line = mod(block.number, nonzero(groups)) * (kBlockThreads / teamSize) +
               team.number;
  return {min(line, count - 1).within(0, count.upperBound()),
          floorDiv(block.number, nonzero(groups)), line < count};
}

Index CumsumSchedule::addressOf(Index line, Index step) const {
  Index inner = nonzero(lines.inner);
  return (floorDiv(line, inner) * lines.length +
          (isReversed ? lines.length - 1 - step : step)) *
             inner +
         mod(line, inner);
}

/// Gives `body` the first step of each of a thread's runs, and its running sums
/// from the start of the stretch. Returns the stretch's last.
Value CumsumSchedule::forEachRun(const Stretch &stretch, Team &team,
                                 function_ref<void(Index, Carried)> body) {
  return emitLoop(
      b, {stretch.chunk * tiles, tiles}, {zero(wide)},
      [&](Index tile, Carried state) -> Carried {
        Index first = (tile * teamSize + team.member) * kRun;
        Carried sums;
        for (int64_t i = 0; i < kRun; i += isVector ? kRun : 1) {
          Carried zeros(isVector ? kRun : 1, zero(lines.input.element));
          sums.append(emitBranch(
              b, first + i < lines.length, zeros, [&](bool isInside) {
                if (!isInside)
                  return zeros;
                if (!isVector)
                  return Carried{load(b, lines.input,
                                      addressOf(stretch.line, first + i), 0,
                                      1)};
                Value run =
                    load(b, lines.input,
                         stretch.line * lines.length +
                             (isReversed ? lines.length - kRun - first : first),
                         1, kRun);
                return llvm::map_to_vector(
                    llvm::seq(kRun), [&](int64_t lane) -> Value {
                      return vector::ExtractOp::create(
                          b, run, isReversed ? kRun - 1 - lane : lane);
                    });
              }));
        }
        for (auto [i, sum] : llvm::enumerate(sums)) {
          sum = withElement(b, sum, working);
          if (i != 0)
            sum = add(sums[i - 1], sum);
        }
        Value total = team.scan(lines.kind, sums);
        for (Value &sum : sums)
          sum = add(state[0], withElement(b, sum, wide));
        body(first, sums);
        return {add(state[0], withElement(b, total, wide))};
      })[0];
}

void CumsumSchedule::storeRun(const Stretch &stretch, Index first,
                              Carried sums) {
  if (!isVector) {
    for (int64_t i = 0; i < kRun; ++i)
      grid.onlyIf(stretch.exists & (first + i < lines.length), [&] {
        store(b, sums[i], lines.result, addressOf(stretch.line, first + i), 0);
      });
    return;
  }
  if (isReversed)
    std::ranges::reverse(sums);
  grid.onlyIf(stretch.exists & (first < lines.length), [&] {
    store(b,
          vector::FromElementsOp::create(
              b, VectorType::get(kRun, lines.result.element), sums),
          lines.result,
          stretch.line * lines.length +
              (isReversed ? lines.length - kRun - first : first),
          1);
  });
}

void CumsumSchedule::emit() {
  // Nothing starts from the last chunk's sum.
  Access totals{{}, wide, 0, {}};
  if (chunks.constant() != 1) {
    totals.storage = grid.emitter.scratch(wide, (chunks - 1) * count);
    grid.launch(groups * (chunks - 1), [&](ThreadBlock &block) {
      Team team(b, block, teamSize, spacing, /*isInLoop=*/true);
      Stretch stretch = stretchOf(block, team);
      Value sum = forEachRun(stretch, team, [](Index, const Carried &) {});
      grid.onlyIf(stretch.exists & (team.member == 0), [&] {
        store(b, sum, totals, stretch.chunk * count + stretch.line, 0);
      });
    });
  }

  grid.launch(groups * chunks, [&](ThreadBlock &block) {
    Team team(b, block, teamSize, spacing, /*isInLoop=*/true);
    Stretch stretch = stretchOf(block, team);
    Value start = zero(wide);
    if (totals.storage) {
      // One member adds them in order, to reach just where the last chunk ends.
      start = emitLoop(b, {0, (team.member == 0).select(stretch.chunk, 0)},
                       {start}, [&](Index chunk, Carried sum) -> Carried {
                         Index address = chunk * count + stretch.line;
                         return {add(sum[0], load(b, totals, address, 0, 1))};
                       })[0];
      team.combine(lines.kind, start);
    }
    forEachRun(stretch, team, [&](Index first, Carried sums) {
      for (Value &sum : sums)
        sum = withElement(b, add(start, sum), lines.result.element);
      storeRun(stretch, first, sums);
    });
  });
}

void device::scheduleCumsum(Grid &grid, const Lines &lines) {
  if (!lines.factors)
    return CumsumSchedule(grid, lines).emit();
  // The product of a stretch's factors may overflow where no result does.
  grid.launchThreads(lines.outer * lines.inner, [&](Index line) {
    Index inner = nonzero(lines.inner);
    emitRunningSums(grid.b, lines, floorDiv(line, inner), mod(line, inner), 1);
  });
}
