//===- CustomRules.cpp - Derivatives that the user gives ------------------===//

#include "CustomRules.h"

#include "Forward/ForwardSweep.h"
#include "Reverse/ReverseSweep.h"
#include "nn/Dialect/Expr.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::nn;

LogicalResult nn::checkCaptures(Operation *op, const Activity &activity) {
  auto isActive = [&](Value value) { return activity.isActive(value); };
  for (Region &region : op->getRegions()) {
    // Activity does not enter through the bindings, so it came by a capture.
    if (llvm::none_of(region.front().getTerminator()->getOperands(), isActive))
      continue;
    StringRef rule = isa<CustomVjpOp>(op) ? "backward" : "tangent";
    InFlightDiagnostic error =
        op->emitOpError() << (region.getRegionNumber() == 0 ? "body" : rule)
                          << " captures a value that is being differentiated; "
                          << "bind it, or pass it through 'nn.stop_gradient'";
    visitUsedValuesDefinedAbove(region, region, [&](OpOperand *use) {
      Operation *user = use->getOwner();
      if (isActive(use->get()) &&
          (user->hasTrait<OpTrait::IsTerminator>() || activity.isActive(user)))
        error.attachNote(user->getLoc())
            << "captured as operand #" << use->getOperandNumber() << " here";
    });
    return error;
  }
  return success();
}

/// Gives each null one of `seeds`, which belong to `primals`, real zeros.
static LogicalResult fillZeros(ImplicitLocOpBuilder &builder, Operation *op,
                               ValueRange primals,
                               MutableArrayRef<Value> seeds) {
  for (auto [primal, seed, argument] : llvm::zip_equal(
           primals, seeds,
           op->getRegion(1).getArguments().take_back(seeds.size()))) {
    if (!seed && hasZeros(primal.getType()))
      seed = zerosLike({builder, primal});
    else if (!seed && !argument.use_empty())
      return op->emitOpError("cannot be differentiated at type ")
             << primal.getType() << "; expected a number or a ranked tensor";
  }
  return success();
}

/// Copies the rule of `op`, and returns what it yields. The op stays as it is,
/// so a later derivative uses the rule again.
static SmallVector<Value> applyRule(OpBuilder &builder, Operation *op,
                                    ArrayRef<Value> seeds) {
  Block &rule = op->getRegion(1).front();
  SmallVector<Value> arguments(op->getOperands());
  llvm::append_range(arguments, op->getResults());
  llvm::append_range(arguments, seeds);
  IRMapping values;
  values.map(rule.getArguments(), arguments);
  for (Operation &step : rule.without_terminator())
    builder.clone(step, values);
  return llvm::map_to_vector(
      rule.getTerminator()->getOperands(),
      [&](Value value) { return values.lookupOrDefault(value); });
}

LogicalResult ReverseSweep::visitCustomVjp(CustomVjpOp op) {
  SmallVector<Value> seeds = resultCotangents;
  if (failed(checkCaptures(op, activity)) ||
      failed(fillZeros(builder, op, op.getResults(), seeds)))
    return failure();
  for (auto [input, cotangent] :
       llvm::zip_equal(op.getInputs(), applyRule(builder, op, seeds)))
    add(input, cotangent);
  return success();
}

/// The rule is linear in the tangents, so its transpose is its pullback at
/// zero.
LogicalResult ReverseSweep::visitCustomJvp(CustomJvpOp op) {
  SmallVector<Value> tangents(op.getNumOperands()), active;
  if (failed(checkCaptures(op, activity)) ||
      failed(fillZeros(builder, op, op.getInputs(), tangents)))
    return failure();
  SmallVector<unsigned> positions = llvm::filter_to_vector(
      llvm::seq(op.getNumOperands()),
      [&](unsigned position) { return isActive(op.getOperand(position)); });
  for (unsigned position : positions)
    active.push_back(tangents[position]);
  FailureOr<Derived> derived =
      getSweeps().vjp(builder, active, resultCotangents, [&](ValueRange bound) {
        for (auto [position, tangent] : llvm::zip_equal(positions, bound))
          tangents[position] = tangent;
        return applyRule(builder, op, tangents);
      });
  if (failed(derived))
    return failure();
  for (auto [position, cotangent] :
       llvm::zip_equal(positions, derived->derivatives))
    add(op.getOperand(position), cotangent);
  return success();
}

LogicalResult ForwardSweep::visitCustomJvp(CustomJvpOp op) {
  if (failed(checkCaptures(op, activity)))
    return failure();
  if (!receivesTangent(op))
    return success();
  SmallVector<Value> seeds = llvm::map_to_vector(
      op.getInputs(), [&](Value input) { return getTangent(input); });
  if (failed(fillZeros(builder, op, op.getInputs(), seeds)))
    return failure();
  for (auto [result, tangent] :
       llvm::zip_equal(op.getResults(), applyRule(builder, op, seeds)))
    if (isActive(result))
      setTangent(result, tangent);
  return success();
}
