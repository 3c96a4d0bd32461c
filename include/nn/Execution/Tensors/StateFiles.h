//===- StateFiles.h - Files of named tensors --------------------*- C++ -*-===//

#ifndef NN_EXECUTION_TENSORS_STATEFILES_H
#define NN_EXECUTION_TENSORS_STATEFILES_H

#include "nn/Execution/Tensors/NumpyFiles.h"

#include <map>
#include <string>

namespace mlir::nn {

struct StateFile {
  NamedTensors tensors;
  /// Only safetensors has any.
  std::map<std::string, std::string> metadata;
};

/// Reads safetensors or a .npz archive, whichever `contents` is.
llvm::Expected<StateFile> parseStateFile(StringRef contents);

/// Writes safetensors if `path` has that extension, and else a .npz archive.
llvm::Error writeStateFile(StringRef path, const StateFile &state);
/// Fails if the file at `path` could not give `name` back.
llvm::Error checkStateName(StringRef path, StringRef name);

llvm::Expected<StateFile> parseSafetensors(StringRef contents);
llvm::Error writeSafetensors(raw_ostream &os, const StateFile &state);

/// The name that a safetensors header keeps for itself.
constexpr StringLiteral safetensorsMetadata = "__metadata__";

} // namespace mlir::nn

#endif // NN_EXECUTION_TENSORS_STATEFILES_H
