//===- Library.cpp - A program shipped as a C library ---------------------===//

#include "nn/Execution/Export/Library.h"

#include "Interface.h"
#include "Linker.h"
#include "mlir/IR/SymbolTable.h"
#include "nn/Config.h"
#include "nn/Execution/Compile/ObjectCode.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Files.h"
#include "nn/Runtime/Abi.h"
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

Error nn::writeLibrary(ModuleOp module, ArrayRef<Signature> functions,
                       const LibraryOptions &options, TimingScope &timing) {
  const TargetOptions &target = options.compile.target;
  if (target.kind != Target::Cpu && !NN_HAS_CUDA)
    return makeError("--target={0} needs a build with the CUDA toolkit",
                     target.getName());
  StringRef file = llvm::sys::path::filename(options.path), name = file;
  if (!name.consume_front("lib") || !name.consume_back(".so"))
    return makeError("{0}: the library's file must be named libNAME.so",
                     options.path);
  std::string headerPath =
      (StringRef(options.path).drop_back(file.size()) + name + ".h").str();

  // Whatever can fail quickly goes before the compilation.
  Expected<Interface> interface = Interface::create(name, functions);
  if (!interface)
    return interface.takeError();
  if (Error error = checkWritable({options.path, headerPath}))
    return error;
  auto features = getProcessorFeatures(target.cpu);
  if (!features)
    return features.takeError();
  Expected<Linker> linker = Linker::find(options);
  if (!linker)
    return linker.takeError();

  Expected<ObjectFiles> objects =
      compile(module, interface->getExports(), options.compile, timing);
  if (!objects)
    return objects.takeError();
  TimingScope linking = timing.nest("Link");
  auto library = linker->link(
      *interface, interface->printDefinitions(target, *features), *objects);
  if (!library)
    return library.takeError();
  std::string header = interface->printHeader();
  return writeFiles({FileToWrite::with(options.path, (*library)->getBuffer()),
                     FileToWrite::with(headerPath, header)});
}
