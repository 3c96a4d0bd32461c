//===- Pipelines.h - The stages from nn to LLVM -----------------*- C++ -*-===//

#ifndef NN_PIPELINES_PIPELINES_H
#define NN_PIPELINES_PIPELINES_H

#include "nn/Conversion/NNToCudaLibraries/CudnnMode.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassOptions.h"

#include <string>

namespace mlir::nn {

/// The options of every target.
template <typename Derived>
struct CommonPipelineOptions : PassPipelineOptions<Derived> {
  mlir::detail::PassOptions::Option<bool> checkNan{
      *this, "check-nan",
      llvm::cl::desc("Fail a call that gives a NaN, at the op that made it"),
      llvm::cl::init(false)};
  mlir::detail::PassOptions::Option<bool> remarks{
      *this, "remarks",
      llvm::cl::desc("Explain each decision at its source line"),
      llvm::cl::init(false)};
};

struct CpuPipelineOptions : CommonPipelineOptions<CpuPipelineOptions> {
  Option<std::string> cpu{
      *this, "cpu",
      llvm::cl::desc("The processor to schedule for, by its LLVM name"),
      llvm::cl::init("native")};
  Option<bool> winograd{
      *this, "winograd",
      llvm::cl::desc(
          "Run convolutions by Winograd's algorithm where that is faster"),
      llvm::cl::init(false)};
  Option<bool> profile{
      *this, "profile",
      llvm::cl::desc("Internal: report each kernel to nn-runner's profiler"),
      llvm::cl::init(false)};
  Option<int64_t> frugalBytes{
      *this, "frugal-bytes",
      llvm::cl::desc("Internal: hold tensors this large only while in use"),
      llvm::cl::init(0)};
  Option<bool> separateTemporaries{
      *this, "separate-temporaries",
      llvm::cl::desc("Internal: use no arena, for nn-runner's guard pages"),
      llvm::cl::init(false)};
};

/// Lowers a module to the llvm dialect. Each public function becomes an
/// `NnEntry` (see nn/Runtime/Abi.h) named `NN_ENTRY_PREFIX` plus its own name.
void buildLowerToCpuPipeline(OpPassManager &pm,
                             const CpuPipelineOptions &options);

struct SplitPipelineOptions : PassPipelineOptions<SplitPipelineOptions> {
  Option<std::string> func{*this, "func",
                           llvm::cl::desc("The function to split"),
                           llvm::cl::init("main")};
  ListOption<int64_t> lateArguments{
      *this, "late-arguments",
      llvm::cl::desc(
          "Positions of the arguments that only the late part takes")};
  ListOption<int64_t> lateResults{
      *this, "late-results",
      llvm::cl::desc("Positions of the results that the late part returns")};
  ListOption<int64_t> volatileArguments{
      *this, "volatile-arguments",
      llvm::cl::desc("Those that may change, and so serve no recomputation")};
  ListOption<int64_t> transientArguments{
      *this, "transient-arguments",
      llvm::cl::desc(
          "Those that are gone, and so are copied if they are needed")};
};

/// Derives and simplifies a module as lowering would, and then runs
/// `nn-split-function`. Either lowering pipeline takes the result.
void buildSplitPipeline(OpPassManager &pm, const SplitPipelineOptions &options);

/// How far the kernels of a CUDA program are compiled.
enum class DeviceFormat : uint8_t { Nvvm, Ptx, Cubin, Simulated };

struct NvvmPipelineOptions : CommonPipelineOptions<NvvmPipelineOptions> {
  Option<std::string> chip{*this, "chip",
                           llvm::cl::desc("The architecture, sm_75 or later"),
                           llvm::cl::init("sm_90")};
  Option<DeviceFormat> format{
      *this, "format", llvm::cl::desc("How far to compile the kernels"),
      llvm::cl::init(DeviceFormat::Nvvm),
      llvm::cl::values(
          clEnumValN(DeviceFormat::Nvvm, "nvvm",
                     "A gpu.module in the nvvm dialect"),
          clEnumValN(DeviceFormat::Ptx, "ptx",
                     "PTX, embedded in the host code"),
          clEnumValN(DeviceFormat::Cubin, "cubin",
                     "Machine code, embedded likewise"),
          clEnumValN(DeviceFormat::Simulated, "simulated",
                     "Internal: host code for the simulated device"))};
  Option<CudnnMode> cudnn{
      *this, "cudnn", llvm::cl::desc("What is left to cuDNN and cuBLAS"),
      llvm::cl::init(CudnnMode::Auto), getCudnnModeValues()};
  Option<bool> portable{
      *this, "portable",
      llvm::cl::desc("Also generate code for what goes to a library"),
      llvm::cl::init(false)};
  Option<Tf32Mode> tf32{
      *this, "tf32", llvm::cl::desc("What may round its f32 factors to TF32"),
      llvm::cl::init(Tf32Mode::None), getTf32ModeValues()};
  Option<bool> tune{
      *this, "tune",
      llvm::cl::desc("Time a library's plans when a call first runs"),
      llvm::cl::init(false)};
  Option<bool> atomics{
      *this, "atomics",
      llvm::cl::desc(
          "Scatter by atomic additions, whose order varies from run to run"),
      llvm::cl::init(false)};
};

/// The same for an NVIDIA GPU: the entries take device pointers, and launch
/// kernels through the CUDA runtime.
void buildLowerToNvvmPipeline(OpPassManager &pm,
                              const NvvmPipelineOptions &options);

} // namespace mlir::nn

#endif // NN_PIPELINES_PIPELINES_H
