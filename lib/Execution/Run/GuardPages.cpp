//===- GuardPages.cpp - Catches accesses outside a buffer -----------------===//

#include "nn/Execution/Run/GuardPages.h"

#include "nn/Runtime/Buffer.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/raw_ostream.h"

#include <sys/mman.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <string>

using namespace mlir::nn;

/// Wide enough to catch a wrong row, and not only a wrong element. It costs
/// only addresses.
static constexpr int64_t guardBytes = int64_t{1} << 20;
/// How many freed buffers keep their addresses from being used again.
static constexpr size_t quarantineLength = 256;

namespace {
struct Mapping {
  std::string describeAccess(const std::byte *address) const;

  int64_t mappedBytes;
  std::byte *data;
  int64_t bytes;
  std::string description = "a temporary or a result of dynamic shape";
  bool isFreed = false;
};

class GuardedHeap {
public:
  Buffer allocate(int64_t bytes);
  void free(std::byte *start);
  /// The mapping whose buffer or guards hold `address`, or null.
  Mapping *find(const void *address);

  /// Held by the callers of `find`.
  std::recursive_mutex mutex;
  GuardedEdge edge = GuardedEdge::End;
  struct sigaction previousAction = {};

private:
  std::map<std::byte *, Mapping, std::less<>> mappings;
  std::deque<std::byte *> quarantine;
};
} // namespace

static GuardedHeap &getHeap() {
  static GuardedHeap heap;
  return heap;
}

static void *reserve(void *at, int64_t bytes) {
  return mmap(at, bytes, PROT_NONE,
              MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
}

Buffer GuardedHeap::allocate(int64_t bytes) {
  auto usable = static_cast<int64_t>(
      llvm::alignTo(bytes, llvm::sys::Process::getPageSizeEstimate()));
  int64_t mappedBytes = usable + 2 * guardBytes;
  void *memory = reserve(nullptr, mappedBytes);
  if (memory == MAP_FAILED)
    return {};
  auto *start = static_cast<std::byte *>(memory);
  std::byte *pages = start + guardBytes;
  if (mprotect(pages, usable, PROT_READ | PROT_WRITE) != 0) {
    munmap(memory, mappedBytes);
    return {};
  }
  // All ones is a NaN in every float type.
  std::memset(pages, 0xff, usable);
  std::byte *data = edge == GuardedEdge::End ? pages + usable - bytes : pages;
  std::scoped_lock lock(mutex);
  mappings.emplace(start, Mapping{mappedBytes, data, bytes});
  return {data, bytes, [this, start](std::byte *) { free(start); }};
}

void GuardedHeap::free(std::byte *start) {
  std::scoped_lock lock(mutex);
  Mapping &mapping = mappings.at(start);
  reserve(start, mapping.mappedBytes);
  mapping.isFreed = true;
  quarantine.push_back(start);
  if (quarantine.size() <= quarantineLength)
    return;
  auto oldest = mappings.extract(quarantine.front());
  munmap(oldest.key(), oldest.mapped().mappedBytes);
  quarantine.pop_front();
}

Mapping *GuardedHeap::find(const void *address) {
  const auto *byte = static_cast<const std::byte *>(address);
  auto next = mappings.upper_bound(byte);
  if (next == mappings.begin())
    return nullptr;
  auto &[start, mapping] = *std::prev(next);
  return byte < start + mapping.mappedBytes ? &mapping : nullptr;
}

std::string Mapping::describeAccess(const std::byte *address) const {
  return llvm::formatv("the compiled code accessed byte {0} of {1}, which {2}",
                       address - data, description,
                       isFreed ? "has been released"
                               : "has " + std::to_string(bytes) + " bytes");
}

/// The fault is in compiled code, which holds no lock and is in no library
/// function, so this may do more than most signal handlers.
static void onFault(int, siginfo_t *info, void *) {
  GuardedHeap &heap = getHeap();
  std::scoped_lock lock(heap.mutex);
  const Mapping *mapping = heap.find(info->si_addr);
  if (!mapping) {
    // The access runs again, and faults into that handler.
    sigaction(SIGSEGV, &heap.previousAction, nullptr);
    return;
  }
  llvm::errs() << "error: guard page: "
               << mapping->describeAccess(
                      static_cast<std::byte *>(info->si_addr))
               << "\nnote: no program should be able to do this, so it is a "
                  "fault in the compiler\n";
  std::_Exit(EXIT_FAILURE);
}

void mlir::nn::enableGuardPages(GuardedEdge edge) {
  getHeap().edge = edge;
  if (Buffer::isAllocatorReplaced())
    return;
  Buffer::replaceAllocator(
      [](int64_t bytes) { return getHeap().allocate(bytes); });
  struct sigaction action = {};
  action.sa_sigaction = onFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &getHeap().previousAction);
}

void mlir::nn::nameGuardedBuffer(const void *data,
                                 llvm::StringRef description) {
  if (!Buffer::isAllocatorReplaced())
    return;
  std::scoped_lock lock(getHeap().mutex);
  if (Mapping *mapping = getHeap().find(data))
    mapping->description = description;
}
