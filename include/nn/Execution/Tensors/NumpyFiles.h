//===- NumpyFiles.h - NumPy's .npy and .npz formats -------------*- C++ -*-===//

#ifndef NN_EXECUTION_TENSORS_NUMPYFILES_H
#define NN_EXECUTION_TENSORS_NUMPYFILES_H

#include "nn/Execution/Tensors/HostTensor.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <functional>
#include <map>
#include <string>

namespace mlir::nn {

/// Ordered, so that equal contents give equal files.
using NamedTensors = std::map<std::string, HostTensor, std::less<>>;

/// Reads a .npy file of version 1 to 3, in either byte and axis order.
llvm::Expected<HostTensor> parseNpy(StringRef contents);
llvm::Error writeNpy(raw_ostream &os, const HostTensor &tensor);

/// Reads a .npz archive, compressed or not.
llvm::Expected<NamedTensors> parseNpz(StringRef contents);
/// Each name must pass `checkEntryName`, or it would be read back as another.
llvm::Error writeNpz(raw_ostream &os, const NamedTensors &tensors);
llvm::Error checkEntryName(StringRef name);

/// Returns the type that files hold for `type`. NumPy lacks bf16, which is
/// written as f32.
ElementType getFileType(ElementType type);

} // namespace mlir::nn

#endif // NN_EXECUTION_TENSORS_NUMPYFILES_H
