//===- TensorRules.cpp - Batching ops that make or shape a tensor ---------===//

#include "RuleSet.h"

#include "nn/Dialect/NN/Builders/Shapes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::nn;

static LogicalResult batchDim(tensor::DimOp op, Lanes lanes) {
  if (lanes.vary(op.getIndex()))
    return failure();
  Expr axis = lanes.get(op.getIndex());
  lanes.batch.setUniform(op, lanes.builder.createOrFold<tensor::DimOp>(
                                 lanes.get(op.getSource()),
                                 (Index(lanes.builder, axis.getValue()) +
                                  (lanes.vary(op.getSource()) ? 1 : 0))
                                     .value(lanes.builder)));
  return success();
}

static Expr batchCast(tensor::CastOp op, Lanes lanes) {
  return lanes(op.getSource());
}

static Expr batchSplat(tensor::SplatOp op, Lanes lanes) {
  return spreadLanes(lanes(op.getInput()), lanes.shapeOf(op));
}

static Expr batchFromElements(tensor::FromElementsOp op, Lanes lanes) {
  if (op.getType().getRank() == 0)
    return lanes(op.getElements().front());
  return reshape(stack(llvm::map_to_vector(op.getElements(), lanes), 1),
                 lanes.shapeOf(op));
}

static Expr batchConcat(tensor::ConcatOp op, Lanes lanes) {
  tensor::ConcatOp batched = lanes.copy(op);
  batched.setDim(op.getDim() + 1);
  return {lanes.builder, batched};
}

static LogicalResult batchGenerate(tensor::GenerateOp op, Lanes lanes) {
  return lanes.batch.substitute(
      op, [&](ImplicitLocOpBuilder &lane) -> SmallVector<Value> {
        return {generate(lane, op)};
      });
}

static LogicalResult batchPad(tensor::PadOp op, Lanes lanes) {
  Value padding = op.getConstantPaddingValue();
  bool isOutside =
      padding && !op.getRegion().isAncestor(padding.getParentRegion());
  auto isUniform = [&](Value operand) { return !lanes.vary(operand); };
  if (!isOutside || lanes.vary(padding) ||
      !llvm::all_of(op->getOperands().drop_front(), isUniform)) {
    return lanes.batch.substitute(
        op, [&](ImplicitLocOpBuilder &lane) -> SmallVector<Value> {
          Expr source(lane, op.getSource());
          Value whole = generate(lane, op);
          return {tensor::InsertSliceOp::create(
              lane, source, whole, op.getMixedLowPad(), shapeOf(source),
              Shape(source.getRank(), lane.getIndexAttr(1)))};
        });
  }
  auto withLanes = [&](ArrayRef<OpFoldResult> amounts) {
    Shape all{lanes.builder.getIndexAttr(0)};
    for (OpFoldResult amount : amounts)
      all.push_back(lanes.get(amount));
    return all;
  };
  Value source = lanes(op.getSource());
  lanes.batch.setBatched(
      op, tensor::PadOp::create(lanes.builder, lanes.typeOf(op), source,
                                withLanes(op.getMixedLowPad()),
                                withLanes(op.getMixedHighPad()),
                                lanes.get(padding), op.getNofold()));
  return success();
}

void nn::attachTensorRules(MLIRContext &context) {
  attachRule<batchDim>(context);
  attachRule<batchCast>(context);
  attachRule<batchSplat>(context);
  attachRule<batchFromElements>(context);
  attachRule<batchConcat>(context);
  attachRule<batchGenerate>(context);
  attachRule<batchPad>(context);
  attachRule<batchReshape, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
             tensor::ReshapeOp>(context);
}
