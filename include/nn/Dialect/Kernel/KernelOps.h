//===- KernelOps.h - Kernels and the memory they use ------------*- C++ -*-===//

#ifndef NN_DIALECT_KERNEL_KERNELOPS_H
#define NN_DIALECT_KERNEL_KERNELOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

#include "nn/Dialect/Kernel/KernelOpsDialect.h.inc"

#define GET_OP_CLASSES
#include "nn/Dialect/Kernel/KernelOps.h.inc"

namespace mlir::nn::kernel {

/// On an `scf.for` from 0 in steps of 1, whose trips may run at the same time.
inline constexpr llvm::StringLiteral kIndependentTrips =
    "nn_kernel.independent_trips";
/// On the task that is one such trip.
inline constexpr llvm::StringLiteral kLaunchesKernels =
    "nn_kernel.launches_kernels";

/// Whether a tensor can hold elements of this type.
bool isStorable(Type element);

/// The type in which an element of type `element` is kept in memory.
Type storedType(Type element);

/// The bytes that such an element takes.
int64_t storedBytes(Type element);

void registerBufferizableOpInterfaceExternalModels(DialectRegistry &registry);

} // namespace mlir::nn::kernel

#endif // NN_DIALECT_KERNEL_KERNELOPS_H
