//===- CheckProgram.cpp - Reject what no stage can take -------------------===//
//
// Upstream's verifiers accept far more than can be compiled. Whatever passes
// here is what every later pass may take for granted.
//
//===----------------------------------------------------------------------===//

#include "nn/Dialect/NN/Checks/CheckProgram.h"

#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Dialect/NN/Checks/Passes.h"
#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Runtime/Abi.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>

namespace mlir::nn {
#define GEN_PASS_DEF_CHECKPROGRAMPASS
#include "nn/Dialect/NN/Checks/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;

/// LLVM takes minutes over one product of much wider integers.
static constexpr unsigned kMaxBits = 1024;

/// An empty axis counts as 1, since strides multiply the others all the same.
static uint64_t countElements(RankedTensorType tensor) {
  uint64_t elements = 1;
  for (int64_t extent : tensor.getShape())
    elements = llvm::SaturatingMultiply<uint64_t>(elements,
                                                  std::max<int64_t>(extent, 1));
  return elements;
}

static LogicalResult checkType(Operation *op, Type type) {
  auto error = [&] {
    return op->emitOpError() << "has a value of type " << type << ", but ";
  };
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (tensor ? !nn::kernel::isStorable(tensor.getElementType()) ||
                   tensor.getEncoding() || tensor.getRank() > NN_MAX_RANK
             : !type.isIntOrIndexOrFloat())
    return error() << "only integers, floats and ranked tensors of them, up "
                      "to rank "
                   << NN_MAX_RANK << ", can be compiled";
  if (auto integer = dyn_cast<IntegerType>(type);
      integer && (integer.getWidth() == 0 || integer.getWidth() > kMaxBits))
    return error() << "an integer needs 1 to " << kMaxBits << " bits";
  if (tensor && countElements(tensor) > nn::ShapeRule::maxElements)
    return error() << "the limit is 2^60 elements";
  return success();
}

LogicalResult nn::checkCompilable(Operation *op, TypeRange types) {
  return success(llvm::all_of(
      types, [&](Type type) { return succeeded(checkType(op, type)); }));
}

static LogicalResult checkTypes(Operation *op) {
  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (failed(nn::checkCompilable(op, block.getArgumentTypes())))
        return failure();
  return nn::checkCompilable(op, op->getResultTypes());
}

/// Some ops take any terminator, but the passes know only the usual ones.
static bool isStrayTerminator(Operation *op) {
  return op->hasTrait<OpTrait::IsTerminator>() &&
         isa<func::FuncOp, scf::ExecuteRegionOp>(op->getParentOp()) &&
         !isa<func::ReturnOp, scf::YieldOp>(op) &&
         !isa_and_present<cf::ControlFlowDialect>(op->getDialect());
}

/// The lowest integer stands for `?` in these lists, and then lacks its value.
static LogicalResult checkPadding(tensor::PadOp pad) {
  auto countDynamic = [](ArrayRef<int64_t> list) -> size_t {
    return llvm::count(list, ShapedType::kDynamic);
  };
  if (countDynamic(pad.getStaticLow()) == pad.getLow().size() &&
      countDynamic(pad.getStaticHigh()) == pad.getHigh().size())
    return success();
  return pad.emitOpError() << "has a padding of " << ShapedType::kDynamic
                           << ", but it must not be negative";
}

/// No tensor is large enough for more, and sums of such steps would overflow.
static LogicalResult checkSteps(linalg::LinalgOp op) {
  constexpr int64_t limit = nn::ShapeRule::maxElements;
  auto checkStep = [&](AffineExpr part) -> WalkResult {
    auto step = dyn_cast<AffineConstantExpr>(part);
    if (!step || (-limit <= step.getValue() && step.getValue() <= limit))
      return WalkResult::advance();
    return op->emitOpError() << "has a stride or an offset of "
                             << step.getValue() << ", but the limit is 2^60";
  };
  for (AffineMap map : op.getIndexingMapsArray())
    for (AffineExpr position : map.getResults())
      if (position.walk(checkStep).wasInterrupted())
        return failure();
  return success();
}

static LogicalResult checkOp(Operation *op) {
  if (isa<ModuleOp>(op->getParentOp()) && !isa<func::FuncOp>(op))
    return op->emitOpError("is not a function, so it has no lowering");
  if (failed(checkTypes(op)))
    return failure();
  if (isStrayTerminator(op) || isa<ModuleOp>(op) ||
      (isa<ub::PoisonOp>(op) && isa<TensorType>(op->getResult(0).getType())))
    return op->emitOpError("has no lowering");
  if (auto constant = dyn_cast<arith::ConstantOp>(op);
      constant && isa<DenseResourceElementsAttr>(constant.getValue()))
    return op->emitOpError("names a resource that is missing from the file, or "
                           "has the wrong size");
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    return checkPadding(pad);
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return checkSteps(structured);
  return success();
}

namespace {
struct CheckProgram : nn::impl::CheckProgramPassBase<CheckProgram> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    WalkResult walk = module.getBody()->walk<WalkOrder::PreOrder>(
        [](Operation *op) -> WalkResult { return checkOp(op); });
    if (walk.wasInterrupted())
      return signalPassFailure();
    // They would reach LLVM unchecked, assembly code among them.
    module->setDiscardableAttrs(llvm::filter_to_vector(
        llvm::to_vector(module->getDiscardableAttrs()),
        [](NamedAttribute named) {
          return !named.getName().strref().starts_with("llvm.");
        }));
  }
};
} // namespace
