//===- Guard.h - Emits the checks of one op ---------------------*- C++ -*-===//

#ifndef NN_LIB_DIALECT_NN_CHECKS_GUARD_H
#define NN_LIB_DIALECT_NN_CHECKS_GUARD_H

#include "nn/Dialect/NN/Builders/Index.h"
#include "nn/Dialect/NN/IR/ShapeRule.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Operation.h"
#include "llvm/ADT/Twine.h"

#include <string>

namespace mlir::nn {

/// Inserts checks just before an operation. When it goes out of scope it erases
/// the arithmetic that no check needed.
class Guard {
public:
  /// Failures are blamed on `op`; the checks go before `position`.
  Guard(Operation *op, Operation *position);
  explicit Guard(Operation *op) : Guard(op, op) {}
  Guard(const Guard &) = delete;
  Guard &operator=(const Guard &) = delete;
  ~Guard();

  ImplicitLocOpBuilder &getBuilder() { return builder; }
  Index extent(Value tensor, int64_t axis) {
    return Index::extent(builder, tensor, axis);
  }
  /// Returns `index`, with the bounds that follow from how it is computed.
  Index bounded(OpFoldResult index);

  /// Emits nothing if `holds` is known to be true. In `message`, `{N}` stands
  /// for `shown[N]`.
  void require(Condition holds, const Twine &message, ArrayRef<Index> shown);
  /// Checks all that `rule` leaves to run time.
  void require(const ShapeRule &rule);

  /// Returns `message` after the name of the op, as a diagnostic has it. That
  /// of a `cf.assert` is left as its author wrote it.
  std::string describe(const Twine &message) const;

private:
  Operation *op;
  Operation *previous;
  ImplicitLocOpBuilder builder;
};

/// Removes what would let a value slip past its check: poison, and the flags
/// that may give it.
void defineValues(Operation *root);

/// The message of `op`, with nothing that looks like a place for a value.
std::string getPlainMessage(cf::AssertOp op);

/// Guards the extents and positions of an op of the tensor dialect.
void guardTensorOp(Operation *op);

/// Guards the operands of a structured op against its loops, and the reads,
/// divisions and assertions in its body.
void guardLinalgOp(linalg::LinalgOp op);

/// Whether `op` divides integers, and might make the processor trap.
bool isDoubtfulDivision(Operation *op);
/// Makes such an op divide by 1 wherever it would trap.
arith::SelectOp clampDivisor(Operation *op);
/// Clamps the divisor and checks that there was no need to.
void guardDivision(Operation *op);
inline constexpr StringLiteral divisionFailure =
    "divides by zero, or overflows";

} // namespace mlir::nn

#endif // NN_LIB_DIALECT_NN_CHECKS_GUARD_H
