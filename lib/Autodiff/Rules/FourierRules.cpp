//===- FourierRules.cpp - The derivative of the Fourier transform ---------===//

#include "RuleSet.h"

#include "nn/Dialect/NNOps.h"

using namespace mlir;
using namespace mlir::nn;

/// On pairs of reals, the transpose is the transform with the other sign.
static Expr transposeFft(FftOp op, unsigned, Expr g) {
  Expr x = g.wrap(op.getInput());
  OpFoldResult extent = extentOf(x, op.getAxis());
  Value length = op.getLength() ? op.getLength()
                                : indexValue(g.getBuilder(), extent).getValue();
  return g.create<FftOp>(x.getType(), g, length, dynamicSizes(extent),
                         op.getAxis(), !op.getInverse(), op.getToReal(),
                         op.getFromReal());
}

void nn::addFourierRules(RuleSet rules) { rules.linear<transposeFft>(); }
