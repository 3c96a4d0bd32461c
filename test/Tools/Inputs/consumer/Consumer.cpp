//===- Consumer.cpp - Runs a program with the installed libraries ---------===//

#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/MLIRContext.h"
#include "nn/Execution/Compile/Executable.h"
#include "nn/Execution/Compile/Program.h"
#include "nn/Execution/Run/Call.h"
#include "nn/Execution/Run/Machine.h"
#include "nn/Execution/Tensors/Printing.h"
#include "nn/Pipelines/Registration.h"

using namespace mlir;

int main(int argc, char **argv) {
  llvm::ExitOnError check;
  DialectRegistry registry;
  nn::registerDialects(registry);
  MLIRContext context(registry);
  llvm::SourceMgr sources;
  TimingScope timing;
  auto module = check(nn::parseProgram(argv[argc - 1], sources, context));
  auto function = check(nn::Signature::lookup(*module, "main"));
  auto code = check(nn::Executable::compile(*module, &function, {}, timing));
  auto machine = check(nn::Machine::open(nn::Target::Cpu));
  auto call =
      check(nn::Call::prepare(function, code.getEntry(function), machine, {}));
  for (const nn::HostTensor &result : check(call.runForResults()))
    nn::printTensor(llvm::outs(), result, /*digits=*/6);
}
