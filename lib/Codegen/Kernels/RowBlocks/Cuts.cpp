//===- Cuts.cpp - The ways to run an op on a part of its rows -------------===//

#include "Cuts.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Dialect/NN/Analysis/Extents.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::nn;
using linalg::GenericOp;
using Cuts = SmallVector<Cut>;

static ArrayRef<int64_t> shapeOf(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

bool nn::isUniform(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (auto generic = dyn_cast_or_null<GenericOp>(op))
    return generic.getNumDpsInputs() == 0 && op->getNumResults() == 1 &&
           isElementwise(generic) && bodySize(generic) == 0;
  return isa_and_nonnull<tensor::EmptyOp, linalg::FillOp>(op);
}

bool nn::isView(Operation *op) {
  return isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp,
             tensor::ExtractSliceOp>(op);
}

int64_t nn::staticBytes(Value tensor) {
  if (!isa<ShapedType>(tensor.getType()))
    return 0;
  uint64_t bytes = kernel::storedBytes(getElementTypeOrSelf(tensor));
  for (int64_t extent : shapeOf(tensor))
    if (ShapedType::isStatic(extent))
      bytes = llvm::SaturatingMultiply<uint64_t>(bytes, extent);
  return static_cast<int64_t>(std::min<uint64_t>(bytes, kUncountedBytes));
}

/// Cuts the first operands and the one result.
static Cut cutOf(Operation *op, ArrayRef<int64_t> first, int64_t result) {
  Cut cut{op, SmallVector<int64_t>(first), {result}};
  cut.operandAxes.resize(op->getNumOperands(), Cut::kWhole);
  return cut;
}

static std::optional<Cut> cutLoop(GenericOp op, unsigned loop) {
  Cut cut{op, {}, {}, loop};
  for (OpOperand &operand : op->getOpOperands()) {
    int64_t found = Cut::kWhole;
    for (auto [axis, position] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      if (!position.isFunctionOfDim(loop))
        continue;
      if (found != Cut::kWhole || !isa<AffineDimExpr>(position))
        return std::nullopt;
      found = static_cast<int64_t>(axis);
    }
    cut.operandAxes.push_back(found);
    if (!op.isDpsInit(&operand))
      continue;
    if (found == Cut::kWhole &&
        !(isAssociative(op) && isa<arith::AddFOp>(combinerOf(op, operand)) &&
          isa<Float32Type, Float64Type>(getElementTypeOrSelf(operand.get()))))
      return std::nullopt;
    cut.resultAxes.push_back(found);
  }
  return cut;
}

static Cuts cutGeneric(GenericOp op) {
  Cuts cuts;
  if (isIrregular(op) || isUniform(op->getResult(0)))
    return cuts;
  for (unsigned loop : llvm::seq(op.getNumLoops()))
    if (std::optional<Cut> cut = cutLoop(op, loop))
      cuts.push_back(std::move(*cut));
  return cuts;
}

/// Only the outermost axis of a group is cut as the whole group is.
template <typename ReshapeOp>
static Cuts cutReshape(ReshapeOp op) {
  constexpr bool expands = std::is_same_v<ReshapeOp, tensor::ExpandShapeOp>;
  ArrayRef<int64_t> fine = shapeOf(expands ? op.getResult() : op.getSrc());
  Cuts cuts;
  for (auto [number, group] : llvm::enumerate(op.getReassociationIndices())) {
    auto moving = llvm::filter_to_vector(
        group, [&](int64_t axis) { return fine[axis] != 1; });
    // The parts of a dynamic axis are counted in its own units.
    if (moving.empty() ||
        (moving.size() > 1 && ShapedType::isDynamic(fine[moving.front()])))
      continue;
    auto coarse = static_cast<int64_t>(number);
    cuts.push_back(expands ? cutOf(op, coarse, moving.front())
                           : cutOf(op, moving.front(), coarse));
  }
  return cuts;
}

/// Calls `found` with each axis that the slice takes whole, and its place
/// there.
template <typename SliceOp>
static void forEachWholeAxis(SliceOp op, Value whole, ExtentAnalysis &extents,
                             function_ref<void(int64_t, int64_t)> found) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  int64_t place = 0;
  for (auto [axis, size] : llvm::enumerate(op.getMixedSizes())) {
    if (dropped.test(axis))
      continue;
    auto value = dyn_cast<Value>(size);
    if (op.getStaticOffsets()[axis] == 0 && op.getStaticStrides()[axis] == 1 &&
        (value ? extents.isExtentOf(value, whole, axis)
               : op.getStaticSizes()[axis] == shapeOf(whole)[axis]))
      found(static_cast<int64_t>(axis), place);
    ++place;
  }
}

static Cuts findCuts(Operation *op, ExtentAnalysis &extents) {
  Cuts cuts;
  TypeSwitch<Operation *>(op)
      .Case([&](GenericOp generic) { cuts = cutGeneric(generic); })
      .Case<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(
          [&](auto reshape) { cuts = cutReshape(reshape); })
      .Case([&](tensor::ExtractSliceOp slice) {
        forEachWholeAxis(slice, slice.getSource(), extents,
                         [&](int64_t axis, int64_t place) {
                           cuts.push_back(cutOf(op, axis, place));
                         });
      })
      .Case([&](tensor::InsertSliceOp slice) {
        forEachWholeAxis(slice, slice.getDest(), extents,
                         [&](int64_t axis, int64_t place) {
                           cuts.push_back(cutOf(op, {place, axis}, axis));
                         });
      })
      .Case([&](tensor::PadOp pad) {
        for (int64_t axis : llvm::seq(pad.getType().getRank()))
          if (pad.getStaticLow()[axis] == 0 && pad.getStaticHigh()[axis] == 0)
            cuts.push_back(cutOf(op, axis, axis));
      })
      .Case([&](tensor::ConcatOp concat) {
        for (int64_t axis : llvm::seq(concat.getRank()))
          if (axis != static_cast<int64_t>(concat.getDim()))
            cuts.push_back(cutOf(
                op, SmallVector<int64_t>(op->getNumOperands(), axis), axis));
      });
  return cuts;
}

/// The operands and results, each with its axis.
static SmallVector<std::pair<Value, int64_t>> tensorsOf(const Cut &cut) {
  SmallVector<std::pair<Value, int64_t>> tensors;
  for (auto [value, axis] : llvm::zip(cut.op->getOperands(), cut.operandAxes))
    if (isa<ShapedType>(value.getType()))
      tensors.emplace_back(value, axis);
  for (auto [value, axis] : llvm::zip(cut.op->getResults(), cut.resultAxes))
    tensors.emplace_back(value, axis);
  return tensors;
}

/// Whether the axis is static everywhere or nowhere, and no other is dynamic.
static bool hasKnownRows(const Cut &cut) {
  std::optional<bool> isDynamic;
  for (auto [tensor, axis] : tensorsOf(cut))
    for (auto [other, extent] : llvm::enumerate(shapeOf(tensor))) {
      bool varies = ShapedType::isDynamic(extent);
      if (static_cast<int64_t>(other) != axis) {
        if (varies || extent == 0)
          return false;
      } else if (extent == 0 || extent == 1 ||
                 std::exchange(isDynamic, varies) == !varies) {
        return false;
      }
    }
  return isDynamic.has_value();
}

/// The bytes that the op writes in rows that are each one run of memory.
static double weigh(const Cut &cut) {
  constexpr double kTypicalRows = 1024;
  double bytes = 0;
  for (auto [result, axis] : llvm::zip(cut.op->getResults(), cut.resultAxes))
    if (axis != Cut::kWhole && !isView(cut.op) &&
        llvm::count(shapeOf(result).take_front(axis), 1) == axis)
      bytes +=
          static_cast<double>(staticBytes(result)) *
          (ShapedType::isDynamic(shapeOf(result)[axis]) ? kTypicalRows : 1);
  return bytes;
}

std::vector<Axis> nn::findAxes(Block &block, size_t most) {
  ExtentAnalysis extents;
  std::vector<Cut> cuts;
  for (Operation &op : block)
    if (op.getNumResults() != 0)
      llvm::copy_if(findCuts(&op, extents), std::back_inserter(cuts),
                    hasKnownRows);

  llvm::IntEqClasses classes(cuts.size());
  DenseMap<std::pair<Value, int64_t>, unsigned> firstCuts;
  for (auto [number, cut] : llvm::enumerate(cuts))
    for (auto [tensor, axis] : tensorsOf(cut))
      // Unrelated ops share such a tensor.
      if (axis != Cut::kWhole && !isUniform(tensor))
        classes.join(
            firstCuts.try_emplace({tensor, axis}, number).first->second,
            number);
  classes.compress();

  std::vector<std::pair<double, SmallVector<Cut *>>> weighed(
      classes.getNumClasses());
  for (auto [number, cut] : llvm::enumerate(cuts)) {
    weighed[classes[number]].first += weigh(cut);
    weighed[classes[number]].second.push_back(&cut);
  }
  llvm::sort(weighed, [](const auto &lhs, const auto &rhs) {
    return std::pair(rhs.first, lhs.second.front()) <
           std::pair(lhs.first, rhs.second.front());
  });

  std::vector<Axis> axes;
  for (const auto &[bytes, members] : ArrayRef(weighed).take_front(most)) {
    if (bytes == 0)
      break;
    Axis &axis = axes.emplace_back();
    SmallVector<Operation *> ambiguous;
    for (const Cut *cut : members)
      if (!axis.try_emplace(cut->op, *cut).second)
        ambiguous.push_back(cut->op);
    for (Operation *op : ambiguous)
      axis.erase(op);
  }
  return axes;
}
