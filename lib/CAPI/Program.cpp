//===- Program.cpp - Parsing, printing and exporting ----------------------===//

#include "nn-c/Program.h"

#include "Compiler.h"
#include "Conversions.h"
#include "Error.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "nn/Execution/Compile/Program.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Export/Library.h"

#include <memory>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::capi;
using llvm::Error;

std::vector<std::string> capi::listPublicFunctions(ModuleOp module) {
  std::vector<std::string> names;
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    if (function.isPublic())
      names.push_back(function.getName().str());
  return names;
}

std::string capi::print(ModuleOp module, bool withLocations) {
  std::string text;
  llvm::raw_string_ostream os(text);
  module.print(os, OpPrintingFlags().enableDebugInfo(withLocations));
  return StringRef(text).rtrim().str() + "\n";
}

NnError *nnProgramParse(const char *source, size_t size, const char *name,
                        NnProgram **program) {
  auto parsed = std::make_unique<NnProgram>(
      NnProgram{StringRef(source, size).str(), name ? name : "<string>"});
  NnError *error = runCompiler(*parsed, [&](ModuleOp module) {
    parsed->functions = listPublicFunctions(module);
    return Error::success();
  });
  if (!error)
    *program = parsed.release();
  return error;
}

void nnProgramDestroy(NnProgram *program) { delete program; }

size_t nnProgramGetFunctionCount(const NnProgram *program) {
  return program->functions.size();
}

const char *nnProgramGetFunctionName(const NnProgram *program, size_t index) {
  return program->functions[index].c_str();
}

NnError *nnProgramPrint(const NnProgram *program, bool withLocations,
                        NnTextCallback callback, void *userData) {
  std::string text;
  NnError *error = runCompiler(*program, [&](ModuleOp module) {
    text = print(module, withLocations);
    return Error::success();
  });
  if (!error)
    callback(text.data(), text.size(), userData);
  return error;
}

static Error readOptions(const NnExportOptions &given,
                         LibraryOptions &options) {
  if (!given.path || !given.runtimeDirectory)
    return makeError("an export needs a path and the runtime's directory");
  options.path = given.path;
  options.runtimeDirectory = given.runtimeDirectory;
  options.linker = StringRef(given.linker);
  TargetOptions &target = options.compile.target;
  if (Error error = getTargetOptions(given.target, given.cudnn, given.tf32)
                        .moveInto(target))
    return error;
  target.tune = given.tune;
  prepareForLibrary(target, given.cpu, given.chip);
  return Error::success();
}

NnError *nnProgramExport(const NnProgram *program,
                         const NnExportOptions *options) {
  LibraryOptions library;
  if (Error error = readOptions(*options, library))
    return NnError::from(NN_ERROR_OPTION, std::move(error));
  return runCompiler(*program, [&](ModuleOp module) {
    auto functions = lookupFunctions(
        module, program->name,
        {options->functions, options->functions + options->functionCount});
    if (!functions)
      return functions.takeError();
    TimingScope timing;
    return writeLibrary(module, *functions, library, timing);
  });
}
