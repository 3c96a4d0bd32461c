//===- Executable.cpp - A program compiled into this process --------------===//

#include "nn/Execution/Compile/Executable.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "nn/Execution/Compile/ProgramCache.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Run/Machine.h"
#include "nn/Runtime/BFloat16.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"

using namespace mlir;
using namespace mlir::nn;
using llvm::Error;
using llvm::Expected;
namespace orc = llvm::orc;
namespace jitlink = llvm::jitlink;

LogicalResult nn::keepOnly(ModuleOp module,
                           ArrayRef<const Signature *> functions) {
  llvm::StringSet<> names;
  for (const Signature *function : functions)
    names.insert(function->name);
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    function.setVisibility(names.contains(function.getName())
                               ? SymbolTable::Visibility::Public
                               : SymbolTable::Visibility::Private);
  PassManager passes(module->getName());
  passes.addPass(createSymbolDCEPass());
  return passes.run(module);
}

LogicalResult nn::lowerFunctions(ModuleOp module,
                                 ArrayRef<const Signature *> functions,
                                 const CompileOptions &options,
                                 TimingScope &timing) {
  if (failed(keepOnly(module, functions)))
    return failure();
  PassManager passes(module->getName());
  if (options.configurePasses && failed(options.configurePasses(passes)))
    return failure();
  passes.enableTiming(timing);
  options.target.buildPipeline(passes);
  return passes.run(module);
}

namespace {
/// Appends the address, size and name of each linked function to a perf map.
class PerfMapWriter : public orc::ObjectLinkingLayer::Plugin {
public:
  void modifyPassConfig(orc::MaterializationResponsibility &,
                        jitlink::LinkGraph &,
                        jitlink::PassConfiguration &config) override {
    // Nothing refers to a local function by its symbol, which would be pruned.
    config.PrePrunePasses.emplace_back(jitlink::markAllSymbolsLive);
    config.PostAllocationPasses.emplace_back(write);
  }
  Error notifyFailed(orc::MaterializationResponsibility &) override {
    return Error::success();
  }
  Error notifyRemovingResources(orc::JITDylib &, orc::ResourceKey) override {
    return Error::success();
  }
  void notifyTransferringResources(orc::JITDylib &, orc::ResourceKey,
                                   orc::ResourceKey) override {}

private:
  static Error write(jitlink::LinkGraph &graph) {
    std::string path =
        llvm::formatv("/tmp/perf-{0}.map", llvm::sys::Process::getProcessId());
    std::error_code code;
    llvm::raw_fd_ostream os(path, code, llvm::sys::fs::OF_Append);
    if (code)
      return about(path, llvm::errorCodeToError(code));
    for (const jitlink::Symbol *symbol : graph.defined_symbols())
      if (symbol->isCallable() && symbol->hasName())
        os << llvm::formatv("{0:x-} {1:x-} {2}\n",
                            symbol->getAddress().getValue(), symbol->getSize(),
                            *symbol->getName());
    return Error::success();
  }
};
} // namespace

/// The runtime is linked statically, so a search of the process misses it.
static Error defineRuntime(orc::LLJIT &jit, bool profiles) {
  orc::SymbolMap symbols;
  auto define = [&](StringRef name, auto *function) {
    symbols[jit.mangleAndIntern(name)] = orc::ExecutorSymbolDef::fromPtr(
        function, llvm::JITSymbolFlags::Exported);
  };
  define("__truncdfbf2", __truncdfbf2);
  define("__truncsfbf2", __truncsfbf2);
  define("nnRtAllocate", nnRtAllocate);
  define("nnRtBeginCall", nnRtBeginCall);
  define("nnRtCheckInterruption", nnRtCheckInterruption);
  define("nnRtFail", nnRtFail);
  define("nnRtGetAlarm", nnRtGetAlarm);
  define("nnRtParallelFor", nnRtParallelFor);
  define("nnRtPlaceResult", nnRtPlaceResult);
  define("nnRtPrintFloat", nnRtPrintFloat);
  define("nnRtPrintSigned", nnRtPrintSigned);
  define("nnRtPrintText", nnRtPrintText);
  define("nnRtPrintUnsigned", nnRtPrintUnsigned);
  define("nnRtRelease", nnRtRelease);
  define("nnRtStatus", nnRtStatus);
  for (const auto &function : getAcceleratorFunctions())
    define(function.getKey(), function.getValue());
  if (profiles)
    for (const auto &hook : Profile::getHooks())
      define(hook.getKey(), hook.getValue());
  return jit.getMainJITDylib().define(orc::absoluteSymbols(std::move(symbols)));
}

/// LLVM turns some arithmetic into calls to these. When only a plugin has
/// loaded them, as in Python, a search of the process misses them too.
static void searchSupportLibraries(orc::LLJIT &jit) {
  for (const char *name : {"libgcc_s.so.1", "libm.so.6"})
    if (auto generator =
            llvm::expectedToOptional(orc::DynamicLibrarySearchGenerator::Load(
                name, jit.getDataLayout().getGlobalPrefix())))
      jit.getProcessSymbolsJITDylib()->addGenerator(std::move(*generator));
}

static Expected<std::unique_ptr<orc::LLJIT>>
load(ObjectFiles objects, const CompileOptions &options) {
  registerHostTarget();
  // Compiled code has no static initializers for a platform to run.
  auto jit =
      orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create();
  if (!jit)
    return jit;
  if (options.writePerfMap) {
    auto *linker =
        dyn_cast<orc::ObjectLinkingLayer>(&(*jit)->getObjLinkingLayer());
    if (!linker)
      return makeError("a perf map cannot be written on this platform");
    linker->addPlugin(std::make_shared<PerfMapWriter>());
  }
  searchSupportLibraries(**jit);
  if (Error error = defineRuntime(**jit, options.target.profiles))
    return error;
  for (std::unique_ptr<llvm::MemoryBuffer> &object : objects)
    if (Error error = (*jit)->addObjectFile(std::move(object)))
      return error;
  return jit;
}

Expected<ObjectFiles>
Executable::generate(ModuleOp module, ArrayRef<const Signature *> functions,
                     const CompileOptions &options, TimingScope &timing) {
  std::optional<SourceOps> sourceOps;
  if (options.target.profiles)
    sourceOps.emplace(module);
  if (failed(lowerFunctions(module, functions, options, timing)))
    return llvm::make_error<DiagnosedError>();
  if (sourceOps)
    sites = sourceOps->takeSites(module);
  return emitObjectCode(module, options.target.cpu, options, timing);
}

Expected<ObjectFiles>
Executable::findOrGenerate(ModuleOp module,
                           ArrayRef<const Signature *> functions,
                           const CompileOptions &options, TimingScope &timing) {
  bool needsOnlyCode = !options.target.profiles && options.llvmPath.empty() &&
                       options.assemblyPath.empty();
  std::optional<std::string> key;
  if (options.usesCache && needsOnlyCode)
    key = getCacheKey(module, functions, options.target);
  std::optional<ProgramCache> cache = key ? ProgramCache::open() : std::nullopt;
  if (!key || !cache)
    return generate(module, functions, options, timing);
  if (std::optional<ObjectFiles> objects = cache->lookup(*key)) {
    fromCache = true;
    return std::move(*objects);
  }

  // A program that draws a warning is compiled each time, to draw it again.
  bool isQuiet = true;
  ScopedDiagnosticHandler listener(module.getContext(), [&](Diagnostic &) {
    isQuiet = false;
    return failure();
  });
  Expected<ObjectFiles> objects = generate(module, functions, options, timing);
  if (objects && isQuiet)
    cache->store(*key, *objects);
  return objects;
}

Expected<Executable> Executable::compile(ModuleOp module,
                                         ArrayRef<const Signature *> functions,
                                         const CompileOptions &options,
                                         TimingScope &timing) {
  Executable executable;
  Expected<ObjectFiles> objects =
      executable.findOrGenerate(module, functions, options, timing);
  if (!objects)
    return objects.takeError();

  TimingScope linking = timing.nest("Link");
  if (Error error = load(std::move(*objects), options).moveInto(executable.jit))
    return error;
  for (const Signature *function : functions) {
    auto address = executable.jit->lookup(NN_ENTRY_PREFIX + function->name);
    if (!address)
      return about("@" + function->name + " cannot be linked",
                   address.takeError());
    executable.entries[function->name] = address->toPtr<NnEntry>();
  }
  return executable;
}
