//===- CudnnMode.h - How much is left to cuDNN and cuBLAS -------*- C++ -*-===//

#ifndef NN_CONVERSION_NNTOCUDALIBRARIES_CUDNNMODE_H
#define NN_CONVERSION_NNTOCUDALIBRARIES_CUDNNMODE_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/CommandLine.h"

#include <cstdint>

namespace mlir::nn {

enum class CudnnMode : uint8_t { Auto, Always, Never };

/// How an option spells the modes.
inline llvm::cl::ValuesClass getCudnnModeValues() {
  return llvm::cl::values(
      clEnumValN(CudnnMode::Auto, "auto", "Convolutions and matmuls"),
      clEnumValN(CudnnMode::Always, "always", "The spatial transformer too"),
      clEnumValN(CudnnMode::Never, "never", "Nothing"));
}

inline llvm::StringRef stringifyCudnnMode(CudnnMode mode) {
  return mode == CudnnMode::Auto     ? "auto"
         : mode == CudnnMode::Always ? "always"
                                     : "never";
}

/// Which products of f32 may round their factors to TF32. These are bits.
enum class Tf32Mode : uint8_t { None, Conv, Matmul, All };

inline llvm::cl::ValuesClass getTf32ModeValues() {
  return llvm::cl::values(clEnumValN(Tf32Mode::None, "none", "Nothing"),
                          clEnumValN(Tf32Mode::Conv, "conv", "Convolutions"),
                          clEnumValN(Tf32Mode::Matmul, "matmul", "Matmuls"),
                          clEnumValN(Tf32Mode::All, "all", "Both"));
}

} // namespace mlir::nn

#endif // NN_CONVERSION_NNTOCUDALIBRARIES_CUDNNMODE_H
