//===- LaneLoop.cpp - Runs the lanes one by one ---------------------------===//

#include "LaneLoop.h"

#include "Lanes.h"
#include "nn/Dialect/NN/Analysis/Extents.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::nn;

SmallVector<Value>
nn::stackLanes(ImplicitLocOpBuilder &builder, OpFoldResult count,
               TypeRange types, ArrayRef<Shape> shapes,
               function_ref<SmallVector<Value>(Value lane)> build) {
  SmallVector<Value> stacks;
  for (auto [type, shape] : llvm::zip_equal(types, shapes))
    stacks.push_back(
        tensor::EmptyOp::create(builder, shape, getElementTypeOrSelf(type)));
  Value zero = constant(builder, builder.getIndexType(), 0);
  Value one = constant(builder, builder.getIndexType(), 1);
  auto loop =
      scf::ForOp::create(builder, zero, indexValue(builder, count), one, stacks,
                         [](OpBuilder &, Location, Value, ValueRange) {});

  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  Value lane = loop.getInductionVar();
  SmallVector<Value> next = build(lane);
  for (auto [value, stack] : llvm::zip_equal(next, loop.getRegionIterArgs())) {
    if (!isa<RankedTensorType>(value.getType()))
      value = tensor::FromElementsOp::create(
          builder, tensorTypeOf({}, value.getType()), value);
    value = insertAt({builder, value}, {builder, stack}, 0, lane);
  }
  scf::YieldOp::create(builder, next);
  return loop.getResults();
}

static SmallVector<Value> runLane(ImplicitLocOpBuilder &builder, Block &body,
                                  ValueRange inputs, OpFoldResult lane) {
  IRMapping counterparts;
  for (auto [argument, input] : llvm::zip_equal(body.getArguments(), inputs))
    counterparts.map(
        argument,
        takeLane({builder, input}, lane, argument.getType()).getValue());
  for (Operation &op : body.without_terminator())
    builder.clone(op, counterparts);
  return llvm::map_to_vector(
      body.getTerminator()->getOperands(),
      [&](Value value) { return counterparts.lookupOrDefault(value); });
}

/// An extent of `yielded` that comes from outside the body, or else null.
static Value findOuterExtent(ImplicitLocOpBuilder &builder, VmapOp op,
                             ValueRange inputs, Value yielded, int64_t axis) {
  auto [origin, originAxis] = ExtentAnalysis().findOrigin(yielded, axis);
  if (auto argument = dyn_cast<BlockArgument>(origin);
      argument && argument.getOwner() == op.getBody())
    return tensor::DimOp::create(builder, inputs[argument.getArgNumber()],
                                 originAxis + 1);
  if (op.getRegion().isAncestor(origin.getParentRegion()))
    return {};
  return originAxis == ExtentAnalysis::kIndexValue
             ? origin
             : tensor::DimOp::create(builder, origin, originAxis);
}

/// The shapes of the stacks. An extent that only running the body can tell is
/// taken from a silent run of lane 0, and is 0 without lanes.
static SmallVector<Shape> findShapes(ImplicitLocOpBuilder &builder, VmapOp op,
                                     ValueRange inputs, OpFoldResult count) {
  SmallVector<Shape> shapes;
  SmallVector<std::pair<size_t, int64_t>> unknown;
  for (auto [position, yielded] :
       llvm::enumerate(op.getBody()->getTerminator()->getOperands())) {
    Shape &shape = shapes.emplace_back(1, count);
    auto type = dyn_cast<RankedTensorType>(yielded.getType());
    for (int64_t axis : llvm::seq(type ? type.getRank() : 0)) {
      if (!type.isDynamicDim(axis)) {
        shape.push_back(builder.getIndexAttr(type.getDimSize(axis)));
        continue;
      }
      Value extent = findOuterExtent(builder, op, inputs, yielded, axis);
      shape.push_back(extent);
      if (!extent)
        unknown.emplace_back(position, axis);
    }
  }
  if (unknown.empty())
    return shapes;

  Value zero = constant(builder, builder.getIndexType(), 0);
  auto probe = scf::IfOp::create(
      builder, SmallVector<Type>(unknown.size(), zero.getType()),
      indexValue(builder, count) > 0, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(probe.elseBlock());
  scf::YieldOp::create(builder, SmallVector<Value>(unknown.size(), zero));
  builder.setInsertionPointToStart(probe.thenBlock());
  SmallVector<Value> first = runLane(builder, *op.getBody(), inputs, zero),
                     extents;
  for (auto [which, extent] : llvm::zip_equal(unknown, probe.getResults())) {
    extents.push_back(
        tensor::DimOp::create(builder, first[which.first], which.second));
    shapes[which.first][which.second + 1] = extent;
  }
  scf::YieldOp::create(builder, extents);
  probe.walk([](PrintOp print) { print.erase(); });
  return shapes;
}

SmallVector<Value> nn::stackBody(ImplicitLocOpBuilder &builder, VmapOp op,
                                 ValueRange inputs, OpFoldResult count) {
  SmallVector<Shape> shapes = findShapes(builder, op, inputs, count);
  return stackLanes(
      builder, count, op.getBody()->getTerminator()->getOperandTypes(), shapes,
      [&](Value lane) {
        SmallVector<Value> results =
            runLane(builder, *op.getBody(), inputs, lane);
        for (auto [position, result, shape] :
             llvm::enumerate(results, shapes)) {
          for (auto [axis, extent] :
               llvm::enumerate(ArrayRef(shape).drop_front())) {
            auto wanted = dyn_cast<Value>(extent);
            if (!wanted)
              continue;
            Expr found(builder, tensor::DimOp::create(builder, result, axis));
            AssertOp::create(
                builder, eq(found, found.wrap(wanted)),
                ValueRange{lane, found, wanted},
                ("'nn.vmap' op lane {0} yields extent {1} on axis " +
                 Twine(axis) + " of value #" + Twine(position) +
                 ", but lane 0 yields {2}")
                    .str());
          }
        }
        return results;
      });
}
