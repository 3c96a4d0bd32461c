//===- Profile.h - Where a program's time goes on the CPU -------*- C++ -*-===//

#ifndef NN_EXECUTION_RUN_PROFILE_H
#define NN_EXECUTION_RUN_PROFILE_H

#include "mlir/IR/BuiltinOps.h"
#include "nn/Runtime/Abi.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace mlir::nn {

/// An op of the program as it was written.
struct SourceOp {
  bool operator==(const SourceOp &) const = default;

  std::string name, file;
  unsigned line = 0, column = 0;
};

/// A place in the compiled program that launches a kernel.
struct KernelSite {
  /// Equal kernels share a name.
  std::string kernel;
  /// Their extents, as in "32x64 over ?".
  std::string loops;
  /// The costliest first.
  std::vector<SourceOp> sources;
};

/// Remembers a program's ops, which lowering replaces, by their locations. It
/// adds each op's name to its location.
class SourceOps {
public:
  explicit SourceOps(ModuleOp module);

  /// Removes what `--nn-profile-kernels` has noted from the lowered module.
  std::vector<KernelSite> takeSites(ModuleOp lowered) const;

private:
  void collect(Location location, std::vector<SourceOp> &found) const;

  DenseMap<Location, SourceOp> ops;
};

/// Times the kernels of code that was compiled with `TargetOptions::profiles`.
class Profile {
public:
  struct Totals {
    void add(const Totals &other);

    int64_t launches = 0;
    double seconds = 0, operations = 0, bytes = 0;
  };

  /// A stretch of one thread's time, in seconds since the profile was made.
  struct Slice {
    enum class Kind : uint8_t { Call, Kernel, Tasks };
    Kind kind;
    /// The calling thread is 0.
    unsigned thread;
    double begin, end;
    size_t site = 0;
    int64_t tasks = 0;
  };

  /// A trace ends with the kernel or call that brings it to this many slices.
  static constexpr size_t maxSlices = 1'000'000;

  Profile(ArrayRef<KernelSite> sites, bool keepsSlices);

  /// Hears of a site's kernel as it begins, with null, and as it ends.
  using Observer = std::function<void(size_t site, const Totals *launch)>;
  void setObserver(Observer listener) { observer = std::move(listener); }

  /// Records `call`, which is to run the code once, on this thread.
  llvm::Error record(function_ref<llvm::Error()> call);

  ArrayRef<KernelSite> getSites() const { return sites; }
  /// One for each site.
  ArrayRef<Totals> getTotals() const { return totals; }
  /// Of the recorded calls as a whole; only the count and the time are set.
  const Totals &getCalls() const { return calls; }
  ArrayRef<Slice> getSlices() const { return slices; }

  /// The functions that profiled code must be linked with, by name. They take
  /// the place of any that the runtime has.
  static llvm::StringMap<void *> getHooks();

private:
  using Clock = std::chrono::steady_clock;

  static void beginKernel(int64_t site, int64_t operations, int64_t bytes);
  static void endKernel();
  static NnStatus parallelFor(NnContext *context, NnTask task,
                              const void *captures, int64_t count);

  double now() const {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }
  bool isTracing() const { return keepsSlices && slices.size() < maxSlices; }
  void report(const Slice &kernel, const Totals &work);
  NnStatus runTrips(NnContext *context, NnTask task, const void *captures,
                    int64_t count);
  NnStatus runTasks(NnContext *context, NnTask task, const void *captures,
                    int64_t count);
  void addTask(double begin, double end);
  void keepShares();

  ArrayRef<KernelSite> sites;
  bool keepsSlices, isInKernel = false;
  Clock::time_point start = Clock::now();
  std::vector<Totals> totals;
  Totals calls, launch;
  Observer observer;
  std::vector<Slice> slices;
  Slice running{Slice::Kind::Kernel, 0, 0, 0};

  std::mutex tasksMutex;
  /// What each thread has done of the parallel loop that is running.
  std::map<std::thread::id, Slice> shares;
};

} // namespace mlir::nn

#endif // NN_EXECUTION_RUN_PROFILE_H
