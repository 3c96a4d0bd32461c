//===- InlineCalls.cpp - Replaces calls by their callees ------------------===//

#include "nn/Dialect/NN/Transforms/InlineCalls.h"

#include "nn/Dialect/NN/Transforms/Passes.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/IR/OwningOpRef.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/Inliner.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/SCCIterator.h"

namespace mlir::nn {
#define GEN_PASS_DEF_INLINECALLSPASS
#include "nn/Dialect/NN/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;

/// `open` holds the functions that are being inlined.
static void inlineUnlessOpen(Operation *root, Operation *scope,
                             SmallPtrSetImpl<Operation *> &open) {
  root->walk([&](func::CallOp call) {
    auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
        scope, call.getCalleeAttr());
    if (!callee.getBody().hasOneBlock() || !open.insert(callee).second)
      return;
    OwningOpRef<func::FuncOp> copy = callee.clone();
    inlineUnlessOpen(*copy, scope, open);
    open.erase(callee);

    IRRewriter rewriter(call);
    Operation *exit = copy->front().getTerminator();
    rewriter.inlineBlockBefore(&copy->front(), call, call.getOperands());
    rewriter.replaceOp(call, exit->getOperands());
    rewriter.eraseOp(exit);
  });
}

void nn::inlineCalls(Operation *root, Operation *scope) {
  SmallPtrSet<Operation *, 4> open{scope->getParentOfType<func::FuncOp>()};
  inlineUnlessOpen(root, scope, open);
}

namespace {
/// Adds the calls that inlining brings in to those that are pending.
struct CallCollector : InlinerInterface {
  using InlinerInterface::InlinerInterface;

  void processInlinedBlocks(iterator_range<Region::iterator> blocks) override {
    for (Block &block : blocks)
      block.walk([&](func::CallOp call) { pending.push_back(call); });
  }

  SmallVector<func::CallOp> pending;
};
} // namespace

bool nn::isStraight(func::FuncOp function) {
  return function.getBody().hasOneBlock() &&
         isa<func::ReturnOp>(function.front().getTerminator());
}

/// Unlike upstream's `inlineCall`, this does not move all that follows the
/// call.
static void inlineBlock(func::CallOp call, Block &body, CallCollector &calls) {
  IRMapping mapping;
  mapping.map(body.getArguments(), call.getOperands());
  OpBuilder b(call);
  for (Operation &op : body.without_terminator())
    b.clone(op, mapping)->walk([&](Operation *copy) {
      copy->setLoc(CallSiteLoc::get(copy->getLoc(), call.getLoc()));
      if (auto inner = dyn_cast<func::CallOp>(copy))
        calls.pending.push_back(inner);
    });
  for (auto [result, returned] :
       llvm::zip_equal(call.getResults(), body.getTerminator()->getOperands()))
    result.replaceAllUsesWith(mapping.lookup(returned));
  call.erase();
}

void nn::inlineFromTheTop(func::FuncOp function,
                          function_ref<func::FuncOp(func::CallOp)> choose) {
  CallCollector inliner(function.getContext());
  inliner.processInlinedBlocks(function.getBody());
  InlinerConfig config;
  while (!inliner.pending.empty()) {
    func::CallOp call = inliner.pending.pop_back_val();
    func::FuncOp callee = choose(call);
    if (!callee || callee.isExternal() || callee.getNoInline())
      continue;
    if (isStraight(callee))
      inlineBlock(call, callee.front(), inliner);
    else if (isa<func::FuncOp>(call->getParentOp()) &&
             succeeded(inlineCall(inliner, config.getCloneCallback(), call,
                                  callee, &callee.getBody())))
      call.erase();
  }
}

static DenseSet<Operation *> findRecursiveFunctions(ModuleOp module) {
  DenseSet<Operation *> recursive;
  const CallGraph graph(module);
  for (auto cycle = llvm::scc_begin(&graph); !cycle.isAtEnd(); ++cycle)
    if (cycle.hasCycle())
      for (const CallGraphNode *node : *cycle)
        if (!node->isExternal())
          recursive.insert(node->getCallableRegion()->getParentOp());
  return recursive;
}

namespace {
struct InlineCalls : nn::impl::InlineCallsPassBase<InlineCalls> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    DenseSet<Operation *> recursive = findRecursiveFunctions(getOperation());
    for (func::FuncOp function : getOperation().getOps<func::FuncOp>())
      if (function.isPublic() || function.getNoInline())
        nn::inlineFromTheTop(function, [&](func::CallOp call) {
          auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
          return recursive.contains(callee) ? func::FuncOp() : callee;
        });
  }
};
} // namespace
