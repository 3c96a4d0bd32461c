//===- DeferredChecks.cpp - Checks that the device makes ------------------===//

#include "DeferredChecks.h"

#include "ContextState.h"
#include "WithDevice.h"
#include "nn/Runtime/Cuda/Abi.h"

#include <algorithm>
#include <utility>

using namespace mlir::nn;
using namespace mlir::nn::cuda;

static constexpr int64_t wordBytes = sizeof(int64_t);
static constexpr int64_t minimumLogBytes = 4096;

void DeferredChecks::add(NnContext *context, const char *location,
                         const char *message, const void *record,
                         int64_t count) {
  int64_t begin = pending.empty() ? 0 : pending.back().end;
  int64_t end = begin + count;
  if (end * wordBytes > log.size()) {
    int64_t bytes = std::max(2 * end * wordBytes, minimumLogBytes);
    Buffer larger = device.allocate(bytes);
    context->checkAllocation(larger.data(), bytes);
    nnRtCudaCopy(context, larger.data(), log.data(), begin * wordBytes);
    if (device.hasFailed())
      return;
    log = std::move(larger);
  }
  nnRtCudaCopy(context, log.data() + begin * wordBytes, record,
               count * wordBytes);
  if (!device.hasFailed())
    pending.push_back({location, message, begin, end});
}

/// Returns whether a check failed.
static bool report(NnContext *context,
                   const std::vector<DeferredChecks::Check> &checks,
                   const int64_t *records) {
  auto failed = std::ranges::find_if(
      checks, [&](const auto &check) { return !records[check.begin]; });
  if (failed == checks.end())
    return false;
  context->clearFailure();
  nnRtFail(context, failed->location, failed->message,
           records + failed->begin + 1);
  return true;
}

void DeferredChecks::await(NnContext *context) {
  ++waitCount;
  int64_t count = pending.empty() ? 0 : pending.back().end;
  records.resize(count);
  if (device.download(records.data(), log.data(), count * wordBytes))
    report(context, pending, records.data());
  pending.clear();
  awaitPosted(context);
}

DeferredChecks::~DeferredChecks() {
  for (Mailbox &mailbox : mailboxes)
    if (mailbox.arrival)
      device.check(device.getDriver().cuEventDestroy(mailbox.arrival),
                   "destroy an event");
}

void DeferredChecks::send(Mailbox &mailbox) {
  constexpr std::string_view action = "read the device's checks";
  const Driver &driver = device.getDriver();
  // A copy to memory that is not page-locked would wait.
  if (mailbox.records.size() < log.size()) {
    void *data = nullptr;
    if (!device.check(driver.cuMemAllocHost(&data, log.size()), action))
      return;
    mailbox.records = {data, log.size(), [&driver](std::byte *block) {
                         driver.cuMemFreeHost(block);
                       }};
  }
  if (!mailbox.arrival &&
      !device.check(
          driver.cuEventCreate(&mailbox.arrival, CU_EVENT_DISABLE_TIMING),
          action))
    return;
  if (device.check(driver.cuMemcpyDtoHAsync(
                       mailbox.records.data(), toAddress(log.data()),
                       pending.back().end * wordBytes, device.getStream()),
                   action) &&
      device.check(driver.cuEventRecord(mailbox.arrival, device.getStream()),
                   action))
    mailbox.checks = pending;
}

/// Returns whether a check failed.
bool DeferredChecks::receive(NnContext *context, Mailbox &mailbox) {
  std::vector<Check> checks = std::exchange(mailbox.checks, {});
  if (!settledFailure.empty()) {
    context->clearFailure();
    context->fail(NN_CHECK_FAILED, std::exchange(settledFailure, {}));
    return true;
  }
  return !checks.empty() &&
         device.check(device.getDriver().cuEventSynchronize(mailbox.arrival),
                      "read the device's checks") &&
         report(context, checks,
                reinterpret_cast<int64_t *>(mailbox.records.data()));
}

void DeferredChecks::post(NnContext *context) {
  Mailbox &earlier = mailboxes[latest];
  latest = 1 - latest;
  if (!pending.empty())
    send(mailboxes[latest]);
  pending.clear();
  // This call may have been given what the failed one made.
  if (receive(context, earlier)) {
    mailboxes[latest].checks.clear();
    device.synchronize();
  }
}

void DeferredChecks::awaitPosted(NnContext *context) {
  receive(context, mailboxes[latest]);
}

void DeferredChecks::refuseAny() {
  if (!pending.empty() && !device.hasFailed())
    device.fail(NN_INVALID_ARGUMENT,
                "the op at " + std::string(pending.front().location) +
                    " checks its data, which a CUDA graph of the application's "
                    "could not report; call the function outside the capture");
  pending.clear();
}

void DeferredChecks::settle(NnContext *context) {
  if (!receive(context, mailboxes[latest]))
    return;
  settledFailure = context->error;
  context->clearFailure();
}

NnStatus nnCudaAwaitChecks(NnContext *context) {
  return withDevice(context, [&](Device &device) {
    device.getState<DeferredChecks>().awaitPosted(context);
  });
}

void nnRtCudaDeferCheck(NnContext *context, const char *location,
                        const char *message, const void *record,
                        int64_t count) {
  Device::of(context).getState<DeferredChecks>().add(context, location, message,
                                                     record, count);
}

NnStatus nnRtCudaAwaitChecks(NnContext *context) {
  Device::of(context).getState<DeferredChecks>().await(context);
  return context->status;
}

NnStatus nnRtCudaLoad(NnContext *context, void *value, const void *source,
                      int64_t bytes) {
  if (nnRtCudaAwaitChecks(context) == NN_OK)
    Device::of(context).download(value, source, bytes);
  return context->status;
}
