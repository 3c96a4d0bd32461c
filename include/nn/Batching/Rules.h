//===- Rules.h - The batching rules -----------------------------*- C++ -*-===//

#ifndef NN_BATCHING_RULES_H
#define NN_BATCHING_RULES_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::nn {

/// Attaches batching rules to the ops of nn, tensor and linalg.
void registerBatchingRules(DialectRegistry &registry);

} // namespace mlir::nn

#endif // NN_BATCHING_RULES_H
