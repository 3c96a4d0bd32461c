//===- SafePasses.h - Upstream's passes, without their bugs -----*- C++ -*-===//

#ifndef NN_DIALECT_NN_TRANSFORMS_SAFEPASSES_H
#define NN_DIALECT_NN_TRANSFORMS_SAFEPASSES_H

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::nn {

/// `--canonicalize`, with upstream's options and the repairs of
/// SafeRewriting.h.
std::unique_ptr<Pass> createSafeCanonicalizerPass();

/// Registers that, a `--loop-invariant-code-motion` that keeps a read behind
/// its check, and a `--linalg-fold-unit-extent-dims` that respects windows.
/// They take the place of upstream's if those are registered later.
void registerSafePasses();

/// Calls `defuseUpstreamBugs` before each pass from outside the project, since
/// most of them fold and canonicalize as they go.
void guardUpstreamPasses(PassManager &pm);

} // namespace mlir::nn

#endif // NN_DIALECT_NN_TRANSFORMS_SAFEPASSES_H
