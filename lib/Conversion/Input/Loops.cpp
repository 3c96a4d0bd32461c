//===- Loops.cpp - Parallel loops as scf.for ------------------------------===//
//
// The kernels in a body are parallel by themselves, so the trips run in order.
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::nn;

static IRMapping cloneBody(OpBuilder &b, Block *body, ValueRange arguments) {
  IRMapping mapping;
  mapping.map(body->getArguments(), arguments);
  for (Operation &op : body->without_terminator())
    b.clone(op, mapping);
  return mapping;
}

static LogicalResult convertForall(scf::ForallOp op,
                                   PatternRewriter &rewriter) {
  auto buildTrip = [&](OpBuilder &b, Location, ValueRange counters,
                       ValueRange outputs) {
    IRMapping mapping =
        cloneBody(b, op.getBody(),
                  llvm::to_vector(llvm::concat<Value>(counters, outputs)));
    scf::ValueVector updated(outputs);
    for (auto insert : op.getTerminator()
                           .getRegion()
                           .getOps<tensor::ParallelInsertSliceOp>()) {
      auto lookUp = [&](ValueRange values) {
        return llvm::map_to_vector(values, [&](Value value) {
          return mapping.lookupOrDefault(value);
        });
      };
      Value &output =
          updated[cast<BlockArgument>(insert.getDest()).getArgNumber() -
                  op.getRank()];
      output = tensor::InsertSliceOp::create(
          b, insert.getLoc(), output.getType(),
          mapping.lookupOrDefault(insert.getSource()), output,
          lookUp(insert.getOffsets()), lookUp(insert.getSizes()),
          lookUp(insert.getStrides()), insert.getStaticOffsets(),
          insert.getStaticSizes(), insert.getStaticStrides());
    }
    return updated;
  };
  rewriter.replaceOp(
      op, scf::buildLoopNest(rewriter, op.getLoc(), op.getLowerBound(rewriter),
                             op.getUpperBound(rewriter), op.getStep(rewriter),
                             op.getOutputs(), buildTrip)
              .results);
  return success();
}

static LogicalResult convertParallel(scf::ParallelOp op,
                                     PatternRewriter &rewriter) {
  auto buildTrip = [&](OpBuilder &b, Location, ValueRange counters,
                       ValueRange totals) {
    IRMapping mapping = cloneBody(b, op.getBody(), counters);
    auto reduce = cast<scf::ReduceOp>(op.getBody()->getTerminator());
    scf::ValueVector updated;
    for (auto [total, term, combiner] : llvm::zip_equal(
             totals, reduce.getOperands(), reduce.getReductions())) {
      IRMapping inner = mapping;
      inner.map(combiner.getArguments(),
                ValueRange{total, mapping.lookupOrDefault(term)});
      for (Operation &step : combiner.front().without_terminator())
        b.clone(step, inner);
      updated.push_back(inner.lookupOrDefault(
          combiner.front().getTerminator()->getOperand(0)));
    }
    return updated;
  };
  rewriter.replaceOp(op, scf::buildLoopNest(rewriter, op.getLoc(),
                                            op.getLowerBound(),
                                            op.getUpperBound(), op.getStep(),
                                            op.getInitVals(), buildTrip)
                             .results);
  return success();
}

void input::populateLoopPatterns(RewritePatternSet &patterns) {
  patterns.add(convertForall).add(convertParallel);
}
