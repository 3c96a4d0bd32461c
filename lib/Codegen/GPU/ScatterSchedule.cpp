//===- ScatterSchedule.cpp - Adds updates at given positions --------------===//
//
// Every element of the result has one owner, a thread that adds the updates
// that are its own, in order. It finds them among sorted keys: an index times
// the count of indices, plus the update's place. `nn-plan-scatters` chooses who
// sorts.
//
//===----------------------------------------------------------------------===//

#include "Alignment.h"
#include "Schedules.h"
#include "Sorting.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Codegen/Schedule/Accumulators.h"
#include "nn/Codegen/Schedule/Loops.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <numeric>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::device;
using namespace mlir::nn::schedule;
using vector::CombiningKind;

/// So many consecutive updates of one row are first added up by themselves.
/// That shortens a popular row's time.
static constexpr int64_t kBatch = 64;
/// The planes that share one sort in a block, or one search in a thread.
static constexpr int64_t kMostPlanes = 8;

namespace {
/// The updates or the indices of a scatter, stored or computed. An element is
/// named by its item, its plane of that, its place, and its vector of columns.
class Operand {
public:
  /// `ends` are the axes at which the items, planes and places end.
  Operand(Emitter &emitter, Access stored, std::optional<Producer> producer,
          std::array<Index, 4> extents, std::array<unsigned, 3> ends);

  /// Where there is one column, has a vector hold several planes instead. They
  /// then share the search for their updates.
  void takePlanesTogether();
  int64_t getLanes() const { return lanes; }
  int64_t getPlanes() const { return planes; }
  /// The elements that `at` gives.
  int64_t getWidth() const { return lanes * planes; }

  Value at(std::array<Index, 4> element) const;

  /// Reads what computing any plane of a place takes alike, to pass on.
  SmallVector<Value> readForAllPlanes(Index item, Index place) const;
  Value inPlane(std::array<Index, 4> element, ArrayRef<Value> common) const;

private:
  SmallVector<Index> positionOf(std::array<Index, 4> element) const;

  Emitter &emitter;
  Access stored;
  std::optional<Producer> producer;
  std::array<Index, 4> extents;
  std::array<FlatLoops, 4> axes;
  int64_t lanes, planes = 1;
};

class ScatterSchedule {
public:
  ScatterSchedule(Grid &grid, KernelReader &reader, ScatterOpInterface op);

  void scanIndices();
  void sortInEachBlock();
  void followSortedKeys();

private:
  Index indexOf(Value integer) {
    return Index(b,
                 b.createOrFold<arith::IndexCastOp>(b.getIndexType(), integer))
        .within(0, std::numeric_limits<int64_t>::max());
  }
  Value keyOf(Index index, Type type) {
    return b.createOrFold<arith::IndexCastOp>(type, index.value(b));
  }
  Value zero() {
    return neutral(
        b, scatter.kind,
        Lanes{{}, updates.getWidth()}.typeOf(scatter.result.element));
  }
  Value addUp(Span span, Value sum, function_ref<Value(Index)> termAt);
  void forEachVector(
      Index rows,
      function_ref<void(Index item, Index plane, Index row, Index vector)>
          body);
  void setResult(Index item, Index plane, Index row, Index vector,
                 function_ref<Value(Value start)> addUpdates);

  Grid &grid;
  ImplicitLocOpBuilder &b;
  Scatter scatter;
  Operand updates, indices;
};
} // namespace

Operand::Operand(Emitter &emitter, Access stored,
                 std::optional<Producer> computed, std::array<Index, 4> extents,
                 std::array<unsigned, 3> ends)
    : emitter(emitter), stored(std::move(stored)),
      producer(std::move(computed)), extents(extents) {
  Type element = producer ? producer->value.getType() : this->stored.element;
  lanes = std::min(std::gcd(knownFactor(extents[3]), kMostLanes),
                   kVectorBytes / kernel::storedBytes(element));
  if (!producer)
    return;
  const Nest &nest = producer->nest;
  unsigned rank = nest.loops.size();
  if (lanes > 1)
    lanes = widestLanes(emitter, nest, rank - 1, producer->value,
                        std::gcd(knownFactor(nest.loops.back().extent), lanes));
  for (unsigned group = 0; group < 4; ++group)
    axes[group] = {nest,
                   llvm::to_vector(llvm::seq(group == 0 ? 0 : ends[group - 1],
                                             group == 3 ? rank : ends[group])),
                   group == 3 ? lanes : 1};
}

void Operand::takePlanesTogether() {
  if (int64_t count = extents[1].constant().value_or(1);
      extents[3].constant() == 1 && count > 1)
    planes = count <= kMostPlanes ? count : std::gcd(count, kMostPlanes);
}

SmallVector<Index> Operand::positionOf(std::array<Index, 4> element) const {
  SmallVector<Index> position(producer->nest.loops.size());
  for (auto [loops, step] : llvm::zip(axes, element))
    loops.place(step, position);
  return position;
}

SmallVector<Value> Operand::readForAllPlanes(Index item, Index place) const {
  if (!producer)
    return {};
  SmallVector<Index> position = positionOf({item, 0, place, 0});
  return llvm::map_to_vector(
      producer->nest.body.reads, [&](const Binding &read) {
        bool isCommon = read.access.storage &&
                        llvm::none_of(axes[1].getLoops(), [&](unsigned loop) {
                          return read.access.moves(loop);
                        });
        return isCommon ? load(emitter.b, read.access,
                               read.access.address(position), 0, 1)
                        : Value();
      });
}

Value Operand::at(std::array<Index, 4> element) const {
  if (planes == 1)
    return inPlane(element, {});
  auto [item, first, place, column] = element;
  SmallVector<Value> common = readForAllPlanes(item, place), elements;
  for (int64_t plane = 0; plane < planes; ++plane)
    elements.push_back(inPlane({item, first + plane, place, column}, common));
  return vector::FromElementsOp::create(
      emitter.b, VectorType::get(planes, elements[0].getType()), elements);
}

Value Operand::inPlane(std::array<Index, 4> element,
                       ArrayRef<Value> common) const {
  auto [item, plane, place, vector] = element;
  if (!producer)
    return load(emitter.b, stored,
                ((item * extents[1] + plane) * extents[2] + place) *
                        extents[3] +
                    vector * lanes,
                1, lanes);
  const Nest &nest = producer->nest;
  Point point(emitter, nest.body, positionOf(element),
              {nest.loops.size() - 1, lanes});
  for (auto [read, value] : llvm::zip(nest.body.reads, common))
    if (value)
      point.supply(read.value, value);
  return point.get(producer->value);
}

static std::array<unsigned, 3> endsOf(ScatterOpInterface op, bool ofUpdates) {
  unsigned items = op.getBatchDims();
  unsigned planes = ofUpdates ? op.getNormalizedAxis() : items;
  return {items, planes,
          planes + static_cast<unsigned>(op.getIndices().getType().getRank()) -
              items};
}

ScatterSchedule::ScatterSchedule(Grid &grid, KernelReader &reader,
                                 ScatterOpInterface op)
    : grid(grid), b(grid.b), scatter(reader.read(op)),
      updates(grid.emitter, scatter.updates,
              reader.readProducer(op.getUpdates()),
              {scatter.batch, scatter.outer, scatter.count, scatter.inner},
              endsOf(op, /*ofUpdates=*/true)),
      indices(grid.emitter, scatter.indices,
              reader.readProducer(op.getIndices()),
              {scatter.batch, 1, scatter.count, 1},
              endsOf(op, /*ofUpdates=*/false)) {}

Value ScatterSchedule::addUp(Span span, Value sum,
                             function_ref<Value(Index)> termAt) {
  Value none = arith::ConstantOp::create(b, b.getZeroAttr(sum.getType()));
  return emitLoop(b, span, {sum, none}, [&](Index i, Carried now) -> Carried {
    if (span.size.upperBound() <= kBatch ||
        scatter.kind != CombiningKind::ADD ||
        !isa<FloatType>(scatter.result.element))
      return {combine(b, scatter.kind, now[0], termAt(i)), none};
    auto [next, excess] = addCompensated(b, {now[0], now[1]}, termAt(i));
    return {next, excess};
  })[0];
}

/// Launches a thread for each vector of [batch, outer, rows, inner].
void ScatterSchedule::forEachVector(
    Index rows, function_ref<void(Index, Index, Index, Index)> body) {
  Index vectors = floorDiv(scatter.inner, updates.getLanes());
  Index groups = floorDiv(scatter.outer, updates.getPlanes());
  grid.launchThreads(scatter.batch * groups * rows * vectors, [&](Index rest) {
    auto take = [&](Index count) {
      return mod(std::exchange(rest, floorDiv(rest, nonzero(count))),
                 nonzero(count));
    };
    Index vector = take(vectors), row = take(rows),
          plane = take(groups) * updates.getPlanes();
    body(rest, plane, row, vector);
  });
}

void ScatterSchedule::setResult(Index item, Index plane, Index row,
                                Index vector,
                                function_ref<Value(Value)> addUpdates) {
  int64_t lanes = updates.getLanes();
  Index address =
      ((item * scatter.outer + plane) * scatter.extent + row) * scatter.inner +
      vector * lanes;
  Index stride = updates.getPlanes() > 1 ? scatter.extent : 1;
  Value start = scatter.accumulates ? load(b, scatter.result, address, stride,
                                           updates.getWidth())
                                    : zero();
  store(b, addUpdates(start), scatter.result, address, stride);
}

void ScatterSchedule::scanIndices() {
  auto addOwn = [&](Index item, Index plane, Index row, Index vector,
                    Carried start) {
    return emitLoop(
        b, {0, scatter.count}, start, [&](Index place, Carried sum) {
          return emitBranch(
              b, indexOf(indices.at({item, 0, place, 0})) == row, sum,
              [&](bool isOwn) {
                return isOwn ? Carried{combine(
                                   b, scatter.kind, sum[0],
                                   updates.at({item, plane, place, vector}))}
                             : sum;
              });
        })[0];
  };
  auto own = [&](Index item, Index plane, Index row, Index vector) {
    setResult(item, plane, row, vector, [&](Value start) {
      return addOwn(item, plane, row, vector, {start});
    });
  };
  if (!scatter.accumulates)
    return forEachVector(scatter.extent, own);
  // Rows without an update stay as they are, so the first update owns its row.
  forEachVector(scatter.count, [&](Index item, Index plane, Index place,
                                   Index vector) {
    Index row = indexOf(indices.at({item, 0, place, 0}));
    Carried first =
        emitLoop(b, {0, place}, {Condition(true).value(b)},
                 [&](Index earlier, Carried is) -> Carried {
                   return {(Condition(b, is[0]) &
                            (indexOf(indices.at({item, 0, earlier, 0})) != row))
                               .value(b)};
                 });
    grid.onlyIf({b, first[0]}, [&] { own(item, plane, row, vector); });
  });
}

void ScatterSchedule::sortInEachBlock() {
  int64_t count = *scatter.count.constant();
  auto padded = static_cast<int64_t>(
      llvm::bit_ceil<uint64_t>(std::max(count, kBlockThreads)));
  int64_t planes =
      std::clamp<int64_t>(scatter.outer.upperBound(), 1, kMostPlanes);
  Index groups = ceilDiv(scatter.outer, planes);
  Type i32 = b.getI32Type();
  grid.launch(scatter.batch * groups, [&](ThreadBlock &block) {
    Index item = floorDiv(block.number, nonzero(groups));
    Access keys = block.share(i32, padded);
    Access terms = block.share(scatter.result.element, padded);
    SmallVector<std::pair<Index, SmallVector<Value>>> own;
    for (int64_t first = 0; first < padded; first += kBlockThreads) {
      Index slot = first + block.thread,
            key = std::numeric_limits<int32_t>::max();
      if (first < count) {
        Index place = min(slot, count - 1);
        key = (slot < count)
                  .select(indexOf(indices.at({item, 0, place, 0})) * count +
                              place,
                          key);
        own.emplace_back(slot, updates.readForAllPlanes(item, place));
      }
      store(b, keyOf(key, i32), keys, slot, 0);
    }
    sortInBlock(grid, block, keys, padded, padded);

    Index begin = mod(block.number, nonzero(groups)) * planes;
    emitLoop(
        b, {begin, min(planes, scatter.outer - begin)}, {},
        [&](Index plane, Carried none) {
          for (const auto &[slot, common] : own)
            store(
                b,
                updates.inPlane({item, plane, min(slot, count - 1), 0}, common),
                terms, slot, 0);
          block.barrier();
          emitLoop(
              b, {0, ceilDiv(scatter.extent - block.thread, kBlockThreads)}, {},
              [&](Index round, Carried nothing) {
                Index row = round * kBlockThreads + block.thread;
                Index from =
                    countLess(b, keys, 0, count, keyOf(row * count, i32));
                Index to =
                    countLess(b, keys, 0, count, keyOf((row + 1) * count, i32));
                setResult(item, plane, row, 0, [&](Value start) {
                  return addUp({from, to - from}, start, [&](Index i) {
                    return load(b, terms,
                                indexOf(load(b, keys, i, 0, 1)) - row * count,
                                0, 1);
                  });
                });
                return nothing;
              });
          block.barrier();
          return none;
        });
  });
}

void ScatterSchedule::followSortedKeys() {
  updates.takePlanesTogether();
  auto [stored, keys, result, batch, outer, count, extent, inner, accumulates,
        kind] = scatter;
  int64_t lanes = updates.getLanes();
  Type element = result.element;
  auto keyAt = [&](Index item, Index i) {
    return indexOf(indices.at({item, 0, i, 0}));
  };
  auto addUpdates = [&](Index item, Index plane, Index row, Index vector,
                        Span span, Value sum) {
    return addUp(span, sum, [&](Index i) {
      Index place =
          (keyAt(item, i) - row * count).within(0, count.upperBound());
      return updates.at({item, plane, place, vector});
    });
  };

  Type startType =
      count.upperBound() <= INT32_MAX ? b.getI32Type() : b.getI64Type();
  Access starts{
      grid.emitter.scratch(startType, batch * (extent + 1)), startType, 0, {}};
  grid.launchThreads(batch * (extent + 1), [&](Index thread) {
    Index item = floorDiv(thread, nonzero(extent + 1));
    Value least = keyOf(mod(thread, nonzero(extent + 1)) * count, keys.element);
    store(b, keyOf(countLess(b, keys, item * count, count, least), startType),
          starts, thread, 0);
  });

  Index batches =
      count.upperBound() <= 4 * kBatch ? 0 : floorDiv(count, kBatch);
  Access sums{{}, element, 0, {}};
  Index sumStride = updates.getPlanes() > 1 ? batches : 1;
  auto addressOfSum = [&](Index item, Index plane, Index number, Index vector) {
    return ((item * outer + plane) * batches + number) * inner + vector * lanes;
  };
  if (batches.constant() != 0) {
    sums.storage =
        grid.emitter.scratch(element, batch * outer * batches * inner);
    forEachVector(batches, [&](Index item, Index plane, Index number,
                               Index vector) {
      Index row = floorDiv(keyAt(item, number * kBatch), nonzero(count));
      grid.onlyIf(
          keyAt(item, (number + 1) * kBatch - 1) < (row + 1) * count, [&] {
            store(b,
                  addUpdates(item, plane, row, vector,
                             {number * kBatch, kBatch}, zero()),
                  sums, addressOfSum(item, plane, number, vector), sumStride);
          });
    });
  }

  forEachVector(extent, [&](Index item, Index plane, Index row, Index vector) {
    Index from = indexOf(load(b, starts, item * (extent + 1) + row, 0, 1));
    Index to = indexOf(load(b, starts, item * (extent + 1) + row + 1, 0, 1));
    grid.onlyIf(accumulates ? from < to : true, [&] {
      setResult(item, plane, row, vector, [&](Value sum) {
        if (!sums.storage)
          return addUpdates(item, plane, row, vector, {from, to - from}, sum);
        Index first = ceilDiv(from, kBatch);
        Index whole = max(floorDiv(to, kBatch) - first, 0);
        // One loop goes round the whole batches, which keeps its code small.
        sum = addUp({from, to - from - whole * kBatch}, sum, [&](Index i) {
          Index next = (i < first * kBatch).select(i, i + whole * kBatch);
          Index place =
              (keyAt(item, next) - row * count).within(0, count.upperBound());
          return updates.at({item, plane, place, vector});
        });
        return addUp({first, whole}, sum, [&](Index number) {
          return load(b, sums, addressOfSum(item, plane, number, vector),
                      sumStride, updates.getWidth());
        });
      });
    });
  });
}

static void scatterAtomically(Grid &grid, const Scatter &scatter) {
  ImplicitLocOpBuilder &b = grid.b;
  auto [updates, indices, result, batch, outer, count, extent, inner,
        accumulates, kind] = scatter;
  if (!accumulates)
    grid.launchThreads(batch * outer * extent * inner, [&](Index element) {
      store(b, neutral(b, CombiningKind::ADD, result.element), result, element,
            0);
    });
  grid.launchThreads(batch * outer * count * inner, [&](Index element) {
    Index line = floorDiv(element, nonzero(inner));
    Index plane = floorDiv(line, nonzero(count));
    Index row = scatter.row(b, floorDiv(plane, nonzero(outer)),
                            mod(line, nonzero(count)));
    Index address =
        (plane * extent + row) * inner + mod(element, nonzero(inner));
    Value term = load(b, updates, element, 0, 1);
    memref::AtomicRMWOp::create(b, arith::AtomicRMWKind::addf, term,
                                result.storage, address.value(b));
  });
}

void device::scheduleScatter(Grid &grid, KernelReader &reader,
                             ScatterOpInterface op, bool useAtomics) {
  if (useAtomics && isa<ScatterAddOp>(op) &&
      isa<Float32Type, Float64Type>(op.getType().getElementType()))
    return scatterAtomically(grid, reader.read(op));
  ScatterSchedule schedule(grid, reader, op);
  if (op->hasAttr(kSorted))
    return schedule.followSortedKeys();
  if (op->hasAttr(kFusesOperands))
    return schedule.sortInEachBlock();
  schedule.scanIndices();
}
