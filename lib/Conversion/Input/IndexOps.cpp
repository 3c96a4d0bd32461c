//===- IndexOps.cpp - The index dialect as arith --------------------------===//

#include "Patterns.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"

using namespace mlir;
using namespace mlir::nn;

template <typename From, typename To>
static LogicalResult convertTo(From op, PatternRewriter &rewriter) {
  // arith takes only signless integers.
  auto isSignless = [](Type type) { return type.isSignlessIntOrIndex(); };
  if (!isSignless(op.getType()) ||
      !llvm::all_of(op->getOperandTypes(), isSignless))
    return failure();
  rewriter.replaceOpWithNewOp<To>(op, op->getResultTypes(), op->getOperands());
  return success();
}

template <typename OpTy>
static LogicalResult convertConstant(OpTy op, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<arith::ConstantOp>(op, op.getValueAttr());
  return success();
}

static LogicalResult convertComparison(mlir::index::CmpOp op,
                                       PatternRewriter &rewriter) {
  std::optional<arith::CmpIPredicate> predicate =
      arith::symbolizeCmpIPredicate(mlir::index::stringifyEnum(op.getPred()));
  if (!predicate)
    return failure();
  rewriter.replaceOpWithNewOp<arith::CmpIOp>(op, *predicate, op.getLhs(),
                                             op.getRhs());
  return success();
}

static LogicalResult convertSizeOf(mlir::index::SizeOfOp op,
                                   PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<arith::ConstantIndexOp>(
      op, IndexType::kInternalStorageBitWidth);
  return success();
}

void input::populateIndexPatterns(RewritePatternSet &patterns) {
  patterns.add(convertTo<mlir::index::AddOp, arith::AddIOp>);
  patterns.add(convertTo<mlir::index::SubOp, arith::SubIOp>);
  patterns.add(convertTo<mlir::index::MulOp, arith::MulIOp>);
  patterns.add(convertTo<mlir::index::DivSOp, arith::DivSIOp>);
  patterns.add(convertTo<mlir::index::DivUOp, arith::DivUIOp>);
  patterns.add(convertTo<mlir::index::CeilDivSOp, arith::CeilDivSIOp>);
  patterns.add(convertTo<mlir::index::CeilDivUOp, arith::CeilDivUIOp>);
  patterns.add(convertTo<mlir::index::FloorDivSOp, arith::FloorDivSIOp>);
  patterns.add(convertTo<mlir::index::RemSOp, arith::RemSIOp>);
  patterns.add(convertTo<mlir::index::RemUOp, arith::RemUIOp>);
  patterns.add(convertTo<mlir::index::MaxSOp, arith::MaxSIOp>);
  patterns.add(convertTo<mlir::index::MaxUOp, arith::MaxUIOp>);
  patterns.add(convertTo<mlir::index::MinSOp, arith::MinSIOp>);
  patterns.add(convertTo<mlir::index::MinUOp, arith::MinUIOp>);
  patterns.add(convertTo<mlir::index::ShlOp, arith::ShLIOp>);
  patterns.add(convertTo<mlir::index::ShrSOp, arith::ShRSIOp>);
  patterns.add(convertTo<mlir::index::ShrUOp, arith::ShRUIOp>);
  patterns.add(convertTo<mlir::index::AndOp, arith::AndIOp>);
  patterns.add(convertTo<mlir::index::OrOp, arith::OrIOp>);
  patterns.add(convertTo<mlir::index::XOrOp, arith::XOrIOp>);
  patterns.add(convertTo<mlir::index::CastSOp, arith::IndexCastOp>);
  patterns.add(convertTo<mlir::index::CastUOp, arith::IndexCastUIOp>);
  patterns.add(convertConstant<mlir::index::ConstantOp>);
  patterns.add(convertConstant<mlir::index::BoolConstantOp>);
  patterns.add(convertComparison).add(convertSizeOf);
}
