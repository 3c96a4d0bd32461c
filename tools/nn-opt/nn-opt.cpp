//===- nn-opt.cpp - Runs passes on a program ------------------------------===//
//
// This is upstream's driver, except that it reads and writes files as the other
// tools do: upstream's deletes the output file when a pass fails.
//
//===----------------------------------------------------------------------===//

#include "nn/Dialect/NN/Transforms/Passes.h"
#include "nn/Dialect/NN/Transforms/SafePasses.h"
#include "nn/Execution/CommandLine.h"
#include "nn/Execution/Compile/CrashRecovery.h"
#include "nn/Execution/Compile/Program.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Files.h"
#include "nn/Pipelines/Registration.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/Remarks.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

#include <string>
#include <utility>

using namespace mlir;
using llvm::Error;

namespace {
struct Config : MlirOptMainConfig {
  void dropReproducer() { generateReproducerFileFlag.clear(); }
};

/// Upstream's driver writes a reproducer last, so that it holds the pipeline's
/// output in place of its input.
class ReproducerWriter : public PassInstrumentation {
public:
  ReproducerWriter(PassManager &pm, StringRef path) : pm(pm), path(path) {}

  void runBeforePass(Pass *, Operation *root) override {
    if (!std::exchange(isWritten, true))
      makeReproducer(pm.getOpAnchorName(), pm.getPasses(), root, path,
                     /*disableThreads=*/false, /*verifyPasses=*/true);
  }

private:
  PassManager &pm;
  std::string path;
  bool isWritten = false;
};
} // namespace

static Error run(StringRef inputPath, const std::string &outputPath,
                 bool remarks, DialectRegistry &registry) {
  Config config{MlirOptMainConfig::createFromCLOptions()};
  if (config.shouldShowDialects() || config.shouldListPasses()) {
    auto nothing = llvm::MemoryBuffer::getMemBuffer("");
    if (failed(MlirOptMain(llvm::outs(), std::move(nothing), registry, config)))
      return llvm::make_error<nn::DiagnosedError>();
    return Error::success();
  }

  auto file = nn::readFile(inputPath);
  if (!file)
    return file.takeError();
  auto source = nn::prepareSource(std::move(*file));
  if (!source)
    return source.takeError();
  if (Error error = nn::checkWritable(outputPath))
    return error;

  // The driver sets up its passes as soon as it has read the program.
  config.setPassPipelineSetupFn([&, original = config](PassManager &pm) {
    nn::stopCrashRecovery();
    nn::guardUpstreamPasses(pm);
    // The driver always sets up an engine, for its own `--remarks-filter`.
    if (original.shouldEmitRemarks())
      pm.addPass(nn::createNameLocationsPass());
    else if (remarks)
      pm.addPass(nn::createRemarksPass());
    else
      pm.getContext()->setRemarkEngine(nullptr);
    if (failed(original.setupPassPipeline(pm)))
      return failure();
    if (!original.getReproducerFilename().empty() && !pm.empty()) {
      pm.addInstrumentation(std::make_unique<ReproducerWriter>(
          pm, original.getReproducerFilename()));
      config.dropReproducer();
    }
    return success();
  });

  // What is printed shows the parts of a split input that came before an error.
  bool prints = outputPath == "-";
  std::string output;
  llvm::raw_string_ostream held(output);
  raw_ostream &os = prints ? static_cast<raw_ostream &>(llvm::outs()) : held;
  std::string name = (*source)->getBufferIdentifier().str();
  LogicalResult result = failure();
  if (!nn::runWithCrashRecovery([&] {
        result = MlirOptMain(os, std::move(*source), registry, config);
      }))
    return nn::makeParserCrashError(name);
  if (failed(result))
    return llvm::make_error<nn::DiagnosedError>();
  return prints ? Error::success()
                : nn::writeFiles(nn::FileToWrite::with(outputPath, output));
}

int main(int argc, char **argv) {
  llvm::InitLLVM initLlvm(argc, argv);
  nn::handleSignalsForOutputs();
  DialectRegistry registry;
  nn::registerDialects(registry);
  nn::registerPasses();
  nn::addVersionToCommandLine();
  llvm::cl::opt<bool> remarks(
      "remarks",
      llvm::cl::desc("Explain each fusion, layout, schedule and library call"));
  auto [inputPath, outputPath] =
      registerAndParseCLIOptions(argc, argv, "nn-mlir pass driver\n", registry);
  return asMainReturnCode(nn::runOnCompilerStack([&] {
    return nn::report(run(inputPath, outputPath, remarks, registry));
  }));
}
