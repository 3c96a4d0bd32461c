//===- TiledContraction.cpp - Runs a contraction by its plan --------------===//

#include "TiledContraction.h"

#include "Invariants.h"
#include "Masking.h"
#include "Packing.h"
#include "Schedules.h"
#include "Target.h"
#include "Tasks.h"
#include "nn/Codegen/Schedule/Accumulators.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

TiledContraction::TiledContraction(Emitter &emitter, Nest planned,
                                   const ContractionPlan &plan)
    : emitter(emitter), b(emitter.b), nest(std::move(planned)), plan(plan),
      element(rows().element), lanes(emitter.target.lanes(element)),
      reduced(nest.reductionLoops()) {
  (plan.rows.isPacked ? columns() : rows()).sortOutermostFirst(reduced);
  // What the columns depend on goes outside, so that they stay in cache.
  SmallVector<unsigned> rowsOnly;
  for (unsigned loop : nest.parallelLoops())
    if (loop != plan.rows.loop && loop != plan.columns.loop)
      (columns().moves(loop) ? order : rowsOnly).push_back(loop);
  rowsOnly.push_back(plan.rows.loop);
  rows().sortOutermostFirst(rowsOnly);
  order.push_back(plan.columns.loop);
  llvm::append_range(order, rowsOnly);

  if (plan.isBlocked)
    return;
  if (plan.rows.isPacked)
    packOnce(emitter, nest, rows(), [&] { packTiles(rows(), plan.rows); });
  if (plan.columns.isPacked)
    packOnce(emitter, nest, columns(),
             [&] { packTiles(columns(), plan.columns); });
  if (plan.usesDotProducts)
    packOnce(emitter, nest, columns(), [&] {
      pack(emitter, nest, nest.body.reads[1],
           llvm::to_vector(llvm::concat<unsigned>(order, reduced)));
    });
  joinReductionLoops();
}

Index TiledContraction::tileCount(const TileSide &side) const {
  return ceilDiv(nest.loops[side.loop].extent, side.size);
}

Index TiledContraction::tileStart(const TileSide &side, Index tile) const {
  Index extent = nest.loops[side.loop].extent;
  // A packed tile of a dynamic loop is padded instead.
  if (extent.constant() ? *extent.constant() % side.size == 0 : side.isPacked)
    return tile * side.size;
  return max(min(tile * side.size, extent - side.size), 0);
}

/// Copies `operand` to [other loops][tile][reduction loops][lane of the tile].
/// From then on, its stride along the side's loop is that of a whole tile.
void TiledContraction::packTiles(Access &operand, const TileSide &side) {
  Index extent = nest.loops[side.loop].extent;
  Nest copy;
  copy.loops = nest.loops;
  copy.loops[side.loop].extent = tileCount(side);
  // Each term's vectors start a line.
  bool isWide = &side == &plan.columns && side.size > lanes;
  copy.loops.push_back(
      {isWide ? static_cast<int64_t>(llvm::alignTo(side.size, lanes))
              : side.size});
  auto layout = llvm::to_vector(llvm::concat<unsigned>(order, reduced));
  layout.push_back(nest.loops.size());

  Index step = operand.strides[side.loop];
  Access source = operand;
  source.strides.push_back(step);
  source.strides[side.loop] = step * side.size;
  // The slack lets a tile narrower than a vector be loaded as a whole one.
  Access packed = allocateLike(emitter, copy, source, layout, lanes);
  auto describe = [&](Index first, Index count, Index width, Index laneStep) {
    copy.loops[side.loop].extent = count;
    copy.loops.back().extent = width;
    Access from = source, to = packed;
    from.offset = source.offset + tileStart(side, first) * step;
    from.strides.back() = laneStep;
    to.offset = first * packed.strides[side.loop];
    Value value = nest.body.reads[0].value;
    copy.body = {{{value, from}}, {{value, to}}};
    return std::pair(from, to);
  };
  auto copyTiles = [&](Index first, Index count, Index width, Index laneStep) {
    auto [from, to] = describe(first, count, width, laneStep);
    if (width.constant() && laneStep.constant() == 1 &&
        to.moves(reduced.back()))
      emitPanelCopy(emitter, copy.loops, side.loop, reduced.back(), from, to);
    else
      emitCopy(emitter, copy.loops, nest.body.reads[0].value, from, to);
  };
  Index whole = floorDiv(extent, side.size);
  Index last = tileCount(side) - whole;
  copyTiles(0, whole, side.size, step);
  if (extent.constant()) {
    copyTiles(whole, last, side.size, step);
  } else {
    // Unused lanes get real numbers, since stray subnormals would be slow.
    describe(whole, last, side.size, step);
    for (auto [loop, each] : llvm::enumerate(copy.loops))
      each = {packed.moves(loop) ? each.extent : 1};
    if (failed(scheduleTranspose(emitter, copy, mod(extent, side.size)))) {
      copyTiles(whole, last, side.size, 0);
      copyTiles(whole, last, mod(extent, side.size), step);
    }
  }
  packed.strides.pop_back();
  operand = packed;
}

/// Packing may have lined up loops, such as a window's last axis and channels.
void TiledContraction::joinReductionLoops() {
  for (size_t i = reduced.size(); i-- > 1;) {
    unsigned outer = reduced[i - 1];
    unsigned inner = reduced[i];
    bool hasTaps = plan.taps.count > 1 &&
                   (outer == plan.taps.loop || inner == plan.taps.loop);
    if (hasTaps || !nest.canJoin(outer, inner))
      continue;
    Index &extent = nest.loops[inner].extent;
    extent = extent * std::exchange(nest.loops[outer].extent, 1);
    reduced.erase(reduced.begin() + i - 1);
  }
}

/// The trip counts of `order`, the column loop counting blocks of panels.
SmallVector<Index> TiledContraction::tileSpace(double steps) {
  int64_t panels = tileCount(plan.columns).constant().value_or(1);
  double panelBytes = steps * static_cast<double>(plan.columns.size *
                                                  kernel::storedBytes(element));
  double others = nest.typicalPoints(order) /
                  nest.typicalPoints(plan.columns.loop) /
                  static_cast<double>(plan.rows.size);
  int64_t most = plan.stagesColumns ? 1 : std::min<int64_t>(panels, 1024);
  for (int64_t block = 2; block <= most; ++block)
    if (panels % block == 0 &&
        panelBytes * block <= static_cast<double>(emitter.target.l2Bytes) / 2 &&
        others * panels / block >= 16)
      panelsPerBlock = block;
  return llvm::map_to_vector(order, [&](unsigned loop) -> Index {
    if (loop == plan.columns.loop)
      return floorDiv(tileCount(plan.columns), panelsPerBlock);
    return loop == plan.rows.loop ? tileCount(plan.rows)
                                  : nest.loops[loop].extent;
  });
}

/// On the task's stack.
Access TiledContraction::allocate(int64_t size, ArrayRef<Index> strides) {
  Value buffer = memref::AllocaOp::create(b, MemRefType::get({size}, element),
                                          b.getI64IntegerAttr(kCacheLineBytes));
  return {buffer, element, 0, SmallVector<Index>(strides)};
}

/// The sums pass through this buffer, so that the epilogue is compiled once and
/// not for each register.
Access TiledContraction::allocateTile() {
  int64_t width = plan.columns.size;
  if (!plan.usesDotProducts)
    width = llvm::alignTo(width, lanes);
  return allocate(llvm::alignTo(plan.rows.size * width, lanes), {width, 1});
}

TileOperand TiledContraction::locate(const Access &operand,
                                     const TileSide &side,
                                     TilePosition tilePosition) const {
  SmallVector<Index> position(tilePosition);
  if (!side.isPacked)
    position[side.loop] = tileStart(side, position[side.loop]);
  TileOperand part{
      {operand.storage, element, operand.address(position), {}}, {}, {}};
  for (unsigned loop : reduced)
    part.access.strides.push_back(operand.strides[loop]);
  return part;
}

/// Fills `tile` with sums.
void TiledContraction::multiply(const TileOperand &left,
                                const TileOperand &right, ArrayRef<Span> terms,
                                const Access &tile) {
  Index rowStep = plan.rows.isPacked ? 1 : rows().strides[plan.rows.loop];
  Index rowCount = nest.loops[plan.rows.loop].extent;
  // A dynamic loop that is shorter than a tile repeats its last row. That needs
  // a register for each row's address, so it has its own copy of the code.
  emitBranch(b, rowCount >= plan.rows.size, {}, [&](bool fits) {
    TileOperand placed = left;
    for (Index row : llvm::seq(plan.rows.size))
      placed.offsets.push_back(rowStep * (fits ? row : min(row, rowCount - 1)));
    multiplyRows(placed, right, terms, tile);
    return Carried();
  });
}

/// The column at which each vector of a tile starts. The last steps back to
/// fit.
SmallVector<int64_t> TiledContraction::vectorStarts(int64_t count) const {
  SmallVector<int64_t> starts;
  for (int64_t start = 0; start < plan.columns.size; start += lanes)
    starts.push_back(
        std::max<int64_t>(std::min(start, plan.columns.size - count), 0));
  return starts;
}

void TiledContraction::multiplyRows(const TileOperand &left, TileOperand right,
                                    ArrayRef<Span> terms, const Access &tile) {
  int64_t width = plan.columns.size;
  if (plan.usesDotProducts) {
    for (int64_t column : llvm::seq(width))
      right.offsets.push_back(columns().strides[plan.columns.loop] * column);
    for (auto [i, sums] :
         llvm::enumerate(sumDotProducts(emitter, left, right, terms)))
      store(b, sums, tile, static_cast<int64_t>(i) * lanes, 1);
    return;
  }
  int64_t count = plan.columns.isPacked ? lanes : std::min(lanes, width);
  SmallVector<int64_t> starts = vectorStarts(count);
  for (auto [vector, start] : llvm::enumerate(starts))
    right.offsets.push_back(
        plan.stagesColumns ? static_cast<int64_t>(vector) * lanes : start);
  int64_t vectors = std::ssize(starts);
  for (auto [i, sums] : llvm::enumerate(
           plan.taps.count > 1
               ? sumWindows(left, right, count, terms)
               : sumOuterProducts(emitter, left, right, count, terms)))
    store(
        b, sums, tile,
        tile.address({static_cast<int64_t>(i) / vectors, starts[i % vectors]}),
        1);
}

Carried TiledContraction::sumWindows(TileOperand left, TileOperand right,
                                     int64_t count, ArrayRef<Span> allTerms) {
  auto [loop, taps, shift] = plan.taps;
  SmallVector<Span> terms(allTerms);
  size_t which = llvm::find(reduced, loop) - reduced.begin();
  Index run = terms[which].size = floorDiv(terms[which].size, taps);
  // A window that runs against the rows starts from its last tap.
  int64_t first = shift > 0 ? 0 : taps - 1;
  left.offsets.clear();
  for (int64_t place : llvm::seq(plan.rows.size + taps - 1))
    left.offsets.push_back(rows().strides[plan.rows.loop] * (place - first));
  SmallVector<Index> ofOneTap = std::exchange(right.offsets, {});
  for (int64_t tap : llvm::seq(taps))
    for (Index offset : ofOneTap)
      right.offsets.push_back(offset + right.access.strides[which] * run *
                                           (first + shift * tap));
  return sumWindowProducts(emitter, left, right, count, taps, terms);
}

/// Has the lines that the epilogue needs arrive while the sums are computed.
void TiledContraction::prefetchUnderTile(const Access &access,
                                         TilePosition tilePosition,
                                         bool isWrite) {
  if (!access.storage || !access.moves(plan.rows.loop) ||
      access.distance(plan.columns.loop) != 1)
    return;
  SmallVector<Index> position(tilePosition);
  for (const TileSide &side : {plan.rows, plan.columns})
    position[side.loop] = position[side.loop] * side.size;
  Index origin = access.address(position);
  int64_t line = kCacheLineBytes / kernel::storedBytes(access.element);
  emitLoop(b, {0, plan.rows.size}, {}, [&](Index row, Carried none) {
    Index start = origin + row * access.strides[plan.rows.loop];
    for (int64_t column = 0; column < plan.columns.size; column += line)
      memref::PrefetchOp::create(b, access.storage, (start + column).value(b),
                                 isWrite, /*localityHint=*/3,
                                 /*isDataCache=*/true);
    return none;
  });
}

/// Passes on the part of the tile that no earlier tile has covered.
void TiledContraction::drain(TilePosition tilePosition, const Access &tile,
                             Sink sink) {
  SmallVector<Index> position(tilePosition);
  Index rowTile = position[plan.rows.loop];
  Index panel = position[plan.columns.loop];
  Index firstRow = rowTile * plan.rows.size;
  Index skippedRows = firstRow - tileStart(plan.rows, rowTile);
  Index rowCount =
      min(plan.rows.size, nest.loops[plan.rows.loop].extent - firstRow);
  int64_t width = plan.columns.size;
  Index columnCount = nest.loops[plan.columns.loop].extent;
  auto forEachRow = [&](function_ref<void(Index row)> body) {
    return emitLoop(b, {0, rowCount}, {}, [&](Index row, Carried none) {
      position[plan.rows.loop] = firstRow + row;
      body(skippedRows + row);
      return none;
    });
  };
  auto pass = [&](Index row, Index skipped, Index column, int64_t count) {
    position[plan.columns.loop] = panel * width + column;
    sink(position,
         load(b, tile, tile.address({row, skipped + column}), 1, count),
         {plan.columns.loop, count});
  };

  if (!columnCount.constant()) {
    Index fresh = min(width, columnCount - panel * width);
    Index vectors = floorDiv(fresh, lanes);
    Nest finishing = nest;
    finishing.body = {};
    bool masks = isMaskable(finishing, plan.columns.loop);
    forEachRow([&](Index row) {
      emitLoop(b, {0, vectors}, {}, [&](Index vector, Carried none) {
        pass(row, 0, vector * lanes, lanes);
        return none;
      });
      if (masks)
        return emitEither(b, fresh > vectors * lanes, [&](bool hasRest) {
          if (hasRest)
            emitMasked(b, fresh - vectors * lanes, lanes, {}, [&] {
              pass(row, 0, vectors * lanes, lanes);
              return Carried();
            });
        });
      emitLoop(b, {vectors * lanes, mod(fresh, lanes)}, {},
               [&](Index column, Carried none) {
                 pass(row, 0, column, 1);
                 return none;
               });
    });
    return;
  }
  int64_t rest = *columnCount.constant() % width;
  Condition isLast = rest == 0 ? false : panel == tileCount(plan.columns) - 1;
  emitBranch(b, isLast, {}, [&](bool isShort) {
    int64_t fresh = isShort ? rest : width;
    return forEachRow([&](Index row) {
      for (int64_t column = 0; column < fresh; column += lanes)
        pass(row, width - fresh, column, std::min(lanes, fresh - column));
    });
  });
}

void TiledContraction::forEachTile(ArrayRef<Span> tiles,
                                   function_ref<void(TilePosition)> body) {
  SmallVector<Span> spans(tiles);
  spans.push_back({0, panelsPerBlock});
  emitLoops(b, spans, {}, [&](ArrayRef<Index> counters, Carried none) {
    SmallVector<Index> position(nest.loops.size());
    for (auto [loop, counter] : llvm::zip(order, counters))
      position[loop] = counter;
    Index &panel = position[plan.columns.loop];
    panel = panel * panelsPerBlock + counters.back();
    body(position);
    return none;
  });
}

void TiledContraction::emitDirect() {
  SmallVector<Index> space = tileSpace(nest.typicalPoints(reduced));
  Tiling tasks(space, kTaskCycles / (plan.cyclesPerTile * panelsPerBlock));
  SmallVector<Span> terms;
  for (unsigned loop : reduced)
    terms.push_back({0, nest.loops[loop].extent});
  // Whether a tile's rows are one run of memory, as in a matrix product.
  bool isDense = !plan.rows.isPacked && !plan.usesDotProducts &&
                 reduced.size() == 1 && rows().distance(reduced.front()) == 1 &&
                 nest.loops[reduced.front()].extent.constant() ==
                     rows().distance(plan.rows.loop);
  // Each term of a tile's rows is in a line of its own, far from the last.
  int64_t line = kCacheLineBytes / kernel::storedBytes(element);
  bool isTurned = !plan.rows.isPacked && rows().distance(plan.rows.loop) == 1 &&
                  rows().distance(reduced.back()) >= 8 * line;
  // As in a step of a recurrent layer. No hardware prefetcher follows them.
  bool readsColumnsOnce = isDense && !plan.columns.isPacked &&
                          plan.columns.size == lanes &&
                          tileCount(plan.rows).constant() == 1;

  emitTasks(b, tasks.count(), [&](Index task) {
    Access tile = allocateTile();
    forEachTile(tasks.tile(task), [&](TilePosition position) {
      for (const Binding &read : nest.finish.reads)
        prefetchUnderTile(read.access, position, /*isWrite=*/false);
      for (const Binding &write : nest.finish.writes)
        prefetchUnderTile(write.access, position, /*isWrite=*/true);
      TileOperand left = locate(rows(), plan.rows, position);
      if (isDense) {
        Index next = left.access.offset +
                     rows().strides[plan.rows.loop] * plan.rows.size;
        left.ahead.push_back(
            {left.access.storage, element, next, {plan.rows.size}});
      }
      if (isTurned)
        left.ahead.emplace_back(left.access).offset =
            left.access.offset + 2 * line;
      TileOperand right = locate(columns(), plan.columns, position);
      if (readsColumnsOnce)
        right.ahead.emplace_back(right.access).offset =
            right.access.offset + plan.columns.size;
      multiply(left, right, terms, tile);
      drain(position, tile, [&](ArrayRef<Index> at, Value sum, Lanes which) {
        Point point(emitter, nest.finish, at, which);
        finishAt(point, nest.accumulators, sum, /*isPartial=*/false);
      });
    });
  });
}
