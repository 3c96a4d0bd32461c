//===- FourierStages.cpp - Transforms of a known length -------------------===//
//
// After the stages whose radices multiply to K, a line holds K frequencies of
// each of its J = N / K interleaved subsequences. A stage of radix r takes
// y[k, p J/r + j] to y[q K + k, j], by a sum over p with the weights
// exp(2 pi i p (q K + k) / K r). The parts are one more index of that product.
//
//===----------------------------------------------------------------------===//

#include "FourierStages.h"

#include "nn/Dialect/Complex.h"
#include "nn/Dialect/NN/Builders/LoopNest.h"
#include "nn/Dialect/NN/Builders/Shapes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::nn;

/// Up to this many weights, a stage has a matrix of its own for each k.
static constexpr int64_t kMostTwiddledWeights = 1024;

/// What part `from` of a number adds to part `to` of its product with `factor`.
static double weightOf(std::complex<double> factor, int64_t from, int64_t to) {
  return from == to  ? factor.real()
         : from == 0 ? factor.imag()
                     : -factor.imag();
}

static Value buildTable(ImplicitLocOpBuilder &b, ArrayRef<int64_t> shape,
                        Type element,
                        function_ref<double(ArrayRef<int64_t>)> at) {
  auto type = RankedTensorType::get(shape, element);
  SmallVector<int64_t> strides = computeStrides(shape);
  SmallVector<double> numbers =
      llvm::map_to_vector(llvm::seq(type.getNumElements()), [&](int64_t i) {
        return at(delinearize(i, strides));
      });
  return arith::ConstantOp::create(
      b, element.isF64()
             ? DenseElementsAttr::get(type, ArrayRef(numbers))
             : DenseElementsAttr::get(
                   type, ArrayRef(llvm::to_vector_of<float>(numbers))));
}

Expr nn::padAlong(Expr x, int64_t axis, Index extent) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  SmallVector<Index> low(x.getRank()), high = low, wanted = extentsOf(b, x);
  high[axis] = extent - std::exchange(wanted[axis], extent);
  return castTo({b, padWithZeros(b, x, low, high)},
                tensorTypeOf(folded(b, wanted), x.getElementType()));
}

namespace {
struct Stage {
  /// K, r and J / r, and how many of the q it gives.
  int64_t done, radix, rest, outputs;
  /// Of the roots of unity.
  int64_t period;
  int64_t resultParts;
  bool isPlanar;
};
} // namespace

/// Multiplies y[k, p J/r + j] by the part of its weights that depends on k.
static Expr twiddle(Expr y, const Transform &transform, const Stage &stage) {
  ImplicitLocOpBuilder &b = y.getBuilder();
  int64_t axis = transform.axis;
  Value table =
      buildTable(b, {2, stage.radix, stage.done}, y.getElementType(),
                 [&](ArrayRef<int64_t> at) {
                   return weightOf(rootOfUnity(transform.sign * at[1] * at[2],
                                               stage.period),
                                   0, at[0]);
                 });
  SmallVector<Index> extents = extentsOf(b, y);
  LoopNest nest(b);
  Subscripts outer = nest.parallel(ArrayRef(extents).take_front(axis));
  AffineExpr part = nest.parallel(2), k = nest.parallel(stage.done),
             p = nest.parallel(stage.radix), j = nest.parallel(stage.rest);
  Subscripts inner =
      nest.parallel(ArrayRef(extents).drop_front(axis + 1).drop_back());
  auto read = [&](AffineExpr which) {
    return nest.read(y, llvm::to_vector(llvm::concat<AffineExpr>(
                            Subscripts(outer),
                            Subscripts{(k * stage.radix + p) * stage.rest + j},
                            Subscripts(inner), Subscripts{which})));
  };
  Expr cross =
      read(1 - part) * nest.read(table, {b.getAffineConstantExpr(1), p, k});
  Expr product =
      read(part) * nest.read(table, {b.getAffineConstantExpr(0), p, k}) +
      Expr(b, (nest.position(part) == 0).select(-cross, cross));
  Expr stored(
      b, nest.store(product, llvm::to_vector(llvm::concat<AffineExpr>(
                                 Subscripts(outer), Subscripts{part, k, p, j},
                                 Subscripts(inner)))));
  extents.insert(extents.begin() + axis, extents.pop_back_val());
  return moveAxis(reshape(stored, folded(b, extents)), axis, y.getRank() - 1);
}

static Expr runStage(Expr y, const Transform &transform, const Stage &stage) {
  ImplicitLocOpBuilder &b = y.getBuilder();
  bool isTwiddled = stage.done == 1 || stage.done * stage.radix * stage.radix <=
                                           kMostTwiddledWeights;
  if (!isTwiddled)
    y = twiddle(y, transform, stage);
  int64_t axis = transform.axis, last = y.getRank() - 1,
          parts = y.getTensorType().getDimSize(last);
  // The weights lie as the result does: [k, from, p, to, q] or [k, from, p, q,
  // to].
  int64_t toAxis = stage.isPlanar ? 3 : 4, qAxis = 7 - toAxis;
  SmallVector<int64_t> shape{isTwiddled ? stage.done : 1, parts, stage.radix, 0,
                             0};
  shape[toAxis] = stage.resultParts;
  shape[qAxis] = stage.outputs;
  Value weights =
      buildTable(b, shape, y.getElementType(), [&](ArrayRef<int64_t> at) {
        return weightOf(rootOfUnity(transform.sign * at[2] *
                                        (at[qAxis] * stage.done + at[0]),
                                    stage.period),
                        at[1], at[toAxis]);
      });

  SmallVector<Index> extents = extentsOf(b, y);
  LoopNest nest(b);
  Subscripts outer = nest.parallel(ArrayRef(extents).take_front(axis));
  AffineExpr to = nest.parallel(stage.resultParts),
             q = nest.parallel(stage.outputs), k = nest.parallel(stage.done),
             j = nest.parallel(stage.rest);
  Subscripts inner =
      nest.parallel(ArrayRef(extents).drop_front(axis + 1).drop_back());
  AffineExpr from = nest.reduction(parts), p = nest.reduction(stage.radix);
  auto around = [&](ArrayRef<AffineExpr> middle) {
    Subscripts all = outer;
    llvm::append_range(all, middle);
    all.append(inner);
    return all;
  };
  Subscripts source = around((k * stage.radix + p) * stage.rest + j),
             weight{isTwiddled ? k : b.getAffineConstantExpr(0), from, p, q, q};
  source.push_back(from);
  weight[toAxis] = to;
  Subscripts result =
      stage.isPlanar ? around({to, q, k, j}) : around({q, k, j});
  if (!stage.isPlanar)
    result.push_back(to);
  Expr element = nest.read(y, source);
  Expr stored(b, nest.sum(element * nest.read(weights, weight), result));

  extents[axis] = stage.outputs * stage.done * stage.rest;
  extents.pop_back();
  int64_t partAxis = stage.isPlanar ? axis : last;
  extents.insert(extents.begin() + partAxis, stage.resultParts);
  return moveAxis(reshape(stored, folded(b, extents)), partAxis, last);
}

Expr nn::transformDirectly(Expr x, const Transform &transform,
                           int64_t frequencies) {
  return runStage(x, transform,
                  {1, x.getTensorType().getDimSize(transform.axis), 1,
                   frequencies, transform.length, transform.resultParts,
                   transform.isPlanar});
}

Expr nn::transformInStages(Expr x, const Transform &transform,
                           ArrayRef<int64_t> radices) {
  int64_t done = 1;
  for (int64_t radix : radices) {
    int64_t period = done * radix;
    x = runStage(x, transform,
                 {done, radix, transform.length / period, radix, period,
                  period == transform.length ? transform.resultParts : 2,
                  true});
    done = period;
  }
  return x;
}
