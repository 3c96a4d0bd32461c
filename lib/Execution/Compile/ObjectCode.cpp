//===- ObjectCode.cpp - From the llvm dialect to machine code -------------===//

#include "nn/Execution/Compile/ObjectCode.h"

#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "nn/Execution/Compile/Progress.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Files.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Config/Targets.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/SplitModule.h"

#include <algorithm>
#include <mutex>

using namespace mlir;
using namespace mlir::nn;
using llvm::Error;
using llvm::Expected;
using llvm::TargetMachine;

static constexpr StringLiteral wholeModulePasses = "always-inline,globaldce";

/// Kernels arrive tiled, vectorized and unrolled. What is left is to clear away
/// descriptors and to hoist address arithmetic.
static constexpr StringLiteral functionPasses =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),early-cse,simplifycfg)";

/// For a long host function: enough to clear away its descriptors.
static constexpr StringLiteral quickPasses = "function(instsimplify,dce)";

static bool isProcessor(const llvm::Triple &triple, StringRef cpu) {
  if (triple.isX86())
    return llvm::X86::parseArchX86(cpu, /*Only64Bit=*/true) !=
           llvm::X86::CK_None;
  return triple.isAArch64() &&
         (cpu == "aarch64" || llvm::AArch64::parseCpu(cpu));
}

bool nn::isCrossCompiled(StringRef cpu) {
  return !isProcessor(llvm::Triple(llvm::sys::getProcessTriple()), cpu) &&
         isProcessor(llvm::Triple("aarch64"), cpu);
}

StringRef nn::getBaselineProcessor() {
  return llvm::Triple(llvm::sys::getProcessTriple()).isX86() ? "x86-64"
                                                             : "aarch64";
}

void nn::registerHostTarget() {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
}

static void registerAArch64Target() {
#if LLVM_HAS_AARCH64_TARGET
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
  });
#endif
}

static Expected<std::unique_ptr<TargetMachine>> createMachine(StringRef cpu) {
  registerHostTarget();
  auto builder = llvm::orc::JITTargetMachineBuilder::detectHost();
  if (!builder)
    return builder.takeError();
  if (isCrossCompiled(cpu)) {
    registerAArch64Target();
    builder->getTargetTriple() = llvm::Triple("aarch64-unknown-linux-gnu");
  }
  if (cpu != "native") {
    if (!isProcessor(builder->getTargetTriple(), cpu))
      return makeError("--cpu={0} is not native or LLVM's name for a "
                       "processor, such as x86-64-v3 or neoverse-n1",
                       cpu);
    builder->setCPU(cpu == "aarch64" ? "generic" : cpu.str()).setFeatures("");
  }
  if (builder->getTargetTriple().isX86()) {
    // See `confineBF16Instructions`.
    builder->addFeatures({"-avxneconvert"});
    // glibc 2.36 cannot tell a library whether its processor has these.
    builder->addFeatures({"-avxifma", "-avxvnniint8", "-avxvnniint16",
                          "-avx10.2", "-egpr", "-push2pop2", "-ppx", "-ndd",
                          "-ccmp", "-nf", "-cf", "-zu"});
  }
  // Never contract a multiply and an add, so that a value has the same bits
  // wherever it is recomputed. `Strict` would also split `vector.fma`.
  builder->getOptions().AllowFPOpFusion = llvm::FPOpFusion::Standard;
  return builder->setRelocationModel(llvm::Reloc::PIC_)
      .setCodeModel(llvm::CodeModel::Small)
      .setCodeGenOptLevel(llvm::CodeGenOptLevel::Default)
      .createTargetMachine();
}

Expected<std::vector<std::string>> nn::getProcessorFeatures(StringRef cpu) {
  auto machine = createMachine(cpu);
  if (!machine)
    return machine.takeError();
  std::vector<std::string> features;
  for (const llvm::SubtargetFeatureKV &feature :
       (*machine)->getMCSubtargetInfo()->getEnabledProcessorFeatures())
    features.emplace_back(feature.Key);
  return features;
}

Error nn::checkRunsHere(StringRef cpu) {
  if (cpu == "native")
    return Error::success();
  if (isCrossCompiled(cpu))
    return makeError("--cpu={0} is an AArch64 processor, so it needs an "
                     "emulator, such as --emulator=qemu-aarch64",
                     cpu);
  auto features = getProcessorFeatures(cpu);
  if (!features)
    return features.takeError();
  // The other features only tune the code.
  llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
  for (const std::string &feature : *features)
    if (host.contains(feature) && !host.lookup(feature))
      return makeError("--cpu={0} needs {1}, which this processor lacks", cpu,
                       feature);
  return Error::success();
}

/// With its bf16 instructions, LLVM 22 flushes denormals and aborts on a vector
/// of odd length. Only a function with dot products gets them, as it has no
/// other bf16.
static void confineBF16Instructions(llvm::Module &module,
                                    const TargetMachine &machine) {
  if (!machine.getTargetTriple().isX86())
    return;
  auto isDotProduct = [](const llvm::Instruction &instruction) {
    const auto *call = dyn_cast<llvm::CallInst>(&instruction);
    return call && call->getCalledOperand()->getName().starts_with(
                       "llvm.x86.avx512bf16.dpbf16ps");
  };
  std::string without =
      (machine.getTargetFeatureString() + ",-avx512bf16").str();
  for (llvm::Function &function : module.getFunctionDefs())
    if (llvm::none_of(llvm::instructions(function), isDotProduct))
      function.addFnAttr("target-features", without);
}

static void runPasses(StringRef pipeline, llvm::Module &module,
                      TargetMachine &machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraphs, modules);

  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

/// Appends to the string `errors`. Without a handler, LLVM ends the process.
static void collectError(const llvm::DiagnosticInfo *diagnostic, void *errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error)
    return;
  llvm::raw_string_ostream os(*static_cast<std::string *>(errors));
  llvm::DiagnosticPrinterRawOStream printer(os << ": ");
  diagnostic->print(printer);
}

static Expected<std::unique_ptr<llvm::MemoryBuffer>>
emit(llvm::Module &module, TargetMachine &machine,
     llvm::CodeGenFileType type = llvm::CodeGenFileType::ObjectFile) {
  SmallVector<char, 0> bytes;
  std::string errors;
  {
    llvm::raw_svector_ostream os(bytes);
    llvm::legacy::PassManager passes;
    if (machine.addPassesToEmitFile(passes, os, /*DwoOut=*/nullptr, type))
      return makeError("LLVM cannot emit code for {0}",
                       machine.getTargetTriple().str());
    module.getContext().setDiagnosticHandlerCallBack(collectError, &errors);
    passes.run(module);
    module.getContext().setDiagnosticHandlerCallBack(nullptr);
  }
  if (!errors.empty())
    return makeError("LLVM cannot compile the program{0}", errors);
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(std::move(bytes));
}

static Error writeDumps(const llvm::Module &module, TargetMachine &machine,
                        const ObjectCodeOptions &options) {
  auto writeIr = [&](raw_ostream &os) {
    os << module;
    return Error::success();
  };
  auto writeAssembly = [&](raw_ostream &os) -> Error {
    // Code generation changes the module.
    auto assembly = emit(*llvm::CloneModule(module), machine,
                         llvm::CodeGenFileType::AssemblyFile);
    if (assembly)
      os << (*assembly)->getBuffer();
    return assembly.takeError();
  };
  SmallVector<FileToWrite> files;
  if (!options.llvmPath.empty())
    files.push_back({options.llvmPath, writeIr});
  if (!options.assemblyPath.empty())
    files.push_back({options.assemblyPath, writeAssembly});
  return writeFiles(files);
}

/// Whether `function` is a long run of launches, or of scalar ops between them.
/// LLVM's better code generator takes quadratic time on one, and gains little.
/// A kernel never calls the runtime.
static bool isLongHostFunction(const llvm::Function &function) {
  constexpr int64_t maxRuntimeCalls = 1000, maxInstructions = 50000;
  auto callsRuntime = [](const llvm::Instruction &instruction) {
    const auto *call = dyn_cast<llvm::CallInst>(&instruction);
    return call && call->getCalledOperand()->getName().starts_with("nnRt");
  };
  int64_t calls = llvm::count_if(llvm::instructions(function), callsRuntime);
  return calls > maxRuntimeCalls ||
         (calls > 0 && function.getInstructionCount() > maxInstructions);
}

/// The JIT maps each part where there is room, which may be beyond the reach of
/// a relative address. Splitting leaves symbols hidden, and so assumed near.
static void allowDistantDefinitions(llvm::Module &part) {
  for (llvm::GlobalValue &symbol : part.global_values()) {
    if (!symbol.isDeclaration())
      continue;
    symbol.setVisibility(llvm::GlobalValue::DefaultVisibility);
    symbol.setDSOLocal(false);
  }
}

namespace {
/// An `LLVMContext` serves one thread, so each part moves to its own.
struct Part {
  Part(llvm::Module &module, bool isOptimized) : isOptimized(isOptimized) {
    allowDistantDefinitions(module);
    llvm::raw_string_ostream os(bitcode);
    llvm::WriteBitcodeToFile(module, os);
  }

  std::string bitcode;
  bool isOptimized;
};
} // namespace

static Expected<std::unique_ptr<llvm::MemoryBuffer>>
compilePart(const Part &part, StringRef cpu) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  auto module = llvm::parseBitcodeFile({part.bitcode, "part"}, context);
  if (!module)
    return module.takeError();
  auto machine = createMachine(cpu);
  if (!machine)
    return machine.takeError();
  if (!part.isOptimized)
    (*machine)->setOptLevel(llvm::CodeGenOptLevel::None);
  runPasses(part.isOptimized ? functionPasses : quickPasses, **module,
            **machine);
  return emit(**module, **machine);
}

static Expected<ObjectFiles> compileInParts(llvm::Module &module,
                                            unsigned count, StringRef cpu,
                                            MLIRContext *context) {
  std::vector<Part> parts;
  auto addPart = [&](std::unique_ptr<llvm::Module> part) {
    for (llvm::Function &function : *part) {
      if (!isLongHostFunction(function))
        continue;
      llvm::ValueToValueMapTy mapping;
      auto isThis = [&](const llvm::GlobalValue *each) {
        return each == &function;
      };
      parts.emplace_back(*llvm::CloneModule(*part, mapping, isThis),
                         /*isOptimized=*/false);
      function.deleteBody();
    }
    parts.emplace_back(*part, /*isOptimized=*/true);
  };
  llvm::SplitModule(module, count, addPart, /*PreserveLocals=*/false,
                    /*RoundRobin=*/true);

  ObjectFiles objects(parts.size());
  std::mutex mutex;
  Error errors = Error::success();
  parallelFor(context, 0, parts.size(), [&](size_t index) {
    context->executeAction<EmitCodeAction>(
        [&] {
          Error error = compilePart(parts[index], cpu).moveInto(objects[index]);
          std::scoped_lock lock(mutex);
          errors = llvm::joinErrors(std::move(errors), std::move(error));
        },
        /*irUnits=*/{});
  });
  if (errors)
    return errors;
  if (llvm::is_contained(objects, nullptr))
    return makeError("the compilation was stopped");
  return objects;
}

/// Depends on the module alone, so the code is the same at any thread count.
static unsigned countParts(const llvm::Module &module) {
  constexpr unsigned instructionsPerPart = 5000, maxParts = 16;
  return std::clamp(module.getInstructionCount() / instructionsPerPart, 1U,
                    maxParts);
}

Expected<ObjectFiles> nn::emitObjectCode(ModuleOp module, StringRef cpu,
                                         const ObjectCodeOptions &options,
                                         TimingScope &timing) {
  auto machine = createMachine(cpu);
  if (!machine)
    return machine.takeError();

  TimingScope stage = timing.nest("Translate to LLVM IR");
  registerBuiltinDialectTranslation(*module.getContext());
  registerLLVMDialectTranslation(*module.getContext());
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated =
      translateModuleToLLVMIR(module, context);
  if (!translated)
    return llvm::make_error<DiagnosedError>();
  translated->setDataLayout((*machine)->createDataLayout());
  translated->setTargetTriple((*machine)->getTargetTriple());
  stage.stop();

  stage = timing.nest("Optimize and emit machine code");
  runPasses(wholeModulePasses, *translated, **machine);
  confineBF16Instructions(*translated, **machine);
  bool dumps = !options.llvmPath.empty() || !options.assemblyPath.empty();
  if (unsigned count = countParts(*translated); count > 1 && !dumps)
    return compileInParts(*translated, count, cpu, module.getContext());

  runPasses(functionPasses, *translated, **machine);
  if (Error error = writeDumps(*translated, **machine, options))
    return error;
  ObjectFiles objects(1);
  if (Error error = emit(*translated, **machine).moveInto(objects.front()))
    return error;
  return objects;
}
