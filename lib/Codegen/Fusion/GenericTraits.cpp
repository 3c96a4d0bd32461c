//===- GenericTraits.cpp - What kind of work a generic does ---------------===//

#include "nn/Codegen/Fusion/GenericTraits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using linalg::GenericOp;

bool nn::isJoined(Operation *op) {
  return op->hasAttr(kJoined) ||
         (op->getNextNode() && op->getNextNode()->hasAttr(kJoined));
}

bool nn::isPlain(AffineMap map) {
  llvm::SmallBitVector seen(map.getNumDims());
  for (AffineExpr result : map.getResults()) {
    if (result == 0)
      continue;
    auto loop = dyn_cast<AffineDimExpr>(result);
    if (!loop || seen.test(loop.getPosition()))
      return false;
    seen.set(loop.getPosition());
  }
  return true;
}

bool nn::isOneToOne(AffineMap map) {
  return isPlain(map) && getUnusedDimsBitVector({map}).none();
}

SmallVector<int64_t> nn::staticExtents(GenericOp op) {
  SmallVector<int64_t> extents(op.getNumLoops(), ShapedType::kDynamic);
  for (OpOperand &operand : op->getOpOperands())
    for (auto [result, extent] :
         llvm::zip_equal(op.getMatchingIndexingMap(&operand).getResults(),
                         op.getShape(&operand)))
      if (auto loop = dyn_cast<AffineDimExpr>(result))
        if (ShapedType::isStatic(extent))
          extents[loop.getPosition()] = extent;
  return extents;
}

std::pair<Value, unsigned> nn::extentSource(GenericOp op, unsigned loop) {
  for (OpOperand &operand : llvm::reverse(op->getOpOperands()))
    for (auto [axis, result] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults()))
      if (result == getAffineDimExpr(loop, op.getContext()))
        return {operand.get(), axis};
  llvm_unreachable("the verifier requires every loop to have an extent");
}

static bool isRegularOutput(GenericOp op, OpOperand &output) {
  AffineMap map = op.getMatchingIndexingMap(&output);
  if (!nn::isPlain(map))
    return false;
  for (auto [result, extent] :
       llvm::zip(map.getResults(), op.getShape(&output)))
    if (result == 0 && extent != 1)
      return false;
  if (nn::isOneToOne(map) && (op.getNumReductionLoops() == 0 ||
                              !op.payloadUsesValueFromOperand(&output)))
    return true;
  return llvm::all_of(llvm::enumerate(op.getIteratorTypesArray()),
                      [&](auto it) {
                        return map.isFunctionOfDim(it.index()) ==
                               linalg::isParallelIterator(it.value());
                      });
}

bool nn::isIrregular(GenericOp op) {
  return !llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &output) {
    return isRegularOutput(op, output);
  });
}

bool nn::isElementwise(GenericOp op) {
  return op.getNumReductionLoops() == 0 && !isIrregular(op);
}

bool nn::isAccumulated(GenericOp op, OpOperand &output) {
  return !isOneToOne(op.getMatchingIndexingMap(&output));
}

Operation *nn::combinerOf(GenericOp op, OpOperand &output) {
  BlockArgument current = op.getMatchingBlockArgument(&output);
  Value next = op.getMatchingYieldValue(&output)->get();
  Operation *combiner = next.getDefiningOp();
  if (!current.hasOneUse() || !next.hasOneUse() ||
      *current.user_begin() != combiner)
    return nullptr;
  using namespace arith;
  return isa<AddFOp, MulFOp, MaximumFOp, MinimumFOp, AddIOp, MulIOp, MaxSIOp,
             MinSIOp, MaxUIOp, MinUIOp, AndIOp, OrIOp, XOrIOp>(combiner)
             ? combiner
             : nullptr;
}

Value nn::contributionOf(GenericOp op, OpOperand &output) {
  OpOperand &use = *op.getMatchingBlockArgument(&output).use_begin();
  return use.getOwner()->getOperand(1 - use.getOperandNumber());
}

bool nn::isAssociative(GenericOp op) {
  return llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &output) {
    return !isAccumulated(op, output) || combinerOf(op, output);
  });
}

bool nn::isContraction(GenericOp op) {
  if (op.getNumDpsInits() != 1 || op.getNumReductionLoops() == 0 ||
      isIrregular(op))
    return false;
  OpOperand &output = *op.getDpsInitOperand(0);
  if (!isa_and_nonnull<arith::AddFOp>(combinerOf(op, output)))
    return false;
  auto product = contributionOf(op, output).getDefiningOp<arith::MulFOp>();
  if (!product || !isa<Float32Type, Float64Type>(product.getType()))
    return false;
  SmallVector<AffineMap, 2> maps;
  int64_t casts = 0;
  for (Value factor : product->getOperands()) {
    if (auto cast = factor.getDefiningOp<arith::ExtFOp>()) {
      factor = cast.getIn();
      ++casts;
    }
    auto argument = dyn_cast<BlockArgument>(factor);
    if (!argument || argument.getOwner() != op.getBody())
      return false;
    maps.push_back(
        op.getMatchingIndexingMap(op.getMatchingOpOperand(argument)));
  }
  SmallVector<unsigned> parallel;
  op.getParallelDims(parallel);
  auto hasOwnLoop = [&](AffineMap own, AffineMap other) {
    return llvm::any_of(parallel, [&](unsigned loop) {
      return own.isFunctionOfDim(loop) && !other.isFunctionOfDim(loop);
    });
  };
  return bodySize(op) == 2 + casts && hasOwnLoop(maps[0], maps[1]) &&
         hasOwnLoop(maps[1], maps[0]);
}

SmallVector<unsigned> nn::loopsOfPairs(GenericOp contraction) {
  SmallVector<AffineMap, 2> maps;
  for (auto cast : contraction.getBody()->getOps<arith::ExtFOp>())
    if (cast.getIn().getType().isBF16() && cast.getType().isF32())
      maps.push_back(
          contraction.getMatchingIndexingMap(contraction.getMatchingOpOperand(
              llvm::cast<BlockArgument>(cast.getIn()))));
  SmallVector<unsigned> loops;
  if (maps.size() == 2)
    contraction.getReductionDims(loops);
  return llvm::filter_to_vector(loops, [&](unsigned loop) {
    return llvm::all_of(maps, [&](AffineMap map) {
      auto axes = llvm::filter_to_vector(map.getResults(), [&](AffineExpr at) {
        return at.isFunctionOfDim(loop);
      });
      return axes.size() == 1 && isa<AffineDimExpr>(axes.front());
    });
  });
}

AffineMap nn::epilogueLoops(GenericOp reduction, GenericOp epilogue) {
  if (reduction.getNumReductionLoops() == 0 || isIrregular(reduction) ||
      !isElementwise(epilogue) || gathersFrom(epilogue, reduction) ||
      epilogue.getNumLoops() != reduction.getNumParallelLoops())
    return {};
  AffineMap loops;
  for (OpOperand &operand : epilogue->getOpOperands()) {
    if (operand.get().getDefiningOp() != reduction)
      continue;
    OpOperand &total = *reduction.getDpsInitOperand(
        cast<OpResult>(operand.get()).getResultNumber());
    AffineMap read = epilogue.getMatchingIndexingMap(&operand);
    if (!isAccumulated(reduction, total) || !isOneToOne(read))
      return {};
    AffineMap implied = inversePermutation(read).compose(
        reduction.getMatchingIndexingMap(&total));
    if (loops && loops != implied)
      return {};
    loops = implied;
  }
  return loops;
}

bool nn::gathersFrom(GenericOp op, Operation *producer) {
  bool gathers = false;
  visitUsedValuesDefinedAbove(op.getRegion(), [&](OpOperand *use) {
    gathers |= use->get().getDefiningOp() == producer;
  });
  return gathers;
}

int64_t nn::bodySize(GenericOp op) {
  return llvm::count_if(op.getBody()->without_terminator(), [](Operation &op) {
    return !op.hasTrait<OpTrait::ConstantLike>();
  });
}

bool nn::isSlow(Operation &op) {
  if (isa<math::MathDialect>(op.getDialect()))
    return !isa<math::AbsFOp, math::AbsIOp, math::CeilOp, math::CopySignOp,
                math::FloorOp, math::FmaOp>(op);
  // Whole rows are read a vector at a time.
  if (auto read = dyn_cast<tensor::ExtractOp>(op);
      read && read.getIndices().size() > 1)
    return !read.getIndices().back().getDefiningOp<linalg::IndexOp>();
  return op.getNumRegions() != 0 ||
         isa<tensor::ExtractOp, arith::DivFOp, arith::RemFOp, arith::DivSIOp,
             arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op);
}

bool nn::isCheapToRecompute(GenericOp op) {
  return bodySize(op) <= kMaxRecomputedOps &&
         llvm::none_of(op.getBody()->getOperations(), isSlow);
}
