//===- TensorChecks.cpp - Checks for the tensor dialect -------------------===//

#include "Guard.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallBitVector.h"
#include "llvm/ADT/TypeSwitch.h"

#include <limits>

using namespace mlir;
using namespace mlir::nn;

static int64_t rankOf(Value tensor) {
  return cast<RankedTensorType>(tensor.getType()).getRank();
}

static void requireNonNegative(Guard &guard, StringRef name,
                               ArrayRef<OpFoldResult> list) {
  for (auto [position, entry] : llvm::enumerate(list)) {
    Index value = guard.bounded(entry);
    guard.require(value >= 0,
                  name + "[" + Twine(position) +
                      "] is {0}, but must not be negative",
                  value);
  }
}

/// Requires `extent` on `axis` of `result`, if its type fixes that axis.
static void requireResultExtent(Guard &guard, Value result, int64_t axis,
                                Index extent) {
  int64_t declared = cast<RankedTensorType>(result.getType()).getDimSize(axis);
  if (ShapedType::isStatic(declared))
    guard.require(extent == declared,
                  "result has extent {0} on axis " + Twine(axis) +
                      ", but the operands give {1}",
                  {declared, extent});
}

//===----------------------------------------------------------------------===//
// Positions
//===----------------------------------------------------------------------===//

static void guardElement(Guard &guard, Value tensor, ValueRange indices) {
  for (auto [axis, value] : llvm::enumerate(indices)) {
    Index index = guard.bounded(value);
    Index extent = guard.extent(tensor, axis);
    guard.require((index >= 0) & (index < extent),
                  "index {0} is out of range for axis " + Twine(axis) +
                      " of extent {1}",
                  {index, extent});
  }
}

static void guardSlice(Guard &guard, OffsetSizeAndStrideOpInterface slice,
                       Value whole) {
  constexpr int64_t largest = std::numeric_limits<int64_t>::max();
  requireNonNegative(guard, "sizes", slice.getMixedSizes());
  for (auto [axis, first, count, step] :
       llvm::enumerate(slice.getMixedOffsets(), slice.getMixedSizes(),
                       slice.getMixedStrides())) {
    Index offset = guard.bounded(first);
    Index size = guard.bounded(count).within(0, largest);
    Index stride = guard.bounded(step);
    Index distance = max(stride, 0 - max(stride, -largest));
    Index extent = guard.extent(whole, axis);
    // Dividing the room by the stride cannot overflow, as multiplying could.
    Index room = (stride >= 0).select(extent - 1 - offset, offset);
    Index reach = floorDiv(room, max(distance, 1));
    Condition fits = (offset < extent) & ((size - 1 <= reach) | (stride == 0));
    Condition isEmpty = (size == 0) & (offset <= extent);
    guard.require((offset >= 0) & (fits | isEmpty),
                  "slice of {1} from offset {0} with stride {2} is out of "
                  "range for axis " +
                      Twine(axis) + " of extent {3}",
                  {offset, size, stride, extent});
  }
}

template <typename OpTy>
static void guardInsertSlice(Guard &guard, OpTy op) {
  guardSlice(guard, op, op.getDest());
  llvm::SmallBitVector dropped = op.getDroppedDims();
  int64_t axis = 0;
  for (auto [position, count] : llvm::enumerate(op.getMixedSizes())) {
    if (dropped[position])
      continue;
    Index found = guard.extent(op.getSource(), axis);
    Index size = guard.bounded(count);
    guard.require(found == size,
                  "source has extent {0} on axis " + Twine(axis++) +
                      ", but the slice has {1}",
                  {found, size});
  }
}

static void guardDim(Guard &guard, tensor::DimOp op) {
  Index axis = guard.bounded(op.getIndex());
  int64_t rank = rankOf(op.getSource());
  guard.require((axis >= 0) & (axis < rank),
                "axis {0} is out of range for rank {1}", {axis, rank});
}

//===----------------------------------------------------------------------===//
// Extents
//===----------------------------------------------------------------------===//

static void guardCast(Guard &guard, tensor::CastOp op) {
  for (int64_t axis : llvm::seq(rankOf(op)))
    requireResultExtent(guard, op, axis, guard.extent(op.getSource(), axis));
}

static void guardConcat(Guard &guard, tensor::ConcatOp op) {
  for (int64_t axis : llvm::seq(rankOf(op))) {
    Index extent = guard.extent(op.getInputs().front(), axis);
    for (auto [number, input] :
         llvm::drop_begin(llvm::enumerate(op.getInputs()))) {
      Index found = guard.extent(input, axis);
      if (axis == static_cast<int64_t>(op.getDim()))
        extent = extent + found;
      else
        guard.require(found == extent,
                      "operand #" + Twine(number) + " has extent {0} on axis " +
                          Twine(axis) + ", but operand #0 has {1}",
                      {found, extent});
    }
    requireResultExtent(guard, op, axis, extent);
  }
}

static void guardPad(Guard &guard, tensor::PadOp op) {
  requireNonNegative(guard, "low", op.getMixedLowPad());
  requireNonNegative(guard, "high", op.getMixedHighPad());
  for (auto [axis, low, high] :
       llvm::enumerate(op.getMixedLowPad(), op.getMixedHighPad()))
    requireResultExtent(guard, op, axis,
                        guard.extent(op.getSource(), axis) +
                            guard.bounded(low) + guard.bounded(high));
}

/// Requires `sizes`, which are not negative, to multiply to `elements`.
static void requireProduct(Guard &guard, ArrayRef<OpFoldResult> sizes,
                           Index elements, const Twine &source) {
  Index product = 1;
  for (OpFoldResult entry : sizes) {
    Index size = guard.bounded(entry);
    // A product that wrapped could pass for the right one.
    guard.require(size <= floorDiv(ShapeRule::maxElements, max(product, 1)),
                  "result has too many elements, with an extent of {0}", size);
    product = product * size;
  }
  guard.require(product == elements,
                "result has {0} elements for " + source + ", which has {1}",
                {product, elements});
}

static void guardExpandShape(Guard &guard, tensor::ExpandShapeOp op) {
  SmallVector<OpFoldResult> shape = op.getMixedOutputShape();
  requireNonNegative(guard, "output_shape", shape);
  for (auto [axis, group] : llvm::enumerate(op.getReassociationIndices()))
    requireProduct(guard, ArrayRef(shape).slice(group.front(), group.size()),
                   guard.extent(op.getSrc(), axis),
                   "axis " + Twine(axis) + " of the source");
}

static void guardReshape(Guard &guard, tensor::ReshapeOp op) {
  ImplicitLocOpBuilder &builder = guard.getBuilder();
  SmallVector<OpFoldResult> shape;
  for (int64_t axis : llvm::seq(rankOf(op))) {
    Value size = builder.createOrFold<tensor::ExtractOp>(
        op.getShape(), Index(axis).value(builder));
    if (!size.getType().isIndex())
      size = builder.createOrFold<arith::IndexCastOp>(builder.getIndexType(),
                                                      size);
    requireResultExtent(guard, op, axis, guard.bounded(size));
    shape.push_back(size);
  }
  requireNonNegative(guard, "shape", shape);
  Index elements = 1;
  for (Index extent : extentsOf(builder, op.getSource()))
    elements = elements * extent;
  requireProduct(guard, shape, elements, "the source");
}

void nn::guardTensorOp(Operation *op) {
  // No later stage takes unranked tensors, and each says so itself.
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<UnrankedTensorType>) ||
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<UnrankedTensorType>))
    return;
  // The terminator of an `scf.forall` holds nothing but its insertions.
  Guard guard(op,
              isa<tensor::ParallelInsertSliceOp>(op) ? op->getParentOp() : op);
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](tensor::ExtractOp extract) {
        // A structured op checks the extractions in its body as a whole.
        if (!extract->getParentOfType<linalg::LinalgOp>())
          guardElement(guard, extract.getTensor(), extract.getIndices());
      })
      .Case([&](tensor::InsertOp insert) {
        guardElement(guard, insert.getDest(), insert.getIndices());
      })
      .Case([&](tensor::ExtractSliceOp slice) {
        guardSlice(guard, slice, slice.getSource());
      })
      .Case<tensor::InsertSliceOp, tensor::ParallelInsertSliceOp>(
          [&](auto slice) { guardInsertSlice(guard, slice); })
      .Case<tensor::EmptyOp, tensor::SplatOp>([&](auto fresh) {
        requireNonNegative(guard, "sizes",
                           getAsOpFoldResult(fresh.getDynamicSizes()));
      })
      .Case([&](tensor::GenerateOp generate) {
        requireNonNegative(guard, "sizes",
                           getAsOpFoldResult(generate.getDynamicExtents()));
      })
      .Case([&](tensor::CastOp cast) { guardCast(guard, cast); })
      .Case([&](tensor::ConcatOp concat) { guardConcat(guard, concat); })
      .Case([&](tensor::DimOp dim) { guardDim(guard, dim); })
      .Case([&](tensor::ExpandShapeOp expand) {
        guardExpandShape(guard, expand);
      })
      .Case([&](tensor::PadOp pad) { guardPad(guard, pad); })
      .Case([&](tensor::ReshapeOp reshape) { guardReshape(guard, reshape); });
}
