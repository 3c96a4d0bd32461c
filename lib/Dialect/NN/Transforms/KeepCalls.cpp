//===- KeepCalls.cpp - Choose the functions that are not inlined ----------===//
//
// Inlining lets layouts, fusion and the memory plan see the whole program, but
// nested calls multiply. A function with several callers stays a subroutine
// once it has grown large, or holds copies for many paths of which only one
// runs.
//
//===----------------------------------------------------------------------===//

#include "nn/Dialect/NN/Transforms/Passes.h"
#include "nn/Runtime/Limits.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SCCIterator.h"

namespace mlir::nn {
#define GEN_PASS_DEF_KEEPCALLSPASS
#include "nn/Dialect/NN/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;

static constexpr double kMaxOps = 5000;
static constexpr double kMaxBranchCalls = 4;

namespace {
struct Function {
  SmallVector<func::CallOp> callers;
  bool isRecursive = false;
  /// Whether it may be called for each element of a kernel.
  bool isInKernel = false;
  /// What inlining it adds to a caller. These may exceed any integer.
  double ops = 0, branchCalls = 0;
};

class KeepCalls : public nn::impl::KeepCallsPassBase<KeepCalls> {
  void runOnOperation() override;
};
} // namespace

/// Has `callers` call a function that is not an entry, and stays one.
static void keep(func::FuncOp function, ArrayRef<func::CallOp> callers,
                 SymbolTable &symbols) {
  if (function.isPublic()) {
    function = function.clone();
    function.setPrivate();
    symbols.insert(function);
    for (func::CallOp call : callers)
      call.setCallee(function.getName());
  }
  function.setNoInline(true);
}

void KeepCalls::runOnOperation() {
  SymbolTable symbols(getOperation());
  DenseMap<Operation *, Function> functions;
  SmallVector<func::FuncOp> calleesFirst;
  const CallGraph graph(getOperation());
  for (auto cycle = llvm::scc_begin(&graph); !cycle.isAtEnd(); ++cycle) {
    for (const CallGraphNode *node : *cycle) {
      if (node->isExternal())
        continue;
      if (auto function = dyn_cast<func::FuncOp>(
              node->getCallableRegion()->getParentOp())) {
        functions[function].isRecursive = cycle.hasCycle();
        calleesFirst.push_back(function);
      }
    }
  }

  for (func::FuncOp function : llvm::reverse(calleesFirst)) {
    function.walk([&](func::CallOp call) {
      call.setNoInline(false);
      bool isInKernel = functions[function].isInKernel ||
                        call->getParentOfType<linalg::LinalgOp>() ||
                        call->getParentOfType<tensor::GenerateOp>() ||
                        call->getParentOfType<tensor::PadOp>();
      Function &callee = functions[symbols.lookup(call.getCallee())];
      callee.callers.push_back(call);
      callee.isInKernel |= isInKernel;
    });
  }

  for (func::FuncOp function : calleesFirst) {
    Function facts = functions[function];
    function.walk([&](Operation *op) {
      ++facts.ops;
      auto call = dyn_cast<func::CallOp>(op);
      if (!call)
        return;
      const Function &callee = functions[symbols.lookup(call.getCallee())];
      facts.ops += callee.ops;
      facts.branchCalls += callee.branchCalls;
      if (call->getParentOfType<scf::IfOp>() ||
          call->getParentOfType<scf::IndexSwitchOp>())
        ++facts.branchCalls;
    });
    if (facts.ops > NN_MAX_OPS) {
      emitError(function.getLoc())
          << "@" << function.getName() << " has "
          << static_cast<int64_t>(facts.ops)
          << " ops with the calls that it inlines, but the limit is "
          << NN_MAX_OPS;
      return signalPassFailure();
    }
    bool multiplies =
        facts.callers.size() > 1 &&
        (facts.ops > kMaxOps || facts.branchCalls > kMaxBranchCalls);
    bool isWanted = multiplies || function.getNoInline();
    function.setNoInline(false);
    if (isWanted && !facts.callers.empty() && !facts.isRecursive &&
        !facts.isInKernel)
      keep(function, facts.callers, symbols);
    else
      functions[function] = facts;
  }
}
