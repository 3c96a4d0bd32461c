//===- Printing.cpp - What a program prints -------------------------------===//

#include "nn/Runtime/Abi.h"

#include <cinttypes>
#include <cstdio>
#include <cstring>

void nnRtPrintText(NnContext *, const char *text) {
  std::fputs(text, stdout);
  // The host may write to the same file through a buffer of its own.
  if (std::strchr(text, '\n'))
    std::fflush(stdout);
}

void nnRtPrintSigned(NnContext *, int64_t value) {
  std::printf("%" PRId64, value);
}

void nnRtPrintUnsigned(NnContext *, uint64_t value) {
  std::printf("%" PRIu64, value);
}

void nnRtPrintFloat(NnContext *, double value) { std::printf("%g", value); }
