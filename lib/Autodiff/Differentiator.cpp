//===- Differentiator.cpp - Derives a module ------------------------------===//

#include "Differentiator.h"

#include "CustomRules.h"
#include "Forward/ForwardSweep.h"
#include "Modes/Chains.h"
#include "Modes/RowPlan.h"
#include "Reverse/Checkpoints.h"
#include "Reverse/CountedLoops.h"
#include "Reverse/ReverseSweep.h"
#include "nn/Batching/Batching.h"
#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/IR/ShortAttention.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Interfaces/CompositeOpInterface.h"
#include "nn/Runtime/Limits.h"

using namespace mlir;
using namespace mlir::nn;

/// Rules build their formulas from floats and ranked tensors of floats.
static LogicalResult checkActiveTypes(Mode mode, Block &block,
                                      const Activity &activity) {
  // Memory has no tangent, which would otherwise pass for a zero.
  auto isRefused = [&](Type type) {
    return isa<VectorType, UnrankedTensorType>(type) ||
           (mode == Mode::Forward && isa<BaseMemRefType>(type));
  };
  WalkResult outcome = block.walk([&](Operation *op) -> WalkResult {
    for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
      if (activity.isActive(value) && isRefused(value.getType()))
        return op->emitOpError("cannot be differentiated at type ")
               << value.getType() << "; expected a float or a ranked tensor";
    return WalkResult::advance();
  });
  return failure(outcome.wasInterrupted());
}

void nn::planTransformations(Operation *root) {
  prepareVmaps(root);
  noteDerivativeChains(root);
}

bool Differentiator::expandComposites(
    Mode mode, Block &block, ValueRange inputs,
    function_ref<SmallVector<Value>()> getOutputs) {
  IRRewriter rewriter(block.getParentOp()->getContext());
  // An expansion may hold composites, and may show that less is active.
  for (bool expanded = false;; expanded = true) {
    Activity activity(inputs, getOutputs(), dependences);
    SmallVector<CompositeOpInterface> composites;
    block.walk([&](CompositeOpInterface op) {
      // A linear rule does not count: a convolution's leaves out the bias.
      bool hasRule = isa<ElementwiseRuleOpInterface>(*op) ||
                     (mode == Mode::Forward ? isa<ForwardRuleOpInterface>(*op)
                                            : isa<ReverseRuleOpInterface>(*op));
      if (auto attention = dyn_cast<AttentionOp>(*op))
        hasRule &= !isShort(attention);
      if (activity.isActive(op) && op.needsExpansion() && !hasRule)
        composites.push_back(op);
    });
    if (composites.empty() && mode == Mode::Reverse &&
        countWhileLoops(block, activity))
      continue;
    if (composites.empty())
      return (mode == Mode::Reverse && splitMarkedLoops(block, activity)) ||
             expanded;
    for (CompositeOpInterface op : composites)
      replaceWithExpansion(rewriter, op);
  }
}

FailureOr<Activity>
Differentiator::prepare(Mode mode, Block &block, ValueRange inputs,
                        function_ref<SmallVector<Value>()> getOutputs) {
  Activity activity(inputs, getOutputs(), dependences);
  if (failed(checkActiveTypes(mode, block, activity)))
    return failure();
  return activity;
}

SmallVector<Operation *> Differentiator::findInnermost(Operation *root) {
  SmallVector<Operation *> found;
  root->walk([&](Operation *op) {
    if (isTransformation(op) &&
        (found.empty() || !op->isAncestor(found.back())))
      found.push_back(op);
  });
  return found;
}

static Block &getBody(Operation *op) { return op->getRegion(0).front(); }

static Mode getMode(Operation *op) {
  return isa<JvpOp>(op) ? Mode::Forward : Mode::Reverse;
}

/// The yielded values that are differentiated.
static SmallVector<Value> getOutputs(Operation *op) {
  OperandRange yielded = getBody(op).getTerminator()->getOperands();
  return isa<GradOp>(op) ? yielded.take_front() : yielded;
}

static bool isFloat(Value value) {
  return isa<FloatType>(getElementTypeOrSelf(value));
}

static SmallVector<Value> keepSeeded(ValueRange values, ArrayRef<Value> seeds) {
  SmallVector<Value> seeded;
  for (auto [seed, value] : llvm::zip_first(seeds, values))
    if (seed)
      seeded.push_back(value);
  return seeded;
}

/// The arguments of `body` that a sweep differentiates in.
static SmallVector<Value> getInputs(Mode mode, Block &body,
                                    ArrayRef<Value> seeds) {
  ValueRange arguments = body.getArguments();
  return mode == Mode::Forward ? keepSeeded(arguments, seeds)
                               : llvm::filter_to_vector(arguments, isFloat);
}

/// The values that `body` yields and a sweep differentiates.
static SmallVector<Value> getOutputs(Mode mode, Block &body,
                                     ArrayRef<Value> seeds) {
  ValueRange yielded = body.getTerminator()->getOperands();
  return mode == Mode::Forward ? llvm::to_vector(yielded)
                               : keepSeeded(yielded, seeds);
}

FailureOr<SmallVector<Value>> Differentiator::sweep(Mode mode, Block &body,
                                                    ArrayRef<Value> seeds) {
  FailureOr<Activity> activity =
      prepare(mode, body, getInputs(mode, body, seeds),
              [&] { return getOutputs(mode, body, seeds); });
  if (failed(activity))
    return failure();
  Operation *yield = body.getTerminator();
  ImplicitLocOpBuilder builder(body.getParentOp()->getLoc(), yield);

  if (mode == Mode::Forward) {
    ForwardSweep forward(*this, *activity, builder);
    for (auto [seed, argument] : llvm::zip_first(seeds, body.getArguments()))
      forward.setTangent(argument, seed);
    if (failed(forward.run(body)))
      return failure();
    return llvm::map_to_vector(yield->getOperands(), [&](Value output) {
      return forward.getTangent(output);
    });
  }
  ReverseSweep reverse(*this, *activity, builder);
  for (auto [seed, output] : llvm::zip_first(seeds, yield->getOperands()))
    reverse.add(output, seed);
  if (failed(reverse.run(body)))
    return failure();
  return llvm::map_to_vector(body.getArguments(),
                             [&](Value input) { return reverse.take(input); });
}

/// Puts the body of `op` in its place, and returns what `values` are there.
static SmallVector<Value> inlineBody(Operation *op, ArrayRef<Value> values) {
  Block &body = getBody(op);
  ValueRange inputs = op->getOperands().take_front(body.getNumArguments());
  IRMapping bindings;
  bindings.map(body.getArguments(), inputs);
  SmallVector<Value> inlined = llvm::map_to_vector(
      values, [&](Value value) { return bindings.lookupOrDefault(value); });
  body.getTerminator()->erase();
  IRRewriter(op).inlineBlockBefore(&body, op, inputs);
  return inlined;
}

LogicalResult Differentiator::derive(Operation *op) {
  if (auto vmap = dyn_cast<VmapOp>(op))
    return removeVmap(vmap);
  Block &body = getBody(op);
  Operation *yield = body.getTerminator();
  // A gradient's seed is the only one that is not an operand.
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  SmallVector<Value> seeds =
      op->getOperands().drop_front(body.getNumArguments());
  if (isa<GradOp>(op))
    seeds.push_back(constant(builder, yield->getOperand(0).getType(), 1));
  std::optional<RowPlan> rows = RowPlan::find(*this, op, getOutputs(op));
  FailureOr<SmallVector<Value>> derivatives =
      rows ? rows->sweep(*this, seeds) : sweep(getMode(op), body, seeds);
  if (failed(derivatives))
    return failure();

  SmallVector<Value> results = yield->getOperands();
  ValueRange primals = isa<JvpOp>(op) ? ValueRange(yield->getOperands())
                                      : ValueRange(body.getArguments());
  builder.setInsertionPoint(yield);
  for (auto [primal, derivative] : llvm::zip_equal(primals, *derivatives)) {
    if (!derivative && !hasZeros(primal.getType()))
      return op->emitOpError("cannot be differentiated at type ")
             << primal.getType() << "; expected a number or a ranked tensor";
    results.push_back(derivative ? derivative : zerosLike({builder, primal}));
  }
  op->replaceAllUsesWith(inlineBody(op, results));
  op->erase();
  return success();
}

FailureOr<Derived> Differentiator::derive(Mode mode,
                                          ImplicitLocOpBuilder &builder,
                                          ArrayRef<Value> inputs,
                                          ArrayRef<Value> seeds,
                                          Function function) {
  // This op only binds the inputs, so that other uses of them stay constant.
  OwningOpRef<GradOp> binder = GradOp::create(builder, TypeRange(), inputs);
  Block &body = getBody(*binder);
  {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(&body);
    YieldOp::create(builder, function(body.getArguments()));
  }
  expandComposites(mode, body, getInputs(mode, body, seeds),
                   [&] { return getOutputs(mode, body, seeds); });
  FailureOr<SmallVector<Value>> derivatives = sweep(mode, body, seeds);
  if (failed(derivatives))
    return failure();

  SmallVector<Value> results = body.getTerminator()->getOperands();
  size_t valueCount = results.size();
  results.append(*derivatives);
  results = inlineBody(*binder, results);
  return Derived{{results.begin(), results.begin() + valueCount},
                 {results.begin() + valueCount, results.end()}};
}

LogicalResult Differentiator::checkOuterCaptures(func::FuncOp function) {
  WalkResult outcome = function.walk([&](Operation *op) {
    if (!isa<GradOp, JvpOp, VjpOp>(op) || findInnermost(op).front() == op)
      return WalkResult::advance();
    Activity activity(getBody(op).getArguments(), getOutputs(op), dependences);
    return op->walk([&](Operation *custom) -> WalkResult {
      return hasCustomRule(custom) && activity.isActive(custom)
                 ? checkCaptures(custom, activity)
                 : success();
    });
  });
  return failure(outcome.wasInterrupted());
}

/// Each order multiplies the code, so a few too many would take all memory.
static LogicalResult checkSize(func::FuncOp function) {
  int64_t ops = 0;
  function.walk([&](Operation *) { ++ops; });
  if (ops <= NN_MAX_OPS)
    return success();
  return emitError(function.getLoc())
         << "@" << function.getName() << " has " << ops
         << " ops with its derivatives so far, but the limit is " << NN_MAX_OPS;
}

LogicalResult Differentiator::deriveAll(func::FuncOp function) {
  if (!visited.insert(function).second)
    return success();
  SmallVector<func::FuncOp> callees;
  function.walk([&](func::CallOp call) { callees.push_back(getCallee(call)); });
  for (func::FuncOp callee : callees)
    if (failed(deriveAll(callee)))
      return failure();
  if (findInnermost(function).empty())
    return success();

  if (failed(checkOuterCaptures(function)))
    return failure();

  // Each round either expands composites or derives one order.
  while (true) {
    if (failed(checkSize(function)))
      return failure();
    simplifier.simplify(function);
    SmallVector<Operation *> ops = findInnermost(function);
    if (ops.empty())
      return success();
    bool expanded = false;
    for (Operation *op : ops)
      expanded |=
          !isa<VmapOp>(op) &&
          expandComposites(getMode(op), getBody(op), getBody(op).getArguments(),
                           [&] { return getOutputs(op); });
    if (!expanded &&
        llvm::any_of(ops, [&](Operation *op) { return failed(derive(op)); }))
      return failure();
  }
}
