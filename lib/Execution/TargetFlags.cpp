//===- TargetFlags.cpp - The flags that the tools share -------------------===//

#include "nn/Execution/TargetFlags.h"

#include "nn/Execution/Errors.h"
#include "llvm/ADT/StringSwitch.h"

#include <optional>

using namespace mlir;
using namespace mlir::nn;
namespace cl = llvm::cl;

TargetFlags::TargetFlags(cl::OptionCategory &category)
    : name("target", cl::init("cpu"), cl::value_desc("cpu|cuda|cuda-sim"),
           cl::desc("Where the program runs (default: cpu)"),
           cl::cat(category)),
      cudnn("cudnn", cl::init("auto"), cl::value_desc("auto|always|never"),
            cl::desc("What a GPU leaves to cuDNN and cuBLAS (default: auto)"),
            cl::cat(category)),
      tf32("tf32", cl::init("none"), cl::value_desc("none|conv|matmul|all"),
           cl::desc("What may round its factors to TF32 (default: none)"),
           cl::cat(category)),
      tune("tune",
           cl::desc(
               "Time the plans of cuDNN and cuBLAS once, and store the best"),
           cl::cat(category)),
      remarks(
          "remarks",
          cl::desc("Explain each fusion, layout, schedule and library call"),
          cl::cat(category)),
      atomics(
          "atomics",
          cl::desc("Let a GPU scatter in an order that varies from run to run"),
          cl::cat(category)),
      winograd("winograd",
               cl::desc("Let a CPU convolve with fewer products, which round "
                        "differently"),
               cl::cat(category)) {}

template <typename Enum>
using Choice = llvm::StringSwitch<std::optional<Enum>>;

llvm::Expected<TargetOptions> TargetFlags::parse() const {
  auto kind = Choice<Target>(name)
                  .Case("cpu", Target::Cpu)
                  .Case("cuda", Target::Cuda)
                  .Case("cuda-sim", Target::CudaSim)
                  .Default(std::nullopt);
  auto cudnnMode = Choice<CudnnMode>(cudnn)
                       .Case("auto", CudnnMode::Auto)
                       .Case("always", CudnnMode::Always)
                       .Case("never", CudnnMode::Never)
                       .Default(std::nullopt);
  auto tf32Mode = Choice<Tf32Mode>(tf32)
                      .Case("none", Tf32Mode::None)
                      .Case("conv", Tf32Mode::Conv)
                      .Case("matmul", Tf32Mode::Matmul)
                      .Case("all", Tf32Mode::All)
                      .Default(std::nullopt);
  for (const auto *flag : {&cudnn, &tf32})
    if (flag->empty())
      return makeError("--{0} needs a value", flag->ArgStr);
  if (!kind)
    return makeError("--target={0} is not cpu, cuda or cuda-sim",
                     name.getValue());
  for (const cl::Option *flag : std::initializer_list<const cl::Option *>{
           &atomics, &cudnn, &tf32, &tune})
    if (kind == Target::Cpu && flag->getNumOccurrences() > 0)
      return makeError("--{0} needs --target=cuda or --target=cuda-sim",
                       flag->ArgStr);
  if (winograd && kind != Target::Cpu)
    return makeError("--winograd needs --target=cpu");
  if (!cudnnMode)
    return makeError("--cudnn={0} is not auto, always or never",
                     cudnn.getValue());
  if (!tf32Mode)
    return makeError("--tf32={0} is not none, conv, matmul or all",
                     tf32.getValue());
  return TargetOptions{.kind = *kind,
                       .winograd = winograd,
                       .remarks = remarks,
                       .cudnn = *cudnnMode,
                       .atomics = atomics,
                       .tf32 = *tf32Mode,
                       .tune = tune};
}
