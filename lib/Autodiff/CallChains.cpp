//===- CallChains.cpp - Shortens long chains of calls ---------------------===//

#include "CallChains.h"

#include "nn/Dialect/NN/Transforms/InlineCalls.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/SymbolTable.h"

using namespace mlir;

static constexpr unsigned kKeptLevels = 4;

void nn::shortenCallChains(Operation *root) {
  if (!isa<ModuleOp>(root))
    return;
  SymbolTableCollection tables;
  SymbolUserMap users(tables, root);
  SymbolTable &symbols = tables.getSymbolTable(root);
  // A call in a branch or a loop has rules of its own for its residuals.
  auto isLink = [&](func::FuncOp function) {
    ArrayRef<Operation *> callers = users.getUsers(function);
    return function.isPrivate() && !function.getNoInline() &&
           isStraight(function) && callers.size() == 1 &&
           isa<func::CallOp>(callers.front()) &&
           isa<func::FuncOp>(callers.front()->getParentOp());
  };
  auto functions = root->getRegion(0).getOps<func::FuncOp>();
  DenseSet<Operation *> links(llvm::from_range,
                              llvm::make_filter_range(functions, isLink));
  auto getCallee = [&](func::CallOp call) {
    return symbols.lookup<func::FuncOp>(call.getCallee());
  };

  SmallVector<std::pair<func::FuncOp, unsigned>> pending;
  for (func::FuncOp function : functions)
    if (!links.contains(function))
      pending.emplace_back(function, 0);
  SmallVector<func::FuncOp> inlined;
  while (!pending.empty()) {
    auto [function, level] = pending.pop_back_val();
    if (level < kKeptLevels) {
      for (func::CallOp call : function.getOps<func::CallOp>())
        if (links.contains(getCallee(call)))
          pending.emplace_back(getCallee(call), level + 1);
      continue;
    }
    inlineFromTheTop(function, [&](func::CallOp call) {
      func::FuncOp callee = getCallee(call);
      if (!links.contains(callee))
        return func::FuncOp();
      inlined.push_back(callee);
      return callee;
    });
  }
  for (func::FuncOp function : inlined)
    symbols.erase(function);
}
