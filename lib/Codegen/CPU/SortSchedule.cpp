//===- SortSchedule.cpp - Sorts lines of integers -------------------------===//
//
// Short lines take a merge sort from the bottom up, with no branch that depends
// on the keys.
//
//===----------------------------------------------------------------------===//

#include "Schedules.h"
#include "Tasks.h"
#include "nn/Codegen/Schedule/Point.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

/// From this length on, a radix sort makes up for its tables.
static constexpr int64_t kShortestRadixLine = 128;

/// Merges each pair of sorted runs of `run` keys in the line at `start`.
static void mergeRuns(ImplicitLocOpBuilder &b, const Access &from,
                      const Access &to, Index start, Index length, Index run) {
  emitLoop(b, {0, ceilDiv(length, 2 * run)}, {}, [&](Index pair, Carried none) {
    Index begin = start + pair * 2 * run;
    Index middle = min(begin + run, start + length);
    Index end = min(middle + run, start + length);
    emitLoop(b, {begin, end - begin}, {begin.value(b)},
             [&](Index place, Carried state) -> Carried {
               Index left(b, state[0]), right = middle + (place - left);
               Value first = load(b, from, min(left, end - 1), 0, 1);
               Value second = load(b, from, min(right, end - 1), 0, 1);
               Condition isInOrder(
                   b, arith::CmpIOp::create(b, arith::CmpIPredicate::sle, first,
                                            second));
               Condition takesFirst =
                   (left < middle) & (isInOrder | (right >= end));
               store(b, takesFirst.select(first, second), to, place, 0);
               return {takesFirst.select(left + 1, left).value(b)};
             });
    return none;
  });
}

static void scheduleMergeSort(Emitter &emitter, const Lines &lines) {
  ImplicitLocOpBuilder &b = emitter.b;
  const Access &input = lines.input, &result = lines.result;
  Index count = lines.outer, length = lines.length;
  Access spare{
      emitter.scratch(result.element, count * length), result.element, 0, {}};
  // The first pass leaves runs of two, and each later round quadruples them.
  Index rounds = 0;
  for (int64_t run = 2; run < std::min(length.upperBound(), int64_t(1) << 60);
       run *= 4)
    rounds = rounds + (length > run).select(Index(1), Index(0));

  Tiling tiles(
      {count},
      max(floorDiv(static_cast<int64_t>(kTaskCycles), max(40 * length, 1)), 1));
  emitTasks(b, tiles.count(), [&](Index task) {
    emitLoop(b, tiles.tile(task).front(), {}, [&](Index line, Carried none) {
      Index start = line * length;
      mergeRuns(b, input, result, start, length, 1);
      emitLoop(b, {0, rounds}, {Index(2).value(b)},
               [&](Index, Carried state) -> Carried {
                 Index run = Index(b, state[0]).within(2, int64_t(1) << 60);
                 mergeRuns(b, result, spare, start, length, run);
                 mergeRuns(b, spare, result, start, length, 2 * run);
                 return {(4 * run).value(b)};
               });
      return none;
    });
  });
}

void cpu::scheduleSort(Emitter &emitter, const Lines &lines,
                       int64_t sortedBits) {
  emitEither(emitter.b, lines.length < kShortestRadixLine, [&](bool isShort) {
    Lines bounded = lines;
    bounded.length = lines.length.constant() || !isShort
                         ? lines.length
                         : lines.length.within(0, kShortestRadixLine);
    isShort ? scheduleMergeSort(emitter, bounded)
            : scheduleRadixSort(emitter, bounded, sortedBits);
  });
}
