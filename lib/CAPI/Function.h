//===- Function.h - What an NnFunction holds --------------------*- C++ -*-===//

#ifndef NN_LIB_CAPI_FUNCTION_H
#define NN_LIB_CAPI_FUNCTION_H

#include "nn-c/Function.h"

#include "Error.h"
#include "nn/Execution/Compile/Executable.h"
#include "nn/Execution/Compile/Signature.h"
#include "nn/Execution/Run/Machine.h"

#include <memory>
#include <optional>
#include <set>
#include <vector>

struct NnFunction {
  mlir::nn::Signature signature;
  std::vector<NnArrayType> argumentTypes, resultTypes;
  /// For each result, the argument that it overwrites.
  std::vector<std::optional<size_t>> donors;
  std::vector<bool> isDonated;

  NnTarget target = NN_TARGET_CPU;
  int device = 0, threads = 0;
  NnParallelFor parallelFor = nullptr;
  void *parallelForData = nullptr;
  bool recyclesResults = false, isFrugal = false;
  mlir::nn::Executable executable;
  NnEntry entry = nullptr;
  mlir::nn::Profile::Observer observer;
  NnError diagnostics{NN_ERROR_COMPILE};

  /// A device's context knows the kernels by their addresses, so it is the
  /// function's own and ends before them. Guarded by `Resource::Devices`.
  mlir::nn::Machine machine;
  /// The device's copies of the arguments and then of the results. They keep
  /// their addresses, so that a call can be replayed as a graph.
  std::vector<mlir::nn::Buffer> staging;
  /// The contexts of the streams that have loaded it, guarded likewise.
  std::set<std::weak_ptr<mlir::nn::Machine>, std::owner_less<>> streams;
};

#endif // NN_LIB_CAPI_FUNCTION_H
