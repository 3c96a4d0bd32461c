//===- Ownership.h - Buffers that change hands ------------------*- C++ -*-===//
//
// The state of an `scf.while` may change shape, and a subroutine's results
// outlive it, so these buffers come from the pool and are *handed over*: the
// receiver owns each one, and must release it or hand it on.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_CODEGEN_MEMORY_OWNERSHIP_H
#define NN_LIB_CODEGEN_MEMORY_OWNERSHIP_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Builders.h"

namespace mlir::nn {

/// The buffer that `buffer` is a view of, or itself.
Value rootOf(Value buffer);

SmallVector<Value> dynamicExtents(ImplicitLocOpBuilder &b, Value buffer);

/// Whether `value` is a buffer that was allocated or handed over.
bool isOwned(Value value);

/// Whether `op` gives away the buffers among its operands.
bool handsOver(Operation *op);

/// Has `op` hand over copies of the buffers that are not its block's to give.
void copyUnowned(Operation *op);

/// Has `loop` own the buffers that it replaces, and not carry the others.
void ownCarriedBuffers(scf::WhileOp loop);

} // namespace mlir::nn

#endif // NN_LIB_CODEGEN_MEMORY_OWNERSHIP_H
