//===- Batcher.cpp - Rebuilds a block for all lanes -----------------------===//

#include "Batcher.h"

#include "LaneLoop.h"
#include "Lanes.h"
#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Dialect/NN/IR/Remarks.h"
#include "nn/Interfaces/CompositeOpInterface.h"
#include "nn/Runtime/Abi.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::nn;

LogicalResult Batcher::run(Block &block) {
  // What a visit adds to the block goes before the op, and is visited then.
  for (Operation &op : block.without_terminator())
    if (failed(visit(&op)))
      return failure();
  return success();
}

LogicalResult
Batcher::runBefore(Operation *op,
                   function_ref<void(ImplicitLocOpBuilder &)> build) {
  Operation *previous = op->getPrevNode();
  ImplicitLocOpBuilder lane(op->getLoc(), op);
  build(lane);
  for (Operation *added = previous ? previous->getNextNode()
                                   : &op->getBlock()->front();
       added != op; added = added->getNextNode())
    if (failed(visit(added)))
      return failure();
  builder.setLoc(op->getLoc());
  return success();
}

LogicalResult Batcher::substitute(Operation *op, Substitute build) {
  SmallVector<Value> results;
  if (failed(runBefore(
          op, [&](ImplicitLocOpBuilder &lane) { results = build(lane); })))
    return failure();
  for (auto [result, value] : llvm::zip_equal(op->getResults(), results))
    set(result, get(value), getForm(value));
  return success();
}

LogicalResult Batcher::giveUpAt(Operation *op) {
  if (!obstacle)
    obstacle = op;
  return failure();
}

/// Whether a tensor can hold each result of `op` for all lanes.
bool Batcher::canHoldResults(Operation *op) {
  // Only an integer operand can make an extent differ by lane.
  // The ops in a region answer for themselves.
  bool maySetExtents =
      !isa<scf::IfOp, scf::WhileOp, CheckpointOp>(op) && !hasCustomRule(op) &&
      llvm::any_of(op->getOperands(), [&](Value operand) {
        return isBatched(operand) && operand.getType().isIntOrIndex();
      });
  return llvm::all_of(op->getResults(), [&](OpResult result) {
    auto tensor = dyn_cast<RankedTensorType>(result.getType());
    return kernel::isStorable(tensor ? tensor.getElementType()
                                     : result.getType()) &&
           (!tensor || tensor.getRank() < NN_MAX_RANK) &&
           (!maySetExtents || succeeded(getShape(result)));
  });
}

LogicalResult Batcher::visit(Operation *op) {
  builder.setLoc(op->getLoc());
  if (ArrayRef<unsigned> sums = collapse.getSummedOperands(op); !sums.empty()) {
    SmallVector<Value> operands;
    for (auto [position, operand] : llvm::enumerate(op->getOperands()))
      operands.push_back(llvm::is_contained(sums, position)
                             ? getAs(operand, Held::Summed)
                             : get(operand));
    builder.clone(*op, values)->setOperands(operands);
    forms[op->getResult(0)] = Held::Summed;
    return success();
  }
  if (findVaryingInputs(op).empty()) {
    builder.clone(*op, values);
    return success();
  }
  if (!canHoldResults(op))
    return giveUpAt(op);

  if (isa<scf::ForOp, scf::IfOp, scf::WhileOp, CheckpointOp>(op))
    return visitStructured(op);
  if (hasCustomRule(op))
    return visitCustomRule(op);
  if (auto rule = dyn_cast<BatchingRuleOpInterface>(op))
    if (LogicalResult outcome = rule.batch(builder, *this);
        succeeded(outcome) || obstacle)
      return outcome;
  if (op->getNumRegions() == 0 && (OpTrait::hasElementwiseMappableTraits(op) ||
                                   (op->hasTrait<OpTrait::Elementwise>() &&
                                    llvm::all_of(op->getOperands(), isTensor))))
    return visitElementwise(op);
  if (auto composite = dyn_cast<CompositeOpInterface>(op);
      composite && composite.needsExpansion())
    return substitute(
        op, [&](ImplicitLocOpBuilder &lane) { return composite.expand(lane); });
  if (isMemoryEffectFree(op) && op->getNumRegions() == 0 &&
      llvm::none_of(op->getOperands(), isTensor) &&
      llvm::none_of(op->getResults(), isTensor)) {
    visitScalar(op);
    return success();
  }
  return visitEachLane(op);
}

LogicalResult Batcher::visitElementwise(Operation *op) {
  // A choice by a scalar is a branch, whose other side adds no derivative.
  if (auto choice = dyn_cast<arith::SelectOp>(op);
      choice && !isTensor(choice.getCondition()) &&
      isBatched(choice.getCondition()) &&
      (isTensor(choice) || isa<FloatType>(choice.getType())))
    return visitDivergent(op);

  if (staysMerged(op)) {
    SmallVector<Value> operands = llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return getMerged(operand); });
    auto type = cast<RankedTensorType>(operands.front().getType());
    for (Value &operand : operands)
      operand =
          castTo({builder, operand}, type.clone(getElementTypeOrSelf(operand)));
    Operation *merged = builder.clone(*op);
    merged->setOperands(operands);
    merged->getResult(0).setType(
        type.clone(getElementTypeOrSelf(op->getResult(0))));
    setMerged(op->getResult(0), merged->getResult(0));
    return success();
  }

  SmallVector<Value> operands =
      llvm::map_to_vector(op->getOperands(), [&](Value operand) {
        bool isSharedCondition =
            isa<arith::SelectOp>(op) && operand == op->getOperand(0) &&
            !isTensor(operand) && !isBatched(operand) &&
            operand.getType() != op->getResult(0).getType();
        return isSharedCondition ? get(operand) : getBatched(operand);
      });
  Operation *batched = builder.clone(*op);
  batched->setOperands(operands);
  for (auto [result, counterpart] :
       llvm::zip_equal(op->getResults(), batched->getResults())) {
    counterpart.setType(getType(result.getType(), Held::Batched));
    setBatched(result, counterpart);
  }
  return success();
}

/// Any function of scalars can be the body of a `linalg.generic`.
void Batcher::visitScalar(Operation *op) {
  SmallVector<Value> inputs = findVaryingInputs(op), outputs;
  for (Type type : op->getResultTypes())
    outputs.push_back(tensor::EmptyOp::create(builder, laneCount, type));
  SmallVector<AffineMap> maps(inputs.size() + outputs.size(),
                              builder.getDimIdentityMap());
  auto generic = linalg::GenericOp::create(
      builder, TypeRange(ValueRange(outputs)),
      getAs(inputs, Forms(inputs.size(), Held::Batched)), outputs, maps,
      utils::IteratorType::parallel,
      [&](OpBuilder &body, Location loc, ValueRange elements) {
        IRMapping lane;
        for (Value operand : op->getOperands())
          lane.map(operand, get(operand));
        lane.map(inputs, elements);
        linalg::YieldOp::create(body, loc, body.clone(*op, lane)->getResults());
      });
  set(op->getResults(), generic.getResults(),
      Forms(outputs.size(), Held::Batched));
}

LogicalResult Batcher::visitEachLane(Operation *op) {
  SmallVector<Shape> shapes;
  for (OpResult result : op->getResults()) {
    FailureOr<Shape> shape = getShape(result);
    if (failed(shape))
      return giveUpAt(op);
    shapes.push_back(*shape);
  }
  explain(Decision::Batching, op->getLoc(),
          "runs once for each lane, since '{0}' has no batched form for these "
          "operands",
          op->getName());
  SmallVector<Value> stacked =
      stackLanes(builder, laneCount, op->getResultTypes(), shapes,
                 [&](Value lane) -> SmallVector<Value> {
                   IRMapping counterparts = values;
                   for (Value input : findVaryingInputs(op))
                     counterparts.map(input, takeLane({builder, get(input)},
                                                      lane, input.getType())
                                                 .getValue());
                   return builder.clone(*op, counterparts)->getResults();
                 });
  set(op->getResults(), stacked, Forms(stacked.size(), Held::Batched));
  return success();
}
