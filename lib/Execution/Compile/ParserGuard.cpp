//===- ParserGuard.cpp - Refuses text that crashes MLIR's parser ----------===//

#include "nn/Execution/Compile/ParserGuard.h"

#include "llvm/ADT/STLExtras.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <string>
#include <tuple>

using namespace mlir::nn;

static constexpr std::array faults = {SIGABRT, SIGBUS,  SIGFPE,
                                      SIGILL,  SIGSEGV, SIGTRAP};
static std::array<struct sigaction, faults.size()> previousActions;
static std::string message;

static void refuse(int) {
  std::ignore = write(STDERR_FILENO, message.data(), message.size());
  std::_Exit(EXIT_FAILURE);
}

ParserGuard::ParserGuard(llvm::StringRef path) {
  message = "error: " + path.str() +
            ": MLIR crashed while reading it; an op is probably malformed, or "
            "has operands of the wrong kind\n";
  struct sigaction action = {};
  action.sa_handler = refuse;
  action.sa_flags = SA_ONSTACK;
  for (auto [fault, previous] : llvm::zip_equal(faults, previousActions))
    sigaction(fault, &action, &previous);
}

ParserGuard::~ParserGuard() {
  for (auto [fault, previous] : llvm::zip_equal(faults, previousActions))
    sigaction(fault, &previous, nullptr);
}
