//===- CheckRules.cpp - Batching run-time checks --------------------------===//

#include "RuleSet.h"

using namespace mlir;
using namespace mlir::nn;

/// Reports the values of the first lane that fails. It takes only reductions,
/// so a GPU need not wait for the host.
static LogicalResult batchAssert(AssertOp op, Lanes lanes) {
  ImplicitLocOpBuilder &builder = lanes.builder;
  Expr fails = ~lanes(op.getCondition());
  Expr isFirst = eq(iota(builder, shapeOf(fails), builder.getI64Type(), 0),
                    findFirstLane(fails));
  SmallVector<Value> shown =
      llvm::map_to_vector(op.getValues(), [&](Value value) -> Value {
        if (!lanes.vary(value))
          return lanes.get(value);
        Expr only =
            select(isFirst, convert(lanes(value), builder.getI64Type()), 0);
        return convert(toScalar(sum(only, 0)), builder.getIndexType());
      });
  AssertOp::create(builder, ~holdsInAnyLane(fails), shown, op.getMessage());
  return success();
}

static Expr batchCheckRange(CheckRangeOp op, Lanes lanes) {
  return lanes.vary(op.getLimit()) ? Expr()
                                   : Expr(lanes.builder, lanes.copy(op));
}

void nn::attachCheckRules(MLIRContext &context) {
  attachRule<batchAssert>(context);
  attachRule<batchCheckRange>(context);
}
