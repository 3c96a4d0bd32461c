//===- Scatters.cpp - tensor.gather and tensor.scatter --------------------===//
//
// Both relate a whole tensor to its slices. The leading axes of the indices
// number the slices, and the last holds the coordinates of one.
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"
#include "nn/Dialect/NN/Builders/LoopNest.h"
#include "nn/Dialect/NN/Builders/Shapes.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::nn;

static SmallVector<Index> batchExtents(ImplicitLocOpBuilder &b, Value indices) {
  SmallVector<Index> extents = extentsOf(b, indices);
  extents.pop_back();
  return extents;
}

static Index asIndex(Expr integer) {
  ImplicitLocOpBuilder &b = integer.getBuilder();
  return {b, convert(integer, b.getIndexType()).getValue()};
}

static Index readCoordinate(LoopNest &nest, Value indices, Subscripts batch,
                            size_t number) {
  batch.push_back(getAffineConstantExpr(static_cast<int64_t>(number),
                                        indices.getContext()));
  return asIndex(nest.read(indices, batch));
}

/// Whether the slices have an axis of extent 1 for each coordinate.
static bool keepsUnitAxes(RankedTensorType slices, RankedTensorType whole,
                          size_t batchRank) {
  return slices.getRank() == whole.getRank() + static_cast<int64_t>(batchRank);
}

static LogicalResult convertGather(tensor::GatherOp op,
                                   PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  ArrayRef<int64_t> chosen = op.getGatherDims();
  SmallVector<Index> outer = batchExtents(b, op.getIndices()),
                     inner = extentsOf(b, op.getSource());
  bool hasUnits =
      keepsUnitAxes(op.getResultType(), op.getSourceType(), outer.size());
  LoopNest nest(b);
  Subscripts batch = nest.parallel(outer), all = batch;
  SmallVector<Index> position;
  for (auto [axis, extent] : llvm::enumerate(inner)) {
    const int64_t *found = llvm::find(chosen, axis);
    if (found == chosen.end() || hasUnits)
      all.push_back(nest.parallel(found == chosen.end() ? extent : 1));
    position.push_back(found == chosen.end()
                           ? nest.position(all.back())
                           : readCoordinate(nest, op.getIndices(), batch,
                                            found - chosen.begin()));
  }
  Value gathered = nest.store(nest.gather(op.getSource(), position), all);
  rewriter.replaceOp(op, conform(b, gathered, op.getType()));
  return success();
}

namespace {
/// A scatter as a gather, which runs in parallel and has a derivative. A slot
/// is one choice of coordinates. Each finds out which slice is written there.
class ScatterConverter {
public:
  ScatterConverter(tensor::ScatterOp op, OpBuilder &builder)
      : op(op), b(op.getLoc(), builder),
        outer(batchExtents(b, op.getIndices())),
        inner(extentsOf(b, op.getDest())) {}

  Value convert();

private:
  Value findSlots();
  Value sumBySlot(Value slots, function_ref<Index(Index)> termOfSlice);
  Value readSlice(Index slice, ArrayRef<Index> position);

  tensor::ScatterOp op;
  ImplicitLocOpBuilder b;
  SmallVector<Index> outer, inner;
};
} // namespace

static Value asI64(ImplicitLocOpBuilder &b, Index index) {
  return convert({b, index.value(b)}, b.getI64Type());
}

Value ScatterConverter::findSlots() {
  LoopNest nest(b);
  Subscripts batch = nest.parallel(outer);
  Index slot = 0;
  for (auto [number, axis] : llvm::enumerate(op.getScatterDims())) {
    Index coordinate = readCoordinate(nest, op.getIndices(), batch, number);
    cf::AssertOp::create(
        b, ((coordinate >= 0) & (coordinate < inner[axis])).value(b),
        "'tensor.scatter' op index is out of range for axis " +
            std::to_string(axis));
    slot = slot * inner[axis] + coordinate;
  }
  return nest.store(asI64(b, slot), batch);
}

Value ScatterConverter::sumBySlot(Value slots,
                                  function_ref<Index(Index)> termOfSlice) {
  Index count = 1;
  for (int64_t axis : op.getScatterDims())
    count = count * inner[axis];
  LoopNest nest(b);
  Subscripts batch = nest.parallel(outer);
  Value terms =
      nest.store(asI64(b, termOfSlice(nest.rowMajorPosition(batch))), batch);
  Shape shape = {count.folded(b)};
  return ScatterAddOp::create(b, tensorTypeOf(shape, b.getI64Type()), terms,
                              slots, dynamicSizes(shape),
                              /*axis=*/0, /*batch_dims=*/0);
}

Value ScatterConverter::readSlice(Index slice, ArrayRef<Index> position) {
  SmallVector<Index> at(outer.size());
  for (auto [coordinate, extent] : llvm::reverse(llvm::zip(at, outer))) {
    coordinate = mod(slice, max(extent, 1));
    slice = floorDiv(slice, max(extent, 1));
  }
  for (auto [axis, coordinate] : llvm::enumerate(position)) {
    if (!llvm::is_contained(op.getScatterDims(), axis))
      at.push_back(coordinate);
    else if (keepsUnitAxes(op.getSourceType(), op.getDestType(), outer.size()))
      at.push_back(0);
  }
  return tensor::ExtractOp::create(b, op.getSource(), values(b, at));
}

Value ScatterConverter::convert() {
  Value slots = findSlots();
  Value writerCounts = sumBySlot(slots, [](Index) { return Index(1); });
  Value writers = sumBySlot(slots, [](Index slice) { return slice; });

  LoopNest nest(b);
  Subscripts all = nest.parallel(inner);
  SmallVector<Index> position = nest.positions(all);
  Value old = nest.read(op.getDest(), all);
  Index slot = 0;
  for (int64_t axis : op.getScatterDims())
    slot = slot * inner[axis] + position[axis];
  Index count = asIndex(nest.gather(writerCounts, slot));
  Index writer = asIndex(nest.gather(writers, slot));
  cf::AssertOp::create(b, (count <= 1).value(b),
                       "'tensor.scatter' op has the same index twice");
  auto element = scf::IfOp::create(
      b, (count == 1).value(b),
      [&](OpBuilder &, Location) {
        scf::YieldOp::create(b, readSlice(writer, position));
      },
      [&](OpBuilder &, Location) { scf::YieldOp::create(b, old); });
  return conform(b, nest.store(element.getResult(0), all), op.getType());
}

static LogicalResult convertScatter(tensor::ScatterOp op,
                                    PatternRewriter &rewriter) {
  rewriter.replaceOp(op, ScatterConverter(op, rewriter).convert());
  return success();
}

void input::populateScatterPatterns(RewritePatternSet &patterns) {
  patterns.add(convertGather).add(convertScatter);
}
