//===- fma_peak.c - One core's rate of fused multiply-adds ----------------===//
//
// Prints GFLOP/s for elements of type ELEMENT, on the widest vectors.
//
//===----------------------------------------------------------------------===//

#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

typedef ELEMENT Vector __attribute__((vector_size(VECTOR_BYTES)));

/// Enough independent chains to hide the latency, and few enough for registers.
enum { Chains = 12, Steps = 10 * 1000 * 1000 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

// Or Clang would split the vectors in two for Intel's processors.
__attribute__((min_vector_width(8 * VECTOR_BYTES))) int main(int argc,
                                                             char **argv) {
  // Values that the compiler cannot know, and that stay normal.
  Vector factor = (Vector){0} + (ELEMENT)argc / 2;
  Vector sums[Chains];
  for (int chain = 0; chain < Chains; ++chain)
    sums[chain] = factor * (ELEMENT)chain;

  double start = now();
  for (int step = 0; step < Steps; ++step) {
#pragma GCC unroll 12
    for (int chain = 0; chain < Chains; ++chain)
      sums[chain] = sums[chain] * factor + factor;
  }
  volatile Vector results[Chains];
  for (int chain = 0; chain < Chains; ++chain)
    results[chain] = sums[chain];
  double seconds = now() - start;

  double lanes = (double)VECTOR_BYTES / sizeof(ELEMENT);
  printf("%.1f\n", 2.0 * Chains * Steps * lanes / seconds * 1e-9);
  return results[0][0] < 0;
}
