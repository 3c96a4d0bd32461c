//===- ChooseLayouts.cpp - Put channels last across the graph -------------===//
//
// Starting from each channels-first layer, the choice spreads in both
// directions through every op that can work in either layout. Those ops are
// then retyped in place, and a transpose goes on each edge that leaves the set.
// No op is copied, and each is visited a bounded number of times.
//
//===----------------------------------------------------------------------===//

#include "nn/Dialect/NN/IR/Remarks.h"
#include "nn/Dialect/NN/Transforms/Passes.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/TypeSwitch.h"

#include <algorithm>
#include <optional>

namespace mlir::nn {
#define GEN_PASS_DEF_CHOOSELAYOUTSPASS
#include "nn/Dialect/NN/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

/// Is -1 for anything but a ranked tensor.
static int64_t rankIfTensor(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type ? type.getRank() : -1;
}

//===----------------------------------------------------------------------===//
// Which ops can change layout
//===----------------------------------------------------------------------===//

namespace {

/// The images that must change layout together: those of one op, or of one
/// value that passes through a loop or a branch.
struct Group {
  /// Null for control flow, which has nothing to update but types.
  Operation *op = nullptr;
  SmallVector<OpOperand *> uses;
  SmallVector<Value> values;
};

} // namespace

static bool isChannelsFirstLayer(Operation *op) {
  return llvm::TypeSwitch<Operation *, Layout>(op)
             .Case(
                 [](ConvOpInterface conv) { return conv.getGeometry().layout; })
             .Case<PoolOpInterface, ShiftTapsOp, ShiftTapsInputGradOp,
                   ShiftTapsWeightGradOp>(
                 [](auto layer) { return layer.getLayout(); })
             .Default(Layout::ChannelsLast) == Layout::ChannelsFirst;
}

static bool hasChannelsFirstShift(Operation *function) {
  return function
      ->walk([](Operation *op) {
        bool isShift =
            isa<ShiftTapsOp, ShiftTapsInputGradOp, ShiftTapsWeightGradOp>(op);
        return isShift && isChannelsFirstLayer(op) ? WalkResult::interrupt()
                                                   : WalkResult::advance();
      })
      .wasInterrupted();
}

static bool worksInAnyLayout(Operation *op) {
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case<ArgmaxOp, BarrierOp, BroadcastOp, IotaOp, MaxOp, MinOp, SumOp,
            tensor::ConcatOp, tensor::EmptyOp, tensor::ExtractOp,
            tensor::ExtractSliceOp, tensor::InsertOp, tensor::InsertSliceOp,
            tensor::SplatOp>([](auto) { return true; })
      .Case([](tensor::CastOp view) {
        return rankIfTensor(view.getSource()) == rankIfTensor(view.getResult());
      })
      .Case([](tensor::PadOp pad) { return !!pad.getConstantPaddingValue(); })
      .Default(OpTrait::hasElementwiseMappableTraits);
}

/// Whether the user only waits for the value, which may have any layout.
static bool isOnlyAwaited(OpOperand &use) {
  return isa<BarrierOp>(use.getOwner()) && use.getOperandNumber() != 0;
}

/// The images of an op are its tensors of the highest rank, except a filter.
static Group imagesOf(Operation *op) {
  if (auto barrier = dyn_cast<BarrierOp>(op))
    return {op, {&barrier.getInputMutable()}, {barrier}};
  int64_t rank = 0;
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
    rank = std::max(rank, rankIfTensor(value));

  Group group{op, {}, {}};
  for (OpOperand &use : op->getOpOperands()) {
    bool isFilter =
        isa<ConvOp, ConvTransposeOp>(op) && use.getOperandNumber() == 1;
    if (rankIfTensor(use.get()) == rank && !isFilter)
      group.uses.push_back(&use);
  }
  for (Value result : op->getResults())
    if (rankIfTensor(result) == rank && !isa<ConvFilterGradOp>(op))
      group.values.push_back(result);
  return group;
}

static Group carriedBy(scf::ForOp loop, BlockArgument carried) {
  return {
      nullptr,
      {loop.getTiedLoopInit(carried), loop.getTiedLoopYieldedValue(carried)},
      {carried, loop.getTiedLoopResult(carried)}};
}

static Group chosenBy(scf::IfOp branch, unsigned position) {
  return {nullptr,
          {&branch.thenYield()->getOpOperand(position),
           &branch.elseYield()->getOpOperand(position)},
          {branch.getResult(position)}};
}

static Group beforeCondition(scf::WhileOp loop, unsigned position) {
  return {nullptr,
          {&loop->getOpOperand(position),
           &loop.getYieldOp()->getOpOperand(position)},
          {loop.getBeforeArguments()[position]}};
}

static Group afterCondition(scf::WhileOp loop, unsigned position) {
  return {nullptr,
          {&loop.getConditionOp().getArgsMutable()[position]},
          {loop.getAfterArguments()[position], loop.getResult(position)}};
}

static std::optional<Group> producerOf(BlockArgument argument) {
  Operation *op = argument.getOwner()->getParentOp();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return carriedBy(loop, argument);
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return argument.getOwner() == loop.getBeforeBody()
               ? beforeCondition(loop, argument.getArgNumber())
               : afterCondition(loop, argument.getArgNumber());
  return std::nullopt;
}

static std::optional<Group> producerOf(Value value) {
  auto result = dyn_cast<OpResult>(value);
  if (!result)
    return producerOf(cast<BlockArgument>(value));
  Operation *op = result.getOwner();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return carriedBy(loop, loop.getTiedLoopRegionIterArg(result));
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return afterCondition(loop, result.getResultNumber());
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return chosenBy(branch, result.getResultNumber());
  if (!worksInAnyLayout(op))
    return std::nullopt;
  Group group = imagesOf(op);
  return llvm::is_contained(group.values, value) ? std::optional(group)
                                                 : std::nullopt;
}

static std::optional<Group> receiverOf(scf::YieldOp yield, unsigned position) {
  Operation *op = yield->getParentOp();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return carriedBy(loop, loop.getRegionIterArg(position));
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return beforeCondition(loop, position);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return chosenBy(branch, position);
  return std::nullopt;
}

static std::optional<Group> consumerOf(OpOperand &use) {
  Operation *op = use.getOwner();
  unsigned position = use.getOperandNumber();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return carriedBy(loop, loop.getTiedLoopRegionIterArg(&use));
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return beforeCondition(loop, position);
  if (auto condition = dyn_cast<scf::ConditionOp>(op))
    return afterCondition(condition.getParentOp(), position - 1);
  if (auto yield = dyn_cast<scf::YieldOp>(op))
    return receiverOf(yield, position);
  if (!worksInAnyLayout(op))
    return std::nullopt;
  Group group = imagesOf(op);
  return llvm::is_contained(group.uses, &use) ? std::optional(group)
                                              : std::nullopt;
}

//===----------------------------------------------------------------------===//
// How an op changes
//===----------------------------------------------------------------------===//

/// Where `axis` goes when the channels move from axis 1 to the end.
static int64_t movedAxis(int64_t axis, int64_t rank) {
  if (axis == 0)
    return 0;
  return axis == 1 ? rank - 1 : axis - 1;
}

static SmallVector<int64_t> movedAxes(ArrayRef<int64_t> axes, int64_t rank) {
  return llvm::map_to_vector(axes,
                             [&](int64_t i) { return movedAxis(i, rank); });
}

static SmallVector<int64_t> sorted(SmallVector<int64_t> axes) {
  llvm::sort(axes);
  return axes;
}

/// The permutation that takes the moved form of a tensor, which has only `axes`
/// of an image, back to its first form.
static SmallVector<int64_t> backPermutation(ArrayRef<int64_t> axes,
                                            int64_t rank) {
  SmallVector<int64_t> moved = movedAxes(axes, rank);
  return llvm::map_to_vector(moved, [&](int64_t axis) -> int64_t {
    return llvm::count_if(moved, [&](int64_t other) { return other < axis; });
  });
}

static SmallVector<int64_t> backPermutation(int64_t rank) {
  return movedAxes(llvm::to_vector(llvm::seq(rank)), rank);
}

/// Moves the channel's entry of a list whose `?` entries are `dynamic`.
static SmallVector<int64_t> moveEntry(ArrayRef<int64_t> list,
                                      MutableOperandRange dynamic) {
  if (ShapedType::isDynamic(list[1])) {
    auto values = llvm::to_vector_of<Value>(dynamic.getAsOperandRange());
    Value *channel = values.begin() + (ShapedType::isDynamic(list[0]) ? 1 : 0);
    std::rotate(channel, channel + 1, values.end());
    for (auto [use, value] : llvm::zip_equal(dynamic, values))
      use.set(value);
  }
  SmallVector<int64_t> moved(list);
  std::rotate(moved.begin() + 1, moved.begin() + 2, moved.end());
  return moved;
}

static Value transposeAfter(Value value, ArrayRef<int64_t> permutation) {
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  return TransposeOp::create(builder, value.getLoc(), value, permutation);
}

/// Retypes `value`, and gives its first form to all uses but those `exempt`.
static void moveValue(Value value, ArrayRef<int64_t> back,
                      function_ref<bool(OpOperand &)> exempt) {
  auto type = cast<RankedTensorType>(value.getType());
  value.setType(type.clone(
      applyPermutation(type.getShape(), invertPermutationVector(back))));

  SmallVector<OpOperand *> uses;
  for (OpOperand &use : value.getUses())
    if (!exempt(use) && !isOnlyAwaited(use))
      uses.push_back(&use);

  Value restored;
  for (OpOperand *use : uses) {
    auto dim = dyn_cast<tensor::DimOp>(use->getOwner());
    int64_t axis = dim ? dim.getConstantIndex().value_or(-1) : -1;
    if (axis >= 0 && axis < type.getRank()) {
      OpBuilder builder(dim);
      dim.getIndexMutable().set(
          arith::ConstantIndexOp::create(builder, dim.getLoc(), back[axis]));
      continue;
    }
    explain(Decision::Layout, value.getLoc(),
            "is transposed back, since {0} needs the layout as written",
            Origin{use->getOwner()->getLoc()});
    if (!restored)
      restored = transposeAfter(value, back);
    use->set(restored);
  }
}

/// The axes that a reduction leaves may change their order too.
static void moveRemainingAxes(Value result, ArrayRef<int64_t> reduced,
                              int64_t rank) {
  SmallVector<int64_t> back =
      backPermutation(getOtherAxes(reduced, rank), rank);
  if (rankIfTensor(result) < rank && !isIdentityPermutation(back))
    moveValue(result, back, [](OpOperand &) { return false; });
}

/// Reorders a `part` that has only `axes` of an image as the image will be.
static void movePart(OpOperand &part, ArrayRef<int64_t> axes, int64_t rank) {
  SmallVector<int64_t> back = backPermutation(axes, rank);
  if (rankIfTensor(part.get()) < rank && !isIdentityPermutation(back))
    part.set(transposeAfter(part.get(), invertPermutationVector(back)));
}

static void moveIndices(MutableOperandRange indices) {
  moveEntry(SmallVector<int64_t>(indices.size(), ShapedType::kDynamic),
            indices);
}

template <typename SliceOp>
static void moveSlice(SliceOp slice, int64_t rank) {
  auto dropped = llvm::to_vector_of<int64_t>(slice.getDroppedDims().set_bits());
  if constexpr (std::is_same_v<SliceOp, tensor::InsertSliceOp>)
    movePart(slice.getSourceMutable(), getOtherAxes(dropped, rank), rank);
  else
    moveRemainingAxes(slice.getResult(), dropped, rank);
  slice.setStaticOffsets(
      moveEntry(slice.getStaticOffsets(), slice.getOffsetsMutable()));
  slice.setStaticSizes(
      moveEntry(slice.getStaticSizes(), slice.getSizesMutable()));
  slice.setStaticStrides(
      moveEntry(slice.getStaticStrides(), slice.getStridesMutable()));
}

static void moveSizes(Operation *op) {
  auto move = [&](MutableOperandRange sizes) {
    moveEntry(cast<ShapedType>(op->getResult(0).getType()).getShape(), sizes);
  };
  // Public layers list only spatial sizes, whose order stays.
  llvm::TypeSwitch<Operation *>(op)
      .Case<AvgPoolAdjointOp, BroadcastOp, IotaOp, PoolArgmaxOp, PoolScatterOp,
            ShiftTapsInputGradOp>([&](auto op) { move(op.getSizesMutable()); })
      .Case<tensor::EmptyOp, tensor::SplatOp>(
          [&](auto op) { move(op.getDynamicSizesMutable()); });
}

/// Updates what `op` says about axes. Its images still have their old types.
static void moveAxes(Operation *op, int64_t rank) {
  moveSizes(op);
  if (isChannelsFirstLayer(op))
    op->setAttr("layout",
                LayoutAttr::get(op->getContext(), Layout::ChannelsLast));

  llvm::TypeSwitch<Operation *>(op)
      .Case<MaxOp, MinOp, SumOp>([&](auto reduction) {
        SmallVector<int64_t> axes = reduction.getReducedAxes();
        reduction.setAxes(sorted(movedAxes(axes, rank)));
        moveRemainingAxes(reduction.getResult(), axes, rank);
      })
      .Case([&](ArgmaxOp argmax) {
        int64_t axis = argmax.getNormalizedAxis();
        argmax.setAxis(movedAxis(axis, rank));
        moveRemainingAxes(argmax.getResult(), axis, rank);
      })
      .Case([&](BroadcastOp broadcast) {
        ArrayRef<int64_t> axes = broadcast.getDimensions();
        movePart(broadcast.getInputMutable(), axes, rank);
        broadcast.setDimensions(sorted(movedAxes(axes, rank)));
      })
      .Case([&](IotaOp iota) {
        iota.setAxis(movedAxis(iota.getNormalizedAxis(), rank));
      })
      .Case([&](tensor::ConcatOp concat) {
        concat.setDim(movedAxis(concat.getDim(), rank));
      })
      .Case([](tensor::PadOp pad) {
        pad.setStaticLow(moveEntry(pad.getStaticLow(), pad.getLowMutable()));
        pad.setStaticHigh(moveEntry(pad.getStaticHigh(), pad.getHighMutable()));
      })
      .Case<tensor::ExtractOp, tensor::InsertOp>(
          [](auto element) { moveIndices(element.getIndicesMutable()); })
      .Case<tensor::ExtractSliceOp, tensor::InsertSliceOp>(
          [&](auto slice) { moveSlice(slice, rank); });
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

namespace {

/// Everything that takes or gives its images with the channels last.
class ChannelsLastSet {
public:
  void spreadFrom(Operation *layer);
  void apply();

private:
  SmallVector<std::pair<Operation *, int64_t>> opsAndRanks;
  SetVector<OpOperand *> uses;
  SetVector<Value> values;
};

struct ChooseLayoutsPass : nn::impl::ChooseLayoutsPassBase<ChooseLayoutsPass> {
  using Base::Base;

  void runOnOperation() override {
    ChannelsLastSet set;
    getOperation()->walk<WalkOrder::PreOrder>([&](Operation *op) {
      // All of it, since a kernel between two layouts is strided in one.
      if (spareShifts && isa<FunctionOpInterface>(op) &&
          hasChannelsFirstShift(op)) {
        explain(Decision::Layout, op->getLoc(),
                "stays channels first, since a GPU shifts fastest along rows");
        return WalkResult::skip();
      }
      if (isChannelsFirstLayer(op)) {
        explain(
            Decision::Layout, op->getLoc(),
            "runs channels last, so that a vector of channels is contiguous");
        set.spreadFrom(op);
      }
      return WalkResult::advance();
    });
    set.apply();
  }
};

} // namespace

void ChannelsLastSet::spreadFrom(Operation *layer) {
  SmallVector<Group> pending;
  auto add = [&](std::optional<Group> group) {
    if (!group)
      return;
    uses.insert_range(group->uses);
    values.insert_range(group->values);
    if (group->op)
      opsAndRanks.emplace_back(group->op, rankIfTensor(layer->getOperand(0)));
    pending.push_back(std::move(*group));
  };

  add(imagesOf(layer));
  while (!pending.empty()) {
    Group group = pending.pop_back_val();
    for (OpOperand *use : group.uses)
      if (!values.contains(use->get()))
        add(producerOf(use->get()));
    for (Value value : group.values)
      for (OpOperand &use : value.getUses())
        if (!uses.contains(&use))
          add(consumerOf(use));
  }
}

void ChannelsLastSet::apply() {
  for (auto [op, rank] : opsAndRanks)
    moveAxes(op, rank);

  DenseMap<Value, Value> transposed;
  for (OpOperand *use : uses) {
    Value value = use->get();
    if (values.contains(value))
      continue;
    explain(Decision::Layout, use->getOwner()->getLoc(),
            "transposes its operand #{0}, which comes channels first",
            use->getOperandNumber());
    Value &moved = transposed[value];
    if (!moved)
      moved = transposeAfter(
          value, invertPermutationVector(backPermutation(rankIfTensor(value))));
    use->set(moved);
  }

  for (Value value : values)
    moveValue(value, backPermutation(rankIfTensor(value)),
              [&](OpOperand &use) { return uses.contains(&use); });
}
