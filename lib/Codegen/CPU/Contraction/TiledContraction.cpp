//===- TiledContraction.cpp - Runs a contraction by its plan --------------===//

#include "TiledContraction.h"

#include "Packing.h"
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

/// The fewest blocks that repay a partial result of their own.
static constexpr int64_t kBlocksPerPartial = 4;
/// Enough tasks for the cores of a large machine.
static constexpr int64_t kWantedTasks = 64;
/// The fewest tiles that repay a task's reading a block of each operand.
static constexpr int64_t kMinTilesPerTask = 4;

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
    packTiles(rows(), plan.rows);
  if (plan.columns.isPacked)
    packTiles(columns(), plan.columns);
  if (plan.usesDotProducts)
    pack(emitter, nest, nest.body.reads[1],
         llvm::to_vector(llvm::concat<unsigned>(order, reduced)));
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
  copy.loops.push_back({side.size});
  auto layout = llvm::to_vector(llvm::concat<unsigned>(order, reduced));
  layout.push_back(nest.loops.size());

  Index step = operand.strides[side.loop];
  Access source = operand;
  source.strides.push_back(step);
  source.strides[side.loop] = step * side.size;
  // The slack lets a tile narrower than a vector be loaded as a whole one.
  Access packed = allocateLike(emitter, copy, source, layout, lanes);
  auto copyTiles = [&](Index first, Index count, Index width, Index laneStep) {
    copy.loops[side.loop].extent = count;
    copy.loops.back().extent = width;
    Access from = source, to = packed;
    from.offset = source.offset + tileStart(side, first) * step;
    from.strides.back() = laneStep;
    to.offset = first * packed.strides[side.loop];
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
    copyTiles(whole, last, side.size, 0);
    copyTiles(whole, last, mod(extent, side.size), step);
  }
  packed.strides.pop_back();
  operand = packed;
}

/// Packing may have lined up loops, such as a window's last axis and channels.
void TiledContraction::joinReductionLoops() {
  for (size_t i = reduced.size(); i-- > 1;) {
    unsigned outer = reduced[i - 1];
    unsigned inner = reduced[i];
    if (!nest.canJoin(outer, inner))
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
  for (int64_t block = 2; block <= std::min<int64_t>(panels, 1024); ++block)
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

/// The sums pass through this buffer, so that the epilogue is compiled once and
/// not for each register.
Access TiledContraction::allocateTile() {
  int64_t width = plan.columns.size;
  if (!plan.usesDotProducts)
    width = llvm::alignTo(width, lanes);
  int64_t size = llvm::alignTo(plan.rows.size * width, lanes);
  Value buffer =
      memref::AllocaOp::create(b, MemRefType::get({size}, element),
                               b.getI64IntegerAttr(emitter.target.vectorBytes));
  return {buffer, element, 0, {width, 1}};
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
  for (int64_t offset = 0; offset < width; offset += lanes)
    right.offsets.push_back(
        std::max<int64_t>(std::min(offset, width - count), 0));
  int64_t vectors = std::ssize(right.offsets);
  for (auto [i, sums] :
       llvm::enumerate(sumOuterProducts(emitter, left, right, count, terms)))
    store(b, sums, tile,
          tile.address(
              {static_cast<int64_t>(i) / vectors, right.offsets[i % vectors]}),
          1);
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
    forEachRow([&](Index row) {
      emitLoop(b, {0, vectors}, {}, [&](Index vector, Carried none) {
        pass(row, 0, vector * lanes, lanes);
        return none;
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

/// Adds one block of terms to `sums`, and prefetches the next.
void TiledContraction::addBlock(ArrayRef<Span> tiles, ArrayRef<Span> terms,
                                ArrayRef<Span> nextTerms, const Access &tile,
                                const Access &sums, Condition isFirst) {
  SmallVector<Index> advance;
  for (auto [now, next] : llvm::zip_equal(terms, nextTerms))
    advance.push_back(next.begin - now.begin);
  auto lookAhead = [&](TileOperand &operand, Index across) {
    operand.ahead.emplace_back(operand.access).offset =
        operand.access.address(advance) + across;
  };
  forEachTile(tiles, [&](TilePosition position) {
    TileOperand left = locate(rows(), plan.rows, position);
    TileOperand right = locate(columns(), plan.columns, position);
    lookAhead(left, 0);
    // The tiles that share columns take turns at their vectors.
    int64_t vectors = llvm::divideCeilSigned(plan.columns.size, lanes);
    lookAhead(right, mod(position[plan.rows.loop], vectors) * lanes);
    multiply(left, right, terms, tile);
    drain(position, tile, [&](ArrayRef<Index> at, Value sum, Lanes which) {
      Index address = sums.address(at);
      Index stride = sums.strides[plan.columns.loop];
      Value both = arith::AddFOp::create(
          b, sum, load(b, sums, address, stride, which.count));
      store(b, isFirst.select(sum, both), sums, address, stride);
    });
  });
}

Index TiledContraction::emitPartial(Access &partial, Index size) {
  SmallVector<Index> space = tileSpace(kBlockSteps);
  Tiling blocks(
      llvm::map_to_vector(
          reduced, [&](unsigned loop) { return nest.loops[loop].extent; }),
      kBlockSteps);
  // A task's partial results take a quarter of the second cache.
  int64_t blockBytes = plan.rows.size * plan.columns.size * panelsPerBlock *
                       kernel::storedBytes(element);
  double cached = static_cast<double>(emitter.target.l2Bytes) / 4 / blockBytes;
  int64_t wanted = llvm::divideCeilSigned(
      kWantedTasks, Tiling(space, cached).count().constant().value_or(1));
  // Copies that all stay in the cache are cheaper to combine.
  bool isSmall = size.upperBound() <=
                 emitter.target.l2Bytes / wanted / kernel::storedBytes(element);
  Index copies = min(
      wanted, ceilDiv(blocks.count(), kBlocksPerPartial / (isSmall ? 2 : 1)));

  // A sum too short to give enough tasks is cut across its results as well.
  // Tiling may round a task up by half.
  Index work = copies;
  for (Index extent : space)
    work = work * extent;
  Tiling parts(
      space, min(std::max<int64_t>(static_cast<int64_t>(cached), 1),
                 max(floorDiv(work, kWantedTasks * 3 / 2), kMinTilesPerTask)));

  partial.storage = emitter.scratch(element, size * copies);
  Access sums = nest.finish.writes.front().access;
  sums.storage = partial.storage;
  emitTasks(b, copies * parts.count(), [&](Index task) {
    Access tile = allocateTile();
    Index perCopy = parts.count().within(1, parts.count().upperBound());
    Index copy = floorDiv(task, perCopy);
    Index divisor = copies.within(1, wanted);
    Index first = floorDiv(copy * blocks.count(), divisor);
    Index end = floorDiv((copy + 1) * blocks.count(), divisor);
    SmallVector<Span> tiles = parts.tile(mod(task, perCopy));
    sums.offset = copy * size;
    auto termsOf = [&](Index block) {
      return blocks.tile(block.within(0, blocks.count().upperBound()));
    };
    emitLoop(b, {first, end - first}, {}, [&](Index block, Carried none) {
      SmallVector<Span> terms = termsOf(block);
      SmallVector<Span> nextTerms = termsOf(min(block + 1, end - 1));
      addBlock(tiles, terms, nextTerms, tile, sums, block == first);
      return none;
    });
  });
  return copies;
}
