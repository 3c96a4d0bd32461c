//===- WinogradSpectra.cpp - Transformed operands and products ------------===//

#include "WinogradSpectra.h"

#include "Target.h"
#include "nn/Codegen/Schedule/Point.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

static constexpr int64_t kMaxTileHeight = 12;
/// A core's share of the last cache, as a multiple of the second.
static constexpr int64_t kLastCacheShare = 4;

void Spectrum::write(ImplicitLocOpBuilder &b, Value vector,
                     Index address) const {
  if (!isStreamed)
    return store(b, vector, data, address, 1);
  int64_t bytes = cast<VectorType>(vector.getType()).getNumElements() *
                  kernel::storedBytes(data.element);
  vector::StoreOp::create(b, vector, data.storage, address.value(b),
                          /*nontemporal=*/true, llvm::MaybeAlign(bytes));
}

void Spectrum::publish(ImplicitLocOpBuilder &b) const {
  if (isStreamed)
    LLVM::FenceOp::create(b, LLVM::AtomicOrdering::seq_cst);
}

Spectra::Spectra(Emitter &emitter, const WinogradPlan &plan)
    : emitter(emitter), b(emitter.b), plan(plan),
      element(plan.nest.body.reads[0].access.element),
      lanes(emitter.target.lanes(element)),
      lineElements(kCacheLineBytes / kernel::storedBytes(element)) {
  int64_t copies = plan.isFused ? plan.fusedTasks : plan.blocks;
  int64_t features = plan.extent(plan.featureLoop);
  image = allocate(copies, plan.blockTiles, plan.extent(plan.channelLoop),
                   plan.countOf(plan.depthLoops));
  pixels = allocate(copies, plan.blockTiles, features, 1);
  filter = allocate(plan.filterCopies(), plan.depth(), features, 1);
  // A sum that several blocks add to is read again at once.
  filter.isStreamed &= !plan.isFilterGradient || plan.blocks == 1;
}

/// A matrix has `runs` times `run` columns, and no panel spans two runs.
Spectrum Spectra::allocate(int64_t copies, int64_t rows, int64_t run,
                           int64_t runs) const {
  int64_t vectors = emitter.target.vectorRegisters / 8;
  while (run % (vectors * lanes) != 0)
    --vectors;
  int64_t width = vectors * lanes;
  // An odd number of lines apart, the points fall into different cache sets.
  int64_t lines = llvm::divideCeilSigned(rows * run * runs, lineElements) | 1;
  int64_t matrix = lines * lineElements, size = plan.points() * matrix;
  // A stream of less than whole lines would be slow.
  bool isStreamed = !plan.isFused && lanes == lineElements &&
                    copies * size * kernel::storedBytes(element) >
                        kLastCacheShare * emitter.target.l2Bytes;
  return {{emitter.scratch(element, copies * size),
           element,
           0,
           {size, matrix, rows * width, width}},
          runs * run / width,
          width,
          isStreamed};
}

Index Spectra::countTiles(TileBlock block) const {
  if (plan.tiles % plan.blockTiles == 0)
    return plan.blockTiles;
  return min(plan.blockTiles, plan.tiles - block.number * plan.blockTiles);
}

int64_t Spectra::countRowTiles(int64_t rows) const {
  int64_t vectors = filter.width / lanes;
  int64_t spare = emitter.target.vectorRegisters - vectors - 2;
  return llvm::divideCeilSigned(rows,
                                std::min(spare / vectors, kMaxTileHeight));
}

/// Covers `rows` with register tiles whose heights differ by one at most.
void Spectra::forEachRowTile(int64_t rows, RowTileBody body) const {
  int64_t count = countRowTiles(rows);
  int64_t height = rows / count, taller = rows % count;
  emitLoop(b, {0, taller}, {}, [&](Index tile, Carried none) {
    body(tile, tile * (height + 1), height + 1);
    return none;
  });
  emitLoop(b, {taller, count - taller}, {}, [&](Index tile, Carried none) {
    body(tile, tile * height + taller, height);
    return none;
  });
}

void Spectra::multiplyTile(const TileOperand &left, TileOperand right,
                           ArrayRef<Span> terms, const Spectrum &to,
                           Index address, Condition isFirst) const {
  for (int64_t lane = 0; lane < to.width; lane += lanes)
    right.offsets.push_back(lane);
  int64_t size = std::ssize(left.offsets) * to.width;
  if (!plan.isFused && !to.isStreamed)
    for (int64_t at = 0; at < size; at += lineElements)
      memref::PrefetchOp::create(b, to.data.storage, (address + at).value(b),
                                 /*isWrite=*/true, /*localityHint=*/3,
                                 /*isDataCache=*/true);
  Carried sums = sumOuterProducts(emitter, left, right, lanes, terms);
  emitBranch(b, isFirst, {}, [&](bool overwrites) {
    for (int64_t at = 0; at < size; at += lanes) {
      Value sum = sums[at / lanes];
      if (!overwrites)
        sum = arith::AddFOp::create(b, sum,
                                    load(b, to.data, address + at, 1, lanes));
      to.write(b, sum, address + at);
    }
    return Carried();
  });
}

static Access walk(const Access &memory, Index address,
                   SmallVector<Index> strides) {
  return {memory.storage, memory.element, address, std::move(strides)};
}

/// The tiles that share a panel take turns at the vectors of a later one.
void Spectra::lookAhead(TileOperand &operand, const Spectrum &spectrum,
                        Index distance, Index tile) const {
  operand.ahead.emplace_back(operand.access).offset =
      operand.access.offset + distance +
      mod(tile, spectrum.width / lanes) * lanes;
}

/// A fused task would wait for memory in its transforms, and leave it idle in
/// its products. So each of a block's `steps` asks for a share of what the next
/// transforms will touch. Tiles advance through a dense tensor about evenly.
void Spectra::prefetchTensors(TileOperand &operand, TileBlock block, Index step,
                              int64_t steps,
                              ArrayRef<int64_t> stepsPerLoop) const {
  unsigned outermost = plan.batchLoops.empty() ? plan.axes[0].pixelLoop
                                               : plan.batchLoops.front();
  auto follow = [&](const Access &tensor, int64_t width, int64_t blocksAhead) {
    int64_t span = tensor.strides[outermost].constant().value_or(0) *
                   plan.extent(outermost);
    int64_t used = plan.tiles * width * plan.points();
    if (!tensor.storage || span <= 0 || span > used)
      return;
    int64_t perBlock = span * plan.blockTiles / plan.tiles;
    int64_t lead = span * plan.axes[1].tiles / plan.tiles * 3 / 2;
    int64_t perStep = llvm::divideCeilSigned(perBlock, steps);
    operand.ahead.push_back(
        walk(tensor,
             tensor.offset + (block.number + blocksAhead) * perBlock + lead +
                 step * perStep,
             llvm::map_to_vector(stepsPerLoop, [&](int64_t count) {
               return Index(count * perStep);
             })));
  };
  const Nest &nest = plan.nest;
  int64_t features = plan.extent(plan.featureLoop);
  follow(nest.body.reads[0].access, plan.depth(), 1);
  if (plan.isFilterGradient)
    return follow(nest.body.reads[1].access, features, 1);
  for (const Binding &binding :
       llvm::concat<const Binding>(nest.finish.reads, nest.finish.writes))
    if (binding.access.distance(plan.featureLoop) == 1)
      follow(binding.access, features, pixels.panels > 1);
}

void Spectra::multiplyByFilter(TileBlock block, Index point,
                               Index panel) const {
  int64_t rowTiles = countRowTiles(plan.blockTiles);
  forEachRowTile(plan.blockTiles, [&](Index tile, Index row, int64_t height) {
    Index first = image.address(block.copy, point, 0, row);
    TileOperand left{walk(image.data, first, {image.panelStride(), 1}), {}, {}};
    for (int64_t i : llvm::seq(height))
      left.offsets.push_back(i * image.width);
    TileOperand right{walk(filter.data, filter.address(0, point, panel, 0),
                           {image.width * filter.width, filter.width}),
                      {},
                      {}};
    if (plan.isFused) {
      Index visit = (panel * plan.points() + point) * rowTiles + tile;
      prefetchTensors(left, block, visit * plan.depth(),
                      pixels.panels * plan.points() * rowTiles * plan.depth(),
                      {image.width, 1});
    } else {
      left.ahead.push_back(walk(image.data, first + height * image.width,
                                {image.panelStride(), height}));
      lookAhead(right, filter, filter.panelStride(), tile);
    }
    multiplyTile(left, right, {{0, image.panels}, {0, image.width}}, pixels,
                 pixels.address(block.copy, point, panel, row), true);
  });
}

void Spectra::addToFilter(TileBlock block, Index point, Index panel, Index copy,
                          Condition isFirst) const {
  Span terms{0, countTiles(block)};
  int64_t rowTiles = countRowTiles(image.width);
  // After the last panel comes the next block, or else the next point.
  auto toNext = [&](const Spectrum &spectrum, Index index) {
    return (index == spectrum.panels - 1)
        .select(spectrum.address(plan.blocks > 1, plan.blocks == 1,
                                 1 - spectrum.panels, 0),
                spectrum.panelStride());
  };
  emitLoop(b, {0, image.panels}, {}, [&](Index part, Carried none) {
    forEachRowTile(image.width, [&](Index tile, Index row, int64_t height) {
      Index first = image.address(block.copy, point, part, 0);
      TileOperand left{walk(image.data, first, {image.width}), {}, {}};
      for (int64_t i : llvm::seq(height))
        left.offsets.push_back(i);
      TileOperand right{walk(pixels.data,
                             pixels.address(block.copy, point, panel, 0),
                             {pixels.width}),
                        {},
                        {}};
      if (plan.isFused) {
        Index visit =
            ((panel * plan.points() + point) * image.panels + part) * rowTiles +
            tile;
        prefetchTensors(left, block, visit * plan.blockTiles,
                        pixels.panels * plan.points() * image.panels *
                            rowTiles * plan.blockTiles,
                        {1});
      } else {
        lookAhead(left, image, toNext(image, part), tile);
        lookAhead(right, pixels, toNext(pixels, panel), tile);
      }
      left.access.offset = first + row;
      multiplyTile(left, right, terms, filter,
                   filter.address(copy, point, panel, part * image.width + row),
                   isFirst);
    });
    return none;
  });
}
