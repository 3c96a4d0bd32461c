//===- LoopSchedule.cpp - Elementwise kernels and reductions --------------===//
//
// Parallel loops go outside and reduction loops inside, with the sums in
// registers. One loop, of either kind, is walked a group of vectors at a time.
// A long reduction is cut into chunks whose results a second nest combines:
// that gives it tasks, keeps a chunk in cache, and makes the sum a tree.
//
//===----------------------------------------------------------------------===//

#include "Masking.h"
#include "Packing.h"
#include "Schedules.h"
#include "Target.h"
#include "Tasks.h"
#include "nn/Codegen/Schedule/Accumulators.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;
using vector::CombiningKind;

/// The most terms that one register sums in a row.
static constexpr int64_t kChunkSteps = 256;
static constexpr int64_t kRowsAhead = 8;
/// A sum of unknown length is cut this many times, enough for 2^24 steps.
static constexpr int kDynamicSplits = 2;
/// Cycles to add up a vector's lanes, to add one term, and to go round a loop.
static constexpr double kLaneSumCycles = 8, kTermCycles = 0.5,
                        kLoopCycles = 0.25;
/// A window that takes no more cycles is unrolled.
static constexpr double kMaxUnrolledCycles = 100;

namespace {
/// One vector of a group: how far along the group it starts, and its lanes.
struct Piece {
  int64_t offset, count;
};

class LoopSchedule {
public:
  LoopSchedule(Emitter &emitter, Nest nest);
  void run(int splitsLeft);

private:
  using Leaf = function_ref<Carried(Carried)>;

  void emit(int splitsLeft);
  void chooseVectors();
  double cyclesPerPoint(std::optional<unsigned> loop);
  SmallVector<unsigned> ordered(SmallVector<unsigned> loops);
  SmallVector<Index> steps(ArrayRef<unsigned> loops) const;
  double typicalSteps(ArrayRef<unsigned> loops) const;
  bool reducesLanes() const { return along && nest.loops[*along].isReduction; }

  Carried walk(ArrayRef<unsigned> loops, ArrayRef<Span> spans, Carried carried,
               Leaf leaf);
  Carried walkVectors(Span groups, Carried carried, Leaf leaf);
  Point pointAt(const Stage &stage, Piece piece);
  void reduce(ArrayRef<Span> spans, const Stage &finish, bool isPartial);
  Carried accumulate(Carried sums);
  void prefetchRows();
  Carried foldLanes(const Carried &sums);

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  Nest nest;
  SmallVector<unsigned> outer, inner;
  /// The vectorized loop, the lanes of a vector, and the vectors of a group.
  std::optional<unsigned> along;
  int64_t lanes = 1, vectors = 1;
  double cyclesPerGroup = 1;

  SmallVector<Index> position;
  SmallVector<Piece> pieces = {{0, 1}};
};
} // namespace

LoopSchedule::LoopSchedule(Emitter &emitter, Nest simplified)
    : emitter(emitter), b(emitter.b), nest(std::move(simplified)),
      position(nest.loops.size()) {
  chooseVectors();
  outer = ordered(nest.parallelLoops());
  inner = ordered(nest.reductionLoops());
}

double LoopSchedule::cyclesPerPoint(std::optional<unsigned> loop) {
  int64_t extent =
      loop ? std::max<int64_t>(nest.loops[*loop].typicalExtent(), 1) : 1;
  int64_t count = std::min(lanes, extent);
  bool isReduction = loop && nest.loops[*loop].isReduction;
  Variation body(emitter, nest.body, loop);
  Variation finish(emitter, nest.finish, isReduction ? std::nullopt : loop);
  SmallVector<Value> terms, initials;
  for (const Accumulator &accumulator : nest.accumulators) {
    terms.push_back(accumulator.next);
    body.markSupplied(accumulator);
    if (accumulator.initial)
      initials.push_back(accumulator.initial);
    finish.markSupplied(accumulator);
  }
  double filled = static_cast<double>(extent) /
                  static_cast<double>(llvm::divideCeilSigned(extent, count));
  double perSum =
      isReduction ? finish.cycles(initials, 1) + kLaneSumCycles * terms.size()
                  : finish.cycles(initials, count) / filled;
  return (body.cycles(terms, count) + kTermCycles * terms.size() +
          kLoopCycles) /
             filled +
         perSum / std::max(nest.typicalPoints(nest.reductionLoops()), 1.0);
}

void LoopSchedule::chooseVectors() {
  // Floats set the width. Integers beside them are mostly labels and masks.
  auto widthFor = [&](bool floatsOnly) {
    int64_t width = 0;
    for (const Access *access : nest.accesses())
      if (access->storage && (!floatsOnly || isa<FloatType>(access->element)))
        width = std::max(width, emitter.target.lanes(access->element));
    return width;
  };
  lanes =
      std::max<int64_t>(widthFor(true) ? widthFor(true) : widthFor(false), 1);

  double best = std::numeric_limits<double>::infinity();
  for (auto [loop, candidate] : llvm::enumerate(nest.loops)) {
    if (nest.isSerial || candidate.extent.constant() == 0 ||
        (candidate.isReduction && !nest.isAssociative()))
      continue;
    if (double cycles = cyclesPerPoint(loop);
        cycles <= best && std::isfinite(cycles)) {
      best = cycles;
      along = loop;
    }
  }
  if (!along) {
    lanes = 1;
    cyclesPerGroup = cyclesPerPoint(std::nullopt);
    return;
  }

  // Several vectors hide an accumulator's latency and use whole cache lines,
  // but each is another copy of the body to compile.
  int64_t extent = nest.loops[*along].typicalExtent();
  lanes = std::min(lanes, extent);
  double cyclesPerVector = best * static_cast<double>(lanes);
  int64_t sums = std::ssize(nest.accumulators);
  int64_t most =
      std::clamp<int64_t>(std::min(static_cast<int64_t>(96 / cyclesPerVector),
                                   (emitter.target.vectorRegisters - 4) /
                                       std::max<int64_t>(sums, 1)),
                          1, 8);
  vectors = llvm::divideCeilSigned(extent, lanes);
  if (vectors > most || !nest.loops[*along].extent.constant())
    vectors = std::min<int64_t>(llvm::bit_floor<uint64_t>(most), sums ? 4 : 2);
  // What a group leaves over would run one element at a time.
  if (!nest.loops[*along].extent.constant() && !isMaskable(nest, *along))
    vectors = 1;
  cyclesPerGroup = cyclesPerVector * static_cast<double>(vectors);
}

/// Memory order, but with the vectorized loop innermost.
SmallVector<unsigned> LoopSchedule::ordered(SmallVector<unsigned> loops) {
  if (nest.isSerial || (!loops.empty() && nest.loops[loops[0]].isReduction &&
                        !nest.isAssociative()))
    return loops;
  nest.sortOutermostFirst(loops);
  if (auto *vectorized = llvm::find(loops, along); vectorized != loops.end())
    std::rotate(vectorized, vectorized + 1, loops.end());
  return loops;
}

/// The trip counts of `loops`, the vectorized one counting groups.
SmallVector<Index> LoopSchedule::steps(ArrayRef<unsigned> loops) const {
  return llvm::map_to_vector(loops, [&](unsigned loop) {
    return ceilDiv(nest.loops[loop].extent,
                   loop == along ? lanes * vectors : 1);
  });
}

double LoopSchedule::typicalSteps(ArrayRef<unsigned> loops) const {
  double count = 1;
  for (unsigned loop : loops)
    count *= static_cast<double>(llvm::divideCeilSigned(
        nest.loops[loop].typicalExtent(), loop == along ? lanes * vectors : 1));
  return count;
}

Carried LoopSchedule::walkVectors(Span groups, Carried carried, Leaf leaf) {
  int64_t width = lanes * vectors;
  Index extent = nest.loops[*along].extent;
  auto run = [&](Index start, int64_t size, Carried sums) {
    position[*along] = start;
    pieces.clear();
    for (int64_t offset = 0; offset < size; offset += lanes)
      pieces.push_back({offset, std::min(lanes, size - offset)});
    return leaf(std::move(sums));
  };
  Index whole = floorDiv(extent, width);
  Index rest = mod(extent, width);
  Index end = groups.begin + groups.size;
  if (rest.constant() != 0)
    groups.size = min(end, whole) - groups.begin;
  carried =
      emitLoop(b, groups, std::move(carried), [&](Index group, Carried sums) {
        return run(group * width, width, std::move(sums));
      });
  if (rest.constant() == 0)
    return carried;
  return emitBranch(b, end > whole, carried, [&](bool hasRest) {
    if (!hasRest)
      return carried;
    if (rest.constant())
      return run(whole * width, *rest.constant(), carried);
    if (lanes == 1 || !isMaskable(nest, *along))
      return emitLoop(
          b, {whole * width, rest}, carried,
          [&](Index at, Carried sums) { return run(at, 1, std::move(sums)); });
    return emitLoop(b, {whole * vectors, ceilDiv(rest, lanes)}, carried,
                    [&](Index vector, const Carried &sums) {
                      Index at = vector * lanes;
                      return emitMasked(b, extent - at, lanes, sums,
                                        [&] { return run(at, lanes, sums); });
                    });
  });
}

Carried LoopSchedule::walk(ArrayRef<unsigned> loops, ArrayRef<Span> spans,
                           Carried carried, Leaf leaf) {
  if (loops.empty())
    return leaf(std::move(carried));
  if (loops.front() == along)
    return walkVectors(spans.front(), std::move(carried), leaf);
  // A small window is not worth a loop.
  bool isWindow = nest.loops[loops.front()].isReduction &&
                  typicalSteps(loops) * cyclesPerGroup <= kMaxUnrolledCycles;
  return emitLoop(
      b, spans.front(), std::move(carried),
      [&](Index counter, Carried sums) {
        position[loops.front()] = counter;
        return walk(loops.drop_front(), spans.drop_front(), std::move(sums),
                    leaf);
      },
      isWindow ? 4 : 1);
}

Point LoopSchedule::pointAt(const Stage &stage, Piece piece) {
  SmallVector<Index> at = position;
  if (along)
    at[*along] = at[*along] + piece.offset;
  return {emitter, stage, at, {along, piece.count}};
}

/// Runs the body on each piece. `sums` has a run of accumulators for each.
Carried LoopSchedule::accumulate(Carried sums) {
  size_t count = nest.accumulators.size();
  for (auto [number, piece] : llvm::enumerate(pieces)) {
    Point point = pointAt(nest.body, piece);
    accumulateAt(point, nest.accumulators,
                 MutableArrayRef(sums).slice(number * count, count));
  }
  return sums;
}

/// A sum down a strip of columns takes a few lines of each row. No hardware
/// prefetcher looks far enough ahead of that.
void LoopSchedule::prefetchRows() {
  if (!along || reducesLanes() || inner.empty() ||
      typicalSteps(inner) < 4 * kRowsAhead)
    return;
  for (bool isWrite : {false, true})
    for (const auto &[value, access] :
         isWrite ? nest.body.writes : nest.body.reads) {
      if (!access.storage || access.distance(*along) != 1 ||
          access.distance(inner.back()) < 3 * lanes * vectors)
        continue;
      Index ahead =
          access.address(position) + kRowsAhead * access.strides[inner.back()];
      int64_t line = kCacheLineBytes / kernel::storedBytes(access.element);
      for (int64_t column = 0; column < lanes * std::ssize(pieces);
           column += line)
        memref::PrefetchOp::create(b, access.storage, (ahead + column).value(b),
                                   isWrite,
                                   /*localityHint=*/2, /*isDataCache=*/true);
    }
}

/// Reduces each accumulator's vectors to one scalar.
Carried LoopSchedule::foldLanes(const Carried &sums) {
  Carried totals;
  for (auto [first, accumulator] : llvm::enumerate(nest.accumulators)) {
    CombiningKind kind = accumulator.combiner.value_or(CombiningKind::ADD);
    Value total = sums[first];
    for (int64_t piece = 1; piece < vectors; ++piece)
      total = combine(b, kind, total,
                      sums[piece * nest.accumulators.size() + first]);
    totals.push_back(vector::ReductionOp::create(
        b, kind, total, arith::FastMathFlags::reassoc));
  }
  return totals;
}

/// Runs the reduction loops and `finish` at the current parallel position.
void LoopSchedule::reduce(ArrayRef<Span> spans, const Stage &finish,
                          bool isPartial) {
  if (reducesLanes())
    pieces.assign(vectors, {0, lanes});
  Carried sums;
  for (Piece piece : pieces) {
    Point point = pointAt(finish, piece);
    llvm::append_range(sums, startingSums(point, nest.accumulators));
  }
  sums = walk(inner, spans, sums, [&](Carried now) {
    prefetchRows();
    return accumulate(std::move(now));
  });
  for (unsigned loop : inner)
    position[loop] = 0;
  if (reducesLanes()) {
    sums = foldLanes(sums);
    pieces = {{0, 1}};
  }
  size_t count = nest.accumulators.size();
  for (auto [number, piece] : llvm::enumerate(pieces)) {
    Point point = pointAt(finish, piece);
    finishAt(point, nest.accumulators,
             ArrayRef(sums).slice(number * count, count), isPartial);
  }
}

void LoopSchedule::emit(int splitsLeft) {
  SmallVector<Index> innerSteps = steps(inner);
  bool isDynamic =
      llvm::any_of(innerSteps, [](Index n) { return !n.constant(); });
  bool isSplit =
      nest.isAssociative() &&
      (isDynamic ? splitsLeft > 0 : typicalSteps(inner) > 2 * kChunkSteps);
  Index stepsPerSum = 1;
  for (Index count : innerSteps)
    stepsPerSum = stepsPerSum * count;
  if (isSplit)
    stepsPerSum = min(stepsPerSum, kChunkSteps);
  Tiling chunks(innerSteps, Index(kChunkSteps));
  Tiling tiles(steps(outer),
               floorDiv(static_cast<int64_t>(kTaskCycles / cyclesPerGroup),
                        max(stepsPerSum, 1)));
  auto whole = [](Index extent) { return Span{0, extent}; };

  std::optional<Partials> partials;
  if (isSplit)
    partials.emplace(emitter, nest, outer, chunks.count());

  Index tileCount = nest.isSerial ? 1 : tiles.count();
  emitTasks(b, tileCount * (isSplit ? chunks.count() : 1), [&](Index task) {
    Index perChunk = tileCount.within(1, tileCount.upperBound());
    Index chunk = isSplit ? floorDiv(task, perChunk) : 0;
    Stage finish = partials ? partials->writing(chunk) : nest.finish;
    SmallVector<Span> innerSpans =
        isSplit ? chunks.tile(chunk) : llvm::map_to_vector(innerSteps, whole);
    SmallVector<Span> outerSpans =
        nest.isSerial ? llvm::map_to_vector(steps(outer), whole)
                      : tiles.tile(isSplit ? mod(task, perChunk) : task);
    walk(outer, outerSpans, {}, [&](const Carried &) {
      reduce(innerSpans, finish, isSplit);
      return Carried();
    });
  });

  if (partials)
    LoopSchedule(emitter, partials->combining()).run(splitsLeft - 1);
}

void LoopSchedule::run(int splitsLeft) {
  if (!along)
    return emit(splitsLeft);
  withContiguousOperands(emitter, nest, *along, [&] { emit(splitsLeft); });
}

void cpu::scheduleLoops(Emitter &emitter, Nest nest) {
  if (nest.writesNothing())
    return;
  nest.simplify();
  if (failed(scheduleTranspose(emitter, nest)))
    LoopSchedule(emitter, std::move(nest)).run(kDynamicSplits);
}
