//===- Registration.h - What every tool loads -------------------*- C++ -*-===//

#ifndef NN_PIPELINES_REGISTRATION_H
#define NN_PIPELINES_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::nn {

/// Adds the project's dialects and all of upstream's, with their external
/// models.
void registerDialects(DialectRegistry &registry);

/// Makes the project's passes and all of upstream's available by name. Call it
/// before anything else that registers upstream's.
void registerPasses();

} // namespace mlir::nn

#endif // NN_PIPELINES_REGISTRATION_H
