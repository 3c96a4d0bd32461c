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

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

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
}

void nn::guardUpstreamPasses(PassManager &pm) {
  pm.getContext()->loadDialect<tensor::TensorDialect>();
  pm.addInstrumentation(std::make_unique<UpstreamBugGuard>());
}
