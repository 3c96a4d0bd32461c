//===- FuzzFiles.cpp - Reads any bytes as .npy, .npz or safetensors -------===//

#include "SmallBuffers.h"
#include "nn/Execution/Tensors/StateFiles.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <cstring>

using namespace mlir;
using namespace mlir::nn;

/// What could be read can be written, and then reads the same.
static void requireRoundTrip(const HostTensor &tensor) {
  if (getFileType(tensor.getElementType()) != tensor.getElementType())
    return;
  std::string bytes;
  llvm::raw_string_ostream os(bytes);
  llvm::cantFail(writeNpy(os, tensor));
  HostTensor again = llvm::cantFail(parseNpy(bytes));
  if (again.getSpec() != tensor.getSpec() ||
      std::memcmp(again.data(), tensor.data(), tensor.getByteSize()) != 0)
    llvm::reportFatalInternalError("a saved tensor reads back as another");
}

static void use(const HostTensor &tensor) {
  requireRoundTrip(tensor);
  for (ElementType type : {ElementType{ElementType::Bool, 1},
                           {ElementType::Unsigned, 8},
                           {ElementType::Signed, 4},
                           {ElementType::BFloat, 2},
                           {ElementType::Float, 4}})
    llvm::consumeError(tensor.convertTo(type).takeError());
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  allowOnlySmallBuffers();
  StringRef contents = llvm::toStringRef(ArrayRef(data, size));
  if (auto tensor = llvm::expectedToOptional(parseNpy(contents)))
    use(*tensor);
  if (auto state = llvm::expectedToOptional(parseStateFile(contents)))
    for (const auto &[name, tensor] : state->tensors)
      use(tensor);
  return 0;
}
