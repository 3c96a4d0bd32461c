//===- ThreadPool.cpp - The threads that run kernels ----------------------===//

#include "nn/Runtime/ThreadPool.h"

#include "Processors.h"
#include "nn/Runtime/Context.h"

#include <algorithm>
#include <chrono>
#include <thread>

using namespace mlir::nn;

static constexpr uint32_t kOpen = 1;
static constexpr uint32_t kWorker = 2;

/// Spins briefly, then offers the processor to other threads between looks.
/// Returns whether `isDone` came true within about a millisecond.
template <typename Test>
static bool poll(Test isDone) {
  for (int spin = 0; spin < 256; ++spin) {
    if (isDone())
      return true;
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
  using Clock = std::chrono::steady_clock;
  auto deadline = Clock::now() + std::chrono::milliseconds(1);
  while (!isDone()) {
    if (Clock::now() > deadline)
      return false;
    std::this_thread::yield();
  }
  return true;
}

void ThreadPool::setThreadCount(int count) {
  count = std::min(count < 1 ? getDefaultThreadCount() : count, NN_MAX_THREADS);
  if (count != threadCount)
    stop();
  threadCount = count;
}

void ThreadPool::start() {
  shares = std::vector<Share>(threadCount);
  auto run = [](void *opaque) -> void * {
    auto *pool = static_cast<ThreadPool *>(opaque);
    pool->serve(++pool->started);
    return nullptr;
  };
  // If the system refuses a thread, the others take its share.
  pthread_t worker;
  while (workers.size() + 1 < shares.size() &&
         pthread_create(&worker, nullptr, run, this) == 0)
    workers.push_back(worker);
}

void ThreadPool::stop() {
  isStopping = true;
  ++round;
  round.notify_all();
  for (pthread_t worker : workers)
    pthread_join(worker, nullptr);
  workers.clear();
  shares.clear();
  started = 0;
  isStopping = false;
}

void ThreadPool::serve(size_t own) {
  for (uint32_t seen = round; !isStopping; seen = round) {
    uint32_t state = gate;
    while ((state & kOpen) &&
           !gate.compare_exchange_weak(state, state + kWorker))
      ;
    if (state & kOpen) {
      drain(own);
      if (gate.fetch_sub(kWorker) == kWorker)
        gate.notify_one();
    }
    if (!poll([&] { return round != seen; }))
      round.wait(seen);
  }
}

void ThreadPool::drain(size_t own) {
  for (size_t step = 0; step < shares.size(); ++step) {
    Share &share = shares[(own + step) % shares.size()];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      int64_t index = share.next.fetch_add(1, std::memory_order_relaxed);
      if (index < share.end)
        task(captures, index);
    }
  }
}

void ThreadPool::parallelFor(NnTask loopTask, const void *loopCaptures,
                             int64_t count) {
  if (threadCount == 1) {
    for (int64_t index = 0; index < count; ++index)
      loopTask(loopCaptures, index);
    return;
  }
  if (shares.empty())
    start();
  task = loopTask;
  captures = loopCaptures;
  int64_t begin = 0;
  for (int thread = 0; thread < threadCount; ++thread) {
    shares[thread].next.store(begin, std::memory_order_relaxed);
    begin += count / threadCount + (thread < count % threadCount);
    shares[thread].end = begin;
  }
  gate = kOpen;
  ++round;
  round.notify_all();
  drain(0);

  gate -= kOpen;
  if (poll([&] { return gate == 0; }))
    return;
  while (uint32_t state = gate)
    gate.wait(state);
}
