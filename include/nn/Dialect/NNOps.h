//===- NNOps.h - The nn dialect and its ops ---------------------*- C++ -*-===//

#ifndef NN_DIALECT_NNOPS_H
#define NN_DIALECT_NNOPS_H

#include "nn/Dialect/NN/IR/Geometry.h"
#include "nn/Dialect/NN/IR/NNAttributes.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::nn {
class ShapeRule;
} // namespace mlir::nn

#include "nn/Dialect/NN/IR/NNDialect.h.inc"
#include "nn/Dialect/NN/IR/NNInterfaces.h.inc"

#define GET_OP_CLASSES
#include "nn/Dialect/NN/IR/NNOps.h.inc"

namespace mlir::nn {

/// Whether `op` is one that `--nn-autodiff` removes.
inline bool isTransformation(Operation *op) {
  return isa<GradOp, JvpOp, VjpOp, VmapOp>(op);
}

/// Whether `op` is a kernel that no `linalg.generic` can express.
inline bool hasOwnSchedule(Operation *op) {
  return isa<CholeskyOp, CummaxOp, CumsumOp, FftOp, LuOp, ScatterOpInterface,
             SolveTriangularOp, SortOp>(op);
}

/// Whether the second region of `op` gives the derivative of the first.
inline bool hasCustomRule(Operation *op) {
  return isa<CustomJvpOp, CustomVjpOp>(op);
}

} // namespace mlir::nn

#endif // NN_DIALECT_NNOPS_H
