//===- Context.cpp - The runtime's C functions ----------------------------===//

#include "nn/Runtime/Context.h"

#include "CallMemory.h"
#include "ContextState.h"
#include "nn/Runtime/Abi.h"
#include "nn/Runtime/Failure.h"
#include "nn/Runtime/MemoryClaim.h"

#include <cfenv>
#include <charconv>
#include <new>
#include <string>
#include <string_view>
#include <thread>

using namespace mlir::nn;

void *NnContext::checkAllocation(void *memory, int64_t bytes) {
  if (!memory)
    fail(NN_OUT_OF_MEMORY,
         "error: out of memory: the program asked for " +
             (device && bytes >= 0 ? std::to_string(bytes) + " bytes"
                                   : describeShortage(bytes)));
  return memory;
}

/// Replaces each `{N}` with `values[N]`.
static std::string substitute(std::string_view message, const int64_t *values) {
  std::string text;
  const char *end = message.data() + message.size();
  for (const char *next = message.data(); next != end; ++next) {
    if (*next == '{') {
      unsigned index = 0;
      auto [close, error] = std::from_chars(next + 1, end, index);
      if (error == std::errc() && close != end && *close == '}') {
        text += std::to_string(values[index]);
        next = close;
        continue;
      }
    }
    text += *next;
  }
  return text;
}

//===----------------------------------------------------------------------===//
// For the host application
//===----------------------------------------------------------------------===//

NnContext *nnContextCreate(void) { return new (std::nothrow) NnContext; }

void nnContextDestroy(NnContext *context) { delete context; }

void nnContextSetThreadCount(NnContext *context, int count) {
  context->threads.setThreadCount(count);
}

int nnContextGetThreadCount(const NnContext *context) {
  return context->threads.getThreadCount();
}

void nnContextSetParallelFor(NnContext *context, NnParallelFor parallelFor,
                             void *userData) {
  context->threads.stop();
  context->hostParallelFor = parallelFor;
  context->hostData = userData;
}

const char *nnContextGetError(const NnContext *context) {
  return context->error.c_str();
}

int64_t nnContextGetPeakBytes(const NnContext *context) {
  return context->memory.getPeakBytes();
}

//===----------------------------------------------------------------------===//
// For generated code
//===----------------------------------------------------------------------===//

void *nnRtBeginCall(NnContext *context, int64_t bytes) {
  context->clearFailure();
  if (context->device && !context->isInDeviceCall) {
    context->fail(NN_INVALID_ARGUMENT,
                  "error: the program was compiled for the CPU, but the "
                  "context has a CUDA device");
    return nullptr;
  }
  return context->checkAllocation(context->memory.beginCall(bytes), bytes);
}

void *nnRtAllocate(NnContext *context, int64_t bytes) {
  void *data = context->memory.acquire(
      bytes, CallMemory::Use::Temporary,
      context->allocator ? context->allocator->lend(bytes) : Buffer());
  return context->checkAllocation(data, bytes);
}

void nnRtRelease(NnContext *context, void *temporary) {
  if (!context->memory.release(temporary) && context->allocator)
    context->allocator->release(temporary);
}

void *nnRtPlaceResult(NnContext *context, NnTensor *result, int64_t bytes) {
  if (!result->data || bytes < 0) {
    void *data = context->allocator && bytes >= 0
                     ? context->allocator->allocate(*result, bytes)
                     : context->memory.acquire(bytes, CallMemory::Use::Result);
    if (data)
      result->data = data;
    return context->checkAllocation(data, bytes);
  }
  if (bytes <= result->capacity)
    return result->data;
  context->fail(NN_RESULT_TOO_LARGE, "error: a result needs " +
                                         std::to_string(bytes) +
                                         " bytes, but its buffer holds " +
                                         std::to_string(result->capacity));
  return nullptr;
}

static bool isCheckDue(const NnContext &context) {
  return context.interruption &&
         context.interruption->isDue.load(std::memory_order_relaxed);
}

namespace {
/// Lets a long kernel stop between two of its tasks.
struct InterruptibleLoop {
  static void run(const void *opaque, int64_t index) {
    const auto &loop = *static_cast<const InterruptibleLoop *>(opaque);
    if (loop.context->status.load(std::memory_order_relaxed) == NN_INTERRUPTED)
      return;
    loop.task(loop.captures, index);
    if (isCheckDue(*loop.context) && std::this_thread::get_id() == loop.caller)
      nnRtCheckInterruption(loop.context);
  }

  NnContext *context;
  NnTask task;
  const void *captures;
  std::thread::id caller = std::this_thread::get_id();
};

/// Each thread has its own rounding and its own treatment of subnormals. A
/// result must not depend on which thread took a task, so all use the caller's.
struct LoopInCallersMode {
  static void run(const void *opaque, int64_t index) {
    const auto &loop = *static_cast<const LoopInCallersMode *>(opaque);
    femode_t own;
    fegetmode(&own);
    fesetmode(&loop.mode);
    loop.task(loop.captures, index);
    fesetmode(&own);
  }

  NnTask task;
  const void *captures;
  femode_t mode{};
};
} // namespace

static void runOnThreads(NnContext *context, NnTask task, const void *captures,
                         int64_t count) {
  LoopInCallersMode loop{task, captures};
  fegetmode(&loop.mode);
  context->isInParallelLoop = true;
  if (context->hostParallelFor)
    context->hostParallelFor(context->hostData, LoopInCallersMode::run, &loop,
                             count);
  else
    context->threads.parallelFor(LoopInCallersMode::run, &loop, count);
  context->isInParallelLoop = false;
}

NnStatus nnRtParallelFor(NnContext *context, NnTask task, const void *captures,
                         int64_t count) {
  // A loop inside a task stays on that task's thread: the others are busy.
  if (count <= 1 || context->isInParallelLoop) {
    for (int64_t index = 0; index < count; ++index)
      task(captures, index);
    if (context->isInParallelLoop)
      return context->status;
  } else if (context->interruption) {
    InterruptibleLoop loop{context, task, captures};
    runOnThreads(context, InterruptibleLoop::run, &loop, count);
  } else {
    runOnThreads(context, task, captures, count);
  }
  return isCheckDue(*context) ? nnRtCheckInterruption(context)
                              : context->status.load();
}

const void *nnRtGetAlarm(NnContext *context) {
  static const std::atomic<bool> silent = false;
  static_assert(sizeof(silent) == 1);
  return context->interruption ? &context->interruption->isDue : &silent;
}

NnStatus nnRtCheckInterruption(NnContext *context) {
  if (context->status == NN_OK && context->interruption &&
      context->interruption->shouldStop())
    context->fail(NN_INTERRUPTED, "error: the call was interrupted");
  return context->status;
}

void nnRtFail(NnContext *context, const char *location, const char *message,
              const int64_t *values) {
  // A kernel may report every element of a bad tensor.
  if (context->status == NN_OK)
    context->fail(NN_CHECK_FAILED, std::string(location) + ": error: " +
                                       substitute(message, values));
}

NnStatus nnRtStatus(NnContext *context) { return context->status; }

void mlir::nn::setFailure(NnContext *context, NnStatus status,
                          std::string error) {
  context->fail(status, std::move(error));
}

void mlir::nn::setInterruption(NnContext *context, Interruption *interruption) {
  context->interruption = interruption;
}

void mlir::nn::setCallAllocator(NnContext *context, CallAllocator *allocator) {
  context->allocator = allocator;
}
