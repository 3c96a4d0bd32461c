//===- StopRequest.cpp - Lets Ctrl-C wait for a step ----------------------===//

#include "StopRequest.h"

#include "nn/Execution/Files.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Signals.h"

#include <array>
#include <atomic>
#include <csignal>

using namespace mlir::nn::runner;

static constexpr std::array stopSignals = {SIGINT, SIGTERM, SIGHUP};
/// LLVM's handlers, which remove partly written files.
static std::array<struct sigaction, stopSignals.size()> usualActions;
static std::atomic<int> noted = 0;

static void restoreActions() {
  for (size_t index = 0; index < stopSignals.size(); ++index)
    sigaction(stopSignals[index], &usualActions[index], nullptr);
}

static void noteSignal(int number) {
  noted = number;
  restoreActions();
}

StopRequest::StopRequest() {
  // LLVM's handlers hide what the process was started with.
  std::array<struct sigaction, stopSignals.size()> inherited{};
  llvm::sys::unregisterHandlers();
  for (auto [number, action] : llvm::zip_equal(stopSignals, inherited))
    sigaction(number, nullptr, &action);
  llvm::sys::SetInterruptFunction(nullptr);
  mlir::nn::handleSignalsForOutputs();
  for (auto [number, action] : llvm::zip_equal(stopSignals, usualActions))
    sigaction(number, nullptr, &action);

  struct sigaction noting{};
  noting.sa_handler = noteSignal;
  noting.sa_flags = SA_RESTART;
  for (auto [number, action] : llvm::zip_equal(stopSignals, inherited))
    sigaction(number, action.sa_handler == SIG_IGN ? &action : &noting,
              nullptr);
}

StopRequest::~StopRequest() { restoreActions(); }

bool StopRequest::isPending() { return noted != 0; }

void StopRequest::honor() {
  if (isPending())
    std::raise(noted);
}
