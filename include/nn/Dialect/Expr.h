//===- Expr.h - Values with operators, for writing formulas -----*- C++ -*-===//
//
// An `Expr` is a value and the builder that extends it, so that C++ reads like
// the mathematics it emits:
//
//   Expr x(builder, op.getInput());
//   Expr e = exp(x - broadcastAlong(reduceMax(x, axis), x, axis));
//   return e * broadcastAlong(1 / sum(e, axis), x, axis);
//
// Each operator creates its op at once. Elementwise functions take scalars and
// tensors of any static or dynamic shape, and pick the float or the signed
// integer op by element type. A number or a rank-0 tensor is repeated to the
// shape of its partner. Where two tensors differ only in which extents are
// static, the result has the type of the first.
//
// C++ leaves the order of evaluating arguments open, so the order of the ops in
// one formula may depend on the compiler; tests should not rely on it.
//
//===----------------------------------------------------------------------===//

#ifndef NN_DIALECT_EXPR_H
#define NN_DIALECT_EXPR_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Value.h"

#include <concepts>
#include <cstdint>
#include <utility>
#include <variant>

namespace mlir::nn {

class Term;

class Expr {
public:
  Expr() = default;
  /// `builder` must outlive the expression. `value` may be null.
  Expr(ImplicitLocOpBuilder &builder, Value value)
      : builder(&builder), value(value) {}

  operator Value() const { return value; }
  explicit operator bool() const { return static_cast<bool>(value); }

  Value getValue() const { return value; }
  ImplicitLocOpBuilder &getBuilder() const { return *builder; }
  Type getType() const { return value.getType(); }
  Type getElementType() const { return getElementTypeOrSelf(value); }
  RankedTensorType getTensorType() const {
    return cast<RankedTensorType>(getType());
  }
  int64_t getRank() const { return getTensorType().getRank(); }

  /// Another value, with this builder.
  Expr wrap(Value other) const { return {*builder, other}; }

  /// Any op of one result, with this builder.
  template <typename OpT, typename... Args>
  Expr create(Args &&...args) const {
    return wrap(
        OpT::create(*builder, builder->getLoc(), std::forward<Args>(args)...)
            ->getResult(0));
  }

  // One side must be an Expr, or lookup does not find these.
  friend Expr operator+(Term lhs, Term rhs);
  friend Expr operator-(Term lhs, Term rhs);
  friend Expr operator*(Term lhs, Term rhs);
  /// Integer division and remainder round toward zero.
  friend Expr operator/(Term lhs, Term rhs);
  friend Expr operator%(Term lhs, Term rhs);
  friend Expr operator-(Expr x);

  /// Comparisons give i1, and are false at NaN.
  friend Expr operator<(Term lhs, Term rhs);
  friend Expr operator<=(Term lhs, Term rhs);
  friend Expr operator>(Term lhs, Term rhs);
  friend Expr operator>=(Term lhs, Term rhs);

  /// Bitwise, and so logical on i1. The right shift fills with zeros.
  friend Expr operator&(Term lhs, Term rhs);
  friend Expr operator|(Term lhs, Term rhs);
  friend Expr operator^(Term lhs, Term rhs);
  friend Expr operator<<(Term lhs, Term rhs);
  friend Expr operator>>(Term lhs, Term rhs);
  friend Expr operator~(Expr x);

private:
  ImplicitLocOpBuilder *builder = nullptr;
  Value value;
};

/// A literal, which takes its type from where it is used. Integers stay exact.
class Number {
public:
  Number(std::integral auto value) : value(static_cast<int64_t>(value)) {}
  Number(double value) : value(value) {}

  /// Rounds to a float type, and wraps to an integer type.
  TypedAttr getAttr(Type scalarType) const;

private:
  std::variant<int64_t, double> value;
};

/// An operand of a formula: an expression or a literal.
class Term {
public:
  Term(Expr expr) : term(expr) {}
  Term(std::convertible_to<Number> auto number) : term(Number(number)) {}

  /// Null for a literal.
  Expr getExpr() const;

  /// This term in the shape of `like`, and a literal in its element type too.
  Expr shapedLike(Expr like) const;

private:
  std::variant<Expr, Number> term;
};

//===----------------------------------------------------------------------===//
// Shapes and constants
//===----------------------------------------------------------------------===//

/// An attribute for each static extent, and an index value for each other.
using Shape = SmallVector<OpFoldResult>;

Shape shapeOf(Expr x);
OpFoldResult extentOf(Expr x, int64_t axis);
RankedTensorType tensorTypeOf(ArrayRef<OpFoldResult> shape, Type elementType);

/// The `sizes` operands of an op whose result has `shape`.
SmallVector<Value> dynamicSizes(ArrayRef<OpFoldResult> shape);

/// A scalar, or a splat of a static tensor type.
Expr constant(ImplicitLocOpBuilder &builder, Type type, Number number);
Expr full(ImplicitLocOpBuilder &builder, ArrayRef<OpFoldResult> shape,
          Type elementType, Number number);
Expr fullLike(Expr like, Number number);
Expr zerosLike(Expr like);

/// Each element's position along `axis`.
Expr iota(ImplicitLocOpBuilder &builder, ArrayRef<OpFoldResult> shape,
          Type elementType, int64_t axis);

/// An extent as a scalar index.
Expr indexValue(ImplicitLocOpBuilder &builder, OpFoldResult extent);

/// An extent, or any index value, as a rank-0 tensor.
Expr extentAsTensor(ImplicitLocOpBuilder &builder, OpFoldResult extent,
                    Type elementType);

/// The product of the extents of `axes`.
OpFoldResult countAlong(Expr x, ArrayRef<int64_t> axes);

/// The narrowest of i32 and i64 that is proved to hold twice `extent`.
IntegerType positionTypeFor(ImplicitLocOpBuilder &builder, OpFoldResult extent);

//===----------------------------------------------------------------------===//
// Elementwise functions
//===----------------------------------------------------------------------===//

/// Any elementwise op whose result has its operands' type, as in
/// `apply<math::Atan2Op>(y, x)`.
template <typename OpT, typename... Terms>
Expr apply(Expr x, Terms... others) {
  return x.create<OpT>(x.getValue(), Term(others).shapedLike(x).getValue()...);
}

/// At NaN, `eq` is false and `ne` is true.
Expr eq(Term lhs, Term rhs);
Expr ne(Term lhs, Term rhs);

/// At least one of the two sides must be an Expr.
Expr select(Expr condition, Term onTrue, Term onFalse);

/// These propagate NaN.
Expr maximum(Term lhs, Term rhs);
Expr minimum(Term lhs, Term rhs);

/// Always within the bounds: NaN becomes `low`.
Expr clamp(Expr x, Term low, Term high);

Expr abs(Expr x);
Expr floor(Expr x);
Expr sqrt(Expr x);
Expr rsqrt(Expr x);
Expr exp(Expr x);
Expr log(Expr x);
Expr pow(Term base, Term exponent);
Expr sin(Expr x);
Expr cos(Expr x);
Expr tanh(Expr x);
Expr erf(Expr x);
Expr sigmoid(Expr x);
Expr stopGradient(Expr x);

/// Converts among float, integer and index elements. Integers are signed, but
/// an i1 is 0 or 1.
Expr convert(Expr x, Type elementType);

/// f16 and bf16 are storage types: this converts them to f32, and leaves other
/// types alone.
Expr widen(Expr x);

//===----------------------------------------------------------------------===//
// Functions of whole tensors. Axes are non-negative and increasing.
//===----------------------------------------------------------------------===//

/// `x` as `type`, which may differ from its own in which extents are static.
Expr castTo(Expr x, Type type);

/// These drop `axes`.
Expr sum(Expr x, ArrayRef<int64_t> axes);
Expr mean(Expr x, ArrayRef<int64_t> axes);
Expr reduceMax(Expr x, ArrayRef<int64_t> axes);

/// `nn.cumsum`. `factors` may be null.
Expr cumsum(Expr x, Expr factors, int64_t axis, bool isReversed);

/// Moves the elements one place up `axis`, or with `isReversed` down, and fills
/// the gap with `filler`.
Expr shift(Expr x, int64_t axis, bool isReversed, Number filler);

/// Axis i of `x` becomes axis `dimensions[i]` of `shape`; the others repeat.
Expr broadcast(Expr x, ArrayRef<OpFoldResult> shape,
               ArrayRef<int64_t> dimensions);

/// Repeats `x` along `axes` of `like`: the transpose of `sum(like, axes)`.
Expr broadcastAlong(Expr x, Expr like, ArrayRef<int64_t> axes);

Expr transpose(Expr x, ArrayRef<int64_t> permutation);
/// Axis `from` becomes axis `to`; the others keep their order.
Expr moveAxis(Expr x, int64_t from, int64_t to);
Expr reshape(Expr x, ArrayRef<OpFoldResult> shape);
Expr concat(ArrayRef<Expr> parts, int64_t axis);

/// These take matrices on the last two axes.
Expr matmul(Expr lhs, Expr rhs);
Expr transposeMatrices(Expr x);
/// Each element's column less its row, as i64: 0 on the diagonal.
Expr diagonalNumbers(Expr like);

/// Joins tensors of one shape along a new `axis`.
Expr stack(ArrayRef<Expr> parts, int64_t axis);

/// Positions [offset, offset + size) of `axis`.
Expr slice(Expr x, int64_t axis, OpFoldResult offset, OpFoldResult size);
Expr slice(Expr x, int64_t axis, int64_t offset, int64_t size);

/// One position of `axis`, without that axis.
Expr sliceAt(Expr x, int64_t axis, OpFoldResult position);
Expr sliceAt(Expr x, int64_t axis, int64_t position);

/// `destination`, with `x` where `sliceAt` would read.
Expr insertAt(Expr x, Expr destination, int64_t axis, OpFoldResult position);

} // namespace mlir::nn

#endif // NN_DIALECT_EXPR_H
