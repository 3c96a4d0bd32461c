//===- Library.cpp - A program shipped as a C library ---------------------===//

#include "nn/Execution/Export/Library.h"

#include "Interface.h"
#include "Linker.h"
#include "Package.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/SymbolTable.h"
#include "nn/Config.h"
#include "nn/Execution/Compile/ObjectCode.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Files.h"
#include "nn/Runtime/Abi.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::library;
using llvm::Error;
using llvm::Expected;

static Expected<ObjectFiles> compile(ModuleOp module, ArrayRef<Export> exports,
                                     const CompileOptions &options,
                                     TimingScope &timing) {
  auto functions = llvm::map_to_vector(
      exports, [](const Export &function) { return &function.signature; });
  if (failed(lowerFunctions(module, functions, options, timing)))
    return llvm::make_error<DiagnosedError>();
  SymbolTable symbols(module);
  for (const Export &function : exports)
    if (failed(symbols.rename(
            symbols.lookup(NN_ENTRY_PREFIX + function.signature.name),
            function.entrySymbol)))
      return makeError("@{0} cannot be exported", function.signature.name);
  return emitObjectCode(module, options.target.cpu, options, timing);
}

void nn::prepareForLibrary(TargetOptions &target, StringRef cpu,
                           StringRef chip) {
  target.assembles = target.portable = true;
  if (!chip.empty())
    target.chip = chip;
  // The host code of a CUDA program computes too little to gain from tuning.
  if (!cpu.empty())
    target.cpu = cpu;
  else if (target.kind == Target::Cuda)
    target.cpu = getBaselineProcessor();
}

namespace {
/// What can fail quickly is found out before the compilation.
struct Build {
  static Expected<Build> prepare(StringRef name, ArrayRef<Signature> functions,
                                 const LibraryOptions &options,
                                 Linkage linkage);
  Expected<std::unique_ptr<llvm::MemoryBuffer>>
  run(ModuleOp module, const CompileOptions &options,
      TimingScope &timing) const;

  Interface interface;
  std::vector<std::string> features;
  Linker linker;
};
} // namespace

Expected<Build> Build::prepare(StringRef name, ArrayRef<Signature> functions,
                               const LibraryOptions &options, Linkage linkage) {
  const TargetOptions &target = options.compile.target;
  if (target.kind != Target::Cpu && !NN_HAS_CUDA)
    return makeError("--target={0} needs a build with the CUDA toolkit",
                     target.getName());
  Build build;
  if (Error error =
          Interface::create(name, functions).moveInto(build.interface))
    return error;
  if (Error error = getProcessorFeatures(target.cpu).moveInto(build.features))
    return error;
  if (Error error = Linker::find(options, linkage).moveInto(build.linker))
    return error;
  return build;
}

Expected<std::unique_ptr<llvm::MemoryBuffer>>
Build::run(ModuleOp module, const CompileOptions &options,
           TimingScope &timing) const {
  Expected<ObjectFiles> objects =
      compile(module, interface.getExports(), options, timing);
  if (!objects)
    return objects.takeError();
  TimingScope linking = timing.nest("Link");
  return linker.link(interface,
                     interface.printDefinitions(options.target, features),
                     *objects);
}

static Expected<std::string> serialize(ModuleOp module, StringRef path) {
  std::string bytes;
  llvm::raw_string_ostream os(bytes);
  if (!path.ends_with(".mlirbc"))
    module.print(os, OpPrintingFlags().enableDebugInfo());
  else if (failed(writeBytecodeToFile(module, os)))
    return llvm::make_error<DiagnosedError>();
  return bytes;
}

Error nn::writeLibrary(ModuleOp module, ArrayRef<Signature> functions,
                       const LibraryOptions &options, TimingScope &timing) {
  StringRef file = llvm::sys::path::filename(options.path), name = file;
  bool isStatic = name.consume_back(".a");
  if (!name.consume_front("lib") || !(isStatic || name.consume_back(".so")))
    return makeError(
        "{0}: the library's file must be named libNAME.so or libNAME.a",
        options.path);
  Expected<Build> build = Build::prepare(
      name, functions, options, isStatic ? Linkage::Static : Linkage::Shared);
  if (!build)
    return build.takeError();

  std::string stem =
      (StringRef(options.path).drop_back(file.size()) + name).str();
  Package package{build->interface.getName(), file, isStatic,
                  build->linker.getSystemLibraries()};
  std::vector<std::string> paths = {options.path, stem + ".h", stem + ".pc",
                                    stem + "Config.cmake"};
  std::vector<std::string> texts = {build->interface.printHeader(),
                                    package.printPkgConfig(),
                                    package.printCMakeConfig()};
  if (!options.programPath.empty()) {
    paths.push_back(options.programPath);
    if (Error error =
            serialize(module, paths.back()).moveInto(texts.emplace_back()))
      return error;
  }
  if (Error error = checkWritable(paths))
    return error;

  auto library = build->run(module, options.compile, timing);
  if (!library)
    return library.takeError();
  std::vector files = {FileToWrite::with(paths[0], (*library)->getBuffer())};
  for (auto [path, text] : llvm::zip_equal(llvm::drop_begin(paths), texts))
    files.push_back(FileToWrite::with(path, text));
  return writeFiles(files);
}

Error nn::writeCallServer(ModuleOp module, ArrayRef<Signature> functions,
                          const LibraryOptions &options, TimingScope &timing) {
  Expected<Build> build =
      Build::prepare("server", functions, options, Linkage::Server);
  if (!build)
    return build.takeError();
  auto server = build->run(module, options.compile, timing);
  if (!server)
    return server.takeError();
  if (Error error =
          writeFiles(FileToWrite::with(options.path, (*server)->getBuffer())))
    return error;
  return llvm::errorCodeToError(
      llvm::sys::fs::setPermissions(options.path, llvm::sys::fs::owner_all));
}
