//===- DifferentiationOps.cpp - Asking for derivatives --------------------===//

#include "Bindings.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "llvm/ADT/STLExtras.h"

using namespace mlir;
using namespace mlir::nn;

//===----------------------------------------------------------------------===//
// What they share
//===----------------------------------------------------------------------===//

static void buildBody(OperationState &state, TypeRange yieldedTypes,
                      ValueRange inputs) {
  state.addOperands(inputs);
  state.addTypes(yieldedTypes);
  Block &body = state.addRegion()->emplaceBlock();
  for (Value input : inputs)
    body.addArgument(input.getType(), input.getLoc());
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
// custom_vjp and custom_jvp
//===----------------------------------------------------------------------===//

/// A rule takes the inputs, the results, and the seeds.
static SmallVector<Type> getRuleTypes(TypeRange inputs, TypeRange results,
                                      TypeRange seeds) {
  SmallVector<Type> types(inputs);
  llvm::append_range(types, results);
  llvm::append_range(types, seeds);
  return types;
}

static void buildWithRule(OperationState &state, TypeRange results,
                          ValueRange inputs, TypeRange seeds) {
  buildBody(state, results, inputs);
  Block &rule = state.addRegion()->emplaceBlock();
  for (Type type : getRuleTypes(inputs.getTypes(), results, seeds))
    rule.addArgument(type, state.location);
}

static ParseResult parseWithRule(OpAsmParser &parser, OperationState &state,
                                 StringRef keyword) {
  SmallVector<OpAsmParser::Argument> arguments, ruleArguments;
  return failure(
      parseBindings(parser, state, arguments) ||
      parseBody(parser, state, arguments) || parser.parseKeyword(keyword) ||
      parser.parseArgumentList(ruleArguments, AsmParser::Delimiter::Paren,
                               /*allowType=*/true) ||
      parser.parseRegion(*state.addRegion(), ruleArguments) ||
      parser.parseOptionalAttrDict(state.attributes));
}

template <typename OpTy>
static void printWithRule(OpAsmPrinter &printer, OpTy op, StringRef keyword) {
  printBindings(printer, op);
  printBody(printer, op);
  Region &rule = op->getRegion(1);
  printer << ' ' << keyword << " (";
  llvm::interleaveComma(rule.getArguments(), printer,
                        [&](BlockArgument argument) {
                          printer << argument << " : " << argument.getType();
                        });
  printer << ") ";
  printer.printRegion(rule, /*printEntryBlockArgs=*/false);
  printAttributes(printer, op);
}

/// Returns the terminator of the rule, if that takes the right arguments.
template <typename OpTy>
static FailureOr<YieldOp> verifyRule(OpTy op, StringRef keyword,
                                     TypeRange seeds, StringRef seedNames) {
  if (failed(verifyBody(op)))
    return failure();
  Block &rule = op->getRegion(1).front();
  SmallVector<Type> needed =
      getRuleTypes(op->getOperandTypes(), op->getResultTypes(), seeds);
  if (rule.getArgumentTypes() != TypeRange(needed))
    return op.emitOpError() << keyword << " takes (" << rule.getArgumentTypes()
                            << "), but needs the inputs, the results and "
                            << seedNames << ": (" << TypeRange(needed) << ")";
  return getYield(op, keyword, rule);
}

void CustomVjpOp::build(OpBuilder &, OperationState &state,
                        TypeRange yieldedTypes, ValueRange inputs) {
  buildWithRule(state, yieldedTypes, inputs, yieldedTypes);
}

ParseResult CustomVjpOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseWithRule(parser, state, "backward");
}

void CustomVjpOp::print(OpAsmPrinter &printer) {
  printWithRule(printer, *this, "backward");
}

LogicalResult CustomVjpOp::verifyRegions() {
  FailureOr<YieldOp> yield =
      verifyRule(*this, "backward", getResultTypes(), "their cotangents");
  return failure(
      failed(yield) ||
      failed(verifyTypes(*this, "yielded cotangent", yield->getOperandTypes(),
                         "input", getInputs().getTypes())));
}

void CustomJvpOp::build(OpBuilder &, OperationState &state,
                        TypeRange yieldedTypes, ValueRange inputs) {
  buildWithRule(state, yieldedTypes, inputs, inputs.getTypes());
}

ParseResult CustomJvpOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseWithRule(parser, state, "tangent");
}

void CustomJvpOp::print(OpAsmPrinter &printer) {
  printWithRule(printer, *this, "tangent");
}

LogicalResult CustomJvpOp::verifyRegions() {
  FailureOr<YieldOp> yield = verifyRule(
      *this, "tangent", getInputs().getTypes(), "the inputs' tangents");
  return failure(
      failed(yield) ||
      failed(verifyTypes(*this, "yielded tangent", yield->getOperandTypes(),
                         "result", getResultTypes())));
}
