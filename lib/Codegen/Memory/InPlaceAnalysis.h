//===- InPlaceAnalysis.h - Which tensors may share a buffer -----*- C++ -*-===//

#ifndef NN_LIB_CODEGEN_MEMORY_INPLACEANALYSIS_H
#define NN_LIB_CODEGEN_MEMORY_INPLACEANALYSIS_H

#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"

namespace mlir::nn {

/// One-shot bufferization's analysis. For each operand, upstream compares every
/// read of its buffer with every write, which is cubic in the length of a chain
/// of updates. This settles the plain launches first, and asks about the rest.
LogicalResult analyzeInPlace(Operation *root,
                             bufferization::OneShotAnalysisState &state);

} // namespace mlir::nn

#endif // NN_LIB_CODEGEN_MEMORY_INPLACEANALYSIS_H
