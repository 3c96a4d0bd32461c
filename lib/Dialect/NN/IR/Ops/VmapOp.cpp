//===- VmapOp.cpp - Mapping a region over an axis -------------------------===//

#include "Bindings.h"
#include "nn/Dialect/NN/IR/ShapeRule.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::nn;

static ArrayRef<int64_t> getShape(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.getShape() : ArrayRef<int64_t>();
}

static int64_t getRank(Type type) { return std::ssize(getShape(type)); }

static int64_t getEntry(ArrayRef<int64_t> axes, size_t position) {
  return position < axes.size() ? axes[position] : 0;
}

static bool isAxis(int64_t axis, int64_t rank) {
  return -rank <= axis && axis < rank;
}

static Type removeAxis(Type type, int64_t axis) {
  return RankedTensorType::Builder(cast<RankedTensorType>(type))
      .dropDim(normalizeAxis(axis, getRank(type)));
}

int64_t VmapOp::getInputAxis(unsigned input) {
  return normalizeAxis(getEntry(getInAxes(), input),
                       getRank(getInputs()[input].getType()));
}

std::optional<int64_t> VmapOp::getResultAxis(unsigned result) {
  if (llvm::is_contained(getUnmapped(), result))
    return std::nullopt;
  return normalizeAxis(getEntry(getOutAxes(), result),
                       getRank(getResult(result).getType()));
}

int64_t VmapOp::getStaticLaneCount() {
  for (auto [position, type] : llvm::enumerate(getInputs().getTypes()))
    if (int64_t count = getShape(type)[getInputAxis(position)];
        ShapedType::isStatic(count))
      return count;
  return ShapedType::kDynamic;
}

void VmapOp::requireEqualLaneCounts(ShapeRule &rule) {
  auto countOf = [&](unsigned input) {
    return rule.shapeOf(getInputs()[input])[getInputAxis(input)];
  };
  for (unsigned input : llvm::seq(1U, getNumOperands()))
    rule.requireEqual(countOf(input), countOf(0),
                      "input #" + Twine(input) + " has extent {0} on axis " +
                          Twine(getInputAxis(input)) +
                          ", but input #0 has {1} on axis " +
                          Twine(getInputAxis(0)));
}

void VmapOp::build(OpBuilder &builder, OperationState &state,
                   TypeRange resultTypes, ValueRange inputs,
                   ArrayRef<int64_t> outAxes, ArrayRef<int64_t> unmapped) {
  state.addOperands(inputs);
  state.addTypes(resultTypes);
  auto &properties = state.getOrAddProperties<Properties>();
  properties.out_axes = builder.getDenseI64ArrayAttr(outAxes);
  properties.unmapped = builder.getDenseI64ArrayAttr(unmapped);
  Block &body = state.addRegion()->emplaceBlock();
  for (Value input : inputs)
    body.addArgument(removeAxis(input.getType(), 0), input.getLoc());
}

/// Parses `name = [...]`, if it is there.
static ParseResult parseClause(OpAsmParser &parser, StringRef name,
                               DenseI64ArrayAttr &list) {
  if (failed(parser.parseOptionalKeyword(name)))
    return success();
  return failure(parser.parseEqual() ||
                 parser.parseCustomAttributeWithFallback(list));
}

static InFlightDiagnostic describeWrongAxis(InFlightDiagnostic error,
                                            StringRef kind, size_t position,
                                            int64_t axis, Type type) {
  return std::move(error) << kind << " #" << position << " has no axis " << axis
                          << " to map, since it has type " << type;
}

ParseResult VmapOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::Argument> arguments;
  if (parseBindings(parser, state, arguments))
    return failure();
  auto &properties = state.getOrAddProperties<Properties>();
  for (SMLoc last; last != parser.getCurrentLocation();) {
    last = parser.getCurrentLocation();
    if (parseClause(parser, "in_axes", properties.in_axes) ||
        parseClause(parser, "out_axes", properties.out_axes) ||
        parseClause(parser, "unmapped", properties.unmapped))
      return failure();
  }
  for (auto [position, argument] : llvm::enumerate(arguments)) {
    int64_t axis =
        properties.in_axes ? getEntry(properties.in_axes, position) : 0;
    if (!isAxis(axis, getRank(argument.type)))
      return describeWrongAxis(parser.emitError(parser.getNameLoc()), "input",
                               position, axis, argument.type);
    argument.type = removeAxis(argument.type, axis);
  }
  return failure(parseBody(parser, state, arguments) ||
                 parser.parseOptionalAttrDict(state.attributes));
}

void VmapOp::print(OpAsmPrinter &printer) {
  printBindings(printer, *this);
  auto printClause = [&](StringRef name, ArrayRef<int64_t> list) {
    if (!list.empty())
      printer << ' ' << name << " = [" << list << ']';
  };
  printClause("in_axes", getInAxes());
  printClause("out_axes", getOutAxes());
  printClause("unmapped", getUnmapped());
  printBody(printer, *this);
  printAttributes(printer, *this);
}

static LogicalResult verifyInputs(VmapOp op) {
  if (op.getInputs().empty())
    return op.emitOpError("has no input to take the number of lanes from");
  if (!op.getInAxes().empty() && op.getInAxes().size() != op.getNumOperands())
    return op.emitOpError()
           << "has " << op.getInAxes().size() << " in_axes, but "
           << op.getNumOperands() << " inputs";
  SmallVector<Type> laneTypes;
  for (auto [position, type] : llvm::enumerate(op.getInputs().getTypes())) {
    int64_t axis = getEntry(op.getInAxes(), position);
    if (!isAxis(axis, getRank(type)))
      return describeWrongAxis(op.emitOpError(), "input", position, axis, type);
    laneTypes.push_back(removeAxis(type, axis));
  }

  std::optional<unsigned> first;
  for (auto [position, type] : llvm::enumerate(op.getInputs().getTypes())) {
    int64_t count = getShape(type)[op.getInputAxis(position)];
    if (ShapedType::isDynamic(count))
      continue;
    first = first.value_or(position);
    if (count != op.getStaticLaneCount())
      return op.emitOpError()
             << "input #" << position << " has extent " << count << " on axis "
             << op.getInputAxis(position) << ", but input #" << *first
             << " has " << op.getStaticLaneCount() << " on axis "
             << op.getInputAxis(*first);
  }
  return verifyTypes(op, "body argument", op.getBody()->getArgumentTypes(),
                     "input lane", laneTypes);
}

LogicalResult VmapOp::verifyRegions() {
  if (failed(verifyInputs(*this)))
    return failure();
  FailureOr<YieldOp> yield = getYield(*this, "body", *getBody());
  if (failed(yield))
    return failure();
  if (yield->getNumOperands() != getNumResults())
    return emitOpError() << "yields " << yield->getNumOperands()
                         << " values, but has " << getNumResults()
                         << " results";
  if (!getOutAxes().empty() && getOutAxes().size() != getNumResults())
    return emitOpError() << "has " << getOutAxes().size() << " out_axes, but "
                         << getNumResults() << " results";
  int64_t previous = -1;
  for (int64_t result : getUnmapped())
    if (std::exchange(previous, result) >= result || result >= getNumResults())
      return emitOpError()
             << "unmapped must list results in increasing order, but names "
             << result << " of " << getNumResults();

  for (auto [position, lane, declared] :
       llvm::enumerate(yield->getOperandTypes(), getResultTypes())) {
    Type expected = lane;
    if (getResultAxis(position)) {
      if (!isa<RankedTensorType>(lane) && !lane.isIntOrIndexOrFloat())
        return emitOpError()
               << "yielded value #" << position << " has type " << lane
               << ", but needs to be a number or a ranked tensor";
      SmallVector<int64_t> shape(getShape(lane));
      int64_t axis = getEntry(getOutAxes(), position),
              rank = std::ssize(shape) + 1;
      if (!isAxis(axis, rank))
        return emitOpError() << "result #" << position << " has rank " << rank
                             << ", and so no axis " << axis;
      shape.insert(shape.begin() + normalizeAxis(axis, rank),
                   getStaticLaneCount());
      expected = RankedTensorType::get(shape, getElementTypeOrSelf(lane));
    }
    if (declared != expected)
      return emitOpError() << "result #" << position << " has type " << declared
                           << ", but the lanes give " << expected;
  }
  return success();
}
