//===- Consumer.cpp - Runs a program with the installed libraries ---------===//

#include "Runner.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/MLIRContext.h"
#include "nn/Pipelines/Registration.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::nn::registerDialects(registry);
  mlir::MLIRContext context(registry);
  mlir::nn::RunnerOptions options;
  options.programPath = argv[argc - 1];
  mlir::TimingScope timing;
  return mlir::failed(mlir::nn::runProgram(options, context, timing));
}
