//===- MarkTensors.cpp - Tell the simulator where each tensor lies --------===//
//
// The other side of nn/Runtime/CudaSim/Abi.h.
//
//===----------------------------------------------------------------------===//

#include "nn/Codegen/CudaSim/Passes.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/SymbolTable.h"

namespace mlir::nn {
#define GEN_PASS_DEF_MARKCUDASIMTENSORSPASS
#include "nn/Codegen/CudaSim/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static constexpr StringLiteral kMarkTemporary = "nnRtSimMarkTemporary";
static constexpr StringLiteral kMarkResult = "nnRtSimMarkResult";

namespace {
class Marker {
public:
  explicit Marker(ModuleOp module)
      : symbols(module), types(module.getContext()) {}

  void visit(Operation *op, Value context);

private:
  void call(ImplicitLocOpBuilder &b, StringRef name, ValueRange operands);

  SymbolTable symbols;
  LLVMTypeConverter types;
};

struct MarkCudaSimTensors
    : nn::impl::MarkCudaSimTensorsPassBase<MarkCudaSimTensors> {
  void runOnOperation() override {
    Marker marker(getOperation());
    for (auto function : getOperation().getOps<LLVM::LLVMFuncOp>())
      if (!function.isExternal() && function.getNumArguments() != 0)
        for (Operation &op : llvm::make_early_inc_range(function.getOps()))
          marker.visit(&op, function.getArgument(0));
  }
};
} // namespace

void Marker::call(ImplicitLocOpBuilder &b, StringRef name,
                  ValueRange operands) {
  auto callee = symbols.lookup<LLVM::LLVMFuncOp>(name);
  if (!callee) {
    OpBuilder detached(b.getContext());
    callee = LLVM::LLVMFuncOp::create(
        detached, b.getLoc(), name,
        LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(),
                                    llvm::to_vector(operands.getTypes())));
    symbols.insert(callee);
  }
  LLVM::CallOp::create(b, callee, operands);
}

void Marker::visit(Operation *op, Value context) {
  ImplicitLocOpBuilder b(op->getLoc(), op->getContext());
  b.setInsertionPointAfter(op);
  if (auto slot = dyn_cast<memref::ViewOp>(op)) {
    MemRefType type = slot.getType();
    MemRefDescriptor descriptor(
        UnrealizedConversionCastOp::create(b, types.convertType(type),
                                           slot.getResult())
            .getResult(0));
    // One that overflows is never reached, as its arena cannot be allocated.
    uint64_t bytes = kernel::storedBytes(type.getElementType());
    for (uint64_t extent : type.getShape())
      bytes *= extent;
    call(b, kMarkTemporary,
         {context, descriptor.alignedPtr(b, b.getLoc()),
          LLVM::ConstantOp::create(b, b.getI64Type(),
                                   static_cast<int64_t>(bytes))});
  } else if (auto request = dyn_cast<LLVM::CallOp>(op)) {
    bool isTemporary = request.getCallee() == "nnRtAllocate";
    if (isTemporary || request.getCallee() == "nnRtPlaceResult")
      call(b, isTemporary ? kMarkTemporary : kMarkResult,
           {context, request.getResult(), request.getArgOperands().back()});
  }
}
