//===- AxisRules.cpp - Batching ops that name their axes ------------------===//

#include "RuleSet.h"

using namespace mlir;
using namespace mlir::nn;

/// The axes of one lane, as axes of the batch.
static SmallVector<int64_t> afterLanes(ArrayRef<int64_t> axes) {
  return llvm::map_to_vector(axes, [](int64_t axis) { return axis + 1; });
}

static SmallVector<int64_t> withLanes(ArrayRef<int64_t> axes) {
  SmallVector<int64_t> all = afterLanes(axes);
  all.insert(all.begin(), 0);
  return all;
}

template <typename OpT>
static Expr batchAlongAxis(OpT op, Lanes lanes) {
  OpT batched = lanes.copy(op);
  batched.setAxis(op.getNormalizedAxis() + 1);
  return {lanes.builder, batched};
}

template <typename OpT>
static Expr batchReduction(OpT op, Lanes lanes) {
  OpT batched = lanes.copy(op);
  batched.setAxes(afterLanes(op.getReducedAxes()));
  return {lanes.builder, batched};
}

static Expr batchAlongLastAxis(Operation *op, Lanes lanes) {
  return {lanes.builder,
          lanes.copy(op, [](OpOperand &) { return true; })->getResult(0)};
}

static Expr batchFft(FftOp op, Lanes lanes) {
  if (op.getLength() && lanes.vary(op.getLength()))
    return {};
  FftOp batched = lanes.copy(op);
  batched.setAxis(op.getAxis() + 1);
  return {lanes.builder, batched};
}

static Expr batchLayerNorm(LayerNormOp op, Lanes lanes) {
  if (lanes.vary(op.getScale()) || lanes.vary(op.getBias()))
    return {};
  auto batched = cast<LayerNormOp>(lanes.copy(
      op, [](OpOperand &operand) { return operand.getOperandNumber() == 0; }));
  batched.setBeginNormAxis(op.getNormalizedAxis() + 1);
  return {lanes.builder, batched};
}

static Expr batchTranspose(TransposeOp op, Lanes lanes) {
  return transpose(lanes(op.getInput()),
                   withLanes(op.getNormalizedPermutation()));
}

static Expr batchBroadcast(BroadcastOp op, Lanes lanes) {
  return broadcast(lanes(op.getInput()), lanes.shapeOf(op),
                   withLanes(op.getDimensions()));
}

/// Whichever of the table and the indices is uniform is not repeated.
static Expr batchGather(GatherOp op, Lanes lanes) {
  int64_t axis = op.getNormalizedAxis(), shared = op.getBatchDims();
  if (!lanes.vary(op.getInput())) {
    Expr indices = moveAxis(lanes(op.getIndices()), 0, shared);
    return moveAxis(indices.create<GatherOp>(lanes.get(op.getInput()), indices,
                                             axis, shared),
                    axis, 0);
  }
  Expr table = lanes(op.getInput());
  if (!lanes.vary(op.getIndices()) && shared == 0)
    return table.create<GatherOp>(table, lanes.get(op.getIndices()), axis + 1,
                                  0);
  return table.create<GatherOp>(table, lanes(op.getIndices()), axis + 1,
                                shared + 1);
}

template <typename OpT>
static Expr batchScatter(OpT op, Lanes lanes) {
  int64_t shared = op.getBatchDims();
  bool sharesIndices = !lanes.vary(op.getIndices()) && shared == 0;
  Expr updates = lanes(op.getUpdates());
  Expr indices =
      sharesIndices ? lanes.get(op.getIndices()) : lanes(op.getIndices());
  return updates.create<OpT>(
      lanes.typeOf(op), updates, indices, dynamicSizes(lanes.shapeOf(op)),
      op.getNormalizedAxis() + 1, sharesIndices ? 0 : shared + 1);
}

static LogicalResult batchBarrier(BarrierOp op, Lanes lanes) {
  Value input = lanes.get(op.getInput());
  Value result =
      BarrierOp::create(lanes.builder, input.getType(), input,
                        llvm::map_to_vector(op.getAfter(), [&](Value value) {
                          return lanes.batch.get(value);
                        }));
  if (lanes.vary(op.getInput()))
    lanes.batch.setBatched(op, result);
  else
    lanes.batch.setUniform(op, result);
  return success();
}

template <typename... Ops>
static void attachAlongAxis(MLIRContext &context) {
  (attachRule<batchAlongAxis<Ops>>(context), ...);
}

template <typename... Ops>
static void attachReductions(MLIRContext &context) {
  (attachRule<batchReduction<Ops>>(context), ...);
}

void nn::attachAxisRules(MLIRContext &context) {
  attachAlongAxis<ArgmaxOp, ArgsortOp, CummaxOp, CumsumOp, LogSoftmaxOp,
                  SoftmaxOp>(context);
  attachReductions<MaxOp, MeanOp, MinOp, SumOp>(context);
  attachRule<batchAlongLastAxis, CrossEntropyOp, SortOp>(context);
  attachRule<batchLayerNorm>(context);
  attachRule<batchTranspose>(context);
  attachRule<batchReshape, ReshapeOp>(context);
  attachRule<batchBroadcast>(context);
  attachRule<batchGather>(context);
  attachRule<batchScatter<ScatterAddOp>>(context);
  attachRule<batchScatter<ScatterMaxOp>>(context);
  attachRule<batchScatter<ScatterMinOp>>(context);
  attachRule<batchFft>(context);
  attachRule<batchBarrier>(context);
}
