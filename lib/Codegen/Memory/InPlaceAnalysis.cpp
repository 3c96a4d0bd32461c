//===- InPlaceAnalysis.cpp - Which tensors may share a buffer -------------===//

#include "InPlaceAnalysis.h"

#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"

using namespace mlir;
using namespace mlir::bufferization;
using nn::kernel::LaunchOp;

static bool isTensor(Value value) { return isa<TensorType>(value.getType()); }

/// Such a use neither writes its tensor nor gives it another name.
static bool onlyReads(OpOperand &use) {
  auto launch = dyn_cast<LaunchOp>(use.getOwner());
  return launch ? !launch.isDpsInit(&use)
                : isa<tensor::DimOp, tensor::ExtractOp>(use.getOwner());
}

/// Whether a launch overwrites a tensor of its own block that has had its last
/// read. Ops are decided from the last up, so the tensor has no other name yet.
static bool overwritesDeadTensor(OpOperand &use) {
  Operation *user = use.getOwner(), *producer = use.get().getDefiningOp();
  if (!isa<LaunchOp>(user) ||
      !isa_and_nonnull<AllocTensorOp, LaunchOp>(producer) ||
      producer->getBlock() != user->getBlock())
    return false;
  return llvm::all_of(use.get().getUses(), [&](OpOperand &other) {
    Operation *reader = other.getOwner();
    return &other == &use ||
           (onlyReads(other) && reader->getBlock() == user->getBlock() &&
            reader->isBeforeInBlock(user));
  });
}

static bool isPlainlyInPlace(OpOperand &use) {
  return !isTensor(use.get()) || onlyReads(use) || overwritesDeadTensor(use);
}

/// A result is the very buffer of an operand that it certainly aliases, or of
/// those that it may alias if they are all the same.
static void recordEquivalence(OpResult result, OneShotAnalysisState &state) {
  AliasingOpOperandList aliases = state.getAliasingOpOperands(result);
  if (aliases.getNumAliases() == 0)
    return;
  Value first = aliases.begin()->opOperand->get();
  bool areAllSame = true;
  for (AliasingOpOperand alias : aliases) {
    Value operand = alias.opOperand->get();
    bool isWhole = alias.relation == BufferRelation::Equivalent &&
                   state.isInPlace(*alias.opOperand);
    if (isWhole && alias.isDefinite)
      return state.unionEquivalenceClasses(result, operand);
    areAllSame &=
        isWhole && state.areEquivalentBufferizedValues(operand, first);
  }
  if (areAllSame)
    state.unionEquivalenceClasses(result, first);
}

LogicalResult nn::analyzeInPlace(Operation *root, OneShotAnalysisState &state) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (hasTensorSemantics(op))
      ops.push_back(op);
  });

  DominanceInfo dominance(root);
  for (Operation *op : llvm::reverse(ops)) {
    if (!llvm::all_of(op->getOpOperands(), isPlainlyInPlace)) {
      if (failed(state.analyzeSingleOp(op, dominance)))
        return failure();
      continue;
    }
    for (OpOperand &use : op->getOpOperands())
      if (isTensor(use.get()))
        state.bufferizeInPlace(use);
  }

  for (Operation *op : ops)
    if (state.getOptions().dynCastBufferizableOp(op))
      for (OpResult result : op->getResults())
        if (isTensor(result))
          recordEquivalence(result, state);
  state.gatherUndefinedTensorUses(root);
  return success(llvm::all_of(ops, [&](Operation *op) {
    auto bufferizable = state.getOptions().dynCastBufferizableOp(op);
    return !bufferizable || succeeded(bufferizable.verifyAnalysis(state));
  }));
}
