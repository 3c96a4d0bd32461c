//===- Activity.cpp - Which values need derivatives -----------------------===//

#include "Activity.h"

#include "nn/Dialect/NNOps.h"
#include "nn/Interfaces/DerivativeRules.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::nn;

/// A carry flows into the next iteration and out of the loop.
static SmallVector<Value> getCarry(scf::ForOp loop, unsigned position) {
  return {loop.getRegionIterArg(position), loop.getResult(position)};
}

/// What `op` may compute or overwrite from anything it reads.
static SmallVector<Value> getAllOutputs(Operation *op) {
  SmallVector<Value> outputs(op->getResults());
  for (Value operand : op->getOperands())
    if (isa<BaseMemRefType>(operand.getType()))
      outputs.push_back(operand);
  return outputs;
}

/// Where `terminator` sends its operand at `position`.
static SmallVector<Value> getReceivers(Operation *terminator,
                                       unsigned position) {
  Operation *parent = terminator->getParentOp();
  if (auto loop = dyn_cast<scf::ForOp>(parent))
    return getCarry(loop, position);
  if (auto loop = dyn_cast<scf::WhileOp>(parent)) {
    if (isa<scf::YieldOp>(terminator))
      return {loop.getBeforeArguments()[position]};
    // The condition comes first.
    return {loop.getAfterArguments()[position - 1],
            loop.getResult(position - 1)};
  }
  if (isa<scf::IfOp, scf::IndexSwitchOp, CheckpointOp>(parent))
    return {parent->getResult(position)};
  return getAllOutputs(parent);
}

/// The values that depend directly on `use`.
static SmallVector<Value> getDependents(OpOperand &use,
                                        CalleeDependences &callees) {
  Operation *user = use.getOwner();
  unsigned position = use.getOperandNumber();
  if (isa<ZeroRuleOpInterface>(user) || (isa<BarrierOp>(user) && position != 0))
    return {};
  if (user->hasTrait<OpTrait::IsTerminator>())
    return getReceivers(user, position);
  if (auto loop = dyn_cast<scf::ForOp>(user))
    return getCarry(loop, position - loop.getNumControlOperands());
  if (isa<scf::WhileOp, CheckpointOp>(user))
    return {user->getRegion(0).getArgument(position)};
  if (isa<func::CallOp>(user))
    return llvm::map_to_vector(
        callees.getDependentResults(user, position),
        [&](unsigned result) -> Value { return user->getResult(result); });

  // Whatever enters any other op or its regions reaches all that the op gives,
  // so that a missing rule is found rather than skipped. For a custom rule
  // this is exact: its body says nothing about its derivative.
  return getAllOutputs(user);
}

static bool mayVary(Value value) {
  return !getElementTypeOrSelf(value).isIntOrIndex();
}

/// Maps each varied value to the varied values that it directly depends on.
using DependenceGraph = DenseMap<Value, SmallVector<Value, 2>>;

static DependenceGraph findVaried(ValueRange inputs,
                                  CalleeDependences &callees) {
  DependenceGraph graph;
  SmallVector<Value> worklist(inputs);
  for (Value input : inputs)
    graph.try_emplace(input);
  while (!worklist.empty()) {
    Value value = worklist.pop_back_val();
    for (OpOperand &use : value.getUses()) {
      // What leaves the block can only come back as a capture, which is
      // constant.
      if (use.getOwner() == inputs.front().getParentBlock()->getTerminator())
        continue;
      for (Value dependent : getDependents(use, callees)) {
        if (!mayVary(dependent))
          continue;
        auto [entry, isNew] = graph.try_emplace(dependent);
        entry->second.push_back(value);
        if (isNew)
          worklist.push_back(dependent);
      }
    }
  }
  return graph;
}

/// The varied values that `outputs` depend on.
static DenseSet<Value> findSources(const DependenceGraph &varied,
                                   ValueRange outputs) {
  DenseSet<Value> sources;
  SmallVector<Value> worklist(outputs);
  while (!worklist.empty()) {
    auto entry = varied.find(worklist.pop_back_val());
    if (entry != varied.end() && sources.insert(entry->first).second)
      llvm::append_range(worklist, entry->second);
  }
  return sources;
}

/// Searches from the arguments or from the results, whichever are fewer: a loss
/// may have thousands of weights, and a forward half as many residuals.
static CalleeDependences::Table findDependences(Block &body,
                                                CalleeDependences &callees) {
  CalleeDependences::Table table(body.getNumArguments());
  SmallVector<Value> inputs =
      llvm::filter_to_vector(ValueRange(body.getArguments()), mayVary);
  auto add = [&](Value input, OpOperand &returned) {
    table[cast<BlockArgument>(input).getArgNumber()].push_back(
        returned.getOperandNumber());
  };
  MutableArrayRef<OpOperand> outputs = body.getTerminator()->getOpOperands();
  if (inputs.size() <= outputs.size()) {
    for (Value input : inputs) {
      DependenceGraph varied = findVaried(input, callees);
      for (OpOperand &returned : outputs)
        if (varied.contains(returned.get()))
          add(input, returned);
    }
    return table;
  }
  DependenceGraph varied = findVaried(inputs, callees);
  for (OpOperand &returned : outputs) {
    DenseSet<Value> sources = findSources(varied, returned.get());
    for (Value input : inputs)
      if (sources.contains(input))
        add(input, returned);
  }
  return table;
}

SmallVector<unsigned> CalleeDependences::getDependentResults(Operation *call,
                                                             unsigned operand) {
  FlatSymbolRefAttr name = cast<func::CallOp>(call).getCalleeAttr();
  std::pair<Operation *, Attribute> key(
      SymbolTable::getNearestSymbolTable(call), name);
  if (known.try_emplace(key).second) {
    auto callee =
        SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(call, name);
    if (callee && callee.getBody().hasOneBlock()) {
      Table table = findDependences(callee.front(), *this);
      known[key] = std::move(table);
    }
  }
  // There is no table for an opaque callee, nor yet for a recursive call.
  const Table &table = known[key];
  return table.empty() ? llvm::to_vector(llvm::seq(call->getNumResults()))
                       : table[operand];
}

Activity::Activity(ValueRange inputs, ValueRange outputs,
                   CalleeDependences &callees)
    : active(findSources(findVaried(inputs, callees), outputs)) {}

bool Activity::isActive(Operation *op) const {
  return llvm::any_of(op->getResults(),
                      [&](Value result) { return isActive(result); });
}
