//===- ContractionSchedule.cpp - Matrix products and convolutions ---------===//
//
// Any contraction is a batch of matrix products once its loops are flattened
// into four kinds: those of one operand (rows), of the other (columns), of both
// (batch), and the reduced ones. A convolution's windows are then only a matter
// of addresses, and nothing is unrolled into memory.
//
// A block takes a tile of the product. It copies a slab of each operand to
// shared memory, fetches the next slab into registers, and meanwhile each
// thread multiplies out its own small tile. Few tiles or long sums split the
// sum.
//
//===----------------------------------------------------------------------===//

#include "Alignment.h"
#include "Schedules.h"

#include "nn/Codegen/Schedule/Accumulators.h"
#include "nn/Codegen/Schedule/Loops.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::device;
using namespace mlir::nn::schedule;

/// The longest sum that one register takes, and the shortest worth splitting
/// off.
static constexpr int64_t kMostTerms = 4096;
static constexpr int64_t kFewestTerms = 256;
static constexpr int64_t kMaxTileSide = 256;
/// Instructions to copy one element into shared memory.
static constexpr double kCopyInstructions = 16;
/// With more bytes in one step of both slabs, a slab is half as deep.
static constexpr int64_t kMaxStepBytes = 768;

namespace {
/// One side of a block's tile.
struct Side {
  Access operand;
  FlatLoops loops;
  int64_t size = 1, perThread = 1;

  int64_t threads() const { return size / perThread; }
  /// A thread's elements come in runs that are one vector of shared memory.
  int64_t run() const {
    return std::min(perThread,
                    kVectorBytes / kernel::storedBytes(operand.element));
  }
  /// Where element `i` of thread `thread` lies in the tile.
  Index place(Index thread, Index i) const {
    return (floorDiv(i, run()) * threads() + thread) * run() + mod(i, run());
  }
  /// Padded so that a warp's copies spread over the banks.
  int64_t pitch() const { return size + 4; }
  Index tiles() const { return ceilDiv(loops.size(), size); }
};

/// The part that one thread plays in copying an operand's slabs.
struct Copier {
  Access shared;
  /// For each of its elements: the step in the slab, and both addresses.
  SmallVector<Index> step, from, to;
};

class TiledContraction {
public:
  TiledContraction(Grid &grid, const Nest &nest)
      : grid(grid), b(grid.b), nest(nest) {}

  LogicalResult plan();
  void emit();

private:
  void chooseTile();
  Copier copierFor(ThreadBlock &block, const Side &side, Index item,
                   Index tile);
  Carried fetch(const Side &side, const Copier &copier, Index first, Index end);
  void multiplySlab(ThreadBlock &block, const Copier &left, const Copier &right,
                    Carried &sums);
  Carried multiply(ThreadBlock &block, Index item, Index rowTile,
                   Index columnTile, Span span);
  void drain(ThreadBlock &block, SmallVector<Index> position, Index rowTile,
             Index columnTile, const Carried &sums, const Stage &finish,
             bool isPartial);

  Grid &grid;
  ImplicitLocOpBuilder &b;
  const Nest &nest;
  Side rows, columns;
  FlatLoops batch, reduced;
  /// The reduction steps in a slab.
  int64_t depth = 16;
};
} // namespace

LogicalResult TiledContraction::plan() {
  SmallVector<unsigned> summed = nest.reductionLoops();
  if (summed.empty() || nest.typicalPoints(summed) == 0 ||
      nest.finish.writes.empty())
    return failure();
  rows.operand = nest.body.reads[0].access;
  columns.operand = nest.body.reads[1].access;
  // Neighbouring threads take neighbouring columns, so those should be what the
  // result is contiguous along.
  const Access &result = nest.finish.writes.front().access;
  SmallVector<unsigned> parallel = nest.parallelLoops();
  result.sortOutermostFirst(parallel);
  if (!parallel.empty() && rows.operand.moves(parallel.back()))
    std::swap(rows, columns);

  SmallVector<unsigned> rowLoops, columnLoops, batchLoops;
  for (unsigned loop : parallel) {
    if (rows.operand.moves(loop) == columns.operand.moves(loop))
      batchLoops.push_back(loop);
    else
      (rows.operand.moves(loop) ? rowLoops : columnLoops).push_back(loop);
  }
  if (rowLoops.empty() || columnLoops.empty())
    return failure();
  rows.operand.sortOutermostFirst(rowLoops);
  columns.operand.sortOutermostFirst(columnLoops);
  rows.loops = {nest, rowLoops};
  columns.loops = {nest, columnLoops};
  batch = {nest, batchLoops};
  // The larger operand decides which way the sum walks.
  (rows.loops.typicalSize() >= columns.loops.typicalSize() ? rows : columns)
      .operand.sortOutermostFirst(summed);
  reduced = {nest, summed};
  chooseTile();
  return success();
}

void TiledContraction::chooseTile() {
  int64_t bytes = kernel::storedBytes(rows.operand.element);
  // The sums take at most 64 of a thread's 32-bit registers.
  int64_t mostSums = bytes == 4 ? 64 : 16;
  double best = std::numeric_limits<double>::infinity();
  for (int64_t threads : {2, 4, 8, 16, 32, 64, 128}) {
    for (int64_t height : {1, 2, 4, 8}) {
      for (int64_t width : {1, 2, 4, 8}) {
        int64_t tall = kBlockThreads / threads * height;
        int64_t wide = threads * width;
        if (height * width > mostSums || std::max(tall, wide) > kMaxTileSide)
          continue;
        double blocks =
            static_cast<double>(batch.typicalSize()) *
            static_cast<double>(
                llvm::divideCeilSigned(rows.loops.typicalSize(), tall)) *
            static_cast<double>(
                llvm::divideCeilSigned(columns.loops.typicalSize(), wide));
        double splits = std::max(
            static_cast<double>(reduced.typicalSize()) / kFewestTerms, 1.0);
        // A thread's instructions for one step: products, loads from shared
        // memory, and its part in copying the slab.
        double perStep = static_cast<double>(height * width + height + width) +
                         kCopyInstructions * static_cast<double>(tall + wide) /
                             kBlockThreads;
        double time = perStep * std::max(blocks, kWantedBlocks / 2.0 / splits);
        if (time >= best)
          continue;
        best = time;
        std::tie(rows.size, rows.perThread) = std::pair(tall, height);
        std::tie(columns.size, columns.perThread) = std::pair(wide, width);
      }
    }
  }
  // The next slab waits in registers too.
  if ((rows.size + columns.size) * bytes > kMaxStepBytes)
    depth /= 2;
  grid.emitter.explanation = llvm::formatv(
      "runs in tiles of {0} x {1} for a block and {2} x {3} for a thread, "
      "which take the fewest instructions while they fill the device",
      rows.size, columns.size, rows.perThread, columns.perThread);
}

Copier TiledContraction::copierFor(ThreadBlock &block, const Side &side,
                                   Index item, Index tile) {
  Copier copier{
      block.share(side.operand.element, depth * side.pitch()), {}, {}, {}};
  bool isAlongSum = side.operand.distance(reduced.getLoops().back()) <
                    side.operand.distance(side.loops.getLoops().back());
  Index base = side.operand.offset + batch.offsetIn(side.operand, item);
  int64_t fast = isAlongSum ? depth : side.size;
  for (int64_t first = 0; first < side.size * depth; first += kBlockThreads) {
    Index inner = mod(block.thread, fast);
    Index outer = floorDiv(block.thread, fast) + first / fast;
    Index across = isAlongSum ? outer : inner;
    copier.step.push_back(isAlongSum ? inner : outer);
    // Past the edge it copies the last row again; those sums are not stored.
    Index row = min(tile * side.size + across, side.loops.size() - 1)
                    .within(0, side.loops.size().upperBound());
    copier.from.push_back(base + side.loops.offsetIn(side.operand, row));
    copier.to.push_back(copier.step.back() * side.pitch() + across);
  }
  return copier;
}

/// A thread's elements of the slab that starts at `first`; zeros from `end` on.
Carried TiledContraction::fetch(const Side &side, const Copier &copier,
                                Index first, Index end) {
  Carried zero = {
      arith::ConstantOp::create(b, b.getZeroAttr(side.operand.element))};
  Carried elements;
  for (auto [step, from] : llvm::zip(copier.step, copier.from)) {
    Index term = first + step;
    elements.append(
        emitBranch(b, term < end, zero, [&](bool isInside) -> Carried {
          if (!isInside)
            return zero;
          return {load(b, side.operand,
                       from + reduced.offsetIn(side.operand, term), 0, 1)};
        }));
  }
  return elements;
}

/// `sums` has a thread's rows one after another, each as runs of columns.
void TiledContraction::multiplySlab(ThreadBlock &block, const Copier &left,
                                    const Copier &right, Carried &sums) {
  sums = emitLoop(b, {0, depth}, sums, [&](Index step, Carried now) {
    auto runsOf = [&](const Side &side, const Copier &copier, Index thread) {
      SmallVector<Value> runs;
      for (int64_t i = 0; i < side.perThread; i += side.run())
        runs.push_back(load(b, copier.shared,
                            step * side.pitch() + side.place(thread, i), 1,
                            side.run()));
      return runs;
    };
    SmallVector<Value> rowRuns =
        runsOf(rows, left, floorDiv(block.thread, columns.threads()));
    SmallVector<Value> columnRuns =
        runsOf(columns, right, mod(block.thread, columns.threads()));
    Value *sum = now.begin();
    for (int64_t row = 0; row < rows.perThread; ++row) {
      Value factor = rowRuns[row / rows.run()];
      if (rows.run() > 1)
        factor = vector::ExtractOp::create(b, factor, row % rows.run());
      if (columns.run() > 1)
        factor = vector::BroadcastOp::create(b, sum->getType(), factor);
      for (Value run : columnRuns) {
        *sum = multiplyAdd(grid.emitter, factor, run, *sum);
        ++sum;
      }
    }
    return now;
  });
}

Carried TiledContraction::multiply(ThreadBlock &block, Index item,
                                   Index rowTile, Index columnTile, Span span) {
  Copier left = copierFor(block, rows, item, rowTile);
  Copier right = copierFor(block, columns, item, columnTile);
  Index end = span.begin + span.size;
  auto fetchBoth = [&](Index first) {
    Carried elements = fetch(rows, left, first, end);
    elements.append(fetch(columns, right, first, end));
    return elements;
  };
  size_t count = rows.perThread * columns.perThread / columns.run();
  Type type = Lanes{{}, columns.run()}.typeOf(rows.operand.element);
  Carried state(count, arith::ConstantOp::create(b, b.getZeroAttr(type)));
  state.append(fetchBoth(span.begin));

  state = emitLoop(b, {0, ceilDiv(span.size, depth)}, state,
                   [&](Index slab, Carried now) {
                     const Value *fetched = now.begin() + count;
                     for (const auto &[side, copier] :
                          {std::tie(rows, left), std::tie(columns, right)})
                       for (Index to : copier.to)
                         grid.onlyIf(side.size * depth >= kBlockThreads
                                         ? true
                                         : block.thread < side.size * depth,
                                     [&, element = *fetched++] {
                                       store(b, element, copier.shared, to, 0);
                                     });
                     block.barrier();
                     Carried next = fetchBoth(span.begin + (slab + 1) * depth);
                     now.truncate(count);
                     multiplySlab(block, left, right, now);
                     block.barrier();
                     now.append(next);
                     return now;
                   });
  state.truncate(count);
  return state;
}

void TiledContraction::drain(ThreadBlock &block, SmallVector<Index> position,
                             Index rowTile, Index columnTile,
                             const Carried &sums, const Stage &finish,
                             bool isPartial) {
  unsigned along = columns.loops.getLoops().back();
  Variation variation(grid.emitter, finish, along);
  variation.markSupplied(nest.accumulators.front());
  bool isWhole = knownFactor(nest.loops[along].extent) >= columns.run() &&
                 std::isfinite(variation.cycles({}, columns.run()));
  int64_t lanes = isWhole ? columns.run() : 1;

  // Registers cannot be indexed, so each round takes the first row and moves
  // the rest up. That way the epilogue is compiled for one row only.
  emitLoop(b, {0, rows.perThread}, sums, [&](Index i, Carried now) {
    Index row = rowTile * rows.size +
                rows.place(floorDiv(block.thread, columns.threads()), i);
    rows.loops.place(row, position);
    for (int64_t j = 0; j < columns.perThread; j += lanes) {
      Index column = columnTile * columns.size +
                     columns.place(mod(block.thread, columns.threads()), j);
      grid.onlyIf(
          (row < rows.loops.size()) & (column < columns.loops.size()), [&] {
            Value sum = now[j / columns.run()];
            if (lanes != columns.run())
              sum = vector::ExtractOp::create(b, sum, j % columns.run());
            FlatLoops(nest, columns.loops.getLoops(), lanes)
                .place(floorDiv(column, lanes), position);
            Point point(grid.emitter, finish, position, {along, lanes});
            finishAt(point, nest.accumulators, sum, isPartial);
          });
    }
    std::rotate(now.begin(), now.begin() + columns.perThread / columns.run(),
                now.end());
    return now;
  });
}

void TiledContraction::emit() {
  Index tiles = batch.size() * rows.tiles() * columns.tiles();
  int64_t wanted = std::max<int64_t>(
      kWantedBlocks / tiles.constant().value_or(kWantedBlocks), 1);
  int64_t length =
      reduced.size().constant().value_or(std::numeric_limits<int32_t>::max());
  auto chunk = static_cast<int64_t>(
      llvm::alignTo(std::clamp(llvm::divideCeilSigned(length, wanted),
                               kFewestTerms, kMostTerms),
                    depth));
  bool isSplit = length >= 2 * chunk || length > kMostTerms;
  Index chunks = isSplit ? ceilDiv(reduced.size(), chunk) : 1;
  std::optional<Partials> partials;
  if (isSplit)
    partials.emplace(
        grid.emitter, nest,
        llvm::to_vector_of<unsigned>(llvm::concat<const unsigned>(
            batch.getLoops(), rows.loops.getLoops(), columns.loops.getLoops())),
        chunks);

  grid.launch(tiles * chunks, [&](ThreadBlock &block) {
    Index rest = block.number;
    auto take = [&](Index count) {
      return mod(std::exchange(rest, floorDiv(rest, nonzero(count))),
                 nonzero(count));
    };
    Index columnTile = take(columns.tiles());
    Index rowTile = take(rows.tiles());
    Index item = take(batch.size());
    Index begin = isSplit ? rest * chunk : 0;
    Carried sums = multiply(
        block, item, rowTile, columnTile,
        {begin, isSplit ? min(chunk, reduced.size() - begin) : reduced.size()});
    SmallVector<Index> position(nest.loops.size());
    batch.place(item, position);
    drain(block, position, rowTile, columnTile, sums,
          partials ? partials->writing(rest) : nest.finish, isSplit);
  });
  if (partials)
    scheduleLoops(grid, partials->combining());
}

LogicalResult device::scheduleContraction(Grid &grid, Nest nest) {
  TiledContraction contraction(grid, nest);
  if (failed(contraction.plan()))
    return failure();
  contraction.emit();
  return success();
}
