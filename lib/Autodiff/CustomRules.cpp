//===- CustomRules.cpp - Derivatives that the user gives ------------------===//

#include "CustomRules.h"

#include "Forward/ForwardSweep.h"
#include "Reverse/ReverseSweep.h"
#include "nn/Dialect/Expr.h"

#include "mlir/Dialect/Math/IR/Math.h"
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

/// Whether `op` is known not to be linear in the operands that `vary`.
static bool isNonlinear(Operation *op, function_ref<bool(Value)> vary) {
  int64_t varying = llvm::count_if(op->getOperands(), vary);
  if (auto rule = dyn_cast<LinearRuleOpInterface>(op))
    return rule.isProduct() &&
           llvm::count_if(op->getOperands().take_front(2), vary) > 1;
  if (isa<arith::MulFOp>(op))
    return varying > 1;
  if (isa<math::FmaOp>(op))
    return vary(op->getOperand(0)) && vary(op->getOperand(1));
  if (isa<arith::DivFOp>(op))
    return vary(op->getOperand(1));
  return isa<ElementwiseRuleOpInterface, ZeroRuleOpInterface, MaxOp, MinOp>(
             op) &&
         !isa<arith::AddFOp, arith::NegFOp, arith::SelectOp, arith::SubFOp,
              BarrierOp>(op);
}

/// Readies a copy of a rule, which has the tangents for arguments, to be
/// transposed. Where it applies a custom op to a tangent, that op is linear, so
/// its body takes its place: its rule would only do the same again.
static LogicalResult prepareToTranspose(Block &copy,
                                        MutableArrayRef<Value> yielded) {
  DenseSet<Value> tangents(copy.args_begin(), copy.args_end());
  auto isTangent = [&](Value value) { return tangents.contains(value); };
  for (Operation *op = copy.empty() ? nullptr : &copy.front(), *next; op;
       op = next) {
    next = op->getNextNode();
    if (llvm::none_of(op->getOperands(), isTangent))
      continue;
    if (auto custom = dyn_cast<CustomJvpOp>(op)) {
      Operation *previous = op->getPrevNode(),
                *yield = custom.getBody()->getTerminator();
      IRRewriter rewriter(op);
      rewriter.inlineBlockBefore(custom.getBody(), op, op->getOperands());
      for (auto [result, value] :
           llvm::zip_equal(op->getResults(), yield->getOperands()))
        llvm::replace(yielded, Value(result), value);
      rewriter.replaceOp(op, yield->getOperands());
      yield->erase();
      next = previous       ? previous->getNextNode()
             : copy.empty() ? nullptr
                            : &copy.front();
    } else if (isNonlinear(op, isTangent)) {
      return op->emitOpError(
          "is not linear in a tangent, so reverse mode cannot transpose the "
          "custom_jvp rule that it is in");
    } else if (op->getNumResults() == 1 && op->getNumRegions() == 0 &&
               !isa<func::CallOp, BarrierOp>(op) &&
               isa<FloatType>(getElementTypeOrSelf(op->getResult(0)))) {
      tangents.insert(op->getResult(0));
    }
  }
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
  bool isLinear = false;
  FailureOr<Derived> derived =
      getSweeps().vjp(builder, active, resultCotangents, [&](ValueRange bound) {
        for (auto [position, tangent] : llvm::zip_equal(positions, bound))
          tangents[position] = tangent;
        SmallVector<Value> yielded = applyRule(builder, op, tangents);
        isLinear = succeeded(prepareToTranspose(*builder.getBlock(), yielded));
        return yielded;
      });
  if (failed(derived) || !isLinear)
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
