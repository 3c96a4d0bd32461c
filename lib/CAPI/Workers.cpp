//===- Workers.cpp - The threads and arenas that calls share --------------===//

#include "Workers.h"

#include "Error.h"
#include "Locks.h"
#include "nn-c/Function.h"
#include "nn/Execution/Errors.h"
#include "nn/Runtime/ThreadPool.h"

#include <pthread.h>

#include <atomic>
#include <map>
#include <utility>
#include <vector>

using namespace mlir::nn;
using namespace mlir::nn::capi;

/// The workers serve one loop at a time. Meanwhile another call's loop runs on
/// its own thread, which gives the same bits.
class mlir::nn::capi::SharedPool {
public:
  explicit SharedPool(int threads) { workers.setThreadCount(threads); }

  static void parallelFor(void *opaque, NnTask task, const void *captures,
                          int64_t count) {
    auto &pool = *static_cast<SharedPool *>(opaque);
    if (pool.isBusy.test_and_set(std::memory_order_acquire)) {
      for (int64_t index = 0; index < count; ++index)
        task(captures, index);
      return;
    }
    pool.workers.parallelFor(task, captures, count);
    pool.isBusy.clear(std::memory_order_release);
  }

private:
  ThreadPool workers;
  std::atomic_flag isBusy;
};

namespace {
/// By the count of threads that was asked for.
using Pools = std::map<int, std::shared_ptr<SharedPool>>;

/// Guarded by `Resource::Workers`, and never destroyed.
struct Shared {
  static Shared &get();

  Pools *pools = new Pools;
  std::vector<NnContext *> idleContexts;
  int threads = 0;
  NnParallelFor hostParallelFor = nullptr;
  void *hostData = nullptr;
};
} // namespace

Shared &Shared::get() {
  static Shared *shared = [] {
    // A child has none of the workers, so it can neither use nor join them.
    pthread_atfork(nullptr, nullptr, [] { get().pools = new Pools; });
    return new Shared;
  }();
  return *shared;
}

BorrowedContext::BorrowedContext(int threads, NnParallelFor parallelFor,
                                 void *userData) {
  auto turn = lock(Resource::Workers);
  Shared &shared = Shared::get();
  if (shared.idleContexts.empty()) {
    context = nnContextCreate();
    if (!context)
      return;
  } else {
    context = shared.idleContexts.back();
    shared.idleContexts.pop_back();
  }
  if (parallelFor) {
    nnContextSetParallelFor(context, parallelFor, userData);
    return;
  }
  if (shared.hostParallelFor) {
    nnContextSetParallelFor(context, shared.hostParallelFor, shared.hostData);
    return;
  }
  int count = threads ? threads : shared.threads;
  std::shared_ptr<SharedPool> &known = (*shared.pools)[count];
  if (!known)
    known = std::make_shared<SharedPool>(count);
  pool = known;
  nnContextSetParallelFor(context, SharedPool::parallelFor, pool.get());
}

BorrowedContext::~BorrowedContext() {
  auto turn = lock(Resource::Workers);
  if (context)
    Shared::get().idleContexts.push_back(context);
}

void BorrowedContext::releaseIdle() {
  auto turn = lock(Resource::Workers);
  for (NnContext *idle : std::exchange(Shared::get().idleContexts, {}))
    nnContextDestroy(idle);
}

NnError *capi::checkThreadCount(int count) {
  if (count >= 0 && count <= NN_MAX_THREADS)
    return nullptr;
  return NnError::from(NN_ERROR_OPTION,
                       makeError("a count of threads must lie in [0, {0}], "
                                 "but is {1}",
                                 NN_MAX_THREADS, count));
}

NnError *nnSetThreadCount(int count) {
  if (NnError *error = checkThreadCount(count))
    return error;
  auto turn = lock(Resource::Workers);
  Shared &shared = Shared::get();
  if (std::exchange(shared.threads, count) != count)
    shared.pools->clear();
  return nullptr;
}

void nnSetParallelFor(NnParallelFor parallelFor, void *userData) {
  auto turn = lock(Resource::Workers);
  Shared &shared = Shared::get();
  shared.hostParallelFor = parallelFor;
  shared.hostData = userData;
  shared.pools->clear();
}
