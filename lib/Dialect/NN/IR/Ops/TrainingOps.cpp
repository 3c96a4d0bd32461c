//===- TrainingOps.cpp - Generators and optimizers ------------------------===//

#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/STLExtras.h"

#include <optional>

using namespace mlir;
using namespace mlir::nn;

//===----------------------------------------------------------------------===//
// Generators
//===----------------------------------------------------------------------===//

template <typename OpTy>
static LogicalResult describeGenerator(ShapeRule &rule, OpTy op) {
  FailureOr<Extents> shape = rule.chooseShape(op.getSizes());
  if (failed(shape))
    return failure();
  return rule.addResult(*shape, op.getType().getElementType());
}

LogicalResult IotaOp::describeShapes(ShapeRule &rule) {
  if (failed(rule.requireAxis("axis", getAxis(), getType().getRank())))
    return failure();
  return describeGenerator(rule, *this);
}

LogicalResult RandomUniformOp::describeShapes(ShapeRule &rule) {
  return describeGenerator(rule, *this);
}

LogicalResult RandomNormalOp::describeShapes(ShapeRule &rule) {
  return describeGenerator(rule, *this);
}

LogicalResult RandomPermutationOp::describeShapes(ShapeRule &rule) {
  Extents shape(1);
  if (failed(rule.chooseExtents(shape, getSizes())))
    return failure();
  if (getCount() && *getCount() < 0)
    return emitOpError() << "count is " << *getCount()
                         << ", but must not be negative";
  Type element = getType().getElementType();
  Extent count = getCount() ? rule.constant(*getCount()) : shape.front();
  rule.requireAtLeast(
      rule.constant(element.isInteger(32) ? int64_t{1} << 31
                                          : ShapeRule::maxElements),
      count, "count is {1}, but the result's element type allows at most {0}");
  rule.requireAtLeast(count, shape.front(),
                      "result has {1} entries, but count is only {0}");
  if (getStart())
    rule.requireInRange({&getStartMutable()[0], count - shape.front() + 1,
                         "start is {0}, but the result fits within count only "
                         "from 0 to {2}",
                         std::nullopt});
  return rule.addResult(shape, element);
}

//===----------------------------------------------------------------------===//
// Optimizers
//===----------------------------------------------------------------------===//

namespace {
struct OperandGroup {
  StringRef name;
  ValueRange values;
};
} // namespace

/// Whether `type` differs from `parameter` at most by wider elements.
static bool isAtLeastAsWide(Type type, Type parameter) {
  auto model = cast<ShapedType>(parameter);
  Type element = getElementTypeOrSelf(type);
  return type == parameter ||
         (type == model.clone(element) &&
          element.getIntOrFloatBitWidth() > model.getElementTypeBitWidth());
}

/// The custom syntax writes the parameters' types once, and the state's once.
/// `state` is the first group of the state, or empty for the gradients.
static LogicalResult requireGroup(ShapeRule &rule, ValueRange parameters,
                                  const OperandGroup &group,
                                  ValueRange state = {}) {
  if (group.values.size() != parameters.size())
    return rule.emitError()
           << "has " << group.values.size() << " " << group.name << ", but "
           << parameters.size() << " parameters";
  for (auto [number, value, parameter] :
       llvm::enumerate(group.values, parameters)) {
    Type type = value.getType();
    if (state.empty() ? type != parameter.getType()
                      : !isAtLeastAsWide(type, parameter.getType()))
      return rule.emitError()
             << group.name << "[" << number << "] has type " << type
             << ", but its parameter has type " << parameter.getType();
    if (!state.empty() && type != state[number].getType())
      return rule.emitError()
             << group.name << "[" << number << "] has type " << type
             << ", but the first moment has type " << state[number].getType();
    if (failed(rule.requireShape(group.name + "[" + Twine(number) + "]", value,
                                 rule.shapeOf(parameter), "its parameter")))
      return failure();
  }
  return success();
}

/// The results are the parameters, then each group of `state`.
template <typename OpTy>
static LogicalResult describeOptimizer(ShapeRule &rule, OpTy op,
                                       ArrayRef<OperandGroup> state) {
  ValueRange parameters = op.getParameters();
  if (parameters.empty())
    return op.emitOpError("has 0 parameters, but needs at least 1");
  if (failed(
          rule.requireFiniteNonNegative("weight_decay", op.getWeightDecay())) ||
      failed(requireGroup(rule, parameters, {"gradients", op.getGradients()})))
    return failure();
  for (const OperandGroup &group : state)
    if (failed(requireGroup(rule, parameters, group, state.front().values)))
      return failure();

  SmallVector<Value> updated(parameters);
  for (const OperandGroup &group : state)
    llvm::append_range(updated, group.values);
  for (auto [number, value] : llvm::enumerate(updated)) {
    if (number < op->getNumResults() &&
        op->getResult(number).getType() != value.getType())
      return op.emitOpError()
             << "result #" << number << " has type "
             << op->getResult(number).getType()
             << ", but what it updates has type " << value.getType();
    (void)rule.addResultLike(value);
  }
  return success();
}

LogicalResult SgdOp::describeShapes(ShapeRule &rule) {
  if (failed(rule.requireFiniteNonNegative("momentum", getMomentum())))
    return failure();
  if (!getVelocities().empty()) {
    if (getMomentum() == 0)
      return emitOpError("has velocities, but no momentum above 0");
    return describeOptimizer(rule, *this, {{"velocities", getVelocities()}});
  }
  if (getNesterov() || getMomentum() != 0)
    return emitOpError() << "has " << (getNesterov() ? "nesterov" : "momentum")
                         << ", but no velocities";
  return describeOptimizer(rule, *this, {});
}

LogicalResult AdamOp::describeShapes(ShapeRule &rule) {
  if (failed(rule.requireFraction("beta1", getBeta1())) ||
      failed(rule.requireFraction("beta2", getBeta2())) ||
      failed(rule.requireFiniteNonNegative("epsilon", getEpsilon())))
    return failure();
  return describeOptimizer(rule, *this,
                           {{"first_moments", getFirstMoments()},
                            {"second_moments", getSecondMoments()}});
}
