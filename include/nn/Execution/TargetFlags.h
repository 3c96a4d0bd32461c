//===- TargetFlags.h - The flags that the tools share -----------*- C++ -*-===//

#ifndef NN_EXECUTION_TARGETFLAGS_H
#define NN_EXECUTION_TARGETFLAGS_H

#include "nn/Execution/Compile/Target.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"

#include <string>

namespace mlir::nn {

/// `--target`, and the flags that go with it.
struct TargetFlags {
  explicit TargetFlags(llvm::cl::OptionCategory &category);

  llvm::Expected<TargetOptions> parse() const;

  llvm::cl::opt<std::string> name, cudnn, tf32;
  llvm::cl::opt<bool> tune, remarks, atomics, winograd;
};

} // namespace mlir::nn

#endif // NN_EXECUTION_TARGETFLAGS_H
