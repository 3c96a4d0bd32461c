//===- Branches.cpp - Rewrites of scf.if ----------------------------------===//

#include "nn/Dialect/NN/Transforms/Branches.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::nn;

ResultRange nn::appendResults(RewriterBase &rewriter, scf::IfOp &branch,
                              ValueRange thenValues, ValueRange elseValues) {
  if (thenValues.empty())
    return branch.getResults().take_back(0);
  branch.thenYield().getResultsMutable().append(thenValues);
  branch.elseYield().getResultsMutable().append(elseValues);
  OpBuilder::InsertionGuard guard(rewriter);
  rewriter.setInsertionPoint(branch);
  auto extended = scf::IfOp::create(
      rewriter, branch.getLoc(), branch.thenYield().getOperandTypes(),
      branch.getCondition(), /*addThenBlock=*/false,
      /*addElseBlock=*/false);
  extended.getThenRegion().takeBody(branch.getThenRegion());
  extended.getElseRegion().takeBody(branch.getElseRegion());
  rewriter.replaceOp(branch,
                     extended.getResults().drop_back(thenValues.size()));
  branch = extended;
  return extended.getResults().take_back(thenValues.size());
}

IRMapping nn::exportValues(RewriterBase &rewriter, scf::IfOp &branch,
                           ArrayRef<Value> values, StandIn createStandIn) {
  SmallVector<Value> thenValues, unpaired;
  for (Value value : values)
    (value.getParentBlock() == branch.thenBlock() ? thenValues : unpaired)
        .push_back(value);

  SmallVector<Value> elseValues;
  for (Value value : thenValues) {
    auto *partner = llvm::find_if(unpaired, [&](Value other) {
      return other.getType() == value.getType();
    });
    if (partner == unpaired.end()) {
      ImplicitLocOpBuilder builder(value.getLoc(), branch.elseYield());
      elseValues.push_back(createStandIn(builder, value));
    } else {
      elseValues.push_back(*partner);
      unpaired.erase(partner);
    }
  }
  for (Value value : unpaired) {
    ImplicitLocOpBuilder builder(value.getLoc(), branch.thenYield());
    thenValues.push_back(createStandIn(builder, value));
    elseValues.push_back(value);
  }

  ResultRange results = appendResults(rewriter, branch, thenValues, elseValues);
  IRMapping exported;
  exported.map(thenValues, results);
  exported.map(elseValues, results);
  return exported;
}

std::vector<std::string> nn::getUnsafeBranchPatterns() {
  // As Clang and GCC spell it.
  return {"(anonymous namespace)::ConvertTrivialIfToSelect",
          "{anonymous}::ConvertTrivialIfToSelect"};
}

static LogicalResult selectGivenValues(scf::IfOp branch,
                                       PatternRewriter &rewriter) {
  auto isGiven = [&](Value value) {
    return value.getParentRegion()->getParentOp() != branch;
  };
  bool changed = false;
  for (OpResult result : branch.getResults()) {
    Value onTrue = branch.thenYield().getOperand(result.getResultNumber());
    Value onFalse = branch.elseYield().getOperand(result.getResultNumber());
    auto type = dyn_cast<ShapedType>(result.getType());
    if (result.use_empty() || !isGiven(onTrue) || !isGiven(onFalse) ||
        (type && !type.hasStaticShape() && onTrue != onFalse))
      continue;
    rewriter.replaceAllUsesWith(
        result, rewriter.createOrFold<arith::SelectOp>(
                    branch.getLoc(), branch.getCondition(), onTrue, onFalse));
    changed = true;
  }
  return success(changed);
}

static LogicalResult testCasesInTurn(scf::IndexSwitchOp op,
                                     PatternRewriter &rewriter) {
  Location loc = op.getLoc();
  Block *rest = &op.getDefaultBlock();
  // From the last case on, each takes all those after it as its other side.
  for (unsigned position : llvm::reverse(llvm::seq(op.getNumCases()))) {
    Block *test = rewriter.createBlock(rest);
    Value matches = arith::CmpIOp::create(
        rewriter, loc, arith::CmpIPredicate::eq, op.getArg(),
        arith::ConstantIndexOp::create(rewriter, loc, op.getCases()[position]));
    auto branch =
        scf::IfOp::create(rewriter, loc, op.getResultTypes(), matches,
                          /*addThenBlock=*/true, /*addElseBlock=*/true);
    scf::YieldOp::create(rewriter, loc, branch.getResults());
    rewriter.mergeBlocks(&op.getCaseBlock(position), branch.thenBlock());
    rewriter.mergeBlocks(rest, branch.elseBlock());
    rest = test;
  }
  Operation *yield = rest->getTerminator();
  rewriter.inlineBlockBefore(rest, op);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
  return success();
}

void nn::populateBranchPatterns(RewritePatternSet &patterns) {
  patterns.add(selectGivenValues);
  patterns.add(testCasesInTurn);
}
