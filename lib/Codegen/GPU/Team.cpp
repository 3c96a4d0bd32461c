//===- Team.cpp - Threads that share a sum --------------------------------===//

#include "Team.h"

#include "nn/Codegen/Schedule/Accumulators.h"
#include "nn/Dialect/Kernel/KernelOps.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::device;
using namespace mlir::nn::schedule;
using vector::CombiningKind;

/// Of shared memory, for the values that pass between two barriers.
static constexpr int64_t kMostBytesAtOnce = 8192;

static int64_t lanesOf(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 1;
}

int64_t device::threadsFor(int64_t count) {
  return static_cast<int64_t>(
      llvm::bit_ceil<uint64_t>(std::clamp<int64_t>(count, 1, kBlockThreads)));
}

Value device::combineLanes(ImplicitLocOpBuilder &b, CombiningKind kind,
                           Value value) {
  if (!isa<VectorType>(value.getType()))
    return value;
  Value total = vector::ExtractOp::create(b, value, 0);
  for (int64_t lane = 1; lane < lanesOf(value.getType()); ++lane)
    total = combine(b, kind, total, vector::ExtractOp::create(b, value, lane));
  return total;
}

Team::Team(ImplicitLocOpBuilder &b, ThreadBlock &block, int64_t size,
           int64_t spacing, bool isInLoop)
    : member(mod(floorDiv(block.thread, spacing), size)),
      number(spacing == 1 ? floorDiv(block.thread, size)
                          : mod(block.thread, spacing)),
      b(b), block(block), size(size), spacing(spacing), mayBeInUse(isInLoop) {}

Value Team::exchange(Value value, int64_t bit) {
  auto type = dyn_cast<VectorType>(value.getType());
  if (!type)
    return block.exchange(value, bit);
  SmallVector<Value> lanes;
  for (int64_t lane = 0; lane < type.getNumElements(); ++lane)
    lanes.push_back(
        block.exchange(vector::ExtractOp::create(b, value, lane), bit));
  return vector::FromElementsOp::create(b, type, lanes);
}

Access Team::share(Type type, size_t slot) {
  SmallVector<Access, 1> &own = buffers[type];
  if (slot == own.size())
    own.push_back(
        block.share(getElementTypeOrSelf(type), kBlockThreads * lanesOf(type)));
  return own[slot];
}

SmallVector<SmallVector<Value>> Team::gatherWarps(ArrayRef<Value> values) {
  int64_t step = std::max(spacing, kWarpThreads), span = spacing * size;
  SmallVector<SmallVector<Value>> gathered;
  if (span <= step) {
    for (Value value : values)
      gathered.push_back({value});
    return gathered;
  }
  Index first = floorDiv(block.thread, span) * span + mod(block.thread, step);
  while (gathered.size() < values.size()) {
    if (std::exchange(mayBeInUse, true))
      block.barrier();
    SmallVector<Access> batch;
    DenseMap<Type, size_t> slots;
    int64_t bytes = 0;
    for (Value value : values.drop_front(gathered.size())) {
      int64_t lanes = lanesOf(value.getType());
      bytes += kBlockThreads * lanes *
               kernel::storedBytes(getElementTypeOrSelf(value));
      if (bytes > kMostBytesAtOnce && !batch.empty())
        break;
      batch.push_back(share(value.getType(), slots[value.getType()]++));
      store(b, value, batch.back(), block.thread * lanes, 1);
    }
    block.barrier();
    for (const Access &shared : batch) {
      int64_t lanes = lanesOf(values[gathered.size()].getType());
      SmallVector<Value> &parts = gathered.emplace_back();
      for (int64_t offset = 0; offset < span; offset += step)
        parts.push_back(load(b, shared, (first + offset) * lanes, 1, lanes));
    }
  }
  return gathered;
}

void Team::combine(ArrayRef<CombiningKind> kinds,
                   MutableArrayRef<Value> values) {
  for (auto [kind, value] : llvm::zip_equal(kinds, values))
    for (int64_t bit = spacing; bit < std::min(spacing * size, kWarpThreads);
         bit *= 2)
      value = schedule::combine(b, kind, value, exchange(value, bit));
  for (auto [kind, value, parts] :
       llvm::zip_equal(kinds, values, gatherWarps(values))) {
    value = parts.front();
    for (Value part : llvm::drop_begin(parts))
      value = schedule::combine(b, kind, value, part);
  }
}

Value Team::scan(vector::CombiningKind kind, MutableArrayRef<Value> sums) {
  auto add = [&](Value lhs, Value rhs) {
    return schedule::combine(b, kind, lhs, rhs);
  };
  Value last = sums.back(), zero = neutral(b, kind, last.getType());
  auto startFrom = [&](Value before) {
    for (Value &sum : sums)
      sum = add(before, sum);
  };
  for (int64_t bit = spacing; bit < std::min(spacing * size, kWarpThreads);
       bit *= 2) {
    Value other = exchange(last, bit);
    startFrom((mod(floorDiv(block.thread, bit), 2) == 1).select(other, zero));
    last = add(last, other);
  }
  SmallVector<Value> parts = gatherWarps(last).front();
  Index own = floorDiv(member, std::max<int64_t>(kWarpThreads / spacing, 1));
  Value total = parts.front(), before = zero;
  for (int64_t warp = 1; warp < std::ssize(parts); ++warp) {
    before = (own == warp).select(total, before);
    total = add(total, parts[warp]);
  }
  startFrom(before);
  return total;
}
