//===- ScheduleKernels.cpp - Turn kernels into tasks of vector code -------===//

#include "Contraction/PairedFactors.h"
#include "Invariants.h"
#include "Schedules.h"
#include "Target.h"

#include "nn/Codegen/CPU/Passes.h"
#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Codegen/Kernels/UniqueFunctions.h"
#include "nn/Codegen/Schedule/Launches.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/X86Vector/X86VectorDialect.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

namespace mlir::nn {
#define GEN_PASS_DEF_SCHEDULECPUKERNELSPASS
#include "nn/Codegen/CPU/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

static void outlineTask(scf::ParallelOp tasks, StringRef name,
                        UniqueFunctions &functions) {
  IRRewriter rewriter(tasks);
  Region &region = tasks.getRegion();
  SmallVector<Value> captures = isolate(region, 1);
  auto task = func::FuncOp::create(
      tasks.getLoc(), name,
      rewriter.getFunctionType(region.getArgumentTypes(), {}));
  task.getBody().takeBody(region);
  rewriter.setInsertionPoint(task.front().getTerminator());
  rewriter.replaceOpWithNewOp<func::ReturnOp>(task.front().getTerminator());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, task);

  rewriter.setInsertionPoint(tasks);
  rewriter.replaceOpWithNewOp<kernel::ParallelForOp>(
      tasks, functions.add(task).getName(), tasks.getUpperBound().front(),
      captures);
}

static void scheduleNest(Emitter &emitter, KernelReader &reader,
                         bool winograd) {
  Nest nest = reader.read();
  if (!reader.isContraction())
    return scheduleLoops(emitter, nest);
  bool isPaired = !loopsOfPairs(reader.find<linalg::GenericOp>()).empty();
  if (failed(scheduleContraction(
          emitter, isPaired ? pairFactors(emitter, reader, nest) : nest,
          winograd && !isPaired)))
    scheduleLoops(emitter, nest);
}

namespace {
struct ScheduleCpuKernels
    : nn::impl::ScheduleCpuKernelsPassBase<ScheduleCpuKernels> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    std::optional<Target> target = targetNamed(cpu);
    if (!target) {
      emitError(module.getLoc())
          << "unknown processor '" << cpu
          << "'; use 'native' or an LLVM name such as 'x86-64-v3'";
      return signalPassFailure();
    }
    markInvariants(module);
    UniqueFunctions tasks(module);
    replaceLaunches(
        module, *target, [&](Emitter &emitter, KernelReader &reader) {
          if (ScatterOpInterface scatter = reader.find<ScatterOpInterface>())
            scatter->hasAttr(kSegmented)
                ? scheduleSegments(emitter, reader, scatter)
                : scheduleScatter(emitter, reader.read(scatter));
          else if (std::optional<Lines> lines = reader.readRunningReduction())
            scheduleCumsum(emitter, *lines);
          else if (std::optional<Matrices> matrices = reader.readMatrices())
            scheduleMatrices(emitter, *matrices);
          else if (auto transform = reader.find<FftOp>())
            scheduleFourier(emitter, reader.read(transform));
          else if (auto sort = reader.find<SortOp>())
            scheduleSort(emitter, reader.read(sort), sort.getSortedBits());
          else
            scheduleNest(emitter, reader, winograd);
          emitter.b.getBlock()->walk([&](scf::ParallelOp loop) {
            outlineTask(loop, reader.name(), tasks);
          });
        });
    hoistPacking(module);
  }
};
} // namespace
