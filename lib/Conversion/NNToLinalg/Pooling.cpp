//===- Pooling.cpp - Pools and their adjoints -----------------------------===//
//
// A pool loops over the taps of each window. Its adjoint loops over the few
// windows that hold each input, so it too writes each element once.
//
//===----------------------------------------------------------------------===//

#include "Image.h"
#include "Patterns.h"
#include "PoolWindows.h"
#include "Reductions.h"
#include "nn/Dialect/NN/Builders/LoopNest.h"
#include "nn/Dialect/NN/Builders/Shapes.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <functional>
#include <limits>

using namespace mlir;
using namespace mlir::nn;

/// Internal. On a max pool, and so on the `nn.pool_argmax` of its derivative,
/// it gives a window's gradient to the last of several NaNs, as PyTorch does.
constexpr StringLiteral lastNanAttrName = "nn.last_nan";

namespace {

/// One iteration of the loops over the taps of each window, or over the windows
/// of each input.
struct WindowElement {
  /// The parallel loops.
  Subscripts axes;
  /// The element of the tensor that the reduction loops walk through.
  Expr element;
  /// If not, `element` is some other element of that tensor.
  Condition exists = true;
  Image<Index> output;
  SmallVector<Index> tap;
};

class Pool {
public:
  Pool(ImplicitLocOpBuilder &b, PoolOpInterface op, ArrayRef<Index> input,
       ArrayRef<Index> output);

  Value average(Value input);
  Value maximum(Value input);
  Value argmax(Value input, bool lastNanWins);
  Value selectTaps(Value input, Value taps);
  Value averageAdjoint(Value outputGrad);
  Value scatterTaps(Value outputGrad, Value taps);

private:
  WindowElement forEachTap(LoopNest &nest, Value input);
  WindowElement forEachWindow(LoopNest &nest, Value outputGrad);
  Expr valueOr(const WindowElement &found, Expr value, Number otherwise);
  Expr tapNumber(const WindowElement &found);
  Expr perElement(Expr total, ArrayRef<Index> output);

  ImplicitLocOpBuilder &b;
  Layout layout;
  Image<Index> inputs, outputs;
  SmallVector<PoolWindows, 3> axes;
};

} // namespace

Pool::Pool(ImplicitLocOpBuilder &b, PoolOpInterface op, ArrayRef<Index> input,
           ArrayRef<Index> output)
    : b(b), layout(op.getLayout()), inputs(Image<Index>::from(input, layout)),
      outputs(Image<Index>::from(output, layout)) {
  for (auto [axis, extent] : llvm::enumerate(inputs.spatial))
    axes.emplace_back(op.getGeometry(), axis, extent, outputs.spatial[axis]);
}

static Image<AffineExpr> addPixelLoops(LoopNest &nest,
                                       const Image<Index> &extents) {
  return Image<AffineExpr>::from(
      nest.parallel(extents.in(Layout::ChannelsLast)), Layout::ChannelsLast);
}

WindowElement Pool::forEachTap(LoopNest &nest, Value input) {
  Image<AffineExpr> output = addPixelLoops(nest, outputs);
  Subscripts taps = nest.reduction(llvm::map_to_vector(
      axes, [](const PoolWindows &axis) { return axis.longest(); }));

  WindowElement found;
  found.axes = output.in(layout);
  found.output = Image<Index>::from(nest.positions(found.axes), layout);
  found.tap = nest.positions(taps);

  if (llvm::all_of(axes, std::mem_fn(&PoolWindows::linearStride))) {
    Image<AffineExpr> source = output;
    for (auto [axis, position, tap] : llvm::zip(axes, source.spatial, taps))
      position = position * *axis.linearStride() + tap;
    found.element = nest.read(input, source.in(layout));
    return found;
  }

  Image<Index> source = found.output;
  for (auto [axis, position, tap] :
       llvm::zip(axes, source.spatial, found.tap)) {
    PoolWindows::Link link = axis.inputOf(position, tap);
    position = link.position;
    found.exists = found.exists & link.exists;
  }
  found.element = nest.gather(input, source.in(layout));
  return found;
}

WindowElement Pool::forEachWindow(LoopNest &nest, Value outputGrad) {
  WindowElement found;
  found.axes = addPixelLoops(nest, inputs).in(layout);
  found.output = Image<Index>::from(nest.positions(found.axes), layout);
  for (auto [axis, position] : llvm::zip(axes, found.output.spatial)) {
    // Without overlap there is no reduction, and the adjoint can be fused.
    Index overlap = axis.overlap();
    Index which =
        overlap.constant() == 1 ? 0 : nest.position(nest.reduction(overlap));
    PoolWindows::Link link = axis.outputOf(position, which);
    position = link.position;
    found.tap.push_back(link.tap);
    found.exists = found.exists & link.exists;
  }
  found.element = nest.gather(outputGrad, found.output.in(layout));
  return found;
}

Expr Pool::valueOr(const WindowElement &found, Expr value, Number otherwise) {
  return value.wrap(
      found.exists.select(value, constant(b, value.getType(), otherwise)));
}

Expr Pool::tapNumber(const WindowElement &found) {
  Index number = 0;
  for (auto [axis, tap] : llvm::zip(axes, found.tap))
    number = number * axis.tapRadix() + tap;
  return convert({b, number.value(b)}, b.getI32Type());
}

/// Divides by the number of inputs in the window of `output`.
Expr Pool::perElement(Expr total, ArrayRef<Index> output) {
  Index count = 1;
  for (auto [axis, position] : llvm::zip(axes, output))
    count = count * axis.inputsIn(position);
  Expr wide = widen(total);
  return wide / convert({b, count.value(b)}, wide.getType());
}

Value Pool::average(Value input) {
  LoopNest summing(b);
  WindowElement tap = forEachTap(summing, input);
  Value totals = summing.sum(valueOr(tap, tap.element, 0), tap.axes);

  LoopNest nest(b);
  Image<AffineExpr> output = addPixelLoops(nest, outputs);
  Expr total = nest.read(totals, output.in(layout));
  return nest.store(perElement(total, nest.positions(output.spatial)),
                    output.in(layout));
}

Value Pool::maximum(Value input) {
  LoopNest nest(b);
  WindowElement tap = forEachTap(nest, input);
  return nest.reduce(
      arith::AtomicRMWKind::maximumf,
      valueOr(tap, tap.element, -std::numeric_limits<double>::infinity()),
      tap.axes);
}

Value Pool::argmax(Value input, bool lastNanWins) {
  Value maxima = maximum(input);
  LoopNest nest(b);
  WindowElement tap = forEachTap(nest, input);
  Expr number = tapNumber(tap);
  // The lowest number wins, so the taps that hold NaN count down from -1.
  if (lastNanWins)
    number = select(ne(tap.element, tap.element), -1 - number, number);
  number = valueOr(tap, number, std::numeric_limits<int>::max());
  Value winners = firstOfMaxima(nest, tap.element, maxima, number, tap.axes);
  if (!lastNanWins)
    return winners;
  return mapElements(b, winners, [](Expr winner) {
    return select(winner < 0, -1 - winner, winner);
  });
}

// Walking the window again reads whole vectors, where decoding each tap would
// take divisions and a gather.
Value Pool::selectTaps(Value input, Value taps) {
  LoopNest nest(b);
  WindowElement tap = forEachTap(nest, input);
  Expr chosen = nest.read(taps, tap.axes);
  Expr term = select(eq(chosen, tapNumber(tap)), tap.element, 0);
  return nest.sum(valueOr(tap, term, 0), tap.axes);
}

Value Pool::averageAdjoint(Value outputGrad) {
  LoopNest nest(b);
  WindowElement window = forEachWindow(nest, outputGrad);
  Expr term = perElement(window.element, window.output.spatial);
  return nest.sum(valueOr(window, term, 0), window.axes);
}

Value Pool::scatterTaps(Value outputGrad, Value taps) {
  LoopNest nest(b);
  WindowElement window = forEachWindow(nest, outputGrad);
  Expr chosen = nest.gather(taps, window.output.in(layout));
  Expr term = select(eq(chosen, tapNumber(window)), window.element, 0);
  return nest.sum(valueOr(window, term, 0), window.axes);
}

/// The pool that `op` applies to its first operand.
static Pool forward(ImplicitLocOpBuilder &b, PoolOpInterface op) {
  SmallVector<Index> input = extentsOf(b, op->getOperand(0));
  return {b, op, input, resultExtents(b, op)};
}

/// The pool whose adjoint `op` applies to its first operand.
static Pool adjoint(ImplicitLocOpBuilder &b, PoolOpInterface op) {
  SmallVector<Index> input = resultExtents(b, op);
  return {b, op, input, extentsOf(b, op->getOperand(0))};
}

void nn::populatePoolingLowerings(RewritePatternSet &patterns) {
  addLowering<AvgPoolOp, AdaptiveAvgPoolOp>(patterns, [](auto &b, auto op) {
    return forward(b, op).average(op.getInput());
  });
  addLowering<MaxPoolOp, AdaptiveMaxPoolOp>(patterns, [](auto &b, auto op) {
    return forward(b, op).maximum(op.getInput());
  });
  addLowering<PoolArgmaxOp>(patterns, [](auto &b, auto op) {
    return forward(b, op).argmax(op.getInput(), op->hasAttr(lastNanAttrName));
  });
  addLowering<PoolSelectOp>(patterns, [](auto &b, auto op) {
    return forward(b, op).selectTaps(op.getInput(), op.getTaps());
  });
  addLowering<AvgPoolAdjointOp>(patterns, [](auto &b, auto op) {
    return adjoint(b, op).averageAdjoint(op.getOutputGrad());
  });
  addLowering<PoolScatterOp>(patterns, [](auto &b, auto op) {
    return adjoint(b, op).scatterTaps(op.getOutputGrad(), op.getTaps());
  });
}
