//===- ShapeRule.h - One statement of an op's shapes ------------*- C++ -*-===//
//
// Each op describes its shapes once, over symbolic extents:
//
//   Extents lhs = rule.shapeOf(getLhs()), rhs = rule.shapeOf(getRhs());
//   rule.requireEqual(rhs[0], lhs[1], "rhs has {0} rows, but lhs has {1}...");
//   rule.addResult({lhs[0], rhs[1]}, elementType);
//
// The builder reads the result type from that, and reification its extents.
// The verifier reports a condition that the types make false, and
// --nn-insert-checks turns the undecided ones into run-time checks with the
// same words.
//
//===----------------------------------------------------------------------===//

#ifndef NN_DIALECT_NN_IR_SHAPERULE_H
#define NN_DIALECT_NN_IR_SHAPERULE_H

#include "nn/Dialect/NN/Builders/Index.h"

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Operation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Support/LLVM.h"
#include "llvm/ADT/Twine.h"

#include <cstdint>
#include <optional>
#include <string>

namespace mlir::nn {

/// A constant, or an expression in the dynamic extents and `index` operands of
/// one op.
using Extent = AffineExpr;
using Extents = SmallVector<Extent>;

/// Returns the extent as a type would hold it: a number or `kDynamic`.
int64_t getStaticExtent(Extent extent);

/// Replaces each `{N}` by `values[N]`, or by `?` if that is `kDynamic`.
std::string fillMessage(StringRef message, ArrayRef<int64_t> values);

class ShapeRule {
public:
  /// `found == bound`, or `found >= bound`. In the message `{0}` is `found`,
  /// `{1}` is `bound`, and `details` follow.
  struct Constraint {
    Extent found;
    Extent bound;
    bool exact;
    std::string message;
    Extents details;
  };

  /// The arguments of an `nn.check_range` on an operand.
  struct IndexRange {
    OpOperand *indices;
    Extent limit;
    StringRef message;
    std::optional<int64_t> ignore;
  };

  struct Result {
    Extents shape;
    Type elementType;

    RankedTensorType getType() const;
  };

  /// No tensor has more elements, so that sums of extents cannot overflow.
  static constexpr int64_t maxElements = int64_t{1} << 60;

  explicit ShapeRule(Operation *op) : op(op) {}

  /// Returns the rule of a valid op that implements ShapeRuleOpInterface,
  /// including that its results have the static extents that it declares.
  static ShapeRule of(Operation *op);

  // Terms.

  Extent constant(int64_t value) const;
  Extents shapeOf(Value tensor);
  /// A constant operand is still a symbol: folding must not make IR invalid.
  Extent valueOf(OpFoldResult index);

  // What must be known at compile time. These report their own failures.

  InFlightDiagnostic emitError() const { return op->emitOpError(); }
  LogicalResult requireRank(const Twine &name, Value tensor, int64_t rank);
  LogicalResult requireRank(const Twine &name, Value tensor, int64_t lowest,
                            int64_t highest);
  LogicalResult requireElementType(const Twine &name, Value tensor, Type type);
  LogicalResult requireAxis(const Twine &name, int64_t axis, int64_t rank);
  /// The axes must also be distinct.
  LogicalResult requireAxes(StringRef name, ArrayRef<int64_t> axes,
                            int64_t rank);
  /// The value must lie in [0, 1).
  LogicalResult requireFraction(StringRef name, double value);
  LogicalResult requireFiniteNonNegative(StringRef name, double value);

  // What may be left until run time.

  /// Returns whichever of the two is better known.
  Extent requireEqual(Extent found, Extent expected, const Twine &message,
                      ArrayRef<Extent> details = {});
  void requireAtLeast(Extent found, Extent least, const Twine &message,
                      ArrayRef<Extent> details = {});
  /// Requires the rank and extents of `shape`, which `source` gives.
  LogicalResult requireShape(const Twine &name, Value tensor,
                             ArrayRef<Extent> shape, StringRef source);
  /// Likewise, and the element type.
  LogicalResult requireTensor(const Twine &name, Value tensor,
                              ArrayRef<Extent> shape, Type elementType,
                              StringRef source);
  void requireInRange(const IndexRange &range) { ranges.push_back(range); }

  // Results.

  /// Fills the null entries of `shape`, which the operands do not determine,
  /// from the result's type and one of `sizes` for each `?` there.
  LogicalResult chooseExtents(Extents &shape, ValueRange sizes);
  /// Takes every extent that way.
  FailureOr<Extents> chooseShape(ValueRange sizes);
  /// Always succeeds, so that it can end a `describeShapes`.
  LogicalResult addResult(ArrayRef<Extent> shape, Type elementType);
  /// Adds a result of the type of `tensor`.
  LogicalResult addResultLike(Value tensor);

  // Reading the rule.

  /// Returns the constraints that the types do not show to be true.
  ArrayRef<Constraint> getConstraints() const { return constraints; }
  ArrayRef<IndexRange> getIndexRanges() const { return ranges; }
  ArrayRef<Result> getResults() const { return results; }
  /// Computes `extent` at the builder's insertion point.
  Index materialize(ImplicitLocOpBuilder &builder, Extent extent) const;

private:
  /// An axis of a tensor, or, with no axis, an `index`.
  using Symbol = std::pair<Value, std::optional<int64_t>>;
  Extent getSymbol(Symbol symbol);

  Operation *op;
  SmallVector<Symbol> symbols;
  SmallVector<Constraint, 0> constraints;
  SmallVector<IndexRange, 1> ranges;
  SmallVector<Result, 1> results;
};

// What ops that implement ShapeRuleOpInterface derive from it.

LogicalResult verifyShapes(Operation *op);
LogicalResult reifyShapes(OpBuilder &builder, Operation *op,
                          ReifiedRankedShapedTypeDims &shapes);
bool hasRunTimeConditions(Operation *op);
/// Replaces the placeholder result types of an op that is being built.
void inferResultTypes(OperationState &state);

} // namespace mlir::nn

#endif // NN_DIALECT_NN_IR_SHAPERULE_H
