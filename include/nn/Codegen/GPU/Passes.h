//===- Passes.h - Code generation for GPUs ----------------------*- C++ -*-===//

#ifndef NN_CODEGEN_GPU_PASSES_H
#define NN_CODEGEN_GPU_PASSES_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::nn {

/// The `gpu.module` that holds a program's kernels.
inline constexpr llvm::StringLiteral kKernelModuleName = "nn_kernels";

/// The folder that CUDA_ROOT, CUDA_HOME or CUDA_PATH names; else that of the
/// ptxas in PATH; else the usual one. Empty if there is none.
std::string findToolkit();
/// The toolkit's library of math functions, or else one that pip has installed.
std::string findLibdevice();

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "nn/Codegen/GPU/Passes.h.inc"

} // namespace mlir::nn

#endif // NN_CODEGEN_GPU_PASSES_H
