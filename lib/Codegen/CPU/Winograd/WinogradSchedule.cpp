//===- WinogradSchedule.cpp - Runs a convolution by its Winograd plan -----===//
//
// The image and the second read are transformed, a matrix product runs at each
// point, and its results are transformed back and finished. A last tile steps
// back to fit, so nothing is read beyond an operand.
//
//===----------------------------------------------------------------------===//

#include "Packing.h"
#include "Tasks.h"
#include "WinogradSpectra.h"
#include "WinogradTransforms.h"
#include "nn/Codegen/Schedule/Accumulators.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

/// The tiles or channels that a task transforms, if that is all it does.
static constexpr int64_t kItemsPerTask = 32;

namespace {
/// Where a square of a tensor starts.
struct Corner {
  SmallVector<Index> position;
  /// How many of its rows and columns an earlier square has covered.
  std::array<Index, 2> skipped = {};
};

class WinogradSchedule {
public:
  WinogradSchedule(Emitter &emitter, const WinogradPlan &plan);
  void emit();

private:
  void place(Corner &corner, ArrayRef<unsigned> loops, Index number) const;
  Corner locateTile(TileBlock block, Index row) const;
  void forEach(Span span, function_ref<void(Index)> body);
  void forEachVector(Corner corner, unsigned loop, Index first, int64_t width,
                     function_ref<void(const Corner &, Index lane)> body);

  void transformImage(Transformer &transformer, TileBlock block, Index panel,
                      Span rows);
  void visitPixels(Transformer &transformer, TileBlock block, Index panel,
                   Span rows);
  void visitFilter();
  void transformOperand(Transformer &transformer, const Corner &corner,
                        const Spectrum &to, Index address);
  void finishResult(Transformer &transformer, const Corner &corner,
                    const Spectrum &from, Index address, int64_t copies);
  void repair(Transformer &transformer, const Corner &corner);

  void emitFused();
  void emitInRounds();

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  const WinogradPlan &plan;
  const Nest &nest;
  const Access &imageRead, &otherRead;
  int64_t lanes;
  /// For each axis, the loop that the result runs along, and the summed one.
  std::array<unsigned, 2> resultLoops = {}, summedLoops = {};
  Spectra spectra;
  const Spectrum &image = spectra.image, &pixels = spectra.pixels,
                 &filter = spectra.filter;
};
} // namespace

WinogradSchedule::WinogradSchedule(Emitter &emitter, const WinogradPlan &plan)
    : emitter(emitter), b(emitter.b), plan(plan), nest(plan.nest),
      imageRead(nest.body.reads[0].access),
      otherRead(nest.body.reads[1].access),
      lanes(emitter.target.lanes(imageRead.element)), spectra(emitter, plan) {
  for (auto [axis, result, summed] :
       llvm::zip_equal(plan.axes, resultLoops, summedLoops)) {
    result = plan.isFilterGradient ? axis.tapLoop : axis.pixelLoop;
    summed = plan.isFilterGradient ? axis.pixelLoop : axis.tapLoop;
  }
}

void WinogradSchedule::place(Corner &corner, ArrayRef<unsigned> loops,
                             Index number) const {
  corner.position.resize(nest.loops.size());
  for (unsigned loop : llvm::reverse(loops)) {
    corner.position[loop] = mod(number, plan.extent(loop));
    number = floorDiv(number, plan.extent(loop));
  }
}

/// The rows past the end of the last block repeat the last tile.
Corner WinogradSchedule::locateTile(TileBlock block, Index row) const {
  Index number = min(block.number * plan.blockTiles + row, plan.tiles - 1)
                     .within(0, plan.tiles - 1);
  Corner corner{SmallVector<Index>(nest.loops.size())};
  for (size_t side : {1, 0}) {
    const WinogradAxis &axis = plan.axes[side];
    int64_t extent = plan.extent(axis.pixelLoop);
    Index start = mod(number, axis.tiles) * axis.pixels;
    if (extent % axis.pixels != 0)
      corner.skipped[side] = max(start + (axis.pixels - extent), 0);
    corner.position[axis.pixelLoop] = start - corner.skipped[side];
    number = floorDiv(number, axis.tiles);
  }
  place(corner, plan.batchLoops, number);
  return corner;
}

void WinogradSchedule::forEach(Span span, function_ref<void(Index)> body) {
  emitLoop(b, span, {}, [&](Index counter, Carried none) {
    body(counter);
    return none;
  });
}

void WinogradSchedule::forEachVector(
    Corner corner, unsigned loop, Index first, int64_t width,
    function_ref<void(const Corner &, Index)> body) {
  forEach({0, width / lanes}, [&](Index vector) {
    Index lane = vector * lanes;
    corner.position[loop] = first + lane;
    body(corner, lane);
  });
}

//===----------------------------------------------------------------------===//
// Transforms
//===----------------------------------------------------------------------===//

static Index addressIn(const Access &access, Index origin,
                       std::array<unsigned, 2> loops, Index row, Index column) {
  return origin + row * access.strides[loops[0]] +
         column * access.strides[loops[1]];
}

void WinogradSchedule::transformImage(Transformer &transformer, TileBlock block,
                                      Index panel, Span rows) {
  int64_t panelsPerRun = plan.extent(plan.channelLoop) / image.width;
  forEach(rows, [&](Index row) {
    Corner tile = locateTile(block, row);
    place(tile, plan.depthLoops, floorDiv(panel, panelsPerRun));
    Index start = image.address(block.copy, 0, panel, row);
    auto transformVector = [&](const Corner &corner, Index lane) {
      Index origin = imageRead.address(corner.position);
      transformer.apply(
          imageTransform(plan),
          [&](Index i, Index j) {
            return load(b, imageRead,
                        addressIn(imageRead, origin, resultLoops, i, j), 1,
                        lanes);
          },
          [&](Index i, Index j, Value value) {
            Index point = i * plan.axes[1].points() + j;
            image.write(b, value, start + lane + point * image.pointStride());
          });
    };
    forEachVector(tile, plan.channelLoop,
                  mod(panel, panelsPerRun) * image.width, image.width,
                  transformVector);
  });
}

/// Transforms the cotangent of a filter gradient, or else finishes the result.
void WinogradSchedule::visitPixels(Transformer &transformer, TileBlock block,
                                   Index panel, Span rows) {
  rows.size = min(rows.size, spectra.countTiles(block) - rows.begin);
  forEach(rows, [&](Index row) {
    Index start = pixels.address(block.copy, 0, panel, row);
    forEachVector(
        locateTile(block, row), plan.featureLoop, panel * pixels.width,
        pixels.width, [&](const Corner &corner, Index lane) {
          if (plan.isFilterGradient)
            transformOperand(transformer, corner, pixels, start + lane);
          else
            finishResult(transformer, corner, pixels, start + lane, 1);
        });
  });
}

/// Transforms the filter, or else finishes its gradient.
void WinogradSchedule::visitFilter() {
  int64_t channels = plan.extent(plan.channelLoop);
  Tiling tasks({filter.panels, channels}, Index(kItemsPerTask));
  emitTasks(b, tasks.count(), [&](Index task) {
    Transformer transformer(emitter, imageRead.element);
    SmallVector<Span> spans = tasks.tile(task);
    spans.push_back({0, plan.countOf(plan.depthLoops)});
    emitLoops(b, spans, {}, [&](ArrayRef<Index> at, Carried none) {
      Index panel = at[0], channel = at[1], run = at[2];
      Corner first;
      place(first, plan.depthLoops, run);
      first.position[plan.channelLoop] = channel;
      Index start = filter.address(0, 0, panel, run * channels + channel);
      forEachVector(first, plan.featureLoop, panel * filter.width, filter.width,
                    [&](const Corner &corner, Index lane) {
                      if (plan.isFilterGradient)
                        finishResult(transformer, corner, filter, start + lane,
                                     plan.filterCopies());
                      else
                        transformOperand(transformer, corner, filter,
                                         start + lane);
                    });
      return none;
    });
    filter.publish(b);
  });
}

void WinogradSchedule::transformOperand(Transformer &transformer,
                                        const Corner &corner,
                                        const Spectrum &to, Index address) {
  Index origin = otherRead.address(corner.position);
  transformer.apply(
      plan.isFilterGradient ? pixelTransform(plan) : tapTransform(plan),
      [&](Index i, Index j) {
        Value value =
            load(b, otherRead, addressIn(otherRead, origin, summedLoops, i, j),
                 otherRead.strides[plan.featureLoop], lanes);
        Condition isNew = (i >= corner.skipped[0]) & (j >= corner.skipped[1]);
        return isNew.select(value, arith::ConstantOp::create(
                                       b, b.getZeroAttr(value.getType())));
      },
      [&](Index i, Index j, Value value) {
        Index point = i * plan.axes[1].points() + j;
        to.write(b, value, address + point * to.pointStride());
      });
}

static Value isNotFinite(ImplicitLocOpBuilder &b, Value value) {
  Value zero = arith::SubFOp::create(b, value, value);
  return arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, zero, zero);
}

void WinogradSchedule::finishResult(Transformer &transformer,
                                    const Corner &corner, const Spectrum &from,
                                    Index address, int64_t copies) {
  Transform transform = transposed(
      plan.isFilterGradient ? tapTransform(plan) : pixelTransform(plan));
  Value total = transformer.applyAndKeep(transform, [&](Index i, Index j) {
    Index point = i * plan.axes[1].points() + j;
    Index first = address + point * from.pointStride();
    auto read = [&](Index copy) {
      return load(b, from.data, first + from.address(copy, 0, 0, 0), 1, lanes);
    };
    auto add = [&](Index copy, Carried sum) {
      return Carried{arith::AddFOp::create(b, sum.front(), read(copy))};
    };
    return emitLoop(b, {1, copies - 1}, {read(0)}, add).front();
  });
  Value needsRepair = vector::ReductionOp::create(b, vector::CombiningKind::OR,
                                                  isNotFinite(b, total));
  emitBranch(b, Condition(b, needsRepair), {}, [&](bool holds) {
    if (holds)
      repair(transformer, corner);
    return Carried();
  });

  SmallVector<Span> fresh;
  for (auto [skipped, matrix] : llvm::zip_equal(corner.skipped, transform))
    fresh.push_back({skipped, std::ssize(matrix) - skipped});
  emitLoops(b, fresh, {}, [&](ArrayRef<Index> at, Carried none) {
    SmallVector<Index> position = corner.position;
    for (auto [loop, step] : llvm::zip_equal(resultLoops, at))
      position[loop] = position[loop] + step;
    Point point(emitter, nest.finish, position, {plan.featureLoop, lanes});
    finishAt(point, nest.accumulators, transformer.get(at[0], at[1]),
             /*isPartial=*/false);
    return none;
  });
}

/// The transforms spread a NaN or an infinity to results that do not depend on
/// it, and may overflow. Such results are summed again, directly.
void WinogradSchedule::repair(Transformer &transformer, const Corner &corner) {
  auto sideOf = [&](const WinogradAxis &axis) {
    return plan.isFilterGradient ? axis.taps : axis.pixels;
  };
  int64_t width = sideOf(plan.axes[1]);
  SmallVector<unsigned> summed = nest.reductionLoops();
  imageRead.sortOutermostFirst(summed);
  SmallVector<Span> terms;
  for (unsigned loop : summed)
    terms.push_back({0, nest.loops[loop].extent});
  auto type = VectorType::get(lanes, imageRead.element);
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(type));

  forEach({0, sideOf(plan.axes[0])}, [&](Index i) {
    auto addProducts = [&](ArrayRef<Index> at, Carried sums) {
      SmallVector<Index> position = corner.position;
      for (auto [loop, counter] : llvm::zip_equal(summed, at))
        position[loop] = counter;
      Value factors = load(b, otherRead, otherRead.address(position),
                           otherRead.strides[plan.featureLoop], lanes);
      Index origin = imageRead.address(position);
      for (int64_t j : llvm::seq(width)) {
        Value factor =
            load(b, imageRead, addressIn(imageRead, origin, resultLoops, i, j),
                 0, 1);
        sums[j] =
            multiplyAdd(emitter, vector::BroadcastOp::create(b, type, factor),
                        factors, sums[j]);
      }
      return sums;
    };
    Carried sums = emitLoops(b, terms, Carried(width, zero), addProducts);
    for (int64_t j : llvm::seq(width)) {
      Value first = transformer.get(i, j);
      transformer.set(
          i, j,
          arith::SelectOp::create(b, isNotFinite(b, first), sums[j], first));
    }
  });
}

//===----------------------------------------------------------------------===//
// Tasks
//===----------------------------------------------------------------------===//

void WinogradSchedule::emitFused() {
  emitTasks(b, plan.fusedTasks, [&](Index task) {
    Transformer transformer(emitter, imageRead.element);
    Index first = floorDiv(task * plan.blocks, plan.fusedTasks);
    Index end = floorDiv((task + 1) * plan.blocks, plan.fusedTasks);
    forEach({first, end - first}, [&](Index number) {
      TileBlock block{number.within(0, plan.blocks - 1), task};
      Span rows{0, plan.blockTiles};
      forEach({0, image.panels}, [&](Index panel) {
        transformImage(transformer, block, panel, rows);
      });
      forEach({0, pixels.panels}, [&](Index panel) {
        if (plan.isFilterGradient)
          visitPixels(transformer, block, panel, rows);
        forEach({0, plan.points()}, [&](Index point) {
          if (plan.isFilterGradient)
            spectra.addToFilter(block, point, panel, task, number == first);
          else
            spectra.multiplyByFilter(block, point, panel);
        });
        if (!plan.isFilterGradient)
          visitPixels(transformer, block, panel, rows);
      });
    });
  });
}

void WinogradSchedule::emitInRounds() {
  auto transformAll = [&](const Spectrum &spectrum, auto step) {
    Tiling tasks({plan.blocks, spectrum.panels, plan.blockTiles},
                 Index(kItemsPerTask));
    emitTasks(b, tasks.count(), [&](Index task) {
      Transformer transformer(emitter, imageRead.element);
      SmallVector<Span> spans = tasks.tile(task);
      forEach(spans[0], [&](Index block) {
        forEach(spans[1], [&](Index panel) {
          (this->*step)(transformer, {block, block}, panel, spans[2]);
        });
      });
      spectrum.publish(b);
    });
  };
  transformAll(image, &WinogradSchedule::transformImage);
  if (plan.isFilterGradient) {
    transformAll(pixels, &WinogradSchedule::visitPixels);
    emitTasks(b, plan.points(), [&](Index point) {
      forEach({0, plan.blocks}, [&](Index block) {
        forEach({0, pixels.panels}, [&](Index panel) {
          spectra.addToFilter({block, block}, point, panel, 0, block == 0);
        });
      });
      filter.publish(b);
    });
    return;
  }
  emitTasks(b, plan.points() * plan.blocks, [&](Index task) {
    Index block = mod(task, plan.blocks), point = floorDiv(task, plan.blocks);
    forEach({0, pixels.panels}, [&](Index panel) {
      spectra.multiplyByFilter({block, block}, point, panel);
    });
    pixels.publish(b);
  });
  transformAll(pixels, &WinogradSchedule::visitPixels);
}

void WinogradSchedule::emit() {
  if (!plan.isFilterGradient)
    visitFilter();
  if (plan.isFused)
    emitFused();
  else
    emitInRounds();
  if (plan.isFilterGradient)
    visitFilter();
}

void cpu::emitWinograd(Emitter &emitter, WinogradPlan plan) {
  // Stored lane by lane, a filter gradient would crowd into one cache set.
  auto isStaged = [&](const Stage &stage, const Access &) {
    return &stage == &plan.nest.finish;
  };
  withStagedOperands(emitter, plan.nest, plan.featureLoop, isStaged,
                     [&] { WinogradSchedule(emitter, plan).emit(); });
}
