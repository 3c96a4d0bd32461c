//===- Device.h - A context's CUDA device -----------------------*- C++ -*-===//

#ifndef NN_RUNTIME_CUDA_DEVICE_H
#define NN_RUNTIME_CUDA_DEVICE_H

#include "nn/Runtime/Abi.h"
#include "nn/Runtime/Buffer.h"
#include "nn/Runtime/Cuda/Context.h"
#include "nn/Runtime/Cuda/Driver.h"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace mlir::nn::cuda {

/// Internal: gives a new context the device `ordinal` of `driver`, which must
/// outlive it.
NnStatus useDevice(NnContext *context, const Driver &driver, int ordinal);

/// Internal: lets a context outlive the programs that it runs. What later calls
/// load belongs to `program`, until that is forgotten.
void beginProgram(NnContext *context, const void *program);
NnStatus forgetProgram(NnContext *context, const void *program);

inline CUdeviceptr toAddress(const void *data) {
  return reinterpret_cast<CUdeviceptr>(data);
}

/// Device memory that a piece of work touches.
struct Use {
  const void *data;
  int64_t bytes;
  bool isWritten;
};

class Dependencies;

/// Internal: the stream that a context queues its work on, and the memory that
/// the work uses. During a call, the device's CUDA context is current.
///
/// A call may be captured and replayed, without its host code. So it may queue
/// work only through `queue`, and must not wait for it.
class Device {
public:
  Device(NnContext *context, const Driver &driver);
  Device(const Device &) = delete;
  Device &operator=(const Device &) = delete;
  ~Device();

  /// Returns the device of a context that has one.
  static Device &of(NnContext *context);

  /// Makes the device's CUDA context the thread's own while it lives.
  class Scope {
  public:
    explicit Scope(Device &device);
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope();

  private:
    Device &device;
    bool isPushed;
  };

  bool open(int ordinal);

  const Driver &getDriver() const { return driver; }
  CUstream getStream() const {
    return dependencies ? ownStream : givenStream.value_or(ownStream);
  }
  std::string getName();
  int getComputeCapability() const { return computeCapability; }
  bool isSimulated() const { return driver.isSimulated; }

  void setStream(CUstream stream) { givenStream = stream; }
  void setAllocator(NnCudaAllocator given) { allocator = given; }
  bool waitsForCalls() const { return !givenStream; }

  /// Starts a call. The application may be capturing it in a graph of its own.
  void beginCall();
  bool isCapturedByApplication() const { return isInForeignCapture; }
  bool isCapturing() const { return dependencies || isInForeignCapture; }

  /// Has `submit` put work on the stream, unless the call has failed. In a
  /// graph, the work follows only what conflicts with `uses`.
  template <typename Submit>
  void queue(std::span<const Use> uses, Submit submit) {
    if (!beginStep(uses))
      return;
    submit();
    endStep();
  }
  /// Counts what this call has queued.
  int64_t getStepCount() const { return stepCount; }

  /// Fails the call with the text "error: `message`", unless it already has.
  void fail(NnStatus status, std::string_view message);
  bool hasFailed() const;
  /// Returns whether `result` is success, and fails the call if not. `action`
  /// completes "cannot ...".
  bool check(CUresult result, std::string_view action);

  /// Returns a null buffer if there is too little memory. A buffer's memory
  /// outlasts it until the next `synchronize`, as queued work may still use it.
  Buffer allocate(int64_t bytes);
  /// Returns scratch memory for the work that is queued next, or null after
  /// failing the call. Successive requests overlap as little as they can.
  void *getWorkspace(int64_t bytes);
  /// Counts the buffers that have ended.
  uint64_t getMemoryEpoch() const { return memoryEpoch; }

  bool hasMemoryToFree() const { return !retired.empty(); }

  /// These three wait for the stream, and return false after a failure.
  bool synchronize();
  bool upload(void *destination, const void *source, int64_t bytes);
  bool download(void *destination, const void *source, int64_t bytes);

  /// Between these two, queued work is recorded instead of run. The graph is
  /// null if the call has failed.
  bool beginCapture();
  CUgraphExec endCapture();

  /// Returns this device's one `State`, which is constructed from the device on
  /// first use, and destroyed while the stream still exists.
  template <typename State>
  State &getState() {
    return getStateOf<State>(nullptr);
  }
  /// The same for the current program.
  template <typename State>
  State &getProgramState() {
    return getStateOf<State>(program);
  }
  void setProgram(const void *current) { program = current; }
  void forget(const void *ended) { states.erase(ended); }

private:
  template <typename State>
  State &getStateOf(const void *owner) {
    static char key;
    std::shared_ptr<void> &state = states[owner][&key];
    if (!state)
      state = std::make_shared<State>(*this);
    return *static_cast<State *>(state.get());
  }

  bool beginStep(std::span<const Use> uses);
  void endStep();
  Buffer takeMemory(int64_t bytes);

  NnContext *context;
  const Driver &driver;
  int computeCapability = 0;
  CUdevice handle = 0;
  CUcontext primary = nullptr;
  /// Graphs are always captured on this one: the default stream cannot be.
  CUstream ownStream = nullptr;
  std::optional<CUstream> givenStream;
  std::optional<NnCudaAllocator> allocator;
  /// Set while a graph is captured.
  std::unique_ptr<Dependencies> dependencies;
  bool isInForeignCapture = false, hasForeignGraph = false;
  int64_t stepCount = 0;

  /// Memory that queued work may still use, or else a graph of the
  /// application's.
  std::vector<Buffer> retired, pinned;
  uint64_t memoryEpoch = 0;
  Buffer workspace;
  int64_t workspaceOffset = 0;

  const void *program = nullptr;
  std::map<const void *, std::map<const void *, std::shared_ptr<void>>> states;
};

} // namespace mlir::nn::cuda

#endif // NN_RUNTIME_CUDA_DEVICE_H
