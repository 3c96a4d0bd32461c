//===- Progress.h - Following a compilation, and stopping it ----*- C++ -*-===//

#ifndef NN_EXECUTION_COMPILE_PROGRESS_H
#define NN_EXECUTION_COMPILE_PROGRESS_H

#include "mlir/IR/Action.h"

#include <atomic>
#include <mutex>
#include <string>

namespace mlir::nn {

/// LLVM's work on one part of a module.
struct EmitCodeAction : tracing::ActionImpl<EmitCodeAction> {
  using ActionImpl::ActionImpl;
  static constexpr StringLiteral tag = "machine code";
};

/// Follows the passes that run in a context. Any thread may use it.
class Progress {
public:
  /// It must outlive the context's work.
  void follow(MLIRContext &context);

  std::string getStage() const;

  /// Makes the next pass fail, without a diagnostic.
  void stop() { stopped = true; }
  bool isStopped() const { return stopped; }

private:
  mutable std::mutex mutex;
  std::string stage = "parsing";
  std::atomic<bool> stopped = false;
};

} // namespace mlir::nn

#endif // NN_EXECUTION_COMPILE_PROGRESS_H
