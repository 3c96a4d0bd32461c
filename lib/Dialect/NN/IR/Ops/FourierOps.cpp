//===- FourierOps.cpp - The discrete Fourier transform --------------------===//

#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::nn;

LogicalResult FftOp::describeShapes(ShapeRule &rule) {
  Extents shape = rule.shapeOf(getInput());
  if (!getFromReal()) {
    if (shape.empty() || getStaticExtent(shape.pop_back_val()) != 2)
      return emitOpError() << "input has type " << getInput().getType()
                           << ", but needs a last axis of 2, or from_real";
  }
  if (getAxis() < 0 || getAxis() >= std::ssize(shape))
    return emitOpError() << "axis is " << getAxis() << ", but must lie in [0, "
                         << shape.size() << ")";
  Extent given = std::exchange(shape[getAxis()], Extent());
  Extent length = getLength() ? rule.valueOf(getLength()) : given;
  if (!getToReal())
    shape.push_back(rule.constant(2));
  if (failed(rule.chooseExtents(shape, getSizes())))
    return failure();
  rule.requireAtLeast(length, given,
                      "length is {0}, but input has {1} elements in a line");
  rule.requireAtLeast(length, shape[getAxis()],
                      "length is {0}, but the result takes {1} frequencies");
  rule.requireAtLeast(rule.constant(int64_t(1) << 29), length,
                      "length is {1}, but the limit is {0}");
  return rule.addResult(shape, getElementTypeOrSelf(getInput()));
}
