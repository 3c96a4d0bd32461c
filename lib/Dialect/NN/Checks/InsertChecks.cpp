//===- InsertChecks.cpp - Guards ops with run-time checks -----------------===//

#include "Guard.h"
#include "nn/Dialect/NN/Builders/Shapes.h"
#include "nn/Dialect/NN/Checks/Passes.h"
#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NN/Transforms/Branches.h"
#include "nn/Dialect/NN/Transforms/DerivativeHints.h"
#include "nn/Dialect/NN/Transforms/InlineCalls.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/TypeSwitch.h"

#include <string>

namespace mlir::nn {
#define GEN_PASS_DEF_INSERTCHECKSPASS
#include "nn/Dialect/NN/Checks/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static bool isRankedTensor(Value value) {
  return isa<RankedTensorType>(value.getType());
}

static void guardElementwise(Operation *op) {
  auto tensors =
      llvm::make_filter_range(op->getOpOperands(), [](OpOperand &operand) {
        return isRankedTensor(operand.get());
      });
  if (tensors.empty())
    return;
  OpOperand &first = *tensors.begin();
  std::string source = "operand #" + std::to_string(first.getOperandNumber());
  ShapeRule rule(op);
  Extents shape = rule.shapeOf(first.get());
  for (OpOperand &operand : llvm::drop_begin(tensors))
    (void)rule.requireShape("operand #" + Twine(operand.getOperandNumber()),
                            operand.get(), shape, source);
  Guard(op).require(rule);
}

/// The yielded values exist only in the body, so that is where the checks go.
static void guardCotangents(VjpOp op) {
  Operation *yield = op.getBody()->getTerminator();
  ShapeRule rule(op);
  for (auto [number, cotangent, value] :
       llvm::enumerate(op.getCotangents(), yield->getOperands()))
    if (isRankedTensor(value))
      (void)rule.requireShape("cotangent #" + Twine(number), cotangent,
                              rule.shapeOf(value), "its yielded value");
  Guard(op, yield).require(rule);
}

static void guardTangents(JvpOp op) {
  ShapeRule rule(op);
  for (auto [number, tangent, input] :
       llvm::enumerate(op.getTangents(), op.getInputs()))
    if (isRankedTensor(input))
      (void)rule.requireShape("tangent #" + Twine(number), tangent,
                              rule.shapeOf(input), "its input");
  Guard(op).require(rule);
}

/// A rule yields a derivative for each of its arguments from `first` on.
static void guardRule(Operation *op, unsigned first, StringRef name,
                      StringRef source) {
  Block &body = op->getRegion(1).front();
  Operation *yield = body.getTerminator();
  ShapeRule rule(op);
  for (auto [number, derivative] : llvm::enumerate(yield->getOperands()))
    if (isRankedTensor(derivative) &&
        !getElementTypeOrSelf(derivative).isIntOrIndex())
      (void)rule.requireShape(
          "yielded " + name + " #" + Twine(number), derivative,
          rule.shapeOf(body.getArgument(first + number)), source);
  Guard(op, yield).require(rule);
}

static void guardLaneCounts(VmapOp op) {
  ShapeRule rule(op);
  op.requireEqualLaneCounts(rule);
  Guard(op).require(rule);
}

static void guardStep(scf::ForOp loop) {
  Guard guard(loop);
  ImplicitLocOpBuilder &builder = guard.getBuilder();
  Value value = loop.getStep();
  if (!value.getType().isIndex())
    value =
        builder.createOrFold<arith::IndexCastOp>(builder.getIndexType(), value);
  Index step = guard.bounded(value);
  guard.require(loop.getUnsignedCmp() ? step != 0 : step > 0,
                "step is {0}, but must be positive", step);
}

/// Upstream's canonicalizations take this for granted, as does the back end.
static void guardCarriedShapes(scf::ForOp loop) {
  ShapeRule rule(loop);
  for (auto [number, carried, yielded] :
       llvm::enumerate(loop.getRegionIterArgs(), loop.getYieldedValues()))
    if (isRankedTensor(carried))
      (void)rule.requireShape("yielded value #" + Twine(number), yielded,
                              rule.shapeOf(carried), "the value it replaces");
  Guard(loop, loop.getBody()->getTerminator()).require(rule);
}

/// `cf.assert` would abort the process that hosts the program.
static void replaceAssert(cf::AssertOp op) {
  // A structured op checks the assertions in its body as a whole.
  if (op->getParentOfType<linalg::LinalgOp>())
    return;
  OpBuilder builder(op);
  AssertOp::create(builder, op.getLoc(), op.getArg(), ValueRange(),
                   getPlainMessage(op));
  op.erase();
}

/// Leaves in `kernel` only the regions that a failure can be carried out of.
static void flattenRegions(Operation *kernel) {
  inlineCalls(kernel, kernel);
  inlineCheckpoints(kernel);
  SmallVector<Operation *> ops;
  kernel->walk([&](Operation *op) {
    if (isa<scf::IndexSwitchOp, scf::ExecuteRegionOp>(op))
      ops.push_back(op);
  });
  if (ops.empty())
    return;
  RewritePatternSet patterns(kernel->getContext());
  populateBranchPatterns(patterns);
  scf::ExecuteRegionOp::getCanonicalizationPatterns(patterns,
                                                    kernel->getContext());
  // An op that stays is reported if it holds a check.
  (void)applyOpPatternsGreedily(ops, std::move(patterns),
                                GreedyRewriteConfig().setStrictness(
                                    GreedyRewriteStrictness::ExistingOps));
}

/// A kernel cannot stop halfway, so only a linalg op can have its body checked,
/// and then together with its callees.
static void exposeKernel(Operation *op) {
  if (!isa<linalg::LinalgOp, tensor::GenerateOp>(op))
    return;
  flattenRegions(op);
  auto findHazard = [](Operation *inner) {
    return isa<cf::AssertOp, tensor::ExtractOp>(inner) ||
                   isDoubtfulDivision(inner)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  if (!isa<tensor::GenerateOp>(op) || !op->walk(findHazard).wasInterrupted())
    return;
  guardTensorOp(op);
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value result = op->getResult(0);
  result.replaceAllUsesWith(conform(b, generate(b, op), result.getType()));
  op->erase();
}

static void guard(Operation *op) {
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](ShapeRuleOpInterface) { Guard(op).require(ShapeRule::of(op)); })
      .Case<JvpOp>(guardTangents)
      .Case<VjpOp>(guardCotangents)
      .Case<VmapOp>(guardLaneCounts)
      .Case([](CustomVjpOp custom) {
        guardRule(custom, 0, "cotangent", "its input");
      })
      .Case([](CustomJvpOp custom) {
        guardRule(custom, custom.getNumOperands(), "tangent", "its result");
      })
      .Case<linalg::LinalgOp>(guardLinalgOp)
      .Case<linalg::SoftmaxOp>(guardElementwise)
      .Case([](scf::ForOp loop) {
        guardStep(loop);
        guardCarriedShapes(loop);
      })
      .Case<cf::AssertOp>(replaceAssert)
      .Default([](Operation *other) {
        if (isa_and_present<tensor::TensorDialect>(other->getDialect()))
          guardTensorOp(other);
        else if (other->hasTrait<OpTrait::Elementwise>())
          guardElementwise(other);
        // A structured op checks the divisions in its body as a whole.
        if (isDoubtfulDivision(other) &&
            !other->getParentOfType<linalg::LinalgOp>())
          guardDivision(other);
      });
}

namespace {
struct InsertChecksPass final
    : nn::impl::InsertChecksPassBase<InsertChecksPass> {
  void runOnOperation() final {
    defineValues(getOperation());
    getOperation()->walk(exposeKernel);
    getOperation()->walk(guard);
  }
};
} // namespace
