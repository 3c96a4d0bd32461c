//===- Linearity.cpp - Which ops commute with a sum -----------------------===//

#include "Linearity.h"

#include "nn/Dialect/NNOps.h"
#include "nn/Interfaces/CompositeOpInterface.h"
#include "nn/Interfaces/DerivativeRules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::nn;

using Positions = SmallVector<unsigned>;

bool nn::isZeroOrUndefined(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<BroadcastOp, linalg::FillOp, tensor::SplatOp>(op))
    return isZeroOrUndefined(op->getOperand(0));
  return isa_and_present<tensor::EmptyOp>(op) ||
         matchPattern(value, m_AnyZeroFloat());
}

static Positions findOperands(Operation *op, function_ref<bool(Value)> test) {
  Positions positions;
  for (OpOperand &operand : op->getOpOperands())
    if (test(operand.get()))
      positions.push_back(operand.getOperandNumber());
  return positions;
}

static bool isFloat(Value value) {
  return isa<FloatType>(getElementTypeOrSelf(value));
}

/// Whether the body of `op` is linear in the elements of these operands.
static bool hasLinearBody(linalg::LinalgOp op, ArrayRef<unsigned> operands) {
  DenseSet<Value> linear;
  for (unsigned position : operands)
    if (BlockArgument element =
            op.getMatchingBlockArgument(&op->getOpOperand(position)))
      linear.insert(element);
  auto isLinear = [&](Value value) { return linear.contains(value); };
  auto isLinearOrZero = [&](Value value) {
    return isLinear(value) || isZeroOrUndefined(value);
  };
  for (Operation &step : op.getBlock()->without_terminator()) {
    if (step.getNumRegions() != 0)
      return false;
    if (llvm::none_of(step.getOperands(), isLinear))
      continue;
    Positions terms = findLinearOperands(&step, isLinear);
    if (terms.empty() || !llvm::all_of(terms, [&](unsigned term) {
          return isLinearOrZero(step.getOperand(term));
        }))
      return false;
    linear.insert(step.getResult(0));
  }
  return llvm::all_of(op.getBlock()->getTerminator()->getOperands(),
                      isLinearOrZero);
}

/// The operands that are worth trying, whether or not others vary.
static Positions findCandidates(Operation *op,
                                function_ref<bool(Value)> varies) {
  auto oneFactor = [&] {
    Positions factors = findOperands(op, varies);
    return factors.size() == 1 && isFloat(op->getOperand(factors.front()))
               ? factors
               : Positions();
  };
  if (isa<arith::AddFOp, arith::SubFOp, arith::NegFOp, arith::SelectOp>(op))
    return findOperands(op, isFloat);
  if (isa<arith::MulFOp>(op))
    return oneFactor();
  if (isa<arith::DivFOp>(op))
    return {0};
  if (auto running = dyn_cast<CumsumOp>(op))
    return {0};
  if (auto pad = dyn_cast<tensor::PadOp>(op)) {
    Value padding = pad.getConstantPaddingValue();
    return padding && isZeroOrUndefined(padding) ? Positions{0} : Positions();
  }
  if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    Positions operands;
    for (OpOperand &operand : op->getOpOperands())
      if (structured.isDpsInit(&operand) ||
          (varies(operand.get()) && isFloat(operand.get())))
        operands.push_back(operand.getOperandNumber());
    return hasLinearBody(structured, operands) ? operands : Positions();
  }
  auto rule = dyn_cast<LinearRuleOpInterface>(op);
  auto composite = dyn_cast<CompositeOpInterface>(op);
  if (!rule || (composite && composite.needsExpansion()))
    return {};
  return rule.isProduct() ? oneFactor() : findOperands(op, isFloat);
}

Positions nn::findLinearOperands(Operation *op,
                                 function_ref<bool(Value)> varies) {
  Positions linear = findCandidates(op, varies);
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(op->getRegions(), captures);
  bool isCovered =
      llvm::all_of(findOperands(op, varies), [&](unsigned position) {
        return llvm::is_contained(linear, position);
      });
  return isCovered && llvm::none_of(captures, varies) ? linear : Positions();
}
