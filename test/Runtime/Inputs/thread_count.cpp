//===- thread_count.cpp - Reads the processors of mock systems ------------===//

#include "Runtime/Processors.h"

#include <cstdio>
#include <span>

int main(int argc, char **argv) {
  for (const char *root : std::span(argv, argc).subspan(1))
    std::printf("%s: %d\n", root,
                mlir::nn::findProcessorQuota(root).value_or(0));
  std::printf("default: %d\n", mlir::nn::getDefaultThreadCount());
}
