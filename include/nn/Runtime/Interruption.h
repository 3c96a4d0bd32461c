//===- Interruption.h - Stopping a call from outside ------------*- C++ -*-===//

#ifndef NN_RUNTIME_INTERRUPTION_H
#define NN_RUNTIME_INTERRUPTION_H

#include "nn/Runtime/Abi.h"

#include <atomic>

namespace mlir::nn {

/// Decides whether a call goes on. Compiled code watches `isDue` in its loops
/// and between the tasks of its kernels, and then asks `shouldStop`.
class Interruption {
public:
  explicit Interruption(const std::atomic<bool> &isDue) : isDue(isDue) {}

  /// Runs on the thread that made the call, and must clear `isDue`.
  virtual bool shouldStop() = 0;

  const std::atomic<bool> &isDue;

protected:
  ~Interruption() = default;
};

/// Applies to the calls on `context` from now on. Null lets them run to the
/// end.
void setInterruption(NnContext *context, Interruption *interruption);

} // namespace mlir::nn

#endif // NN_RUNTIME_INTERRUPTION_H
