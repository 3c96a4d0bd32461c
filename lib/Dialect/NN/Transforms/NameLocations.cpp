//===- NameLocations.cpp - Keeps ops' names for later messages ------------===//

#include "nn/Dialect/NN/IR/Provenance.h"
#include "nn/Dialect/NN/IR/Remarks.h"
#include "nn/Dialect/NN/Transforms/Passes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::nn {
#define GEN_PASS_DEF_NAMELOCATIONSPASS
#define GEN_PASS_DEF_REMARKSPASS
#include "nn/Dialect/NN/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static void nameLocations(Operation *root) {
  root->walk<WalkOrder::PreOrder>([](Operation *op) {
    // The body of a named linalg op is not the user's.
    Operation *parent = op->getParentOp();
    bool isImplicit =
        isa_and_present<linalg::LinalgOp>(parent) &&
        !isa<linalg::GenericOp, linalg::MapOp, linalg::ReduceOp>(parent);
    op->setLoc(isImplicit ? parent->getLoc() : namedLocation(op));
  });
}

namespace {
struct NameLocations : nn::impl::NameLocationsPassBase<NameLocations> {
  void runOnOperation() override { nameLocations(getOperation()); }
};

struct Remarks : nn::impl::RemarksPassBase<Remarks> {
  void runOnOperation() override {
    enableRemarks(getContext());
    nameLocations(getOperation());
  }
};
} // namespace
