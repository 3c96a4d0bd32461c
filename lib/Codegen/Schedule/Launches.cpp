//===- Launches.cpp - Replaces launches by a target's code ----------------===//

#include "nn/Codegen/Schedule/Launches.h"

#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Dialect/NN/IR/Remarks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::nn;

void schedule::replaceLaunches(
    ModuleOp module, const Target &target,
    function_ref<void(Emitter &, KernelReader &)> emit) {
  SmallVector<kernel::LaunchOp> launches;
  module.walk([&](kernel::LaunchOp launch) { launches.push_back(launch); });

  SymbolTable kernels(module);
  llvm::MapVector<Operation *, std::unique_ptr<Region>> hostCode;
  DenseMap<Operation *, std::string> explanations;
  for (kernel::LaunchOp launch : launches) {
    auto kernel = kernels.lookup<func::FuncOp>(launch.getKernel());
    std::unique_ptr<Region> &host = hostCode[kernel];
    if (!host) {
      host = std::make_unique<Region>(kernel);
      ImplicitLocOpBuilder b(kernel.getLoc(), kernel.getContext());
      b.createBlock(
          host.get(), {}, launch->getOperandTypes(),
          SmallVector<Location>(launch->getNumOperands(), b.getLoc()));
      Emitter emitter(b, target);
      KernelReader reader(emitter, kernel, host->getArguments());
      emit(emitter, reader);
      explanations[kernel] = emitter.explanation;
    }
    if (StringRef explanation = explanations[kernel]; !explanation.empty())
      explain(Decision::Schedule, launch.getLoc(), "{0}", explanation);
    IRMapping mapping;
    mapping.map(host->getArguments(), launch->getOperands());
    OpBuilder b(launch);
    for (Operation &op : host->front())
      b.clone(op, mapping)->setLoc(launch.getLoc());
    launch.erase();
  }
  for (auto &[kernel, host] : hostCode) {
    host.reset();
    kernel->erase();
  }
}

SmallVector<Value> schedule::isolate(Region &region, unsigned position) {
  SetVector<Value> used;
  getUsedValuesDefinedAbove(region, used);
  auto b = OpBuilder::atBlockBegin(&region.front());
  SmallVector<Value> captures;
  for (Value outer : used) {
    Value inner;
    if (auto constant = outer.getDefiningOp<arith::ConstantOp>()) {
      inner = b.clone(*constant)->getResult(0);
    } else {
      inner = region.insertArgument(position + captures.size(), outer.getType(),
                                    outer.getLoc());
      captures.push_back(outer);
    }
    replaceAllUsesInRegionWith(outer, inner, region);
  }
  return captures;
}
