//===- Canonicalization.cpp - Simplifying data movement -------------------===//
//
// Every rewrite here keeps each element's bits, NaNs and signed zeros included.
//
//===----------------------------------------------------------------------===//

#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <optional>

using namespace mlir;
using namespace mlir::nn;

/// Folds a movement of a splat constant to a splat of the result's `type`.
static OpFoldResult foldSplat(Attribute input, RankedTensorType type) {
  auto splat = dyn_cast_if_present<SplatElementsAttr>(input);
  if (!splat || !type.hasStaticShape())
    return {};
  return splat.resizeSplat(type);
}

static SmallVector<OpFoldResult> getMixedShape(BroadcastOp op) {
  return getMixedValues(op.getType().getShape(), op.getSizes(),
                        op.getContext());
}

/// Replaces `op`, casting `value` if it knows other extents than `op` declares.
static LogicalResult replaceWithCast(PatternRewriter &rewriter, Operation *op,
                                     Value value) {
  rewriter.replaceOp(op, rewriter.createOrFold<tensor::CastOp>(
                             op->getLoc(), op->getResult(0).getType(), value));
  return success();
}

static bool isExact(TransposeOp op) {
  return op.getType().getShape().equals(applyPermutation(
      op.getInput().getType().getShape(), op.getNormalizedPermutation()));
}

static bool isExact(BroadcastOp op) {
  return llvm::equal(op.getInput().getType().getShape(),
                     llvm::map_range(op.getDimensions(), [&](int64_t axis) {
                       return op.getType().getDimSize(axis);
                     }));
}

static bool isExact(ReshapeOp op) {
  return op.getType().hasStaticShape() ==
         op.getInput().getType().hasStaticShape();
}

/// Returns the producer of `value` if it is an `OpTy` whose static extents are
/// exactly those of its input. Looking through any other could bring two
/// extents that disagree, which is an error only if run, into one invalid op.
template <typename OpTy>
static OpTy getExactProducer(Value value) {
  auto producer = value.getDefiningOp<OpTy>();
  return producer && isExact(producer) ? producer : nullptr;
}

//===----------------------------------------------------------------------===//
// transpose
//===----------------------------------------------------------------------===//

OpFoldResult TransposeOp::fold(FoldAdaptor adaptor) {
  if (isIdentityPermutation(getNormalizedPermutation()) && isExact(*this))
    return getInput();
  return foldSplat(adaptor.getInput(), getType());
}

static LogicalResult composeTransposes(TransposeOp op,
                                       PatternRewriter &rewriter) {
  auto inner = getExactProducer<TransposeOp>(op.getInput());
  if (!inner)
    return failure();
  rewriter.replaceOpWithNewOp<TransposeOp>(
      op, op.getType(), inner.getInput(),
      applyPermutation(inner.getNormalizedPermutation(),
                       op.getNormalizedPermutation()));
  return success();
}

/// Transposes the small tensor rather than its repetitions.
static LogicalResult transposeBeforeBroadcast(TransposeOp op,
                                              PatternRewriter &rewriter) {
  auto broadcast = getExactProducer<BroadcastOp>(op.getInput());
  if (!broadcast)
    return failure();
  ArrayRef<int64_t> kept = broadcast.getDimensions();
  SmallVector<int64_t> permutation = op.getNormalizedPermutation();
  SmallVector<int64_t> order, dimensions;
  for (auto [axis, source] : llvm::enumerate(permutation)) {
    if (const int64_t *found = llvm::find(kept, source); found != kept.end()) {
      order.push_back(found - kept.begin());
      dimensions.push_back(axis);
    }
  }
  Value small = rewriter.createOrFold<TransposeOp>(op.getLoc(),
                                                   broadcast.getInput(), order);
  return replaceWithCast(
      rewriter, op,
      BroadcastOp::create(
          rewriter, op.getLoc(), small,
          applyPermutation(getMixedShape(broadcast), permutation), dimensions));
}

/// `(A' B)'` is `B' A`, as in the gradient of a weight that is used transposed.
static LogicalResult transposeFactors(TransposeOp op,
                                      PatternRewriter &rewriter) {
  auto isTurned = [](TransposeOp each) {
    return each && each.getNormalizedPermutation() == ArrayRef<int64_t>{1, 0};
  };
  auto product = op.getInput().getDefiningOp<MatmulOp>();
  if (!isTurned(op) || !product || !product->hasOneUse() || product.getBias() ||
      product.getRhs().getType().getRank() != 2 ||
      !op.getType().hasStaticShape())
    return failure();
  auto lhs = getExactProducer<TransposeOp>(product.getLhs());
  if (!isTurned(lhs))
    return failure();
  OpBuilder::InsertionGuard guard(rewriter);
  rewriter.setInsertionPoint(product);
  auto rhs = product.getRhs().getType();
  Value turned =
      TransposeOp::create(rewriter, product.getLoc(),
                          rhs.clone({rhs.getDimSize(1), rhs.getDimSize(0)}),
                          product.getRhs(), op.getPermutation());
  auto swapped = cast<MatmulOp>(rewriter.clone(*product));
  swapped->setOperands({turned, lhs.getInput()});
  swapped.getResult().setType(op.getType());
  rewriter.replaceOp(op, swapped);
  return success();
}

void TransposeOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                              MLIRContext *) {
  patterns.add(composeTransposes);
  patterns.add(transposeBeforeBroadcast);
  patterns.add(transposeFactors);
}

//===----------------------------------------------------------------------===//
// reshape
//===----------------------------------------------------------------------===//

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  if (getType() == getInput().getType() && getSizes().empty())
    return getInput();
  return foldSplat(adaptor.getInput(), getType());
}

static LogicalResult composeReshapes(ReshapeOp op, PatternRewriter &rewriter) {
  auto inner = getExactProducer<ReshapeOp>(op.getInput());
  if (!inner)
    return failure();
  rewriter.modifyOpInPlace(
      op, [&] { op.getInputMutable().assign(inner.getInput()); });
  return success();
}

/// A repeated scalar can be repeated to the new shape directly.
static LogicalResult reshapeRepeatedScalar(ReshapeOp op,
                                           PatternRewriter &rewriter) {
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  ReifiedRankedShapedTypeDims shapes;
  if (!broadcast || !broadcast.getDimensions().empty() ||
      failed(op.reifyResultShapes(rewriter, shapes)))
    return failure();
  rewriter.replaceOpWithNewOp<BroadcastOp>(op, broadcast.getInput(),
                                           shapes.front(), ArrayRef<int64_t>());
  return success();
}

void ReshapeOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                            MLIRContext *) {
  patterns.add(composeReshapes);
  patterns.add(reshapeRepeatedScalar);
}

//===----------------------------------------------------------------------===//
// broadcast
//===----------------------------------------------------------------------===//

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) {
  if (getType() == getInput().getType())
    return getInput();
  return foldSplat(adaptor.getInput(), getType());
}

static LogicalResult composeBroadcasts(BroadcastOp op,
                                       PatternRewriter &rewriter) {
  auto inner = getExactProducer<BroadcastOp>(op.getInput());
  if (!inner)
    return failure();
  rewriter.replaceOpWithNewOp<BroadcastOp>(
      op, op.getType(), inner.getInput(), op.getSizes(),
      llvm::map_to_vector(inner.getDimensions(), [&](int64_t axis) {
        return op.getDimensions()[axis];
      }));
  return success();
}

void BroadcastOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                              MLIRContext *) {
  patterns.add(composeBroadcasts);
}

//===----------------------------------------------------------------------===//
// barrier
//===----------------------------------------------------------------------===//

/// A barrier's input is stored, so a repetition stays on the far side of it,
/// where it fuses into its users.
static LogicalResult repeatAfterBarrier(BarrierOp op,
                                        PatternRewriter &rewriter) {
  Value input = op.getInput();
  if (auto broadcast = input.getDefiningOp<BroadcastOp>()) {
    Value small = broadcast.getInput();
    rewriter.replaceOpWithNewOp<BroadcastOp>(
        op, op.getType(),
        BarrierOp::create(rewriter, op.getLoc(), small.getType(), small,
                          op.getAfter()),
        broadcast.getSizes(), broadcast.getDimensions());
    return success();
  }
  Attribute value;
  bool isUniform = matchPattern(input, m_Constant(&value)) &&
                   isa<FloatAttr, SplatElementsAttr>(value);
  if (!isUniform && !isa_and_present<IotaOp, tensor::EmptyOp, tensor::SplatOp>(
                        input.getDefiningOp()))
    return failure();
  rewriter.replaceOp(op, input);
  return success();
}

//===----------------------------------------------------------------------===//
// Upstream ops around nn ops
//===----------------------------------------------------------------------===//

namespace {
/// Computes an elementwise op whose operands all repeat along the same axes
/// once, and repeats its result instead.
struct ComputeBeforeBroadcast final
    : OpTraitRewritePattern<OpTrait::Elementwise> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const final {
    BroadcastOp widest = findWidestBroadcast(op);
    // An empty broadcast means that the op ran on nothing, so it must be pure.
    if (!widest || op->getNumResults() != 1 || op->getNumRegions() != 0 ||
        !OpTrait::hasElementwiseMappableTraits(op) || !isPure(op))
      return failure();

    SmallVector<OpFoldResult> shape = getMixedShape(widest);
    SmallVector<OpFoldResult> smallShape = llvm::map_to_vector(
        widest.getDimensions(), [&](int64_t axis) { return shape[axis]; });
    SmallVector<Value> operands =
        llvm::map_to_vector(op->getOperands(), [&](Value operand) {
          return shrink(rewriter, operand, smallShape);
        });
    Operation *small = rewriter.clone(*op);
    rewriter.modifyOpInPlace(small, [&] {
      small->setOperands(operands);
      small->getResult(0).setType(widest.getInput().getType().clone(
          getElementTypeOrSelf(op->getResult(0))));
    });
    return replaceWithCast(rewriter, op,
                           BroadcastOp::create(rewriter, op->getLoc(),
                                               small->getResult(0), shape,
                                               widest.getDimensions()));
  }

private:
  /// Returns the operand's broadcast with the most axes of data, provided that
  /// every other tensor operand has the same ones or none.
  static BroadcastOp findWidestBroadcast(Operation *op) {
    BroadcastOp widest;
    SplatElementsAttr splat;
    for (Value operand : op->getOperands()) {
      if (!isa<ShapedType>(operand.getType()) ||
          matchPattern(operand, m_Constant(&splat)))
        continue;
      auto broadcast = getExactProducer<BroadcastOp>(operand);
      if (!broadcast)
        return nullptr;
      if (!widest || widest.getDimensions().empty())
        widest = broadcast;
      else if (!broadcast.getDimensions().empty() &&
               broadcast.getDimensions() != widest.getDimensions())
        return nullptr;
    }
    auto hasWidestShape = [&](Type type) {
      auto shaped = dyn_cast<ShapedType>(type);
      return !shaped || (shaped.hasRank() &&
                         shaped.getShape() == widest.getType().getShape());
    };
    return widest && llvm::all_of(op->getOperandTypes(), hasWidestShape)
               ? widest
               : nullptr;
  }

  /// Returns `operand` without the axes that repeat, which leaves `shape`.
  static Value shrink(PatternRewriter &rewriter, Value operand,
                      ArrayRef<OpFoldResult> shape) {
    Value scalar;
    if (auto broadcast = operand.getDefiningOp<BroadcastOp>()) {
      if (!broadcast.getDimensions().empty())
        return broadcast.getInput();
      scalar = broadcast.getInput();
    } else if (SplatElementsAttr splat;
               matchPattern(operand, m_Constant(&splat))) {
      scalar = arith::ConstantOp::create(
          rewriter, operand.getLoc(),
          splat.resizeSplat(RankedTensorType::get({}, splat.getElementType())));
    } else {
      return operand;
    }
    return rewriter.createOrFold<BroadcastOp>(operand.getLoc(), scalar, shape,
                                              ArrayRef<int64_t>());
  }
};
} // namespace

/// Takes an extent of a result from the operands, so that a use of the shape
/// alone keeps no tensor alive.
static LogicalResult resolveExtent(tensor::DimOp op,
                                   PatternRewriter &rewriter) {
  auto source = dyn_cast<OpResult>(op.getSource());
  auto type = dyn_cast<RankedTensorType>(op.getSource().getType());
  std::optional<int64_t> axis = op.getConstantIndex();
  if (!source || !type || !axis || *axis < 0 || *axis >= type.getRank())
    return failure();

  Operation *producer = source.getOwner();
  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  if (isa<ShapeRuleOpInterface>(producer)) {
    ShapeRule rule = ShapeRule::of(producer);
    Extent extent = rule.getResults()[source.getResultNumber()].shape[*axis];
    rewriter.replaceOp(op, rule.materialize(builder, extent).value(builder));
    return success();
  }
  if (!producer->hasTrait<OpTrait::Elementwise>())
    return failure();
  for (Value operand : producer->getOperands()) {
    if (isa<RankedTensorType>(operand.getType())) {
      rewriter.replaceOp(op,
                         Index::extent(builder, operand, *axis).value(builder));
      return success();
    }
  }
  return failure();
}

/// A slice within one part of a concatenation needs none of the others, as when
/// one column of a gradient is used.
static LogicalResult sliceOnePart(tensor::ExtractSliceOp op,
                                  PatternRewriter &rewriter) {
  auto concat = op.getSource().getDefiningOp<tensor::ConcatOp>();
  if (!concat)
    return failure();
  unsigned axis = concat.getDim();
  if (op.isDynamicOffset(axis) || op.isDynamicSize(axis) ||
      op.getStaticStrides()[axis] != 1)
    return failure();
  int64_t offset = op.getStaticOffset(axis);
  for (Value part : concat.getInputs()) {
    auto type = cast<RankedTensorType>(part.getType());
    int64_t extent = type.getDimSize(axis);
    if (ShapedType::isDynamic(extent) || offset < 0)
      break;
    if (offset + op.getStaticSize(axis) > extent) {
      offset -= extent;
      continue;
    }
    // A part that knows more extents could make the slice invalid.
    SmallVector<int64_t> shape(concat.getType().getShape());
    shape[axis] = extent;
    if (!type.getShape().equals(shape))
      break;
    SmallVector<OpFoldResult> offsets = op.getMixedOffsets();
    offsets[axis] = rewriter.getIndexAttr(offset);
    rewriter.replaceOpWithNewOp<tensor::ExtractSliceOp>(
        op, op.getType(), part, offsets, op.getMixedSizes(),
        op.getMixedStrides());
    return success();
  }
  return failure();
}

void NNDialect::getCanonicalizationPatterns(RewritePatternSet &patterns) const {
  patterns.add<ComputeBeforeBroadcast>(getContext());
  patterns.add(repeatAfterBarrier);
  patterns.add(resolveExtent);
  patterns.add(sliceOnePart);
}
