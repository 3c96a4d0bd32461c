//===- Target.cpp - What to compile a program for -------------------------===//

#include "nn/Execution/Compile/Target.h"

#include "nn/Pipelines/Pipelines.h"

using namespace mlir;
using namespace mlir::nn;

StringRef TargetOptions::getName() const {
  if (kind == Target::Cpu)
    return "cpu";
  return kind == Target::Cuda ? "cuda" : "cuda-sim";
}

void TargetOptions::buildPipeline(OpPassManager &pm) const {
  if (kind == Target::Cpu) {
    CpuPipelineOptions options;
    options.cpu = cpu;
    options.winograd = winograd;
    options.checkNan = checkNan;
    options.remarks = remarks;
    options.separateTemporaries = separatesTemporaries;
    options.frugalBytes = frugalBytes;
    options.profile = profiles;
    return buildLowerToCpuPipeline(pm, options);
  }
  NvvmPipelineOptions options;
  options.checkNan = checkNan;
  options.chip = chip;
  options.cudnn = cudnn;
  options.remarks = remarks;
  options.atomics = atomics;
  options.portable = portable;
  options.tf32 = tf32;
  options.tune = tune;
  options.format = kind == Target::CudaSim ? DeviceFormat::Simulated
                   : assembles             ? DeviceFormat::Cubin
                                           : DeviceFormat::Ptx;
  buildLowerToNvvmPipeline(pm, options);
}
