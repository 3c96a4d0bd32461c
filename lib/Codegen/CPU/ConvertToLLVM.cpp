//===- ConvertToLLVM.cpp - Convert the remaining upstream ops -------------===//

#include "nn/Codegen/CPU/Passes.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/X86Vector/Transforms.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::nn {
#define GEN_PASS_DEF_CONVERTCPUCODETOLLVMPASS
#include "nn/Codegen/CPU/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;

static bool mayGivePoison(Operation *op) {
  if (isa<LLVM::FPToSIOp, LLVM::FPToUIOp>(op))
    return true;
  APInt amount;
  return isa<LLVM::AShrOp, LLVM::LShrOp, LLVM::ShlOp>(op) &&
         !(matchPattern(op->getOperand(1), m_ConstantInt(&amount)) &&
           amount.ult(amount.getBitWidth()));
}

/// LLVM drops a branch on poison, and a check of an index is such a branch.
/// Freezing costs no instruction.
static void freezePoison(Operation *op) {
  if (!mayGivePoison(op))
    return;
  OpBuilder builder(op->getNextNode());
  auto frozen = LLVM::FreezeOp::create(builder, op->getLoc(), op->getResult(0));
  op->getResult(0).replaceAllUsesExcept(frozen, frozen);
}

/// Any byte but 0 is a true bool, where a load of i1 expects 0 or 1.
static void loadWholeByte(LLVM::LoadOp op) {
  if (!op.getType().isInteger(1))
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value byte = LLVM::LoadOp::create(b, b.getI8Type(), op.getAddr());
  Value zero = LLVM::ZeroOp::create(b, b.getI8Type());
  op->replaceAllUsesWith(
      LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, byte, zero));
  op.erase();
}

/// LLVM makes an object of each innermost row, and a stored filter has
/// millions.
static void flatten(LLVM::GlobalOp op) {
  auto elements = dyn_cast_or_null<DenseElementsAttr>(op.getValueOrNull());
  if (!elements || elements.isSplat() || elements.getType().getRank() < 2)
    return;
  Type element = op.getGlobalType();
  while (auto rows = dyn_cast<LLVM::LLVMArrayType>(element))
    element = rows.getElementType();
  if (!element.isIntOrFloat())
    return;
  op.setGlobalType(LLVM::LLVMArrayType::get(element, elements.size()));
  op.setValueAttr(
      elements.reshape(elements.getType().clone({elements.size()})));
}

namespace {
struct ConvertCpuCodeToLLVM
    : nn::impl::ConvertCpuCodeToLLVMPassBase<ConvertCpuCodeToLLVM> {
  void runOnOperation() override {
    LLVMTypeConverter types(&getContext());
    SymbolTableCollection symbols;
    RewritePatternSet patterns(&getContext());
    arith::populateArithToLLVMConversionPatterns(types, patterns);
    arith::populateCeilFloorDivExpandOpsPatterns(patterns);
    cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
    populateFinalizeMemRefToLLVMConversionPatterns(types, patterns, &symbols);
    populateFuncToLLVMConversionPatterns(types, patterns);
    populateMathToLLVMConversionPatterns(
        types, patterns, /*approximateLog1p=*/false, /*benefit=*/2);
    populateMathToLibmConversionPatterns(patterns);
    populateVectorToLLVMConversionPatterns(types, patterns);
    populateX86VectorLegalizeForLLVMExportPatterns(types, patterns);
    ub::populateUBToLLVMConversionPatterns(types, patterns);

    LLVMConversionTarget target(getContext());
    target.addLegalOp<ModuleOp, gpu::GPUModuleOp>();
    target.markOpRecursivelyLegal<gpu::GPUModuleOp>();
    if (failed(
            applyFullConversion(getOperation(), target, std::move(patterns))))
      return signalPassFailure();
    getOperation()->walk(freezePoison);
    getOperation()->walk(loadWholeByte);
    llvm::for_each(getOperation().getOps<LLVM::GlobalOp>(), flatten);
  }
};
} // namespace
