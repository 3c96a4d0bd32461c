//===- Regions.cpp - Batches ops in whose regions the lanes stay together -===//

#include "Batcher.h"

#include "Lanes.h"
#include "Variation.h"

using namespace mlir;
using namespace mlir::nn;

LogicalResult Batcher::runRegion(Block &from, Block &to,
                                 ArrayRef<Held> entering,
                                 ArrayRef<Held> leaving,
                                 function_ref<void()> beforeLeaving) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(&to);
  for (auto [argument, form] : llvm::zip_equal(from.getArguments(), entering))
    set(argument,
        to.addArgument(getType(argument.getType(), form), argument.getLoc()),
        form);
  if (failed(run(from)))
    return failure();
  Operation *exit = from.getTerminator();
  builder.setLoc(exit->getLoc());
  if (beforeLeaving)
    beforeLeaving();
  SmallVector<Value> passed = getAs(exit->getOperands(), leaving);
  builder.clone(*exit)->setOperands(passed);
  return success();
}

/// A copy of `op` with other operands and result types, and empty blocks.
static Operation *createLike(OpBuilder &builder, Operation *op,
                             ValueRange operands, TypeRange types) {
  OperationState state(op->getLoc(), op->getName(), operands, types,
                       op->getAttrs());
  for (Region &region : op->getRegions())
    if (Region *copy = state.addRegion(); !region.empty())
      copy->emplaceBlock();
  return builder.create(state);
}

LogicalResult Batcher::visitStructured(Operation *op) {
  // As captures, its inputs can be sunk into a branch in the body.
  if (auto checkpoint = dyn_cast<CheckpointOp>(op)) {
    Block *body = checkpoint.getBody();
    for (auto [argument, input] :
         llvm::zip_equal(body->getArguments(), op->getOperands()))
      if (getForm(input) == Held::Batched && !collapse.isSummed(argument))
        argument.replaceAllUsesWith(input);
  }
  LaneVariation variation(op, findVaryingInputs(op));
  if (!variation.isTransparent(op))
    return visitDivergent(op);

  auto formOf = [&](Value value) {
    return collapse.isSummed(value)  ? Held::Summed
           : variation.varies(value) ? Held::Batched
                                     : Held::Uniform;
  };
  // Each operand is passed in the form of what it becomes.
  auto formsOfOperands = [&](Operation *user) {
    return llvm::map_to_vector(user->getOpOperands(), [&](OpOperand &use) {
      SmallVector<Value> receivers = getReceivers(use);
      return receivers.empty() ? Held::Uniform : formOf(receivers.front());
    });
  };
  Forms results = llvm::map_to_vector(op->getResults(), formOf);
  Operation *batched =
      createLike(builder, op, getAs(op->getOperands(), formsOfOperands(op)),
                 getTypes(op->getResultTypes(), results));
  for (auto [from, to] :
       llvm::zip_equal(op->getRegions(), batched->getRegions()))
    if (!from.empty() &&
        failed(runRegion(from.front(), to.front(),
                         llvm::map_to_vector(from.getArguments(), formOf),
                         formsOfOperands(from.front().getTerminator()))))
      return failure();
  set(op->getResults(), batched->getResults(), results);
  return success();
}

/// The op stays, with batched regions. A uniform input stays uniform, so its
/// cotangent is the sum of those of the lanes.
LogicalResult Batcher::visitCustomRule(Operation *op) {
  Forms inputs = llvm::map_to_vector(
      op->getOperands(), [&](Value input) { return getForm(input); });
  Forms results(op->getNumResults(), Held::Batched);
  bool isForward = isa<CustomJvpOp>(op);
  Forms arguments = inputs, derivatives = isForward ? results : inputs;
  arguments.append(results);
  arguments.append(isForward ? inputs : results);

  Block &rule = op->getRegion(1).front();
  Operation *exit = rule.getTerminator();
  for (auto [position, form] : llvm::enumerate(derivatives)) {
    if (form == Held::Batched)
      continue;
    if (isa<FloatType>(getElementTypeOrSelf(exit->getOperand(position))))
      form = Held::Summed;
    else // The cotangent of an integer is not used.
      exit->setOperand(position, rule.getArgument(position));
  }
  // A lane that only stands in has a cotangent of zero, but a rule of the
  // user's need not keep it so.
  SmallVector<std::tuple<Value, Value, Held>> unmasked;
  auto dropStandIns = [&] {
    for (Value cotangent :
         SetVector<Value>(exit->operand_begin(), exit->operand_end())) {
      if (isForward || !liveLanes ||
          !isa<FloatType>(getElementTypeOrSelf(cotangent)))
        continue;
      unmasked.emplace_back(cotangent, get(cotangent), getForm(cotangent));
      Expr all(builder, getBatched(cotangent));
      setBatched(cotangent,
                 selectLanes({builder, liveLanes}, all, zerosLike(all)));
    }
  };

  Operation *batched = createLike(builder, op, getAs(op->getOperands(), inputs),
                                  getTypes(op->getResultTypes(), results));
  if (failed(runRegion(op->getRegion(0).front(), batched->getRegion(0).front(),
                       inputs, results)) ||
      failed(runRegion(rule, batched->getRegion(1).front(), arguments,
                       derivatives, dropStandIns)))
    return failure();
  for (auto [value, counterpart, form] : unmasked)
    set(value, counterpart, form);
  set(op->getResults(), batched->getResults(), results);
  return success();
}
