//===- Packing.cpp - linalg.pack and linalg.unpack ------------------------===//
//
// Upstream's lowerPack and lowerUnPack take only static tiles.
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"
#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Builders/Shapes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::nn;

namespace {
/// Between the plain tensor and the packed one stands the split one, in which
/// each tiled axis is followed by the axis within its tile.
struct Split {
  template <typename OpTy>
  Split(OpTy op, int64_t rank) {
    int64_t next = 0;
    for (int64_t axis : llvm::seq(rank)) {
      groups.push_back({next++});
      if (llvm::is_contained(op.getInnerDimsPos(), axis))
        groups.back().push_back(next++);
    }
    ArrayRef<int64_t> outer = op.getOuterDimsPerm();
    for (int64_t axis : llvm::seq(rank))
      order.push_back(groups[outer.empty() ? axis : outer[axis]].front());
    for (int64_t axis : op.getInnerDimsPos())
      order.push_back(groups[axis].back());
  }

  /// The split axes of each plain axis.
  SmallVector<ReassociationIndices> groups;
  /// The split axis that each packed axis is.
  SmallVector<int64_t> order;
};
} // namespace

static LogicalResult convertPack(linalg::PackOp op, PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics())
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Split split(op, op.getSourceRank());
  SmallVector<Index> extents = applyPermutation(
      extentsOf(b, op.getDest()), invertPermutationVector(split.order));
  Value plain = op.getSource();
  if (op.getPaddingValue()) {
    SmallVector<Index> low(op.getSourceRank()), high = low;
    for (int64_t axis : op.getInnerDimsPos())
      high[axis] =
          extents[split.groups[axis][0]] * extents[split.groups[axis][1]] -
          Index::extent(b, plain, axis);
    plain =
        tensor::PadOp::create(b, /*resultType=*/Type(), plain, folded(b, low),
                              folded(b, high), op.getPaddingValue());
  }
  Expr packed =
      transpose({b, expand(b, plain, extents, split.groups)}, split.order);
  rewriter.replaceOp(op, conform(b, packed, op.getDest().getType()));
  return success();
}

static LogicalResult convertUnpack(linalg::UnPackOp op,
                                   PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics())
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Split split(op, op.getDestRank());
  Value padded = tensor::CollapseShapeOp::create(
      b,
      transpose({b, op.getSource()}, invertPermutationVector(split.order))
          .getValue(),
      split.groups);
  Shape zeros(op.getDestRank(), b.getIndexAttr(0)),
      ones(op.getDestRank(), b.getIndexAttr(1));
  Value plain = tensor::ExtractSliceOp::create(
      b, padded, zeros, shapeOf({b, op.getDest()}), ones);
  rewriter.replaceOp(op, conform(b, plain, op.getDest().getType()));
  return success();
}

void input::populatePackPatterns(RewritePatternSet &patterns) {
  patterns.add(convertPack).add(convertUnpack);
}
