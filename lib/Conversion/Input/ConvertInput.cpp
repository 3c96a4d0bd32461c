//===- ConvertInput.cpp - Takes in what other tools emit ------------------===//

#include "Patterns.h"
#include "nn/Conversion/Input.h"
#include "nn/Conversion/Passes.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Transforms/Transforms.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

#include <functional>

namespace mlir::nn {
#define GEN_PASS_DEF_CONVERTINPUTPASS
#include "nn/Conversion/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static bool isAffine(Operation *op) {
  return isa_and_present<affine::AffineDialect>(op->getDialect());
}

/// Plain affine arithmetic stays, since derivatives read positions from it. A
/// division by a value goes, to be checked like any other.
static bool needsLowering(Operation *op) {
  if (!isa<affine::AffineApplyOp, affine::AffineMaxOp, affine::AffineMinOp>(op))
    return isAffine(op);
  AffineMap map = op->getAttrOfType<AffineMapAttr>("map").getValue();
  return !llvm::all_of(map.getResults(),
                       std::mem_fn(&AffineExpr::isPureAffine)) ||
         op->getParentOfType<affine::AffineForOp>();
}

InputConverter::InputConverter(MLIRContext *context) {
  RewritePatternSet affineSet(context), set(context);
  populateAffineToStdConversionPatterns(affineSet);
  affine::populateAffineExpandIndexOpsPatterns(affineSet);
  affinePatterns = std::move(affineSet);
  input::populateIndexPatterns(set);
  input::populateIndexingMapPatterns(set);
  input::populateLoopPatterns(set);
  input::populatePackPatterns(set);
  input::populatePrintPatterns(set);
  input::populateScatterPatterns(set);
  input::populateTensorPatterns(set);
  patterns = std::move(set);
}

void InputConverter::convert(Operation *function) const {
  SmallVector<Operation *> affineOps;
  function->walk([&](Operation *op) {
    if (needsLowering(op))
      affineOps.push_back(op);
  });
  // An op that stays is reported as having no lowering.
  if (!affineOps.empty())
    (void)applyOpPatternsGreedily(
        affineOps, affinePatterns,
        GreedyRewriteConfig().enableFolding(false).setStrictness(
            GreedyRewriteStrictness::ExistingAndNewOps));
  walkAndApplyPatterns(function, patterns);
}

static bool isTransformScript(Operation *op) {
  if (auto library = dyn_cast<ModuleOp>(op))
    return llvm::all_of(llvm::make_pointer_range(library.getOps()),
                        isTransformScript);
  return op->getName().getDialectNamespace() ==
         transform::TransformDialect::getDialectNamespace();
}

namespace {
struct ConvertInput : nn::impl::ConvertInputPassBase<ConvertInput> {
  void runOnOperation() override {
    InputConverter converter(&getContext());
    for (Operation &op : llvm::make_early_inc_range(getOperation().getOps())) {
      if (isTransformScript(&op))
        op.erase();
      else
        converter.convert(&op);
    }
    getOperation()->removeAttr(
        transform::TransformDialect::kWithNamedSequenceAttrName);
  }
};
} // namespace
