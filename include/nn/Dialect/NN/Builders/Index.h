//===- Index.h - Index arithmetic that folds as it is built -----*- C++ -*-===//
//
// Lets one formula serve static and dynamic extents:
//
//   Index extent = Index::extent(builder, image, 2);
//   Index outputs = floorDiv(extent + padding - window, stride) + 1;
//
// gives a constant for a static image, and emits `arith` ops for a dynamic one.
// Each Index also knows an interval that holds it, so a clamp or a comparison
// whose outcome is certain emits nothing.
//
//===----------------------------------------------------------------------===//

#ifndef NN_DIALECT_NN_BUILDERS_INDEX_H
#define NN_DIALECT_NN_BUILDERS_INDEX_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/Value.h"
#include "mlir/Support/LLVM.h"

#include <cstdint>
#include <limits>
#include <optional>

namespace mlir::nn {

/// A signed value of type `index`. Arithmetic is assumed not to overflow. It
/// emits ops at the current insertion point of the operands' builder, which
/// must outlive them.
class Index {
public:
  Index(int64_t constant = 0) : lowest(constant), highest(constant) {}
  Index(ImplicitLocOpBuilder &builder, OpFoldResult value);

  /// The extent of `tensor` along `axis`.
  static Index extent(ImplicitLocOpBuilder &builder, Value tensor,
                      int64_t axis);

  /// This value, with the caller's promise that it is in [low, high].
  Index within(int64_t low, int64_t high) const;
  int64_t lowerBound() const { return lowest; }
  int64_t upperBound() const { return highest; }

  std::optional<int64_t> constant() const;
  Value value(ImplicitLocOpBuilder &b) const;
  /// An attribute or a value. A constant made from a bare integer has no
  /// context to make the attribute in, and needs the second form.
  OpFoldResult folded() const;
  OpFoldResult folded(Builder &b) const;

  /// The builder that derived values are emitted with; null if none is needed.
  ImplicitLocOpBuilder *getBuilder() const { return builder; }

private:
  ImplicitLocOpBuilder *builder = nullptr;
  Value dynamic;
  int64_t lowest = std::numeric_limits<int64_t>::min();
  int64_t highest = std::numeric_limits<int64_t>::max();
};

Index operator+(Index lhs, Index rhs);
Index operator-(Index lhs, Index rhs);
Index operator*(Index lhs, Index rhs);
/// Divisors must be positive. `mod` is never negative.
Index floorDiv(Index lhs, Index rhs);
Index ceilDiv(Index lhs, Index rhs);
Index mod(Index lhs, Index rhs);
Index min(Index lhs, Index rhs);
Index max(Index lhs, Index rhs);

SmallVector<Index> extentsOf(ImplicitLocOpBuilder &builder, Value tensor);
SmallVector<OpFoldResult> folded(Builder &b, ArrayRef<Index> indices);
SmallVector<Value> values(ImplicitLocOpBuilder &b, ArrayRef<Index> indices);

/// An `i1`, known or computed at run time.
class Condition {
public:
  Condition(bool known) : known(known) {}
  Condition(ImplicitLocOpBuilder &builder, Value value)
      : builder(&builder), dynamic(value) {}

  std::optional<bool> constant() const;
  Value value(ImplicitLocOpBuilder &b) const;

  Condition operator&(Condition other) const;
  Condition operator|(Condition other) const;
  Value select(Value ifTrue, Value ifFalse) const;
  Index select(Index ifTrue, Index ifFalse) const;

private:
  ImplicitLocOpBuilder *builder = nullptr;
  Value dynamic;
  bool known = false;
};

Condition operator<(Index lhs, Index rhs);
Condition operator<=(Index lhs, Index rhs);
Condition operator>(Index lhs, Index rhs);
Condition operator>=(Index lhs, Index rhs);
Condition operator==(Index lhs, Index rhs);
Condition operator!=(Index lhs, Index rhs);

} // namespace mlir::nn

#endif // NN_DIALECT_NN_BUILDERS_INDEX_H
