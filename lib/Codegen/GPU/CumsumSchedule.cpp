//===- CumsumSchedule.cpp - Running sums ----------------------------------===//
//
// A team takes a stretch of a line, a tile at a time. If the lines are too few
// to fill the card, each is cut into chunks: a first launch sums those, and the
// second starts each from the sum of the ones before it.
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
using vector::CombiningKind;

/// The consecutive elements that a thread takes of each tile.
static constexpr int64_t kRun = 4;

namespace {
class CumsumSchedule {
public:
  CumsumSchedule(Grid &grid, const Lines &lines, bool isReversed);
  void emit();

private:
  /// What one team of a block works on.
  struct Stretch {
    Index line, chunk;
    Condition exists;
  };

  Stretch stretchOf(const ThreadBlock &block, const Team &team) const;
  Index addressOf(Index line, Index step) const;
  Value add(Value lhs, Value rhs) {
    return combine(b, CombiningKind::ADD, lhs, rhs);
  }
  Value zero(Type type) { return neutral(b, CombiningKind::ADD, type); }
  Value teamTotal(Team &team, Value sum);
  Value
  forEachRun(const Stretch &stretch, const Team &team, Value carry,
             function_ref<Value(Index first, Carried sums, Value carry)> body);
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

CumsumSchedule::CumsumSchedule(Grid &grid, const Lines &lines, bool isReversed)
    : grid(grid), b(grid.b), lines(lines), isReversed(isReversed),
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

Value CumsumSchedule::teamTotal(Team &team, Value sum) {
  team.combine(CombiningKind::ADD, sum);
  return sum;
}

/// Gives `body` the running sums of each of a thread's runs, and its first
/// step.
Value CumsumSchedule::forEachRun(
    const Stretch &stretch, const Team &team, Value carry,
    function_ref<Value(Index, Carried, Value)> body) {
  return emitLoop(
      b, {stretch.chunk * tiles, tiles}, {carry},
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
        return {body(first, sums, state[0])};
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
      Team team(b, block, teamSize, spacing, /*isInLoop=*/false);
      Stretch stretch = stretchOf(block, team);
      Value sum = teamTotal(
          team, forEachRun(stretch, team, zero(wide),
                           [&](Index, Carried sums, Value carry) {
                             return add(carry,
                                        withElement(b, sums.back(), wide));
                           }));
      grid.onlyIf(stretch.exists & (team.member == 0), [&] {
        store(b, sum, totals, stretch.chunk * count + stretch.line, 0);
      });
    });
  }

  grid.launch(groups * chunks, [&](ThreadBlock &block) {
    Team team(b, block, teamSize, spacing, /*isInLoop=*/true);
    Stretch stretch = stretchOf(block, team);
    Value start = zero(wide);
    if (totals.storage)
      start = teamTotal(
          team,
          emitLoop(b, {0, ceilDiv(stretch.chunk - team.member, teamSize)},
                   {start}, [&](Index i, Carried sum) -> Carried {
                     Index chunk = i * teamSize + team.member;
                     return {
                         add(sum[0], load(b, totals,
                                          chunk * count + stretch.line, 0, 1))};
                   })[0]);
    forEachRun(stretch, team, start,
               [&](Index first, Carried sums, Value carry) {
                 auto [before, total] = team.scan(sums.back());
                 for (Value &sum : sums)
                   sum = withElement(
                       b, add(carry, withElement(b, add(before, sum), wide)),
                       lines.result.element);
                 storeRun(stretch, first, sums);
                 return add(carry, withElement(b, total, wide));
               });
  });
}

void device::scheduleCumsum(Grid &grid, const Lines &lines, bool isReversed) {
  CumsumSchedule(grid, lines, isReversed).emit();
}
