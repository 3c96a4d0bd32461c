//===- Bytecode.h - The dialect's version in bytecode -----------*- C++ -*-===//

#ifndef NN_LIB_DIALECT_NN_IR_BYTECODE_H
#define NN_LIB_DIALECT_NN_IR_BYTECODE_H

#include "mlir/Bytecode/BytecodeImplementation.h"

#include <cstdint>
#include <memory>

namespace mlir::nn {

/// Writes the version, and refuses a newer one before any op is read.
struct BytecodeModel final : BytecodeDialectInterface {
  explicit BytecodeModel(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  /// See test/Compatibility/README.md for when to raise this.
  static constexpr uint64_t currentVersion = 1;

  void writeVersion(DialectBytecodeWriter &writer) const final;
  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final;
};

} // namespace mlir::nn

#endif // NN_LIB_DIALECT_NN_IR_BYTECODE_H
