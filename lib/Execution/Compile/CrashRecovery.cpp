//===- CrashRecovery.cpp - Survives a crash in MLIR -----------------------===//

#include "nn/Execution/Compile/CrashRecovery.h"

#include "nn/Execution/Errors.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/thread.h"

#include <future>

using namespace mlir;
using llvm::CrashRecoveryContext;

static constexpr std::optional<unsigned> kCompilerStackBytes = 256 << 20;

LogicalResult nn::runOnCompilerStack(function_ref<LogicalResult()> action,
                                     function_ref<void()> whileWaiting) {
  std::packaged_task<LogicalResult()> task(action);
  std::future<LogicalResult> result = task.get_future();
  llvm::thread worker(kCompilerStackBytes, [&] { task(); });
  while (result.wait_for(std::chrono::milliseconds(100)) !=
         std::future_status::ready)
    whileWaiting();
  worker.join();
  return result.get();
}

bool nn::runWithCrashRecovery(function_ref<void()> action) {
  bool isOutermost = !CrashRecoveryContext::GetCurrent();
  CrashRecoveryContext::Enable();
  bool survived = CrashRecoveryContext().RunSafely(action);
  if (isOutermost)
    stopCrashRecovery();
  return survived;
}

void nn::stopCrashRecovery() { CrashRecoveryContext::Disable(); }

llvm::Error nn::makeParserCrashError(StringRef path) {
  return makeError("{0}: MLIR crashed while reading it; an op is probably "
                   "malformed, or has operands of the wrong kind",
                   path);
}
