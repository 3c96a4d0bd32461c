//===- RowPlan.cpp - A reverse derivative by forward sweeps ---------------===//

#include "RowPlan.h"

#include "Chains.h"
#include "Differentiator.h"
#include "Forward/ForwardSweep.h"
#include "Reverse/ReverseSweep.h"
#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Analysis/Extents.h"
#include "nn/Dialect/NN/IR/Provenance.h"
#include "nn/Dialect/NN/IR/Remarks.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::nn;

static ArrayRef<int64_t> getShape(Value value) {
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  return tensor ? tensor.getShape() : ArrayRef<int64_t>();
}

//===----------------------------------------------------------------------===//
// Planning
//===----------------------------------------------------------------------===//

/// The inputs in a row, or none if the arguments do not share these rows.
static std::optional<int64_t> countColumns(Operation *op, int64_t rowRank) {
  int64_t columns = 0;
  ExtentAnalysis extents;
  ValueRange inputs =
      op->getOperands().take_front(op->getRegion(0).getNumArguments());
  for (Value input : inputs) {
    ArrayRef<int64_t> shape = getShape(input);
    if (std::ssize(shape) < rowRank ||
        !isa<Float32Type, Float64Type>(getElementTypeOrSelf(input)) ||
        isa<VectorType>(input.getType()) ||
        shape.take_front(rowRank) !=
            getShape(inputs.front()).take_front(rowRank) ||
        !ShapedType::isStaticShape(shape.drop_front(rowRank)) ||
        llvm::is_contained(shape, 0))
      return std::nullopt;
    columns += ShapedType::getNumElements(shape.drop_front(rowRank));
  }
  return columns;
}

/// Whether the slopes of `op` are finite wherever its operands and result are.
static bool hasFiniteSlopes(Operation *op, const Activity &activity) {
  if (isa<arith::DivFOp>(op))
    return !activity.isActive(op->getOperand(1));
  return isa<LinearRuleOpInterface, arith::AddFOp, arith::MaximumFOp,
             arith::MinimumFOp, arith::MulFOp, arith::NegFOp, arith::SelectOp,
             arith::SubFOp, math::AbsFOp, math::AtanOp, math::CosOp,
             math::CoshOp, math::ErfOp, math::ErfcOp, math::ExpOp,
             math::ExpM1Op, math::FmaOp, math::SinOp, math::SinhOp,
             math::TanhOp, GeluOp, ReluOp, SigmoidOp, SoftplusOp>(op);
}

/// Whether `op` may give a tangent of zero where reverse mode would drop the
/// cotangent, infinite or not.
static bool mayMask(Operation *op) {
  if (isa<LinearRuleOpInterface>(op))
    return !isa<BroadcastOp, MatmulOp, ReshapeOp, SumOp, TransposeOp,
                tensor::CastOp, tensor::ExtractOp, tensor::ExtractSliceOp>(
               op) &&
           !(isa<tensor::FromElementsOp>(op) && op->getNumOperands() == 1);
  return isa<arith::MaximumFOp, arith::MaxNumFOp, arith::MinimumFOp,
             arith::MinNumFOp, arith::SelectOp, math::AbsFOp, math::ClampFOp,
             math::CopySignOp, ReluOp>(op);
}

static bool isLinear(Operation *op, const Activity &activity) {
  int64_t active = llvm::count_if(op->getOperands(), [&](Value operand) {
    return activity.isActive(operand);
  });
  if (auto rule = dyn_cast<LinearRuleOpInterface>(op))
    return !rule.isProduct() || active == 1;
  if (isa<arith::DivFOp>(op))
    return !activity.isActive(op->getOperand(1));
  return isa<arith::AddFOp, arith::NegFOp, arith::SubFOp>(op) ||
         (isa<arith::MulFOp>(op) && active == 1);
}

bool RowPlan::findFrontier(const Activity &activity, bool hasSeveralInputs) {
  DenseMap<Value, RowAxes> rows;
  // The values whose tangents have zeros that must not meet an infinite slope.
  DenseSet<Value> masked;
  for (Value input : body->getArguments()) {
    rows[input] = llvm::to_vector<2>(llvm::seq(rowRank));
    if (hasSeveralInputs)
      masked.insert(input);
  }
  auto axesOf = [&](Value value) {
    return rows.contains(value) ? &rows.find(value)->second : nullptr;
  };

  for (Operation &op : *body) {
    bool isYield = &op == body->getTerminator();
    if (!isYield && !activity.isActive(&op))
      continue;
    // A choice by a scalar is a branch, which only reverse mode guards.
    if (!isYield &&
        (op.getNumRegions() != 0 ||
         !isa<ElementwiseRuleOpInterface, LinearRuleOpInterface>(op) ||
         isa<BarrierOp>(op) ||
         (isa<arith::SelectOp>(op) && op.getOperand(0).getType().isInteger())))
      return false;
    // A tangent may leave the range of 16 bits where no cotangent does.
    if (!isYield &&
        !isa<Float32Type, Float64Type>(getElementTypeOrSelf(op.getResult(0))))
      return false;
    bool isInTail =
        isYield || llvm::any_of(op.getOperands(), [&](Value operand) {
          return activity.isActive(operand) && !axesOf(operand);
        });
    if (std::optional<RowAxes> axes =
            isInTail ? std::nullopt : followRows(&op, axesOf)) {
      bool isMasked = llvm::any_of(op.getOperands(), [&](Value operand) {
        return masked.contains(operand);
      });
      if (isMasked && !hasFiniteSlopes(&op, activity))
        return false;
      if (isMasked || mayMask(&op))
        masked.insert(op.getResult(0));
      rows[op.getResult(0)] = *axes;
      continue;
    }
    if (!isYield && !isLinear(&op, activity))
      return false;
    for (OpOperand &use : op.getOpOperands())
      if (const RowAxes *axes = axesOf(use.get()))
        frontier.try_emplace(use.get(), Crossing{*axes, {}})
            .first->second.uses.push_back(&use);
  }
  return !frontier.empty();
}

std::optional<RowPlan> RowPlan::find(Differentiator &differentiator,
                                     Operation *op, ValueRange outputs) {
  Block &body = op->getRegion(0).front();
  int64_t budget = getForwardBudget(op);
  if (budget == 0 || body.args_empty())
    return std::nullopt;
  Activity activity = differentiator.findActivity(body.getArguments(), outputs);
  for (int64_t rowRank = std::ssize(getShape(body.getArgument(0)));
       rowRank >= 0; --rowRank) {
    std::optional<int64_t> columns = countColumns(op, rowRank);
    RowPlan plan(body, rowRank);
    if (!columns || *columns > budget ||
        !plan.findFrontier(activity, *columns > 1))
      continue;
    explain(Decision::Derivative, op->getLoc(),
            "is taken in forward mode, since it is one of a chain and a row "
            "has {0} input{1}",
            *columns, *columns == 1 ? "" : "s");
    return plan;
  }
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// Sweeping
//===----------------------------------------------------------------------===//

/// Returns the cotangents of the frontier.
FailureOr<SmallVector<Value>> RowPlan::sweepTail(Differentiator &differentiator,
                                                 ArrayRef<Value> seeds) {
  // Arguments stand in for the frontier, so that the sweep goes no further.
  unsigned inputs = body->getNumArguments();
  for (auto &[value, crossing] : frontier) {
    Value standIn = body->addArgument(value.getType(), value.getLoc());
    for (OpOperand *use : crossing.uses)
      use->set(standIn);
  }
  SmallVector<Value> standIns(body->getArguments().drop_front(inputs));
  Operation *yield = body->getTerminator();
  Activity activity = differentiator.findActivity(
      standIns, yield->getOperands().take_front(seeds.size()));
  ImplicitLocOpBuilder builder(body->getParentOp()->getLoc(), yield);
  ReverseSweep reverse(differentiator, activity, builder);
  for (auto [seed, output] : llvm::zip_first(seeds, yield->getOperands()))
    reverse.add(output, seed);
  if (failed(reverse.run(*body)))
    return failure();

  SmallVector<Value> cotangents = llvm::map_to_vector(
      standIns, [&](Value standIn) { return reverse.take(standIn); });
  for (auto [standIn, entry] : llvm::zip_equal(standIns, frontier))
    standIn.replaceAllUsesWith(entry.first);
  body->eraseArguments(inputs, standIns.size());
  return cotangents;
}

/// The tangent of `input` that is 1 in this column of every row.
static Value buildDirection(Expr input, int64_t rowRank, int64_t column) {
  ArrayRef<int64_t> columns = getShape(input).drop_front(rowRank);
  if (ShapedType::getNumElements(columns) == 1)
    return fullLike(input, 1);
  ImplicitLocOpBuilder &builder = input.getBuilder();
  auto type = RankedTensorType::get(columns, input.getElementType());
  SmallVector<Attribute> elements(type.getNumElements(),
                                  builder.getZeroAttr(type.getElementType()));
  elements[column] = builder.getOneAttr(type.getElementType());
  return broadcast(
      input.create<arith::ConstantOp>(DenseElementsAttr::get(type, elements)),
      shapeOf(input), llvm::to_vector(llvm::seq(rowRank, input.getRank())));
}

static bool isOne(Value value) {
  auto repeat = value.getDefiningOp<BroadcastOp>();
  return matchPattern(repeat ? repeat.getInput() : value, m_OneFloat());
}

/// For each row, the sum of the products. It is a tensor, with the rows in
/// order.
static Expr contractRows(Expr cotangent, Expr tangent, const RowAxes &rows) {
  Expr products = isOne(cotangent) ? tangent : cotangent * tangent;
  if (!isa<RankedTensorType>(products.getType()))
    return products.create<tensor::FromElementsOp>(
        tensorTypeOf({}, products.getType()), products.getValue());
  SmallVector<int64_t> order =
      llvm::map_to_vector(rows, [&](int64_t row) -> int64_t {
        return llvm::count_if(rows, [&](int64_t other) { return other < row; });
      });
  return transpose(sum(products, getOtherAxes(rows, products.getRank())),
                   order);
}

FailureOr<SmallVector<Value>> RowPlan::sweep(Differentiator &differentiator,
                                             ArrayRef<Value> seeds) {
  SmallVector<Value> crossings(frontier.keys());
  Activity activity =
      differentiator.findActivity(body->getArguments(), crossings);
  FailureOr<SmallVector<Value>> cotangents = sweepTail(differentiator, seeds);
  if (failed(cotangents))
    return failure();

  Location loc = derivedLocation(body->getParentOp()->getLoc());
  ImplicitLocOpBuilder end(loc, body->getTerminator());
  SmallVector<Value> gradients;
  for (Value input : body->getArguments()) {
    SmallVector<Expr> columns;
    for (int64_t column : llvm::seq(
             ShapedType::getNumElements(getShape(input).drop_front(rowRank)))) {
      auto start = ImplicitLocOpBuilder::atBlockBegin(loc, body);
      ForwardSweep forward(differentiator, activity, start);
      forward.setTangent(input,
                         buildDirection({start, input}, rowRank, column));
      if (failed(forward.run(*body)))
        return failure();
      Expr total;
      for (auto [entry, cotangent] : llvm::zip_equal(frontier, *cotangents)) {
        Value tangent = forward.getTangent(entry.first);
        if (!tangent || !cotangent)
          continue;
        Expr term = convert(
            contractRows({end, cotangent}, {end, tangent}, entry.second.rows),
            getElementTypeOrSelf(input));
        total = total ? total + term : term;
      }
      if (total)
        columns.push_back(total);
    }
    // All the columns of an input reach the frontier, or none does.
    if (columns.empty())
      gradients.emplace_back();
    else if (!isa<RankedTensorType>(input.getType()))
      gradients.push_back(
          tensor::ExtractOp::create(end, columns.front(), ValueRange()));
    else
      gradients.push_back(reshape(columns.size() == 1 ? columns.front()
                                                      : stack(columns, rowRank),
                                  shapeOf({end, input})));
  }
  return gradients;
}
