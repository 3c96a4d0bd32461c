//===- ThreadPool.h - The threads that run kernels --------------*- C++ -*-===//

#ifndef NN_RUNTIME_THREADPOOL_H
#define NN_RUNTIME_THREADPOOL_H

#include "nn/Runtime/Abi.h"

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <vector>

namespace mlir::nn {

/// Each thread takes the same share of every loop, for its cache's sake, and
/// then helps with the others'. The caller waits only for workers that have
/// joined the loop, so one that the system has set aside holds nothing up.
///
/// Workers start with the first loop that needs them, so none competes with the
/// compiler. Between loops they poll for about a millisecond, and then sleep.
class ThreadPool {
public:
  ThreadPool() { setThreadCount(0); }
  ~ThreadPool() { stop(); }

  /// A count below 1 means `getDefaultThreadCount()`.
  void setThreadCount(int count);
  int getThreadCount() const { return threadCount; }

  void parallelFor(NnTask task, const void *captures, int64_t count);

  /// Stops the workers until the next loop.
  void stop();

private:
  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  void start();
  void serve(size_t own);
  void drain(size_t own);

  int threadCount = 0;
  std::vector<pthread_t> workers;
  std::vector<Share> shares;
  std::atomic<size_t> started = 0;
  std::atomic<bool> isStopping = false;

  NnTask task = nullptr;
  const void *captures = nullptr;
  /// Changes with each loop, to wake the workers.
  alignas(64) std::atomic<uint32_t> round = 0;
  /// Whether a loop is open to workers, in bit 0; above it, those that are in.
  alignas(64) std::atomic<uint32_t> gate = 0;
};

} // namespace mlir::nn

#endif // NN_RUNTIME_THREADPOOL_H
