//===- Registration.cpp - What every tool loads ---------------------------===//

#include "nn/Pipelines/Registration.h"

#include "nn/Autodiff/Passes.h"
#include "nn/Autodiff/Rules.h"
#include "nn/Batching/Rules.h"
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
#include "nn/Dialect/CudaLibrary/LibraryOps.h"
#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Dialect/NN/Checks/Passes.h"
#include "nn/Dialect/NN/Expansions/Expansions.h"
#include "nn/Dialect/NN/Transforms/Passes.h"
#include "nn/Dialect/NN/Transforms/SafePasses.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Pipelines/Pipelines.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

using namespace mlir;

void nn::registerDialects(DialectRegistry &registry) {
  registerAllDialects(registry);
  registerAllExtensions(registry);
  // Upstream's serializer of GPU modules looks these up.
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  registry.insert<NNDialect>();
  registerExpansions(registry);
  registerDerivativeRules(registry);
  registerBatchingRules(registry);
  registry.insert<kernel::KernelDialect>();
  kernel::registerBufferizableOpInterfaceExternalModels(registry);
  registry.insert<library::LibraryDialect>();
  library::registerBufferizableOpInterfaceExternalModels(registry);
}

void nn::registerPasses() {
  registerSafePasses();
  registerAllPasses();
  registerCodegenCudaSimPasses();
  registerCodegenMathPasses();
  registerNNConversionPasses();
  registerNNToCudaLibrariesPasses();
  registerNNChecksPasses();
  registerNNTransformsPasses();
  registerAutodiffPasses();
  registerCodegenEntriesPasses();
  registerCodegenFusionPasses();
  registerCodegenKernelsPasses();
  registerCodegenMemoryPasses();
  registerCodegenCpuPasses();
  registerCodegenGpuPasses();
  registerCodegenCudaHostPasses();
  PassPipelineRegistration<NvvmPipelineOptions>(
      "nn-lower-to-nvvm", "Compile a program for an NVIDIA GPU",
      buildLowerToNvvmPipeline);
  PassPipelineRegistration<SplitPipelineOptions>(
      "nn-split",
      "Derive a function, and split it into an early and a late part",
      buildSplitPipeline);
  PassPipelineRegistration<CpuPipelineOptions>(
      "nn-lower-to-cpu", "Compile a program for the CPU, to the llvm dialect",
      buildLowerToCpuPipeline);
}
