//===- Recurrent.cpp - Expansion of the convolutional LSTM ----------------===//
//
// One loop over time, so neither the op nor its derivatives grow with the
// length of the sequence.
//
//===----------------------------------------------------------------------===//

#include "Expansion.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::nn;

namespace {
/// Both are [B, H, W, F].
struct State {
  Expr hidden, cell;
};
} // namespace

/// Keeps the size of the image. An even filter has its odd pixel after.
static ConvGeometry samePadding(RankedTensorType filter) {
  SmallVector<int64_t> padding;
  for (int64_t extent : filter.getShape().take_back(2))
    padding.append({(extent - 1) / 2, extent / 2});
  return ConvGeometry::get(2, Layout::ChannelsLast, /*strides=*/{}, padding);
}

static State advance(State state, Expr frame, Expr filter, Expr bias,
                     double forgetBias) {
  constexpr int64_t channels = 3;
  Expr input = concat({frame, state.hidden}, channels);
  Expr gates =
      input.create<ConvOp>(input, filter, samePadding(filter.getTensorType()));
  gates = gates + broadcast(bias, shapeOf(gates), channels);

  int64_t features = filter.getTensorType().getDimSize(0) / 4;
  auto gate = [&](int64_t i) {
    return slice(gates, channels, i * features, features);
  };
  Expr admit = sigmoid(gate(0));
  Expr keep = sigmoid(gate(1) + forgetBias);
  Expr emit = sigmoid(gate(2));
  Expr candidate = tanh(gate(3));
  Expr cell = keep * state.cell + admit * candidate;
  return {emit * tanh(cell), cell};
}

static Results expandConvLstm(ImplicitLocOpBuilder &builder, ConvLstmOp op) {
  auto read = [&](Value value) { return widen({builder, value}); };
  Expr frames = read(op.getInput());
  Expr filter = read(op.getFilter()), bias = read(op.getBias());
  Type type = frames.getElementType();

  Shape shape = shapeOf(frames);
  shape.back() = builder.getIndexAttr(filter.getTensorType().getDimSize(0) / 4);
  Expr history = frames.create<tensor::EmptyOp>(shape, type);
  OpFoldResult steps = shape[1];
  shape.erase(shape.begin() + 1);
  auto initial = [&](unsigned i) {
    if (op.getInitial().empty())
      return full(builder, shape, type, 0);
    return castTo(read(op.getInitial()[i]), tensorTypeOf(shape, type));
  };

  if (llvm::is_contained(history.getTensorType().getShape(), 0))
    return {history, initial(0), initial(1)};

  Expr isLive;
  if (Value lengths = op.getLengths()) {
    Type i64 = builder.getI64Type();
    Expr times = iota(builder, {shape[0], steps}, i64, 1);
    isLive = times < broadcastAlong(convert({builder, lengths}, i64), times, 1);
  }

  auto step = [&](Value t, ArrayRef<Expr> carried) -> Results {
    auto whileLive = [&](Expr live, Term after) {
      if (!isLive)
        return live;
      return select(broadcast(sliceAt(isLive, 1, t), shapeOf(live), 0), live,
                    after);
    };
    // Dropping the new state is not enough: a NaN frame would still reach the
    // filter's gradient, times zero.
    Expr frame = whileLive(sliceAt(frames, 1, t), 0);
    State last{carried[1], carried[2]};
    State next = advance(last, frame, filter, bias, op.getForgetBias());
    Expr hidden = whileLive(next.hidden, last.hidden);
    return {insertAt(hidden, carried[0], 1, t), hidden,
            whileLive(next.cell, last.cell)};
  };
  Results results =
      repeat(builder, steps, {history, initial(0), initial(1)}, step);
  if (Attribute mark = op->getAttr(NNDialect::checkpointAttrName))
    results.front().getValue().getDefiningOp()->setAttr(
        NNDialect::checkpointAttrName, mark);
  return results;
}

void nn::attachRecurrentExpansions(MLIRContext &context) {
  attachExpansion<expandConvLstm>(context);
}
