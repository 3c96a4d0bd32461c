//===- Optimizers.cpp - Expansions of the parameter updates ---------------===//

#include "Expansion.h"

#include "nn/Dialect/NNOps.h"

using namespace mlir;
using namespace mlir::nn;

/// `x` times a rank-0 `factor` of any float type.
static Expr scale(Expr x, Expr factor) {
  return x * convert(factor, x.getElementType());
}

/// Returns `x` in the type that an update of `state` is computed in.
static Expr asState(Expr x, Expr state) {
  return convert(x, state.getElementType());
}

static Results expandSgd(ImplicitLocOpBuilder &builder, SgdOp op) {
  auto read = [&](Value value) { return widen(Expr(builder, value)); };
  double momentum = op.getMomentum();
  double decay = op.getWeightDecay();

  Results parameters, velocities;
  for (size_t i : llvm::seq(op.getParameters().size())) {
    Expr parameter = read(op.getParameters()[i]);
    Expr direction = read(op.getGradients()[i]);
    if (decay != 0)
      direction = direction + decay * parameter;
    if (!op.getVelocities().empty()) {
      Expr velocity = read(op.getVelocities()[i]);
      parameter = asState(parameter, velocity);
      direction = asState(direction, velocity);
      velocity = momentum * velocity + direction;
      direction = op.getNesterov() ? direction + momentum * velocity : velocity;
      velocities.push_back(velocity);
    }
    parameters.push_back(parameter - scale(direction, read(op.getRate())));
  }
  return llvm::to_vector(llvm::concat<Expr>(parameters, velocities));
}

static Results expandAdam(ImplicitLocOpBuilder &builder, AdamOp op) {
  auto read = [&](Value value) { return widen(Expr(builder, value)); };
  double beta1 = op.getBeta1();
  double beta2 = op.getBeta2();
  double epsilon = op.getEpsilon();
  double decay = op.getWeightDecay();

  if (llvm::any_of(op.getSecondMoments().getTypes(), [](Type type) {
        return cast<ShapedType>(type).getElementTypeBitWidth() < 32;
      }))
    emitWarning(op.getLoc(), "Adam's moments need f32: in 16 bits the second "
                             "one underflows or stops decaying");

  // In f64, because 1 - beta^t cancels: in f32 it would start with four digits.
  Expr rate = convert(read(op.getRate()), builder.getF64Type());
  Expr t = convert(read(op.getStep()), builder.getF64Type()) + 1;
  Expr stride = rate / (1 - pow(beta1, t));
  Expr correction = rsqrt(1 - pow(beta2, t));

  Results parameters, firstMoments, secondMoments;
  for (size_t i : llvm::seq(op.getParameters().size())) {
    Expr m = beta1 * read(op.getFirstMoments()[i]);
    Expr parameter = asState(read(op.getParameters()[i]), m);
    Expr g = asState(read(op.getGradients()[i]), m);
    m = m + (1 - beta1) * g;
    Expr v = beta2 * read(op.getSecondMoments()[i]);
    v = v + (1 - beta2) * g * g;
    if (decay != 0)
      parameter = scale(parameter, 1 - rate * decay);
    Expr direction = m / (scale(sqrt(v), correction) + epsilon);
    parameters.push_back(parameter - scale(direction, stride));
    firstMoments.push_back(m);
    secondMoments.push_back(v);
  }
  return llvm::to_vector(
      llvm::concat<Expr>(parameters, firstMoments, secondMoments));
}

void nn::attachOptimizerExpansions(MLIRContext &context) {
  attachExpansion<expandSgd>(context);
  attachExpansion<expandAdam>(context);
}
