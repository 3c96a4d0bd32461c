//===- Target.cpp - Finds out about a processor ---------------------------===//

#include "Target.h"

#include "nn/Codegen/CPU/Passes.h"

#include "llvm/Support/Threading.h"
#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <unistd.h>

using namespace mlir;
using nn::schedule::Target;

static Target x86With(function_ref<bool(StringRef)> has) {
  Target target;
  target.hasFma = has("fma");
  // Intel's cores with AMX run the instruction at half the rate of f32's.
  target.pairsBF16 = has("avx512bf16") && !has("amx-bf16");
  if (has("avx"))
    target.vectorBytes = 32;
  if (has("avx512f")) {
    target.vectorBytes = 64;
    target.vectorRegisters = 32;
  }
  return target;
}

static Target neon() { return {.vectorRegisters = 32, .hasFma = true}; }

static Target host() {
  llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  Target target =
      llvm::Triple(llvm::sys::getProcessTriple()).isAArch64()
          ? neon()
          : x86With([&](StringRef name) { return features.lookup(name); });
#ifdef _SC_LEVEL2_CACHE_SIZE
  if (long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
    target.l2Bytes = bytes;
#endif
  target.cores = llvm::hardware_concurrency().compute_thread_count();
  return target;
}

std::optional<Target> nn::cpu::targetNamed(StringRef cpu) {
  if (cpu == "native")
    return host();
  if (llvm::X86::parseArchX86(cpu, /*Only64Bit=*/true) != llvm::X86::CK_None) {
    SmallVector<StringRef> listed;
    llvm::X86::getFeaturesForCPU(cpu, listed);
    // A processor that lists AVX2 need not list AVX.
    llvm::StringMap<bool> features;
    for (StringRef name : listed) {
      features[name] = true;
      llvm::X86::updateImpliedFeatures(name, /*Enabled=*/true, features);
    }
    return x86With([&](StringRef name) { return features.lookup(name); });
  }
  if (cpu == "aarch64" || llvm::AArch64::parseCpu(cpu))
    return neon();
  return std::nullopt;
}

bool nn::pairsBF16(StringRef cpu) {
  return cpu::targetNamed(cpu).value_or(Target()).pairsBF16;
}
