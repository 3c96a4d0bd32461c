//===- ForwardSweep.cpp - The tangents of a block -------------------------===//

#include "ForwardSweep.h"

#include "Differentiator.h"
#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/IR/Provenance.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::nn;

Sweeps &ForwardSweep::getSweeps() { return differentiator; }

void ForwardSweep::setTangent(Value result, Value tangent) {
  if (tangent)
    tangents[result] = castTo({builder, tangent}, result.getType());
}

bool ForwardSweep::receivesTangent(Operation *op) const {
  auto stopAtTangent = [&](Operation *user) {
    return llvm::any_of(user->getOperands(),
                        [&](Value operand) { return getTangent(operand); })
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return op->walk(stopAtTangent).wasInterrupted();
}

SmallVector<Value> ForwardSweep::materialize(ValueRange values,
                                             ArrayRef<unsigned> positions) {
  return llvm::map_to_vector(positions, [&](unsigned position) -> Value {
    Value tangent = getTangent(values[position]);
    return tangent ? tangent : zerosLike({builder, values[position]});
  });
}

LogicalResult ForwardSweep::run(Block &block) {
  SmallVector<Operation *> ops;
  for (Operation &op : block)
    if (activity.isActive(&op))
      ops.push_back(&op);
  for (Operation *op : ops) {
    builder.setLoc(derivedLocation(op->getLoc()));
    builder.setInsertionPointAfter(op);
    if (failed(visit(op)))
      return failure();
  }
  // Any later derivative through a training rule would be a mixed one.
  for (auto rule : block.getOps<NormalizeGradientOp>())
    rule.setDifferentiated(true);
  return success();
}

LogicalResult ForwardSweep::visit(Operation *op) {
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](func::CallOp call) { return visitCall(call); })
      .Case([&](scf::ForOp loop) { return visitFor(loop); })
      .Case([&](scf::WhileOp loop) { return visitWhile(loop); })
      .Case([&](scf::IfOp branch) { return visitIf(branch); })
      .Case([&](CheckpointOp region) { return visitCheckpoint(region); })
      .Case([&](CustomJvpOp custom) { return visitCustomJvp(custom); })
      .Case([](CustomVjpOp custom) {
        return custom.emitOpError(
            "gives a derivative for reverse mode only, "
            "so forward mode cannot pass through it; for a Hessian-vector "
            "product, take a vjp of the gradient");
      })
      .Case([&](ForwardRuleOpInterface rule) {
        return receivesTangent(op) ? rule.pushForward(builder, *this)
                                   : success();
      })
      .Case([&](LinearRuleOpInterface rule) {
        visitLinear(rule);
        return success();
      })
      .Case([&](ElementwiseRuleOpInterface rule) {
        visitElementwise(rule);
        return success();
      })
      .Default([](Operation *op) { return emitMissingRule(op); });
}

/// A sum in which null is zero.
static Expr plus(Expr total, Value term) {
  if (!term)
    return total;
  return total ? total + total.wrap(term) : total.wrap(term);
}

/// A linear map is its own derivative, and a product has a term for each
/// factor.
void ForwardSweep::visitLinear(LinearRuleOpInterface rule) {
  if (!receivesTangent(rule))
    return;
  auto applyToTangentsAt = [&](ArrayRef<unsigned> positions) {
    SmallVector<Value> changes = materialize(rule->getOperands(), positions);
    Operation *copy = builder.clone(*rule);
    copy->setLoc(builder.getLoc());
    for (auto [position, change] : llvm::zip_equal(positions, changes))
      copy->setOperand(position, change);
    return copy->getResult(0);
  };

  Positions floats;
  for (auto [position, type] : llvm::enumerate(rule->getOperandTypes()))
    if (isa<FloatType>(getElementTypeOrSelf(type)))
      floats.push_back(position);
  if (!rule.isProduct())
    return setTangent(rule->getResult(0), applyToTangentsAt(floats));

  Expr total(builder, nullptr);
  for (unsigned position : floats)
    if (getTangent(rule->getOperand(position)))
      total = plus(total, applyToTangentsAt(position));
  setTangent(rule->getResult(0), total);
}

void ForwardSweep::visitElementwise(ElementwiseRuleOpInterface rule) {
  for (OpResult result : rule->getResults()) {
    if (!isActive(result))
      continue;
    Expr total(builder, nullptr);
    for (auto [position, operand] : llvm::enumerate(rule->getOperands()))
      if (Value change = getTangent(operand))
        total = plus(total, rule.applyPartial(builder, result.getResultNumber(),
                                              position, change));
    setTangent(result, total);
  }
}

LogicalResult ForwardSweep::visitCall(func::CallOp call) {
  ActivityPattern pattern;
  for (auto [position, operand] : llvm::enumerate(call.getOperands()))
    if (getTangent(operand))
      pattern.arguments.push_back(position);
  if (pattern.arguments.empty())
    return success();
  llvm::append_range(pattern.results, findActive({call.getResults()}));
  const TangentFunction *callee = differentiator.addTangents(call, pattern);
  if (!callee)
    return failure();

  call.setCallee(func::FuncOp(callee->function).getName());
  call.removeArgAttrsAttr();
  call.removeResAttrsAttr();
  extend(call, call.getOperands(), pattern.arguments, callee->results);
  return success();
}
