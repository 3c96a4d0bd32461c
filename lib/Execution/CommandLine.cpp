//===- CommandLine.cpp - How the tools start ------------------------------===//

#include "nn/Execution/CommandLine.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"
#include "nn/Config.h"
#include "nn/Execution/Compile/CrashRecovery.h"
#include "nn/Execution/Files.h"
#include "nn/Pipelines/Registration.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"

#include <cstdlib>

using namespace mlir;
namespace cl = llvm::cl;

void nn::addVersionToCommandLine() {
  cl::SetVersionPrinter([](raw_ostream &os) {
    os << "nn-mlir " NN_VERSION ", on MLIR " LLVM_VERSION_STRING "\n";
  });
}

void nn::prepareCommandLine() {
  addVersionToCommandLine();
  // libLLVM registers thousands of flags, and one of them has a name of ours.
  if (cl::Option *option = cl::getRegisteredOptions().lookup("threads"))
    option->removeArgument();
  cl::HideUnrelatedOptions(ArrayRef<const cl::OptionCategory *>());

  registerPasses();
  registerAsmPrinterCLOptions();
  registerMLIRContextCLOptions();
  registerPassManagerCLOptions();
  registerDefaultTimingManagerCLOptions();
  // MLIR's flags still work, and --help-hidden lists them.
  for (auto &[name, option] : cl::getRegisteredOptions())
    if (name.starts_with("mlir-"))
      option->setHiddenFlag(cl::Hidden);
}

int nn::runTool(
    function_ref<LogicalResult(MLIRContext &, TimingScope &)> tool) {
  handleSignalsForOutputs();
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry);
  if (!cl::getRegisteredOptions()["mlir-print-op-on-diagnostic"]
           ->getNumOccurrences())
    context.printOpOnDiagnostic(false);
  DefaultTimingManager timings;
  applyDefaultTimingManagerCLOptions(timings);
  TimingScope timing = timings.getRootScope();
  return failed(runOnCompilerStack([&] { return tool(context, timing); }))
             ? EXIT_FAILURE
             : EXIT_SUCCESS;
}
