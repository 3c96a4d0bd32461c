//===- Profile.cpp - Watching the kernels of a function -------------------===//

#include "nn-c/Profile.h"

#include "Function.h"

using namespace mlir::nn;

size_t nnFunctionGetKernelCount(const NnFunction *function) {
  return function->executable.getSites().size();
}

NnKernel nnFunctionGetKernel(const NnFunction *function, size_t index) {
  const KernelSite &site = function->executable.getSites()[index];
  NnKernel kernel{site.kernel.c_str(), site.loops.c_str(), "", {"", 0, 0}};
  if (!site.sources.empty()) {
    const SourceOp &op = site.sources.front();
    kernel.op = op.name.c_str();
    kernel.location = {op.file.c_str(), op.line, op.column};
  }
  return kernel;
}

void nnFunctionSetKernelObserver(NnFunction *function,
                                 NnKernelObserver observer, void *userData) {
  function->observer = nullptr;
  if (!observer)
    return;
  function->observer = [=](size_t site, const Profile::Totals *totals) {
    if (!totals)
      return observer(site, nullptr, userData);
    NnLaunch launch{totals->seconds, totals->operations, totals->bytes};
    observer(site, &launch, userData);
  };
}
