//===- Residuals.h - What to save and what to recompute ---------*- C++ -*-===//
//
// The backward pass of a loop body or a function is first built as though it
// could see the forward block's values. These functions then make that legal:
// a few values, the residuals, are handed over, and the rest are recomputed.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_AUTODIFF_ANALYSIS_RESIDUALS_H
#define NN_LIB_AUTODIFF_ANALYSIS_RESIDUALS_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::nn {

/// Erases the dead code in `backward`, and has `forward` compute the extents
/// that it asks of forward tensors. Both blocks must have terminators.
void trimBackward(Block &forward, Block &backward);

/// Which of two equally small sets of residuals to save. Late ones leave less
/// to recompute. Early ones keep an op that only a branch needs within that
/// branch, where the next order cannot multiply its infinite slope by zero.
/// Stored ones are late ones that cost the forward pass no extra write.
enum class Prefer { Early, Late, Stored };

/// The values of `forward`, of least total size, from which all that `backward`
/// uses can be cheaply recomputed, given that it has the values in `given`.
///
/// It also has `volatiles`, but they may have changed. So a derivative's
/// formula may read one, or a view of one, but no forward result is recomputed
/// from it.
SmallVector<Value> chooseResiduals(Block &forward, Block &backward,
                                   ValueRange given,
                                   Prefer prefer = Prefer::Early,
                                   ValueRange volatiles = {});

/// Ends the uses of values of `forward` in `backward`. `available` maps the
/// residuals and the given values; `builder` recomputes the others.
void bindResiduals(OpBuilder &builder, Block &forward, Block &backward,
                   IRMapping &available);

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_ANALYSIS_RESIDUALS_H
