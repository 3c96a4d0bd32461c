//===- PlanMemory.cpp - Place temporaries in one arena --------------------===//

#include "Ownership.h"

#include "nn/Codegen/Memory/ForwardBuffers.h"
#include "nn/Codegen/Memory/Passes.h"
#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Dialect/NN/Transforms/Branches.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/MathExtras.h"

namespace mlir::nn {
#define GEN_PASS_DEF_PLANMEMORYPASS
#include "nn/Codegen/Memory/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static constexpr uint64_t kCacheLine = 64;
static constexpr uint64_t kGpuAlignment = 256;
/// What a GPU's arena may grow by, so that fewer temporaries share memory.
static constexpr uint64_t kSpareBytes = uint64_t(64) << 20;
/// A dynamic buffer that can never be larger takes that much of the arena.
static constexpr double kMostBoundedElements = 1 << 17;
/// Far beyond any machine, yet sums of many such sizes fit in 64 bits.
static constexpr uint64_t kMaxArenaBytes = uint64_t(1) << 56;

namespace {
struct Temporary {
  Value buffer;
  /// Positions in program order, both inclusive.
  int64_t first = 0, last = 0;
  /// What it can be released after. Null for an argument that nothing uses.
  Operation *lastUser = nullptr;
  bool isHandedOver = false;
  uint64_t bytes = 0, offset = 0;
};

class Lifetimes {
public:
  explicit Lifetimes(func::FuncOp function) {
    int64_t next = 0;
    function.walk([&](Operation *op, const WalkStage &stage) {
      if (stage.isBeforeAllRegions())
        spans[op].first = next++;
      if (stage.isAfterAllRegions())
        spans[op].second = next++;
    });
  }

  Temporary of(Value buffer) const;

private:
  DenseMap<Operation *, std::pair<int64_t, int64_t>> spans;
};
} // namespace

/// The values that may be the buffer of `use` under another name.
static SmallVector<Value> getAliases(OpOperand &use) {
  Operation *user = use.getOwner();
  if (isa<scf::YieldOp>(user))
    return {user->getParentOp()->getResult(use.getOperandNumber())};
  return llvm::filter_to_vector(
      ValueRange(user->getResults()), [](Value result) {
        return isa<MemRefType>(result.getType()) && !isOwned(result);
      });
}

Temporary Lifetimes::of(Value buffer) const {
  Temporary temporary{buffer};
  if (Operation *op = buffer.getDefiningOp()) {
    std::tie(temporary.first, temporary.last) = spans.at(op);
    temporary.lastUser = op;
  }
  SetVector<Value> aliases;
  aliases.insert(buffer);
  for (size_t next = 0; next < aliases.size(); ++next) {
    for (OpOperand &use : aliases[next].getUses()) {
      Operation *user = use.getOwner();
      if (handsOver(user)) {
        temporary.isHandedOver = true;
        continue;
      }
      aliases.insert_range(getAliases(use));
      // A use inside a later loop or branch lasts as long as that op.
      while (user->hasTrait<OpTrait::IsTerminator>() ||
             !user->getParentRegion()->isAncestor(buffer.getParentRegion()))
        user = user->getParentOp();
      if (spans.at(user).second > temporary.last) {
        temporary.last = spans.at(user).second;
        temporary.lastUser = user;
      }
    }
  }
  return temporary;
}

static Value allocateNothing(ImplicitLocOpBuilder &b, Value like) {
  auto type = cast<MemRefType>(like.getType());
  SmallVector<Value> zeros(type.getNumDynamicDims(),
                           arith::ConstantIndexOp::create(b, 0));
  return memref::AllocOp::create(b, type, zeros);
}

/// Compares two ops, the block of one of which is, or lies within, the other's.
static bool isBefore(Operation *lhs, Operation *rhs) {
  if (Operation *local = rhs->getBlock()->findAncestorOpInBlock(*lhs))
    return local->isBeforeInBlock(rhs);
  return !isBefore(rhs, lhs);
}

/// Has `branch` yield the buffers of its sides that are released after it,
/// since its other results need not be the buffers that it allocated.
static void exportReleased(scf::IfOp branch) {
  llvm::MapVector<Value, memref::DeallocOp> releases;
  for (Region *side : branch.getRegions())
    for (Operation &op : side->getOps())
      for (OpOperand &use : op.getUses())
        if (!branch->isAncestor(use.getOwner()))
          releases[use.get()] = cast<memref::DeallocOp>(use.getOwner());

  IRRewriter rewriter(branch);
  IRMapping exported = exportValues(
      rewriter, branch, llvm::to_vector(llvm::make_first_range(releases)),
      allocateNothing);
  // Two that share a result are released once, at the later of their places.
  DenseMap<Value, Operation *> latest;
  for (auto [buffer, release] : releases) {
    Value result = exported.lookup(buffer);
    release.getMemrefMutable().set(result);
    auto [entry, isNew] = latest.try_emplace(result, release);
    if (isNew)
      continue;
    Operation *rival = release;
    if (isBefore(entry->second, rival))
      std::swap(entry->second, rival);
    rival->erase();
  }
}

/// Gives each of `temporaries` back to the pool after its last use.
static void release(func::FuncOp function, ArrayRef<Temporary> temporaries) {
  OpBuilder b(function.getContext());
  for (const Temporary &temporary : temporaries) {
    Value buffer = temporary.buffer;
    if (temporary.lastUser)
      b.setInsertionPointAfter(temporary.lastUser);
    else
      b.setInsertionPointAfterValue(buffer);
    memref::DeallocOp::create(b, buffer.getLoc(), buffer);
  }
  // Not during the walk, since this may erase the op after a branch.
  SmallVector<scf::IfOp> branches;
  function.walk([&](scf::IfOp branch) { branches.push_back(branch); });
  llvm::for_each(branches, exportReleased);
}

static uint64_t bytesOf(MemRefType type) {
  uint64_t bytes = kernel::storedBytes(type.getElementType());
  for (uint64_t extent : type.getShape())
    bytes = llvm::SaturatingMultiply(bytes, extent);
  return std::min(bytes, kMaxArenaBytes);
}

static uint64_t slotBytes(MemRefType type, bool isForGpu) {
  uint64_t bytes = bytesOf(type);
  if (isForGpu)
    return llvm::alignTo(bytes, kGpuAlignment);
  bytes = llvm::alignTo(bytes, kCacheLine);
  // Tensors a multiple of a page apart compete for the same cache sets.
  return bytes != 0 && bytes % 4096 == 0 ? bytes + 5 * kCacheLine : bytes;
}

/// A bound on an extent that is built from the size of a block, or else
/// infinity.
static double boundOf(Value extent) {
  if (std::optional<int64_t> known = getConstantIntValue(extent))
    return static_cast<double>(*known);
  Operation *op = extent.getDefiningOp();
  if (isa_and_nonnull<arith::MinSIOp>(op))
    return std::min(boundOf(op->getOperand(0)), boundOf(op->getOperand(1)));
  if (isa_and_nonnull<arith::MulIOp>(op))
    if (std::optional<int64_t> factor = getConstantIntValue(op->getOperand(1));
        factor > 0)
      return boundOf(op->getOperand(0)) * static_cast<double>(*factor);
  return std::numeric_limits<double>::infinity();
}

/// A static type with room for the buffer, if one wastes little.
static MemRefType largestType(memref::AllocOp op, bool isForGpu) {
  MemRefType type = op.getType();
  if (type.hasStaticShape())
    return type;
  double elements = 1;
  for (int64_t extent : type.getShape())
    elements *= ShapedType::isStatic(extent) ? static_cast<double>(extent) : 1;
  for (Value extent : op.getDynamicSizes())
    elements *= std::max(boundOf(extent), 1.0);
  if (isForGpu || !(elements <= kMostBoundedElements))
    return {};
  return MemRefType::get(static_cast<int64_t>(elements), type.getElementType());
}

/// Gives each in turn the lowest offset that is free for its lifetime. Returns
/// the size of the arena.
static uint64_t placeInOrder(MutableArrayRef<Temporary> temporaries) {
  uint64_t total = 0;
  SmallVector<const Temporary *> byOffset;
  for (Temporary &next : temporaries) {
    for (const Temporary *placed : byOffset) {
      if (placed->last < next.first || next.last < placed->first)
        continue;
      if (next.offset + next.bytes <= placed->offset)
        break;
      next.offset = std::max(next.offset, placed->offset + placed->bytes);
    }
    next.offset = std::min(next.offset, kMaxArenaBytes);
    byOffset.insert(llvm::partition_point(byOffset,
                                          [&](const Temporary *placed) {
                                            return placed->offset <=
                                                   next.offset;
                                          }),
                    &next);
    total = std::max(total, next.offset + next.bytes);
  }
  return total;
}

/// No order leaves the fewest gaps in every program, so this tries two.
static uint64_t assignOffsets(SmallVector<Temporary> &temporaries) {
  SmallVector<Temporary> byLifetime = temporaries;
  llvm::sort(temporaries, [](const Temporary &a, const Temporary &b) {
    return std::pair(b.bytes, a.first) < std::pair(a.bytes, b.first);
  });
  llvm::sort(byLifetime, [](const Temporary &a, const Temporary &b) {
    return std::pair(b.last - b.first, a.first) <
           std::pair(a.last - a.first, b.first);
  });
  uint64_t total = placeInOrder(temporaries);
  uint64_t other = placeInOrder(byLifetime);
  if (other < total)
    temporaries = std::move(byLifetime);
  return std::min(total, other);
}

/// A kernel that reuses memory must wait for all that used it before. So this
/// lengthens the lifetimes as far as the spare bytes allow.
static uint64_t assignOffsetsWithSlack(SmallVector<Temporary> &temporaries) {
  SmallVector<Temporary> tight = temporaries;
  uint64_t least = assignOffsets(tight);
  for (int64_t slack = 4096; slack >= 16; slack /= 4) {
    SmallVector<Temporary> loose = temporaries;
    for (Temporary &temporary : loose)
      temporary.last += temporary.bytes <= kSpareBytes / 4 ? slack : 0;
    if (uint64_t total = assignOffsets(loose); total <= least + kSpareBytes) {
      temporaries = std::move(loose);
      return total;
    }
  }
  temporaries = std::move(tight);
  return least;
}

/// The call's own arena is the entry's. Other functions borrow one from the
/// pool.
static Value createArena(func::FuncOp function, int64_t bytes) {
  Block *body = &function.front();
  auto b = ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), body);
  auto type = MemRefType::get({bytes}, b.getI8Type());
  if (function.isPublic() && !function.getNoInline())
    return kernel::ArenaOp::create(b, type);
  Value arena = memref::AllocOp::create(b, type);
  b.setInsertionPoint(body->getTerminator());
  memref::DeallocOp::create(b, arena);
  return arena;
}

namespace {
struct PlanMemory : nn::impl::PlanMemoryPassBase<PlanMemory> {
  using Base::Base;

  bool isFrugalWith(Value buffer) {
    func::FuncOp entry = getOperation();
    auto type = dyn_cast<MemRefType>(buffer.getType());
    return frugalBytes > 0 && type && entry.isPublic() &&
           !entry.getNoInline() && buffer.getParentBlock() == &entry.front() &&
           (!type.hasStaticShape() ||
            std::cmp_greater_equal(bytesOf(type), frugalBytes.getValue()));
  }

  void runOnOperation() override {
    func::FuncOp entry = getOperation();
    if (!entry.isPublic() && !entry->hasAttr(kernel::kLaunchesKernels))
      return;
    Lifetimes lifetimes(entry);
    SmallVector<Temporary> planned, pooled;
    auto classify = [&](Value buffer) {
      bool isLarge = isFrugalWith(buffer);
      if (isLarge && buffer.getDefiningOp<kernel::ArgumentOp>())
        return pooled.push_back(lifetimes.of(buffer));
      if (auto result = buffer.getDefiningOp<kernel::ResultOp>();
          result && isLarge)
        result->setAttr(kPlacedLate, UnitAttr::get(&getContext()));
      if (!isOwned(buffer))
        return;
      Temporary temporary = lifetimes.of(buffer);
      auto op = buffer.getDefiningOp<memref::AllocOp>();
      if (temporary.isHandedOver)
        return;
      MemRefType type = op ? largestType(op, gpu) : MemRefType();
      if (separate || isLarge || !type)
        return pooled.push_back(temporary);
      temporary.bytes = slotBytes(type, gpu);
      planned.push_back(temporary);
    };
    entry.walk([&](Operation *op) {
      llvm::for_each(op->getResults(), classify);
      for (Region &region : op->getRegions())
        llvm::for_each(region.getArguments(), classify);
    });
    release(entry, pooled);

    auto bytes = static_cast<int64_t>(gpu ? assignOffsetsWithSlack(planned)
                                          : assignOffsets(planned));
    Value arena = createArena(entry, bytes);
    for (Temporary &temporary : planned) {
      Operation *op = temporary.buffer.getDefiningOp();
      ImplicitLocOpBuilder b(op->getLoc(), op);
      Value offset = arith::ConstantIndexOp::create(
          b, static_cast<int64_t>(temporary.offset));
      op->replaceAllUsesWith(memref::ViewOp::create(
          b, temporary.buffer.getType(), arena, offset, op->getOperands()));
      op->erase();
    }
  }
};
} // namespace
