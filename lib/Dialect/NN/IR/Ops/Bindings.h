//===- Bindings.h - What all ops with bindings share ------------*- C++ -*-===//

#ifndef NN_LIB_DIALECT_NN_IR_OPS_BINDINGS_H
#define NN_LIB_DIALECT_NN_IR_OPS_BINDINGS_H

#include "nn/Dialect/NNOps.h"

#include "mlir/IR/OpImplementation.h"

namespace mlir::nn {

/// Parses `(%argument = %input : type, ...)`, and adds the inputs as operands.
ParseResult parseBindings(OpAsmParser &parser, OperationState &state,
                          SmallVectorImpl<OpAsmParser::Argument> &arguments);

/// Parses `-> (type, ...) {...}`.
ParseResult parseBody(OpAsmParser &parser, OperationState &state,
                      ArrayRef<OpAsmParser::Argument> arguments);

template <typename OpTy>
void printBindings(OpAsmPrinter &printer, OpTy op) {
  printer << " (";
  llvm::interleaveComma(
      llvm::zip_equal(op.getBody()->getArguments(), op.getInputs()), printer,
      [&](auto binding) {
        auto [argument, input] = binding;
        printer << argument << " = " << input << " : " << input.getType();
      });
  printer << ')';
}

template <typename OpTy>
void printBody(OpAsmPrinter &printer, OpTy op) {
  printer << " -> (" << op.getValues().getTypes() << ") ";
  printer.printRegion(op.getRegion(), /*printEntryBlockArgs=*/false);
}

void printAttributes(OpAsmPrinter &printer, Operation *op);

/// Requires `found` to have the types of `expected`, one for one.
LogicalResult verifyTypes(Operation *op, StringRef foundName, TypeRange found,
                          StringRef expectedName, TypeRange expected);

/// Requires `block`, which has this `name`, to end with `nn.yield`.
FailureOr<YieldOp> getYield(Operation *op, StringRef name, Block &block);

} // namespace mlir::nn

#endif // NN_LIB_DIALECT_NN_IR_OPS_BINDINGS_H
