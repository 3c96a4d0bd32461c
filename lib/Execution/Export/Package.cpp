//===- Package.cpp - How build systems find a library ---------------------===//

#include "Package.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::nn::library;
using llvm::formatv;

/// Both formats take a backslash before punctuation.
static std::string escape(StringRef text) {
  std::string escaped;
  for (char letter : text) {
    if (letter == ' ' ||
        (llvm::isPunct(letter) && !StringRef("+-./_").contains(letter)))
      escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

static std::string joinEscaped(ArrayRef<std::string> words,
                               StringRef separator) {
  return llvm::join(llvm::map_range(words, escape), separator);
}

std::string Package::printPkgConfig() const {
  return formatv(R"(# Written by nn-compile. Do not edit.
Name: {0}
Description: A program compiled by nn-mlir
Version: 1
Cflags: -I${{pcfiledir}
Libs: -L${{pcfiledir} -l:{1} {2}
)",
                 name, escape(file),
                 isStatic ? joinEscaped(systemLibraries, " ")
                          : "-Wl,-rpath,${pcfiledir}");
}

std::string Package::printCMakeConfig() const {
  return formatv(R"(# Written by nn-compile. Do not edit.
if(NOT TARGET {0}::{0})
  add_library({0}::{0} {1} IMPORTED)
  set_target_properties({0}::{0} PROPERTIES
    IMPORTED_LOCATION "${{CMAKE_CURRENT_LIST_DIR}/{2}"
    INTERFACE_INCLUDE_DIRECTORIES "${{CMAKE_CURRENT_LIST_DIR}"
    INTERFACE_LINK_LIBRARIES "{3}")
endif()
)",
                 name, isStatic ? "STATIC" : "SHARED", escape(file),
                 isStatic ? joinEscaped(systemLibraries, ";") : "");
}
