//===- Tables.cpp - Load cuDNN and cuBLAS ---------------------------------===//

#include "nn/Runtime/CudaLibraries/Tables.h"

#include "nn/Runtime/Installed.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <utility>
#include <vector>

using namespace mlir::nn::cuda;

/// The first that plans without a handle, as `cudnnGetVersion` numbers it.
static constexpr size_t oldestCudnn = 90800;

/// Opens the first of `files` that the system finds, or else that pip has
/// installed. It stays loaded for good.
static void *openFirst(const std::vector<std::string> &files,
                       const void *neighbour = nullptr) {
  for (const std::string &file : files)
    if (void *handle = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL))
      return handle;
  for (const std::string &file : files)
    if (std::string path = findInPackages("nvidia/*/lib/" + file, neighbour);
        !path.empty())
      if (void *handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL))
        return handle;
  return nullptr;
}

namespace {
class Library {
public:
  /// Opens the file that the environment's `variable` names, or else one of
  /// `files`.
  Library(std::string name, const char *variable,
          const std::vector<std::string> &files)
      : name(std::move(name)) {
    const char *chosen = std::getenv(variable);
    bool isChosen = chosen && *chosen;
    handle =
        isChosen ? dlopen(chosen, RTLD_LAZY | RTLD_LOCAL) : openFirst(files);
    if (!handle)
      failure = this->name + " cannot be loaded: " +
                (isChosen ? dlerror() : "there is no " + files.front());
  }

  template <typename Function>
  void find(Function &function, const char *symbol) {
    if (failure)
      return;
    function = reinterpret_cast<Function>(dlsym(handle, symbol));
    if (!function)
      failure = name + " lacks " + symbol;
  }

  Failure getFailure() const { return failure; }

private:
  std::string name;
  void *handle = nullptr;
  Failure failure;
};
} // namespace

#define NN_FIND(name) library.find(name, #name);

Failure Cudnn::load() {
  Library library("cuDNN", "NN_CUDNN_LIBRARY", {"libcudnn.so.9"});
  NN_CUDNN_FUNCTIONS(NN_FIND)
  if (library.getFailure())
    return library.getFailure();
  if (cudnnGetVersion() < oldestCudnn)
    return "cuDNN " + std::to_string(cudnnGetVersion()) + " is older than " +
           std::to_string(oldestCudnn);

  // cuDNN looks for these two by name, and aborts without the first. It loads
  // and unloads the second as it plans, and each loading leaks 71 KiB.
  std::string suffix = ".so." + std::to_string(cudnnGetCudartVersion() / 1000);
  const auto *self = reinterpret_cast<const void *>(cudnnGetVersion);
  if (!openFirst({"libcublasLt" + suffix}, self))
    return "cuDNN cannot be used: there is no libcublasLt" + suffix;
  openFirst({"libnvrtc" + suffix}, self);
  return {};
}

Failure Cublas::load() {
  Library library("cuBLAS", "NN_CUBLAS_LIBRARY",
                  {"libcublasLt.so.13", "libcublasLt.so.12"});
  NN_CUBLAS_FUNCTIONS(NN_FIND)
  return library.getFailure();
}

Failure Cudnn::check(cudnnStatus_t status) const {
  if (status == CUDNN_STATUS_SUCCESS)
    return {};
  std::array<char, 512> buffer = {};
  cudnnGetLastErrorString(buffer.data(), buffer.size() - 1);
  std::string detail = buffer.data();
  detail = detail.substr(0, detail.find('\n'));
  return cudnnGetErrorString(status) +
         (detail.empty() ? "" : " (" + detail + ")");
}

Failure Cublas::check(cublasStatus_t status) const {
  if (status == CUBLAS_STATUS_SUCCESS)
    return {};
  return cublasLtGetStatusString(status);
}
