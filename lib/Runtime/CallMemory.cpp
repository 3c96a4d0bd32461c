//===- CallMemory.cpp - The memory that a call borrows --------------------===//

#include "CallMemory.h"

#include <algorithm>
#include <utility>

using namespace mlir::nn;

void CallMemory::setAllocator(Allocator allocator) {
  arena = {};
  loans.clear();
  released.clear();
  inherited.clear();
  allocate = std::move(allocator);
}

void CallMemory::keep(Pool &pool, Loan &loan) {
  if (loan.isOwn && !Buffer::isAllocatorReplaced())
    pool.emplace(loan.block.size(), std::move(loan.block));
}

void CallMemory::setProgram(const void *next) {
  if (next == program)
    return;
  for (auto &[data, loan] : loans)
    keep(released, loan);
  loans.clear();
  inherited.clear();
  parked[program] = std::exchange(released, std::exchange(parked[next], {}));
  program = next;
}

void CallMemory::forget(const void *ended) {
  if (ended == program)
    setProgram(nullptr);
  parked.erase(ended);
}

void *CallMemory::beginCall(int64_t arenaBytes) {
  inherited = std::exchange(released, {});
  for (auto &[data, loan] : loans)
    keep(inherited, loan);
  loans.clear();

  if (!arena || arenaBytes < 0 || arenaBytes > arena.size()) {
    // Free first: the old and the new arena may not fit together.
    arena = {};
    arena = allocate(arenaBytes);
  }
  peakBytes = liveBytes = arena ? arenaBytes : 0;
  return arena.data();
}

Buffer CallMemory::findBlock(int64_t bytes) {
  for (Pool *pool : {&released, &inherited}) {
    auto smallest = pool->lower_bound(bytes);
    // A much larger block is better kept for the request that it was made for.
    if (smallest != pool->end() && smallest->first / 2 <= bytes)
      return std::move(pool->extract(smallest).mapped());
  }
  if (Buffer block = allocate(bytes))
    return block;
  released.clear();
  inherited.clear();
  parked.clear();
  return allocate(bytes);
}

void *CallMemory::acquire(int64_t bytes, Use use, Buffer given) {
  std::scoped_lock lock(mutex);
  bool isOwn = !given;
  Buffer block = isOwn ? findBlock(bytes) : std::move(given);
  void *data = block.data();
  if (!data)
    return nullptr;
  int64_t temporaryBytes = use == Use::Temporary ? bytes : 0;
  loans.emplace(data, Loan{std::move(block), temporaryBytes, isOwn});
  liveBytes += temporaryBytes;
  peakBytes = std::max(peakBytes, liveBytes);
  return data;
}

bool CallMemory::release(void *data) {
  std::scoped_lock lock(mutex);
  auto node = loans.extract(data);
  if (!node)
    return false;
  Loan &loan = node.mapped();
  liveBytes -= loan.temporaryBytes;
  keep(released, loan);
  return true;
}
