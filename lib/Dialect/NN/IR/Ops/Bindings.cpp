//===- Bindings.cpp - What all ops with bindings share --------------------===//

#include "Bindings.h"

using namespace mlir;
using namespace mlir::nn;

ParseResult
nn::parseBindings(OpAsmParser &parser, OperationState &state,
                  SmallVectorImpl<OpAsmParser::Argument> &arguments) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
    OpAsmParser::Argument &argument = arguments.emplace_back();
    OpAsmParser::UnresolvedOperand input;
    return failure(parser.parseArgument(argument) || parser.parseEqual() ||
                   parser.parseOperand(input) ||
                   parser.parseColonType(argument.type) ||
                   parser.resolveOperand(input, argument.type, state.operands));
  });
}

ParseResult nn::parseBody(OpAsmParser &parser, OperationState &state,
                          ArrayRef<OpAsmParser::Argument> arguments) {
  return failure(parser.parseArrowTypeList(state.types) ||
                 parser.parseRegion(*state.addRegion(), arguments));
}

void nn::printAttributes(OpAsmPrinter &printer, Operation *op) {
  printer.printOptionalAttrDict(op->getDiscardableAttrDictionary().getValue());
}

LogicalResult nn::verifyTypes(Operation *op, StringRef foundName,
                              TypeRange found, StringRef expectedName,
                              TypeRange expected) {
  if (found.size() != expected.size())
    return op->emitOpError()
           << "has " << found.size() << " " << foundName << "s, but "
           << expected.size() << " " << expectedName << "s";
  for (auto [number, type, needed] : llvm::enumerate(found, expected))
    if (type != needed)
      return op->emitOpError()
             << foundName << " #" << number << " has type " << type << ", but "
             << expectedName << " #" << number << " has type " << needed;
  return success();
}

FailureOr<YieldOp> nn::getYield(Operation *op, StringRef name, Block &block) {
  if (auto yield = dyn_cast<YieldOp>(block.back()))
    return yield;
  return op->emitOpError() << name << " ends with '" << block.back().getName()
                           << "', but needs 'nn.yield'";
}
