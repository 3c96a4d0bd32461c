//===- Processor.cpp - Ask the processor what it can run ------------------===//

#include "Processor.h"

#ifdef __x86_64__
// glibc's header is written for C alone.
#define _Bool bool // NOLINT(bugprone-reserved-identifier)
#include <sys/platform/x86.h>
#undef _Bool

#include <utility>

/// The features that LLVM may select unasked, by its names and by glibc's. The
/// rest, such as rdseed, need an intrinsic, and virtual machines often hide
/// them.
static constexpr std::pair<const char *, unsigned> kFeatures[] = {
    {"sse3", x86_cpu_SSE3},
    {"ssse3", x86_cpu_SSSE3},
    {"sse4.1", x86_cpu_SSE4_1},
    {"sse4.2", x86_cpu_SSE4_2},
    {"sse4a", x86_cpu_SSE4A},
    {"popcnt", x86_cpu_POPCNT},
    {"lzcnt", x86_cpu_LZCNT},
    {"movbe", x86_cpu_MOVBE},
    {"bmi", x86_cpu_BMI1},
    {"bmi2", x86_cpu_BMI2},
    {"tbm", x86_cpu_TBM},
    {"gfni", x86_cpu_GFNI},
    {"avx", x86_cpu_AVX},
    {"avx2", x86_cpu_AVX2},
    {"f16c", x86_cpu_F16C},
    {"fma", x86_cpu_FMA},
    {"fma4", x86_cpu_FMA4},
    {"xop", x86_cpu_XOP},
    {"avxvnni", x86_cpu_AVX_VNNI},
    {"avx512f", x86_cpu_AVX512F},
    {"avx512bf16", x86_cpu_AVX512_BF16},
    {"avx512bitalg", x86_cpu_AVX512_BITALG},
    {"avx512bw", x86_cpu_AVX512BW},
    {"avx512cd", x86_cpu_AVX512CD},
    {"avx512dq", x86_cpu_AVX512DQ},
    {"avx512fp16", x86_cpu_AVX512_FP16},
    {"avx512ifma", x86_cpu_AVX512_IFMA},
    {"avx512vbmi", x86_cpu_AVX512_VBMI},
    {"avx512vbmi2", x86_cpu_AVX512_VBMI2},
    {"avx512vl", x86_cpu_AVX512VL},
    {"avx512vnni", x86_cpu_AVX512_VNNI},
    {"avx512vpopcntdq", x86_cpu_AVX512_VPOPCNTDQ},
};

std::string mlir::nn::library::findMissingFeatures(std::string_view features) {
  std::string missing;
  for (auto [spelling, feature] : kFeatures) {
    std::string name = spelling;
    if (features.find(' ' + name + ' ') != std::string_view::npos &&
        !x86_cpu_active(feature))
      missing += missing.empty() ? name : ", " + name;
  }
  return missing;
}

#else
std::string mlir::nn::library::findMissingFeatures(std::string_view) {
  return {};
}
#endif
