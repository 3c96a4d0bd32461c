//===- NNAttributes.h - Enums and attributes --------------------*- C++ -*-===//

#ifndef NN_DIALECT_NN_IR_NNATTRIBUTES_H
#define NN_DIALECT_NN_IR_NNATTRIBUTES_H

#include "mlir/IR/Attributes.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/OpImplementation.h"

#include "nn/Dialect/NN/IR/NNEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "nn/Dialect/NN/IR/NNAttributes.h.inc"

#endif // NN_DIALECT_NN_IR_NNATTRIBUTES_H
