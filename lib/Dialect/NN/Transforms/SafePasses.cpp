//===- SafePasses.cpp - Upstream's passes, without their bugs -------------===//
//
// MLIR's registry keeps the first pass of each name, and accepts another only
// if it has the same TypeID. So each pass here takes that of upstream's.
//
//===----------------------------------------------------------------------===//

#include "nn/Dialect/NN/Transforms/SafePasses.h"

#include "nn/Dialect/NN/Transforms/Branches.h"
#include "nn/Dialect/NN/Transforms/SafeRewriting.h"
#include "nn/Dialect/NN/Transforms/Simplify.h"

#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir {
#define GEN_PASS_DEF_CANONICALIZER
#define GEN_PASS_DEF_LOOPINVARIANTCODEMOTION
#include "mlir/Transforms/Passes.h.inc"
} // namespace mlir

using namespace mlir;
using namespace mlir::nn;

namespace {
struct SafeCanonicalizer : mlir::impl::CanonicalizerBase<SafeCanonicalizer> {
  static TypeID resolveTypeID() {
    return createCanonicalizerPass()->getTypeID();
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<tensor::TensorDialect>();
  }

  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    populateCanonicalizationPatterns(set);
    std::vector<std::string> disabled = getUnsafeBranchPatterns();
    llvm::append_range(disabled, disabledPatterns);
    patterns =
        FrozenRewritePatternSet(std::move(set), disabled, enabledPatterns);
    return success();
  }

  void runOnOperation() override {
    auto config = GreedyRewriteConfig()
                      .setUseTopDownTraversal(topDownProcessingEnabled)
                      .setRegionSimplificationLevel(regionSimplifyLevel)
                      .setMaxIterations(maxIterations)
                      .setMaxNumRewrites(maxNumRewrites);
    if (failed(rewriteGreedily(getOperation(), patterns, config)) &&
        testConvergence)
      signalPassFailure();
  }

  FrozenRewritePatternSet patterns;
};

struct SafeCodeMotion
    : mlir::impl::LoopInvariantCodeMotionBase<SafeCodeMotion> {
  static TypeID resolveTypeID() {
    return createLoopInvariantCodeMotionPass()->getTypeID();
  }

  void runOnOperation() override { getOperation()->walk(hoistInvariants); }
};

/// Upstream turns the subscript `i + j` into `i` if j runs once. That claims
/// that the axis is as long as loop i, which a window need not be.
void keepLoopsOfLooseWindows(linalg::GenericOp op,
                             SmallVector<unsigned> &droppable) {
  SmallVector<int64_t> last = op.getStaticLoopRanges();
  SmallVector<bool> isDynamic =
      llvm::map_to_vector(last, ShapedType::isDynamic);
  for (auto [index, dynamic] : llvm::zip(last, isDynamic))
    index = dynamic ? 0 : index - 1;
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    for (auto [subscript, reach, extent] : llvm::zip(
             map.getResults(), map.compose(last), op.getShape(&operand))) {
      bool isExact = reach + 1 == extent;
      for (auto [loop, dynamic] : llvm::enumerate(isDynamic))
        isExact &= !dynamic || !subscript.isFunctionOfDim(loop);
      if (!isExact && !isa<AffineDimExpr>(subscript))
        llvm::erase_if(droppable, [expr = subscript](unsigned loop) {
          return expr.isFunctionOfDim(loop);
        });
    }
  }
}

/// The generated base class would define upstream's constructor a second time.
struct SafeUnitDimFolding : PassWrapper<SafeUnitDimFolding, OperationPass<>> {
  SafeUnitDimFolding() = default;
  SafeUnitDimFolding(const SafeUnitDimFolding &other) : PassWrapper(other) {}

  StringRef getArgument() const override {
    return "linalg-fold-unit-extent-dims";
  }
  StringRef getDescription() const override {
    return "Remove the loops of linalg ops that run once";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    createLinalgFoldUnitExtentDimsPass()->getDependentDialects(registry);
  }

  static TypeID resolveTypeID() {
    return createLinalgFoldUnitExtentDimsPass()->getTypeID();
  }

  void runOnOperation() override {
    using Control = linalg::ControlDropUnitDims;
    Control control;
    if (useRankReducingSlices)
      control.rankReductionStrategy =
          Control::RankReductionStrategy::ExtractInsertSlice;
    control.controlFn = [all = control.controlFn](Operation *op) {
      SmallVector<unsigned> droppable = all(op);
      if (auto generic = dyn_cast<linalg::GenericOp>(op))
        keepLoopsOfLooseWindows(generic, droppable);
      return droppable;
    };
    RewritePatternSet folds(&getContext()), cleanups(&getContext());
    linalg::populateFoldUnitExtentDimsPatterns(folds, control);
    walkAndApplyPatterns(getOperation(), std::move(folds));
    defuseUpstreamBugs(getOperation());
    linalg::populateMoveInitOperandsToInputPattern(cleanups);
    linalg::populateFoldUnitExtentDimsCanonicalizationPatterns(cleanups,
                                                               control);
    (void)rewriteGreedily(getOperation(), std::move(cleanups), {});
  }

  Option<bool> useRankReducingSlices{
      *this, "use-rank-reducing-slices",
      llvm::cl::desc("Drop axes by slices, not by reshapes")};
};

struct UpstreamBugGuard : PassInstrumentation {
  void runBeforePass(Pass *pass, Operation *root) override {
    // A nested pipeline has no name. The others fold nothing, and are in the
    // project's pipelines, which must give the same code in every tool.
    StringRef name = pass->getArgument();
    if (!name.starts_with("nn-") &&
        !llvm::is_contained<StringRef>({"", "canonicalize",
                                        "convert-nn-to-linalg", "cse",
                                        "lower-affine", "symbol-dce"},
                                       name))
      defuseUpstreamBugs(root);
  }
};
} // namespace

std::unique_ptr<Pass> nn::createSafeCanonicalizerPass() {
  return std::make_unique<SafeCanonicalizer>();
}

void nn::registerSafePasses() {
  PassRegistration<SafeCanonicalizer>();
  PassRegistration<SafeCodeMotion>();
  PassRegistration<SafeUnitDimFolding>();
}

void nn::guardUpstreamPasses(PassManager &pm) {
  pm.getContext()->loadDialect<tensor::TensorDialect>();
  pm.addInstrumentation(std::make_unique<UpstreamBugGuard>());
}
