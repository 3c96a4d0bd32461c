//===- Program.cpp - Parsing, printing and exporting ----------------------===//

#include "nn-c/Program.h"

#include "Compiler.h"
#include "Conversions.h"
#include "Error.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"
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

/// Returns the bytecode of `module` with `resources` in it.
static llvm::Expected<std::string> embed(ArrayRef<NnResource> resources,
                                         ModuleOp module) {
  auto &manager =
      DenseResourceElementsHandle::getManagerInterface(module.getContext());
  for (const NnResource &resource : resources) {
    auto *entry = manager.getBlobManager().lookup(resource.key);
    if (!entry)
      return makeError("no constant is dense_resource<{0}>", resource.key);
    entry->setBlob(UnmanagedAsmResourceBlob::allocateWithAlign(
        {static_cast<const char *>(resource.data), resource.size},
        alignof(int64_t)));
  }
  std::string bytecode;
  llvm::raw_string_ostream os(bytecode);
  if (failed(writeBytecodeToFile(module, os)))
    return llvm::make_error<DiagnosedError>();
  return bytecode;
}

NnError *nnProgramParseWithResources(const char *source, size_t size,
                                     const char *name,
                                     const NnResource *resources,
                                     size_t resourceCount,
                                     NnProgram **program) {
  auto parsed = std::make_unique<NnProgram>(
      NnProgram{StringRef(source, size).str(), name ? name : "<string>"});
  std::string bytecode;
  NnError *error = runCompiler(*parsed, [&](ModuleOp module) -> Error {
    parsed->functions = listPublicFunctions(module);
    if (resourceCount == 0)
      return Error::success();
    return embed({resources, resourceCount}, module).moveInto(bytecode);
  });
  if (error)
    return error;
  if (resourceCount > 0)
    parsed->source = std::move(bytecode);
  *program = parsed.release();
  return nullptr;
}

NnError *nnProgramParse(const char *source, size_t size, const char *name,
                        NnProgram **program) {
  return nnProgramParseWithResources(source, size, name, /*resources=*/nullptr,
                                     /*resourceCount=*/0, program);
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
  options.programPath = StringRef(given.programPath);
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
