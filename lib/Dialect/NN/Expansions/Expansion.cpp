//===- Expansion.cpp - Makes a function an op's expansion -----------------===//

#include "Expansion.h"

#include "nn/Dialect/NN/Expansions/Expansions.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

using namespace mlir;
using namespace mlir::nn;

SmallVector<Value> nn::conformTo(Operation *op, ArrayRef<Expr> results) {
  SmallVector<Value> values;
  for (auto [result, type] : llvm::zip_equal(results, op->getResultTypes()))
    values.push_back(castTo(convert(result, getElementTypeOrSelf(type)), type));
  return values;
}

Shape nn::resultShape(ImplicitLocOpBuilder &builder, Operation *op,
                      unsigned result) {
  ReifiedRankedShapedTypeDims shapes;
  if (failed(reifyResultShapes(builder, op, shapes)))
    llvm_unreachable("every nn op knows the extents of its results");
  return shapes[result];
}

Results nn::repeat(ImplicitLocOpBuilder &builder, OpFoldResult count,
                   ArrayRef<Expr> state,
                   function_ref<Results(Value, ArrayRef<Expr>)> step) {
  auto wrap = [&](ValueRange values) {
    return llvm::map_to_vector(
        values, [&](Value value) { return Expr(builder, value); });
  };
  Value zero = constant(builder, builder.getIndexType(), 0);
  Value one = constant(builder, builder.getIndexType(), 1);
  auto loop = scf::ForOp::create(builder, zero, indexValue(builder, count), one,
                                 llvm::to_vector_of<Value>(state));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  Results next = step(loop.getInductionVar(), wrap(loop.getRegionIterArgs()));
  scf::YieldOp::create(builder, conformTo(loop, next));
  return wrap(loop.getResults());
}

void nn::registerExpansions(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, NNDialect *) {
    // Loaded here, so that a pass which expands ops need not know their parts.
    context->loadDialect<arith::ArithDialect, linalg::LinalgDialect,
                         math::MathDialect, scf::SCFDialect,
                         tensor::TensorDialect>();
    attachAttentionExpansions(*context);
    attachBroadcastingExpansions(*context);
    attachMatrixExpansions(*context);
    attachNormalizationExpansions(*context);
    attachOptimizerExpansions(*context);
    attachRandomExpansions(*context);
    attachRecurrentExpansions(*context);
    attachSamplingExpansions(*context);
    attachSoftmaxExpansions(*context);
    attachSortingExpansions(*context);
  });
}
