//===- SegmentSchedule.cpp - Scatters by sorted keys ----------------------===//
//
// With the indices sorted, the updates of a row are a segment of the keys. A
// task takes a range of rows, and sums each in registers. It computes the
// updates as it goes, so the messages of a graph are never stored.
//
//===----------------------------------------------------------------------===//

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

static constexpr int64_t kKeysPerRow = int64_t(1) << 32;
/// A longer segment is summed in blocks, whose totals are compensated.
static constexpr int64_t kBlockUpdates = 256;
static constexpr int64_t kVectorsAtOnce = 4;
/// The updates come in no order that the processor could foresee.
static constexpr int64_t kPrefetchDistance = 32;

namespace {
class SegmentSchedule {
public:
  SegmentSchedule(Emitter &emitter, KernelReader &reader,
                  ScatterOpInterface op);
  void emit();

private:
  /// One row of the result, or of a line of it, and its segment of the keys.
  struct Row {
    Index item, plane, line, address;
    Span segment;
  };

  Index keyAt(Index at) const {
    return Index(b, b.createOrFold<arith::IndexCastOp>(
                        b.getIndexType(), load(b, scatter.indices, at, 0, 1)))
        .within(0, INT64_MAX);
  }
  SmallVector<Index> positionOf(const Row &row, Index key, Index column) const;
  void prefetch(const Row &row, Index at, Index column, int64_t width) const;
  Carried combineUpdates(const Row &row, Span span, Index column,
                         ArrayRef<int64_t> pieces) const;
  void emitColumns(const Row &row, Index column, int64_t width,
                   int64_t most) const;
  void emitRow(const Row &row) const;

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  Scatter scatter;
  /// A stored operand is read as one whose loops are the four groups.
  Producer updates;
  /// Where the loops over the items, planes, places and lines end. The one loop
  /// after those is over the columns.
  std::array<size_t, 4> ends = {1, 2, 3, 3};
  Index columns, lines = 1;
  int64_t lanes;
  bool isStored;
};
} // namespace

SegmentSchedule::SegmentSchedule(Emitter &emitter, KernelReader &reader,
                                 ScatterOpInterface op)
    : emitter(emitter), b(emitter.b), scatter(reader.read(op)),
      lanes(emitter.target.lanes(scatter.result.element)),
      isStored(scatter.updates.storage) {
  if (std::optional<Producer> producer = reader.readProducer(op.getUpdates())) {
    updates = *producer;
    size_t items = op.getBatchDims(), planes = op.getNormalizedAxis();
    ends = {items, planes, planes + op.getIndices().getType().getRank() - items,
            updates.nest.loops.size() - 1};
    for (const Loop &loop :
         ArrayRef(updates.nest.loops).slice(ends[2], ends[3] - ends[2]))
      lines = lines * loop.extent;
  } else {
    Access stored = scatter.updates;
    stored.strides = {scatter.outer * scatter.count * scatter.inner,
                      scatter.count * scatter.inner, scatter.inner, 1};
    updates.value = op.getUpdates();
    updates.nest.loops = {
        {scatter.batch}, {scatter.outer}, {scatter.count}, {scatter.inner}};
    updates.nest.body.reads = {{updates.value, stored}};
  }
  columns = updates.nest.loops.back().extent;
  if (!isStored && !std::isfinite(Variation(emitter, updates.nest.body, ends[3])
                                      .cycles(updates.value, lanes)))
    lanes = 1;
}

SmallVector<Index> SegmentSchedule::positionOf(const Row &row, Index key,
                                               Index column) const {
  SmallVector<Index> position(updates.nest.loops.size());
  position.back() = column;
  size_t begin = 0;
  for (auto [end, flat] :
       llvm::zip_equal(ends, std::array{row.item, row.plane,
                                        mod(key, kKeysPerRow), row.line})) {
    Index rest = flat;
    for (size_t loop = end; loop-- > begin;) {
      Index extent = max(updates.nest.loops[loop].extent, 1);
      position[loop] = loop == begin ? rest : mod(rest, extent);
      rest = loop == begin ? rest : floorDiv(rest, extent);
    }
    begin = end;
  }
  return position;
}

void SegmentSchedule::prefetch(const Row &row, Index at, Index column,
                               int64_t width) const {
  Index ahead = min(at + kPrefetchDistance, (row.item + 1) * scatter.count - 1);
  SmallVector<Index> position = positionOf(row, keyAt(ahead), column);
  for (const Binding &read : updates.nest.body.reads) {
    const Access &from = read.access;
    if (!from.storage ||
        llvm::none_of(llvm::seq<unsigned>(ends[1], ends[2]),
                      [&](unsigned loop) { return from.moves(loop); }))
      continue;
    int64_t step = kCacheLineBytes / kernel::storedBytes(from.element);
    for (int64_t offset = 0;
         offset < (from.strides.back().constant() == 1 ? width : 1);
         offset += step)
      memref::PrefetchOp::create(
          b, from.storage, (from.address(position) + offset).value(b),
          /*isWrite=*/false, /*localityHint=*/3, /*isDataCache=*/true);
  }
}

/// Returns a total for each of `pieces`, which are the lanes of adjacent
/// vectors.
Carried SegmentSchedule::combineUpdates(const Row &row, Span span, Index column,
                                        ArrayRef<int64_t> pieces) const {
  Carried start = llvm::map_to_vector(pieces, [&](int64_t count) {
    return neutral(b, scatter.kind,
                   Lanes{{}, count}.typeOf(scatter.result.element));
  });
  return emitLoop(b, span, start, [&](Index at, Carried totals) {
    prefetch(row, at, column, llvm::sum_of(pieces));
    SmallVector<Index> position = positionOf(row, keyAt(at), column);
    for (auto [total, count] : llvm::zip_equal(totals, pieces)) {
      total = combine(
          b, scatter.kind, total,
          isStored
              ? load(b, scatter.updates,
                     updates.nest.body.reads.front().access.address(position),
                     1, count)
              : Point(emitter, updates.nest.body, position, {ends[3], count})
                    .get(updates.value));
      position.back() = position.back() + count;
    }
    return totals;
  });
}

void SegmentSchedule::emitColumns(const Row &row, Index column, int64_t width,
                                  int64_t most) const {
  SmallVector<int64_t> pieces;
  for (int64_t offset = 0; offset < width; offset += most)
    pieces.push_back(std::min(most, width - offset));
  Carried totals;
  if (scatter.kind != vector::CombiningKind::ADD ||
      !isa<FloatType>(scatter.result.element)) {
    totals = combineUpdates(row, row.segment, column, pieces);
  } else {
    for (int64_t count : llvm::concat<int64_t>(pieces, pieces))
      totals.push_back(neutral(
          b, scatter.kind, Lanes{{}, count}.typeOf(scatter.result.element)));
    Span segment = row.segment;
    totals = emitLoop(b, {0, ceilDiv(segment.size, kBlockUpdates)}, totals,
                      [&](Index block, Carried sums) {
                        Index done = block * kBlockUpdates;
                        for (auto [i, term] : llvm::enumerate(combineUpdates(
                                 row,
                                 {segment.begin + done,
                                  min(segment.size - done, kBlockUpdates)},
                                 column, pieces))) {
                          CompensatedSum next = addCompensated(
                              b, {sums[i], sums[pieces.size() + i]}, term);
                          sums[i] = next.sum;
                          sums[pieces.size() + i] = next.excess;
                        }
                        return sums;
                      });
  }
  for (size_t i = 0; i < pieces.size(); ++i)
    store(b, totals[i], scatter.result,
          row.address + column + static_cast<int64_t>(i) * most, 1);
}

void SegmentSchedule::emitRow(const Row &row) const {
  Index column = 0;
  for (int64_t width : {lanes * kVectorsAtOnce, lanes, int64_t(1)}) {
    Index rest = columns - column;
    if (std::optional<int64_t> known = rest.constant();
        known && *known < lanes * kVectorsAtOnce)
      return *known == 0 ? void() : emitColumns(row, column, *known, lanes);
    emitEach(b, {0, floorDiv(rest, width)}, [&](Index step) {
      emitColumns(row, column + step * width, width, lanes);
    });
    column = column + floorDiv(rest, width) * width;
  }
}

void SegmentSchedule::emit() {
  // An update takes about a cycle for each vector, and more to find.
  Index cyclesPerRow = (ceilDiv(scatter.count, max(scatter.extent, 1)) + 1) *
                       (2 * ceilDiv(scatter.inner, lanes) + 8);
  Tiling tiles({scatter.batch, scatter.outer, scatter.extent},
               floorDiv(static_cast<int64_t>(4 * kTaskCycles), cyclesPerRow));
  emitTasks(b, tiles.count(), [&](Index task) {
    SmallVector<Span> spans = tiles.tile(task);
    emitLoops(
        b, ArrayRef(spans).drop_back(), {},
        [&](ArrayRef<Index> at, Carried none) {
          auto findRow = [&](Index row, Span within) {
            return emitPartitionPoint(b, within, [&](Index i) {
              return keyAt(i) < row * kKeysPerRow;
            });
          };
          Span all{at[0] * scatter.count, scatter.count}, rows = spans.back();
          Index end = findRow(rows.begin + rows.size, all);
          emitLoop(
              b, rows, {findRow(rows.begin, all).value(b)},
              [&](Index row, Carried state) -> Carried {
                Index begin(b, state[0]),
                    next = findRow(row + 1, {begin, end - begin});
                Index address =
                    ((at[0] * scatter.outer + at[1]) * scatter.extent + row) *
                    scatter.inner;
                emitEach(b, {0, lines}, [&](Index line) {
                  emitRow({at[0],
                           at[1],
                           line,
                           address + line * columns,
                           {begin, (next - begin).within(0, kKeysPerRow)}});
                });
                return {next.value(b)};
              });
          return none;
        });
  });
}

void cpu::scheduleSegments(Emitter &emitter, KernelReader &reader,
                           ScatterOpInterface op) {
  SegmentSchedule(emitter, reader, op).emit();
}
