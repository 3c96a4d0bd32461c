//===- Simplify.cpp - Graph-level clean-up --------------------------------===//

#include "nn/Dialect/NN/Transforms/Simplify.h"

#include "DeadCarries.h"
#include "nn/Dialect/NN/Analysis/Extents.h"
#include "nn/Dialect/NN/Transforms/Branches.h"
#include "nn/Dialect/NN/Transforms/Passes.h"
#include "nn/Dialect/NN/Transforms/SafeRewriting.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

namespace mlir::nn {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "nn/Dialect/NN/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static bool containsOp(Operation *root, function_ref<bool(Operation *)> test) {
  return root
      ->walk([&](Operation *op) {
        return test(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

static bool hasDynamicOperand(Operation *op) {
  return !isa<tensor::DimOp>(op) &&
         llvm::any_of(op->getOperandTypes(), [](Type type) {
           auto tensor = dyn_cast<TensorType>(type);
           return tensor && !tensor.hasStaticShape();
         });
}

/// Whether `op` goes to a position that may only be valid if the loop runs.
static bool accessesByPosition(Operation *op) {
  if (!isa<tensor::ExtractOp, tensor::InsertOp, tensor::ExtractSliceOp,
           tensor::InsertSliceOp>(op))
    return false;
  return hasDynamicOperand(op) ||
         llvm::any_of(op->getOperandTypes(), llvm::IsaPred<IndexType>);
}

/// Waiting in `loop` for an invariant would only repeat the work done on it,
/// such as transposing a filter.
static void releaseInvariantBarriers(scf::ForOp loop) {
  auto isInvariant = [&](Value value) {
    return loop.isDefinedOutsideOfLoop(value);
  };
  for (BarrierOp barrier : loop.getOps<BarrierOp>())
    if (isInvariant(barrier.getInput()))
      barrier.getAfterMutable().assign(
          llvm::filter_to_vector(ValueRange(barrier.getAfter()), isInvariant));
}

void nn::hoistInvariants(LoopLikeOpInterface loop) {
  auto counted = dyn_cast<scf::ForOp>(*loop);
  if (counted)
    releaseInvariantBarriers(counted);
  std::optional<APInt> tripCount =
      counted ? counted.getStaticTripCount() : std::nullopt;
  bool runs = tripCount && !tripCount->isZero();
  bool mayCheck = !isMemoryEffectFree(loop);
  auto shouldMove = [&](Operation *op, Region *) {
    // Checks move first, being earlier in the body than what they guard.
    if (runs)
      return isMemoryEffectFree(op) || isa<AssertOp, CheckRangeOp>(op);
    return isPure(op) && !containsOp(op, accessesByPosition) &&
           !(mayCheck && containsOp(op, hasDynamicOperand));
  };
  SmallVector<Operation *> hoisted;
  moveLoopInvariantCode(
      loop.getLoopRegions(),
      [&](Value value, Region *) { return loop.isDefinedOutsideOfLoop(value); },
      shouldMove,
      [&](Operation *op, Region *) {
        op->moveBefore(loop);
        hoisted.push_back(op);
      });

  if (!counted)
    return;
  // Inside, a repetition fuses into its users. Outside, it and its cotangent
  // would be stored at full size.
  for (Operation *op : llvm::reverse(hoisted))
    if (isa<BroadcastOp, ExpandLikeOp, IotaOp, tensor::EmptyOp,
            tensor::SplatOp>(op) &&
        llvm::all_of(op->getUsers(), [&](Operation *user) {
          return loop->isProperAncestor(user);
        }))
      op->moveBefore(&counted.getBody()->front());
}

/// A carry keeps its shape, so asking for an extent need not keep it alive.
static LogicalResult resolveCarriedExtent(tensor::DimOp op,
                                          PatternRewriter &rewriter) {
  Value source = op.getSource();
  OpOperand *init = nullptr;
  if (auto loop = source.getDefiningOp<scf::ForOp>())
    init = loop.getTiedLoopInit(cast<OpResult>(source));
  else if (auto carry = dyn_cast<BlockArgument>(source))
    if (auto owner = dyn_cast<scf::ForOp>(carry.getOwner()->getParentOp()))
      init = owner.getTiedLoopInit(carry);
  if (!init)
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getSourceMutable().set(init->get()); });
  return success();
}

/// Upstream folds x + -0 only for a constant, which has a static shape.
static LogicalResult dropNegativeZero(arith::AddFOp op,
                                      PatternRewriter &rewriter) {
  for (OpOperand &term : op->getOpOperands()) {
    auto zeros = term.get().getDefiningOp<BroadcastOp>();
    if (zeros && matchPattern(zeros.getInput(), m_NegZeroFloat())) {
      rewriter.replaceOp(op, op->getOperand(1 - term.getOperandNumber()));
      return success();
    }
  }
  return failure();
}

/// A check has an effect, so CSE keeps a second one, and all that follows from
/// it.
static bool mergeRangeChecks(Operation *root, DominanceInfo &dominance) {
  DenseMap<std::tuple<Value, Value, Attribute>, CheckRangeOp> latest;
  bool changed = false;
  root->walk([&](CheckRangeOp check) {
    CheckRangeOp &same =
        latest[{check.getIndices(), check.getLimit(), check.getIgnoreAttr()}];
    if (!same || !dominance.properlyDominates(same.getOperation(), check,
                                              /*enclosingOpOk=*/false)) {
      same = check;
      return;
    }
    IRRewriter(check).replaceOp(check, same);
    changed = true;
  });
  return changed;
}

Simplifier::Simplifier(MLIRContext *context) {
  RewritePatternSet set(context);
  populateCanonicalizationPatterns(set);
  memref::populateResolveRankedShapedTypeResultDimsPatterns(set);
  set.add(dropNegativeZero);
  set.add(resolveCarriedExtent);
  populateBranchPatterns(set);
  patterns = FrozenRewritePatternSet(std::move(set), getUnsafeBranchPatterns());
}

void Simplifier::simplify(Operation *root) const {
  // Not reaching a fixed point only leaves the code longer.
  auto canonicalize = [&] { (void)rewriteGreedily(root, patterns); };
  forwardExtents(root);
  canonicalize();
  if (disconnectDeadCarries(root))
    canonicalize();
  root->walk([](scf::ForOp loop) { hoistInvariants(loop); });

  // A padding value has a derivative only as a value from outside the region.
  root->walk([](tensor::PadOp pad) {
    moveLoopInvariantCode(
        &pad.getRegion(),
        [](Value value, Region *region) {
          return !region->isAncestor(value.getParentRegion());
        },
        [](Operation *op, Region *) { return isPure(op); },
        [&](Operation *op, Region *) { op->moveBefore(pad); });
  });

  IRRewriter rewriter(root->getContext());
  DominanceInfo dominance;
  bool changed = false;
  eliminateCommonSubExpressions(rewriter, dominance, root, &changed);
  while (mergeRangeChecks(root, dominance)) {
    eliminateCommonSubExpressions(rewriter, dominance, root);
    changed = true;
  }
  if (changed)
    canonicalize();
}

namespace {

struct Simplify : nn::impl::SimplifyPassBase<Simplify> {
  void runOnOperation() override {
    Simplifier(&getContext()).simplify(getOperation());
  }
};

} // namespace
