//===- CustomVjp.cpp - Derivatives that the user gives --------------------===//

#include "CustomVjp.h"

#include "ReverseSweep.h"
#include "nn/Dialect/Expr.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::nn;

LogicalResult nn::checkCaptures(CustomVjpOp op, const Activity &activity) {
  auto isActive = [&](Value value) { return activity.isActive(value); };
  for (Region &region : op->getRegions()) {
    // Activity does not enter through the bindings, so it came by a capture.
    if (llvm::none_of(region.front().getTerminator()->getOperands(), isActive))
      continue;
    InFlightDiagnostic error =
        op.emitOpError() << (&region == &op.getBackward() ? "backward" : "body")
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

/// The op stays as it is, so a later derivative uses `backward` again.
LogicalResult ReverseSweep::visitCustomVjp(CustomVjpOp op) {
  if (failed(checkCaptures(op, activity)))
    return failure();

  Block &backward = op.getBackward().front();
  IRMapping values;
  values.map(backward.getArguments().take_front(op.getNumOperands()),
             op.getInputs());
  ValueRange rest = backward.getArguments().drop_front(op.getNumOperands());
  for (auto [result, value, cotangent] :
       llvm::zip_equal(op.getResults(), rest.take_front(op.getNumResults()),
                       rest.take_back(op.getNumResults()))) {
    values.map(value, Value(result));
    if (Value given = getCotangent(result))
      values.map(cotangent, given);
    else if (hasZeros(result.getType()))
      values.map(cotangent, zerosLike({builder, result}).getValue());
    else if (!cotangent.use_empty())
      return op.emitOpError("cannot be differentiated at type ")
             << result.getType() << "; expected a number or a ranked tensor";
  }

  for (Operation &step : backward.without_terminator())
    builder.clone(step, values);
  for (auto [input, cotangent] :
       llvm::zip_equal(op.getInputs(), backward.getTerminator()->getOperands()))
    add(input, values.lookupOrDefault(cotangent));
  return success();
}
