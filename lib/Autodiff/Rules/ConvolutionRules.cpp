//===- ConvolutionRules.cpp - Derivatives of products ---------------------===//
//
// A convolution and its two adjoints are the three partial derivatives of one
// trilinear form in (input, filter, output). So the transposes of each are the
// other two, and every order keeps the same fast kernels.
//
//===----------------------------------------------------------------------===//

#include "RuleSet.h"

#include "nn/Dialect/NNOps.h"

using namespace mlir;
using namespace mlir::nn;

namespace {

/// Each method builds one of the three from the other two, in its own shape.
struct ConvolutionForm {
  Expr deriveInput() const {
    return input.create<ConvTransposeOp>(
        input.getType(), output, filter, geometry,
        spatialSizesOf(input, geometry.layout));
  }
  Expr deriveFilter() const {
    return input.create<ConvFilterGradOp>(filter.getType(), input, output,
                                          geometry);
  }
  Expr deriveOutput() const {
    return input.create<ConvOp>(output.getType(), input, filter, geometry);
  }

  Expr input, filter, output;
  ConvGeometry geometry;
};

} // namespace

static Expr transposeConv(ConvOp op, unsigned operand, Expr g) {
  ConvolutionForm form{g.wrap(op.getInput()), g.wrap(op.getFilter()), g,
                       op.getGeometry()};
  return operand == 0 ? form.deriveInput() : form.deriveFilter();
}

static Expr transposeConvTranspose(ConvTransposeOp op, unsigned operand,
                                   Expr g) {
  ConvolutionForm form{g, g.wrap(op.getFilter()), g.wrap(op.getInput()),
                       op.getGeometry()};
  return operand == 0 ? form.deriveOutput() : form.deriveFilter();
}

static Expr transposeConvFilterGrad(ConvFilterGradOp op, unsigned operand,
                                    Expr g) {
  ConvolutionForm form{g.wrap(op.getInput()), g, g.wrap(op.getOutputGrad()),
                       op.getGeometry()};
  return operand == 0 ? form.deriveInput() : form.deriveOutput();
}

static Expr transposeMatmul(MatmulOp op, unsigned operand, Expr g) {
  if (operand == 0)
    return g.create<MatmulOp>(g, transposeMatrices(g.wrap(op.getRhs())));
  return g.create<MatmulOp>(transposeMatrices(g.wrap(op.getLhs())), g);
}

void nn::addConvolutionRules(RuleSet rules) {
  rules.product<transposeConv>();
  rules.product<transposeConvTranspose>();
  rules.product<transposeConvFilterGrad>();
  rules.product<transposeMatmul>();
}
