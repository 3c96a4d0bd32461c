//===- CacheDirectory.h - Where work is kept between runs -------*- C++ -*-===//

#ifndef NN_RUNTIME_CACHEDIRECTORY_H
#define NN_RUNTIME_CACHEDIRECTORY_H

#include <filesystem>

namespace mlir::nn {

/// The folder that the environment names, which need not exist. Empty if it
/// names none, or turns caching off.
std::filesystem::path getCacheDirectory();

} // namespace mlir::nn

#endif // NN_RUNTIME_CACHEDIRECTORY_H
