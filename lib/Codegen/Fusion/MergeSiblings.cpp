//===- MergeSiblings.cpp - One pass for ops that walk the same tensor -----===//

#include "nn/Codegen/Fusion/CodeMotion.h"
#include "nn/Codegen/Fusion/GenericBuilder.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Codegen/Fusion/Passes.h"
#include "nn/Dialect/NN/Analysis/Extents.h"
#include "nn/Dialect/NN/IR/Remarks.h"

#include "mlir/Dialect/Linalg/Utils/Utils.h"

namespace mlir::nn {
#define GEN_PASS_DEF_MERGESIBLINGSPASS
#include "nn/Codegen/Fusion/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;

static constexpr int64_t kMaxMergedOps = 400;
static constexpr int64_t kMaxResults = 8;
/// A reduction this short runs in order anyway, so it may join one that must.
static constexpr int64_t kShortReduction = 64;
/// Bounds the search among the readers of a much-used tensor.
static constexpr size_t kMaxCandidates = 16;
/// With this many, not even listing them is worth the time.
static constexpr unsigned kMaxReaders = 128;

static bool haveSameExtents(GenericOp first, GenericOp second) {
  SmallVector<int64_t> extents = staticExtents(first);
  auto extentOf = [](GenericOp op, unsigned loop) {
    auto [tensor, axis] = extentSource(op, loop);
    OpBuilder b(op);
    return originalExtent(b, op.getLoc(), tensor, axis);
  };
  return extents == staticExtents(second) &&
         llvm::all_of(llvm::seq<unsigned>(extents.size()), [&](unsigned loop) {
           return ShapedType::isStatic(extents[loop]) ||
                  extentOf(first, loop) == extentOf(second, loop);
         });
}

/// If `first` and `second` visit one tensor in step, at `firstMap` and
/// `secondMap`, returns the map from the loops of the first to the second's.
static AffineMap alignLoops(GenericOp first, AffineMap firstMap,
                            GenericOp second, AffineMap secondMap) {
  if (first.getNumLoops() != second.getNumLoops())
    return {};
  if (first.getNumLoops() == 0)
    return AffineMap::get(first.getContext());
  if (isOneToOne(firstMap) && isOneToOne(secondMap)) {
    AffineMap loops = inversePermutation(secondMap).compose(firstMap);
    return loops.isPermutation() ? loops : AffineMap();
  }
  // The same windows, as in a max pool and the search for its maxima.
  if (firstMap != secondMap || isPlain(firstMap) ||
      !haveSameExtents(first, second))
    return {};
  return AffineMap::getMultiDimIdentityMap(first.getNumLoops(),
                                           first.getContext());
}

static bool hasShortReduction(GenericOp op) {
  int64_t steps = 1;
  for (auto [extent, iterator] :
       llvm::zip(staticExtents(op), op.getIteratorTypesArray())) {
    if (linalg::isParallelIterator(iterator))
      continue;
    if (ShapedType::isDynamic(extent))
      return false;
    steps *= extent;
  }
  return steps <= kShortReduction;
}

/// Such an op is better left to run while the contraction's tile is at hand.
static bool followsContraction(GenericOp op) {
  return isElementwise(op) && llvm::any_of(op.getInputs(), [](Value input) {
           auto producer = input.getDefiningOp<GenericOp>();
           return producer && input.hasOneUse() && isContraction(producer);
         });
}

static bool haveCompatibleLoops(GenericOp first, GenericOp second,
                                AffineMap loops) {
  if (isElementwise(first) && isElementwise(second))
    return true;
  if (isElementwise(first) || isElementwise(second))
    return !followsContraction(first) && !followsContraction(second);
  for (auto [loop, iterator] : llvm::enumerate(second.getIteratorTypesArray()))
    if (iterator != first.getIteratorTypesArray()[loops.getDimPosition(loop)])
      return false;
  // The merged op takes the second's order of loops.
  SmallVector<unsigned> order;
  second.getReductionDims(order);
  for (unsigned &loop : order)
    loop = loops.getDimPosition(loop);
  if (!isAssociative(first) && !llvm::is_sorted(order))
    return false;
  return isAssociative(first) == isAssociative(second) ||
         hasShortReduction(first);
}

/// Whether all that `second` needs of `first` is ready at the same point.
static bool readsInStep(GenericOp first, GenericOp second, AffineMap loops) {
  return !gathersFrom(second, first) &&
         llvm::all_of(second->getOpOperands(), [&](OpOperand &operand) {
           if (operand.get().getDefiningOp() != first)
             return true;
           AffineMap written = first.getIndexingMapMatchingResult(
               cast<OpResult>(operand.get()));
           return second.isDpsInput(&operand) && isOneToOne(written) &&
                  second.getMatchingIndexingMap(&operand).compose(loops) ==
                      written;
         });
}

static bool isMergeable(GenericOp op) {
  bool isForScatter =
      op->hasOneUse() && op->user_begin()->hasAttr(kFusesOperands);
  return !isIrregular(op) && !isContraction(op) && !isForScatter &&
         !llvm::is_contained(staticExtents(op), 1);
}

static GenericOp merge(GenericOp first, AffineMap firstMap, GenericOp second,
                       AffineMap secondMap, OpOrder &order) {
  if (first->getNumResults() + second->getNumResults() > kMaxResults ||
      bodySize(first) + bodySize(second) > kMaxMergedOps)
    return {};
  AffineMap loops = alignLoops(first, firstMap, second, secondMap);
  if (!loops || !isMergeable(first) ||
      !haveCompatibleLoops(first, second, loops) ||
      !readsInStep(first, second, loops) ||
      (failed(hoistAfter(second, first, order)) &&
       failed(sinkBefore(first, second, order))))
    return {};

  explain(Decision::Fusion, second.getLoc(),
          "shares a kernel with {0}, since they walk the same tensor",
          Origin{first.getLoc()});
  // A reduction's loops say which of them are parallel, so it is the model.
  bool secondLeads = !isElementwise(second);
  OpBuilder b(second);
  GenericBuilder builder(b, secondLeads ? second : first,
                         [](GenericOp) { return false; });
  AffineMap same = builder.modelLoops();
  builder.absorb(first, secondLeads ? inversePermutation(loops) : same);
  builder.absorb(second, secondLeads ? same : loops);
  order.forget(first);
  order.forget(second);
  return builder.finish();
}

/// The reads of `tensor` by the ops just before `op`, from the latest back.
static SmallVector<OpOperand *> findNearbyReads(Value tensor, GenericOp op) {
  SmallVector<OpOperand *> reads;
  Operation *earlier = op->getPrevNode();
  for (unsigned step = 0; earlier && step < kMaxReaders;
       ++step, earlier = earlier->getPrevNode())
    for (OpOperand &use : earlier->getOpOperands())
      if (use.get() == tensor)
        reads.push_back(&use);
  return reads;
}

/// The latest reads of `tensor` by generics before `op`, from the latest back.
static SmallVector<OpOperand *> findEarlierReads(Value tensor, GenericOp op,
                                                 OpOrder &order) {
  SmallVector<OpOperand *> reads =
      tensor.hasNUsesOrMore(kMaxReaders)
          ? findNearbyReads(tensor, op)
          : llvm::to_vector(llvm::make_pointer_range(tensor.getUses()));
  llvm::erase_if(reads, [&](OpOperand *use) {
    auto user = dyn_cast<GenericOp>(use->getOwner());
    return !user || user->getBlock() != op->getBlock() ||
           !order.isBefore(user, op) || !user.isDpsInput(use);
  });
  llvm::sort(reads, [&](OpOperand *lhs, OpOperand *rhs) {
    if (lhs->getOwner() == rhs->getOwner())
      return lhs->getOperandNumber() < rhs->getOperandNumber();
    return order.isBefore(rhs->getOwner(), lhs->getOwner());
  });
  reads.truncate(std::min(reads.size(), kMaxCandidates));
  return reads;
}

/// Merges `op` with one earlier op that writes or reads one of its inputs.
static GenericOp mergeWithEarlier(GenericOp op, OpOrder &order) {
  for (OpOperand *input : op.getDpsInputOperands()) {
    AffineMap map = op.getMatchingIndexingMap(input);
    Value shared = input->get();
    auto producer = shared.getDefiningOp<GenericOp>();
    if (producer && producer->getBlock() == op->getBlock())
      if (GenericOp merged = merge(
              producer,
              producer.getIndexingMapMatchingResult(cast<OpResult>(shared)), op,
              map, order))
        return merged;

    for (OpOperand *use : findEarlierReads(shared, op, order)) {
      auto sibling = cast<GenericOp>(use->getOwner());
      if (GenericOp merged = merge(sibling, sibling.getMatchingIndexingMap(use),
                                   op, map, order))
        return merged;
    }
  }
  return {};
}

namespace {
struct MergeSiblings : nn::impl::MergeSiblingsPassBase<MergeSiblings> {
  void runOnOperation() override {
    SmallVector<GenericOp> ops;
    getOperation().walk([&](GenericOp op) { ops.push_back(op); });
    OpOrder order;
    // A merge erases only the op at hand and one that has had its turn.
    for (GenericOp op : ops)
      while (op && isMergeable(op))
        op = mergeWithEarlier(op, order);
    eraseDeadOps(getOperation());
  }
};
} // namespace
