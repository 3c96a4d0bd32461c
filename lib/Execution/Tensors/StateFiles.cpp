//===- StateFiles.cpp - Files of named tensors ----------------------------===//

#include "nn/Execution/Tensors/StateFiles.h"

#include "nn/Execution/Errors.h"
#include "nn/Execution/Files.h"

using namespace mlir;
using namespace mlir::nn;
using llvm::Error;
using llvm::Expected;

/// As in Python's `load_weights`. A file without the key is of version 1.
static constexpr StringLiteral versionKey = "nn_mlir.version";
static constexpr unsigned newestVersion = 1;

Expected<StateFile> nn::parseStateFile(StringRef contents) {
  // Safetensors starts with a length, which may look like any signature.
  if (contents.substr(4, 5) != StringRef("\0\0\0\0{", 5)) {
    Expected<NamedTensors> tensors = parseNpz(contents);
    if (!tensors)
      return tensors.takeError();
    return StateFile{std::move(*tensors), {}};
  }
  Expected<StateFile> state = parseSafetensors(contents);
  if (!state)
    return state;
  unsigned version = 0;
  if (auto found = state->metadata.find(versionKey.str());
      found != state->metadata.end() &&
      (StringRef(found->second).getAsInteger(10, version) ||
       version > newestVersion))
    return makeError("has version {0} of nn-mlir's weights, but this nn-mlir "
                     "reads up to version {1}; upgrade nn-mlir",
                     found->second, newestVersion);
  return state;
}

static bool namesSafetensors(StringRef path) {
  return path.ends_with_insensitive(".safetensors");
}

Error nn::writeStateFile(StringRef path, const StateFile &state) {
  return writeFiles(FileToWrite{path.str(), [&](raw_ostream &os) {
                                  return namesSafetensors(path)
                                             ? writeSafetensors(os, state)
                                             : writeNpz(os, state.tensors);
                                }});
}

Error nn::checkStateName(StringRef path, StringRef name) {
  if (namesSafetensors(path) && name == safetensorsMetadata)
    return makeError("safetensors reserves the name '{0}'", name);
  return checkEntryName(name);
}
