//===- Package.h - How build systems find a library -------------*- C++ -*-===//

#ifndef NN_LIB_EXECUTION_EXPORT_PACKAGE_H
#define NN_LIB_EXECUTION_EXPORT_PACKAGE_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace mlir::nn::library {

/// Its files locate the library from their own directory, so that can be moved.
struct Package {
  std::string printPkgConfig() const;
  std::string printCMakeConfig() const;

  /// A C identifier.
  StringRef name;
  /// The library's file, without its directory.
  StringRef file;
  bool isStatic;
  /// The linker's arguments for what a static library needs.
  ArrayRef<std::string> systemLibraries;
};

} // namespace mlir::nn::library

#endif // NN_LIB_EXECUTION_EXPORT_PACKAGE_H
