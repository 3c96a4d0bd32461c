//===- nn-lsp-server.cpp - Serves programs to an editor -------------------===//

#include "nn/Execution/CommandLine.h"
#include "nn/Execution/Compile/CrashRecovery.h"
#include "nn/Pipelines/Registration.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::nn::registerDialects(registry);
  mlir::nn::addVersionToCommandLine();
  auto serve = [&] { return mlir::MlirLspServerMain(argc, argv, registry); };
  return mlir::failed(mlir::nn::runOnCompilerStack(serve)) ? 1 : 0;
}
