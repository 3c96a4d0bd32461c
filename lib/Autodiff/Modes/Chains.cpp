//===- Chains.cpp - Derivatives of high order in few inputs ---------------===//
//
// Each reverse sweep builds new products of cotangents, so a chain of them
// grows exponentially. The tangents of nested forward sweeps along the same
// directions are equal, and merge.
//
//===----------------------------------------------------------------------===//

#include "Chains.h"

#include "nn/Dialect/NN/Transforms/InlineCalls.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Runtime/Limits.h"

#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace mlir::nn;

static constexpr StringLiteral kChainLength = "chain_length";

/// At second order, forward over reverse is as cheap unless there is one input.
static constexpr int64_t kOrderForSeveralInputs = 3;
static constexpr int64_t kMostInputs = 4;

/// What the ops of one chain have in common. Null for other ops.
static Type getSignature(Operation *op) {
  if (!isa<GradOp, JvpOp, VjpOp>(op))
    return {};
  return TupleType::get(op->getContext(), op->getRegion(0).getArgumentTypes());
}

namespace {
struct Extent {
  int64_t length = 0;
  /// With all calls inlined.
  uint64_t ops = 1;
};

class ChainMeasure {
public:
  Extent measure(Operation *op, Type signature) {
    Extent whole;
    auto include = [&](Extent part) {
      whole = {std::max(whole.length, part.length),
               llvm::SaturatingAdd(whole.ops, part.ops)};
    };
    for (Region &region : op->getRegions())
      for (Operation &inner : region.getOps())
        include(measure(&inner, signature));
    if (auto call = dyn_cast<func::CallOp>(op)) {
      std::pair key(symbols.lookupNearestSymbolFrom(op, call.getCalleeAttr()),
                    signature);
      // A recursive call finds the empty entry.
      if (callees.try_emplace(key).second) {
        Extent callee = measure(key.first, signature);
        callees[key] = callee;
      }
      include(callees[key]);
    }
    whole.length += getSignature(op) == signature;
    return whole;
  }

private:
  SymbolTableCollection symbols;
  DenseMap<std::pair<Operation *, Type>, Extent> callees;
};
} // namespace

void nn::noteDerivativeChains(Operation *root) {
  ChainMeasure chains;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    Type signature = getSignature(op);
    if (!signature || op->hasAttr(kChainLength))
      return;
    Extent extent = chains.measure(op, signature);
    if (extent.length < 2 || extent.ops > NN_MAX_OPS)
      return;
    inlineCalls(op, op);
    op->walk([&](Operation *link) {
      if (getSignature(link) == signature)
        link->setDiscardableAttr(kChainLength,
                                 Builder(op).getI64IntegerAttr(extent.length));
    });
  });
}

int64_t nn::getForwardBudget(Operation *op) {
  auto length = op->getAttrOfType<IntegerAttr>(kChainLength);
  if (!length || isa<JvpOp>(op))
    return 0;
  return length.getInt() >= kOrderForSeveralInputs ? kMostInputs : 1;
}
