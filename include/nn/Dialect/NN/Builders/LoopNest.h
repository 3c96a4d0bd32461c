//===- LoopNest.h - Writes a linalg.generic as a formula --------*- C++ -*-===//
//
// Declare the loops, compute one element, and say where it goes:
//
//   LoopNest nest(b);
//   AffineExpr i = nest.parallel(rows), k = nest.reduction(columns);
//   Expr term = nest.read(matrix, {i, k}) * nest.read(vector, {k});
//   Value product = nest.sum(term, {i});
//
// The operands, indexing maps, iterator types and destination follow from that.
//
//===----------------------------------------------------------------------===//

#ifndef NN_DIALECT_NN_BUILDERS_LOOPNEST_H
#define NN_DIALECT_NN_BUILDERS_LOOPNEST_H

#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Builders/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/Block.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/DenseMap.h"

#include <memory>
#include <optional>

namespace mlir::nn {

/// One linear function of the loops for each axis of a tensor.
using Subscripts = SmallVector<AffineExpr>;

/// From construction until `store`, `reduce`, `sum` or `accumulate`, one of
/// which ends the nest, the builder inserts into the body.
class LoopNest {
public:
  explicit LoopNest(ImplicitLocOpBuilder &b);

  /// Each of these adds loops inside those so far.
  AffineExpr loop(Index extent, utils::IteratorType kind);
  Subscripts loops(ArrayRef<Index> extents, utils::IteratorType kind);
  AffineExpr parallel(Index extent);
  Subscripts parallel(ArrayRef<Index> extents);
  AffineExpr reduction(Index extent);
  Subscripts reduction(ArrayRef<Index> extents);

  /// The current iteration of a loop.
  Index position(AffineExpr loop);
  SmallVector<Index> positions(ArrayRef<AffineExpr> loops);
  Index rowMajorPosition(ArrayRef<AffineExpr> loops);

  Expr read(Value tensor, ArrayRef<AffineExpr> subscripts);

  /// An element at any position, which the caller keeps within the tensor.
  Expr gather(Value tensor, ArrayRef<Index> positions);

  /// These return the tensor whose axes are the parallel loops `axes`.
  Value store(Value element, ArrayRef<AffineExpr> axes);
  Value reduce(arith::AtomicRMWKind kind, Value element,
               ArrayRef<AffineExpr> axes);
  /// Accumulates 16-bit floats in f32, and so gives f32 for them.
  Value sum(Expr term, ArrayRef<AffineExpr> axes);

  /// Combines each element into `initial` at any subscripts. Unless those are
  /// the parallel loops, the points run one by one.
  Value accumulate(arith::AtomicRMWKind kind, Value element, Value initial,
                   ArrayRef<AffineExpr> subscripts);

private:
  Index extentOf(AffineExpr loop) const;
  std::optional<Subscripts> asSubscripts(Value tensor,
                                         ArrayRef<Index> positions) const;
  void hoist(Value value);
  void yieldCombined(arith::AtomicRMWKind kind, Value element);
  void leaveBody();
  void boundAllLoops(ArrayRef<AffineExpr> axes);
  Value allocate(ArrayRef<AffineExpr> axes, Type elementType);
  Value finish(Value destination, ArrayRef<AffineExpr> axes);

  ImplicitLocOpBuilder &b;
  OpBuilder::InsertPoint outside;
  std::unique_ptr<Block> body = std::make_unique<Block>();
  SmallVector<Index> extents;
  SmallVector<utils::IteratorType> kinds;
  SmallVector<Value> inputs;
  SmallVector<Subscripts> accesses;
  DenseMap<Value, AffineExpr> loopOfPosition;
};

/// A tensor that holds `scalar` everywhere.
Value repeat(ImplicitLocOpBuilder &b, Value scalar, ArrayRef<Index> extents);

/// Applies `function` to each element of `tensor`.
Value mapElements(ImplicitLocOpBuilder &b, Value tensor,
                  function_ref<Expr(Expr)> function);

} // namespace mlir::nn

#endif // NN_DIALECT_NN_BUILDERS_LOOPNEST_H
