//===- ScheduleKernels.cpp - Map kernels to blocks and warps --------------===//

#include "Alignment.h"
#include "Schedules.h"

#include "nn/Codegen/GPU/Passes.h"
#include "nn/Codegen/Schedule/Launches.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::nn {
#define GEN_PASS_DEF_SCHEDULEGPUKERNELSPASS
#include "nn/Codegen/GPU/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::device;
using namespace mlir::nn::schedule;

static void scheduleNest(Grid &grid, Nest nest, bool isContraction) {
  if (nest.writesNothing())
    return;
  nest.simplify();
  if (failed(isContraction ? scheduleContraction(grid, nest)
                           : scheduleTranspose(grid, nest)))
    scheduleLoops(grid, nest);
}

namespace {
struct ScheduleGpuKernels
    : nn::impl::ScheduleGpuKernelsPassBase<ScheduleGpuKernels> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto b = OpBuilder::atBlockEnd(module.getBody());
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                    b.getUnitAttr());
    auto kernelModule =
        module.lookupSymbol<gpu::GPUModuleOp>(kKernelModuleName);
    if (!kernelModule)
      kernelModule =
          gpu::GPUModuleOp::create(b, module.getLoc(), kKernelModuleName);
    UniqueFunctions kernels(kernelModule);
    Target target{.vectorBytes = kVectorBytes, .hasFma = true};
    replaceLaunches(
        module, target, [&](Emitter &emitter, KernelReader &reader) {
          Grid grid(emitter, kernels, reader.name());
          if (ScatterOpInterface scatter = reader.find<ScatterOpInterface>())
            scheduleScatter(grid, reader, scatter, atomics);
          else if (std::optional<Lines> lines = reader.readRunningReduction())
            scheduleCumsum(grid, *lines);
          else if (std::optional<Matrices> matrices = reader.readMatrices())
            scheduleMatrices(grid, *matrices);
          else if (auto sort = reader.find<SortOp>())
            scheduleSort(grid, reader.read(sort));
          else if (reader.hasRows())
            scheduleRows(grid, reader.readRows());
          else
            scheduleNest(grid, reader.read(), reader.isContraction());
        });
  }
};
} // namespace
