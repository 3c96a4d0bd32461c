//===- WholeOperands.h - Ops that read and write whole tensors --*- C++ -*-===//
//
// What kernel launches and library calls share: both are in destination style,
// and differ on buffers only in having no results.
//
//===----------------------------------------------------------------------===//

#ifndef NN_DIALECT_KERNEL_WHOLEOPERANDS_H
#define NN_DIALECT_KERNEL_WHOLEOPERANDS_H

#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::nn {

inline void getWholeOperandEffects(
    DestinationStyleOpInterface op,
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isa<MemRefType>(operand.get().getType()))
      continue;
    effects.emplace_back(MemoryEffects::Read::get(), &operand);
    if (op.isDpsInit(&operand))
      effects.emplace_back(MemoryEffects::Write::get(), &operand);
  }
}

template <typename OpT>
struct WholeOperandBufferization
    : bufferization::DstBufferizableOpInterfaceExternalModel<
          WholeOperandBufferization<OpT>, OpT> {
  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const bufferization::BufferizationOptions &options,
                          bufferization::BufferizationState &state) const {
    SmallVector<Value> operands(op->getOperands());
    for (Value &operand : operands) {
      if (!isa<TensorType>(operand.getType()))
        continue;
      FailureOr<Value> buffer =
          bufferization::getBuffer(rewriter, operand, options, state);
      if (failed(buffer))
        return failure();
      operand = *buffer;
    }
    mlir::clone(rewriter, op, TypeRange(), operands);
    bufferization::replaceOpWithBufferizedValues(
        rewriter, op, ArrayRef(operands).take_back(op->getNumResults()));
    return success();
  }
};

} // namespace mlir::nn

#endif // NN_DIALECT_KERNEL_WHOLEOPERANDS_H
