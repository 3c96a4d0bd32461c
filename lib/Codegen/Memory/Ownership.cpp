//===- Ownership.cpp - Buffers that change hands --------------------------===//

#include "Ownership.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::nn;

Value nn::rootOf(Value buffer) {
  while (auto view = buffer.getDefiningOp<ViewLikeOpInterface>())
    buffer = view.getViewSource();
  return buffer;
}

SmallVector<Value> nn::dynamicExtents(ImplicitLocOpBuilder &b, Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  SmallVector<Value> extents;
  for (int64_t axis = 0; axis < type.getRank(); ++axis)
    if (type.isDynamicDim(axis))
      extents.push_back(b.createOrFold<memref::DimOp>(buffer, axis));
  return extents;
}

bool nn::isOwned(Value value) {
  if (!isa<MemRefType>(value.getType()))
    return false;
  if (Operation *op = value.getDefiningOp())
    return isa<func::CallOp, memref::AllocOp, scf::WhileOp>(op);
  return isa<scf::WhileOp>(value.getParentBlock()->getParentOp());
}

bool nn::handsOver(Operation *op) {
  return isa<func::ReturnOp, scf::WhileOp>(op) ||
         (op->hasTrait<OpTrait::IsTerminator>() &&
          isa<scf::WhileOp>(op->getParentOp()));
}

void nn::copyUnowned(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  DenseSet<Value> given;
  for (OpOperand &operand : op->getOpOperands()) {
    Value buffer = operand.get();
    auto type = dyn_cast<MemRefType>(buffer.getType());
    if (!type)
      continue;
    // Only at the end of a block is it certain that nothing else reads it.
    Value root = rootOf(buffer);
    if (op->hasTrait<OpTrait::IsTerminator>() && isOwned(root) &&
        root.getParentBlock() == op->getBlock() && given.insert(root).second)
      continue;
    operand.set(memref::AllocOp::create(b, type, dynamicExtents(b, buffer)));
    memref::CopyOp::create(b, buffer, operand.get());
  }
}

/// Stops carrying the buffers that `loop` only updates in place.
static scf::WhileOp pinUnreplaced(scf::WhileOp loop) {
  Operation *condition = loop.getConditionOp(), *yield = loop.getYieldOp();
  unsigned paired = std::min(loop.getNumOperands(), loop.getNumResults());
  BitVector droppedResults(loop.getNumResults());
  for (unsigned i : llvm::reverse(llvm::seq(paired))) {
    Value init = loop.getOperand(i);
    Value before = loop.getBeforeArguments()[i];
    Value after = loop.getAfterArguments()[i];
    if (!isa<MemRefType>(init.getType()) ||
        condition->getOperand(i + 1) != before || yield->getOperand(i) != after)
      continue;
    for (Value name : {before, after, Value(loop.getResult(i))})
      name.replaceAllUsesWith(init);
    condition->eraseOperand(i + 1);
    yield->eraseOperand(i);
    loop->eraseOperand(i);
    loop.getBeforeBody()->eraseArgument(i);
    loop.getAfterBody()->eraseArgument(i);
    droppedResults.set(i);
  }
  return cast<scf::WhileOp>(
      IRRewriter(loop).eraseOpResults(loop, droppedResults));
}

void nn::ownCarriedBuffers(scf::WhileOp loop) {
  loop = pinUnreplaced(loop);
  copyUnowned(loop);
  copyUnowned(loop.getConditionOp());
  copyUnowned(loop.getYieldOp());
}
