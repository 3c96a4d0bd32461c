//===- Passes.td - Code generation for GPUs ----------------*- tablegen -*-===//

#ifndef NN_CODEGEN_GPU_PASSES_TD
#define NN_CODEGEN_GPU_PASSES_TD

include "mlir/Pass/PassBase.td"

def ScheduleGpuKernelsPass
    : Pass<"nn-schedule-gpu-kernels", "::mlir::ModuleOp"> {
  let summary = "Internal: map kernels to blocks, warps and shared memory";
  let description = [{
    Each launch becomes one or more `gpu.launch_func` ops, with any scratch
    memory that they need. Equal kernels share one `gpu.func`.
  }];
  let options = [
    Option<"atomics", "atomics", "bool", "false",
           "Scatter by atomic additions, whose order varies from run to run">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::gpu::GPUDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def ConvertKernelsToNvvmPass
    : Pass<"nn-convert-kernels-to-nvvm", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Internal: convert kernels to the llvm and nvvm dialects";
  let description = [{
    Applies upstream's patterns, with buffers passed as bare pointers. Unlike
    upstream's pass, it keeps math ops that are single instructions away from
    libdevice. Control flow must already be branches.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect",
                           "::mlir::NVVM::NVVMDialect"];
}

def EmbedDeviceImagePass : Pass<"nn-embed-device-image", "::mlir::ModuleOp"> {
  let summary = "Internal: compile the kernels and hand them to the host code";
  let description = [{
    Serializes the `gpu.module` as PTX or a cubin, and replaces it by the global
    that the host code loads. A cubin, and math functions beyond the project's
    own, need the CUDA toolkit.
  }];
  let options = [
    Option<"chip", "chip", "std::string", "\"sm_90\"", "The architecture">,
    Option<"cubin", "cubin", "bool", "true", "Assemble the PTX with ptxas">
  ];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect",
                           "::mlir::NVVM::NVVMDialect"];
}

#endif // NN_CODEGEN_GPU_PASSES_TD
