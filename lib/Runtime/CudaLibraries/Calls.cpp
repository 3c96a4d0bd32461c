//===- Calls.cpp - Queue a library call on a context's stream -------------===//

#include "nn/Runtime/CudaLibraries/Abi.h"

#include "NanTrial.h"
#include "Routines.h"
#include "Tuning.h"
#include "nn/Runtime/Cuda/Device.h"

#include <array>
#include <bit>
#include <map>
#include <string>

using namespace mlir::nn::cuda;

/// How many of a library's suggestions are timed.
static constexpr size_t maxTunedPlans = 12;

namespace {
/// A device's use of cuDNN. It is made when first needed, like all here, so a
/// repeated call neither plans nor allocates.
class CudnnSession {
public:
  explicit CudnnSession(Device &device) : device(device) {
    const LibrarySubstitutes *substitutes = device.getDriver().libraries;
    unusable =
        substitutes
            ? substitutes->loadCudnn(cudnn, device.getComputeCapability())
            : cudnn.load();
    if (!unusable)
      unusable = cudnn.check(cudnn.cudnnCreate(&handle));
  }

  ~CudnnSession() {
    if (Failure failure =
            handle ? cudnn.check(cudnn.cudnnDestroy(handle)) : Failure())
      device.fail(NN_DEVICE_ERROR, "cannot close cuDNN: " + *failure);
  }

  size_t getVersion() const { return cudnn.cudnnGetVersion(); }

  Plans plan(const Request &request, size_t limit) const {
    if (unusable)
      return {{}, *unusable};
    return request.isConvolution()
               ? planConvolution(cudnn, handle, request, limit)
               : planSpatialTransformer(cudnn, handle, request);
  }

private:
  Device &device;
  Cudnn cudnn;
  cudnnHandle_t handle = nullptr;
  Failure unusable;
};

class CublasSession {
public:
  explicit CublasSession(Device &device) : device(device) {
    const LibrarySubstitutes *substitutes = device.getDriver().libraries;
    unusable = substitutes ? substitutes->loadCublas(cublas) : cublas.load();
    if (!unusable)
      unusable = cublas.check(cublas.cublasLtCreate(&handle));
  }

  ~CublasSession() {
    if (Failure failure =
            handle ? cublas.check(cublas.cublasLtDestroy(handle)) : Failure())
      device.fail(NN_DEVICE_ERROR, "cannot close cuBLAS: " + *failure);
  }

  size_t getVersion() const { return cublas.cublasLtGetVersion(); }

  Plans plan(const Request &request, size_t limit) const {
    return unusable ? Plans{{}, *unusable}
                    : planMatmul(cublas, handle, request, limit);
  }

private:
  Device &device;
  Cublas cublas;
  cublasLtHandle_t handle = nullptr;
  Failure unusable;
};

/// Keeps the plans of one library for each distinct call.
template <typename Session>
class PlanCache {
public:
  explicit PlanCache(Device &device) : device(device), session(device) {}

  bool accepts(const Request &request) {
    return !find(request).second.found.empty();
  }

  Failure run(const Request &request) {
    auto &[key, plans] = find(request);
    if (plans.found.empty())
      return plans.refusal;
    if (plans.found.size() > 1)
      plans.found = {plans.found[findFastest(device, plans.found, request,
                                             describe(key))]};
    return queuePlan(device, plans.found.front(), request);
  }

private:
  using Key = std::vector<int64_t>;

  std::pair<const Key, Plans> &find(const Request &request) {
    auto words = std::bit_cast<
        std::array<int64_t, sizeof(NnLibraryCall) / sizeof(int64_t)>>(
        static_cast<const NnLibraryCall &>(request));
    Key key(words.begin(), words.end());
    for (int64_t operand = 0; operand < request.getOperandCount(); ++operand)
      for (int64_t extent : request.getShape(operand))
        key.push_back(extent);
    auto [entry, isNew] = known.try_emplace(std::move(key));
    if (isNew)
      entry->second = plan(request, request.tune ? maxTunedPlans : 1);
    return *entry;
  }

  /// Asks for more and more plans, until one keeps NaN.
  Plans plan(const Request &request, size_t wanted) {
    for (size_t limit = wanted;; limit *= 4) {
      Plans offered = session.plan(request, limit);
      if (offered.found.empty())
        return offered;
      Plans kept{{}, "the library's plans lose NaN"};
      for (const Plan &plan : offered.found)
        if (kept.found.size() < wanted &&
            (!plan.mayLoseNan || keepsNan(device, plan, request)))
          kept.found.push_back(plan);
      if (!kept.found.empty() || offered.found.size() < limit)
        return kept;
    }
  }

  std::string describe(const Key &key) {
    std::string text = device.getName() + ", version " +
                       std::to_string(session.getVersion()) + ':';
    for (int64_t word : key)
      text += ' ' + std::to_string(word);
    return text;
  }

  Device &device;
  Session session;
  std::map<Key, Plans> known;
};
} // namespace

/// Calls `action` with the plans of the library that `request` is for.
template <typename Action>
static auto withPlans(Device &device, const Request &request, Action action) {
  return request.isMatmul()
             ? action(device.getState<PlanCache<CublasSession>>())
             : action(device.getState<PlanCache<CudnnSession>>());
}

static bool hasEmptyOperand(const Request &request) {
  for (int64_t operand = 0; operand < request.getOperandCount(); ++operand)
    if (product(request.getShape(operand)) == 0)
      return true;
  return false;
}

int64_t nnRtCudaAcceptsCall(NnContext *context, const NnLibraryCall *call,
                            const NnTensor *operands) {
  Request request{*call, operands};
  return !hasEmptyOperand(request) &&
         withPlans(Device::of(context), request,
                   [&](auto &plans) { return plans.accepts(request); });
}

void nnRtCudaCallLibrary(NnContext *context, const char *location,
                         const NnLibraryCall *call, const NnTensor *operands) {
  Device &device = Device::of(context);
  if (device.hasFailed())
    return;
  Request request{*call, operands};
  if (Failure failure = withPlans(
          device, request, [&](auto &plans) { return plans.run(request); }))
    device.fail(NN_DEVICE_ERROR,
                "cannot run the op at " + std::string(location) + ": " +
                    *failure +
                    "; a program compiled with --cudnn=never needs no library");
}
