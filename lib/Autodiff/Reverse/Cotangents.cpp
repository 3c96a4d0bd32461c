//===- Cotangents.cpp - Sums of cotangent terms ---------------------------===//

#include "Cotangents.h"

#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Analysis/Extents.h"
#include "nn/Dialect/NN/IR/Geometry.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::nn;

bool nn::hasZeros(Type type) {
  return getElementTypeOrSelf(type).isIntOrIndexOrFloat() &&
         (!isa<ShapedType>(type) || isa<RankedTensorType>(type));
}

static bool coversAxis(const Slice &slice, Value primal, int64_t axis) {
  if (!isZeroInteger(slice.offsets[axis]))
    return false;
  if (auto size = dyn_cast<Value>(slice.sizes[axis]))
    return ExtentAnalysis().isExtentOf(size, primal, axis);
  return isConstantIntValue(
      slice.sizes[axis], cast<ShapedType>(primal.getType()).getDimSize(axis));
}

/// Whether `term` is a static interval of `axis`, and all of the other axes.
static bool isIntervalOf(const Contribution &term, Expr primal, int64_t axis) {
  const Slice &slice = *term.slice;
  auto type = dyn_cast<RankedTensorType>(term.value.getType());
  return type && type.getRank() == primal.getRank() &&
         !type.isDynamicDim(axis) && getConstantIntValue(slice.offsets[axis]) &&
         areAllConstantIntValue(slice.strides, 1) &&
         llvm::all_of(getOtherAxes(axis, type.getRank()), [&](int64_t other) {
           return coversAxis(slice, primal, other);
         });
}

/// The concatenation of `terms`, if they partition `axis`. Otherwise null.
static Expr concatenateAlong(SmallVector<Contribution, 0> terms, Expr primal,
                             int64_t axis) {
  if (!llvm::all_of(terms, [&](const Contribution &term) {
        return isIntervalOf(term, primal, axis);
      }))
    return {};
  auto getOffset = [&](const Contribution &term) {
    return *getConstantIntValue(term.slice->offsets[axis]);
  };
  llvm::sort(terms, [&](const auto &lhs, const auto &rhs) {
    return getOffset(lhs) < getOffset(rhs);
  });

  SmallVector<Expr> parts;
  int64_t end = 0;
  for (const Contribution &term : terms) {
    if (getOffset(term) != end)
      return {};
    parts.push_back(primal.wrap(term.value));
    end += parts.back().getTensorType().getDimSize(axis);
  }
  if (end != primal.getTensorType().getDimSize(axis))
    return {};
  return castTo(concat(parts, axis), primal.getType());
}

/// Adds `term` into its slice of `total`, where `isZero` saves reading it.
static Expr addInPlace(Expr total, const Contribution &term, bool isZero) {
  const auto &[offsets, sizes, strides] = *term.slice;
  Expr update = total.wrap(term.value);
  if (auto type = dyn_cast<RankedTensorType>(update.getType())) {
    if (!isZero)
      update = total.create<tensor::ExtractSliceOp>(type, total, offsets, sizes,
                                                    strides) +
               update;
    return total.create<tensor::InsertSliceOp>(update, total, offsets, sizes,
                                               strides);
  }
  SmallVector<Value> position = getValueOrCreateConstantIndexOp(
      total.getBuilder(), total.getBuilder().getLoc(), offsets);
  if (!isZero)
    update = total.create<tensor::ExtractOp>(total, position) + update;
  return total.create<tensor::InsertOp>(update, total, position);
}

static Value either(ImplicitLocOpBuilder &builder, Value lhs, Value rhs) {
  if (!lhs || !rhs)
    return {};
  return lhs == rhs ? lhs : builder.createOrFold<arith::OrIOp>(lhs, rhs);
}

Value Guarded::orGuard(ImplicitLocOpBuilder &builder, Value other) const {
  return value ? either(builder, guard, other) : other;
}

Value Cotangents::getGuard(Value primal) const {
  auto found = sums.find(primal);
  return found == sums.end() ? nullptr : found->second.guard;
}

SetVector<Value> Cotangents::getPrimals() const {
  return {llvm::from_range,
          llvm::make_filter_range(order, [&](Value x) { return has(x); })};
}

void Cotangents::add(ImplicitLocOpBuilder &builder, Value primal,
                     Contribution term, Value guard) {
  if (!term.value)
    return;
  auto [entry, isNew] = sums.try_emplace(primal);
  Sum &sum = entry->second;
  if (isNew)
    order.push_back(primal);
  sum.guard = isNew ? guard : either(builder, sum.guard, guard);
  if (sum.guard && matchPattern(sum.guard, m_One()))
    sum.guard = nullptr;
  if (term.slice) {
    sum.slices.push_back(std::move(term));
    return;
  }
  Expr value = castTo({builder, term.value}, primal.getType());
  if (!sum.whole)
    sum.whole = value;
  else if (value.getElementType().getIntOrFloatBitWidth() >= 32)
    sum.whole = value.wrap(sum.whole) + value;
  else
    sum.rest = sum.rest ? widen(value.wrap(sum.rest)) + widen(value) : value;
}

Value Cotangents::take(ImplicitLocOpBuilder &builder, Value primal) {
  Sum sum = sums.lookup(primal);
  sums.erase(primal);
  Expr total(builder, sum.whole);
  if (sum.rest)
    total = total + convert(total.wrap(sum.rest), total.getElementType());
  if (sum.slices.empty())
    return total;

  Expr like(builder, primal);
  for (int64_t axis : llvm::seq(like.getRank()))
    if (Expr joined = concatenateAlong(sum.slices, like, axis))
      return total ? total + joined : joined;
  for (const Contribution &term : sum.slices)
    total = addInPlace(total ? total : zerosLike(like), term, !total);
  return total;
}

Value Cotangents::takeOrZeros(ImplicitLocOpBuilder &builder, Value primal) {
  Value cotangent = take(builder, primal);
  return cotangent ? cotangent : zerosLike({builder, primal});
}

void Cotangents::notifyOperationReplaced(Operation *op, ValueRange values) {
  if (parent)
    parent->notifyOperationReplaced(op, values);
  auto update = [&](auto &held) {
    for (auto [result, value] : llvm::zip_equal(op->getResults(), values))
      if (held == std::decay_t<decltype(held)>(Value(result)))
        held = value;
  };
  for (Sum &sum : llvm::make_second_range(sums)) {
    update(sum.whole);
    update(sum.rest);
    update(sum.guard);
    for (Contribution &term : sum.slices) {
      update(term.value);
      auto &[offsets, sizes, strides] = *term.slice;
      llvm::for_each(llvm::concat<OpFoldResult>(offsets, sizes, strides),
                     update);
    }
  }
}
