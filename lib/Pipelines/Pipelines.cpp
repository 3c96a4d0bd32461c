//===- Pipelines.cpp - The stages from nn to LLVM -------------------------===//

#include "nn/Pipelines/Pipelines.h"

#include "nn/Autodiff/Passes.h"
#include "nn/Codegen/CPU/Passes.h"
#include "nn/Codegen/CudaHost/Passes.h"
#include "nn/Codegen/CudaSim/Passes.h"
#include "nn/Codegen/Entries/Passes.h"
#include "nn/Codegen/Fusion/Passes.h"
#include "nn/Codegen/GPU/Passes.h"
#include "nn/Codegen/Kernels/Passes.h"
#include "nn/Codegen/Math/Passes.h"
#include "nn/Codegen/Memory/Passes.h"
#include "nn/Conversion/NNToCudaLibraries/Passes.h"
#include "nn/Conversion/Passes.h"
#include "nn/Dialect/NN/Checks/Passes.h"
#include "nn/Dialect/NN/Transforms/Passes.h"
#include "nn/Dialect/NN/Transforms/SafePasses.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::nn;

/// Leaves each entry function with its checks and derivatives, and no calls
/// but those to subroutines.
static void addDerivativeStage(OpPassManager &pm, bool checkNan) {
  pm.addPass(createSymbolDCEPass());
  pm.addPass(createCheckLimitsPass());
  if (checkNan)
    pm.addPass(createNameLocationsPass());
  pm.addPass(createConvertInputPass());
  pm.addPass(createCheckProgramPass());
  pm.addPass(createInsertChecksPass());
  pm.addPass(createAutodiffPass());
  // Before inlining, since a backward region may call the function it is in.
  pm.addPass(createInlineHintsPass());
  // An affine op may not be valid in the loop that it is inlined into.
  pm.addPass(createLowerAffinePass());
  pm.addPass(createSymbolDCEPass());
  pm.addPass(createKeepCallsPass());
  pm.addPass(createInlineCallsPass());
  pm.addPass(createSymbolDCEPass());
}

/// Leaves only primitive ops, in the layouts that they will run in.
static void addPrimitiveStage(OpPassManager &pm, bool checkNan,
                              ChooseLayoutsPassOptions layouts) {
  pm.addPass(createExpandCompositesPass());
  if (checkNan)
    pm.addPass(createCheckNanPass());
  pm.addPass(createSimplifyPass());
  pm.addPass(createReportFailedChecksPass());
  pm.addPass(createStackLoopProductsPass());
  pm.addPass(createChooseLayoutsPass(layouts));
  pm.addPass(createSimplifyPass());
}

void nn::buildSplitPipeline(OpPassManager &pm,
                            const SplitPipelineOptions &options) {
  addDerivativeStage(pm, /*checkNan=*/false);
  addPrimitiveStage(pm, /*checkNan=*/false, {});
  pm.addPass(createSplitFunctionPass(
      {options.func, llvm::to_vector(options.lateArguments),
       llvm::to_vector(options.lateResults),
       llvm::to_vector(options.volatileArguments),
       llvm::to_vector(options.transientArguments)}));
}

/// Leaves each entry function with linalg, tensor, scf and scalar ops.
static void addLinalgStage(OpPassManager &pm,
                           ConvertNNToLinalgPassOptions options) {
  pm.addPass(createWidenSumsPass());
  pm.addPass(createConvertNNToLinalgPass(options));
  pm.addPass(createSafeCanonicalizerPass());
  pm.addPass(createCSEPass());
  pm.addPass(createPrepareEntriesPass());
  pm.addPass(createLowerAffinePass());
  pm.addNestedPass<func::FuncOp>(createUnifyExtentsPass());
}

/// Leaves each entry function launching kernels on buffers.
static void addKernelStage(OpPassManager &pm, const NvvmPipelineOptions *gpu,
                           WidenContractionsPassOptions widening = {}) {
  OpPassManager &entries = pm.nest<func::FuncOp>();
  if (widening.keepPairs)
    entries.addPass(createNarrowFactorsPass());
  entries.addPass(createNormalizeLinalgPass());
  entries.addPass(createCSEPass());
  entries.addPass(createFuseProducersPass());
  if (gpu) {
    entries.addPass(createFuseLibraryEpiloguesPass(
        {.relu = gpu->cudnn == CudnnMode::Always}));
    entries.addPass(createPlanScattersPass({.atomics = gpu->atomics}));
  } else {
    entries.addPass(createPlanScattersPass({.forCpu = true}));
  }
  entries.addPass(createCSEPass());
  entries.addPass(createMergeSiblingsPass());
  entries.addPass(createCSEPass());
  entries.addPass(createEraseBarriersPass());
  if (!gpu)
    entries.addPass(createRematerializePass());
  entries.addPass(createWidenContractionsPass(widening));
  if (!gpu)
    entries.addPass(createBlockRowsPass());
  entries.addPass(createDecomposePadsPass());
  if (gpu)
    entries.addPass(createGroupRowsPass());
  entries.addPass(createGroupKernelsPass());
  pm.addPass(createOutlineKernelsPass());
  pm.addPass(createBufferizePass());
}

/// Leaves only branches and scalar code, ready for a calling convention.
static void addScalarStage(OpPassManager &pm, bool isCpu) {
  pm.addPass(createApproximateMathPass({.sines = isCpu}));
  OpPassManager &functions = pm.nest<func::FuncOp>();
  functions.addPass(memref::createExpandStridedMetadataPass());
  functions.addPass(createLowerAffinePass());
  functions.addPass(createLowerControlFlowPass());
}

static void addLLVMStage(OpPassManager &pm) {
  pm.addPass(createConvertMathToFuncs());
  pm.addPass(createConvertCpuCodeToLLVMPass());
  pm.addPass(createReconcileUnrealizedCastsPass());
}

void nn::buildLowerToCpuPipeline(OpPassManager &pm,
                                 const CpuPipelineOptions &options) {
  if (options.remarks)
    pm.addPass(createRemarksPass());
  pm.addPass(createWidenRadialBasesPass({options.cpu}));
  addDerivativeStage(pm, options.checkNan);
  addPrimitiveStage(pm, options.checkNan, {});
  addLinalgStage(pm, {.alignShifts = true, .keepTransforms = true});
  addKernelStage(pm, /*gpu=*/nullptr, {.keepPairs = pairsBF16(options.cpu)});
  if (options.profile)
    pm.addPass(createProfileKernelsPass());
  pm.addPass(createScheduleCpuKernelsPass({options.cpu, options.winograd}));
  pm.addPass(createOutlineTripsPass());
  pm.addNestedPass<func::FuncOp>(
      createPlanMemoryPass({options.separateTemporaries, options.frugalBytes}));
  addScalarStage(pm, /*isCpu=*/true);
  pm.addPass(createLowerRuntimeCallsPass());
  pm.addPass(createEmulateBF16Pass());
  addLLVMStage(pm);
}

/// Leaves the kernels in the nvvm dialect. No `gpu.launch_func` may remain.
static void addNvvmStage(OpPassManager &pm) {
  OpPassManager &kernels = pm.nest<gpu::GPUModuleOp>();
  kernels.addPass(createLowerAffinePass());
  kernels.addPass(createSCFToControlFlowPass());
  kernels.addPass(createConvertKernelsToNvvmPass());
  kernels.addPass(createReconcileUnrealizedCastsPass());
}

void nn::buildLowerToNvvmPipeline(OpPassManager &pm,
                                  const NvvmPipelineOptions &options) {
  if (options.remarks)
    pm.addPass(createRemarksPass());
  pm.addPass(createSizeAttentionPass());
  addDerivativeStage(pm, options.checkNan);
  pm.addPass(createSelectLibrarySamplersPass(
      {options.cudnn, options.chip, options.portable}));
  addPrimitiveStage(pm, options.checkNan, {.spareShifts = true});
  pm.addPass(createSelectLibraryContractionsPass({options.cudnn, options.chip,
                                                  options.portable,
                                                  options.tf32, options.tune}));
  // Takes the transposes of filters out of loops.
  pm.addPass(createSimplifyPass());
  addLinalgStage(pm, {});
  pm.addNestedPass<func::FuncOp>(createKeepScalarsOnDevicePass());
  addKernelStage(pm, &options);
  pm.addPass(createScheduleGpuKernelsPass({options.atomics}));
  pm.addNestedPass<func::FuncOp>(createPlanMemoryPass({.gpu = true}));
  addScalarStage(pm, /*isCpu=*/false);
  pm.addPass(createLowerCudaHostPass());
  if (options.format == DeviceFormat::Simulated)
    pm.addPass(createMarkCudaSimTensorsPass());
  addNvvmStage(pm);
  addLLVMStage(pm);
  if (options.format == DeviceFormat::Simulated)
    pm.addPass(createRetargetToCudaSimPass());
  if (options.format == DeviceFormat::Ptx ||
      options.format == DeviceFormat::Cubin)
    pm.addPass(createEmbedDeviceImagePass(
        {options.chip, options.format == DeviceFormat::Cubin}));
}
