//===- Matrices.cpp - Expansions of solutions and determinants ------------===//
//
// Each starts from `nn.lu` of its matrix, which they therefore share. Their
// derivatives are solutions with the same factors.
//
//===----------------------------------------------------------------------===//

#include "Expansion.h"

#include "nn/Dialect/NN/Builders/LoopNest.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::nn;
using arith::AtomicRMWKind;

namespace {
struct Factors {
  explicit Factors(Expr matrix) {
    RankedTensorType type = matrix.getTensorType();
    ArrayRef<int64_t> shape = type.getShape();
    ImplicitLocOpBuilder &b = matrix.getBuilder();
    auto op =
        LuOp::create(b, type, type.clone(shape.drop_back(), b.getI32Type()),
                     type.clone(shape.drop_back(2)), matrix);
    lu = matrix.wrap(op.getFactors());
    rows = matrix.wrap(op.getRows());
    parity = matrix.wrap(op.getParity());
  }

  Expr solve(Expr matrix, Expr rhs, bool isTransposed) const {
    return rhs.create<LuSolveOp>(rhs.getType(), matrix, rhs, lu, rows,
                                 isTransposed);
  }

  /// Combines a function of the pivots of each matrix.
  Expr foldPivots(AtomicRMWKind kind, function_ref<Expr(Expr)> function) const {
    ImplicitLocOpBuilder &b = lu.getBuilder();
    SmallVector<Index> extents = extentsOf(b, lu);
    LoopNest nest(b);
    Subscripts batch = nest.parallel(ArrayRef(extents).drop_back(2)),
               diagonal = batch;
    diagonal.append(2, nest.reduction(extents.back()));
    return {b, nest.reduce(kind, function(nest.read(lu, diagonal)), batch)};
  }

  Expr lu, rows, parity;
};
} // namespace

static Expr identityLike(Expr x) {
  return convert(eq(diagonalNumbers(x), 0), x.getElementType());
}

static Expr overMatrices(Expr perMatrix, Expr like) {
  return broadcastAlong(perMatrix, like,
                        {like.getRank() - 2, like.getRank() - 1});
}

static Expr substitute(Expr matrix, Expr rhs, bool isLower, bool isTransposed) {
  return rhs.create<SolveTriangularOp>(rhs.getType(), matrix, rhs, isLower,
                                       /*unit_diagonal=*/isLower, isTransposed);
}

static Expr takeRows(Expr x, Expr rows) {
  return x.create<GatherOp>(x, rows, x.getRank() - 2, x.getRank() - 2);
}

static Results expandLuSolve(ImplicitLocOpBuilder &b, LuSolveOp op) {
  Expr lu(b, op.getFactors()), rhs(b, op.getRhs()), rows(b, op.getRows());
  if (!op.getTransposed())
    return {substitute(lu, substitute(lu, takeRows(rhs, rows), true, false),
                       false, false)};
  int64_t last = rows.getRank() - 1;
  Expr places = rows.create<ScatterAddOp>(
      rows.getType(), iota(b, shapeOf(rows), b.getI32Type(), last), rows,
      dynamicSizes(shapeOf(rows)), last, last);
  return {takeRows(substitute(lu, substitute(lu, rhs, false, true), true, true),
                   places)};
}

static Results expandSolve(ImplicitLocOpBuilder &b, SolveOp op) {
  Expr matrix(b, op.getMatrix());
  return {
      Factors(matrix).solve(matrix, {b, op.getRhs()}, /*isTransposed=*/false)};
}

/// Gives `value` the derivative of the logarithm of the determinant, or with
/// `isExponential` that times the value itself.
static Expr withJacobiFormula(Expr value, Expr matrix, const Factors &factors,
                              bool isExponential) {
  ImplicitLocOpBuilder &b = value.getBuilder();
  auto op = CustomJvpOp::create(b, value.getType(), matrix.getValue());
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(op.getBody());
  YieldOp::create(b, value.getValue());
  Block &rule = op.getTangent().front();
  b.setInsertionPointToStart(&rule);
  Expr point(b, rule.getArgument(0)), result(b, rule.getArgument(1)),
      change(b, rule.getArgument(2));
  Expr inverse =
      factors.solve(point, identityLike(point), /*isTransposed=*/false);
  Expr tangent = sum(transposeMatrices(inverse) * change,
                     {point.getRank() - 2, point.getRank() - 1});
  YieldOp::create(
      b, castTo(isExponential ? tangent * result : tangent, value.getType())
             .getValue());
  return value.wrap(op.getResult(0));
}

static Results expandSlogdet(ImplicitLocOpBuilder &b, SlogdetOp op) {
  Expr matrix(b, op.getMatrix());
  Factors factors(matrix);
  Expr sign = factors.foldPivots(AtomicRMWKind::mulf, [](Expr x) {
    return select(x > 0, 1, select(x < 0, -1, x));
  });
  Expr logarithm = factors.foldPivots(AtomicRMWKind::addf,
                                      [](Expr x) { return log(abs(x)); });
  return {
      sign * factors.parity + 0.0,
      withJacobiFormula(logarithm, matrix, factors, /*isExponential=*/false)};
}

/// In f64, where the pivots of an f32 matrix seldom overflow on the way.
static Expr determinantOf(const Factors &factors) {
  Expr product = factors.foldPivots(AtomicRMWKind::mulf, [](Expr x) {
    return convert(x, x.getBuilder().getF64Type());
  });
  return convert(product, factors.lu.getElementType()) * factors.parity;
}

/// For each pivot that is no more than rounding, a size that it could well have
/// had, and 0 for the others. Scaling a row or a column makes none vanish.
static Expr sizesOfLostPivots(Expr lu) {
  int64_t last = lu.getRank() - 1;
  int precision = static_cast<int>(
      cast<FloatType>(lu.getElementType()).getFPMantissaWidth());
  Expr numbers = diagonalNumbers(lu);
  Expr pivots = sum(select(eq(numbers, 0), abs(lu), 0), last);
  Expr cancelled =
      sum(select(numbers < 0, abs(lu * transposeMatrices(lu)), 0), last);
  Expr isLost = (pivots <= cancelled * std::ldexp(64, -precision)) &
                (cancelled < INFINITY);
  // A zero that nothing led to is sized like the rest of the matrix.
  Expr least = -reduceMax(select(isLost, -INFINITY, -pivots), last - 1);
  Expr most = reduceMax(select(numbers > 0, abs(lu), 0), {last - 1, last});
  Expr usual = select(least < INFINITY, least, select(most > 0, most, 1));
  return select(
      isLost,
      select(cancelled > 0, cancelled, broadcastAlong(usual, pivots, last - 1)),
      0);
}

/// With `t * sizes` added to the pivots, the determinant and its derivatives
/// are polynomials in `t`. They are interpolated at 0 from an even number of
/// Chebyshev's nodes, at which the matrix is regular.
static Expr interpolateDeterminant(Expr matrix, const Factors &factors,
                                   Expr sizes) {
  ImplicitLocOpBuilder &b = matrix.getBuilder();
  Type element = matrix.getElementType();
  int64_t last = matrix.getRank() - 1;
  Index half = floorDiv(Index::extent(b, matrix, last), 2) + 1;
  Expr step = select(eq(diagonalNumbers(matrix), 0),
                     broadcastAlong(sizes, matrix, last), 0);
  auto real = [&](Index number) {
    return extentAsTensor(b, number.folded(b), b.getF64Type());
  };
  return repeat(
      b, (2 * half).folded(b), zerosLike(factors.parity),
      [&](Value counter, ArrayRef<Expr> total) -> Results {
        Index k(b, counter);
        Expr angle = real(2 * k + 1) / real(4 * half) * std::numbers::pi;
        Expr weight = real(2 * mod(k + half, 2) - 1) * sin(angle) /
                      (cos(angle) * real(2 * half));
        Factors moved = factors;
        moved.lu = factors.lu + step * convert(cos(angle), element);
        return {total[0] + withJacobiFormula(determinantOf(moved), matrix,
                                             moved, /*isExponential=*/true) *
                               convert(weight, element)};
      })[0];
}

/// Jacobi's formula divides by the pivots, and so serves only regular matrices.
static Results expandDet(ImplicitLocOpBuilder &b, DetOp op) {
  Expr matrix(b, op.getMatrix());
  Factors factors(matrix);
  Expr sizes = sizesOfLostPivots(factors.lu);
  Expr isSingular = sum(sizes, sizes.getRank() - 1) > 0;
  Factors regular = factors;
  regular.lu = select(overMatrices(isSingular, matrix), identityLike(matrix),
                      factors.lu);
  Expr value = determinantOf(factors);
  Expr changing = withJacobiFormula(select(isSingular, 0, value), matrix,
                                    regular, /*isExponential=*/true);

  Expr count = sum(convert(isSingular, b.getI64Type()),
                   getOtherAxes({}, isSingular.getRank()));
  auto branch = scf::IfOp::create(
      b, value.getType(),
      count.create<tensor::ExtractOp>(count, ValueRange()) > 0,
      /*withElseRegion=*/true);
  {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b,
                         castTo(zerosLike(value), value.getType()).getValue());
    b.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(
        b,
        castTo(interpolateDeterminant(matrix, factors, sizes), value.getType())
            .getValue());
  }
  // The value is the product of the pivots, which may be exactly zero.
  auto joined = CustomJvpOp::create(
      b, value.getType(),
      select(isSingular, value.wrap(branch.getResult(0)), changing).getValue());
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(joined.getBody());
  YieldOp::create(b, value.getValue());
  b.setInsertionPointToStart(&joined.getTangent().front());
  YieldOp::create(b, joined.getTangent().getArgument(2));
  return {value.wrap(joined.getResult(0))};
}

void nn::attachMatrixExpansions(MLIRContext &context) {
  attachExpansion<expandLuSolve>(context);
  attachExpansion<expandSolve>(context);
  attachExpansion<expandSlogdet>(context);
  attachExpansion<expandDet>(context);
}
