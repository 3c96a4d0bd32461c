//===- Compiler.h - Running the compiler for an application -----*- C++ -*-===//

#ifndef NN_LIB_CAPI_COMPILER_H
#define NN_LIB_CAPI_COMPILER_H

#include "nn-c/Program.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

/// A context never frees a type or an attribute, so a program keeps none. Each
/// use parses the source into a context of its own.
struct NnProgram {
  std::string source;
  std::string name;
  std::vector<std::string> functions = {};
  /// What an `NnSplit` or an `NnDerivedProgram` points to.
  std::vector<size_t> keptArguments = {}, keptResults = {}, dynamicAxes = {};
};

namespace mlir::nn::capi {

std::vector<std::string> listPublicFunctions(ModuleOp module);
std::string print(ModuleOp module, bool withLocations);

enum class ContextUse {
  Fresh,
  /// One context serves every such job: for those that make little IR, and
  /// would spend most of their time loading dialects.
  Shared,
};

/// Runs `job` and collects its diagnostics. It has a deep stack, and a crash on
/// its thread becomes an error too.
NnError *runCompiler(ContextUse use,
                     function_ref<llvm::Error(MLIRContext &)> job);

/// The same, on a module that `job` may change.
NnError *runCompiler(const NnProgram &program,
                     function_ref<llvm::Error(ModuleOp)> job);

} // namespace mlir::nn::capi

#endif // NN_LIB_CAPI_COMPILER_H
