//===- Shapes.h - Extents of results, and changes of shape ------*- C++ -*-===//

#ifndef NN_DIALECT_NN_BUILDERS_SHAPES_H
#define NN_DIALECT_NN_BUILDERS_SHAPES_H

#include "nn/Dialect/NN/Builders/Index.h"

#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"
#include "mlir/IR/Builders.h"

namespace mlir::nn {

/// The extents of the one result of `op`, in terms of its operands.
SmallVector<Index> resultExtents(ImplicitLocOpBuilder &b, Operation *op);

/// The result of `op` as its region gives it, from each element's position.
Value generate(ImplicitLocOpBuilder &b, Operation *op);

/// `tensor` as `type`, from which it may differ in which extents are static,
/// and by having been accumulated in a wider float.
Value conform(ImplicitLocOpBuilder &b, Value tensor, Type type);
Value narrow(ImplicitLocOpBuilder &b, Value tensor, Type elementType);

/// Splits axis i of `tensor` into the axes `groups[i]` of `extents`.
Value expand(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<Index> extents,
             ArrayRef<ReassociationIndices> groups);

/// The elements of `tensor`, in their order, with other extents.
Value reshapeTo(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<Index> extents);

Value padWithZeros(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<Index> low,
                   ArrayRef<Index> high);

} // namespace mlir::nn

#endif // NN_DIALECT_NN_BUILDERS_SHAPES_H
