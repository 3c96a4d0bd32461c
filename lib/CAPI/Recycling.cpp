//===- Recycling.cpp - Memory that serves result after result -------------===//
//
// The C library gives a large block back to the system when it is freed, so a
// training step would fault in and zero each page of its results again.
//
//===----------------------------------------------------------------------===//

#include "Recycling.h"

#include "Locks.h"
#include "nn/Runtime/Buffer.h"

#include <algorithm>
#include <list>
#include <unordered_map>

using namespace mlir::nn;
using namespace mlir::nn::capi;

static constexpr int64_t kMinBytes = int64_t{64} << 10,
                         kMaxSlack = int64_t{64} << 20;

namespace {
/// Guarded by `Resource::Recycling`, and never destroyed.
struct Blocks {
  static Blocks &get() {
    static auto *blocks = new Blocks;
    return *blocks;
  }

  Buffer take(int64_t bytes, bool varies, bool isFrugal);
  void shrinkIdleTo(int64_t bytes);

  std::unordered_map<void *, Buffer> lent;
  /// The most recently used first, as those may still be in a cache.
  std::list<Buffer> idle;
  int64_t lentBytes = 0, idleBytes = 0, mostLentBytes = 0;
};
} // namespace

void Blocks::shrinkIdleTo(int64_t bytes) {
  for (; idleBytes > bytes; idle.pop_back())
    idleBytes -= idle.back().size();
}

Buffer Blocks::take(int64_t bytes, bool varies, bool isFrugal) {
  auto found = idle.end();
  int64_t slack = isFrugal ? bytes / 4 : varies ? bytes : 0;
  int64_t limit = bytes + std::min(slack, kMaxSlack);
  for (auto each = idle.begin(); each != idle.end() && limit >= bytes; ++each)
    if (each->size() >= bytes && each->size() <= limit) {
      found = each;
      limit = each->size() - 1;
    }
  if (found != idle.end()) {
    Buffer block = std::move(*found);
    idle.erase(found);
    idleBytes -= block.size();
    return block;
  }
  // Room for the next call's to be a little larger.
  if (varies)
    bytes += std::min(bytes / (isFrugal ? 32 : 8), kMaxSlack);
  // Sizes that have fallen out of use must not pile up.
  int64_t room = mostLentBytes + (isFrugal ? 0 : mostLentBytes / 2) - lentBytes;
  shrinkIdleTo(room > bytes ? room - bytes : 0);
  if (Buffer block = Buffer::allocate(bytes))
    return block;
  shrinkIdleTo(0);
  return Buffer::allocate(bytes);
}

void *capi::allocateRecyclable(int64_t bytes, bool varies, bool isFrugal) {
  if (bytes < kMinBytes || bytes > INT64_MAX - kMaxSlack)
    return nullptr;
  auto turn = lock(Resource::Recycling);
  Blocks &blocks = Blocks::get();
  Buffer block = blocks.take(bytes, varies, isFrugal);
  void *data = block.data();
  if (!data)
    return nullptr;
  blocks.lentBytes += block.size();
  blocks.mostLentBytes = std::max(blocks.mostLentBytes, blocks.lentBytes);
  blocks.lent.emplace(data, std::move(block));
  return data;
}

void capi::countForeignBytes(int64_t bytes) {
  auto turn = lock(Resource::Recycling);
  Blocks &blocks = Blocks::get();
  blocks.lentBytes += bytes;
  blocks.mostLentBytes = std::max(blocks.mostLentBytes, blocks.lentBytes);
  blocks.shrinkIdleTo(blocks.mostLentBytes - blocks.lentBytes);
}

bool capi::recycle(void *data) {
  auto turn = lock(Resource::Recycling);
  Blocks &blocks = Blocks::get();
  auto entry = blocks.lent.extract(data);
  if (!entry)
    return false;
  blocks.lentBytes -= entry.mapped().size();
  blocks.idleBytes += entry.mapped().size();
  blocks.idle.push_front(std::move(entry.mapped()));
  return true;
}

void capi::releaseRecycled() {
  auto turn = lock(Resource::Recycling);
  Blocks &blocks = Blocks::get();
  blocks.shrinkIdleTo(0);
  blocks.mostLentBytes = blocks.lentBytes;
}
