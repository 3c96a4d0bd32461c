//===- Passes.h - Differentiation passes ------------------------*- C++ -*-===//

#ifndef NN_AUTODIFF_PASSES_H
#define NN_AUTODIFF_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::nn {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "nn/Autodiff/Passes.h.inc"

/// On an argument or a result of a part or a pullback: the position in the
/// whole function that it stands for.
inline constexpr StringLiteral keptArgumentAttrName = "nn.kept";
} // namespace mlir::nn

#endif // NN_AUTODIFF_PASSES_H
