//===- SafeRewriting.h - Steers around upstream's wrong folds ---*- C++ -*-===//
//
// test/Upstream has a test of each bug, which fails once MLIR has mended it.
//
//===----------------------------------------------------------------------===//

#ifndef NN_DIALECT_NN_TRANSFORMS_SAFEREWRITING_H
#define NN_DIALECT_NN_TRANSFORMS_SAFEREWRITING_H

#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::nn {

/// Adds the canonicalization patterns of every loaded dialect and op.
///
/// Upstream canonicalizes a slice of sizes [1, n, 1] and shape 1 x n as if it
/// had dropped the first unit axis, and then reads the wrong elements. So other
/// patterns go first, and leave the dropping to a reshape. They also remove
/// slices of no elements, which upstream may reject.
void populateCanonicalizationPatterns(RewritePatternSet &patterns);

/// Applies `patterns` greedily. Upstream folds `x ^ x` and
/// its like to a constant even if the shape is dynamic, which loses the
/// extents; here the result is a `tensor.splat`.
LogicalResult
rewriteGreedily(Operation *root, const FrozenRewritePatternSet &patterns,
                GreedyRewriteConfig config =
                    GreedyRewriteConfig().setUseTopDownTraversal());

/// Rewrites only the ops in `root` that upstream would get wrong, so that its
/// own passes and its verifier can be given them.
void defuseUpstreamBugs(Operation *root);

} // namespace mlir::nn

#endif // NN_DIALECT_NN_TRANSFORMS_SAFEREWRITING_H
