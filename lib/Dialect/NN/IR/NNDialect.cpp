//===- NNDialect.cpp - The dialect's hooks --------------------------------===//

#include "nn/Dialect/NNOps.h"

#include "Bytecode.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;
using namespace mlir::nn;

#include "nn/Dialect/NN/IR/NNDialect.cpp.inc"
#include "nn/Dialect/NN/IR/NNInterfaces.cpp.inc"

namespace {
/// Any nn op may be inlined, and anything may be inlined into one.
struct InlinerModel final : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(Region *, Region *source, bool,
                       IRMapping &) const final {
    return source->hasOneBlock();
  }
};
} // namespace

void NNDialect::initialize() {
  registerAttributes();
  registerOperations();
  addInterfaces<BytecodeModel, InlinerModel>();
}

Operation *NNDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                          Type type, Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

LogicalResult NNDialect::verifyOperationAttribute(Operation *op,
                                                  NamedAttribute attribute) {
  if (attribute.getName() != checkpointAttrName)
    return success();
  if (!isa<scf::ForOp, scf::WhileOp, ConvLstmOp>(op))
    return op->emitOpError()
           << "has '" << checkpointAttrName
           << "', which only 'scf.for', 'scf.while' and 'nn.conv_lstm' take";
  if (!isa<UnitAttr>(attribute.getValue()))
    return op->emitOpError()
           << "has '" << checkpointAttrName << "' set to "
           << attribute.getValue() << ", but it takes no value";
  return success();
}
