//===- LongSum.cpp - A contraction with few results and many terms --------===//

#include "LongSum.h"

#include "Target.h"
#include "Tasks.h"
#include "TiledContraction.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

/// The fewest blocks that repay a partial result of their own.
static constexpr int64_t kBlocksPerPartial = 4;
/// Enough partial results for the cores of a large machine. Their count orders
/// the sum, so it cannot follow the host's.
static constexpr int64_t kWantedPartials = 64;
static constexpr int64_t kTasksPerCore = 4;
/// The fewest tiles that repay a task's reading a block of each operand.
static constexpr int64_t kMinTilesPerTask = 4;

namespace {
class LongSum : TiledContraction {
public:
  using TiledContraction::TiledContraction;
  Index emit(Access &partial, Index size);

private:
  /// A task's buffers, and where it is.
  struct Block {
    Access tile, staged, sums;
    SmallVector<Span> tiles, terms, nextTerms;
    Condition isFirst;
  };

  Access stage(const Block &block, const Access &panel, TilePosition position);
  void streamAhead(const Block &block, const Access &operand, TileOperand &part,
                   TilePosition position) const;
  void addBlock(const Block &block);

  /// Zero if it is not known.
  int64_t tilesPerTask = 0;
};
} // namespace

/// The block's terms of a panel, as whole vectors in a row. The first tile that
/// needs them makes the copy.
Access LongSum::stage(const Block &block, const Access &panel,
                      TilePosition position) {
  SmallVector<int64_t> starts = vectorStarts(lanes);
  Access staged = block.staged;
  Index stride = std::ssize(starts) * lanes;
  for (Span span : llvm::reverse(block.terms)) {
    staged.strides.insert(staged.strides.begin(), stride);
    staged.offset = staged.offset - span.begin * stride;
    stride = stride * span.size;
  }
  Condition isNew = true;
  for (auto [loop, span] : llvm::zip_equal(order, block.tiles))
    if (!columns().moves(loop))
      isNew = isNew & (position[loop] == span.begin);
  emitEither(b, isNew, [&](bool copies) {
    if (!copies)
      return;
    emitLoops(b, block.terms, {}, [&](ArrayRef<Index> step, Carried none) {
      Index from = panel.address(step), to = staged.address(step);
      for (auto [vector, start] : llvm::enumerate(starts))
        store(b, load(b, panel, from + start, 1, lanes), staged,
              to + static_cast<int64_t>(vector) * lanes, 1);
      return none;
    });
  });
  return staged;
}

/// The next block of `operand` is about one run of memory. Each tile asks for
/// its share of that run, so that no line is asked for twice.
void LongSum::streamAhead(const Block &block, const Access &operand,
                          TileOperand &part, TilePosition position) const {
  int64_t spacing = operand.strides[reduced.back()].constant().value_or(0);
  if (spacing <= 0 ||
      spacing * kernel::storedBytes(element) > tilesPerTask * kCacheLineBytes)
    return;
  Index number = 0;
  for (auto [loop, span] : llvm::zip_equal(order, block.tiles)) {
    int64_t unit = loop == plan.columns.loop ? panelsPerBlock : 1;
    number = (number * span.size - span.begin) * unit + position[loop];
  }
  Access stream{operand.storage, element, operand.offset, {}};
  Index stride = llvm::divideCeilSigned(spacing, tilesPerTask);
  for (auto [loop, now, next] :
       llvm::reverse(llvm::zip_equal(reduced, block.terms, block.nextTerms))) {
    stream.strides.insert(stream.strides.begin(), stride);
    stream.offset =
        stream.offset + next.begin * operand.strides[loop] - now.begin * stride;
    stride = stride * now.size;
  }
  stream.offset = stream.offset + number * stride;
  part.ahead.push_back(stream);
}

void LongSum::addBlock(const Block &block) {
  const Access &sums = block.sums;
  forEachTile(block.tiles, [&](TilePosition position) {
    TileOperand left = locate(rows(), plan.rows, position);
    TileOperand right = locate(columns(), plan.columns, position);
    if (plan.stagesColumns)
      right.access = stage(block, right.access, position);
    if (!plan.rows.isPacked)
      streamAhead(block, rows(), left, position);
    if (!plan.columns.isPacked)
      streamAhead(block, columns(), right, position);
    multiply(left, right, block.terms, block.tile);
    drain(position, block.tile,
          [&](ArrayRef<Index> at, Value sum, Lanes which) {
            Index address = sums.address(at);
            Index stride = sums.strides[plan.columns.loop];
            Value both = arith::AddFOp::create(
                b, sum, load(b, sums, address, stride, which.count));
            store(b, block.isFirst.select(sum, both), sums, address, stride);
          });
  });
}

Index LongSum::emit(Access &partial, Index size) {
  auto steps = static_cast<int64_t>(plan.steps);
  int64_t bytes = kernel::storedBytes(element);
  SmallVector<Index> space = tileSpace(plan.steps);
  Tiling blocks(
      llvm::map_to_vector(
          reduced, [&](unsigned loop) { return nest.loops[loop].extent; }),
      plan.steps);
  // A task's partial results take a quarter of the second cache.
  int64_t cached = std::max<int64_t>(
      emitter.target.l2Bytes / 4 /
          (plan.rows.size * plan.columns.size * panelsPerBlock * bytes),
      1);
  int64_t wanted = llvm::divideCeilSigned(
      kWantedPartials,
      Tiling(space, Index(cached)).count().constant().value_or(1));
  // Copies that all stay in the cache are cheaper to combine.
  bool isSmall = size.upperBound() <= emitter.target.l2Bytes / wanted / bytes;
  Index copies = min(
      wanted, ceilDiv(blocks.count(), kBlocksPerPartial / (isSmall ? 2 : 1)));

  // A sum too short to give enough tasks is cut across its results as well.
  Index tiles = 1;
  for (Index extent : space)
    tiles = tiles * extent;
  Tiling parts(space,
               min(cached, max(floorDiv(tiles * copies,
                                        emitter.target.cores * kTasksPerCore),
                               kMinTilesPerTask)));
  tilesPerTask = tiles.constant().value_or(0) * panelsPerBlock /
                 std::max<int64_t>(parts.count().constant().value_or(1), 1);

  partial.storage = emitter.scratch(element, size * copies);
  Access sums = nest.finish.writes.front().access;
  sums.storage = partial.storage;
  emitTasks(b, copies * parts.count(), [&](Index task) {
    Access tile = allocateTile(), staged;
    // Tiling may round a block up by half.
    if (plan.stagesColumns)
      staged =
          allocate(steps * 3 / 2 * llvm::alignTo(plan.columns.size, lanes), {});
    Index perCopy = parts.count().within(1, parts.count().upperBound());
    Index copy = floorDiv(task, perCopy);
    Index divisor = copies.within(1, wanted);
    Index first = floorDiv(copy * blocks.count(), divisor);
    Index end = floorDiv((copy + 1) * blocks.count(), divisor);
    SmallVector<Span> own = parts.tile(mod(task, perCopy));
    sums.offset = copy * size;
    auto termsOf = [&](Index block) {
      return blocks.tile(block.within(0, blocks.count().upperBound()));
    };
    emitEach(b, {first, end - first}, [&](Index block) {
      addBlock({tile, staged, sums, own, termsOf(block),
                termsOf(min(block + 1, blocks.count() - 1)), block == first});
    });
  });
  return copies;
}

Index cpu::emitLongSum(Emitter &emitter, const Nest &nest,
                       const ContractionPlan &plan, Access &partial,
                       Index size) {
  return LongSum(emitter, nest, plan).emit(partial, size);
}
