//===- Installed.h - Find NVIDIA's files where pip puts them ----*- C++ -*-===//

#ifndef NN_RUNTIME_INSTALLED_H
#define NN_RUNTIME_INSTALLED_H

#include <string>
#include <string_view>

namespace mlir::nn::cuda {

/// Returns the first file that `pattern`, a glob, names in a folder of Python
/// packages, or nothing. The folders are those that hold the code at
/// `neighbour` and this code, and those of the running interpreter and of the
/// active environment.
std::string findInPackages(std::string_view pattern,
                           const void *neighbour = nullptr);

} // namespace mlir::nn::cuda

#endif // NN_RUNTIME_INSTALLED_H
