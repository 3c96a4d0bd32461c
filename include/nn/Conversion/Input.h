//===- Input.h - Takes in what other tools emit -----------------*- C++ -*-===//

#ifndef NN_CONVERSION_INPUT_H
#define NN_CONVERSION_INPUT_H

#include "mlir/Rewrite/FrozenRewritePatternSet.h"

namespace mlir::nn {

/// What `--nn-convert-input` does to a function.
class InputConverter {
public:
  explicit InputConverter(MLIRContext *context);

  void convert(Operation *function) const;

private:
  FrozenRewritePatternSet affinePatterns, patterns;
};

} // namespace mlir::nn

#endif // NN_CONVERSION_INPUT_H
