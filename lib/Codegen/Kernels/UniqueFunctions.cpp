//===- UniqueFunctions.cpp - Keeps one of each outlined function ----------===//

#include "nn/Codegen/Kernels/UniqueFunctions.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OperationSupport.h"

using namespace mlir;
using namespace mlir::nn;

static size_t hashOf(FunctionOpInterface function) {
  llvm::hash_code hash = hash_value(function.getFunctionType());
  function.getFunctionBody().walk([&](Operation *op) {
    hash =
        llvm::hash_combine(hash, OperationEquivalence::computeHash(
                                     op, OperationEquivalence::ignoreHashValue,
                                     OperationEquivalence::ignoreHashValue,
                                     OperationEquivalence::IgnoreLocations));
  });
  return hash;
}

FunctionOpInterface UniqueFunctions::add(FunctionOpInterface function) {
  size_t hash = hashOf(function);
  for (auto [_, known] : llvm::make_range(byHash.equal_range(hash))) {
    if (OperationEquivalence::isRegionEquivalentTo(
            &known.getFunctionBody(), &function.getFunctionBody(),
            OperationEquivalence::IgnoreLocations)) {
      function.erase();
      return known;
    }
  }
  if (isa<ModuleOp>(symbols.getOp()))
    function.setPrivate();
  function.setName((function.getName() + "_" + Twine(byHash.size())).str());
  symbols.insert(function);
  byHash.emplace(hash, function);
  return function;
}
