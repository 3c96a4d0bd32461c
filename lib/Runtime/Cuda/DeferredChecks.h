//===- DeferredChecks.h - Checks that the device makes ----------*- C++ -*-===//

#ifndef NN_LIB_RUNTIME_CUDA_DEFERREDCHECKS_H
#define NN_LIB_RUNTIME_CUDA_DEFERREDCHECKS_H

#include "nn/Runtime/Abi.h"
#include "nn/Runtime/Buffer.h"
#include "nn/Runtime/Cuda/Device.h"

#include <array>
#include <cstdint>
#include <vector>

namespace mlir::nn::cuda {

/// Collects the record of each check in a log on the device, in program order,
/// so that one copy tells the host which failed first.
class DeferredChecks {
public:
  struct Check {
    const char *location;
    const char *message;
    /// Where its record starts in the log, and where the next does.
    int64_t begin, end;
  };

  explicit DeferredChecks(Device &device) : device(device) {}
  ~DeferredChecks();

  /// Queues a copy of `record`, which has `count` integers, to the log.
  void add(NnContext *context, const char *location, const char *message,
           const void *record, int64_t count);

  /// Waits for the device and empties the log. A check that failed takes the
  /// place of any failure of the host, which came later in the program.
  void await(NnContext *context);

  /// Has the log sent to the host when the device gets that far, and reports
  /// the one that was posted before. The device has work while the host waits.
  void post(NnContext *context);
  /// Reports the log that was posted last, if that has not been done.
  void awaitPosted(NnContext *context);
  /// Fails the call if it has made a check, and forgets those.
  void refuseAny();
  /// Keeps a posted failure for later, without the program that it came from.
  void settle(NnContext *context);

  const std::vector<Check> &getPending() const { return pending; }
  /// For a replayed graph, which fills the log as its call did.
  void setPending(const std::vector<Check> &checks) { pending = checks; }

  /// Counts the calls of `await`.
  uint64_t getWaitCount() const { return waitCount; }

private:
  /// A log on its way to the host.
  struct Mailbox {
    std::vector<Check> checks;
    Buffer records;
    CUevent arrival = nullptr;
  };

  void send(Mailbox &mailbox);
  bool receive(NnContext *context, Mailbox &mailbox);

  Device &device;
  std::array<Mailbox, 2> mailboxes;
  /// Of the mailbox that was posted last.
  size_t latest = 0;
  std::string settledFailure;
  Buffer log;
  std::vector<Check> pending;
  std::vector<int64_t> records;
  uint64_t waitCount = 0;
};

} // namespace mlir::nn::cuda

#endif // NN_LIB_RUNTIME_CUDA_DEFERREDCHECKS_H
