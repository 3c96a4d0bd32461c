//===- Collapse.cpp - Sums over directions, taken early -------------------===//

#include "Collapse.h"

#include "Linearity.h"
#include "Variation.h"
#include "nn/Dialect/Expr.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace mlir::nn;

static constexpr StringLiteral kOverDirections = "over_directions";

static LaneVariation findVariation(VmapOp op) {
  return {op, llvm::to_vector_of<Value>(op.getBody()->getArguments())};
}

/// Lists the bindings that reach a seed.
void nn::noteDirections(VmapOp op) {
  LaneVariation variation = findVariation(op);
  SmallVector<Value> seeds;
  op.walk([&](Operation *inner) {
    if (!isa<JvpOp, VjpOp>(inner))
      return;
    ValueRange operands = inner->getOperands();
    size_t inputs = inner->getRegion(0).getNumArguments();
    if (llvm::none_of(operands.take_front(inputs),
                      [&](Value input) { return variation.varies(input); }))
      llvm::append_range(seeds, operands.drop_front(inputs));
  });
  SmallVector<int64_t> directions;
  for (BlockArgument binding : seeds.empty() ? Block::BlockArgListType()
                                             : op.getBody()->getArguments()) {
    LaneVariation reach(op, binding);
    if (llvm::any_of(seeds, [&](Value seed) { return reach.varies(seed); }))
      directions.push_back(binding.getArgNumber());
  }
  if (!directions.empty())
    op->setDiscardableAttr(kOverDirections,
                           DenseI64ArrayAttr::get(op.getContext(), directions));
}

/// A sum of 16-bit floats may leave their range where no lane does.
static bool isWideFloat(Value value) {
  return isa<Float32Type, Float64Type>(getElementTypeOrSelf(value));
}

static SmallVector<int64_t> getReducedAxes(Operation *op) {
  if (auto sum = dyn_cast<SumOp>(op))
    return sum.getReducedAxes();
  if (auto mean = dyn_cast<MeanOp>(op))
    return mean.getReducedAxes();
  return {};
}

static std::optional<int64_t> getLaneAxis(OpResult result) {
  return cast<VmapOp>(result.getOwner())
      .getResultAxis(result.getResultNumber());
}

Collapse::Collapse(VmapOp vmap) {
  auto directions = vmap->getAttrOfType<DenseI64ArrayAttr>(kOverDirections);
  if (!directions)
    return;
  for (OpResult result : vmap.getResults()) {
    std::optional<int64_t> axis = getLaneAxis(result);
    if (axis && isWideFloat(result) &&
        llvm::all_of(result.getUsers(), [&](Operation *user) {
          return llvm::is_contained(getReducedAxes(user), *axis);
        }))
      summedResults.insert(result);
  }
  if (summedResults.empty())
    return;

  // Loops make cycles, so start from all that could be summed, and strike out.
  LaneVariation variation = findVariation(vmap);
  auto varies = [&](Value value) { return variation.varies(value); };
  SmallVector<Value> others;
  for (BlockArgument binding : vmap.getBody()->getArguments())
    if (!llvm::is_contained(directions.asArrayRef(), binding.getArgNumber()))
      others.push_back(binding);
  LaneVariation data(vmap, others);
  DenseSet<Operation *> reached;
  auto propose = [&](ValueRange values) {
    for (Value value : values)
      if (varies(value) && !data.varies(value) && isWideFloat(value))
        summed.insert(value);
  };
  vmap.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    reached.insert(op);
    if (variation.isTransparent(op)) {
      propose(op->getResults());
      for (Region &region : op->getRegions())
        propose(region.getArguments());
      return WalkResult::advance();
    }
    if (op->getNumResults() != 1 || !varies(op->getResult(0)))
      return WalkResult::skip();
    SmallVector<unsigned> operands = findLinearOperands(op, varies);
    if (!operands.empty() && llvm::all_of(operands, [&](unsigned position) {
          return isWideFloat(op->getOperand(position));
        })) {
      linearOperands[op] = std::move(operands);
      propose(op->getResults());
    }
    return WalkResult::skip();
  });

  auto takesSum = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (!reached.contains(user))
      return false;
    if (user == vmap.getBody()->getTerminator())
      return isSummedOutside(vmap->getResult(use.getOperandNumber()));
    if (isa<tensor::DimOp>(user))
      return !varies(user->getResult(0));
    if (SmallVector<Value> receivers = getReceivers(use); !receivers.empty())
      return isSummed(receivers.front());
    return !getSummedOperands(user).empty();
  };
  // The values that one use becomes must be of one kind.
  auto agrees = [&](OpOperand &use) {
    SmallVector<Value> receivers = getReceivers(use);
    if (receivers.size() < 2 ||
        isSummed(receivers[0]) == isSummed(receivers[1]))
      return true;
    summed.erase(receivers[0]);
    summed.erase(receivers[1]);
    return false;
  };
  for (bool isStable = false; !isStable;) {
    isStable = true;
    auto review = [&](ValueRange values) {
      for (Value value : values)
        if (isSummed(value) && !llvm::all_of(value.getUses(), takesSum))
          isStable &= !summed.erase(value);
    };
    vmap.getBody()->walk<WalkOrder::PostOrder, ReverseIterator>(
        [&](Operation *op) {
          review(op->getResults());
          for (Region &region : op->getRegions())
            review(region.getArguments());
          for (OpOperand &use : op->getOpOperands())
            isStable &= agrees(use);
        });
  }
}

ArrayRef<unsigned> Collapse::getSummedOperands(Operation *op) const {
  auto found = linearOperands.find(op);
  return found != linearOperands.end() && isSummed(op->getResult(0))
             ? ArrayRef(found->second)
             : ArrayRef<unsigned>();
}

void nn::replaceSummedResult(OpResult result, Value sum,
                             OpFoldResult laneCount) {
  for (OpOperand &use : llvm::make_early_inc_range(result.getUses())) {
    Operation *user = use.getOwner();
    ImplicitLocOpBuilder builder(user->getLoc(), user);
    Expr total(builder, sum);
    if (!isa<RankedTensorType>(sum.getType()))
      total = total.create<tensor::FromElementsOp>(
          tensorTypeOf({}, sum.getType()), sum);
    if (isa<MeanOp>(user))
      total =
          total / extentAsTensor(builder, laneCount, total.getElementType());
    // The user is left with one lane to reduce.
    int64_t axis = *getLaneAxis(result);
    Shape shape = shapeOf(total);
    shape.insert(shape.begin() + axis, builder.getIndexAttr(1));
    use.set(reshape(total, shape));
  }
}
