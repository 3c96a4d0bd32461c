//===- FuseProducers.cpp - Compute values where they are used -------------===//
//
// Decides, for a whole block at once, which elementwise values are stored. A
// forward sweep prices recomputing each from stored values; a backward sweep
// then knows every kernel that needs a value before it settles that value.
//
//===----------------------------------------------------------------------===//

#include "nn/Codegen/Fusion/GenericBuilder.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Codegen/Fusion/Passes.h"
#include "nn/Dialect/NN/IR/Remarks.h"

namespace mlir::nn {
#define GEN_PASS_DEF_FUSEPRODUCERSPASS
#include "nn/Codegen/Fusion/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;

/// Scalar ops in one kernel. Beyond this it spills, and compiles slowly.
static constexpr int64_t kMaxKernelOps = 400;
/// What writing a tensor costs, in reads of it.
static constexpr size_t kReadsPerWrite = 2;
/// A value that reads more full tensors is never computed twice.
static constexpr size_t kMaxRecomputedReads = 2;

/// Returns true if the producer can be fused into this consumer without
/// recomputation or losing its schedule.
static bool canAbsorb(OpOperand &use, Block *block) {
  auto user = dyn_cast<GenericOp>(use.getOwner());
  return user && user->getBlock() == block && user.isDpsInput(&use) &&
         isOneToOne(user.getMatchingIndexingMap(&use)) && !isIrregular(user) &&
         !isContraction(user);
}

static bool mustBeStored(GenericOp op) {
  return op->getNumResults() != 1 || !isElementwise(op) ||
         !llvm::all_of(op->getUses(), [&](OpOperand &use) {
           return canAbsorb(use, op->getBlock());
         });
}

static void explainStoring(GenericOp op) {
  auto use = llvm::find_if_not(op->getUses(), [&](OpOperand &use) {
    return canAbsorb(use, op->getBlock());
  });
  if (!isElementwise(op) || use == op->use_end())
    return;
  Operation *user = use->getOwner();
  if (user->hasTrait<OpTrait::IsTerminator>())
    return;
  explain(Decision::NoFusion, op.getLoc(), "is stored, since {0} {1}",
          Origin{user->getLoc()},
          user->getBlock() != op->getBlock() ? "is in another region"
          : isa<GenericOp>(user) ? "does not read each element exactly once"
                                 : "needs it in memory");
}

static void explainPlacement(GenericOp op, ArrayRef<Operation *> kernels,
                             bool isInlined, bool paysToRecompute) {
  Location loc = op.getLoc();
  if (!isInlined && (kernels.size() == 1 || paysToRecompute))
    explain(Decision::NoFusion, loc,
            "is stored, since a kernel would grow past {0} ops", kMaxKernelOps);
  else if (!isInlined)
    explain(
        Decision::NoFusion, loc,
        "is stored, which costs less than computing it in each of {0} kernels",
        kernels.size());
  else if (kernels.size() > 1)
    explain(Decision::Fusion, loc,
            "is computed in each of {0} kernels, which moves less memory than "
            "storing it",
            kernels.size());
  // Two steps in the lowering of one op are no news.
  else if (kernels.size() == 1 && kernels.front()->getLoc() != loc)
    explain(Decision::Fusion, loc,
            "is fused into {0}, the only kernel that needs it",
            Origin{kernels.front()->getLoc()});
}

namespace {
class FusionPlan {
public:
  explicit FusionPlan(Block &block);
  void apply();

private:
  /// What it takes to compute a value from stored ones.
  struct Price {
    llvm::SmallSetVector<Value, 4> fullSizeReads;
    int64_t ops = 0;
    bool isCheap = true;
  };

  void setPrice(GenericOp op);
  void place(GenericOp op);

  SmallVector<GenericOp> ops;
  /// Only for the values that need not be stored.
  DenseMap<Operation *, Price> prices;
  /// The stored values whose kernels compute each op.
  DenseMap<Operation *, llvm::SmallSetVector<Operation *, 2>> kernelsOf;
  DenseMap<Operation *, int64_t> kernelSizes;
};

struct FuseProducers : nn::impl::FuseProducersPassBase<FuseProducers> {
  void runOnOperation() override {
    getOperation().walk([](Block *block) { FusionPlan(*block).apply(); });
    eraseDeadOps(getOperation());
  }
};
} // namespace

FusionPlan::FusionPlan(Block &block) : ops(block.getOps<GenericOp>()) {
  for (GenericOp op : ops)
    if (!mustBeStored(op))
      setPrice(op);
    else if (wantsRemarks(op.getLoc()))
      explainStoring(op);
  for (GenericOp op : llvm::reverse(ops))
    place(op);
}

void FusionPlan::setPrice(GenericOp op) {
  Price price;
  price.ops = bodySize(op);
  price.isCheap = isCheapToRecompute(op);
  for (OpOperand *input : op.getDpsInputOperands()) {
    if (!isOneToOne(op.getMatchingIndexingMap(input)))
      continue;
    auto from = prices.find(input->get().getDefiningOp());
    if (from == prices.end() ||
        !(from->second.isCheap || input->get().hasOneUse())) {
      price.fullSizeReads.insert(input->get());
      continue;
    }
    price.fullSizeReads.insert_range(from->second.fullSizeReads);
    price.ops += from->second.ops;
    price.isCheap &= from->second.isCheap;
  }
  // A contraction can store this value in place of its own result, for free.
  auto isContractionForThis = [](Value read) {
    auto producer = read.getDefiningOp<GenericOp>();
    return producer && read.hasOneUse() && isContraction(producer);
  };
  size_t reads = price.fullSizeReads.size();
  price.isCheap &= price.ops <= kMaxRecomputedOps &&
                   reads <= kMaxRecomputedReads &&
                   llvm::none_of(price.fullSizeReads, isContractionForThis);
  if (!price.isCheap)
    price.fullSizeReads.clear();
  prices[op] = std::move(price);
}

void FusionPlan::place(GenericOp op) {
  llvm::SmallSetVector<Operation *, 2> kernels;
  int64_t size = bodySize(op) + op.getNumDpsInputs();
  bool isInlined = false;
  if (auto price = prices.find(op); price != prices.end()) {
    for (Operation *user : op->getUsers())
      kernels.insert_range(kernelsOf[user]);
    // Storing costs a write, and then a read in each kernel.
    size_t reads = price->second.fullSizeReads.size();
    bool paysToRecompute =
        price->second.isCheap &&
        kernels.size() * reads <= reads + kReadsPerWrite + kernels.size();
    isInlined = (kernels.size() == 1 || paysToRecompute) &&
                llvm::all_of(kernels, [&](Operation *kernel) {
                  return kernelSizes[kernel] + size <= kMaxKernelOps;
                });
    explainPlacement(op, kernels.getArrayRef(), isInlined, paysToRecompute);
  }
  if (!isInlined) {
    kernels.clear();
    kernels.insert(op);
  }
  for (Operation *kernel : kernels)
    kernelSizes[kernel] += size;
  kernelsOf[op] = std::move(kernels);
}

void FusionPlan::apply() {
  DenseSet<Operation *> inlined;
  for (GenericOp op : ops)
    if (!kernelsOf[op].contains(op))
      inlined.insert(op);
  auto isInlined = [&](GenericOp op) { return inlined.contains(op); };
  for (GenericOp op : ops) {
    if (isInlined(op) || llvm::none_of(op.getInputs(), [&](Value input) {
          return inlined.contains(input.getDefiningOp());
        }))
      continue;
    OpBuilder b(op);
    GenericBuilder builder(b, op, isInlined);
    builder.absorb(op, builder.modelLoops());
    builder.finish();
  }
}
