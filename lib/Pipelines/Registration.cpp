//===- Registration.cpp - What every tool loads ---------------------------===//

#include "nn/Pipelines/Registration.h"

#include "nn/Autodiff/Passes.h"
#include "nn/Autodiff/Rules.h"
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
#include "nn/Dialect/NNOps.h"
#include "nn/Pipelines/Pipelines.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/Arith/Transforms/BufferViewFlowOpInterfaceImpl.h"
#include "mlir/Dialect/Arith/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/FuncBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/IR/TensorInferTypeOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/SubsetInsertionOpInterfaceImpl.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVM/NVVM/Target.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

static void registerUpstream(DialectRegistry &registry) {
  registry
      .insert<affine::AffineDialect, arith::ArithDialect,
              bufferization::BufferizationDialect, cf::ControlFlowDialect,
              func::FuncDialect, linalg::LinalgDialect, LLVM::LLVMDialect,
              math::MathDialect, memref::MemRefDialect, scf::SCFDialect,
              tensor::TensorDialect, ub::UBDialect, vector::VectorDialect>();
  arith::registerBufferViewFlowOpInterfaceExternalModels(registry);
  arith::registerBufferizableOpInterfaceExternalModels(registry);
  arith::registerValueBoundsOpInterfaceExternalModels(registry);
  bufferization::func_ext::registerBufferizableOpInterfaceExternalModels(
      registry);
  func::registerInlinerExtension(registry);
  scf::registerBufferizableOpInterfaceExternalModels(registry);
  tensor::registerBufferizableOpInterfaceExternalModels(registry);
  tensor::registerInferTypeOpInterfaceExternalModels(registry);
  tensor::registerSubsetOpInterfaceExternalModels(registry);
}

/// The GPU's dialects, and what upstream's serializer looks up.
static void registerNvvm(DialectRegistry &registry) {
  registry.insert<gpu::GPUDialect, NVVM::NVVMDialect>();
  NVVM::registerNVVMTargetInterfaceExternalModels(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

void nn::registerDialects(DialectRegistry &registry) {
  registerUpstream(registry);
  registerNvvm(registry);
  registry.insert<NNDialect>();
  registerExpansions(registry);
  registerDerivativeRules(registry);
  registry.insert<kernel::KernelDialect>();
  kernel::registerBufferizableOpInterfaceExternalModels(registry);
  registry.insert<library::LibraryDialect>();
  library::registerBufferizableOpInterfaceExternalModels(registry);
}

void nn::registerPasses() {
  registerTransformsPasses();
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
  PassPipelineRegistration<NvvmPipelineOptions>(
      "nn-lower-to-nvvm", "Compile a program for an NVIDIA GPU",
      buildLowerToNvvmPipeline);
  registerCodegenCudaHostPasses();
  PassPipelineRegistration<SplitPipelineOptions>(
      "nn-split",
      "Derive a function, and split it into an early and a late part",
      buildSplitPipeline);
  PassPipelineRegistration<CpuPipelineOptions>(
      "nn-lower-to-cpu", "Compile a program for the CPU, to the llvm dialect",
      buildLowerToCpuPipeline);
}
