//===- UniqueFunctions.h - Keeps one of each outlined function --*- C++ -*-===//

#ifndef NN_CODEGEN_KERNELS_UNIQUEFUNCTIONS_H
#define NN_CODEGEN_KERNELS_UNIQUEFUNCTIONS_H

#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

#include <map>

namespace mlir::nn {

class UniqueFunctions {
public:
  explicit UniqueFunctions(Operation *module) : symbols(module) {}

  /// Takes a function that is in no module. Returns an earlier one with the
  /// same body if there is one; otherwise adds it, under a name made unique.
  FunctionOpInterface add(FunctionOpInterface function);

private:
  SymbolTable symbols;
  std::multimap<size_t, FunctionOpInterface> byHash;
};

} // namespace mlir::nn

#endif // NN_CODEGEN_KERNELS_UNIQUEFUNCTIONS_H
