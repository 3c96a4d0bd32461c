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

using namespace mlir;
using namespace mlir::nn;

#include <cmath>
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

/// The determinant by products and sums alone (Bird, 2011), which can be
/// differentiated anywhere. On a triangular matrix, nothing cancels in its
/// value.
static Expr determinantWithoutDivision(Expr matrix) {
  ImplicitLocOpBuilder &b = matrix.getBuilder();
  int64_t last = matrix.getRank() - 1;
  Expr numbers = diagonalNumbers(matrix);
  Index order = Index::extent(b, matrix, last);
  Expr power = repeat(
      b, (order - 1).folded(b), matrix,
      [&](Value, ArrayRef<Expr> state) -> Results {
        Expr diagonal = broadcastAlong(
            sum(select(eq(numbers, 0), state[0], 0), last), matrix, last - 1);
        Expr later = broadcastAlong(sum(select(numbers > 0, diagonal, 0), last),
                                    matrix, last);
        return {matmul(
            select(numbers > 0, -state[0], select(eq(numbers, 0), later, 0)),
            matrix)};
      })[0];
  return sliceAt(sliceAt(power, last, 0), last - 1, 0);
}

/// Jacobi's formula divides by the pivots. Where one is no more than rounding,
/// the matrix is instead brought to triangular form by constant row operations.
static Results expandDet(ImplicitLocOpBuilder &b, DetOp op) {
  Expr matrix(b, op.getMatrix());
  Factors factors(matrix);
  auto size = [](Expr x) { return abs(x); };
  double noise =
      64 *
      std::ldexp(
          1.0,
          -static_cast<int>(
              cast<FloatType>(matrix.getElementType()).getFPMantissaWidth()));
  Expr largest = factors.foldPivots(AtomicRMWKind::maximumf, size);
  Expr isSingular =
      (factors.foldPivots(AtomicRMWKind::minimumf, size) <= largest * noise) &
      (largest < INFINITY);
  Expr product = factors.foldPivots(AtomicRMWKind::mulf, [](Expr x) {
    return x;
  }) * factors.parity;

  Factors regular = factors;
  regular.lu = select(overMatrices(isSingular, matrix), identityLike(matrix),
                      factors.lu);
  Expr value = withJacobiFormula(select(isSingular, 0, product), matrix,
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
    Expr change = substitute(
        factors.lu, takeRows(matrix - stopGradient(matrix), factors.rows), true,
        false);
    Expr triangular =
        select(diagonalNumbers(matrix) >= 0, factors.lu, 0) + change;
    Expr exact = determinantWithoutDivision(
        select(overMatrices(isSingular, matrix), triangular, 0));
    scf::YieldOp::create(
        b, castTo(exact * factors.parity, value.getType()).getValue());
  }
  return {value + value.wrap(branch.getResult(0))};
}

void nn::attachMatrixExpansions(MLIRContext &context) {
  attachExpansion<expandLuSolve>(context);
  attachExpansion<expandSolve>(context);
  attachExpansion<expandSlogdet>(context);
  attachExpansion<expandDet>(context);
}
