//===- Program.cpp - A user's program, and its functions ------------------===//

#include "nn/Execution/Compile/Program.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Parser/Parser.h"
#include "nn/Execution/Compile/CrashRecovery.h"
#include "nn/Execution/Compile/Nesting.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Files.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace mlir::nn;
using llvm::Error;
using llvm::Expected;

LogicalResult nn::reportFailures(MLIRContext &context,
                                 function_ref<Error(llvm::SourceMgr &)> job) {
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler diagnostics(sources, &context);
  return report(job(sources));
}

LogicalResult nn::report(Error error) {
  llvm::outs().flush();
  if (std::error_code code = llvm::outs().error()) {
    llvm::outs().clear_error();
    error = llvm::joinErrors(
        std::move(error),
        makeError("standard output cannot be written: {0}", code.message()));
  }
  if (!error)
    return success();
  llvm::handleAllErrors(
      std::move(error),
      [](const DiagnosedError &diagnosed) {
        if (!diagnosed.message().empty())
          llvm::errs() << diagnosed.message() << '\n';
      },
      [](const llvm::ErrorInfoBase &other) {
        llvm::WithColor::error() << other.message() << '\n';
      });
  return failure();
}

Expected<OwningOpRef<ModuleOp>> nn::parseProgram(StringRef path,
                                                 llvm::SourceMgr &sources,
                                                 MLIRContext &context) {
  auto file = readFile(path);
  if (!file)
    return file.takeError();
  return parseProgram(std::move(*file), sources, context);
}

Expected<std::unique_ptr<llvm::MemoryBuffer>>
nn::prepareSource(std::unique_ptr<llvm::MemoryBuffer> file) {
  // Some editors start a file with a byte-order mark, which MLIR rejects.
  StringRef text = file->getBuffer(), name = file->getBufferIdentifier();
  if (text.consume_front("\xEF\xBB\xBF"))
    file = llvm::MemoryBuffer::getMemBufferCopy(text, name);
  else if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return makeError("{0}: is UTF-16; save it as UTF-8", name);
  if (Error error = checkNesting(*file))
    return error;
  return file;
}

Expected<OwningOpRef<ModuleOp>>
nn::parseProgram(std::unique_ptr<llvm::MemoryBuffer> file,
                 llvm::SourceMgr &sources, MLIRContext &context) {
  auto source = prepareSource(std::move(file));
  if (!source)
    return source.takeError();
  StringRef path = (*source)->getBufferIdentifier();
  sources.AddNewSourceBuffer(std::move(*source), SMLoc());

  // Only a crash on this thread can be recovered from.
  bool wasThreaded = context.isMultithreadingEnabled();
  context.disableMultithreading();
  OwningOpRef<ModuleOp> module;
  if (!runWithCrashRecovery(
          [&] { module = parseSourceFile<ModuleOp>(sources, &context); }))
    return makeParserCrashError(path);
  context.enableMultithreading(wasThreaded);
  if (!module)
    return llvm::make_error<DiagnosedError>();
  return module;
}

Expected<std::vector<Signature>>
nn::lookupFunctions(ModuleOp module, StringRef path,
                    std::vector<std::string> names) {
  if (names.empty() ||
      (names.size() == 1 && names[0] == "all" && !module.lookupSymbol("all"))) {
    names.clear();
    for (func::FuncOp function : module.getOps<func::FuncOp>())
      if (function.isPublic())
        names.push_back(function.getName().str());
    if (names.empty())
      return makeError("{0} has no public function", path);
  }

  std::vector<Signature> functions;
  for (const std::string &name : names) {
    if (llvm::count(names, name) > 1)
      return makeError("--entry names @{0} twice", name);
    if (Error error =
            Signature::lookup(module, name).moveInto(functions.emplace_back()))
      return error;
  }
  return functions;
}
