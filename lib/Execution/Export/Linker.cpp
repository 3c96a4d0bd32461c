//===- Linker.cpp - Link a program with the runtime -----------------------===//

#include "Linker.h"

#include "LibraryConfig.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Files.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <optional>
#include <tuple>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::library;
using llvm::Error;
using llvm::Expected;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

std::string nn::getRuntimeDirectory(StringRef toolPath) {
  SmallString<128> directory = path::parent_path(toolPath);
  path::append(directory, archivesFromTools);
  path::remove_dots(directory, /*remove_dot_dot=*/true);
  return std::string(directory);
}

static std::optional<std::string> findProgram(StringRef name) {
  llvm::ErrorOr<std::string> found = llvm::sys::findProgramByName(name);
  if (found && fs::can_execute(*found))
    return *found;
  return std::nullopt;
}

static Expected<std::string> findCompiler(StringRef chosen) {
  if (!chosen.empty()) {
    if (std::optional<std::string> found = findProgram(chosen))
      return *found;
    return makeError("--linker={0} is not a program", chosen);
  }
  for (StringRef name : {runtimeCompiler, "c++", "g++", "clang++"})
    if (std::optional<std::string> found = findProgram(name))
      return *found;
  return makeError("a C++ compiler is needed to link the library; install one, "
                   "or name it with --linker");
}

Expected<Linker> Linker::find(const LibraryOptions &options) {
  Linker linker;
  linker.soname = path::filename(options.path);
  if (Error error = findCompiler(options.linker).moveInto(linker.program))
    return error;
  for (StringRef name : llvm::split(archiveNames, ';')) {
    std::string archive = options.runtimeDirectory + "/lib" + name.str() + ".a";
    if (!fs::exists(archive))
      return makeError("{0}: this part of the runtime is missing", archive);
    linker.libraries.push_back(archive);
  }
  if (options.compile.target.kind == Target::CudaSim)
    linker.libraries.emplace_back(fiberLibrary);
  return linker;
}

Error Linker::run(ArrayRef<std::string> arguments, StringRef logPath) const {
  SmallVector<StringRef> command = {program};
  llvm::append_range(command, arguments);
  std::string reason;
  if (llvm::sys::ExecuteAndWait(program, command, /*Env=*/std::nullopt,
                                {StringRef(), logPath, logPath},
                                /*SecondsToWait=*/0, /*MemoryLimit=*/0,
                                &reason) == 0)
    return Error::success();
  if (auto log = llvm::MemoryBuffer::getFile(logPath))
    reason += "\n" + (*log)->getBuffer().str();
  return llvm::createStringError(
      StringRef(program + " could not link the library. " + reason).rtrim());
}

static std::string printVersionScript(const Interface &interface) {
  std::string script = "{\n  global:\n";
  for (StringRef name : Interface::getCommonFunctions())
    script += "    " + interface.getPrefix() + name.str() + ";\n";
  for (const Export &function : interface.getExports())
    script += "    " + function.symbol + ";\n";
  return script + "  local: *;\n};\n";
}

Expected<std::unique_ptr<llvm::MemoryBuffer>>
Linker::link(const Interface &interface, StringRef definitions,
             const ObjectFiles &objects) const {
  SmallString<128> directory;
  if (std::error_code code = fs::createUniqueDirectory("nn-compile", directory))
    return about("a temporary directory cannot be made",
                 llvm::errorCodeToError(code));
  llvm::scope_exit cleanUp(
      [&] { std::ignore = fs::remove_directories(directory); });
  auto inDirectory = [&](const Twine &name) {
    return (directory + "/" + name).str();
  };
  std::vector<FileToWrite> inputs;
  auto addInput = [&](const Twine &name, StringRef contents) {
    return inputs.emplace_back(FileToWrite::with(inDirectory(name), contents))
        .path;
  };

  std::string output = inDirectory("library.so");
  std::vector<std::string> arguments = {
      "-shared",
      "-fPIC",
      "-pthread",
      "-O1",
      "-o",
      output,
      addInput("definitions.cpp", definitions)};
  for (auto [index, object] : llvm::enumerate(objects))
    arguments.push_back(
        addInput("program" + Twine(index) + ".o", object->getBuffer()));

  // Unlike -Wl, this does not split a name at its commas.
  auto tellLinker = [&](const Twine &argument) {
    llvm::append_values(arguments, "-Xlinker", argument.str());
  };
  std::string script = printVersionScript(interface);
  tellLinker("--version-script=" + addInput("exports", script));
  tellLinker("--soname=" + soname);
  tellLinker("--as-needed");
  tellLinker("--gc-sections");
  if (!isRuntimeSanitized)
    tellLinker("--no-undefined");
  for (StringRef name : Interface::getCommonFunctions()) {
    tellLinker("--undefined=" + runtimePrefix + name);
    if (interface.getPrefix() != runtimePrefix)
      tellLinker("--defsym=" + interface.getPrefix() + name + "=" +
                 runtimePrefix + name);
  }
  tellLinker("--start-group");
  llvm::append_range(arguments, libraries);
  tellLinker("--end-group");
  llvm::append_values(arguments, "-ldl", "-lm");

  if (Error error = writeFiles(inputs))
    return error;
  if (Error error = run(arguments, inDirectory("log")))
    return error;
  return readFile(output);
}
