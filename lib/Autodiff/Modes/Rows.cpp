//===- Rows.cpp - Which ops keep rows apart -------------------------------===//

#include "Rows.h"

#include "nn/Dialect/NN/Analysis/Extents.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/SmallBitVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::nn;

using MaybeRows = std::optional<RowAxes>;

static RankedTensorType typeOf(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

static bool overlap(const RowAxes &rows, ArrayRef<int64_t> axes) {
  return llvm::any_of(
      rows, [&](int64_t row) { return llvm::is_contained(axes, row); });
}

static RowAxes mapRows(const RowAxes &rows, ArrayRef<int64_t> newAxes) {
  return llvm::map_to_vector<2>(rows,
                                [&](int64_t row) { return newAxes[row]; });
}

static MaybeRows dropAxes(const RowAxes &rows, ArrayRef<int64_t> dropped) {
  if (overlap(rows, dropped))
    return std::nullopt;
  return llvm::map_to_vector<2>(rows, [&](int64_t row) {
    return row -
           llvm::count_if(dropped, [&](int64_t axis) { return axis < row; });
  });
}

static bool haveEqualExtents(Value a, Value b, int64_t axis) {
  if (axis >= std::min(typeOf(a).getRank(), typeOf(b).getRank()))
    return false;
  if (!typeOf(a).isDynamicDim(axis))
    return typeOf(a).getDimSize(axis) == typeOf(b).getDimSize(axis);
  ExtentAnalysis extents;
  auto [origin, originAxis] = extents.findOrigin(b, axis);
  return originAxis == ExtentAnalysis::kIndexValue
             ? extents.isExtentOf(origin, a, axis)
             : extents.findOrigin(a, axis) == std::pair(origin, originAxis);
}

/// A reshape keeps the rows if it keeps every axis up to the last of them.
static MaybeRows followReshape(Operation *op, const RowAxes &rows) {
  for (int64_t axis : llvm::seq(*llvm::max_element(rows) + 1))
    if (!haveEqualExtents(op->getOperand(0), op->getResult(0), axis))
      return std::nullopt;
  return rows;
}

static bool takesAllRows(OffsetSizeAndStrideOpInterface slice, Value whole,
                         const RowAxes &rows) {
  return llvm::all_of(rows, [&](int64_t row) {
    bool isWhole =
        slice.isDynamicSize(row)
            ? ExtentAnalysis().isExtentOf(slice.getDynamicSize(row), whole, row)
            : slice.getStaticSize(row) == typeOf(whole).getDimSize(row);
    return isWhole && isZeroInteger(slice.getMixedOffsets()[row]) &&
           isOneInteger(slice.getMixedStrides()[row]);
  });
}

static MaybeRows followSlice(tensor::ExtractSliceOp op, const RowAxes &rows) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  return takesAllRows(op, op.getSource(), rows)
             ? dropAxes(rows, llvm::to_vector_of<int64_t>(dropped.set_bits()))
             : std::nullopt;
}

MaybeRows nn::followRows(Operation *op,
                         function_ref<const RowAxes *(Value)> axesOf) {
  const RowAxes *found = nullptr;
  for (Value operand : op->getOperands()) {
    const RowAxes *own = axesOf(operand);
    if (own && found && *own != *found)
      return std::nullopt;
    found = own ? own : found;
  }
  if (!found || op->getNumResults() != 1)
    return std::nullopt;
  const RowAxes &rows = *found;
  // A single row has nothing to be mixed with.
  if (rows.empty() || op->hasTrait<OpTrait::Elementwise>() ||
      isa<tensor::CastOp>(op))
    return rows;

  auto unlessAlong = [&](ArrayRef<int64_t> axes) {
    return overlap(rows, axes) ? MaybeRows() : rows;
  };
  return TypeSwitch<Operation *, MaybeRows>(op)
      .Case([&](MatmulOp product) -> MaybeRows {
        int64_t last = product.getType().getRank() - 1;
        bool sumsRows = (axesOf(product.getLhs()) && overlap(rows, last)) ||
                        (axesOf(product.getRhs()) && overlap(rows, last - 1));
        return sumsRows || product.getBias() ? MaybeRows() : rows;
      })
      .Case([&](BroadcastOp repeat) {
        return mapRows(rows, repeat.getDimensions());
      })
      .Case([&](TransposeOp move) {
        return mapRows(
            rows, invertPermutationVector(move.getNormalizedPermutation()));
      })
      .Case([&](SumOp total) {
        return total.getKeepDims() ? unlessAlong(total.getReducedAxes())
                                   : dropAxes(rows, total.getReducedAxes());
      })
      .Case([&](tensor::ConcatOp join) {
        return unlessAlong(static_cast<int64_t>(join.getDim()));
      })
      .Case<ReshapeOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp>(
          [&](Operation *) { return followReshape(op, rows); })
      .Case([&](tensor::ExtractSliceOp slice) {
        return followSlice(slice, rows);
      })
      .Default(std::nullopt);
}
