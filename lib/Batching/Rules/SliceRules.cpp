//===- SliceRules.cpp - Batching reads and writes at a position -----------===//
//
// At a position that all lanes share, a slice stays a slice. Otherwise a read
// is a gather, and a write chooses between a gather and what was there.
//
//===----------------------------------------------------------------------===//

#include "RuleSet.h"

#include "nn/Dialect/NN/Builders/Shapes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::nn;

namespace {
/// A strided box in one lane's tensor.
struct Box {
  explicit Box(OffsetSizeAndStrideOpInterface op)
      : offsets(op.getMixedOffsets()), sizes(op.getMixedSizes()),
        strides(op.getMixedStrides()) {}
  Box(Builder &builder, ValueRange indices)
      : offsets(indices.begin(), indices.end()),
        sizes(indices.size(), builder.getIndexAttr(1)), strides(sizes) {}

  /// The axes along which the lanes look at different places.
  SmallVector<int64_t> findVaryingAxes(Lanes lanes) const {
    return llvm::filter_to_vector(
        llvm::seq(std::ssize(offsets)), [&](int64_t axis) {
          return lanes.vary(offsets[axis]) || lanes.vary(strides[axis]);
        });
  }

  /// This box in every lane, but from 0 to its `extent` on each of `axes`.
  Box forAllLanes(Lanes lanes, ArrayRef<int64_t> axes,
                  function_ref<OpFoldResult(int64_t)> extent) const {
    Box all = *this;
    OpFoldResult zero = lanes.builder.getIndexAttr(0),
                 one = lanes.builder.getIndexAttr(1);
    for (int64_t axis : llvm::seq(std::ssize(offsets))) {
      bool isWhole = llvm::is_contained(axes, axis);
      all.offsets[axis] = isWhole ? zero : lanes.get(offsets[axis]);
      all.sizes[axis] = isWhole ? extent(axis) : lanes.get(sizes[axis]);
      all.strides[axis] = isWhole ? one : lanes.get(strides[axis]);
    }
    all.offsets.insert(all.offsets.begin(), zero);
    all.sizes.insert(all.sizes.begin(), lanes.count());
    all.strides.insert(all.strides.begin(), one);
    return all;
  }

  Expr extract(Expr x, RankedTensorType type) const {
    return x.create<tensor::ExtractSliceOp>(type, x.getValue(), offsets, sizes,
                                            strides);
  }
  Expr extract(Expr x) const {
    return extract(x, tensorTypeOf(sizes, x.getElementType()));
  }
  Expr insert(Expr part, Expr whole) const {
    return part.create<tensor::InsertSliceOp>(part.getValue(), whole.getValue(),
                                              offsets, sizes, strides);
  }

  Shape offsets, sizes, strides;
};
} // namespace

/// An offset or a stride as i64, repeated to `shape`, which has the lanes
/// first.
static Expr spread(Lanes lanes, OpFoldResult index,
                   ArrayRef<OpFoldResult> shape) {
  Type i64 = lanes.builder.getI64Type();
  if (lanes.vary(index))
    return spreadLanes(convert(lanes(cast<Value>(index)), i64), shape);
  return broadcast(extentAsTensor(lanes.builder, lanes.get(index), i64), shape,
                   {});
}

/// Gathers along the axes from the first that varies to the last, taken as one.
/// It keeps every axis of the box.
static Expr gatherBox(Lanes lanes, Value source, const Box &box,
                      ArrayRef<int64_t> varying) {
  ImplicitLocOpBuilder &builder = lanes.builder;
  SmallVector<int64_t> span =
      llvm::to_vector(llvm::seq(varying.front(), varying.back() + 1));
  Expr table = lanes.get(source);
  int64_t lead = lanes.vary(source) ? 1 : 0, first = lead + span.front();
  Shape shape{lanes.count()}, flat = shapeOf(table);
  for (int64_t axis : span)
    shape.push_back(lanes.get(box.sizes[axis]));

  Expr positions;
  Index count = 1;
  for (auto [number, axis] : llvm::enumerate(span)) {
    Expr along = spread(lanes, box.offsets[axis], shape) +
                 iota(builder, shape, builder.getI64Type(), number + 1) *
                     spread(lanes, box.strides[axis], shape);
    OpFoldResult extent = flat[lead + axis];
    positions = positions ? positions * extentAsTensor(builder, extent,
                                                       builder.getI64Type()) +
                                along
                          : along;
    count = count * Index(builder, extent);
  }
  flat.erase(flat.begin() + first + 1, flat.begin() + first + span.size());
  flat[first] = count.folded(builder);
  // The op's own check has a better message, but nothing keeps a read after it.
  positions = positions.create<CheckRangeOp>(
      positions, count.value(builder),
      "position {0} is out of range for {1} elements", nullptr);
  Expr rows =
      table.create<GatherOp>(reshape(table, flat), positions, first, lead);
  return box
      .forAllLanes(lanes, span,
                   [&](int64_t axis) { return lanes.get(box.sizes[axis]); })
      .extract(lead ? rows : moveAxis(rows, first, 0));
}

static Expr read(Lanes lanes, Operation *op, const Box &box) {
  Value source = op->getOperand(0);
  Shape shape = lanes.shapeOf(op);
  SmallVector<int64_t> varying = box.findVaryingAxes(lanes);
  if (!varying.empty())
    return reshape(gatherBox(lanes, source, box, varying), shape);
  return box.forAllLanes(lanes, {}, {})
      .extract(lanes(source),
               tensorTypeOf(shape, getElementTypeOrSelf(source)));
}

/// `op` takes the part, and then the tensor to put it in.
static Expr write(Lanes lanes, Operation *op, const Box &box) {
  ImplicitLocOpBuilder &builder = lanes.builder;
  SmallVector<int64_t> varying = box.findVaryingAxes(lanes);
  if (llvm::any_of(varying, [&](int64_t axis) {
        return getConstantIntValue(box.strides[axis]).value_or(0) <= 0;
      }))
    return {};
  Expr part = lanes(op->getOperand(0)), whole = lanes(op->getOperand(1));
  Box reach = box.forAllLanes(
      lanes, varying, [&](int64_t axis) { return extentOf(whole, axis + 1); });
  if (varying.empty())
    return reach.insert(part, whole);

  part = reshape(part, box.forAllLanes(lanes, varying,
                                       [&](int64_t axis) {
                                         return lanes.get(box.sizes[axis]);
                                       })
                           .sizes);
  Expr isWritten;
  for (int64_t axis : varying) {
    Shape line{lanes.count(), reach.sizes[axis + 1]};
    int64_t stride = *getConstantIntValue(box.strides[axis]);
    Expr size = spread(lanes, box.sizes[axis], line);
    Expr distance = iota(builder, line, builder.getI64Type(), 1) -
                    spread(lanes, box.offsets[axis], line);
    Expr isInside =
        (distance >= 0) & eq(distance % stride, 0) & (distance / stride < size);
    // The other positions read one more element, so that there is one to read.
    SmallVector<Index> low(part.getRank()), high = low;
    high[axis + 1] = 1;
    part = part.create<GatherOp>(padWithZeros(builder, part, low, high),
                                 select(isInside, distance / stride, size),
                                 axis + 1, 1);
    isInside = broadcast(isInside, reach.sizes, {0, axis + 1});
    isWritten = isWritten ? isWritten & isInside : isInside;
  }
  return reach.insert(select(isWritten, part, reach.extract(whole)), whole);
}

static Expr batchExtract(tensor::ExtractOp op, Lanes lanes) {
  return op.getIndices().empty()
             ? lanes(op.getTensor())
             : read(lanes, op, {lanes.builder, op.getIndices()});
}

static Expr batchInsert(tensor::InsertOp op, Lanes lanes) {
  return op.getIndices().empty()
             ? lanes(op.getScalar())
             : write(lanes, op, {lanes.builder, op.getIndices()});
}

static Expr batchExtractSlice(tensor::ExtractSliceOp op, Lanes lanes) {
  return read(lanes, op, Box(op));
}

static Expr batchInsertSlice(tensor::InsertSliceOp op, Lanes lanes) {
  return llvm::any_of(op.getSizes(),
                      [&](Value size) { return lanes.vary(size); })
             ? Expr()
             : write(lanes, op, Box(op));
}

void nn::attachSliceRules(MLIRContext &context) {
  attachRule<batchExtract>(context);
  attachRule<batchInsert>(context);
  attachRule<batchExtractSlice>(context);
  attachRule<batchInsertSlice>(context);
}
