//===- Simplify.h - Graph-level clean-up ------------------------*- C++ -*-===//

#ifndef NN_DIALECT_NN_TRANSFORMS_SIMPLIFY_H
#define NN_DIALECT_NN_TRANSFORMS_SIMPLIFY_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Rewrite/FrozenRewritePatternSet.h"

namespace mlir::nn {

/// Moves out of `loop` what is the same on every iteration. Unlike upstream's
/// pass, this never lets a read escape its run-time check, or a loop that does
/// not run.
void hoistInvariants(LoopLikeOpInterface loop);

/// What `--nn-simplify` does, for passes that need it between their own steps.
class Simplifier {
public:
  explicit Simplifier(MLIRContext *context);

  /// `root` must be isolated from above.
  void simplify(Operation *root) const;

private:
  FrozenRewritePatternSet patterns;
};

} // namespace mlir::nn

#endif // NN_DIALECT_NN_TRANSFORMS_SIMPLIFY_H
