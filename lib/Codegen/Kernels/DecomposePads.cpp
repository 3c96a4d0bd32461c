//===- DecomposePads.cpp - Pads and concatenations as insertions ----------===//

#include "nn/Codegen/Fusion/GenericBuilder.h"

#include "nn/Codegen/Kernels/Passes.h"
#include "nn/Dialect/NN/Analysis/Extents.h"
#include "nn/Dialect/NN/Builders/Index.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::nn {
#define GEN_PASS_DEF_DECOMPOSEPADSPASS
#include "nn/Codegen/Kernels/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static SmallVector<Index> originalExtents(ImplicitLocOpBuilder &b,
                                          Value tensor) {
  SmallVector<Index> extents;
  for (int64_t axis : llvm::seq(cast<ShapedType>(tensor.getType()).getRank()))
    extents.emplace_back(b, originalExtent(b, b.getLoc(), tensor, axis));
  return extents;
}

static Value insertAt(ImplicitLocOpBuilder &b, Value part, Value whole,
                      ArrayRef<Index> offsets) {
  auto type = cast<ShapedType>(part.getType());
  // Upstream rejects even offset 0 into an axis of static extent 0.
  if (llvm::is_contained(cast<ShapedType>(whole.getType()).getShape(), 0))
    return whole;
  SmallVector<OpFoldResult> sizes;
  for (auto [axis, extent] : llvm::enumerate(originalExtents(b, part))) {
    // Upstream rejects a slice that starts at the end, even an empty one.
    if (extent.constant() == 0)
      return whole;
    sizes.push_back(type.isDynamicDim(axis) ? extent.value(b)
                                            : extent.folded(b));
  }
  return tensor::InsertSliceOp::create(
      b, part, whole, folded(b, offsets), sizes,
      SmallVector<OpFoldResult>(sizes.size(), b.getIndexAttr(1)));
}

/// Puts the inputs of `concat` in `whole`, from `offsets` on.
static Value insertParts(ImplicitLocOpBuilder &b, tensor::ConcatOp concat,
                         Value whole, SmallVector<Index> offsets) {
  Index &position = offsets[concat.getDim()];
  SmallVector<std::pair<Value, Index>> parts;
  for (Value part : concat.getInputs()) {
    parts.emplace_back(part, position);
    position = position + originalExtents(b, part)[concat.getDim()];
  }
  // In the order of their producers, each of which can then write in place.
  auto localProducer = [&](Value part) {
    Operation *op = part.getDefiningOp();
    return op && op->getBlock() == concat->getBlock() ? op : nullptr;
  };
  llvm::sort(parts, [&](auto &lhs, auto &rhs) {
    Operation *left = localProducer(lhs.first);
    Operation *right = localProducer(rhs.first);
    if (left == right)
      return lhs.second.lowerBound() < rhs.second.lowerBound();
    return right && (!left || left->isBeforeInBlock(right));
  });
  for (auto [part, offset] : parts) {
    position = offset;
    whole = insertAt(b, part, whole, offsets);
  }
  return whole;
}

static void replaceByCast(ImplicitLocOpBuilder &b, Operation *op, Value value) {
  op->replaceAllUsesWith(ValueRange{
      b.createOrFold<tensor::CastOp>(op->getResult(0).getType(), value)});
  op->erase();
}

/// Fills only the borders. The interior comes last, so that its producer can
/// write it in place and its other readers see no later write.
static void decompose(tensor::PadOp pad) {
  ImplicitLocOpBuilder b(pad.getLoc(), pad);
  Value filler = pad.getConstantPaddingValue();
  if (filler.getParentRegion() == &pad.getRegion())
    filler.getDefiningOp()->moveBefore(pad);
  SmallVector<Index> inner = originalExtents(b, pad.getSource());
  SmallVector<Index> before, after, extents;
  for (auto [low, high, extent] :
       llvm::zip(pad.getMixedLowPad(), pad.getMixedHighPad(), inner)) {
    before.emplace_back(b, low);
    after.emplace_back(b, high);
    extents.push_back(before.back() + extent + after.back());
  }
  Value whole =
      tensor::EmptyOp::create(b, folded(b, extents), filler.getType());
  SmallVector<Index> offsets(extents.size());
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    for (auto [start, width] :
         {std::pair(Index(0), before[axis]),
          std::pair(before[axis] + inner[axis], after[axis])}) {
      if (width.constant() == 0)
        continue;
      offsets[axis] = start;
      extents[axis] = width;
      Value empty =
          tensor::EmptyOp::create(b, folded(b, extents), filler.getType());
      whole = insertAt(b, createCopy(b, b.getLoc(), filler, empty).getResult(0),
                       whole, offsets);
    }
    offsets[axis] = before[axis];
    extents[axis] = inner[axis];
  }
  auto concat = pad.getSource().getDefiningOp<tensor::ConcatOp>();
  if (!concat || !concat->hasOneUse() || concat->getBlock() != pad->getBlock())
    return replaceByCast(b, pad, insertAt(b, pad.getSource(), whole, offsets));
  replaceByCast(b, pad, insertParts(b, concat, whole, offsets));
  concat.erase();
}

static void decompose(tensor::ConcatOp concat) {
  ImplicitLocOpBuilder b(concat.getLoc(), concat);
  uint64_t axis = concat.getDim();
  SmallVector<Index> extents = originalExtents(b, concat.getOperand(0));
  for (Value part : concat.getInputs().drop_front())
    extents[axis] = extents[axis] + originalExtents(b, part)[axis];
  Value whole = tensor::EmptyOp::create(b, folded(b, extents),
                                        concat.getType().getElementType());
  replaceByCast(
      b, concat,
      insertParts(b, concat, whole, SmallVector<Index>(extents.size())));
}

namespace {
struct DecomposePads : nn::impl::DecomposePadsPassBase<DecomposePads> {
  void runOnOperation() override {
    getOperation().walk([](tensor::PadOp op) { decompose(op); });
    getOperation().walk([](tensor::ConcatOp op) { decompose(op); });
    forwardExtents(getOperation());
  }
};
} // namespace
