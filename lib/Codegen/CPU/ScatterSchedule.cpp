//===- ScatterSchedule.cpp - Adds updates at given positions --------------===//
//
// Tasks divide the axes that the indices do not choose along. So no two write
// one element, and each element gets its updates in order.
//
// A row with many updates is *popular*. Its sum is compensated, in a slot of
// scratch memory that a first pass over the indices gives it.
//
//===----------------------------------------------------------------------===//

#include "Schedules.h"
#include "Tasks.h"
#include "nn/Codegen/Schedule/Accumulators.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numeric>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

/// The most elements of one row that a task takes.
static constexpr int64_t kMaxStrip = 256;
/// As many as other sums add one after another.
static constexpr int64_t kMostPlainUpdates = 256;
/// To add or to clear one vector.
static constexpr double kUpdateCycles = 2;
/// The guess at a dynamic number of updates or rows.
static constexpr int64_t kTypicalCount = 64;

namespace {
/// Scratch memory for indices.
class IndexTable {
public:
  IndexTable(Emitter &emitter, Index size)
      : b(emitter.b),
        access{emitter.scratch(b.getI64Type(), size), b.getI64Type(), 0, {}} {}

  Index get(Index at) const {
    return Index(b, b.createOrFold<arith::IndexCastOp>(
                        b.getIndexType(), load(b, access, at, 0, 1)));
  }
  void set(Index at, Index value) const {
    store(b, b.createOrFold<arith::IndexCastOp>(access.element, value.value(b)),
          access, at, 0);
  }

private:
  ImplicitLocOpBuilder &b;
  Access access;
};

/// Numbers the popular rows of each item.
struct PopularRows {
  PopularRows(Emitter &emitter, const Scatter &scatter);

  /// The most that an item can have.
  Index most;
  /// For each item, how many it has.
  IndexTable counts;
  /// For each row with an update, the count of its updates, or -1 - its slot.
  IndexTable rows;
  /// [batch, outer, most, inner].
  Access excess;
};
} // namespace

PopularRows::PopularRows(Emitter &emitter, const Scatter &scatter)
    : most(floorDiv(scatter.count, kMostPlainUpdates + 1)),
      counts(emitter, scatter.batch),
      rows(emitter, scatter.batch * scatter.extent),
      excess{
          emitter.scratch(scatter.result.element,
                          scatter.batch * scatter.outer * most * scatter.inner),
          scatter.result.element,
          0,
          {}} {
  ImplicitLocOpBuilder &b = emitter.b;
  Tiling items({scatter.batch}, max(floorDiv(static_cast<int64_t>(kTaskCycles),
                                             max(4 * scatter.count, 1)),
                                    1));
  emitTasks(b, items.count(), [&](Index task) {
    emitEach(b, items.tile(task).front(), [&](Index item) {
      auto rowOf = [&](Index update) {
        return item * scatter.extent + scatter.row(b, item, update);
      };
      emitEach(b, {0, scatter.count},
               [&](Index update) { rows.set(rowOf(update), 0); });
      counts.set(item, 0);
      emitEach(b, {0, scatter.count}, [&](Index update) {
        Index row = rowOf(update), seen = rows.get(row);
        emitEither(b, seen == kMostPlainUpdates, [&](bool becomesPopular) {
          if (!becomesPopular)
            return rows.set(row, (seen < 0).select(seen, seen + 1));
          Index slot = counts.get(item);
          rows.set(row, -1 - slot);
          counts.set(item, slot + 1);
        });
      });
    });
  });
}

void cpu::scheduleScatter(Emitter &emitter, const Scatter &scatter) {
  ImplicitLocOpBuilder &b = emitter.b;
  auto [updates, indices, result, batch, outer, count, extent, inner,
        accumulates, kind] = scatter;
  Type element = result.element;
  int64_t lanes =
      std::gcd(emitter.target.lanes(element), inner.constant().value_or(1));
  Type type = Lanes{{}, lanes}.typeOf(element);
  std::optional<PopularRows> popular;
  if (isa<FloatType>(element) && kind == vector::CombiningKind::ADD &&
      count.upperBound() > kMostPlainUpdates)
    popular.emplace(emitter, scatter);

  auto scatterStrip = [&](Index item, Index plane, Span vectors) {
    auto forEachColumn = [&](function_ref<void(Index column)> body) {
      emitEach(b, vectors, [&](Index vector) { body(vector * lanes); });
    };
    auto clear = [&](const Access &table, Span rows) {
      Value zero = neutral(b, kind, type);
      emitEach(b, rows, [&](Index row) {
        forEachColumn([&](Index column) {
          store(b, zero, table, row * inner + column, 1);
        });
      });
    };
    auto add = [&](Index update, Index row, std::optional<Index> slot) {
      forEachColumn([&](Index column) {
        Index to = (plane * extent + row) * inner + column;
        Value sum = load(b, result, to, 1, lanes);
        Value term = load(b, updates, (plane * count + update) * inner + column,
                          1, lanes);
        if (!slot)
          return store(b, combine(b, kind, sum, term), result, to, 1);
        Index beside = (plane * popular->most + *slot) * inner + column;
        CompensatedSum next = addCompensated(
            b, {sum, load(b, popular->excess, beside, 1, lanes)}, term);
        store(b, next.sum, result, to, 1);
        store(b, next.excess, popular->excess, beside, 1);
      });
    };

    if (!accumulates)
      clear(result, {plane * extent, extent});
    Index slots = popular ? popular->counts.get(item) : 0;
    emitEither(b, slots > 0, [&](bool hasPopularRows) {
      if (hasPopularRows)
        clear(popular->excess, {plane * popular->most, slots});
      emitEach(b, {0, count}, [&](Index update) {
        Index row = scatter.row(b, item, update);
        Index seen =
            hasPopularRows ? popular->rows.get(item * extent + row) : 0;
        emitEither(b, seen < 0, [&](bool isPopular) {
          add(update, row, isPopular ? std::optional(-1 - seen) : std::nullopt);
        });
      });
    });
  };

  Index vectors = floorDiv(inner, lanes);
  double perVector =
      kUpdateCycles *
      static_cast<double>(
          count.constant().value_or(kTypicalCount) +
          (accumulates ? 0 : extent.constant().value_or(kTypicalCount)));
  double strip =
      static_cast<double>(std::min(vectors.upperBound(), kMaxStrip / lanes));
  Tiling tiles({batch, outer, vectors},
               std::max(kTaskCycles / perVector, strip));
  emitTasks(b, tiles.count(), [&](Index task) {
    SmallVector<Span> spans = tiles.tile(task);
    emitLoops(b, ArrayRef(spans).drop_back(), {},
              [&](ArrayRef<Index> at, Carried none) {
                scatterStrip(at[0], at[0] * outer + at[1], spans[2]);
                return none;
              });
  });
}
