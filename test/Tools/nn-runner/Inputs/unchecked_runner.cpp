// nn-runner with a planted fault: the compiler forgets its run-time checks.
//
//   nn-unchecked-runner PROGRAM ENTRY end|start INPUT...

#include "Runner.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Execution/CommandLine.h"

#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"

#include <memory>

using namespace mlir;

namespace {
struct DropChecks : PassInstrumentation {
  void runAfterPass(Pass *, Operation *root) override {
    root->walk([](nn::AssertOp check) { check.erase(); });
  }
};
} // namespace

int main(int argc, char **argv) {
  nn::prepareCommandLine();
  nn::RunnerOptions options;
  options.programPath = argv[1];
  options.entries = {argv[2]};
  options.guardPages = StringRef(argv[3]) == "end" ? nn::GuardedEdge::End
                                                   : nn::GuardedEdge::Start;
  options.inputs.assign(argv + 4, argv + argc);
  options.compile.usesCache = false;
  options.compile.configurePasses = [](PassManager &passes) {
    passes.addInstrumentation(std::make_unique<DropChecks>());
    return success();
  };
  return nn::runTool([&](MLIRContext &context, TimingScope &timing) {
    return nn::runProgram(options, context, timing);
  });
}
