//===- CrashRecovery.h - Survives a crash in MLIR ---------------*- C++ -*-===//
//
// The parsers and verifiers of some upstream ops crash on malformed text,
// before anything here can look at it.
//
//===----------------------------------------------------------------------===//

#ifndef NN_EXECUTION_COMPILE_CRASHRECOVERY_H
#define NN_EXECUTION_COMPILE_CRASHRECOVERY_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"

namespace mlir::nn {

/// Runs `action` on a stack that is deep enough for any pass on a program
/// within `NN_MAX_NESTING`, whatever the caller's is.
/// This thread calls `whileWaiting` ten times a second meanwhile.
LogicalResult runOnCompilerStack(
    function_ref<LogicalResult()> action,
    function_ref<void()> whileWaiting = [] {});

/// Returns false if `action` crashed on this thread. It leaves the process's
/// signal handlers as it found them.
bool runWithCrashRecovery(function_ref<void()> action);

/// Lets any later crash in the running `action` end the process as usual.
void stopCrashRecovery();

llvm::Error makeParserCrashError(StringRef path);

} // namespace mlir::nn

#endif // NN_EXECUTION_COMPILE_CRASHRECOVERY_H
