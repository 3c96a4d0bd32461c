//===- OutlineTrips.cpp - Make a task of each trip of a loop over blocks --===//

#include "nn/Codegen/CPU/Passes.h"
#include "nn/Codegen/Kernels/UniqueFunctions.h"
#include "nn/Codegen/Schedule/Launches.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::nn {
#define GEN_PASS_DEF_OUTLINETRIPSPASS
#include "nn/Codegen/CPU/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

/// A task takes only the address of a buffer, so its extents are asked outside.
static void hoistQuestions(scf::ForOp loop) {
  DenseMap<std::pair<Value, Type>, Value> storages;
  loop.getBody()->walk([&](Operation *op) {
    if (!isa<kernel::StorageOp, memref::DimOp>(op) ||
        !loop.isDefinedOutsideOfLoop(op->getOperand(0)))
      return;
    if (auto dim = dyn_cast<memref::DimOp>(op)) {
      OpBuilder b(loop);
      IRRewriter(op).replaceOp(
          op, memref::DimOp::create(b, dim.getLoc(), dim.getSource(),
                                    *dim.getConstantIndex()));
      return;
    }
    auto [known, isNew] = storages.try_emplace(
        {op->getOperand(0), op->getResult(0).getType()}, op->getResult(0));
    if (isNew)
      op->moveBefore(loop);
    else
      IRRewriter(op).replaceOp(op, known->second);
  });
}

/// Bufferization is free to copy a whole result in each trip. Then they must
/// take turns.
static bool onlyKernelsTouchBuffers(scf::ForOp loop) {
  SetVector<Value> used;
  getUsedValuesDefinedAbove(loop.getRegion(), used);
  return llvm::all_of(used, [](Value value) {
    return !isa<MemRefType>(value.getType()) ||
           value.getDefiningOp<kernel::StorageOp>();
  });
}

static void outline(scf::ForOp loop, UniqueFunctions &functions) {
  IRRewriter rewriter(loop);
  SmallVector<Value> captures = schedule::isolate(loop.getRegion(), 1);
  auto task = func::FuncOp::create(
      loop.getLoc(), "rows",
      rewriter.getFunctionType(loop.getBody()->getArgumentTypes(), {}));
  task->setAttr(kernel::kLaunchesKernels, rewriter.getUnitAttr());
  task.getBody().takeBody(loop.getRegion());
  rewriter.setInsertionPoint(task.front().getTerminator());
  rewriter.replaceOpWithNewOp<func::ReturnOp>(task.front().getTerminator());
  rewriter.setInsertionPoint(loop);
  rewriter.replaceOpWithNewOp<kernel::ParallelForOp>(
      loop, functions.add(task).getName(), loop.getUpperBound(), captures);
}

namespace {
struct OutlineTrips : nn::impl::OutlineTripsPassBase<OutlineTrips> {
  void runOnOperation() override {
    SmallVector<scf::ForOp> loops;
    getOperation().walk([&](scf::ForOp loop) {
      if (loop->hasAttr(kernel::kIndependentTrips))
        loops.push_back(loop);
    });
    UniqueFunctions functions(getOperation());
    for (scf::ForOp loop : loops) {
      hoistQuestions(loop);
      if (onlyKernelsTouchBuffers(loop))
        outline(loop, functions);
    }
  }
};
} // namespace
