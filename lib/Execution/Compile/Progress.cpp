//===- Progress.cpp - Following a compilation, and stopping it ------------===//

#include "nn/Execution/Compile/Progress.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"

using namespace mlir;
using namespace mlir::nn;

void Progress::follow(MLIRContext &context) {
  context.registerActionHandler([this](function_ref<void()> work,
                                       const tracing::Action &action) {
    const auto *execution = dyn_cast<PassExecutionAction>(&action);
    if (!execution && !isa<EmitCodeAction>(action))
      return work();
    StringRef name =
        execution ? execution->getPass().getArgument() : action.getTag();
    if (!name.empty()) {
      std::scoped_lock lock(mutex);
      stage = name;
    }
    if (!stopped)
      return work();
    struct Stopper : PassInstrumentation {};
    if (execution)
      Stopper().signalPassFailure(const_cast<Pass *>(&execution->getPass()));
  });
}

std::string Progress::getStage() const {
  std::scoped_lock lock(mutex);
  return stage;
}
