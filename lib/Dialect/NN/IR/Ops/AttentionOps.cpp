//===- AttentionOps.cpp - Attention ---------------------------------------===//

#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/IR/TypeUtilities.h"

#include <cmath>

using namespace mlir;
using namespace mlir::nn;

/// `scores` is their shape. A static 1 stands for any extent.
static LogicalResult requireScores(ShapeRule &rule, StringRef name,
                                   Value tensor, Extents scores) {
  if (failed(rule.requireRank(name, tensor, 4)))
    return failure();
  for (auto [wanted, found] : llvm::zip_equal(scores, rule.shapeOf(tensor)))
    if (getStaticExtent(found) == 1)
      wanted = found;
  return rule.requireShape(name, tensor, scores, "the scores");
}

template <typename OpTy>
static LogicalResult checkClauses(ShapeRule &rule, OpTy op) {
  if (!op.getDropout().empty() && op.getDropout().size() != 2)
    return op.emitOpError() << "dropout has " << op.getDropout().size()
                            << " values, but needs a seed and a counter";
  if (op.getDropout().empty() && op.getRate() != 0)
    return op.emitOpError("has a rate, but no dropout(%seed, %counter)");
  if (op.getBlockSize().value_or(1) < 1 ||
      op.getBlockSize().value_or(1) > 65536)
    return op.emitOpError() << "block_size is " << *op.getBlockSize()
                            << ", but must lie in [1, 65536]";
  return rule.requireFraction("rate", op.getRate());
}

/// Returns the shape of the output.
template <typename OpTy>
static FailureOr<Extents> describeInputs(ShapeRule &rule, OpTy op) {
  Type element = getElementTypeOrSelf(op.getQuery());
  if (failed(checkClauses(rule, op)) ||
      failed(rule.requireRank("query", op.getQuery(), 4)) ||
      failed(rule.requireRank("key", op.getKey(), 4)) ||
      failed(rule.requireRank("value", op.getValue(), 4)))
    return failure();
  Extents query = rule.shapeOf(op.getQuery()), key = rule.shapeOf(op.getKey());
  Extent width = rule.shapeOf(op.getValue()).back();
  int64_t heads = getStaticExtent(query[1]), keyHeads = getStaticExtent(key[1]);
  if (ShapedType::isDynamic(heads) || ShapedType::isDynamic(keyHeads) ||
      heads == 0 || keyHeads == 0)
    rule.requireEqual(key[1], query[1], "key has {0} heads, but query has {1}");
  else if (heads % keyHeads != 0)
    return op.emitOpError()
           << "key has " << keyHeads
           << " heads, which does not divide the query's " << heads;

  Extents scores{query[0], query[1], query[2], key[2]};
  if (failed(rule.requireTensor("key", op.getKey(),
                                {query[0], key[1], key[2], query[3]}, element,
                                "query")) ||
      failed(rule.requireTensor("value", op.getValue(),
                                {query[0], key[1], key[2], width}, element,
                                "key")) ||
      (op.getMask() &&
       failed(requireScores(rule, "mask", op.getMask(), scores))) ||
      (op.getBias() &&
       failed(requireScores(rule, "bias", op.getBias(), scores))))
    return failure();
  return Extents{query[0], query[1], query[2], width};
}

static Type getStatisticsType(Value query) {
  Type element = getElementTypeOrSelf(query);
  return element.isF64() ? element : Float32Type::get(query.getContext());
}

LogicalResult AttentionOp::describeShapes(ShapeRule &rule) {
  FailureOr<Extents> output = describeInputs(rule, *this);
  if (failed(output))
    return failure();
  (void)rule.addResult(*output, getElementTypeOrSelf(getQuery()));
  output->pop_back();
  (void)rule.addResult(*output, getStatisticsType(getQuery()));
  return rule.addResult(*output, getStatisticsType(getQuery()));
}

LogicalResult AttentionAdjointOp::describeShapes(ShapeRule &rule) {
  FailureOr<Extents> output = describeInputs(rule, *this);
  if (failed(output) || failed(rule.requireTensor(
                            "output_grad", getOutputGrad(), *output,
                            getElementTypeOrSelf(getQuery()), "the output")))
    return failure();
  output->pop_back();
  for (auto [name, rows] : {std::pair("maximum", getMaximum()),
                            {"total", getTotal()},
                            {"offset", getOffset()}})
    if (failed(rule.requireTensor(name, rows, *output,
                                  getStatisticsType(getQuery()), "query")))
      return failure();
  for (Value input : {getQuery(), getKey(), getValue(), getBias()})
    if (input)
      (void)rule.addResultLike(input);
  return success();
}
