//===- Bufferize.cpp - Give the tensors between kernels buffers -----------===//

#include "InPlaceAnalysis.h"
#include "Ownership.h"
#include "nn/Codegen/Memory/ForwardBuffers.h"

#include "nn/Codegen/Memory/Passes.h"
#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Dialect/NN/Builders/Index.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/Bufferize.h"
#include "mlir/Dialect/Bufferization/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::nn {
#define GEN_PASS_DEF_BUFFERIZEPASS
#include "nn/Codegen/Memory/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::bufferization;

static MemRefType denseBufferType(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  return MemRefType::get(tensor.getShape(), tensor.getElementType());
}

/// Turns `value` into a buffer, and its users to a tensor that views it.
static void receiveAsBuffer(OpBuilder &b, Value value, bool isWritable) {
  Type type = value.getType();
  value.setType(denseBufferType(type));
  auto tensor = ToTensorOp::create(b, value.getLoc(), type, value,
                                   /*restrict=*/true, isWritable);
  value.replaceAllUsesExcept(tensor, tensor);
}

static void passAsBuffers(Operation *op) {
  OpBuilder b(op);
  for (OpOperand &operand : op->getOpOperands())
    operand.set(ToBufferOp::create(b, op->getLoc(),
                                   denseBufferType(operand.get().getType()),
                                   operand.get(), /*read_only=*/true));
}

/// A subroutine only reads its arguments, and its results are the caller's.
static void bufferizeCall(func::CallOp call) {
  if (!call.getNoInline())
    return;
  passAsBuffers(call);
  OpBuilder b(call->getNextNode());
  for (Value result : call.getResults())
    receiveAsBuffer(b, result, /*isWritable=*/true);
}

/// Kernel functions stay on tensors, which rules out upstream's whole-module
/// treatment of signatures.
static void bufferizeSignature(func::FuncOp entry) {
  Block &body = entry.front();
  auto b = OpBuilder::atBlockBegin(&body);
  for (BlockArgument argument : body.getArguments())
    receiveAsBuffer(b, argument, /*isWritable=*/false);
  Operation *terminator = body.getTerminator();
  passAsBuffers(terminator);
  entry.setType(b.getFunctionType(body.getArgumentTypes(),
                                  terminator->getOperandTypes()));
}

/// Upstream collapses a zero and a dynamic extent to a static one, which its
/// own verifier refuses. Such a tensor has no elements to keep.
static void replaceIfEmpty(tensor::CollapseShapeOp collapse) {
  if (!llvm::is_contained(collapse.getSrcType().getShape(), 0))
    return;
  ImplicitLocOpBuilder b(collapse.getLoc(), collapse);
  SmallVector<Value> sizes;
  for (auto [axis, group] :
       llvm::enumerate(collapse.getReassociationIndices())) {
    nn::Index size = 1;
    for (int64_t each : group)
      size = size * nn::Index::extent(b, collapse.getSrc(), each);
    if (collapse.getType().isDynamicDim(axis))
      sizes.push_back(size.value(b));
  }
  IRRewriter(b).replaceOp(
      collapse, tensor::EmptyOp::create(b, collapse.getType(), sizes));
}

/// Gives each use an allocation of its own, so that none is copied.
static void allocate(tensor::EmptyOp empty) {
  for (OpOperand &use : llvm::make_early_inc_range(empty->getUses())) {
    OpBuilder b(use.getOwner());
    use.set(AllocTensorOp::create(b, empty.getLoc(), empty.getType(),
                                  empty.getDynamicSizes()));
  }
  empty.erase();
}

/// One-shot bufferization lets two carried values start in one buffer if the
/// body reads neither. Pinned there, they would end in one too.
static void separateInits(scf::ForOp loop) {
  OpBuilder b(loop);
  DenseSet<Value> seen;
  for (OpOperand &init : loop.getInitArgsMutable()) {
    Value root = init.get();
    while (isa_and_nonnull<tensor::CastOp, tensor::CollapseShapeOp,
                           tensor::ExpandShapeOp>(root.getDefiningOp()))
      root = root.getDefiningOp()->getOperand(0);
    auto type = dyn_cast<RankedTensorType>(init.get().getType());
    if (type &&
        (!seen.insert(root).second ||
         isa_and_nonnull<scf::IfOp, scf::WhileOp>(root.getDefiningOp())))
      init.set(AllocTensorOp::create(b, loop.getLoc(), type, {}, init.get()));
  }
}

/// Every buffer is dense. Upstream forgets that where two paths meet, and puts
/// a strided type between casts.
static void restoreDenseTypes(func::FuncOp entry) {
  auto restore = [](Value value) {
    if (auto type = dyn_cast<MemRefType>(value.getType()))
      value.setType(MemRefType::get(type.getShape(), type.getElementType()));
  };
  entry.getBody().walk([&](Operation *op) {
    llvm::for_each(op->getResults(), restore);
    for (Region &region : op->getRegions())
      llvm::for_each(region.getArguments(), restore);
  });
  entry.walk([](memref::CastOp cast) {
    if (cast.getType() == cast.getSource().getType())
      IRRewriter(cast).replaceOp(cast, cast.getSource());
  });
}

/// Upstream works the extents out again, and crashes if one axis splits into
/// two dynamic ones. The buffer is dense, so the given extents say everything.
static void reinterpretExpansion(memref::ExpandShapeOp expand) {
  if (expand.getResultType().getNumDynamicDims() < 2)
    return;
  ImplicitLocOpBuilder b(expand.getLoc(), expand);
  MemRefType type = expand.getResultType();
  SmallVector<OpFoldResult> sizes = expand.getMixedOutputShape();
  SmallVector<OpFoldResult> strides(sizes.size());
  nn::Index stride = 1;
  bool isStatic = true;
  for (size_t axis : llvm::reverse(llvm::seq(sizes.size()))) {
    nn::Index size(b, sizes[axis]);
    strides[axis] = isStatic ? stride.folded(b) : stride.value(b);
    stride = stride * size;
    isStatic &= !type.isDynamicDim(axis);
  }
  expand->replaceAllUsesWith(memref::ReinterpretCastOp::create(
      b, type, expand.getSrc(), b.getIndexAttr(0), sizes, strides));
  expand.erase();
}

/// Sees through a branch whose sides both leave a result in the same buffer.
static void bypass(scf::IfOp branch) {
  for (OpResult result : branch.getResults()) {
    Value buffer = branch.thenYield().getOperand(result.getResultNumber());
    if (buffer == branch.elseYield().getOperand(result.getResultNumber()))
      result.replaceAllUsesWith(buffer);
  }
}

static LogicalResult bufferize(func::FuncOp entry, SymbolTable &kernels,
                               BufferizationState &state) {
  bufferizeSignature(entry);
  entry.walk(bufferizeCall);
  entry.walk(replaceIfEmpty);
  entry.walk(allocate);
  entry.walk(separateInits);
  OneShotBufferizationOptions options;
  options.allowReturnAllocsFromLoops = true;
  options.checkParallelRegions = false;
  options.opFilter.denyDialect<func::FuncDialect>();
  OneShotAnalysisState analysis(entry, options);
  if (failed(nn::analyzeInPlace(entry, analysis)) ||
      failed(insertTensorCopies(entry, analysis, state)) ||
      failed(bufferizeOp(entry, options, state)))
    return failure();
  restoreDenseTypes(entry);
  entry.walk(reinterpretExpansion);
  entry.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case([&](scf::ForOp loop) { nn::pinCarriedBuffers(loop, kernels); })
        .Case<scf::WhileOp>(nn::ownCarriedBuffers)
        .Case<scf::IfOp>(bypass);
  });
  if (entry.getNoInline())
    nn::copyUnowned(entry.front().getTerminator());
  else
    nn::bindToCaller(entry, kernels);
  nn::overwriteDyingInputs(entry, kernels);
  return success();
}

namespace {
struct Bufferize : nn::impl::BufferizePassBase<Bufferize> {
  void runOnOperation() override {
    SymbolTable kernels(getOperation());
    BufferizationState state;
    for (func::FuncOp function : getOperation().getOps<func::FuncOp>())
      if (function.isPublic() && failed(bufferize(function, kernels, state)))
        return signalPassFailure();
  }
};
} // namespace
