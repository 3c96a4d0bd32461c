//===- Target.h - What to compile a program for -----------------*- C++ -*-===//

#ifndef NN_EXECUTION_COMPILE_TARGET_H
#define NN_EXECUTION_COMPILE_TARGET_H

#include "nn/Conversion/NNToCudaLibraries/CudnnMode.h"

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <string>

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace mlir::nn {

enum class Target : uint8_t { Cpu, Cuda, CudaSim };

struct TargetOptions {

  /// Returns `kind` as `--target` spells it.
  StringRef getName() const;

  /// Adds the passes that lower a program to the llvm dialect.
  void buildPipeline(OpPassManager &pm) const;

  Target kind = Target::Cpu;
  /// The processor that the host's code is scheduled and compiled for.
  std::string cpu = "native";
  /// Whether a CPU may run convolutions by Winograd's algorithm.
  bool winograd = false;
  /// Whether a CPU's kernels report to a `Profile`.
  bool profiles = false;
  /// Whether a call fails if a result holds a NaN.
  bool checkNan = false;
  /// Whether the compiler explains its decisions.
  bool remarks = false;
  /// Whether a CPU's temporaries stay out of the arena, as guard pages need.
  bool separatesTemporaries = false;
  /// If not zero, a CPU holds tensors this large only while they are in use.
  int64_t frugalBytes = 0;
  // The rest are as for `--nn-lower-to-nvvm`.
  std::string chip = "sm_90";
  CudnnMode cudnn = CudnnMode::Auto;
  bool atomics = false;
  bool portable = false;
  Tf32Mode tf32 = Tf32Mode::None;
  bool tune = false;
  /// Whether to run the toolkit's assembler, or leave PTX to the driver.
  bool assembles = false;
};

} // namespace mlir::nn

#endif // NN_EXECUTION_COMPILE_TARGET_H
