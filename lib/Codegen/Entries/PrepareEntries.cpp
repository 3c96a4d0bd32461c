//===- PrepareEntries.cpp - Reject functions that cannot be compiled ------===//

#include "nn/Codegen/Entries/Passes.h"
#include "nn/Dialect/CudaLibrary/LibraryOps.h"
#include "nn/Dialect/NN/Checks/CheckProgram.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

namespace mlir::nn {
#define GEN_PASS_DEF_PREPAREENTRIESPASS
#include "nn/Codegen/Entries/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;

static bool isLinear(AffineExpr position) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(position);
  if (!binary)
    return !isa<AffineSymbolExpr>(position);
  return binary.getKind() <= AffineExprKind::Mul && isLinear(binary.getLHS()) &&
         isLinear(binary.getRHS());
}

static bool isSupported(Operation *op) {
  auto isTensor = llvm::IsaPred<TensorType>;
  bool hasTensors = llvm::any_of(op->getOperandTypes(), isTensor) ||
                    llvm::any_of(op->getResultTypes(), isTensor);
  if (isa<arith::ArithDialect, math::MathDialect, ub::UBDialect>(
          op->getDialect()))
    return !hasTensors || isa<arith::ConstantOp>(op);
  if (isa<affine::AffineApplyOp, affine::AffineMaxOp, affine::AffineMinOp,
          linalg::IndexOp, linalg::YieldOp, tensor::ExtractOp, tensor::DimOp>(
          op))
    return true;
  bool isInKernel = op->getParentOfType<linalg::LinalgOp>();
  if (isa<scf::ConditionOp, scf::ForOp, scf::IfOp, scf::WhileOp, scf::YieldOp>(
          op))
    return !isInKernel || !hasTensors;
  if (nn::hasOwnSchedule(op))
    return !isInKernel;
  return !isInKernel &&
         isa<func::CallOp, func::ReturnOp, linalg::FillOp, linalg::GenericOp,
             nn::AssertOp, nn::BarrierOp, nn::PrintOp, nn::library::AcceptsOp,
             nn::library::CallOp, tensor::CastOp, tensor::CollapseShapeOp,
             tensor::ConcatOp, tensor::EmptyOp, tensor::ExpandShapeOp,
             tensor::ExtractSliceOp, tensor::FromElementsOp, tensor::InsertOp,
             tensor::InsertSliceOp, tensor::PadOp, tensor::YieldOp>(op);
}

static LogicalResult checkHasLowering(Operation *op) {
  if (auto call = dyn_cast<func::CallOp>(op); call && !call.getNoInline())
    return call.emitOpError() << "cannot be compiled: " << call.getCalleeAttr()
                              << " has no body, or calls itself";
  if (!isSupported(op))
    return op->emitOpError()
           << "has no lowering"
           << (op->getParentOfType<linalg::LinalgOp>() ? " inside a linalg op"
                                                       : "");
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    for (AffineMap map : generic.getIndexingMapsArray())
      if (!llvm::all_of(map.getResults(), isLinear))
        return op->emitOpError()
               << "has the indexing map " << AffineMapAttr::get(map)
               << ", but only sums of loops times constants can be compiled; "
                  "use tensor.extract for the rest";
  return nn::checkCompilable(op, op->getResultTypes());
}

static void sendAsTensors(Operation *op) {
  OpBuilder b(op);
  for (OpOperand &operand : op->getOpOperands())
    if (Type type = operand.get().getType(); !isa<TensorType>(type))
      operand.set(tensor::FromElementsOp::create(
          b, op->getLoc(), RankedTensorType::get({}, type), operand.get()));
}

static void receiveAsTensors(OpBuilder b, ValueRange values) {
  for (Value value : values) {
    if (isa<TensorType>(value.getType()))
      continue;
    value.setType(RankedTensorType::get({}, value.getType()));
    auto scalar =
        tensor::ExtractOp::create(b, value.getLoc(), value, ValueRange());
    value.replaceAllUsesExcept(scalar, scalar);
  }
}

static void passScalarsAsTensors(func::FuncOp function) {
  function.walk([](func::CallOp call) {
    sendAsTensors(call);
    receiveAsTensors(OpBuilder(call->getNextNode()), call.getResults());
  });
  Block &block = function.front();
  receiveAsTensors(OpBuilder::atBlockBegin(&block), block.getArguments());
  sendAsTensors(block.getTerminator());
  function.setType(FunctionType::get(function.getContext(),
                                     block.getArgumentTypes(),
                                     block.getTerminator()->getOperandTypes()));
}

/// Later passes treat a subroutine as an entry, so it becomes public. It and
/// the calls to it are told apart by `no_inline`.
static void markSubroutines(ModuleOp module) {
  DenseSet<StringRef> names;
  for (func::FuncOp function : module.getOps<func::FuncOp>()) {
    if (function.getNoInline() && !function.isExternal()) {
      function.setPublic();
      names.insert(function.getName());
    }
  }
  module.walk([&](func::CallOp call) {
    call.setNoInline(names.contains(call.getCallee()));
  });
}

static LogicalResult prepare(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return function.emitOpError()
           << "has several blocks; use scf for control flow";
  WalkResult walk = function.getBody().walk<WalkOrder::PreOrder>(
      [](Operation *op) -> WalkResult { return checkHasLowering(op); });
  if (walk.wasInterrupted())
    return failure();
  passScalarsAsTensors(function);
  return failure(
      failed(nn::checkCompilable(function, function.getArgumentTypes())) ||
      failed(nn::checkCompilable(function, function.getResultTypes())));
}

namespace {
struct PrepareEntries : nn::impl::PrepareEntriesPassBase<PrepareEntries> {
  void runOnOperation() override {
    markSubroutines(getOperation());
    for (Operation &op : llvm::make_early_inc_range(getOperation().getOps())) {
      auto function = dyn_cast<func::FuncOp>(op);
      if (!function) {
        op.emitOpError() << "is not a function, so it has no lowering";
        return signalPassFailure();
      }
      if (!function.isExternal() && failed(prepare(function)))
        return signalPassFailure();
    }
    // From here on, a private function is a kernel.
    for (func::FuncOp function :
         llvm::make_early_inc_range(getOperation().getOps<func::FuncOp>()))
      if (!function.isPublic())
        function.erase();
  }
};
} // namespace
