//===- nn-compile.cpp - Compiles a program to a C library -----------------===//

#include "mlir/Pass/PassManager.h"
#include "nn/Execution/CommandLine.h"
#include "nn/Execution/Compile/Program.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Export/Library.h"
#include "nn/Execution/TargetFlags.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"

#include <string>

using namespace mlir;
namespace cl = llvm::cl;

namespace {
/// Members, not globals, so that `prepareCommandLine` can run first.
struct Flags {
  llvm::Expected<nn::TargetOptions> getTarget() const;

  cl::OptionCategory compiling{"Compiling"};

  cl::opt<std::string> program{cl::Positional, cl::Required,
                               cl::desc("<program.mlir>"), cl::cat(compiling)};
  cl::opt<std::string> output{
      "o", cl::Required, cl::value_desc("libNAME.so|libNAME.a"),
      cl::desc("The library; NAME.h is written beside it"), cl::cat(compiling)};
  cl::list<std::string> entries{
      "entry", cl::CommaSeparated, cl::value_desc("function,..."),
      cl::desc("The functions to export (default: every public one)"),
      cl::cat(compiling)};
  nn::TargetFlags target{compiling};
  cl::opt<std::string> chip{"chip", cl::value_desc("sm_NN"),
                            cl::desc("The GPU's architecture (default: sm_90)"),
                            cl::cat(compiling)};
  cl::opt<std::string> cpu{
      "cpu", cl::value_desc("native|x86-64-v3|aarch64|..."),
      cl::desc("The processor (default: native, but any for --target=cuda)"),
      cl::cat(compiling)};
  cl::opt<std::string> linker{"linker", cl::value_desc("c++"),
                              cl::desc("The C++ compiler to link with"),
                              cl::cat(compiling)};
};
} // namespace

llvm::Expected<nn::TargetOptions> Flags::getTarget() const {
  for (const auto *flag : {&chip, &cpu, &linker})
    if (flag->getNumOccurrences() > 0 && flag->empty())
      return nn::makeError("--{0} needs a value", flag->ArgStr);
  auto options = target.parse();
  if (!options)
    return options;
  if (!chip.empty() && options->kind == nn::Target::Cpu)
    return nn::makeError("--chip needs --target=cuda or --target=cuda-sim");
  nn::prepareForLibrary(*options, cpu, chip);
  return options;
}

static llvm::Error compile(const Flags &flags, StringRef toolPath,
                           llvm::SourceMgr &sources, MLIRContext &context,
                           TimingScope &timing) {
  nn::LibraryOptions options;
  options.path = flags.output;
  options.linker = flags.linker;
  options.runtimeDirectory = nn::getRuntimeDirectory(toolPath);
  options.compile.configurePasses = applyPassManagerCLOptions;
  if (llvm::Error error = flags.getTarget().moveInto(options.compile.target))
    return error;
  auto module = nn::parseProgram(flags.program, sources, context);
  if (!module)
    return module.takeError();
  auto functions = nn::lookupFunctions(
      **module, flags.program, {flags.entries.begin(), flags.entries.end()});
  if (!functions)
    return functions.takeError();
  return nn::writeLibrary(**module, *functions, options, timing);
}

int main(int argc, char **argv) {
  llvm::InitLLVM initLlvm(argc, argv);
  nn::prepareCommandLine();
  Flags flags;
  cl::ParseCommandLineOptions(
      argc, argv, "Compiles a program to a library and a C header\n");
  std::string toolPath = llvm::sys::fs::getMainExecutable(
      argv[0], reinterpret_cast<void *>(&compile));
  return nn::runTool([&](MLIRContext &context, TimingScope &timing) {
    return nn::reportFailures(context, [&](llvm::SourceMgr &sources) {
      return compile(flags, toolPath, sources, context, timing);
    });
  });
}
