//===- MatrixRules.cpp - Derivatives of solutions and factors -------------===//

#include "RuleSet.h"

#include "nn/Dialect/NNOps.h"

using namespace mlir;
using namespace mlir::nn;

/// Solves with the matrix of `op`, or with `flips` with its transpose.
template <typename OpT>
static Expr solveAgain(OpT op, Expr rhs, bool flips) {
  auto again = cast<OpT>(rhs.getBuilder().clone(*op));
  again->setLoc(rhs.getBuilder().getLoc());
  again.getRhsMutable().set(castTo(rhs, op.getRhs().getType()));
  again.setTransposed(op.getTransposed() != flips);
  return rhs.wrap(again);
}

/// Zeroes what the op does not read of a change in its matrix.
static Expr keepRead(LuSolveOp, Expr change) { return change; }

static Expr keepRead(SolveTriangularOp op, Expr change) {
  Expr outwards =
      op.getLower() ? 0 - diagonalNumbers(change) : diagonalNumbers(change);
  return select(outwards >= (op.getUnitDiagonal() ? 1 : 0), change, 0);
}

template <typename OpT>
static LogicalResult pushForwardSolution(OpT op, ImplicitLocOpBuilder &builder,
                                         Pushforward &pushforward) {
  Expr d(builder, pushforward.getTangent(op.getRhs()));
  if (Expr change{builder, pushforward.getTangent(op.getMatrix())}) {
    change = keepRead(op, change);
    Expr shift = matmul(op.getTransposed() ? transposeMatrices(change) : change,
                        change.wrap(op));
    d = d ? d - shift : -shift;
  }
  if (d)
    pushforward.setTangent(op, solveAgain(op, d, /*flips=*/false));
  return success();
}

template <typename OpT>
static LogicalResult pullBackSolution(OpT op, ImplicitLocOpBuilder &builder,
                                      Pullback &pullback) {
  Expr x(builder, op),
      g = solveAgain(op, x.wrap(pullback.getCotangent(op)), /*flips=*/true);
  pullback.add(op.getRhs(), {g});
  if (pullback.isActive(op.getMatrix()))
    pullback.add(op.getMatrix(),
                 {keepRead(op, -(op.getTransposed()
                                     ? matmul(x, transposeMatrices(g))
                                     : matmul(g, transposeMatrices(x))))});
  return success();
}

/// `l` times the lower triangle, with half the diagonal, of `inv(l) d inv(l)'`.
static Expr choleskyTangent(CholeskyOp op, Expr d) {
  Expr l = d.wrap(op), numbers = diagonalNumbers(d);
  auto divide = [&](Expr x) {
    return x.create<SolveTriangularOp>(x.getType(), l, x, /*lower=*/true, false,
                                       false);
  };
  Expr inner = divide(
      transposeMatrices(divide(select(numbers <= 0, d, transposeMatrices(d)))));
  return matmul(
      l, select(numbers < 0, inner, select(eq(numbers, 0), 0.5 * inner, 0)));
}

void nn::addMatrixRules(RuleSet rules) {
  rules.zero<LuOp>();
  rules.forward<pushForwardSolution<LuSolveOp>>();
  rules.reverse<pullBackSolution<LuSolveOp>>();
  rules.forward<pushForwardSolution<SolveTriangularOp>>();
  rules.reverse<pullBackSolution<SolveTriangularOp>>();
  rules.tangent<choleskyTangent>();
}
