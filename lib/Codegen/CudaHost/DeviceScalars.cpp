//===- DeviceScalars.cpp - Which scalars the host never sees --------------===//

#include "DeviceScalars.h"

#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::nn;

SmallVector<Operation *> nn::listHostOps(func::FuncOp function) {
  SmallVector<Operation *> ops;
  function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    ops.push_back(op);
    return isa<linalg::LinalgOp, tensor::PadOp>(op) ? WalkResult::skip()
                                                    : WalkResult::advance();
  });
  return ops;
}

static bool isArithmetic(Operation *op) {
  return isa<arith::ArithDialect, math::MathDialect>(op->getDialect());
}

/// Whether the user can do its work with a value that stays on the device.
static bool acceptsDeviceScalar(OpOperand &use) {
  Operation *user = use.getOwner();
  if (user->getParentOfType<tensor::PadOp>())
    return false;
  if (user->getParentOfType<linalg::GenericOp>())
    return true;
  if (auto loop = dyn_cast<scf::ForOp>(user))
    return loop.getTiedLoopResult(&use) != nullptr;
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(user))
    return use.getOperandNumber() <= slice.getOffsets().size();
  if (isa<scf::YieldOp>(user))
    return isa<scf::ForOp, scf::IfOp>(user->getParentOp());
  return isArithmetic(user) ||
         isa<AssertOp, linalg::FillOp, linalg::GenericOp, tensor::ExtractOp,
             tensor::FromElementsOp, tensor::InsertOp>(user);
}

namespace {
using Edges = DenseMap<Value, SmallVector<Value, 2>>;

/// Which scalars each is computed from. Values that must be in the same place,
/// as the two ends of a loop's carry, depend on each other.
struct Dependences {
  void add(Value value, ValueRange inputs) {
    for (Value input : inputs) {
      if (isa<ShapedType>(input.getType()))
        continue;
      sources[value].push_back(input);
      users[input].push_back(value);
    }
  }
  void add(Operation *op);

  Edges sources, users;
};
} // namespace

void Dependences::add(Operation *op) {
  for (OpResult result : op->getResults()) {
    unsigned position = result.getResultNumber();
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      Value carried = loop.getRegionIterArg(position);
      add(carried, {loop.getInitArgs()[position],
                    loop.getYieldedValues()[position], result});
      add(result, carried);
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      add(result, {branch.thenYield().getOperand(position),
                   branch.elseYield().getOperand(position)});
    } else if (isArithmetic(op) || isa<tensor::ExtractOp>(op)) {
      add(result, op->getOperands());
      for (OpResult sibling : op->getResults())
        add(result, sibling);
    }
  }
}

static DenseSet<Value> reachableFrom(SmallVector<Value> pending,
                                     const Edges &edges) {
  DenseSet<Value> reached;
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (reached.insert(value).second)
      llvm::append_range(pending, edges.lookup(value));
  }
  return reached;
}

DenseSet<Value> nn::findDeviceScalars(func::FuncOp function) {
  Dependences dependences;
  SmallVector<Value> needed, elements;
  auto noteIfNeeded = [&](Value value) {
    if (!isa<ShapedType>(value.getType()) &&
        !(kernel::isStorable(value.getType()) &&
          llvm::all_of(value.getUses(), acceptsDeviceScalar)))
      needed.push_back(value);
  };
  for (Operation *op : listHostOps(function)) {
    dependences.add(op);
    llvm::for_each(op->getResults(), noteIfNeeded);
    if (auto loop = dyn_cast<scf::ForOp>(op))
      llvm::for_each(loop.getRegionIterArgs(), noteIfNeeded);
    if (auto extract = dyn_cast<tensor::ExtractOp>(op))
      elements.push_back(extract);
  }
  DenseSet<Value> onHost = reachableFrom(needed, dependences.sources);
  llvm::erase_if(elements, [&](Value value) { return onHost.contains(value); });
  return reachableFrom(elements, dependences.users);
}
