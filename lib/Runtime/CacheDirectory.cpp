//===- CacheDirectory.cpp - Where work is kept between runs ---------------===//

#include "nn/Runtime/CacheDirectory.h"

#include <cstdlib>
#include <string_view>

namespace fs = std::filesystem;

static std::string_view getVariable(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

fs::path mlir::nn::getCacheDirectory() {
  if (std::string_view off = getVariable("NN_NO_CACHE");
      !off.empty() && off != "0")
    return {};
  if (fs::path chosen = getVariable("NN_CACHE_DIR"); !chosen.empty())
    return chosen;
  // The XDG specification has a relative or empty path ignored.
  if (fs::path base = getVariable("XDG_CACHE_HOME"); base.is_absolute())
    return base / "nn-mlir";
  fs::path home = getVariable("HOME");
  return home.is_absolute() ? home / ".cache/nn-mlir" : fs::path();
}
