//===- TensorOps.cpp - Other ways to say a plain tensor -------------------===//

#include "Patterns.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace mlir::nn;

static LogicalResult convertAllocation(bufferization::AllocTensorOp op,
                                       PatternRewriter &rewriter) {
  if (op.getCopy())
    rewriter.replaceOp(op, op.getCopy());
  else
    rewriter.replaceOpWithNewOp<tensor::EmptyOp>(op, op.getType(),
                                                 op.getDynamicSizes());
  return success();
}

static LogicalResult eraseDeallocation(bufferization::DeallocTensorOp op,
                                       PatternRewriter &rewriter) {
  rewriter.eraseOp(op);
  return success();
}

/// The destination is only a wish for a buffer, and the compiler plans its own.
static LogicalResult
convertMaterialization(bufferization::MaterializeInDestinationOp op,
                       PatternRewriter &rewriter) {
  if (!op.getResult())
    return failure();
  rewriter.replaceOp(
      op, rewriter.createOrFold<tensor::CastOp>(
              op.getLoc(), op.getResult().getType(), op.getSource()));
  return success();
}

static LogicalResult inlineResource(arith::ConstantOp op,
                                    PatternRewriter &rewriter) {
  auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValue());
  if (!resource)
    return failure();
  ShapedType type = resource.getType();
  ArrayRef<char> bytes = resource.getData();
  Type element = type.getElementType();
  if (!type.hasStaticShape() || !element.isIntOrFloat() ||
      bytes.size() != static_cast<size_t>(type.getNumElements()) *
                          llvm::divideCeil(element.getIntOrFloatBitWidth(), 8))
    return failure();
  DenseElementsAttr dense =
      element.isInteger(1)
          ? DenseElementsAttr::get(
                type, ArrayRef(llvm::map_to_vector(
                          bytes, [](char byte) { return byte != 0; })))
          : DenseElementsAttr::getFromRawBuffer(type, bytes);
  rewriter.modifyOpInPlace(op, [&] { op.setValueAttr(dense); });
  return success();
}

/// With a scalar condition the two tensors may differ in their extents, which
/// those of an elementwise op may not.
static LogicalResult convertSelect(arith::SelectOp op,
                                   PatternRewriter &rewriter) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  if (!type || type.hasStaticShape() ||
      !op.getCondition().getType().isInteger())
    return failure();
  auto yield = [](Value value) {
    return [=](OpBuilder &b, Location loc) {
      scf::YieldOp::create(b, loc, value);
    };
  };
  rewriter.replaceOpWithNewOp<scf::IfOp>(op, op.getCondition(),
                                         yield(op.getTrueValue()),
                                         yield(op.getFalseValue()));
  return success();
}

void input::populateTensorPatterns(RewritePatternSet &patterns) {
  patterns.add(convertAllocation)
      .add(eraseDeallocation)
      .add(convertMaterialization);
  patterns.add(inlineResource).add(convertSelect);
}
