//===- Linker.cpp - Link a program with the runtime -----------------------===//

#include "Linker.h"

#include "Archive.h"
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
using llvm::formatv;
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

static Expected<std::string> findCompiler(StringRef chosen, bool isCross) {
  if (!chosen.empty()) {
    if (std::optional<std::string> found = findProgram(chosen))
      return *found;
    return makeError("--linker={0} is not a program", chosen);
  }
  using Names = SmallVector<StringRef>;
  for (StringRef name : isCross
                            ? Names{crossCompiler}
                            : Names{runtimeCompiler, "c++", "g++", "clang++"})
    if (std::optional<std::string> found = findProgram(name))
      return *found;
  return makeError("{0} is needed to link the library; install one, or name "
                   "it with --linker",
                   isCross ? "a C++ compiler for AArch64" : "a C++ compiler");
}

Expected<Linker> Linker::find(const LibraryOptions &options, Linkage linkage) {
  const TargetOptions &target = options.compile.target;
  bool isCross = isCrossCompiled(target.cpu);
  if (isCross && target.kind != Target::Cpu)
    return makeError("--cpu={0} is of another architecture, which needs "
                     "--target=cpu",
                     target.cpu);
  Linker linker;
  linker.linkage = linkage;
  linker.soname = path::filename(options.path);
  if (Error error =
          findCompiler(options.linker, isCross).moveInto(linker.program))
    return error;
  for (StringRef name :
       llvm::split(isCross ? crossArchiveName : archiveNames, ';')) {
    std::string archive = options.runtimeDirectory + "/lib" + name.str() + ".a";
    if (!fs::exists(archive))
      return makeError("{0}: this part of the runtime is missing{1}", archive,
                       isCross ? formatv("; build nn-mlir where {0} is "
                                         "installed",
                                         crossCompiler)
                                     .str()
                               : "");
    linker.archives.push_back(archive);
  }
  if (target.kind == Target::CudaSim)
    linker.systemLibraries.emplace_back(fiberLibrary);
  llvm::append_values(linker.systemLibraries,
                      isCross ? "-lstdc++" : standardLibrary, "-ldl", "-lm",
                      "-pthread");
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
  return formatv("{{\n  global:\n    {0};\n  local: *;\n};\n",
                 llvm::join(interface.getSymbols(), ";\n    "));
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

  std::string output = inDirectory("output");
  std::vector<std::string> arguments = {
      "-fPIC", "-O1", "-o", output, addInput("definitions.cpp", definitions)};
  for (auto [index, object] : llvm::enumerate(objects))
    arguments.push_back(
        addInput("program" + Twine(index) + ".o", object->getBuffer()));

  // Unlike -Wl, this does not split a name at its commas.
  auto tellLinker = [&](const Twine &argument) {
    llvm::append_values(arguments, "-Xlinker", argument.str());
  };
  std::string script = printVersionScript(interface);
  if (linkage == Linkage::Shared) {
    arguments.emplace_back("-shared");
    tellLinker("--version-script=" + addInput("exports", script));
    tellLinker("--soname=" + soname);
    tellLinker("--as-needed");
    if (!isRuntimeSanitized)
      tellLinker("--no-undefined");
  } else if (linkage == Linkage::Static) {
    llvm::append_values(arguments, "-r", "-nostdlib");
    // Or the caller's link would discard an inline function that it also has,
    // after its symbol here has become local.
    tellLinker("--force-group-allocation");
    for (const Export &function : interface.getExports())
      tellLinker("--undefined=" + function.symbol);
  } else {
    // An emulator then needs no system root.
    arguments.emplace_back("-static");
  }
  tellLinker("--gc-sections");
  for (StringRef name : Interface::getCommonFunctions()) {
    tellLinker("--undefined=" + runtimePrefix + name);
    if (interface.getPrefix() != runtimePrefix)
      tellLinker("--defsym=" + interface.getPrefix() + name + "=" +
                 runtimePrefix + name);
  }
  tellLinker("--start-group");
  llvm::append_range(arguments, archives);
  tellLinker("--end-group");
  if (linkage != Linkage::Static)
    llvm::append_range(arguments, systemLibraries);

  if (Error error = writeFiles(inputs))
    return error;
  if (Error error = run(arguments, inDirectory("log")))
    return error;
  auto linked = readFile(output);
  if (!linked || linkage != Linkage::Static)
    return linked;
  return makeArchive(**linked, interface.getName(), interface.getSymbols());
}
