//===- DifferentiationOps.cpp - Asking for derivatives --------------------===//

#include "nn/Dialect/NNOps.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "llvm/ADT/STLExtras.h"

using namespace mlir;
using namespace mlir::nn;

//===----------------------------------------------------------------------===//
// What all ops with bindings share
//===----------------------------------------------------------------------===//

static void buildBody(OperationState &state, TypeRange yieldedTypes,
                      ValueRange inputs) {
  state.addOperands(inputs);
  state.addTypes(yieldedTypes);
  Block &body = state.addRegion()->emplaceBlock();
  for (Value input : inputs)
    body.addArgument(input.getType(), input.getLoc());
}

/// Parses `(%argument = %input : type, ...)`, and adds the inputs as operands.
static ParseResult
parseBindings(OpAsmParser &parser, OperationState &state,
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

/// Parses `-> (type, ...) {...}`.
static ParseResult parseBody(OpAsmParser &parser, OperationState &state,
                             ArrayRef<OpAsmParser::Argument> arguments) {
  return failure(parser.parseArrowTypeList(state.types) ||
                 parser.parseRegion(*state.addRegion(), arguments));
}

/// Parses `keyword(%value, ...)`.
static ParseResult
parseSeeds(OpAsmParser &parser, StringRef keyword,
           SmallVectorImpl<OpAsmParser::UnresolvedOperand> &seeds) {
  return failure(parser.parseKeyword(keyword) ||
                 parser.parseOperandList(seeds, AsmParser::Delimiter::Paren));
}

static SmallVector<Type> getTypes(ArrayRef<OpAsmParser::Argument> arguments) {
  return llvm::map_to_vector(
      arguments,
      [](const OpAsmParser::Argument &argument) { return argument.type; });
}

template <typename OpTy>
static void printBindings(OpAsmPrinter &printer, OpTy op) {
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
static void printBody(OpAsmPrinter &printer, OpTy op) {
  printer << " -> (" << op.getValues().getTypes() << ") ";
  printer.printRegion(op.getRegion(), /*printEntryBlockArgs=*/false);
}

static void printAttributes(OpAsmPrinter &printer, Operation *op) {
  printer.printOptionalAttrDict(op->getDiscardableAttrDictionary().getValue());
}

/// Requires `found` to have the types of `expected`, one for one.
static LogicalResult verifyTypes(Operation *op, StringRef foundName,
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

static FailureOr<YieldOp> getYield(Operation *op, StringRef name,
                                   Block &block) {
  if (auto yield = dyn_cast<YieldOp>(block.back()))
    return yield;
  return op->emitOpError() << name << " ends with '" << block.back().getName()
                           << "', but needs 'nn.yield'";
}

template <typename OpTy>
static LogicalResult verifyBody(OpTy op) {
  Block *body = op.getBody();
  FailureOr<YieldOp> yield = getYield(op, "body", *body);
  return failure(
      failed(yield) ||
      failed(verifyTypes(op, "body argument", body->getArgumentTypes(), "input",
                         op.getInputs().getTypes())) ||
      failed(verifyTypes(op, "yielded value", yield->getOperandTypes(),
                         "declared value", op.getValues().getTypes())));
}

template <typename OpTy>
static LogicalResult verifyReverseMode(OpTy op) {
  if (op->getNumResults() < op.getInputs().size())
    return op.emitOpError() << "has " << op->getNumResults() << " results, but "
                            << op.getInputs().size() << " inputs need one each";
  return failure(
      failed(verifyBody(op)) ||
      failed(verifyTypes(op, "gradient", op.getGradients().getTypes(), "input",
                         op.getInputs().getTypes())));
}

//===----------------------------------------------------------------------===//
// grad
//===----------------------------------------------------------------------===//

void GradOp::build(OpBuilder &, OperationState &state, TypeRange yieldedTypes,
                   ValueRange inputs) {
  buildBody(state, yieldedTypes, inputs);
  state.addTypes(inputs.getTypes());
}

ParseResult GradOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::Argument> arguments;
  if (parseBindings(parser, state, arguments) ||
      parseBody(parser, state, arguments))
    return failure();
  state.addTypes(getTypes(arguments));
  return parser.parseOptionalAttrDict(state.attributes);
}

void GradOp::print(OpAsmPrinter &printer) {
  printBindings(printer, *this);
  printBody(printer, *this);
  printAttributes(printer, *this);
}

LogicalResult GradOp::verifyRegions() {
  if (failed(verifyReverseMode(*this)))
    return failure();
  if (getValues().empty())
    return emitOpError("yields nothing, but needs a value to differentiate");
  Type type = getValues().front().getType();
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (isa<FloatType>(tensor && tensor.getRank() == 0 ? tensor.getElementType()
                                                     : type))
    return success();
  InFlightDiagnostic error =
      emitOpError() << "first yielded value has type " << type
                    << ", but needs to be a float or a rank-0 tensor of floats";
  if (tensor && tensor.getRank() > 0)
    error.attachNote() << "reduce it with nn.sum or nn.mean, or use nn.vjp";
  return error;
}

//===----------------------------------------------------------------------===//
// vjp
//===----------------------------------------------------------------------===//

static void setSegmentSizes(OperationState &state, int32_t inputs,
                            int32_t cotangents) {
  state.getOrAddProperties<VjpOp::Properties>().operandSegmentSizes = {
      inputs, cotangents};
}

void VjpOp::build(OpBuilder &, OperationState &state, ValueRange inputs,
                  ValueRange cotangents) {
  buildBody(state, cotangents.getTypes(), inputs);
  state.addTypes(inputs.getTypes());
  state.addOperands(cotangents);
  setSegmentSizes(state, inputs.size(), cotangents.size());
}

ParseResult VjpOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::Argument> arguments;
  SmallVector<OpAsmParser::UnresolvedOperand> cotangents;
  if (parseBindings(parser, state, arguments) ||
      parseSeeds(parser, "cotangents", cotangents) ||
      parseBody(parser, state, arguments))
    return failure();
  if (cotangents.size() != state.types.size())
    return parser.emitError(parser.getNameLoc())
           << "has " << cotangents.size() << " cotangents, but "
           << state.types.size() << " yielded values";
  if (parser.resolveOperands(cotangents, state.types, parser.getNameLoc(),
                             state.operands))
    return failure();
  setSegmentSizes(state, arguments.size(), cotangents.size());
  state.addTypes(getTypes(arguments));
  return parser.parseOptionalAttrDict(state.attributes);
}

void VjpOp::print(OpAsmPrinter &printer) {
  printBindings(printer, *this);
  printer << " cotangents(" << getCotangents() << ')';
  printBody(printer, *this);
  printAttributes(printer, *this);
}

LogicalResult VjpOp::verifyRegions() {
  if (failed(verifyReverseMode(*this)))
    return failure();
  return verifyTypes(*this, "cotangent", getCotangents().getTypes(),
                     "yielded value", getValues().getTypes());
}

//===----------------------------------------------------------------------===//
// jvp
//===----------------------------------------------------------------------===//

void JvpOp::build(OpBuilder &, OperationState &state, TypeRange yieldedTypes,
                  ValueRange inputs, ValueRange tangents) {
  buildBody(state, yieldedTypes, inputs);
  state.addTypes(yieldedTypes);
  state.addOperands(tangents);
}

ParseResult JvpOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::Argument> arguments;
  SmallVector<OpAsmParser::UnresolvedOperand> tangents;
  if (parseBindings(parser, state, arguments) ||
      parseSeeds(parser, "tangents", tangents) ||
      parseBody(parser, state, arguments))
    return failure();
  if (tangents.size() != arguments.size())
    return parser.emitError(parser.getNameLoc())
           << "has " << tangents.size() << " tangents, but " << arguments.size()
           << " bindings";
  state.addTypes(llvm::to_vector(state.types));
  return failure(parser.resolveOperands(tangents, getTypes(arguments),
                                        parser.getNameLoc(), state.operands) ||
                 parser.parseOptionalAttrDict(state.attributes));
}

void JvpOp::print(OpAsmPrinter &printer) {
  printBindings(printer, *this);
  printer << " tangents(" << getTangents() << ')';
  printBody(printer, *this);
  printAttributes(printer, *this);
}

LogicalResult JvpOp::verifyRegions() {
  if (getNumOperands() % 2)
    return emitOpError() << "has " << getNumOperands()
                         << " operands, but needs a tangent for each input";
  return failure(failed(verifyBody(*this)) ||
                 failed(verifyTypes(*this, "tangent", getTangents().getTypes(),
                                    "input", getInputs().getTypes())) ||
                 failed(verifyTypes(*this, "result tangent",
                                    getResultTangents().getTypes(),
                                    "yielded value", getValues().getTypes())));
}

//===----------------------------------------------------------------------===//
// checkpoint
//===----------------------------------------------------------------------===//

void CheckpointOp::build(OpBuilder &, OperationState &state,
                         TypeRange yieldedTypes, ValueRange inputs) {
  buildBody(state, yieldedTypes, inputs);
}

ParseResult CheckpointOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::Argument> arguments;
  return failure(parseBindings(parser, state, arguments) ||
                 parseBody(parser, state, arguments) ||
                 parser.parseOptionalAttrDict(state.attributes));
}

void CheckpointOp::print(OpAsmPrinter &printer) {
  printBindings(printer, *this);
  printBody(printer, *this);
  printAttributes(printer, *this);
}

LogicalResult CheckpointOp::verifyRegions() { return verifyBody(*this); }

//===----------------------------------------------------------------------===//
// custom_vjp
//===----------------------------------------------------------------------===//

/// The inputs, the results, and the results' cotangents.
static SmallVector<Type> getBackwardTypes(TypeRange inputs, TypeRange results) {
  SmallVector<Type> types(inputs);
  llvm::append_range(types, results);
  llvm::append_range(types, results);
  return types;
}

void CustomVjpOp::build(OpBuilder &, OperationState &state,
                        TypeRange yieldedTypes, ValueRange inputs) {
  buildBody(state, yieldedTypes, inputs);
  Block &backward = state.addRegion()->emplaceBlock();
  for (Type type : getBackwardTypes(inputs.getTypes(), yieldedTypes))
    backward.addArgument(type, state.location);
}

ParseResult CustomVjpOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::Argument> arguments, backwardArguments;
  return failure(
      parseBindings(parser, state, arguments) ||
      parseBody(parser, state, arguments) || parser.parseKeyword("backward") ||
      parser.parseArgumentList(backwardArguments, AsmParser::Delimiter::Paren,
                               /*allowType=*/true) ||
      parser.parseRegion(*state.addRegion(), backwardArguments) ||
      parser.parseOptionalAttrDict(state.attributes));
}

void CustomVjpOp::print(OpAsmPrinter &printer) {
  printBindings(printer, *this);
  printBody(printer, *this);
  printer << " backward (";
  llvm::interleaveComma(getBackward().getArguments(), printer,
                        [&](BlockArgument argument) {
                          printer << argument << " : " << argument.getType();
                        });
  printer << ") ";
  printer.printRegion(getBackward(), /*printEntryBlockArgs=*/false);
  printAttributes(printer, *this);
}

LogicalResult CustomVjpOp::verifyRegions() {
  if (failed(verifyBody(*this)))
    return failure();
  Block &backward = getBackward().front();
  SmallVector<Type> needed =
      getBackwardTypes(getInputs().getTypes(), getResultTypes());
  if (backward.getArgumentTypes() != TypeRange(needed))
    return emitOpError() << "backward takes (" << backward.getArgumentTypes()
                         << "), but needs the inputs, the results and their "
                         << "cotangents: (" << TypeRange(needed) << ")";
  FailureOr<YieldOp> yield = getYield(*this, "backward", backward);
  return failure(
      failed(yield) ||
      failed(verifyTypes(*this, "yielded cotangent", yield->getOperandTypes(),
                         "input", getInputs().getTypes())));
}
