//===- Compiler.cpp - Running the compiler for an application -------------===//

#include "Compiler.h"

#include "Error.h"
#include "Locks.h"
#include "nn-c/Profile.h"
#include "nn/Execution/Compile/CrashRecovery.h"
#include "nn/Execution/Compile/Program.h"
#include "nn/Execution/Compile/Progress.h"
#include "nn/Execution/Errors.h"
#include "nn/Pipelines/Registration.h"

#include <memory>
#include <utility>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::capi;
using llvm::Error;

/// A context never frees a type, so even the shared one serves only so long.
static constexpr unsigned jobsPerSharedContext = 2000;

static MLIRContext *createContext(MLIRContext::Threading threading) {
  DialectRegistry registry;
  registerDialects(registry);
  auto *context = new MLIRContext(registry, threading);
  context->printOpOnDiagnostic(false);
  return context;
}

static thread_local NnCompilerWatch threadWatch = nullptr;
static thread_local void *threadWatchData = nullptr;

void nnSetCompilerWatch(NnCompilerWatch watch, void *userData) {
  threadWatch = watch;
  threadWatchData = userData;
}

NnError *capi::runCompiler(ContextUse use,
                           function_ref<Error(MLIRContext &)> job) {
  static MLIRContext *shared = nullptr;
  static unsigned sharedJobs = 0;
  auto report = std::make_unique<NnError>(NN_ERROR_COMPILE);
  bool hasFailed = false;
  Progress progress;

  // A crash abandons the context, whose state is then unknown.
  auto run = [&] {
    bool isShared = use == ContextUse::Shared;
    MLIRContext *context = isShared ? std::exchange(shared, nullptr) : nullptr;
    if (!context)
      context = createContext(isShared ? MLIRContext::Threading::DISABLED
                                       : MLIRContext::Threading::ENABLED);
    if (!isShared)
      progress.follow(*context);
    {
      ScopedDiagnosticHandler handler(
          context, [&](Diagnostic &diagnostic) { report->add(diagnostic); });
      if (Error error = job(*context)) {
        report->add(std::move(error));
        hasFailed = true;
      }
    }
    if (isShared && ++sharedJobs % jobsPerSharedContext != 0)
      shared = context;
    else
      delete context;
  };
  auto consult = [&] {
    if (threadWatch && !progress.isStopped() &&
        threadWatch(progress.getStage().c_str(), threadWatchData))
      progress.stop();
  };
  // The watch may wait for a thread that forks, so its own holds no lock.
  auto takeTurn = [&] {
    auto turn = lock(Resource::Compiler);
    return success(runWithCrashRecovery(run));
  };
  if (failed(runOnCompilerStack(takeTurn, consult))) {
    report->add(makeError("the compiler crashed; this is a bug in nn-mlir"));
    hasFailed = true;
  }
  if (hasFailed && progress.isStopped())
    return NnError::from(NN_ERROR_INTERRUPTED,
                         makeError("the compilation was stopped"));
  return hasFailed ? report.release() : nullptr;
}

NnError *capi::runCompiler(const NnProgram &program,
                           function_ref<Error(ModuleOp)> job) {
  return runCompiler(ContextUse::Fresh, [&](MLIRContext &context) {
    llvm::SourceMgr sources;
    auto module = parseProgram(
        llvm::MemoryBuffer::getMemBuffer(program.source, program.name), sources,
        context);
    return module ? job(**module) : module.takeError();
  });
}
