//===- ParserGuard.h - Refuses text that crashes MLIR's parser --*- C++ -*-===//

#ifndef NN_EXECUTION_COMPILE_PARSERGUARD_H
#define NN_EXECUTION_COMPILE_PARSERGUARD_H

#include "llvm/ADT/StringRef.h"

namespace mlir::nn {

/// Internal, for the tools. The parsers and verifiers of some upstream ops
/// crash on malformed text, before anything here can look at it. While a guard
/// lives, a crash is reported against `path`, and the process exits with 1.
class ParserGuard {
public:
  explicit ParserGuard(llvm::StringRef path);
  ParserGuard(const ParserGuard &) = delete;
  ParserGuard &operator=(const ParserGuard &) = delete;
  ~ParserGuard();
};

} // namespace mlir::nn

#endif // NN_EXECUTION_COMPILE_PARSERGUARD_H
