//===- FuzzPrograms.cpp - Parses, compiles and runs any text --------------===//
//
// Words in a comment on the first line choose what is done; the mutator lists
// them.
//
//===----------------------------------------------------------------------===//

#include "ProgramMutator.h"

#include "CheckedProgram.h"
#include "RandomTensors.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "nn/Autodiff/Passes.h"
#include "nn/Dialect/NN/Checks/Passes.h"
#include "nn/Execution/Compile/Executable.h"
#include "nn/Execution/Compile/Program.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Run/Call.h"
#include "nn/Pipelines/Registration.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Regex.h"

#include <sys/mman.h>

using namespace mlir;
using namespace mlir::nn;
using llvm::Error;

/// Dialects are slow to load, but a context never frees a type.
static MLIRContext &getContext() {
  static std::unique_ptr<MLIRContext> context;
  static unsigned uses = 0;
  if (uses++ % 2000 == 0) {
    DialectRegistry registry;
    registerDialects(registry);
    context = std::make_unique<MLIRContext>(registry,
                                            MLIRContext::Threading::DISABLED);
    context->loadAllAvailableDialects();
    context->printOpOnDiagnostic(false);
    bool isVerbose = llvm::sys::Process::GetEnv("NN_FUZZ_VERBOSE").has_value();
    context->getDiagEngine().registerHandler(
        [=](Diagnostic &) { return failure(isVerbose); });
  }
  return *context;
}

/// ASan does not see what compiled code accesses, so a buffer ends at a guard.
/// A large one is refused, since it would only take long to fill.
static Buffer allocateGuarded(int64_t bytes) {
  constexpr int64_t guardBytes = 1 << 20, maxBytes = 1 << 20;
  if (bytes > maxBytes)
    return {};
  uint64_t usable =
      llvm::alignTo(bytes, llvm::sys::Process::getPageSizeEstimate());
  uint64_t mapped = usable + 2 * guardBytes;
  void *start =
      mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return {};
  std::byte *pages = static_cast<std::byte *>(start) + guardBytes;
  mprotect(pages, usable, PROT_READ | PROT_WRITE);
  return {pages + usable - bytes, bytes,
          [=](std::byte *) { munmap(start, mapped); }};
}

/// Upstream cannot print all that it reads, so this takes only programs that
/// might be compiled, and whose functions have names.
static void requireRoundTrip(ModuleOp module) {
  PassManager passes(module.getContext());
  passes.addPass(createCheckProgramPass());
  if (module.lookupSymbol("") || failed(passes.run(module)))
    return;
  std::string text;
  llvm::raw_string_ostream(text) << module;
  if (!parseSourceString<ModuleOp>(text, module.getContext()))
    llvm::reportFatalInternalError("this does not parse again:\n" +
                                   Twine(text));
}

static bool hasFloat(ArrayRef<Type> types) {
  return llvm::any_of(types, [](Type type) {
    return isa<FloatType>(getElementTypeOrSelf(type));
  });
}

/// Puts the derivative of each public function in its place.
static void differentiate(ModuleOp module, bool isReverse) {
  SymbolTable symbols(module);
  for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>())) {
    if (!function.isPublic() || !hasFloat(function.getArgumentTypes()) ||
        !hasFloat(function.getResultTypes()))
      continue;
    (isReverse ? addVjpFunction : addJvpFunction)(function, symbols);
    function.setPrivate();
  }
}

static Error run(const Signature &function, NnEntry entry,
                 const Machine &machine, int64_t dynamicExtent) {
  Tensors arguments;
  for (const Parameter &argument : function.arguments) {
    TensorSpec spec = argument.spec;
    llvm::replace(spec.shape, ShapedType::kDynamic, dynamicExtent);
    double highest = spec.element.kind == ElementType::Bool ? 1 : dynamicExtent;
    if (Error error = RandomTensors(dynamicExtent, argument.position)
                          .draw(spec, RandomRange{0, highest})
                          .moveInto(arguments.emplace_back()))
      return error;
  }
  llvm::Expected<Call> call =
      Call::prepare(function, entry, machine, std::move(arguments));
  return call ? call->runForResults().takeError() : call.takeError();
}

/// A program has every right to loop for ever, or for very long.
static bool mayRunLong(StringRef text) {
  static const llvm::Regex largeNumber("[^.0-9][0-9]{4,}[^.0-9]");
  return text.contains("scf.while") ||
         (text.contains(".for") && largeNumber.match(text));
}

static Error compileAndRun(StringRef text) {
  MLIRContext &context = getContext();
  llvm::SourceMgr sources;
  auto parsed = parseProgram(llvm::MemoryBuffer::getMemBufferCopy(text, "fuzz"),
                             sources, context);
  if (!parsed)
    return parsed.takeError();
  ModuleOp module = **parsed;
  requireRoundTrip(module);

  StringRef mode = text.split('\n').first;
  for (StringRef word : llvm::split(mode, ' '))
    if (word == "vjp" || word == "jvp")
      differentiate(module, word == "vjp");
  if (failed(verify(module)))
    return llvm::make_error<DiagnosedError>();
  if (mode.contains("autodiff")) {
    PassManager passes(&context);
    passes.addPass(createAutodiffPass());
    return failed(passes.run(module)) ? llvm::make_error<DiagnosedError>()
                                      : Error::success();
  }

  auto functions = lookupFunctions(module, "fuzz", {});
  if (!functions)
    return functions.takeError();
  CompileOptions options;
  options.usesCache = false;
  options.target.kind = mode.contains("cuda-sim") ? Target::CudaSim
                        : mode.contains("cuda")   ? Target::Cuda
                                                  : Target::Cpu;
  options.target.checkNan = mode.contains("check-nan");
  options.target.separatesTemporaries = true;
  TimingScope timing;
  auto executable = Executable::compile(
      module, llvm::to_vector(llvm::make_pointer_range(*functions)), options,
      timing);
  if (!executable || options.target.kind != Target::Cpu || mayRunLong(text))
    return executable.takeError();

  auto machine = Machine::open(Target::Cpu);
  if (!machine)
    return machine.takeError();
  nnContextSetThreadCount(machine->getContext(), 1);
  Error errors = Error::success();
  for (const Signature &function : *functions)
    for (int64_t extent : {0, 3})
      errors = llvm::joinErrors(
          std::move(errors),
          run(function, executable->getEntry(function), *machine, extent));
  return errors;
}

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chose these names.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  StringRef text = llvm::toStringRef(ArrayRef(data, size));
  Buffer::replaceAllocator(allocateGuarded);
  std::string refusal = toString(compileAndRun(text));
  if (!refusal.empty() && llvm::sys::Process::GetEnv("NN_FUZZ_VERBOSE"))
    llvm::errs() << refusal << '\n';
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t maxSize);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                          size_t maxSize, unsigned seed) {
  // Changed bytes try the parsers, but seldom get any further.
  if (seed % 4 == 0)
    return LLVMFuzzerMutate(data, size, maxSize);
  std::string text = mutateProgram(llvm::toStringRef(ArrayRef(data, size)),
                                   getContext(), seed);
  if (text.size() > maxSize)
    return size;
  llvm::copy(text, data);
  return text.size();
}
// NOLINTEND(readability-identifier-naming)
