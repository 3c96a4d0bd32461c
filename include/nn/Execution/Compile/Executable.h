//===- Executable.h - A program compiled into this process ------*- C++ -*-===//

#ifndef NN_EXECUTION_COMPILE_EXECUTABLE_H
#define NN_EXECUTION_COMPILE_EXECUTABLE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Support/Timing.h"
#include "nn/Execution/Compile/ObjectCode.h"
#include "nn/Execution/Compile/Signature.h"
#include "nn/Execution/Compile/Target.h"
#include "nn/Execution/Run/Profile.h"
#include "nn/Runtime/Abi.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

#include <functional>
#include <memory>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace mlir {
class PassManager;
} // namespace mlir

namespace mlir::nn {

struct CompileOptions : ObjectCodeOptions {
  TargetOptions target;
  /// A chance to instrument the pipeline, for instance to print the IR.
  std::function<LogicalResult(PassManager &)> configurePasses;
  /// Lists the compiled functions in /tmp/perf-PID.map, where `perf` looks.
  bool writePerfMap = false;
  /// Whether an `Executable` may come from, and go to, the user's
  /// `ProgramCache`. No pass runs on a hit, so `configurePasses` sees nothing.
  bool usesCache = true;
};

/// Makes `functions` the only public ones, and erases what they do not use.
LogicalResult keepOnly(ModuleOp module, ArrayRef<const Signature *> functions);

/// Lowers `module` in place, keeping only what `functions` need.
LogicalResult lowerFunctions(ModuleOp module,
                             ArrayRef<const Signature *> functions,
                             const CompileOptions &options,
                             TimingScope &timing);

class Executable {
public:
  /// Lowers `functions` and loads their machine code. The result does not refer
  /// to the module or its context.
  static llvm::Expected<Executable>
  compile(ModuleOp module, ArrayRef<const Signature *> functions,
          const CompileOptions &options, TimingScope &timing);

  /// Returns the code of one of the functions given to `compile`.
  NnEntry getEntry(const Signature &function) const {
    return entries.at(function.name);
  }

  /// For a `Profile`. Empty unless the code was compiled to report to one.
  ArrayRef<KernelSite> getSites() const { return sites; }

  /// Whether the code was found in the cache, and not compiled.
  bool isFromCache() const { return fromCache; }

private:
  llvm::Expected<ObjectFiles> generate(ModuleOp module,
                                       ArrayRef<const Signature *> functions,
                                       const CompileOptions &options,
                                       TimingScope &timing);
  llvm::Expected<ObjectFiles>
  findOrGenerate(ModuleOp module, ArrayRef<const Signature *> functions,
                 const CompileOptions &options, TimingScope &timing);

  bool fromCache = false;
  std::vector<KernelSite> sites;
  std::shared_ptr<llvm::orc::LLJIT> jit;
  llvm::StringMap<NnEntry> entries;
};

} // namespace mlir::nn

#endif // NN_EXECUTION_COMPILE_EXECUTABLE_H
