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

Profile::Profile(ArrayRef<KernelSite> sites, bool keepsSlices)
    : sites(sites), keepsSlices(keepsSlices), totals(sites.size()) {
  shares[std::this_thread::get_id()] = {Slice::Kind::Tasks, 0, 0, 0};
}

llvm::Error Profile::record(function_ref<llvm::Error()> call) {
  llvm::SaveAndRestore scope(recording, this);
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
  if (!recording)
    return;
  recording->launch = {1, 0, static_cast<double>(operations),
                       static_cast<double>(bytes)};
  if (recording->observer)
    recording->observer(site, nullptr);
  recording->running.site = site;
  recording->running.begin = recording->now();
}

void Profile::endKernel() {
  if (!recording)
    return;
  Slice &kernel = recording->running;
  kernel.end = recording->now();
  Totals &launch = recording->launch, &totals = recording->totals[kernel.site];
  launch.seconds = kernel.end - kernel.begin;
  ++totals.launches;
  totals.seconds += launch.seconds;
  totals.operations += launch.operations;
  totals.bytes += launch.bytes;
  if (recording->observer)
    recording->observer(kernel.site, &launch);
  if (recording->isTracing())
    recording->slices.push_back(kernel);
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

NnStatus Profile::parallelFor(NnContext *context, NnTask task,
                              const void *captures, int64_t count) {
  if (!recording || !recording->isTracing())
    return nnRtParallelFor(context, task, captures, count);
  struct Loop {
    Profile &profile;
    NnTask task;
    const void *captures;
  } loop{*recording, task, captures};
  auto runTimed = [](const void *opaque, int64_t index) {
    const Loop &loop = *static_cast<const Loop *>(opaque);
    double begin = loop.profile.now();
    loop.task(loop.captures, index);
    loop.profile.addTask(begin, loop.profile.now());
  };
  NnStatus status = nnRtParallelFor(context, runTimed, &loop, count);
  for (Slice &share : llvm::make_second_range(recording->shares)) {
    share.site = recording->running.site;
    if (share.tasks != 0)
      recording->slices.push_back(share);
    share.tasks = 0;
  }
  return status;
}

llvm::StringMap<void *> Profile::getHooks() {
  return {{profiling::kBeginKernel, reinterpret_cast<void *>(beginKernel)},
          {profiling::kEndKernel, reinterpret_cast<void *>(endKernel)},
          {"nnRtParallelFor", reinterpret_cast<void *>(parallelFor)}};
}
