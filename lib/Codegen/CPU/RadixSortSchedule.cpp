//===- RadixSortSchedule.cpp - Sorts long lines of integers ---------------===//
//
// A byte at a time, from the lowest up. Lines are cut into chunks. Each pass
// counts the digits of every chunk, turns the counts into places, and moves the
// keys there. It stops at the highest bit in which any two keys differ, so the
// indices of a small graph take two passes, and keys in order take none.
//
//===----------------------------------------------------------------------===//

#include "Schedules.h"
#include "Tasks.h"
#include "nn/Codegen/Schedule/Point.h"
#include "nn/Dialect/Expr.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

static constexpr int64_t kDigitBits = 8, kDigits = 1 << kDigitBits;
static constexpr int64_t kLongestChunk = 16384;

namespace {
class RadixSort {
public:
  RadixSort(Emitter &emitter, const Lines &lines, int64_t sortedBits)
      : b(emitter.b), lines(lines), sortedBits(sortedBits),
        keys(lines.outer * lines.length),
        chunks(ceilDiv(lines.length, kLongestChunk)),
        halves{emitter.scratch(lines.result.element, 2 * keys),
               lines.result.element,
               0,
               {}},
        places{emitter.scratch(b.getI64Type(), lines.outer * chunks * kDigits),
               b.getI64Type(),
               0,
               {}} {}

  void emit();

private:
  /// `table` is where the chunk has its entries in `places`.
  using ChunkBody = function_ref<void(Span keys, Index table)>;

  void forEachChunk(ChunkBody body);
  Index countPasses();
  void placeDigits(Index line);
  void runPass(Index pass);
  Expr keyAt(const Access &from, Index address) {
    return {b, load(b, from, address, 0, 1)};
  }
  Index getPlace(Index at) {
    return Index(b, convert(keyAt(places, at), b.getIndexType()).getValue());
  }
  void setPlace(Index at, Index place) {
    store(b, convert({b, place.value(b)}, b.getI64Type()), places, at, 0);
  }

  ImplicitLocOpBuilder &b;
  const Lines &lines;
  int64_t sortedBits;
  Index keys, chunks;
  /// The passes go from one half to the other.
  Access halves, places;
};
} // namespace

void RadixSort::forEachChunk(ChunkBody body) {
  Index perLine = max(chunks, 1);
  Tiling tiles({lines.outer * chunks},
               max(floorDiv(kLongestChunk / 4, max(lines.length, 1)), 1));
  emitTasks(b, tiles.count(), [&](Index task) {
    emitEach(b, tiles.tile(task).front(), [&](Index chunk) {
      Index start = mod(chunk, perLine) * kLongestChunk;
      body({floorDiv(chunk, perLine) * lines.length + start,
            min(lines.length - start, kLongestChunk)},
           chunk * kDigits);
    });
  });
}

/// Also copies the keys to the first half.
Index RadixSort::countPasses() {
  Type i64 = b.getI64Type();
  forEachChunk([&](Span own, Index table) {
    Index lineStart = own.begin - mod(own.begin, max(lines.length, 1));
    Expr first = keyAt(lines.input, lineStart),
         none = constant(b, lines.input.element, 0);
    Carried seen = emitLoop(
        b, own, {none, none, keyAt(lines.input, max(own.begin - 1, lineStart))},
        [&](Index at, Carried state) -> Carried {
          Expr key = keyAt(lines.input, at);
          store(b, key, halves, at, 0);
          return {key.wrap(state[0]) | (key ^ first),
                  key.wrap(state[1]) |
                      convert(key < key.wrap(state[2]), key.getType()),
                  key};
        });
    for (int64_t entry : {0, 1})
      store(b, convert({b, seen[entry]}, i64), places, table + entry, 0);
  });
  Value zero = constant(b, i64, 0);
  Carried all = emitLoop(
      b, {0, lines.outer * chunks}, {zero, zero},
      [&](Index chunk, Carried state) -> Carried {
        return {Expr(b, state[0]) | keyAt(places, chunk * kDigits),
                Expr(b, state[1]) | keyAt(places, chunk * kDigits + 1)};
      });
  Index passes = 0;
  for (int64_t bit = sortedBits;
       bit < lines.input.element.getIntOrFloatBitWidth(); bit += kDigitBits)
    passes =
        passes +
        Condition(b, ne(Expr(b, all[0]) >> bit, 0)).select(Index(1), Index(0));
  return Condition(b, eq(Expr(b, all[1]), 0)).select(0, passes);
}

/// Turns the counts of a line's chunks into where each one's digits start.
void RadixSort::placeDigits(Index line) {
  emitLoops(b, {Span{0, kDigits}, Span{line * chunks, chunks}},
            {(line * lines.length).value(b)},
            [&](ArrayRef<Index> at, Carried next) -> Carried {
              Index entry = at[1] * kDigits + at[0], count = getPlace(entry);
              setPlace(entry, Index(b, next[0]));
              return {(Index(b, next[0]) + count).value(b)};
            });
}

void RadixSort::runPass(Index pass) {
  Index from = mod(pass, 2) * keys, to = keys - from;
  auto digitOf = [&](Expr key) {
    Expr shift =
        convert({b, (sortedBits + pass * kDigitBits).value(b)}, key.getType());
    Expr inOrder = key ^ llvm::minIntN(key.getType().getIntOrFloatBitWidth());
    return Index(
        b,
        convert(inOrder >> shift & (kDigits - 1), b.getIndexType()).getValue());
  };
  auto count = [&](Span own, Index table) {
    emitEach(b, {table, kDigits}, [&](Index entry) { setPlace(entry, 0); });
    emitEach(b, own, [&](Index at) {
      Index entry = table + digitOf(keyAt(halves, from + at));
      setPlace(entry, getPlace(entry) + 1);
    });
  };
  auto move = [&](Span own, Index table) {
    emitEach(b, own, [&](Index at) {
      Expr key = keyAt(halves, from + at);
      Index entry = table + digitOf(key), place = getPlace(entry);
      store(b, key, halves, to + place, 0);
      setPlace(entry, place + 1);
    });
  };
  if (chunks.constant() == 1)
    return forEachChunk([&](Span own, Index table) {
      count(own, table);
      placeDigits(floorDiv(table, kDigits));
      move(own, table);
    });
  forEachChunk(count);
  emitTasks(b, lines.outer, [&](Index line) { placeDigits(line); });
  forEachChunk(move);
}

void RadixSort::emit() {
  Index passes = countPasses();
  emitEach(b, {0, passes}, [&](Index pass) { runPass(pass); });
  Index last = mod(passes, 2) * keys;
  forEachChunk([&](Span own, Index) {
    emitEach(b, own, [&](Index at) {
      store(b, keyAt(halves, last + at), lines.result, at, 0);
    });
  });
}

void cpu::scheduleRadixSort(Emitter &emitter, const Lines &lines,
                            int64_t sortedBits) {
  RadixSort(emitter, lines, sortedBits).emit();
}
