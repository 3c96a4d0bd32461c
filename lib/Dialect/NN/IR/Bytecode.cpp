//===- Bytecode.cpp - The dialect's version in bytecode -------------------===//

#include "Bytecode.h"

using namespace mlir;
using namespace mlir::nn;

void BytecodeModel::writeVersion(DialectBytecodeWriter &writer) const {
  writer.writeVarInt(currentVersion);
}

std::unique_ptr<DialectVersion>
BytecodeModel::readVersion(DialectBytecodeReader &reader) const {
  uint64_t version = 0;
  if (failed(reader.readVarInt(version)))
    return nullptr;
  if (version > currentVersion) {
    reader.emitError() << "this bytecode has version " << version
                       << " of the nn dialect, but this nn-mlir reads up to "
                          "version "
                       << currentVersion << "; upgrade nn-mlir";
    return nullptr;
  }
  return std::make_unique<DialectVersion>();
}
