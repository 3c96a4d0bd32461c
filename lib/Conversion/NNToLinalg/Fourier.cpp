//===- Fourier.cpp - The Fourier transform as contractions ----------------===//
//
// A short transform is one product with a constant matrix. A longer one is a
// few such products, by Stockham's ordering of Cooley and Tukey's algorithm. A
// length with a large prime factor, or that is not known, becomes a convolution
// whose length is a power of two (Bluestein, 1970).
//
//===----------------------------------------------------------------------===//

#include "FourierStages.h"
#include "Patterns.h"
#include "nn/Dialect/Complex.h"
#include "nn/Dialect/NN/Builders/LoopNest.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <numbers>

using namespace mlir;
using namespace mlir::nn;

/// A product of these extents takes less time than several passes over memory.
static constexpr int64_t kMostDirectOnLastAxis = 128, kMostDirect = 32;
/// With few inputs or few frequencies it pays at any length, up to this size.
static constexpr int64_t kFewTerms = 16, kMostMatrixElements = 1 << 16;
static constexpr int64_t kLargestRadix = 16, kLargestPrime = 127;
/// The CPU's own schedule keeps a vector's worth of lines in cache.
static constexpr int64_t kShortestInLanes = 32, kLongestInLanes = 4096,
                         kLargestPrimeInLanes = 19, kFewestLanes = 8;

/// The radices of the stages. None if a factor is too large.
static SmallVector<int64_t> findRadices(int64_t length) {
  SmallVector<int64_t> primes;
  for (int64_t prime = 2; prime <= kLargestPrime; ++prime)
    for (; length % prime == 0; length /= prime)
      primes.push_back(prime);
  if (length != 1)
    return {};
  // As few stages as will do, of even sizes.
  for (size_t stages = 1;; ++stages) {
    SmallVector<int64_t> radices(stages, 1);
    bool fits = true;
    for (int64_t prime : llvm::reverse(primes)) {
      int64_t &smallest = *llvm::min_element(radices);
      fits &= smallest == 1 || smallest * prime <= kLargestRadix;
      smallest *= prime;
    }
    if (fits)
      return radices;
  }
}

namespace {
/// Builds complex tensors of shape [lines..., length, ..., 2] element by
/// element.
class LineMap {
public:
  /// `at(tensor, position)` reads the same line of another tensor, or a table.
  using Reader = function_ref<Complex(Value tensor, Index position)>;

  LineMap(Expr model, int64_t axis)
      : b(model.getBuilder()), axis(axis), extents(extentsOf(b, model)) {}

  Expr build(Index length,
             function_ref<Complex(Index position, Reader at)> element) {
    extents[axis] = length;
    LoopNest nest(b);
    Subscripts all = nest.parallel(extents);
    SmallVector<Index> here = nest.positions(all);
    Complex value =
        element(here[axis], [&](Value tensor, Index position) -> Complex {
          SmallVector<Index> there = here;
          there[axis] = position;
          if (cast<ShapedType>(tensor.getType()).getRank() != std::ssize(here))
            there = {position, 0};
          auto part = [&](int64_t which) {
            there.back() = which;
            return nest.gather(tensor, there);
          };
          return {part(0), part(1)};
        });
    return {b, nest.store((here.back() == 0).select(value.re, value.im), all)};
  }

private:
  ImplicitLocOpBuilder &b;
  int64_t axis;
  SmallVector<Index> extents;
};
} // namespace

/// A table of `exp(2 pi i numerator(j) / denominator)`, computed in f64.
static Expr tabulate(ImplicitLocOpBuilder &b, Index length, Type element,
                     Index denominator, function_ref<Index(Index)> numerator) {
  LoopNest nest(b);
  Subscripts all = nest.parallel({length, 2});
  auto real = [&](Index number) {
    return convert({b, number.value(b)}, b.getF64Type());
  };
  Expr angle = real(numerator(nest.position(all[0]))) / real(denominator) *
               (2 * std::numbers::pi);
  return {b, nest.store(convert({b, (nest.position(all[1]) == 0)
                                        .select(cos(angle), sin(angle))},
                                element),
                        all)};
}

/// The forward transform of a length that is a power of two, but not known.
static Expr transformByHalving(Expr x, int64_t axis, Index length,
                               Index stages) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  Expr roots = tabulate(b, length, x.getElementType(), length,
                        [](Index j) { return 0 - j; });
  Value zero = Index(0).value(b), one = Index(1).value(b);
  auto loop =
      scf::ForOp::create(b, zero, stages.value(b), one, x.getValue(),
                         [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  Expr state(b, loop.getRegionIterArg(0));
  Expr half = Expr(b, length.value(b)) >> (Expr(b, loop.getInductionVar()) + 1);
  Expr next = LineMap(x, axis).build(length, [&](Index position,
                                                 LineMap::Reader at) {
    Expr own(b, position.value(b)), within = own & (half - 1),
                                    start = own - within;
    Index source(
        b,
        (((start * 2) & (Expr(b, length.value(b)) - 1)) + within).getValue());
    return at(state, source) +
           at(roots, Index(b, start.getValue())) *
               at(state, source + Index(b, half.getValue()));
  });
  scf::YieldOp::create(b, castTo(next, x.getType()).getValue());
  return {b, loop.getResult(0)};
}

/// With jk = (j^2 + k^2 - (k - j)^2) / 2, the transform is a convolution with a
/// chirp. `x` is complex, and padded to `length`.
static Expr transformByChirp(Expr x, int64_t axis, Index length,
                             Index frequencies, int64_t sign) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  Index stages = 0, padded = 1;
  for (int64_t size = 1;
       size < std::min<int64_t>(length.upperBound(), 1 << 29) * 2; size *= 2) {
    Condition grows = size < 2 * length - 1;
    stages = grows.select(stages + 1, stages);
    padded = grows.select(Index(2 * size), padded);
  }
  auto transform = [&](Expr lines, int64_t along) {
    return padded.constant() ? lines.create<FftOp>(lines.getType(), lines,
                                                   Value(), ValueRange(), along)
                             : transformByHalving(lines, along, padded, stages);
  };
  // It is even, so the table has the negative positions at its end.
  Index period = max(2 * length, 1);
  Expr chirp = tabulate(b, padded, x.getElementType(), period, [&](Index j) {
    Index distance = min(j, padded - j);
    return sign * mod(distance * distance, period);
  });
  Expr filter =
      transform(LineMap(chirp, 0).build(padded,
                                        [&](Index j, LineMap::Reader at) {
                                          return at(chirp, j).conjugate();
                                        }),
                0);

  LineMap lines(x, axis);
  Expr whole = padAlong(x, axis, padded);
  Expr spectrum = transform(lines.build(padded,
                                        [&](Index j, LineMap::Reader at) {
                                          return at(whole, j) * at(chirp, j);
                                        }),
                            axis);
  // The inverse transform is the conjugate of that of the conjugate.
  Expr convolved = transform(
      lines.build(padded,
                  [&](Index j, LineMap::Reader at) {
                    return (at(spectrum, j) * at(filter, j)).conjugate();
                  }),
      axis);
  Expr result = lines.build(padded, [&](Index k, LineMap::Reader at) {
    return at(convolved, k).conjugate() * at(chirp, k);
  });
  return slice(result, axis, b.getIndexAttr(0), frequencies.folded(b)) /
         extentAsTensor(b, padded.folded(b), x.getElementType());
}

static Value lowerFft(ImplicitLocOpBuilder &b, FftOp op) {
  int64_t axis = op.getAxis(), sign = op.getInverse() ? 1 : -1;
  SmallVector<Index> shape = resultExtents(b, op);
  Expr x(b, op.getInput());
  if (llvm::is_contained(op.getType().getShape(), 0) ||
      llvm::is_contained(x.getTensorType().getShape(), 0))
    return full(b, folded(b, shape), x.getElementType(), 0);
  // Every tensor here has an axis for its parts, of which a real one has one.
  if (op.getFromReal()) {
    Shape withParts = shapeOf(x);
    withParts.push_back(b.getIndexAttr(1));
    x = reshape(x, withParts);
  }
  Index given = Index::extent(b, x, axis), frequencies = shape[axis];
  Index length = op.getLength() ? Index(b, op.getLength()) : given;
  int64_t last = x.getRank() - 1, parts = op.getToReal() ? 1 : 2;
  // Parts that lie apart suit the next transform, and this one's vectors.
  bool isPlanar =
      axis + 1 != last || llvm::all_of(op->getUsers(), llvm::IsaPred<FftOp>);

  int64_t n = length.constant().value_or(0),
          inputs = given.constant().value_or(n),
          outputs = frequencies.constant().value_or(n);
  bool isDirect =
      n != 0 &&
      (n <= (axis + 1 == last ? kMostDirectOnLastAxis : kMostDirect) ||
       (std::min(inputs, outputs) <= kFewTerms &&
        inputs * outputs <= kMostMatrixElements));
  SmallVector<int64_t> radices =
      n == 0 || isDirect ? SmallVector<int64_t>() : findRadices(n);
  Expr y;
  if (isDirect || radices.size() == 1) {
    y = transformDirectly(padAlong(x, axis, inputs),
                          {axis, n, sign, parts, isPlanar}, outputs);
  } else if (!radices.empty()) {
    y = transformInStages(padAlong(x, axis, n),
                          {axis, n, sign, parts, isPlanar}, radices);
  } else {
    y = transformByChirp(padAlong(x, last, 2), axis, length, frequencies, sign);
    y = slice(y, last, 0, parts);
  }
  return reshape(slice(y, axis, b.getIndexAttr(0), frequencies.folded(b)),
                 folded(b, shape));
}

/// Whether butterflies, with a line in each lane, take less time than products.
static bool suitsLanes(FftOp op) {
  int64_t axis = op.getAxis();
  ArrayRef<int64_t> shape =
      op.getInput().getType().getShape().drop_back(op.getFromReal() ? 0 : 1);
  ArrayRef<int64_t> outer = shape.take_front(axis),
                    inner = shape.drop_front(axis + 1);
  int64_t frequencies = op.getType().getDimSize(axis);
  int64_t length = op.getLength()
                       ? getConstantIntValue(op.getLength()).value_or(0)
                       : shape[axis];
  // A dynamic extent is negative here.
  if (length < kShortestInLanes || length > kLongestInLanes ||
      std::min(shape[axis], frequencies) <= kFewTerms ||
      ShapedType::isDynamicShape(inner))
    return false;
  for (int64_t factor = 2; factor <= kLargestPrimeInLanes; ++factor)
    while (length % factor == 0)
      length /= factor;
  int64_t lines = computeProduct(inner);
  if (lines == 1)
    lines = ShapedType::isDynamicShape(outer) ? kFewestLanes
                                              : computeProduct(outer);
  return length == 1 && lines >= kFewestLanes && !llvm::is_contained(outer, 0);
}

namespace {
struct LowerUnlessInLanes : Lowering<FftOp> {
  using Lowering::Lowering;

  LogicalResult matchAndRewrite(FftOp op,
                                PatternRewriter &rewriter) const override {
    return suitsLanes(op) ? failure() : Lowering::matchAndRewrite(op, rewriter);
  }
};
} // namespace

void nn::populateFourierLowerings(RewritePatternSet &patterns,
                                  bool keepsTransforms) {
  if (keepsTransforms)
    patterns.add<LowerUnlessInLanes>(patterns.getContext(), lowerFft);
  else
    addLowering<FftOp>(patterns, lowerFft);
}
