//===- Patterns.h - The rewrites of input ops, by family --------*- C++ -*-===//
//
// Each op is visited once, after the ops inside it, and new ops are not
// visited.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_CONVERSION_INPUT_PATTERNS_H
#define NN_LIB_CONVERSION_INPUT_PATTERNS_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::nn::input {

void populateIndexPatterns(RewritePatternSet &patterns);
void populateIndexingMapPatterns(RewritePatternSet &patterns);
void populateLoopPatterns(RewritePatternSet &patterns);
void populatePackPatterns(RewritePatternSet &patterns);
void populatePrintPatterns(RewritePatternSet &patterns);
void populateScatterPatterns(RewritePatternSet &patterns);
void populateTensorPatterns(RewritePatternSet &patterns);

} // namespace mlir::nn::input

#endif // NN_LIB_CONVERSION_INPUT_PATTERNS_H
