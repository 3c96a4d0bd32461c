//===- KernelOps.cpp - Kernels and the memory they use --------------------===//

#include "nn/Dialect/Kernel/KernelOps.h"

#include "nn/Dialect/Kernel/WholeOperands.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::nn::kernel;

#include "nn/Dialect/Kernel/KernelOpsDialect.cpp.inc"

#define GET_OP_CLASSES
#include "nn/Dialect/Kernel/KernelOps.cpp.inc"

void KernelDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "nn/Dialect/Kernel/KernelOps.cpp.inc"
      >();
}

bool nn::kernel::isStorable(Type element) {
  if (auto integer = dyn_cast<IntegerType>(element))
    return llvm::is_contained({1U, 8U, 16U, 32U, 64U}, integer.getWidth());
  return isa<IndexType, Float16Type, BFloat16Type, Float32Type, Float64Type>(
      element);
}

Type nn::kernel::storedType(Type element) {
  return element.isInteger(1) ? IntegerType::get(element.getContext(), 8)
                              : element;
}

int64_t nn::kernel::storedBytes(Type element) {
  if (element.isIndex())
    return sizeof(int64_t);
  return storedType(element).getIntOrFloatBitWidth() / 8;
}

static LogicalResult verifyCallee(Operation *op, SymbolTableCollection &symbols,
                                  FlatSymbolRefAttr name) {
  auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(op, name);
  if (!callee)
    return op->emitOpError() << "names " << name << ", which is no function";
  if (callee.getNumArguments() != op->getNumOperands())
    return op->emitOpError()
           << "has " << op->getNumOperands() << " operands, but " << name
           << " takes " << callee.getNumArguments();
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyCallee(*this, symbols, getKernelAttr());
}

LogicalResult ParallelForOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyCallee(*this, symbols, getTaskAttr());
}

void LaunchOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  getWholeOperandEffects(*this, effects);
}

namespace {
struct DeferCheckBufferization
    : bufferization::BufferizableOpInterface::ExternalModel<
          DeferCheckBufferization, DeferCheckOp> {
  using State = bufferization::AnalysisState;
  bool bufferizesToMemoryRead(Operation *, OpOperand &, const State &) const {
    return true;
  }
  bool bufferizesToMemoryWrite(Operation *, OpOperand &, const State &) const {
    return false;
  }
  bufferization::AliasingValueList getAliasingValues(Operation *, OpOperand &,
                                                     const State &) const {
    return {};
  }
  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const bufferization::BufferizationOptions &options,
                          bufferization::BufferizationState &state) const {
    FailureOr<Value> buffer =
        bufferization::getBuffer(rewriter, op->getOperand(0), options, state);
    if (succeeded(buffer))
      rewriter.modifyOpInPlace(op, [&] { op->setOperands(*buffer); });
    return buffer;
  }
};
} // namespace

void nn::kernel::registerBufferizableOpInterfaceExternalModels(
    DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, KernelDialect *) {
    LaunchOp::attachInterface<WholeOperandBufferization<LaunchOp>>(*context);
    DeferCheckOp::attachInterface<DeferCheckBufferization>(*context);
  });
}
