//===- Profile.cpp - Where a program's time goes on the CPU ---------------===//

#include "nn/Execution/Run/Profile.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "nn/Codegen/CPU/Profiling.h"
#include "nn/Dialect/NN/IR/Provenance.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::nn;

SourceOps::SourceOps(ModuleOp module) {
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    // The body of a linalg op is part of that op.
    Operation *whole = op->getParentOfType<linalg::LinalgOp>();
    if (!whole)
      whole = op;
    // One line of Python gives many ops, so a place alone does not tell which.
    op->setLoc(namedLocation(op));
    auto place = whole->getLoc()->findInstanceOf<FileLineColLoc>();
    if (place)
      ops.try_emplace(op->getLoc(),
                      SourceOp{whole->getName().getStringRef().str(),
                               place.getFilename().str(), place.getLine(),
                               place.getColumn()});
  });
}

void SourceOps::collect(Location location, std::vector<SourceOp> &found) const {
  location->walk([&](Location part) {
    if (auto inlined = dyn_cast<CallSiteLoc>(part)) {
      collect(inlined.getCallee(), found);
      return WalkResult::skip();
    }
    auto op = ops.find(part);
    if (op != ops.end() && !llvm::is_contained(found, op->second))
      found.push_back(op->second);
    return WalkResult::advance();
  });
}

std::vector<KernelSite> SourceOps::takeSites(ModuleOp lowered) const {
  std::vector<KernelSite> sites;
  auto noted = cast<ArrayAttr>(lowered->removeAttr(profiling::kSites));
  for (ArrayAttr site : noted.getAsRange<ArrayAttr>()) {
    sites.push_back(
        {cast<StringAttr>(site[0]).str(), cast<StringAttr>(site[1]).str(), {}});
    collect(cast<LocationAttr>(site[2]), sites.back().sources);
  }
  return sites;
}

/// Null while a call goes unrecorded, as a warm-up does.
static thread_local Profile *recording = nullptr;

namespace {
/// The kernels that one trip of a loop over blocks has run, on any thread.
struct Trip {
  using Clock = std::chrono::steady_clock;
  SmallVector<std::pair<size_t, Profile::Totals>> launches;
  Clock::time_point begin;
};
} // namespace
static thread_local Trip *trip = nullptr;

void Profile::Totals::add(const Totals &other) {
  launches += other.launches;
  seconds += other.seconds;
  operations += other.operations;
  bytes += other.bytes;
}

Profile::Profile(ArrayRef<KernelSite> sites, bool keepsSlices)
    : sites(sites), keepsSlices(keepsSlices), totals(sites.size()) {
  shares[std::this_thread::get_id()] = {Slice::Kind::Tasks, 0, 0, 0};
}

llvm::Error Profile::record(function_ref<llvm::Error()> call) {
  llvm::SaveAndRestore scope(recording, this);
  isInKernel = false;
  bool isTraced = isTracing();
  double begin = now();
  llvm::Error error = call();
  double end = now();
  ++calls.launches;
  calls.seconds += end - begin;
  if (isTraced)
    slices.push_back({Slice::Kind::Call, 0, begin, end});
  return error;
}

void Profile::beginKernel(int64_t site, int64_t operations, int64_t bytes) {
  Totals work{1, 0, static_cast<double>(operations),
              static_cast<double>(bytes)};
  if (trip) {
    trip->launches.emplace_back(site, work);
    trip->begin = Clock::now();
    return;
  }
  if (!recording)
    return;
  recording->launch = work;
  if (recording->observer)
    recording->observer(site, nullptr);
  recording->isInKernel = true;
  recording->running.site = site;
  recording->running.begin = recording->now();
}

void Profile::endKernel() {
  if (trip) {
    trip->launches.back().second.seconds =
        std::chrono::duration<double>(Clock::now() - trip->begin).count();
    return;
  }
  if (!recording)
    return;
  recording->isInKernel = false;
  recording->running.end = recording->now();
  recording->launch.seconds = recording->running.end - recording->running.begin;
  recording->report(recording->running, recording->launch);
}

void Profile::report(const Slice &kernel, const Totals &work) {
  totals[kernel.site].add(work);
  if (observer)
    observer(kernel.site, &work);
  if (isTracing())
    slices.push_back(kernel);
}

/// The trips run their kernels side by side. Each kernel is reported as one
/// launch, which takes its share of the loop's time.
NnStatus Profile::runTrips(NnContext *context, NnTask task,
                           const void *captures, int64_t count) {
  struct Loop {
    NnTask task;
    const void *captures;
    std::mutex mutex;
    std::map<size_t, Totals> sites;
    double busy = 0;
  } loop{task, captures, {}, {}};
  auto runTrip = [](const void *opaque, int64_t index) {
    Loop &loop = *static_cast<Loop *>(const_cast<void *>(opaque));
    Trip own;
    llvm::SaveAndRestore scope(trip, &own);
    loop.task(loop.captures, index);
    std::scoped_lock lock(loop.mutex);
    for (const auto &[site, work] : own.launches) {
      loop.sites[site].add(work);
      loop.busy += work.seconds;
    }
  };
  double begin = now();
  NnStatus status = runTasks(context, runTrip, &loop, count);
  double scale = loop.busy > 0 ? (now() - begin) / loop.busy : 0;
  if (!loop.sites.empty())
    running.site = loop.sites.begin()->first;
  keepShares();
  for (auto &[site, work] : loop.sites) {
    work.launches = 1;
    work.seconds *= scale;
    if (observer)
      observer(site, nullptr);
    report({Slice::Kind::Kernel, 0, begin, begin + work.seconds, site}, work);
    begin += work.seconds;
  }
  return status;
}

void Profile::addTask(double begin, double end) {
  std::scoped_lock lock(tasksMutex);
  Slice first{Slice::Kind::Tasks, static_cast<unsigned>(shares.size()), 0, 0};
  Slice &share =
      shares.try_emplace(std::this_thread::get_id(), first).first->second;
  if (share.tasks++ == 0)
    share.begin = begin;
  share.end = end;
}

NnStatus Profile::runTasks(NnContext *context, NnTask task,
                           const void *captures, int64_t count) {
  if (!isTracing())
    return nnRtParallelFor(context, task, captures, count);
  struct Loop {
    Profile &profile;
    NnTask task;
    const void *captures;
  } loop{*this, task, captures};
  auto runTimed = [](const void *opaque, int64_t index) {
    const Loop &loop = *static_cast<const Loop *>(opaque);
    double begin = loop.profile.now();
    loop.task(loop.captures, index);
    loop.profile.addTask(begin, loop.profile.now());
  };
  return nnRtParallelFor(context, runTimed, &loop, count);
}

void Profile::keepShares() {
  for (Slice &share : llvm::make_second_range(shares)) {
    share.site = running.site;
    if (share.tasks != 0)
      slices.push_back(share);
    share.tasks = 0;
  }
}

NnStatus Profile::parallelFor(NnContext *context, NnTask task,
                              const void *captures, int64_t count) {
  if (trip || !recording)
    return nnRtParallelFor(context, task, captures, count);
  if (!recording->isInKernel)
    return recording->runTrips(context, task, captures, count);
  NnStatus status = recording->runTasks(context, task, captures, count);
  recording->keepShares();
  return status;
}

llvm::StringMap<void *> Profile::getHooks() {
  return {{profiling::kBeginKernel, reinterpret_cast<void *>(beginKernel)},
          {profiling::kEndKernel, reinterpret_cast<void *>(endKernel)},
          {"nnRtParallelFor", reinterpret_cast<void *>(parallelFor)}};
}
