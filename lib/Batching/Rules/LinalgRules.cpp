//===- LinalgRules.cpp - Batching users' own layers -----------------------===//
//
// Any structured op becomes a generic with one more parallel loop, the first.
//
//===----------------------------------------------------------------------===//

#include "RuleSet.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::nn;

/// Whether the body only reads elements and extents of the batched tensors that
/// it captures.
static bool onlyReadsTables(Region &body, Lanes lanes) {
  bool onlyReads = true;
  visitUsedValuesDefinedAbove(body, [&](OpOperand *use) {
    if (isTensor(use->get()) && lanes.vary(use->get()))
      onlyReads &= isa<tensor::DimOp, tensor::ExtractOp>(use->getOwner());
  });
  return onlyReads;
}

/// Has the copy of a body count its loops from 1, and read its lane of
/// `tables`.
static void addLaneIndex(linalg::GenericOp op, const DenseSet<Value> &tables) {
  auto builder = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), op.getBody());
  op.walk([&](linalg::IndexOp index) {
    if (index->getParentOfType<linalg::LinalgOp>() == op)
      index.setDim(index.getDim() + 1);
  });
  if (tables.empty())
    return;
  Value lane = linalg::IndexOp::create(builder, 0);
  op.getBody()->walk([&](Operation *inner) {
    if (!isa<tensor::DimOp, tensor::ExtractOp>(inner) ||
        !tables.contains(inner->getOperand(0)))
      return;
    builder.setInsertionPoint(inner);
    if (isa<tensor::DimOp>(inner))
      inner->setOperand(1, Expr(builder, inner->getOperand(1)) + 1);
    else
      inner->insertOperands(1, lane);
  });
}

static LogicalResult batchStructured(linalg::LinalgOp op, Lanes lanes) {
  ImplicitLocOpBuilder &builder = lanes.builder;
  Region &body = op->getRegion(0);
  if (!op.hasPureTensorSemantics() || !onlyReadsTables(body, lanes))
    return failure();
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(body, captures);

  AffineExpr lane = builder.getAffineDimExpr(0);
  SmallVector<Value> inputs, outputs;
  SmallVector<AffineMap> inputMaps, outputMaps;
  for (OpOperand &operand : op->getOpOperands()) {
    bool isOutput = op.isDpsInit(&operand),
         hasLanes = isOutput || lanes.vary(operand.get());
    AffineMap map = op.getMatchingIndexingMap(&operand).shiftDims(1);
    (isOutput ? outputs : inputs)
        .push_back(hasLanes ? lanes(operand.get()) : lanes.get(operand.get()));
    (isOutput ? outputMaps : inputMaps)
        .push_back(hasLanes ? map.insertResult(lane, 0) : map);
  }
  // A captured scalar that differs by lane is one more input.
  SmallVector<Value> scalars =
      llvm::filter_to_vector(captures, [&](Value capture) {
        return !isTensor(capture) && lanes.vary(capture);
      });
  for (Value scalar : scalars) {
    inputs.push_back(lanes(scalar));
    inputMaps.push_back(AffineMap::get(op.getNumLoops() + 1, 0, lane));
  }
  inputMaps.append(outputMaps);
  SmallVector<utils::IteratorType> kinds = op.getIteratorTypesArray();
  kinds.insert(kinds.begin(), utils::IteratorType::parallel);

  DenseSet<Value> tables;
  auto generic = linalg::GenericOp::create(
      builder, TypeRange(ValueRange(outputs)), inputs, outputs, inputMaps,
      kinds, [&](OpBuilder &nested, Location, ValueRange elements) {
        IRMapping counterparts;
        for (Value capture : captures) {
          counterparts.map(capture, lanes.batch.get(capture));
          if (isTensor(capture) && lanes.vary(capture))
            tables.insert(lanes.get(capture));
        }
        counterparts.map(scalars, elements.drop_front(op.getNumDpsInputs()));
        for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
          counterparts.map(
              op.getMatchingBlockArgument(operand),
              elements[operand->getOperandNumber() +
                       (op.isDpsInit(operand) ? scalars.size() : 0)]);
        for (Operation &step : body.front())
          nested.clone(step, counterparts);
      });
  addLaneIndex(generic, tables);
  for (auto [result, batched] :
       llvm::zip_equal(op->getResults(), generic.getResults()))
    lanes.batch.setBatched(result, batched);
  return success();
}

namespace {
struct Model : BatchingRuleOpInterface::FallbackModel<Model> {
  static LogicalResult batch(Operation *op, ImplicitLocOpBuilder &builder,
                             Batch &batch) {
    return batchStructured(cast<linalg::LinalgOp>(op), {builder, batch});
  }
};
} // namespace

void nn::attachLinalgRules(MLIRContext &context) {
  for (RegisteredOperationName op : context.getRegisteredOperations())
    if (op.hasInterface<linalg::LinalgOp>())
      op.attachInterface<Model>();
}
