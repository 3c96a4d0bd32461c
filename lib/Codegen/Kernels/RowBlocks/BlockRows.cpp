//===- BlockRows.cpp - Run a chain of kernels a block of rows at a time ---===//
//
// The layers of a narrow network, their tangents and their cotangents each take
// a row to a row. Run on all rows in turn, each is a pass over memory and a
// round of tasks. Run on a block of rows, the whole chain is one task, and only
// what outlives it leaves the cache.
//
//===----------------------------------------------------------------------===//

#include "RowLoop.h"

#include "KernelGroup.h"
#include "nn/Codegen/Fusion/CodeMotion.h"
#include "nn/Codegen/Fusion/GenericBuilder.h"
#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Codegen/Kernels/Passes.h"
#include "nn/Dialect/NN/IR/Remarks.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

#include <numeric>

namespace mlir::nn {
#define GEN_PASS_DEF_BLOCKROWSPASS
#include "nn/Codegen/Kernels/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;

static constexpr int64_t kKiB = 1024;
/// A dozen blocks of the widest tensor fit the second cache of any processor.
static constexpr int64_t kBlockBytes = 32 * kKiB;
/// Larger blocks take parallelism from their kernels, so there must be many.
static constexpr int64_t kMostBytesOfFew = 64 * kKiB,
                         kMostBytesOfMany = 256 * kKiB, kManyBlocks = 32;
/// Less than this is not worth tasks.
static constexpr int64_t kLeastBytes = 48 * kKiB;
/// Every block reads all of a weight, and writes a term for all of its
/// gradient. A larger one makes a product fast as it is.
static constexpr int64_t kMostSharedBytes = 128 * kKiB,
                         kMostSumBytes = 32 * kKiB;
/// A block that is cut across its memory wastes lines and crowds cache sets.
static constexpr double kLeastRunBytes = 512;
static constexpr int64_t kLeastDynamicRows = 32, kMostDynamicRows = 256;
/// The fewest kernels that must find an operand in the cache.
static constexpr int64_t kFewestLinks = 3;
/// Each product that waits for the loop's end keeps its operands in memory.
static constexpr int64_t kMostWaitingProducts = 4;
static constexpr size_t kMostAxes = 16;

namespace {
/// What decides the size of a block. A dynamic axis counts as one row.
struct Footprint {
  static Footprint of(const Cut &cut);
  Footprint joinedWith(const Footprint &other) const;
  bool isDynamic() const { return ShapedType::isDynamic(rows); }
  /// Zero if no size suits. Only a whole chain shows whether a block repays
  /// what it shares with the others.
  int64_t chooseSize(bool countsShared = false) const;

  int64_t rows = 0;
  /// The bytes of the largest tensor that is cut.
  int64_t widest = 0;
  /// What the ops read and write of tensors that are cut, and that are not.
  double own = 0, shared = 0;
  /// The least share of the rows with which a block is in long runs of memory.
  double leastShare = 0;
  bool isHopeless = false;
};

/// Gathers ops in order, until one needs more than the same rows of the others.
class Chain {
public:
  /// Returns false if the chain must end before `op`.
  bool take(Operation *op, const Cut *cut);
  /// Returns the ops that it has put in a loop.
  SmallVector<Operation *> finish();

private:
  bool isWelcome(const Cut &cut) const;
  bool fits(const Cut &cut) const;
  bool pays() const;

  RowBlocks blocks;
  Footprint footprint;
  /// For the members' results that are made block by block.
  DenseMap<Value, int64_t> axes;
  /// What exists only after the loop.
  DenseSet<Value> late;
  size_t followersOfLastMember = 0;
  int64_t waitingProducts = 0;
};
} // namespace

Footprint Footprint::of(const Cut &cut) {
  Footprint footprint;
  auto add = [&](Value tensor, int64_t axis, int64_t mostShared) {
    auto bytes = static_cast<double>(staticBytes(tensor));
    if (axis == Cut::kWhole) {
      footprint.shared += bytes;
      footprint.isHopeless |= staticBytes(tensor) > mostShared;
      return;
    }
    ArrayRef<int64_t> shape = cast<ShapedType>(tensor.getType()).getShape();
    double runs = std::accumulate(shape.begin(), shape.begin() + axis, 1.0,
                                  std::multiplies<double>());
    Footprint one;
    one.rows = shape[axis];
    one.widest = staticBytes(tensor);
    one.own = bytes;
    one.isHopeless = one.widest == kUncountedBytes;
    one.leastShare = runs > 1 ? kLeastRunBytes * runs / bytes : 0;
    footprint = footprint.joinedWith(one);
  };
  for (auto [operand, axis] : llvm::zip(cut.op->getOperands(), cut.operandAxes))
    if (!isUniform(operand))
      add(operand, axis, kMostSharedBytes);
  for (auto [result, axis] : llvm::zip(cut.op->getResults(), cut.resultAxes))
    add(result, axis, kMostSumBytes);
  footprint.isHopeless |= footprint.rows == 0;
  return footprint;
}

Footprint Footprint::joinedWith(const Footprint &other) const {
  bool isMixed = rows != 0 && isDynamic() != other.isDynamic();
  return {other.isDynamic() || isMixed ? other.rows
                                       : std::gcd(rows, other.rows),
          std::max(widest, other.widest),
          own + other.own,
          shared + other.shared,
          std::max(leastShare, other.leastShare),
          isHopeless || other.isHopeless || isMixed};
}

int64_t Footprint::chooseSize(bool countsShared) const {
  if (isHopeless)
    return 0;
  double share = std::max(leastShare, countsShared ? shared / own : 0);
  if (isDynamic()) {
    int64_t size = std::min<int64_t>(
        llvm::bit_floor<uint64_t>(kBlockBytes / widest), kMostDynamicRows);
    return size >= kLeastDynamicRows && static_cast<double>(size) >= share
               ? size
               : 0;
  }
  int64_t rowBytes = widest / rows, most = rows / kFewestBlocks;
  double exact = std::max(std::ceil(share * static_cast<double>(rows)), 1.0);
  if (exact > static_cast<double>(most))
    return 0;
  auto least = static_cast<int64_t>(exact);
  int64_t wanted = std::clamp(kBlockBytes / rowBytes, least, most);
  auto suits = [&](int64_t size) {
    return size >= least && size <= most &&
           size * rowBytes <= (rows / size >= kManyBlocks ? kMostBytesOfMany
                                                          : kMostBytesOfFew);
  };
  // Equal blocks have static shapes.
  for (int64_t step = 0; 2 * step <= wanted; ++step)
    for (int64_t size :
         {wanted - step, wanted + 2 * step, wanted + 2 * step + 1})
      if (suits(size) && rows % size == 0)
        return size;
  return suits(wanted) ? wanted : 0;
}

/// Whether `op` would run for nothing in the kernel of a reduction.
static bool isEpilogue(GenericOp op, function_ref<bool(Value)> counts) {
  return llvm::any_of(op.getInputs(), [&](Value input) {
    auto producer = input.getDefiningOp<GenericOp>();
    return producer && counts(input) &&
           producer->getBlock() == op->getBlock() &&
           canFinishWith(producer, op) &&
           llvm::none_of(producer->getUsers(), [&](Operation *user) {
             return user->getBlock() == op->getBlock() &&
                    user->isBeforeInBlock(op);
           });
  });
}

/// Whether the op gains from the loop, and takes no fusion from one outside it.
bool Chain::isWelcome(const Cut &cut) const {
  auto isInside = [&](Value value) { return axes.contains(value); };
  auto generic = dyn_cast<GenericOp>(cut.op);
  if (!generic)
    return llvm::any_of(cut.op->getOperands(), isInside) &&
           Footprint::of(cut).chooseSize() != 0;
  bool isForScatter =
      cut.op->hasOneUse() && cut.op->user_begin()->hasAttr(kFusesOperands);
  // Indices go on to a check or a sort of all their rows, which ends a chain.
  bool makesIndices = llvm::none_of(generic.getInputs(), isInside) &&
                      llvm::all_of(generic.getResults(), [](Value result) {
                        Type element = getElementTypeOrSelf(result);
                        return element.isIntOrIndex() && !element.isInteger(1);
                      });
  return !isForScatter && !makesIndices &&
         Footprint::of(cut).chooseSize() != 0 &&
         !isEpilogue(generic, [&](Value input) { return !isInside(input); });
}

bool Chain::fits(const Cut &cut) const {
  bool gathers = false;
  visitUsedValuesDefinedAbove(cut.op->getRegions(), [&](OpOperand *use) {
    gathers |= axes.contains(use->get()) || late.contains(use->get());
  });
  return !gathers &&
         footprint.joinedWith(Footprint::of(cut)).chooseSize() != 0 &&
         llvm::all_of(cut.op->getOpOperands(), [&](OpOperand &operand) {
           int64_t axis = cut.operandAxes[operand.getOperandNumber()];
           auto made = axes.find(operand.get());
           return made == axes.end() ? !late.contains(operand.get())
                                     : made->second == axis;
         });
}

bool Chain::take(Operation *op, const Cut *cut) {
  if (cut && isWelcome(*cut)) {
    if (!fits(*cut))
      return false;
    footprint = footprint.joinedWith(Footprint::of(*cut));
    for (auto [result, axis] : llvm::zip(op->getResults(), cut->resultAxes))
      if (axis == Cut::kWhole)
        late.insert(result);
      else
        axes[result] = axis;
    blocks.members.push_back(*cut);
    if (isView(op))
      blocks.followers.push_back(op);
    followersOfLastMember = blocks.followers.size();
    return true;
  }
  if (blocks.members.empty() ||
      llvm::none_of(valuesUsedBy(op), [&](Value value) {
        return axes.contains(value) || late.contains(value);
      }))
    return true;
  auto generic = dyn_cast<GenericOp>(op);
  if (!isMemoryEffectFree(op) || (generic && isContraction(generic) &&
                                  ++waitingProducts > kMostWaitingProducts))
    return false;
  late.insert_range(op->getResults());
  blocks.followers.push_back(op);
  return true;
}

bool Chain::pays() const {
  auto isInside = [&](Value value) { return axes.contains(value); };
  return (footprint.isDynamic() || footprint.widest >= kLeastBytes) &&
         llvm::count_if(blocks.members, [&](const Cut &cut) {
           auto generic = dyn_cast<GenericOp>(cut.op);
           return generic && llvm::any_of(generic.getInputs(), isInside) &&
                  !isEpilogue(generic, isInside);
         }) >= kFewestLinks;
}

SmallVector<Operation *> Chain::finish() {
  blocks.rows = footprint.rows;
  blocks.size = pays() ? footprint.chooseSize(/*countsShared=*/true) : 0;
  if (blocks.size == 0)
    return {};
  blocks.followers.truncate(followersOfLastMember);
  auto ops = llvm::map_to_vector(blocks.members,
                                 [](const Cut &cut) { return cut.op; });
  explain(
      Decision::Fusion, ops.front()->getLoc(),
      "starts a chain of {0} ops that run on {1} rows at a time, which stay "
      "in the cache",
      ops.size(), blocks.size);
  buildRowLoop(blocks);
  return ops;
}

static void blockRows(Block &block) {
  std::vector<Axis> axes = findAxes(block, kMostAxes);
  for (Axis &axis : axes) {
    Chain chain;
    auto finish = [&] {
      for (Operation *op : std::exchange(chain, {}).finish())
        for (Axis &each : axes)
          each.erase(op);
    };
    for (Operation *op : llvm::to_vector(
             llvm::make_pointer_range(block.without_terminator()))) {
      auto found = axis.find(op);
      const Cut *cut = found == axis.end() ? nullptr : &found->second;
      if (chain.take(op, cut))
        continue;
      finish();
      chain.take(op, cut);
    }
    finish();
  }
}

namespace {
struct BlockRows : nn::impl::BlockRowsPassBase<BlockRows> {
  void runOnOperation() override {
    SmallVector<Block *> blocks;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!isa<func::FuncOp, scf::ForOp, scf::IfOp, scf::WhileOp>(op))
        return WalkResult::skip();
      for (Region &region : op->getRegions())
        llvm::append_range(blocks, llvm::make_pointer_range(region));
      return WalkResult::advance();
    });
    for (Block *block : blocks)
      blockRows(*block);
    eraseDeadOps(getOperation());
  }
};
} // namespace
