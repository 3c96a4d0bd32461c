//===- CheckLimits.cpp - Refuse programs beyond the stated limits ---------===//

#include "nn/Dialect/NN/Checks/CheckLimits.h"

#include "nn/Dialect/NN/Checks/Passes.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Runtime/Limits.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/SymbolTable.h"

namespace mlir::nn {
#define GEN_PASS_DEF_CHECKLIMITSPASS
#include "nn/Dialect/NN/Checks/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

/// Does not quote the op, which may be too deep to print.
static InFlightDiagnostic refuse(Operation *op) {
  return emitError(op->getLoc()) << "'" << op->getName() << "' op ";
}

static LogicalResult checkRanks(Operation *op) {
  SmallVector<Type> types(op->getResultTypes());
  for (Region &region : op->getRegions())
    for (Block &block : region)
      llvm::append_range(types, block.getArgumentTypes());
  for (Type type : types)
    if (auto tensor = dyn_cast<RankedTensorType>(type);
        tensor && tensor.getRank() > NN_MAX_RANK)
      return refuse(op) << "has a tensor of rank " << tensor.getRank()
                        << ", but the limit is " << NN_MAX_RANK;
  return success();
}

namespace {
/// What lies under an op, through regions and calls.
struct Reach {
  void include(Reach inner) {
    nesting = std::max(nesting, inner.nesting);
    order = std::max(order, inner.order);
    ops = std::min<int64_t>(ops + inner.ops, NN_MAX_OPS + 1);
  }

  /// The longest chains.
  int64_t nesting = 0, order = 0;
  /// With every call inlined.
  int64_t ops = 1;
};

class LimitChecker {
public:
  LogicalResult check(Operation *root);

private:
  struct Visit {
    Operation *op;
    SmallVector<Operation *, 0> pending;
    Reach reach = {};
  };

  Visit enter(Operation *op);
  LogicalResult leave(Visit &visit);

  SymbolTableCollection symbols;
  /// Zero for a function under visit: recursion is reported elsewhere.
  DenseMap<Operation *, Reach> functions;
};

struct CheckLimits : nn::impl::CheckLimitsPassBase<CheckLimits> {
  void runOnOperation() override {
    if (failed(checkLimits(getOperation())))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace

LimitChecker::Visit LimitChecker::enter(Operation *op) {
  Visit visit{op, {}};
  if (isa<func::FuncOp>(op))
    functions[op] = {};
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      visit.pending.push_back(&inner);
  if (auto call = dyn_cast<func::CallOp>(op))
    if (Operation *callee =
            symbols.lookupNearestSymbolFrom(op, call.getCalleeAttr()))
      visit.pending.push_back(callee);
  std::ranges::reverse(visit.pending);
  return visit;
}

LogicalResult LimitChecker::leave(Visit &visit) {
  Operation *op = visit.op;
  Reach &reach = visit.reach;
  if (isa<func::FuncOp>(op))
    functions[op] = reach;
  else if (isa<func::CallOp>(op) ||
           (op->getNumRegions() != 0 && op->getParentOp()))
    ++reach.nesting;
  reach.order += isa<GradOp, JvpOp, VjpOp>(op);

  if (reach.nesting > NN_MAX_NESTING)
    return refuse(op) << "starts a chain of regions and calls that nest more "
                      << "than " << NN_MAX_NESTING << " deep";
  if (reach.order > NN_MAX_DERIVATIVE_ORDER)
    return refuse(op) << "takes a derivative of order " << reach.order
                      << ", but the limit is " << NN_MAX_DERIVATIVE_ORDER;
  if (reach.ops > NN_MAX_OPS &&
      isa<linalg::LinalgOp, tensor::GenerateOp, tensor::PadOp, VmapOp>(op))
    return refuse(op) << "inlines every call in its body, and would then have "
                      << "more than " << NN_MAX_OPS << " ops";
  return checkRanks(op);
}

LogicalResult LimitChecker::check(Operation *root) {
  SmallVector<Visit> path = {enter(root)};
  while (!path.empty()) {
    Visit &visit = path.back();
    if (visit.pending.empty()) {
      if (failed(leave(visit)))
        return failure();
      Reach reach = path.pop_back_val().reach;
      if (!path.empty())
        path.back().reach.include(reach);
      continue;
    }
    Operation *next = visit.pending.pop_back_val();
    if (auto known = functions.find(next); known != functions.end())
      visit.reach.include(known->second);
    else
      path.push_back(enter(next));
  }
  return success();
}

LogicalResult nn::checkLimits(Operation *root) {
  return LimitChecker().check(root);
}
