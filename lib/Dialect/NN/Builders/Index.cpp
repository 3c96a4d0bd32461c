//===- Index.cpp - Index arithmetic that folds as it is built -------------===//

#include "nn/Dialect/NN/Builders/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cassert>
#include <functional>

using namespace mlir;
using namespace mlir::nn;

using Limits = std::numeric_limits<int64_t>;

Index::Index(ImplicitLocOpBuilder &builder, OpFoldResult value)
    : builder(&builder) {
  if (std::optional<int64_t> known = getConstantIntValue(value))
    lowest = highest = *known;
  else
    dynamic = cast<Value>(value);
}

Index Index::extent(ImplicitLocOpBuilder &builder, Value tensor, int64_t axis) {
  return Index(builder,
               tensor::getMixedSize(builder, builder.getLoc(), tensor, axis))
      .within(0, Limits::max());
}

SmallVector<Index> nn::extentsOf(ImplicitLocOpBuilder &builder, Value tensor) {
  return llvm::map_to_vector(
      llvm::seq(cast<RankedTensorType>(tensor.getType()).getRank()),
      [&](int64_t axis) { return Index::extent(builder, tensor, axis); });
}

Index Index::within(int64_t low, int64_t high) const {
  Index narrowed = *this;
  // An empty promise is about code that never runs, so any value will do.
  narrowed.lowest = std::clamp(low, lowest, highest);
  narrowed.highest = std::clamp(high, narrowed.lowest, highest);
  return narrowed;
}

std::optional<int64_t> Index::constant() const {
  return lowest == highest ? std::optional(lowest) : std::nullopt;
}

Value Index::value(ImplicitLocOpBuilder &b) const {
  return constant() ? arith::ConstantIndexOp::create(b, lowest) : dynamic;
}

OpFoldResult Index::folded() const {
  assert(builder && "a bare integer needs folded(builder)");
  return folded(*builder);
}

OpFoldResult Index::folded(Builder &b) const {
  return constant() ? OpFoldResult(b.getIndexAttr(lowest)) : dynamic;
}

SmallVector<OpFoldResult> nn::folded(Builder &b, ArrayRef<Index> indices) {
  return llvm::map_to_vector(indices, [&](Index i) { return i.folded(b); });
}

SmallVector<Value> nn::values(ImplicitLocOpBuilder &b,
                              ArrayRef<Index> indices) {
  return llvm::map_to_vector(indices, [&](Index i) { return i.value(b); });
}

static ImplicitLocOpBuilder *builderOf(Index lhs, Index rhs) {
  return lhs.getBuilder() ? lhs.getBuilder() : rhs.getBuilder();
}

/// The result of `OpTy`, which is known to be in [low, high].
template <typename OpTy>
static Index emit(Index lhs, Index rhs, int64_t low, int64_t high) {
  ImplicitLocOpBuilder *b = builderOf(lhs, rhs);
  if (low == high)
    return b ? Index(*b, b->getIndexAttr(low)) : Index(low);
  Value left = lhs.value(*b);
  Value right = rhs.value(*b);
  return Index(*b, b->createOrFold<OpTy>(left, right)).within(low, high);
}

/// The result of `OpTy`, whose meaning `evaluate` is monotonic in each operand
/// and so takes its extremes at the operands' bounds.
template <typename OpTy, typename Evaluate>
static Index emitMonotonic(Index lhs, Index rhs, Evaluate evaluate) {
  auto at = [&](__int128 left, __int128 right) {
    return static_cast<int64_t>(std::clamp<__int128>(
        evaluate(left, right), Limits::min(), Limits::max()));
  };
  auto [low, high] = std::minmax({at(lhs.lowerBound(), rhs.lowerBound()),
                                  at(lhs.lowerBound(), rhs.upperBound()),
                                  at(lhs.upperBound(), rhs.lowerBound()),
                                  at(lhs.upperBound(), rhs.upperBound())});
  return emit<OpTy>(lhs, rhs, low, high);
}

static bool is(Index index, int64_t number) {
  return index.constant() == number;
}

static bool isPowerOfTwo(Index index) {
  return index.constant() && llvm::isPowerOf2_64(index.lowerBound());
}

Index nn::operator+(Index lhs, Index rhs) {
  if (!lhs.constant() && is(rhs, 0))
    return lhs;
  if (!rhs.constant() && is(lhs, 0))
    return rhs;
  return emitMonotonic<arith::AddIOp>(lhs, rhs, std::plus());
}

Index nn::operator-(Index lhs, Index rhs) {
  if (!lhs.constant() && is(rhs, 0))
    return lhs;
  return emitMonotonic<arith::SubIOp>(lhs, rhs, std::minus());
}

Index nn::operator*(Index lhs, Index rhs) {
  if (!lhs.constant() && is(rhs, 1))
    return lhs;
  if (!rhs.constant() && is(lhs, 1))
    return rhs;
  return emitMonotonic<arith::MulIOp>(lhs, rhs, std::multiplies());
}

Index nn::floorDiv(Index lhs, Index rhs) {
  if (is(rhs, 1))
    return lhs;
  if (isPowerOfTwo(rhs))
    return emitMonotonic<arith::ShRSIOp>(
        lhs, llvm::Log2_64(rhs.lowerBound()),
        [](auto value, auto bits) { return value >> bits; });
  auto divide = [](int64_t value, int64_t divisor) {
    return llvm::divideFloorSigned(value, std::max<int64_t>(divisor, 1));
  };
  if (lhs.lowerBound() >= 0)
    return emitMonotonic<arith::DivSIOp>(lhs, rhs, divide);
  return emitMonotonic<arith::FloorDivSIOp>(lhs, rhs, divide);
}

Index nn::ceilDiv(Index lhs, Index rhs) {
  return floorDiv(lhs + (rhs - 1), rhs);
}

Index nn::mod(Index lhs, Index rhs) {
  if (lhs.lowerBound() >= 0 && lhs.upperBound() < rhs.lowerBound())
    return lhs;
  int64_t largest = rhs.upperBound() - 1;
  if (lhs.constant() && rhs.constant())
    return lhs - floorDiv(lhs, rhs) * rhs;
  if (isPowerOfTwo(rhs))
    return emit<arith::AndIOp>(lhs, largest, 0, largest);
  if (lhs.lowerBound() >= 0)
    return emit<arith::RemSIOp>(lhs, rhs, 0, largest);
  return (lhs - floorDiv(lhs, rhs) * rhs).within(0, largest);
}

Index nn::min(Index lhs, Index rhs) {
  auto smaller = [](auto left, auto right) { return std::min(left, right); };
  if (!lhs.constant() && lhs.upperBound() <= rhs.lowerBound())
    return lhs;
  if (!rhs.constant() && rhs.upperBound() <= lhs.lowerBound())
    return rhs;
  return emitMonotonic<arith::MinSIOp>(lhs, rhs, smaller);
}

Index nn::max(Index lhs, Index rhs) {
  auto larger = [](auto left, auto right) { return std::max(left, right); };
  if (!lhs.constant() && lhs.lowerBound() >= rhs.upperBound())
    return lhs;
  if (!rhs.constant() && rhs.lowerBound() >= lhs.upperBound())
    return rhs;
  return emitMonotonic<arith::MaxSIOp>(lhs, rhs, larger);
}

std::optional<bool> Condition::constant() const {
  return dynamic ? std::nullopt : std::optional(known);
}

Value Condition::value(ImplicitLocOpBuilder &b) const {
  return dynamic ? dynamic : arith::ConstantOp::create(b, b.getBoolAttr(known));
}

Condition Condition::operator&(Condition other) const {
  if (!dynamic)
    return known ? other : *this;
  if (!other.dynamic)
    return other & *this;
  return {*builder, arith::AndIOp::create(*builder, dynamic, other.dynamic)};
}

Condition Condition::operator|(Condition other) const {
  if (!dynamic)
    return known ? *this : other;
  if (!other.dynamic)
    return other | *this;
  return {*builder, arith::OrIOp::create(*builder, dynamic, other.dynamic)};
}

Value Condition::select(Value ifTrue, Value ifFalse) const {
  if (!dynamic)
    return known ? ifTrue : ifFalse;
  return arith::SelectOp::create(*builder, dynamic, ifTrue, ifFalse);
}

Index Condition::select(Index ifTrue, Index ifFalse) const {
  if (!dynamic)
    return known ? ifTrue : ifFalse;
  Value first = ifTrue.value(*builder);
  Value second = ifFalse.value(*builder);
  return Index(*builder, select(first, second))
      .within(std::min(ifTrue.lowerBound(), ifFalse.lowerBound()),
              std::max(ifTrue.upperBound(), ifFalse.upperBound()));
}

static Condition compare(arith::CmpIPredicate predicate, Index lhs, Index rhs) {
  ImplicitLocOpBuilder &b = *builderOf(lhs, rhs);
  Value left = lhs.value(b);
  Value right = rhs.value(b);
  return {b, arith::CmpIOp::create(b, predicate, left, right)};
}

Condition nn::operator<(Index lhs, Index rhs) {
  if (lhs.upperBound() < rhs.lowerBound())
    return true;
  if (lhs.lowerBound() >= rhs.upperBound())
    return false;
  return compare(arith::CmpIPredicate::slt, lhs, rhs);
}

Condition nn::operator<=(Index lhs, Index rhs) {
  if (lhs.upperBound() <= rhs.lowerBound())
    return true;
  if (lhs.lowerBound() > rhs.upperBound())
    return false;
  return compare(arith::CmpIPredicate::sle, lhs, rhs);
}

Condition nn::operator>(Index lhs, Index rhs) { return rhs < lhs; }
Condition nn::operator>=(Index lhs, Index rhs) { return rhs <= lhs; }

/// Whether the two are equal, if their bounds settle it.
static std::optional<bool> knownEqual(Index lhs, Index rhs) {
  if (lhs.upperBound() < rhs.lowerBound() ||
      rhs.upperBound() < lhs.lowerBound())
    return false;
  if (lhs.constant() && rhs.constant())
    return true;
  return std::nullopt;
}

Condition nn::operator==(Index lhs, Index rhs) {
  if (std::optional<bool> equal = knownEqual(lhs, rhs))
    return *equal;
  return compare(arith::CmpIPredicate::eq, lhs, rhs);
}

Condition nn::operator!=(Index lhs, Index rhs) {
  if (std::optional<bool> equal = knownEqual(lhs, rhs))
    return !*equal;
  return compare(arith::CmpIPredicate::ne, lhs, rhs);
}
