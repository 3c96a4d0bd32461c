//===- SafeRewriting.cpp - Steers around upstream's wrong folds -----------===//

#include "nn/Dialect/NN/Transforms/SafeRewriting.h"

#include "nn/Dialect/NN/Analysis/Extents.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SmallBitVector.h"
#include "llvm/ADT/TypeSwitch.h"

#include <utility>

using namespace mlir;

/// Whether dropping the earliest unit axes could give another shape, now or
/// once a dynamic size turns out to be 1.
static bool isAmbiguous(ArrayRef<int64_t> sizes,
                        const llvm::SmallBitVector &dropped) {
  bool keepsUnit = false, keepsOtherAfterUnit = false;
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    if (dropped[axis]) {
      if (keepsOtherAfterUnit)
        return true;
      continue;
    }
    keepsOtherAfterUnit |= keepsUnit && size != 1;
    keepsUnit |= size == 1 || ShapedType::isDynamic(size);
  }
  return false;
}

/// Groups each dropped axis with a kept neighbour.
static SmallVector<ReassociationIndices>
groupsFor(const llvm::SmallBitVector &dropped) {
  SmallVector<ReassociationIndices> groups(1);
  for (int axis : llvm::seq<int>(dropped.size())) {
    if (!dropped[axis] && axis != dropped.find_first_unset())
      groups.emplace_back();
    groups.back().push_back(axis);
  }
  return groups;
}

static LogicalResult extractAllAxes(tensor::ExtractSliceOp op,
                                    PatternRewriter &rewriter) {
  if (!isAmbiguous(op.getStaticSizes(), op.getDroppedDims()))
    return failure();
  Value slice = tensor::ExtractSliceOp::create(
      rewriter, op.getLoc(), op.getSource(), op.getMixedOffsets(),
      op.getMixedSizes(), op.getMixedStrides());
  rewriter.replaceOpWithNewOp<tensor::CollapseShapeOp>(
      op, op.getType(), slice, groupsFor(op.getDroppedDims()));
  return success();
}

static LogicalResult insertAllAxes(tensor::InsertSliceOp op,
                                   PatternRewriter &rewriter) {
  if (!isAmbiguous(op.getStaticSizes(), op.getDroppedDims()))
    return failure();
  Value part = tensor::ExpandShapeOp::create(
      rewriter, op.getLoc(), op.getType().clone(op.getStaticSizes()),
      op.getSource(), groupsFor(op.getDroppedDims()), op.getMixedSizes());
  rewriter.modifyOpInPlace(op, [&] { op.getSourceMutable().set(part); });
  return success();
}

// The verifier takes offset 0 of an empty axis to be out of bounds, which is
// where a stack of empty tensors has its entries.

static LogicalResult extractNothing(tensor::ExtractSliceOp op,
                                    PatternRewriter &rewriter) {
  if (!llvm::is_contained(op.getStaticSizes(), 0))
    return failure();
  rewriter.replaceOpWithNewOp<tensor::EmptyOp>(op, op.getType(), op.getSizes());
  return success();
}

static LogicalResult insertNothing(tensor::InsertSliceOp op,
                                   PatternRewriter &rewriter) {
  if (!llvm::is_contained(op.getStaticSizes(), 0))
    return failure();
  rewriter.replaceOp(op, op.getDest());
  return success();
}

/// Upstream would fold the lowest integer into a static list, where it stands
/// for `?`. As an offset, size or stride, the next one has the same effect.
template <typename OpTy>
static LogicalResult avoidDynamicMarker(OpTy op, PatternRewriter &rewriter) {
  for (OpOperand &operand : op->getOpOperands()) {
    if (!operand.get().getType().isIndex() ||
        !isConstantIntValue(operand.get(), ShapedType::kDynamic))
      continue;
    Value next = arith::ConstantIndexOp::create(rewriter, op.getLoc(),
                                                ShapedType::kDynamic + 1);
    rewriter.modifyOpInPlace(op, [&] { operand.set(next); });
    return success();
  }
  return failure();
}

template <typename... OpTys>
static void avoidDynamicMarkers(RewritePatternSet &patterns) {
  (patterns.add(avoidDynamicMarker<OpTys>, /*benefit=*/102), ...);
}

static void populateSliceDisambiguation(RewritePatternSet &patterns) {
  avoidDynamicMarkers<tensor::EmptyOp, tensor::ExpandShapeOp,
                      tensor::ExtractSliceOp, tensor::GenerateOp,
                      tensor::InsertSliceOp, tensor::PadOp>(patterns);
  patterns.add(extractNothing, /*benefit=*/101);
  patterns.add(insertNothing, /*benefit=*/101);
  patterns.add(extractAllAxes, /*benefit=*/100);
  patterns.add(insertAllAxes, /*benefit=*/100);
}

void nn::populateCanonicalizationPatterns(RewritePatternSet &patterns) {
  MLIRContext *context = patterns.getContext();
  for (Dialect *dialect : context->getLoadedDialects())
    dialect->getCanonicalizationPatterns(patterns);
  for (RegisteredOperationName op : context->getRegisteredOperations())
    op.getCanonicalizationPatterns(patterns, context);
  populateSliceDisambiguation(patterns);
}

namespace {
class DynamicConstantRepair : public RewriterBase::Listener {
  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override {
    auto type = isa<arith::ConstantOp>(op)
                    ? dyn_cast<RankedTensorType>(op->getResult(0).getType())
                    : nullptr;
    if (type && !type.hasStaticShape())
      constants.push_back(cast<arith::ConstantOp>(op));
  }

  /// Only elementwise ops make such constants, so an operand has the extents.
  void notifyOperationReplaced(Operation *op, ValueRange values) override {
    for (arith::ConstantOp constant : std::exchange(constants, {})) {
      ImplicitLocOpBuilder b(op->getLoc(), constant);
      Value element = arith::ConstantOp::create(
          b, cast<SplatElementsAttr>(constant.getValue())
                 .getSplatValue<TypedAttr>());
      Value splat = tensor::SplatOp::create(
          b, element,
          tensor::getMixedSizes(b, b.getLoc(), op->getOperands().back()));
      constant.replaceAllUsesWith(splat);
      for (auto [result, value] : llvm::zip(op->getResults(), values))
        if (value == constant)
          result.replaceAllUsesWith(splat);
    }
  }

  void notifyOperationErased(Operation *op) override {
    llvm::erase(constants, op);
  }

  SmallVector<arith::ConstantOp> constants;
};
} // namespace

LogicalResult nn::rewriteGreedily(Operation *root,
                                  const FrozenRewritePatternSet &patterns,
                                  GreedyRewriteConfig config) {
  DynamicConstantRepair repair;
  return applyPatternsGreedily(root, patterns, config.setListener(&repair));
}

static bool isHazard(Operation *op) {
  auto isOdd = [](auto slice) {
    return llvm::is_contained(slice.getStaticSizes(), 0) ||
           isAmbiguous(slice.getStaticSizes(), slice.getDroppedDims());
  };
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case<tensor::ExtractSliceOp, tensor::InsertSliceOp>(isOdd)
      .Case<arith::SubIOp, arith::XOrIOp>([](auto pair) {
        auto type = dyn_cast<RankedTensorType>(pair.getType());
        return type && !type.hasStaticShape() && pair.getLhs() == pair.getRhs();
      })
      .Default(false);
}

/// Upstream takes a result to end at the last element that the op writes.
static WalkResult findScatteredResult(linalg::LinalgOp op) {
  for (OpResult result : op->getResults())
    if (!cast<ShapedType>(result.getType()).hasStaticShape() &&
        !op.getIndexingMapMatchingResult(result).isProjectedPermutation())
      return WalkResult::interrupt();
  return WalkResult::advance();
}

void nn::defuseUpstreamBugs(Operation *root) {
  if (root->walk(findScatteredResult).wasInterrupted())
    forwardExtents(root);
  SmallVector<Operation *> hazards;
  root->walk([&](Operation *op) {
    if (isHazard(op))
      hazards.push_back(op);
  });
  if (hazards.empty())
    return;
  RewritePatternSet patterns(root->getContext());
  populateSliceDisambiguation(patterns);
  DynamicConstantRepair repair;
  (void)applyOpPatternsGreedily(
      hazards, std::move(patterns),
      GreedyRewriteConfig()
          .setStrictness(GreedyRewriteStrictness::ExistingAndNewOps)
          .setListener(&repair));
}
