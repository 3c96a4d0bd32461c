//===- NNOps.cpp - Generated op classes and their syntax ------------------===//

#include "nn/Dialect/NNOps.h"

#include "nn/Dialect/NN/IR/ShapeRule.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::nn;

// custom<Axes>: a list that may be empty, which differs from being absent.

static ParseResult parseAxes(OpAsmParser &parser, DenseI64ArrayAttr &axes) {
  axes = cast_if_present<DenseI64ArrayAttr>(
      DenseI64ArrayAttr::parse(parser, Type()));
  return success(axes != nullptr);
}

static void printAxes(OpAsmPrinter &printer, Operation *,
                      DenseI64ArrayAttr axes) {
  axes.print(printer);
}

// custom<GroupTypes>: an optimizer's operands repeat the parameters' types.

static ParseResult
parseGroupTypes(OpAsmParser &parser, ArrayRef<Type> parameters,
                ArrayRef<OpAsmParser::UnresolvedOperand> group,
                SmallVectorImpl<Type> &types) {
  if (group.empty())
    return success();
  if (group.size() != parameters.size())
    return parser.emitError(group.front().location)
           << "has a group of " << group.size() << " values, but "
           << parameters.size() << " parameter types";
  llvm::append_range(types, parameters);
  return success();
}

static void printGroupTypes(OpAsmPrinter &, Operation *, TypeRange, ValueRange,
                            TypeRange) {}

// custom<WiderTypes>: its state does too, unless a second list follows.

static ParseResult
parseWiderTypes(OpAsmParser &parser, ArrayRef<Type> parameters,
                ArrayRef<OpAsmParser::UnresolvedOperand> group,
                SmallVectorImpl<Type> &types) {
  if (group.empty() || failed(parser.parseOptionalComma()))
    return parseGroupTypes(parser, parameters, group, types);
  return failure(parser.parseLParen() || parser.parseTypeList(types) ||
                 parser.parseRParen());
}

static void printWiderTypes(OpAsmPrinter &printer, Operation *,
                            TypeRange parameters, ValueRange, TypeRange types) {
  if (!types.empty() && !llvm::equal(types, parameters))
    printer << ", (" << types << ")";
}

// custom<StateTypes>: its results repeat those of the groups that it updates.

static ParseResult parseStateTypes(OpAsmParser &, ArrayRef<Type> parameters,
                                   ArrayRef<Type> state,
                                   SmallVectorImpl<Type> &results) {
  llvm::append_range(results, parameters);
  llvm::append_range(results, state);
  return success();
}

static ParseResult parseStateTypes(OpAsmParser &parser,
                                   ArrayRef<Type> parameters,
                                   ArrayRef<Type> first, ArrayRef<Type> second,
                                   SmallVectorImpl<Type> &results) {
  llvm::append_range(results, parameters);
  return parseStateTypes(parser, first, second, results);
}

template <typename... Groups>
static void printStateTypes(OpAsmPrinter &, Operation *, const Groups &...) {}

#define GET_OP_CLASSES
#include "nn/Dialect/NN/IR/NNOps.cpp.inc"

void NNDialect::registerOperations() {
  addOperations<
#define GET_OP_LIST
#include "nn/Dialect/NN/IR/NNOps.cpp.inc"
      >();
}
