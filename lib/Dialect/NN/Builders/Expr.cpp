//===- Expr.cpp - Values with operators, for writing formulas -------------===//

#include "nn/Dialect/Expr.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::nn {

static bool isFloat(Expr x) { return isa<FloatType>(x.getElementType()); }

/// A scalar or vector ranks below any tensor, and a literal below all.
static int64_t precedence(Expr x) {
  if (!x)
    return -2;
  return isa<RankedTensorType>(x.getType()) ? x.getRank() : -1;
}

static Type withElementType(Type type, Type elementType) {
  if (auto shaped = dyn_cast<ShapedType>(type))
    return shaped.clone(elementType);
  return elementType;
}

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

TypedAttr Number::getAttr(Type scalarType) const {
  if (isa<FloatType>(scalarType))
    return FloatAttr::get(
        scalarType,
        std::visit([](auto v) { return static_cast<double>(v); }, value));
  int64_t integer =
      std::visit([](auto v) { return static_cast<int64_t>(v); }, value);
  unsigned width = scalarType.isIndex() ? IndexType::kInternalStorageBitWidth
                                        : scalarType.getIntOrFloatBitWidth();
  return IntegerAttr::get(
      scalarType, APInt(64, integer, /*isSigned=*/true).sextOrTrunc(width));
}

Expr Term::getExpr() const {
  const Expr *expr = std::get_if<Expr>(&term);
  return expr ? *expr : Expr();
}

Expr Term::shapedLike(Expr like) const {
  Expr x = getExpr();
  if (!x)
    return fullLike(like, std::get<Number>(term));
  if (precedence(x) < precedence(like)) {
    if (!isa<RankedTensorType>(x.getType()))
      x = x.create<tensor::FromElementsOp>(
          RankedTensorType::get({}, x.getType()), x.getValue());
    x = broadcast(x, shapeOf(like), {});
  }
  return castTo(x, withElementType(like.getType(), x.getElementType()));
}

/// Gives both terms the type of the one of higher rank.
static std::pair<Expr, Expr> unify(Term lhs, Term rhs) {
  Expr like = precedence(lhs.getExpr()) >= precedence(rhs.getExpr())
                  ? lhs.getExpr()
                  : rhs.getExpr();
  assert(like && "two literals have no type");
  return {lhs.shapedLike(like), rhs.shapedLike(like)};
}

//===----------------------------------------------------------------------===//
// Elementwise functions
//===----------------------------------------------------------------------===//

template <typename FloatOp, typename IntegerOp = FloatOp>
static Expr binary(Term lhs, Term rhs) {
  auto [a, b] = unify(lhs, rhs);
  return isFloat(a) ? apply<FloatOp>(a, b) : apply<IntegerOp>(a, b);
}

static Expr compare(Term lhs, Term rhs, arith::CmpFPredicate forFloats,
                    arith::CmpIPredicate forIntegers) {
  auto [a, b] = unify(lhs, rhs);
  return isFloat(a) ? a.create<arith::CmpFOp>(forFloats, a, b)
                    : a.create<arith::CmpIOp>(forIntegers, a, b);
}

Expr operator+(Term lhs, Term rhs) {
  return binary<arith::AddFOp, arith::AddIOp>(lhs, rhs);
}
Expr operator-(Term lhs, Term rhs) {
  return binary<arith::SubFOp, arith::SubIOp>(lhs, rhs);
}
Expr operator*(Term lhs, Term rhs) {
  return binary<arith::MulFOp, arith::MulIOp>(lhs, rhs);
}
Expr operator/(Term lhs, Term rhs) {
  return binary<arith::DivFOp, arith::DivSIOp>(lhs, rhs);
}
Expr operator%(Term lhs, Term rhs) {
  return binary<arith::RemFOp, arith::RemSIOp>(lhs, rhs);
}
Expr operator-(Expr x) { return isFloat(x) ? apply<arith::NegFOp>(x) : 0 - x; }

Expr operator&(Term lhs, Term rhs) { return binary<arith::AndIOp>(lhs, rhs); }
Expr operator|(Term lhs, Term rhs) { return binary<arith::OrIOp>(lhs, rhs); }
Expr operator^(Term lhs, Term rhs) { return binary<arith::XOrIOp>(lhs, rhs); }
Expr operator<<(Term lhs, Term rhs) { return binary<arith::ShLIOp>(lhs, rhs); }
Expr operator>>(Term lhs, Term rhs) { return binary<arith::ShRUIOp>(lhs, rhs); }
Expr operator~(Expr x) { return x ^ -1; }

using FloatOrder = arith::CmpFPredicate;
using IntegerOrder = arith::CmpIPredicate;

Expr operator<(Term lhs, Term rhs) {
  return compare(lhs, rhs, FloatOrder::OLT, IntegerOrder::slt);
}
Expr operator<=(Term lhs, Term rhs) {
  return compare(lhs, rhs, FloatOrder::OLE, IntegerOrder::sle);
}
Expr operator>(Term lhs, Term rhs) {
  return compare(lhs, rhs, FloatOrder::OGT, IntegerOrder::sgt);
}
Expr operator>=(Term lhs, Term rhs) {
  return compare(lhs, rhs, FloatOrder::OGE, IntegerOrder::sge);
}
Expr eq(Term lhs, Term rhs) {
  return compare(lhs, rhs, FloatOrder::OEQ, IntegerOrder::eq);
}
Expr ne(Term lhs, Term rhs) {
  return compare(lhs, rhs, FloatOrder::UNE, IntegerOrder::ne);
}

Expr select(Expr condition, Term onTrue, Term onFalse) {
  auto [a, b] = unify(onTrue, onFalse);
  Expr like = precedence(condition) > precedence(a) ? condition : a;
  auto shaped = [&](Expr x) { return Term(x).shapedLike(like); };
  SmallVector<Value> operands{shaped(condition), shaped(a), shaped(b)};
  return like.create<arith::SelectOp>(operands[0], operands[1], operands[2]);
}

Expr maximum(Term lhs, Term rhs) {
  return binary<arith::MaximumFOp, arith::MaxSIOp>(lhs, rhs);
}
Expr minimum(Term lhs, Term rhs) {
  return binary<arith::MinimumFOp, arith::MinSIOp>(lhs, rhs);
}

Expr clamp(Expr x, Term low, Term high) {
  if (!isFloat(x))
    return minimum(maximum(x, low), high);
  Expr raised = select(x > low, x, low);
  return select(raised < high, raised, high);
}

Expr abs(Expr x) {
  return isFloat(x) ? apply<math::AbsFOp>(x) : apply<math::AbsIOp>(x);
}
Expr floor(Expr x) { return apply<math::FloorOp>(x); }
Expr sqrt(Expr x) { return apply<math::SqrtOp>(x); }
Expr rsqrt(Expr x) { return apply<math::RsqrtOp>(x); }
Expr exp(Expr x) { return apply<math::ExpOp>(x); }
Expr log(Expr x) { return apply<math::LogOp>(x); }
Expr pow(Term base, Term exponent) {
  return binary<math::PowFOp, math::IPowIOp>(base, exponent);
}
Expr sin(Expr x) { return apply<math::SinOp>(x); }
Expr cos(Expr x) { return apply<math::CosOp>(x); }
Expr tanh(Expr x) { return apply<math::TanhOp>(x); }
Expr erf(Expr x) { return apply<math::ErfOp>(x); }
Expr sigmoid(Expr x) { return apply<SigmoidOp>(x); }
Expr stopGradient(Expr x) { return apply<StopGradientOp>(x); }

template <typename CastOp>
static Expr convertWith(Expr x, Type elementType) {
  return x.create<CastOp>(withElementType(x.getType(), elementType),
                          x.getValue());
}

Expr convert(Expr x, Type to) {
  Type from = x.getElementType();
  if (from == to)
    return x;
  if (from.isIndex() || to.isIndex()) {
    if (isa<FloatType>(from) || isa<FloatType>(to) || from.isInteger(1))
      return convert(convert(x, x.getBuilder().getI64Type()), to);
    return convertWith<arith::IndexCastOp>(x, to);
  }
  if (from.isInteger(1))
    return isa<FloatType>(to) ? convertWith<arith::UIToFPOp>(x, to)
                              : convertWith<arith::ExtUIOp>(x, to);
  if (isa<FloatType>(from) != isa<FloatType>(to))
    return isa<FloatType>(to) ? convertWith<arith::SIToFPOp>(x, to)
                              : convertWith<arith::FPToSIOp>(x, to);

  bool isWider = to.getIntOrFloatBitWidth() > from.getIntOrFloatBitWidth();
  if (!isa<FloatType>(to))
    return isWider ? convertWith<arith::ExtSIOp>(x, to)
                   : convertWith<arith::TruncIOp>(x, to);
  // No one op goes between f16 and bf16.
  if (to.getIntOrFloatBitWidth() == from.getIntOrFloatBitWidth())
    return convert(widen(x), to);
  return isWider ? convertWith<arith::ExtFOp>(x, to)
                 : convertWith<arith::TruncFOp>(x, to);
}

Expr widen(Expr x) {
  bool isStorage =
      isFloat(x) && x.getElementType().getIntOrFloatBitWidth() < 32;
  return isStorage ? convert(x, x.getBuilder().getF32Type()) : x;
}

} // namespace mlir::nn
