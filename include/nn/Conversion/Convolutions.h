//===- Convolutions.h - A convolution as linalg ops -------------*- C++ -*-===//

#ifndef NN_CONVERSION_CONVOLUTIONS_H
#define NN_CONVERSION_CONVOLUTIONS_H

#include "nn/Dialect/NNOps.h"

namespace mlir::nn {

/// Builds the result of `op`, which has no bias, as `--convert-nn-to-linalg`
/// would. The op stays in place.
Value lowerConvolution(ImplicitLocOpBuilder &b, ConvOpInterface op);

} // namespace mlir::nn

#endif // NN_CONVERSION_CONVOLUTIONS_H
