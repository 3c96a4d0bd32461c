//===- LowerControlFlow.cpp - From scf ops to branches --------------------===//

#include "nn/Dialect/NN/Transforms/Passes.h"

#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Rewrite/PatternApplicator.h"

namespace mlir::nn {
#define GEN_PASS_DEF_LOWERCONTROLFLOWPASS
#include "nn/Dialect/NN/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;

namespace {
struct LowerControlFlow : nn::impl::LowerControlFlowPassBase<LowerControlFlow> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    populateSCFToControlFlowConversionPatterns(set);
    patterns = std::move(set);
    return success();
  }

  void runOnOperation() override {
    SmallVector<Operation *> ops;
    getOperation()->walk<WalkOrder::PreOrder, ReverseIterator>(
        [&](Operation *op) {
          if (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op))
            ops.push_back(op);
        });
    PatternApplicator applicator(patterns);
    applicator.applyDefaultCostModel();
    PatternRewriter rewriter(&getContext());
    for (Operation *op : ops) {
      if (failed(applicator.matchAndRewrite(op, rewriter))) {
        op->emitOpError("has no lowering to branches");
        return signalPassFailure();
      }
    }
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
