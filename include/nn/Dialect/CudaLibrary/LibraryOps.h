//===- LibraryOps.h - Calls to cuDNN and cuBLAS -----------------*- C++ -*-===//

#ifndef NN_DIALECT_CUDALIBRARY_LIBRARYOPS_H
#define NN_DIALECT_CUDALIBRARY_LIBRARYOPS_H

#include "nn/Runtime/CudaLibraries/Abi.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "nn/Dialect/CudaLibrary/LibraryOpsDialect.h.inc"
#include "nn/Dialect/CudaLibrary/LibraryOpsEnums.h.inc"

#define GET_OP_CLASSES
#include "nn/Dialect/CudaLibrary/LibraryOps.h.inc"

namespace mlir::nn::library {

/// Converts between a call and its fields.
SmallVector<int64_t> fieldsOf(const NnLibraryCall &call);
NnLibraryCall callWithFields(ArrayRef<int64_t> fields);

void registerBufferizableOpInterfaceExternalModels(DialectRegistry &registry);

} // namespace mlir::nn::library

#endif // NN_DIALECT_CUDALIBRARY_LIBRARYOPS_H
