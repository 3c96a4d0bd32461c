//===- BlockedProduct.cpp - A product of large matrices -------------------===//

#include "BlockedProduct.h"

#include "Shuffles.h"
#include "Target.h"
#include "Tasks.h"
#include "TiledContraction.h"
#include "nn/Codegen/Schedule/Accumulators.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

/// A smaller result has too few blocks, and a shorter side too little reuse.
static constexpr int64_t kLeastResults = 49152, kLeastSide = 96;
/// A smaller operand stays in the cache when it is packed whole.
static constexpr int64_t kLeastOperandBytes = int64_t(512) * 1024;
/// So many rows repay packing the columns whole and only once, up to this size.
static constexpr int64_t kTallRows = 768, kMostWholeBytes = int64_t(4) << 20;
/// What a task may take of its stack, and of the second cache.
static constexpr int64_t kMostStackBytes = int64_t(640) * 1024,
                         kCacheShares = 2;
/// A guess at a dynamic extent.
static constexpr int64_t kTypicalExtent = 256;
/// What it costs to fetch one element, in fused multiply-adds of one lane.
static constexpr double kColumnCost = 12, kRowCost = 4, kPackedRowCost = 12;

static int64_t extentOf(const Nest &nest, unsigned loop) {
  return nest.loops[loop].extent.constant().value_or(kTypicalExtent);
}

namespace {
/// Runs of memory that lie `stride` apart.
struct Stripes {
  const Access &access;
  Index origin, stride;
  int64_t count, length;
};

class BlockedProduct : TiledContraction {
public:
  BlockedProduct(Emitter &emitter, const Nest &nest,
                 const ContractionPlan &plan);
  void emit();

private:
  /// A task's buffers, and where it is.
  struct Block {
    Access left, right, sums;
    Span tiles, panels, terms;
    Condition isFirst, isLast;
  };

  void chooseBlocks();
  Index addressOf(const Access &operand, const TileSide &side, Index tile,
                  Index term) const;
  Stripes stripesOf(const Access &operand, const TileSide &side, Index tile,
                    int64_t tiles, Index term) const;
  void prefetch(const Stripes &stripes, Index turn, int64_t turns,
                bool isWrite = false);
  void packColumns(const Block &block);
  int64_t packedRowCount() const;
  Index firstPackedRow(const Block &block) const;
  void packRows(const Block &block);
  TileOperand placeRows(const Block &block, Index tile, bool fits);
  void prefetchAhead(const Block &block, Index tile, Index panel, Index chunk);
  void addTile(const Block &block, const TileOperand &left, Index tile,
               Index panel);

  unsigned summed;
  int64_t bytes, depth, tilesPerBlock = 1;
  bool isOneBlock;
};
} // namespace

BlockedProduct::BlockedProduct(Emitter &emitter, const Nest &planned,
                               const ContractionPlan &plan)
    : TiledContraction(emitter, planned, plan), summed(reduced.front()),
      bytes(kernel::storedBytes(element)) {
  int64_t terms = extentOf(nest, summed);
  // Two operands that run across the sum would crowd into few cache sets.
  double wanted = kBlockSteps / (plan.rows.isPacked ? 2 : 1);
  int64_t blocks =
      std::max<int64_t>(std::lround(static_cast<double>(terms) / wanted), 1);
  depth = llvm::alignTo(llvm::divideCeilSigned(terms, blocks), kChunkSteps);
  isOneBlock = blocks == 1 && nest.loops[summed].extent.constant();
  chooseBlocks();
}

/// Large blocks fetch less, and small ones keep more cores busy.
void BlockedProduct::chooseBlocks() {
  auto [height, width] = std::pair(plan.rows.size, plan.columns.size);
  int64_t tiles =
      llvm::divideCeilSigned(extentOf(nest, plan.rows.loop), height);
  int64_t panels =
      llvm::divideCeilSigned(extentOf(nest, plan.columns.loop), width);
  int64_t room =
      std::min(kMostStackBytes, emitter.target.l2Bytes / kCacheShares) / bytes;
  double least = std::numeric_limits<double>::infinity();
  for (int64_t across = 1; across <= panels; ++across)
    for (int64_t down = 1; down <= std::min<int64_t>(tiles, 256); ++down) {
      if (across * width * (depth + (isOneBlock ? 0 : down * height)) +
              (plan.rows.isPacked ? down * height * depth : 0) >
          room)
        break;
      int64_t tasks = llvm::divideCeilSigned(tiles, down) *
                      llvm::divideCeilSigned(panels, across);
      // Cores do not start together, nor run at quite the same speed.
      double turns = static_cast<double>(
                         llvm::divideCeilSigned(tasks, emitter.target.cores)) +
                     0.1;
      auto m = static_cast<double>(down * height),
           n = static_cast<double>(across * width);
      double cost =
          turns * (m * n + kColumnCost * n +
                   (plan.rows.isPacked ? kPackedRowCost : kRowCost) * m);
      if (cost < least)
        std::tie(least, tilesPerBlock, panelsPerBlock) =
            std::tuple(cost, down, across);
    }
}

Index BlockedProduct::addressOf(const Access &operand, const TileSide &side,
                                Index tile, Index term) const {
  return operand.offset + tileStart(side, tile) * operand.strides[side.loop] +
         term * operand.strides[summed];
}

Stripes BlockedProduct::stripesOf(const Access &operand, const TileSide &side,
                                  Index tile, int64_t tiles, Index term) const {
  Index origin = addressOf(operand, side, tile, term);
  if (operand.strides[summed].constant() == 1)
    return {operand, origin, operand.strides[side.loop], tiles * side.size,
            depth};
  return {operand, origin, operand.strides[summed], depth, tiles * side.size};
}

/// Emits one of the `turns` in which all the lines are asked for.
void BlockedProduct::prefetch(const Stripes &stripes, Index turn, int64_t turns,
                              bool isWrite) {
  int64_t line = kCacheLineBytes / kernel::storedBytes(stripes.access.element);
  int64_t perStripe = llvm::divideCeilSigned(stripes.length, line);
  int64_t lines = stripes.count * perStripe,
          perTurn = llvm::divideCeilSigned(lines, turns);
  emitLoop(b, {0, perTurn}, {}, [&](Index next, Carried none) {
    Index number = min(turn * perTurn + next, lines - 1).within(0, lines - 1);
    Index address = stripes.origin +
                    floorDiv(number, perStripe) * stripes.stride +
                    mod(number, perStripe) * line;
    memref::PrefetchOp::create(b, stripes.access.storage, address.value(b),
                               isWrite, /*localityHint=*/2,
                               /*isDataCache=*/true);
    return none;
  });
}

/// Reads the operand in the order of its memory.
void BlockedProduct::packColumns(const Block &block) {
  const Access &from = columns(), &to = block.right;
  auto source = [&](Index panel, Index term) {
    return addressOf(from, plan.columns, block.panels.begin + panel,
                     block.terms.begin + term);
  };
  int64_t vectors = plan.columns.size / lanes;
  if (from.strides[plan.columns.loop].constant() == 1) {
    emitLoops(
        b, {{0, block.terms.size}, {0, block.panels.size}, {0, vectors}}, {},
        [&](ArrayRef<Index> at, Carried none) {
          store(b,
                load(b, from, source(at[1], at[0]) + at[2] * lanes, 1, lanes),
                to, to.address({at[1], at[0], at[2] * lanes}), 1);
          return none;
        });
    return;
  }
  emitLoops(b,
            {{0, block.panels.size},
             {0, vectors},
             {0, floorDiv(block.terms.size, lanes)}},
            {}, [&](ArrayRef<Index> at, Carried none) {
              Index column = at[1] * lanes, term = at[2] * lanes,
                    corner = source(at[0], term);
              SmallVector<Value> square;
              for (int64_t lane : llvm::seq(lanes))
                square.push_back(load(
                    b, from,
                    corner + (column + lane) * from.strides[plan.columns.loop],
                    1, lanes));
              square = transpose(b, square);
              for (int64_t lane : llvm::seq(lanes))
                store(b, square[lane], to,
                      to.address({at[0], term + lane, column}), 1);
              return none;
            });
}

int64_t BlockedProduct::packedRowCount() const {
  return std::clamp(tilesPerBlock * plan.rows.size, lanes,
                    extentOf(nest, plan.rows.loop));
}

/// The last block steps back to fit, as its last tile does.
Index BlockedProduct::firstPackedRow(const Block &block) const {
  return min(block.tiles.begin * plan.rows.size,
             nest.loops[plan.rows.loop].extent - packedRowCount());
}

/// The copy keeps the operand's order, but its terms lie close together.
void BlockedProduct::packRows(const Block &block) {
  const Access &from = rows(), &to = block.left;
  Index origin = from.offset + firstPackedRow(block);
  int64_t count = packedRowCount();
  emitEach(b, {0, block.terms.size}, [&](Index term) {
    Index source = origin + (block.terms.begin + term) * from.strides[summed];
    for (int64_t row = 0; row < count; row += lanes) {
      int64_t place = std::min(row, count - lanes);
      store(b, load(b, from, source + place, 1, lanes), to,
            to.address({term}) + place, 1);
    }
  });
}

/// Unless the loop `fits` a tile, its last row is repeated.
TileOperand BlockedProduct::placeRows(const Block &block, Index tile,
                                      bool fits) {
  const Access &from = rows();
  Index origin = addressOf(from, plan.rows, tile, block.terms.begin);
  TileOperand left{{from.storage, element, origin, {1}}, {}, {}};
  if (plan.rows.isPacked) {
    left.access = block.left;
    left.access.offset = tileStart(plan.rows, tile) - firstPackedRow(block);
  }
  Index last = nest.loops[plan.rows.loop].extent - 1;
  for (Index row : llvm::seq(plan.rows.size))
    left.offsets.push_back(from.strides[plan.rows.loop] *
                           (fits ? row : min(row, last)));
  return left;
}

/// The tile and the panel count from the block's first.
void BlockedProduct::prefetchAhead(const Block &block, Index tile, Index panel,
                                   Index chunk) {
  int64_t chunks = depth / kChunkSteps, perTile = chunks * panelsPerBlock;
  Index turn = panel * chunks + chunk, row = block.tiles.begin + tile;
  if (!plan.rows.isPacked)
    prefetch(stripesOf(rows(), plan.rows, row + 1, 1, block.terms.begin), turn,
             perTile);
  emitEither(b, block.isLast, [&](bool isLast) {
    auto fetchNext = [&](const Access &operand, const TileSide &side,
                         Index first, int64_t count) {
      prefetch(
          stripesOf(operand, side, first, count, block.terms.begin + depth),
          tile * perTile + turn, tilesPerBlock * perTile);
    };
    if (!isLast && plan.rows.isPacked)
      fetchNext(rows(), plan.rows, block.tiles.begin, tilesPerBlock);
    if (!isLast)
      return fetchNext(columns(), plan.columns, block.panels.begin,
                       panelsPerBlock);
    SmallVector<Index> corner(nest.loops.size());
    corner[plan.rows.loop] = row * plan.rows.size;
    corner[plan.columns.loop] =
        (block.panels.begin + panel) * plan.columns.size;
    for (bool isWrite : {false, true})
      for (const auto &[value, access] :
           isWrite ? nest.finish.writes : nest.finish.reads)
        if (access.storage && access.moves(plan.rows.loop) &&
            access.distance(plan.columns.loop) == 1)
          prefetch({access, access.address(corner),
                    access.strides[plan.rows.loop], plan.rows.size,
                    plan.columns.size},
                   chunk, chunks, isWrite);
  });
}

void BlockedProduct::addTile(const Block &block, const TileOperand &left,
                             Index tile, Index panel) {
  int64_t width = plan.columns.size, vectors = width / lanes;
  TileOperand right{{block.right.storage,
                     element,
                     block.right.address({panel, 0, 0}),
                     {width}},
                    {},
                    {}};
  for (int64_t vector : llvm::seq(vectors))
    right.offsets.push_back(vector * lanes);
  Access sums = block.sums;
  if (!isOneBlock)
    sums.offset = (tile * panelsPerBlock + panel) * (plan.rows.size * width);
  Carried added = sumOuterProductsInChunks(
      emitter, left, right, block.terms.size,
      [&](Index chunk) { prefetchAhead(block, tile, panel, chunk); });
  emitEither(b, block.isFirst, [&](bool isFirst) {
    for (auto [i, sum] : llvm::enumerate(added)) {
      Index address = sums.offset + static_cast<int64_t>(i) * lanes;
      store(b,
            isFirst ? sum
                    : arith::AddFOp::create(b, sum,
                                            load(b, sums, address, 1, lanes)),
            sums, address, 1);
    }
  });
  emitEither(b, block.isLast, [&](bool isLast) {
    if (!isLast)
      return;
    SmallVector<Index> position(nest.loops.size());
    position[plan.rows.loop] = block.tiles.begin + tile;
    position[plan.columns.loop] = block.panels.begin + panel;
    drain(position, sums, [&](ArrayRef<Index> at, Value sum, Lanes which) {
      Point point(emitter, nest.finish, at, which);
      finishAt(point, nest.accumulators, sum, /*isPartial=*/false);
    });
  });
}

void BlockedProduct::emit() {
  int64_t height = plan.rows.size, width = plan.columns.size;
  Index tiles = tileCount(plan.rows), panels = tileCount(plan.columns);
  Index terms = nest.loops[summed].extent,
        across = ceilDiv(panels, panelsPerBlock);
  // Even an empty sum has a result to write.
  Index blocks = max(ceilDiv(terms, depth), 1);
  auto part = [](Index number, int64_t size, Index extent) -> Span {
    bool isEven = extent.constant() && *extent.constant() % size == 0;
    return {number * size,
            isEven ? Index(size) : min(size, extent - number * size)};
  };
  emitTasks(b, ceilDiv(tiles, tilesPerBlock) * across, [&](Index task) {
    // An odd count of lines between two terms spreads them over the cache.
    int64_t line = kCacheLineBytes / bytes;
    int64_t pitch = (llvm::divideCeilSigned(packedRowCount(), line) | 1) * line;
    Access left = allocate(plan.rows.isPacked ? depth * pitch : 1, {pitch});
    Access right =
        allocate(panelsPerBlock * depth * width, {depth * width, width, 1});
    Access sums = allocate((isOneBlock ? 1 : tilesPerBlock * panelsPerBlock) *
                               height * width,
                           {width, 1});
    emitEach(b, {0, blocks}, [&](Index number) {
      Block block{left,
                  right,
                  sums,
                  part(floorDiv(task, across), tilesPerBlock, tiles),
                  part(mod(task, across), panelsPerBlock, panels),
                  part(number, depth, terms),
                  number == 0,
                  number == blocks - 1};
      packColumns(block);
      if (plan.rows.isPacked)
        packRows(block);
      emitEither(b, nest.loops[plan.rows.loop].extent >= height,
                 [&](bool fits) {
                   emitEach(b, {0, block.tiles.size}, [&](Index tile) {
                     TileOperand placed =
                         placeRows(block, block.tiles.begin + tile, fits);
                     emitEach(b, {0, block.panels.size}, [&](Index panel) {
                       addTile(block, placed, tile, panel);
                     });
                   });
                 });
    });
  });
}

std::optional<ContractionPlan> cpu::planBlockedProduct(const Emitter &emitter,
                                                       Nest &nest) {
  SmallVector<unsigned> parallel = nest.parallelLoops();
  if (nest.loops.size() != 3 || parallel.size() != 2 ||
      nest.finish.writes.empty())
    return std::nullopt;
  unsigned summed = nest.reductionLoops().front();
  nest.finish.writes.front().access.sortOutermostFirst(parallel);
  auto [down, across] = std::pair(parallel[0], parallel[1]);
  if (nest.body.reads[0].access.moves(across))
    std::swap(nest.body.reads[0], nest.body.reads[1]);
  const Access &rows = nest.body.reads[0].access,
               &columns = nest.body.reads[1].access;

  auto isStatic = [&](unsigned loop) {
    return nest.loops[loop].extent.constant().has_value();
  };
  auto runsAlong = [&](const Access &operand, unsigned loop) {
    return operand.strides[loop].constant() == 1;
  };
  int64_t m = extentOf(nest, down), n = extentOf(nest, across),
          k = extentOf(nest, summed);
  bool canReadRows =
      runsAlong(rows, summed) || (runsAlong(rows, down) && isStatic(down));
  bool canReadColumns =
      runsAlong(columns, across) ||
      (runsAlong(columns, summed) && isStatic(summed) && k % kChunkSteps == 0);
  int64_t bytes = kernel::storedBytes(rows.element);
  int64_t packed = k * (runsAlong(rows, summed) ? n : std::max(m, n));
  // Partial results that stay in the cache need no copy of the rows.
  bool isLongSum = !runsAlong(rows, summed) && k >= 2 * std::max(m, n) &&
                   m * n * bytes <= emitter.target.l2Bytes / 4;
  // Rows of the result that are a page apart need this schedule's prefetching.
  bool isTall = runsAlong(rows, summed) && m >= kTallRows &&
                k <= kMaxDirectSteps && k * n * bytes <= kMostWholeBytes &&
                n * bytes % 4096 != 0;
  if (isLongSum || isTall || !canReadRows || !canReadColumns ||
      !isStatic(across) || std::min({m, n, k}) < kLeastSide ||
      m * n < kLeastResults || packed * bytes < kLeastOperandBytes ||
      emitter.target.lanes(rows.element) > kChunkSteps)
    return std::nullopt;
  return planContraction(emitter, nest, kBlockSteps, /*isBlocked=*/true);
}

void cpu::emitBlockedProduct(Emitter &emitter, const Nest &nest,
                             const ContractionPlan &plan) {
  BlockedProduct(emitter, nest, plan).emit();
}
