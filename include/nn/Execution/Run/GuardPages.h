//===- GuardPages.h - Catches accesses outside a buffer ---------*- C++ -*-===//

#ifndef NN_EXECUTION_RUN_GUARDPAGES_H
#define NN_EXECUTION_RUN_GUARDPAGES_H

#include "llvm/ADT/StringRef.h"

#include <cstdint>

namespace mlir::nn {

/// A buffer is seldom whole pages, so only one of its edges can touch a guard.
enum class GuardedEdge : uint8_t { End, Start };

/// From now on, every host `Buffer` of the process lies between pages that
/// cannot be accessed, and starts out as NaNs. A buffer that has been freed
/// cannot be accessed either. A fault is described on standard error, and ends
/// the process with status 1.
void enableGuardPages(GuardedEdge edge);

/// Says what the buffer at `data` is, if it is guarded.
void nameGuardedBuffer(const void *data, llvm::StringRef description);

} // namespace mlir::nn

#endif // NN_EXECUTION_RUN_GUARDPAGES_H
