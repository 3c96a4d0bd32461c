//===- Reductions.cpp - Sums, extremes and range checks -------------------===//

#include "Reductions.h"

#include "Patterns.h"

#include "nn/Dialect/NN/Builders/Shapes.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace mlir::nn;
using arith::AtomicRMWKind;

namespace {

/// Loops over `input` in the order of its axes.
struct Reduction : LoopNest {
  Reduction(ImplicitLocOpBuilder &b, Value input, ArrayRef<int64_t> axes,
            bool keepDims = false)
      : LoopNest(b) {
    for (auto [axis, extent] : llvm::enumerate(extentsOf(b, input))) {
      bool isReduced = llvm::is_contained(axes, static_cast<int64_t>(axis));
      if (!isReduced || keepDims)
        kept.push_back(parallel(isReduced ? 1 : extent));
      all.push_back(isReduced ? reduction(extent) : kept.back());
    }
    element = read(input, all);
  }

  Value highest() {
    return reduce(isFloat() ? AtomicRMWKind::maximumf : AtomicRMWKind::maxs,
                  element, kept);
  }
  Value lowest() {
    return reduce(isFloat() ? AtomicRMWKind::minimumf : AtomicRMWKind::mins,
                  element, kept);
  }
  Value total() { return sum(element, kept); }
  bool isFloat() const { return isa<FloatType>(element.getType()); }

  Subscripts all, kept;
  Expr element;
};

} // namespace

Value nn::firstOfMaxima(LoopNest &nest, Expr element, Value maxima,
                        Expr position, ArrayRef<AffineExpr> axes) {
  Expr isMaximum = eq(element, nest.read(maxima, axes));
  int64_t never = llvm::maxIntN(position.getType().getIntOrFloatBitWidth());
  return nest.reduce(AtomicRMWKind::mins,
                     select(isMaximum | ne(element, element), position, never),
                     axes);
}

static Value lowerArgmax(ImplicitLocOpBuilder &b, ArgmaxOp op) {
  int64_t axis = op.getNormalizedAxis();
  Value maxima = Reduction(b, op.getInput(), axis).highest();
  Reduction nest(b, op.getInput(), axis);
  Expr position(b, nest.position(nest.all[axis]).value(b));
  return firstOfMaxima(nest, nest.element, maxima,
                       convert(position, b.getI64Type()), nest.kept);
}

static Value lowerCheckRange(ImplicitLocOpBuilder &b, CheckRangeOp op) {
  auto unlessIgnored = [&](Expr index, Term checked, Term ignored) {
    Expr result = checked.shapedLike(index);
    if (!op.getIgnore())
      return result;
    // In i64, where an ignored value cannot wrap onto a real one.
    Expr isIgnored = eq(convert(index, b.getI64Type()), *op.getIgnore());
    return select(isIgnored, ignored, result);
  };
  auto extreme = [&](AtomicRMWKind kind, int64_t harmless) {
    Reduction nest(b, op.getIndices(),
                   llvm::to_vector(llvm::seq(op.getType().getRank())));
    Value all = nest.reduce(
        kind, unlessIgnored(nest.element, nest.element, harmless), {});
    Expr scalar(b, tensor::ExtractOp::create(b, all, ValueRange()));
    return Index(b, convert(scalar, b.getIndexType()).getValue());
  };
  Index lowest = extreme(AtomicRMWKind::mins, 0);
  Index highest = extreme(AtomicRMWKind::maxs, -1);

  Index limit(b, op.getLimit());
  Index last = limit - 1;
  Condition noneBelow = lowest >= 0;
  Value inRange = (noneBelow & (highest < limit)).value(b);
  AssertOp::create(b, inRange,
                   values(b, {noneBelow.select(highest, lowest), limit, last}),
                   op.getMessage());

  // The reads that use these may be scheduled ahead of the assertion.
  return mapElements(b, op.getIndices(), [&](Expr index) {
    int64_t largest = llvm::maxIntN(index.getType().getIntOrFloatBitWidth());
    Expr high(b, min(max(last, 0), largest).value(b));
    return unlessIgnored(index, clamp(index, 0, convert(high, index.getType())),
                         index);
  });
}

template <typename OpT>
static void addReduction(RewritePatternSet &patterns,
                         Value (Reduction::*finish)()) {
  addLowering<OpT>(patterns, [finish](ImplicitLocOpBuilder &b, OpT op) {
    Reduction nest(b, op.getInput(), op.getReducedAxes(), op.getKeepDims());
    return (nest.*finish)();
  });
}

void nn::populateReductionLowerings(RewritePatternSet &patterns) {
  addReduction<SumOp>(patterns, &Reduction::total);
  addReduction<MaxOp>(patterns, &Reduction::highest);
  addReduction<MinOp>(patterns, &Reduction::lowest);
  addLowering<ArgmaxOp>(patterns, lowerArgmax);
  addLowering<CheckRangeOp>(patterns, lowerCheckRange);
}
