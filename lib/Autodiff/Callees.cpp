//===- Callees.cpp - Derives functions, once for each pattern -------------===//

#include "Differentiator.h"

#include "Analysis/Residuals.h"
#include "Forward/ForwardSweep.h"
#include "Reverse/ReverseSweep.h"
#include "nn/Dialect/Expr.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::nn;

func::FuncOp Differentiator::getCallee(func::CallOp call) {
  return symbols.lookupNearestSymbolFrom<func::FuncOp>(call,
                                                       call.getCalleeAttr());
}

bool Differentiator::isOnlySliced(Value tensor) {
  SetVector<Value> aliases;
  aliases.insert(tensor);
  for (size_t next = 0; next < aliases.size(); ++next) {
    for (OpOperand &use : aliases[next].getUses()) {
      Operation *user = use.getOwner();
      auto call = dyn_cast<func::CallOp>(user);
      if (call && !getCallee(call).isExternal())
        aliases.insert(getCallee(call).getArgument(use.getOperandNumber()));
      else if (!isa<tensor::DimOp, tensor::ExtractOp, tensor::ExtractSliceOp>(
                   user) ||
               user->getNumOperands() == 1)
        return false;
    }
  }
  return true;
}

static SmallVector<Value> pick(ValueRange values,
                               ArrayRef<unsigned> positions) {
  return llvm::map_to_vector(
      positions, [&](unsigned position) { return values[position]; });
}

static void updateSignature(func::FuncOp function) {
  function.setFunctionType(FunctionType::get(
      function.getContext(), function.front().getArgumentTypes(),
      function.front().getTerminator()->getOperandTypes()));
}

/// Passes in as arguments what `split.backward` uses of `split.forward`. The
/// caller has the arguments and results anyway, so those are never residuals.
static void passResiduals(SplitFunction &split) {
  Block &forward = split.forward.front();
  Block &backward = split.backward.front();
  Operation *exit = forward.getTerminator();
  trimBackward(forward, backward);
  SmallVector<Value> given(forward.getArguments());
  llvm::append_range(given, exit->getOperands());
  SmallVector<Value> residuals = chooseResiduals(forward, backward, given);
  exit->insertOperands(exit->getNumOperands(), residuals);
  llvm::append_range(given, residuals);

  IRMapping available;
  for (auto [position, value] : llvm::enumerate(given)) {
    Value argument =
        backward.insertArgument(position, value.getType(), value.getLoc());
    if (!available.contains(value))
      available.map(value, argument);
  }
  auto builder = OpBuilder::atBlockBegin(&backward);
  bindResiduals(builder, forward, backward, available);

  BitVector unused(backward.getNumArguments());
  for (unsigned position : llvm::seq<unsigned>(given.size())) {
    if (backward.getArgument(position).use_empty())
      unused.set(position);
    else if (position < forward.getNumArguments())
      split.neededArguments.push_back(position);
    else
      split.neededResults.push_back(position - forward.getNumArguments());
  }
  backward.eraseArguments(unused);
}

func::FuncOp Differentiator::declare(func::FuncOp callee, StringRef suffix,
                                     Operation *after) {
  auto derived =
      func::FuncOp::create(callee.getLoc(), (callee.getName() + suffix).str(),
                           callee.getFunctionType());
  derived.setPrivate();
  symbols.getSymbolTable(callee->getParentOp())
      .insert(derived, std::next(after->getIterator()));
  derivedFunctions.push_back(derived);
  return derived;
}

FailureOr<Activity> Differentiator::copyBody(Mode mode, func::FuncOp callee,
                                             func::FuncOp copy,
                                             const ActivityPattern &pattern) {
  IRMapping mapping;
  callee.getBody().cloneInto(&copy.getBody(), mapping);
  return prepareBody(mode, copy, pattern);
}

FailureOr<Activity>
Differentiator::prepareBody(Mode mode, func::FuncOp function,
                            const ActivityPattern &pattern) {
  Block &body = function.front();
  SmallVector<Value> inputs = pick(body.getArguments(), pattern.arguments);
  auto getOutputs = [&] {
    return pick(body.getTerminator()->getOperands(), pattern.results);
  };
  expandComposites(mode, body, inputs, getOutputs);
  simplifier.simplify(function);
  return prepare(mode, body, inputs, getOutputs);
}

std::optional<SplitFunction>
Differentiator::createHalves(func::FuncOp callee,
                             const ActivityPattern &pattern) {
  SplitFunction split;
  split.forward = declare(callee, "_forward", callee);
  split.backward = declare(callee, "_backward", split.forward);
  FailureOr<Activity> activity =
      copyBody(Mode::Reverse, callee, split.forward, pattern);
  if (failed(activity))
    return std::nullopt;

  Block &forward = split.forward.front();
  SmallVector<Value> inputs = pick(forward.getArguments(), pattern.arguments);
  Block &backward = split.backward.getBody().emplaceBlock();
  auto builder = ImplicitLocOpBuilder::atBlockEnd(callee.getLoc(), &backward);
  ReverseSweep sweep(*this, *activity, builder);
  for (Value output :
       pick(forward.getTerminator()->getOperands(), pattern.results))
    sweep.add(output, backward.addArgument(output.getType(), output.getLoc()));
  for (auto [position, input] : llvm::zip_equal(pattern.arguments, inputs)) {
    if (!activity->isActive(input) || !isOnlySliced(input))
      continue;
    split.slicedArguments.push_back(position);
    sweep.addGuarded(input,
                     {backward.addArgument(input.getType(), input.getLoc()),
                      constant(builder, builder.getI1Type(), 0)});
  }
  if (failed(sweep.run(forward)))
    return std::nullopt;
  SmallVector<Value> results, guards;
  for (auto [position, input] : llvm::zip_equal(pattern.arguments, inputs)) {
    auto [cotangent, guard] = sweep.takeGuarded(input);
    results.push_back(cotangent ? cotangent : sweep.takeOrZeros(input));
    if (!guard)
      continue;
    guards.push_back(guard);
    split.guardedArguments.push_back(position);
  }
  results.append(guards);
  func::ReturnOp::create(builder, results);

  passResiduals(split);
  for (func::FuncOp half : {split.forward, split.backward}) {
    updateSignature(half);
    simplifier.simplify(half);
  }
  return split;
}

std::optional<TangentFunction>
Differentiator::createTangentFunction(func::FuncOp callee,
                                      const ActivityPattern &pattern) {
  TangentFunction derived{declare(callee, "_jvp", callee), {}};
  FailureOr<Activity> activity =
      copyBody(Mode::Forward, callee, derived.function, pattern);
  if (failed(activity))
    return std::nullopt;

  Block &body = derived.function.front();
  Operation *exit = body.getTerminator();
  ForwardSweep sweep(*this, *activity,
                     ImplicitLocOpBuilder(callee.getLoc(), exit));
  for (Value input : pick(body.getArguments(), pattern.arguments))
    sweep.setTangent(input, body.addArgument(input.getType(), input.getLoc()));
  if (failed(sweep.run(body)))
    return std::nullopt;
  for (unsigned position : pattern.results) {
    if (Value tangent = sweep.getTangent(exit->getOperand(position))) {
      derived.results.push_back(position);
      exit->insertOperands(exit->getNumOperands(), tangent);
    }
  }
  updateSignature(derived.function);
  simplifier.simplify(derived.function);
  return derived;
}

template <typename T>
const T *Differentiator::deriveCallee(
    func::CallOp call, const ActivityPattern &pattern, PerPattern<T> &known,
    std::optional<T> (Differentiator::*create)(func::FuncOp,
                                               const ActivityPattern &)) {
  func::FuncOp callee = getCallee(call);
  std::tuple key(callee.getOperation(), pattern.arguments, pattern.results);
  if (auto entry = known.find(key); entry != known.end())
    return &entry->second;

  auto refuse = [&](StringRef reason) {
    call.emitOpError("cannot be differentiated: ")
        << call.getCalleeAttr() << " " << reason;
    return nullptr;
  };
  if (callee.isExternal())
    return refuse("has no body");
  if (!callee.getBody().hasOneBlock())
    return refuse("has several blocks; use 'scf.if', 'scf.for' or 'scf.while'");
  // Callees are derived first, so only a cycle leaves one unfinished.
  if (!findInnermost(callee).empty() || !beingDerived.insert(callee).second)
    return refuse("is recursive");
  std::optional<T> derived = (this->*create)(callee, pattern);
  beingDerived.erase(callee);
  return derived ? &known.emplace(key, *derived).first->second : nullptr;
}

const SplitFunction *Differentiator::split(func::CallOp call,
                                           const ActivityPattern &pattern) {
  return deriveCallee(call, pattern, splits, &Differentiator::createHalves);
}

const TangentFunction *
Differentiator::addTangents(func::CallOp call, const ActivityPattern &pattern) {
  return deriveCallee(call, pattern, tangentFunctions,
                      &Differentiator::createTangentFunction);
}

void Differentiator::eraseUnusedFunctions(Operation *root) {
  DenseSet<Operation *> unused(llvm::from_range, derivedFunctions);
  SmallVector<Operation *> worklist;
  root->walk([&](func::FuncOp function) {
    if (!unused.contains(function))
      worklist.push_back(function);
  });
  while (!worklist.empty())
    worklist.pop_back_val()->walk([&](func::CallOp call) {
      if (unused.erase(getCallee(call)))
        worklist.push_back(getCallee(call));
    });
  for (Operation *function : unused)
    symbols.getSymbolTable(function->getParentOp()).erase(function);
  derivedFunctions.clear();
  splits.clear();
  tangentFunctions.clear();
}
