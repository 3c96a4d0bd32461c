//===- ExtentOrigins.cpp - Asks for extents where they begin --------------===//

#include "ExtentOrigins.h"

#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <optional>

using namespace mlir;
using namespace mlir::nn;

using Axis = std::pair<Value, int64_t>;

static std::optional<Axis> getDynamicAxis(Value tensor,
                                          std::optional<int64_t> axis) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  if (!type || !axis || *axis < 0 || *axis >= type.getRank() ||
      !type.isDynamicDim(*axis))
    return std::nullopt;
  return Axis(tensor, *axis);
}

/// The axis of an operand that the producer takes `axis` from unchanged.
static std::optional<Axis> stepBack(Axis axis) {
  auto result = dyn_cast<OpResult>(axis.first);
  if (!result)
    return std::nullopt;
  Operation *producer = result.getOwner();
  if (isa<ShapeRuleOpInterface>(producer)) {
    ShapeRule rule = ShapeRule::of(producer);
    Block scratch;
    ImplicitLocOpBuilder b(producer->getLoc(), producer->getContext());
    b.setInsertionPointToEnd(&scratch);
    Extent extent =
        rule.getResults()[result.getResultNumber()].shape[axis.second];
    auto dim =
        rule.materialize(b, extent).value(b).getDefiningOp<tensor::DimOp>();
    if (dim && dim->getBlock() == &scratch)
      return getDynamicAxis(dim.getSource(), dim.getConstantIndex());
  } else if (producer->hasTrait<OpTrait::Elementwise>()) {
    for (Value operand : producer->getOperands())
      if (isa<RankedTensorType>(operand.getType()))
        return getDynamicAxis(operand, axis.second);
  }
  return std::nullopt;
}

void nn::redirectExtents(Operation *root) {
  DenseMap<Axis, Axis> origins;
  auto findOrigin = [&](Axis axis) {
    SmallVector<Axis> path;
    // An axis is its own origin while it is on the path, which ends any cycle.
    while (origins.try_emplace(axis, axis).second) {
      path.push_back(axis);
      axis = stepBack(axis).value_or(axis);
    }
    Axis origin = origins.at(axis);
    for (Axis passed : path)
      origins[passed] = origin;
    return origin;
  };
  root->walk([&](tensor::DimOp dim) {
    std::optional<Axis> asked =
        getDynamicAxis(dim.getSource(), dim.getConstantIndex());
    if (!asked)
      return;
    auto [tensor, axis] = findOrigin(*asked);
    dim.getSourceMutable().set(tensor);
    if (OpBuilder b(dim); axis != asked->second)
      dim.getIndexMutable().set(
          arith::ConstantIndexOp::create(b, dim.getLoc(), axis));
  });
}
