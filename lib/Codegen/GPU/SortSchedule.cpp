//===- SortSchedule.cpp - Sorts lines of integers -------------------------===//
//
// A block sorts a tile in shared memory. Each further launch merges four runs:
// a key's place is its own in its run, plus how many keys of the others precede
// it.
//
//===----------------------------------------------------------------------===//

#include "Schedules.h"
#include "Sorting.h"

#include "nn/Codegen/Schedule/Accumulators.h"
#include "nn/Codegen/Schedule/Loops.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::device;
using namespace mlir::nn::schedule;

static constexpr int64_t kLongestTile = 2048;
static constexpr int64_t kMergedRuns = 4;
static constexpr int64_t kLongestLine = int64_t(1) << 40;

/// Sorts each `run` keys of every line. Short lines share a block.
static void sortTiles(Grid &grid, const Lines &lines, const Access &to,
                      int64_t run) {
  ImplicitLocOpBuilder &b = grid.b;
  int64_t tile = std::max(run, 2 * kBlockThreads);
  Index runsInLine = ceilDiv(lines.length, run),
        runs = lines.outer * runsInLine;
  grid.launch(ceilDiv(runs, tile / run), [&](ThreadBlock &block) {
    Access shared = block.share(to.element, tile);
    auto forEachKey = [&](function_ref<void(Index, Index, Condition)> body) {
      for (int64_t first = 0; first < tile; first += kBlockThreads) {
        Index slot = first + block.thread;
        Index number = block.number * (tile / run) + floorDiv(slot, run);
        Index place = mod(number, nonzero(runsInLine)) * run + mod(slot, run);
        body(slot, floorDiv(number, nonzero(runsInLine)) * lines.length + place,
             (number < runs) & (place < lines.length));
      }
    };
    Carried largest = {neutral(b, vector::CombiningKind::MINSI, to.element)};
    forEachKey([&](Index slot, Index address, Condition exists) {
      Carried key = emitBranch(b, exists, largest, [&](bool holds) {
        return holds ? Carried{load(b, lines.input, address, 0, 1)} : largest;
      });
      store(b, key[0], shared, slot, 0);
    });
    sortInBlock(grid, block, shared, tile, run);
    forEachKey([&](Index slot, Index address, Condition exists) {
      grid.onlyIf(exists, [&] {
        store(b, load(b, shared, slot, 0, 1), to, to.offset + address, 0);
      });
    });
  });
}

static void mergeRuns(Grid &grid, const Lines &lines, const Access &from,
                      const Access &to, Index run) {
  ImplicitLocOpBuilder &b = grid.b;
  grid.launchThreads(lines.outer * lines.length, [&](Index address) {
    Index place = mod(address, nonzero(lines.length)), start = address - place;
    Index own = mod(floorDiv(place, run), kMergedRuns);
    Index group = place - mod(place, run * kMergedRuns);
    Value key = load(b, from, from.offset + address, 0, 1);
    Index rank = mod(place, run);
    for (int64_t shift = 1; shift < kMergedRuns; ++shift) {
      Index other = mod(own + shift, kMergedRuns);
      Index begin = min(group + other * run, lines.length);
      Index count = min(run, lines.length - begin).within(0, run.upperBound());
      rank = rank + countLess(b, from, from.offset + start + begin, count, key,
                              /*orEqual=*/other < own);
    }
    store(b, key, to, to.offset + start + group + rank, 0);
  });
}

void device::scheduleSort(Grid &grid, const Lines &lines) {
  ImplicitLocOpBuilder &b = grid.b;
  int64_t longest = std::min(lines.length.upperBound(), kLongestLine);
  if (longest <= kLongestTile)
    return sortTiles(grid, lines, lines.result,
                     static_cast<int64_t>(llvm::bit_ceil<uint64_t>(
                         std::max<int64_t>(longest, 1))));

  // All merges but the last go from one half of the scratch memory to the
  // other.
  Index keys = lines.outer * lines.length, merges = 0;
  for (int64_t run = kLongestTile * kMergedRuns; run < longest;
       run *= kMergedRuns)
    merges = merges + (lines.length > run).select(Index(1), Index(0));
  Value scratch =
      grid.emitter.scratch(lines.result.element, keys * min(merges + 1, 2));
  auto half = [&](Index number) {
    return Access{scratch, lines.result.element, mod(number, 2) * keys, {}};
  };
  auto runOf = [&](Value value) {
    return Index(b, getAsOpFoldResult(value)).within(1, kLongestLine);
  };
  sortTiles(grid, lines, half(0), kLongestTile);
  Carried last = emitLoop(
      b, {0, merges}, {Index(kLongestTile).value(b)},
      [&](Index merge, Carried run) -> Carried {
        mergeRuns(grid, lines, half(merge), half(merge + 1), runOf(run[0]));
        return {(runOf(run[0]) * kMergedRuns).value(b)};
      },
      /*unrollUpTo=*/16);
  mergeRuns(grid, lines, half(merges), lines.result, runOf(last[0]));
}
