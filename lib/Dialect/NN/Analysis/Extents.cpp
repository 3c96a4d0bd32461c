//===- Extents.cpp - Which dynamic extents are equal ----------------------===//

#include "nn/Dialect/NN/Analysis/Extents.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::nn;

using Extent = ExtentAnalysis::Extent;

static std::optional<Extent> matchDim(Value size) {
  auto dim = size.getDefiningOp<tensor::DimOp>();
  if (!dim || !dim.getConstantIndex())
    return std::nullopt;
  return Extent(dim.getSource(), *dim.getConstantIndex());
}

/// The operand, or extent of one, that the op reports as an extent of `result`.
static SmallVector<Extent> getReifiedSource(OpResult result, int64_t axis) {
  // The op answers by building IR, which is only inspected.
  Block scratch;
  OpBuilder builder(result.getContext());
  builder.setInsertionPointToStart(&scratch);
  ReifiedRankedShapedTypeDims shapes;
  if (failed(reifyResultShapes(builder, result.getOwner(), shapes)))
    return {};
  auto size = dyn_cast<Value>(shapes[result.getResultNumber()][axis]);
  if (!size)
    return {};
  if (size.getParentBlock() != &scratch)
    return {{size, ExtentAnalysis::kIndexValue}};
  if (std::optional<Extent> source = matchDim(size))
    return {*source};
  return {};
}

static Operation *getOwner(Value value) {
  Operation *producer = value.getDefiningOp();
  return producer ? producer : value.getParentBlock()->getParentOp();
}

/// The equal extents among the operands of the op that defines `tensor`.
static SmallVector<Extent> getDirectSources(Value tensor, int64_t axis) {
  auto result = dyn_cast<OpResult>(tensor);
  Operation *op = getOwner(tensor);
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    // A run-time check sees to it that a carry keeps its shape.
    OpOperand *init = result
                          ? loop.getTiedLoopInit(result)
                          : loop.getTiedLoopInit(cast<BlockArgument>(tensor));
    return {{init->get(), axis}};
  }
  if (!result)
    return {};
  if (auto update = dyn_cast<DestinationStyleOpInterface>(op))
    return {{update.getTiedOpOperand(result)->get(), axis}};
  if (!op->hasTrait<OpTrait::Elementwise>() && !isa<tensor::CastOp>(op))
    return getReifiedSource(result, axis);
  SmallVector<Extent> sources;
  for (Value operand : op->getOperands())
    if (isa<RankedTensorType>(operand.getType()))
      sources.emplace_back(operand, axis);
  return sources;
}

static bool isDynamicAxis(Value tensor, int64_t axis) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  return type && axis >= 0 && axis < type.getRank() && type.isDynamicDim(axis);
}

static bool intersect(const SetVector<Extent> &lhs,
                      const SetVector<Extent> &rhs) {
  return llvm::any_of(lhs, [&](Extent extent) { return rhs.contains(extent); });
}

bool ExtentAnalysis::isConstantAcrossIterations(LoopLikeOpInterface loop,
                                                BlockArgument carry,
                                                int64_t axis) {
  // While the question is open, tracing stops at the carry.
  auto [entry, isNew] = constantCarries.try_emplace({carry, axis}, false);
  if (!isNew)
    return entry->second;
  SetVector<Extent> before = trace({loop.getTiedLoopInit(carry)->get(), axis});
  before.insert({carry, axis});
  bool isConstant = intersect(
      before, trace({loop.getTiedLoopYieldedValue(carry)->get(), axis}));
  return constantCarries[{carry, axis}] = isConstant;
}

SmallVector<Extent> ExtentAnalysis::getSourcesThroughCall(OpResult result,
                                                          int64_t axis) {
  auto call = cast<func::CallOp>(result.getOwner());
  auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
      call, call.getCalleeAttr());
  if (!callee.getBody().hasOneBlock())
    return {};
  Extent returned(
      callee.front().getTerminator()->getOperand(result.getResultNumber()),
      axis);
  // A recursive call finds the empty entry.
  if (returnedExtents.try_emplace(returned).second) {
    SetVector<Extent> equal = trace(returned);
    returnedExtents[returned] = equal.takeVector();
  }
  SmallVector<Extent> sources;
  for (auto [value, sourceAxis] : returnedExtents[returned]) {
    auto argument = dyn_cast<BlockArgument>(value);
    if (argument && argument.getOwner() == &callee.front())
      sources.emplace_back(call.getOperand(argument.getArgNumber()),
                           sourceAxis);
  }
  return sources;
}

SmallVector<Extent> ExtentAnalysis::getSourcesThroughHint(Operation *hint,
                                                          Extent extent) {
  auto [value, axis] = extent;
  Region &body = hint->getRegion(0);
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    if (argument.getArgNumber() >= hint->getNumOperands())
      return {};
    return {{hint->getOperand(argument.getArgNumber()), axis}};
  }
  Value yielded = body.front().getTerminator()->getOperand(
      cast<OpResult>(value).getResultNumber());
  return llvm::filter_to_vector(trace({yielded, axis}), [&](auto source) {
    return !body.isAncestor(source.first.getParentRegion());
  });
}

SmallVector<Extent> ExtentAnalysis::getSourcesThroughBranch(OpResult result,
                                                            int64_t axis) {
  if (!branchExtents.contains({result, axis})) {
    auto branch = cast<scf::IfOp>(result.getOwner());
    unsigned position = result.getResultNumber();
    SetVector<Extent> both =
        trace({branch.thenYield().getOperand(position), axis});
    SetVector<Extent> other =
        trace({branch.elseYield().getOperand(position), axis});
    both.remove_if([&](Extent extent) { return !other.contains(extent); });
    branchExtents[{result, axis}] = both.takeVector();
  }
  return SmallVector<Extent>(ArrayRef(branchExtents[{result, axis}]));
}

SmallVector<Extent> ExtentAnalysis::getSourcesThroughWhile(scf::WhileOp loop,
                                                           Extent extent) {
  auto [value, axis] = extent;
  ValueRange passed = loop.getConditionOp().getArgs();
  if (auto result = dyn_cast<OpResult>(value))
    return llvm::filter_to_vector(
        trace({passed[result.getResultNumber()], axis}), [&](Extent source) {
          return loop.isDefinedOutsideOfLoop(source.first);
        });
  auto argument = cast<BlockArgument>(value);
  if (argument.getOwner() == loop.getAfterBody())
    return {{passed[argument.getArgNumber()], axis}};
  if (isConstantAcrossIterations(loop, argument, axis))
    return {{loop.getInits()[argument.getArgNumber()], axis}};
  return {};
}

SmallVector<Extent> ExtentAnalysis::getSources(Extent extent) {
  auto [value, axis] = extent;
  if (axis == kIndexValue) {
    if (std::optional<Extent> source = matchDim(value))
      return {*source};
    return {};
  }

  Operation *op = getOwner(value);
  if (isa<CheckpointOp>(op) || hasCustomRule(op))
    return getSourcesThroughHint(op, extent);
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return getSourcesThroughWhile(loop, extent);
  if (isa<scf::IfOp>(op))
    return getSourcesThroughBranch(cast<OpResult>(value), axis);
  if (isa<func::CallOp>(op))
    return getSourcesThroughCall(cast<OpResult>(value), axis);
  return getDirectSources(value, axis);
}

SetVector<Extent> ExtentAnalysis::trace(Extent extent) {
  SetVector<Extent> equal;
  equal.insert(extent);
  for (size_t next = 0; next < equal.size(); ++next)
    equal.insert_range(getSources(equal[next]));
  return equal;
}

std::optional<Extent> ExtentAnalysis::findSource(OpResult result,
                                                 int64_t axis) {
  SmallVector<Extent> sources = getSources({result, axis});
  return sources.empty() ? std::nullopt : std::optional(sources.front());
}

bool ExtentAnalysis::isExtentOf(Value size, Value tensor, int64_t axis) {
  return intersect(trace({size, kIndexValue}), trace({tensor, axis}));
}

std::optional<Extent>
ExtentAnalysis::findTensorOutside(Value tensor, int64_t axis, Region &scope) {
  for (Extent extent : trace({tensor, axis}))
    if (extent.second != kIndexValue &&
        !scope.isAncestor(extent.first.getParentRegion()))
      return extent;
  return std::nullopt;
}

Value ExtentAnalysis::materialize(ImplicitLocOpBuilder &builder, Value tensor,
                                  int64_t axis, Region &scope) {
  SetVector<Extent> equal = trace({tensor, axis});
  const auto *outside = llvm::find_if(equal, [&](Extent extent) {
    return !scope.isAncestor(extent.first.getParentRegion());
  });
  auto [source, sourceAxis] = outside != equal.end() ? *outside : equal.back();
  if (sourceAxis == kIndexValue)
    return source;
  return tensor::DimOp::create(builder, source, sourceAxis);
}

Extent ExtentAnalysis::findOrigin(Value tensor, int64_t axis) {
  Extent extent(tensor, axis);
  SmallVector<Extent> path;
  // An extent is its own origin while it is on the path, which ends any cycle.
  while (origins.try_emplace(extent, extent).second) {
    path.push_back(extent);
    if (!isDynamicAxis(extent.first, extent.second))
      break;
    SmallVector<Extent> sources = getDirectSources(extent.first, extent.second);
    if (!sources.empty())
      extent = sources.front();
  }
  Extent origin = origins.at(extent);
  for (Extent passed : path)
    origins[passed] = origin;
  return origin;
}

Index ExtentAnalysis::build(ImplicitLocOpBuilder &b, Value tensor,
                            int64_t axis) {
  std::tie(tensor, axis) = findOrigin(tensor, axis);
  if (axis == kIndexValue)
    return {b, tensor};
  if (!tensor.getDefiningOp() || !isDynamicAxis(tensor, axis))
    return Index::extent(b, tensor, axis);
  return TypeSwitch<Operation *, Index>(tensor.getDefiningOp())
      .Case([&](tensor::ExpandShapeOp op) {
        return Index(b, op.getMixedOutputShape()[axis]);
      })
      .Case([&](tensor::CollapseShapeOp op) {
        Index product = 1;
        ReassociationIndices parts = op.getReassociationIndices()[axis];
        for (int64_t part : parts)
          product = product * build(b, op.getSrc(), part);
        return product;
      })
      .Case([&](tensor::PadOp op) {
        Index low(b, op.getMixedLowPad()[axis]);
        Index padding = low + Index(b, op.getMixedHighPad()[axis]);
        return build(b, op.getSource(), axis) + padding;
      })
      .Case([&](tensor::ConcatOp op) {
        if (axis != static_cast<int64_t>(op.getDim()))
          return build(b, op.getInputs().front(), axis);
        Index sum = 0;
        for (Value part : op.getInputs())
          sum = sum + build(b, part, axis);
        return sum;
      })
      .Default([&](Operation *) { return Index::extent(b, tensor, axis); });
}

static OpFoldResult getSize(OpBuilder &b, Location loc, Extent extent) {
  if (extent.second == ExtentAnalysis::kIndexValue)
    return extent.first;
  return tensor::getMixedSize(b, loc, extent.first, extent.second);
}

OpFoldResult nn::originalExtent(OpBuilder &b, Location loc, Value tensor,
                                int64_t axis) {
  return getSize(b, loc, ExtentAnalysis().findOrigin(tensor, axis));
}

void nn::forwardExtents(Operation *root) {
  ExtentAnalysis extents;
  root->walk([&](tensor::DimOp dim) {
    std::optional<Extent> asked = matchDim(dim);
    auto type = dyn_cast<RankedTensorType>(dim.getSource().getType());
    if (!asked || !type || asked->second < 0 || asked->second >= type.getRank())
      return;
    Extent origin = extents.findOrigin(asked->first, asked->second);
    if (origin == *asked && isDynamicAxis(origin.first, origin.second))
      return;
    OpBuilder b(dim);
    dim.replaceAllUsesWith(getValueOrCreateConstantIndexOp(
        b, dim.getLoc(), getSize(b, dim.getLoc(), origin)));
    dim.erase();
  });
}
