//===- Epilogues.cpp - Leave a bias and a ReLU to cuBLAS ------------------===//

#include "nn/Conversion/NNToCudaLibraries/Passes.h"
#include "nn/Dialect/CudaLibrary/LibraryOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

namespace mlir::nn {
#define GEN_PASS_DEF_FUSELIBRARYEPILOGUESPASS
#include "nn/Conversion/NNToCudaLibraries/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using library::CallOp;
using linalg::GenericOp;

namespace {
struct Epilogue {
  Value bias;
  bool hasRelu = false;
};
} // namespace

/// Looks through the extension of a scalar, or of a whole tensor.
static Value skipExtension(Value value) {
  if (auto op = value.getDefiningOp<GenericOp>();
      op && linalg::isaElemwiseSingleUnaryOpInterface(op) &&
      isa<arith::ExtFOp>(op.getBody()->front()))
    return op.getInputs().front();
  auto extension = value.getDefiningOp<arith::ExtFOp>();
  return extension ? extension.getIn() : value;
}

/// The x of a `value` that is `x <= 0 ? 0 : x`.
static Value findInputOfRelu(Value value) {
  auto choice = value.getDefiningOp<arith::SelectOp>();
  auto test =
      choice ? choice.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  return test && test.getPredicate() == arith::CmpFPredicate::OLE &&
                 test.getLhs() == choice.getFalseValue() &&
                 test.getRhs() == choice.getTrueValue() &&
                 matchPattern(test.getRhs(), m_PosZeroFloat())
             ? test.getLhs()
             : Value();
}

/// The vector that `element` of the body of `op` is from, if it runs along
/// rows.
static Value findBias(GenericOp op, Value element) {
  auto argument = dyn_cast<BlockArgument>(skipExtension(element));
  if (!argument || argument.getOwner() != op.getBody() || op.getNumLoops() != 2)
    return {};
  OpOperand *bias = op.getMatchingOpOperand(argument);
  return op.getMatchingIndexingMap(bias) ==
                 AffineMap::getMinorIdentityMap(2, 1, op.getContext())
             ? skipExtension(bias->get())
             : Value();
}

/// Reads the body backwards: a rounding, a ReLU, a bias, and then the product.
static std::optional<Epilogue> matchEpilogue(GenericOp op, OpOperand &product) {
  if (op.getNumResults() != 1 || !op.isDpsInput(&product) ||
      !op.getMatchingIndexingMap(&product).isIdentity() ||
      !op.getIndexingMapsArray().back().isIdentity())
    return std::nullopt;
  Epilogue epilogue;
  Type element = getElementTypeOrSelf(op.getType(0));
  auto skipRounding = [&](Value value) {
    auto rounding = value.getDefiningOp<arith::TruncFOp>();
    return rounding && !rounding.getRoundingmode() && value.getType() == element
               ? rounding.getIn()
               : value;
  };
  Value value = skipRounding(op.getBody()->getTerminator()->getOperand(0));
  if (Value input = findInputOfRelu(value)) {
    epilogue.hasRelu = true;
    // It makes no difference whether a rounding comes before the ReLU or after.
    value = skipRounding(skipExtension(input));
  }
  Value term = op.getMatchingBlockArgument(&product);
  if (auto sum = value.getDefiningOp<arith::AddFOp>()) {
    epilogue.bias = findBias(op, sum->getOperand(sum.getLhs() == term));
    value = sum->getOperand(sum.getLhs() != term);
    if (!epilogue.bias)
      return std::nullopt;
  }
  if (value != term || (epilogue.hasRelu && !epilogue.bias))
    return std::nullopt;
  return epilogue;
}

static void fuse(CallOp call, bool allowsRelu) {
  if (call.getRoutine() != library::Routine::Matmul ||
      !call.getResult(0).hasOneUse())
    return;
  OpOperand &use = *call.getResult(0).use_begin();
  auto user = dyn_cast<GenericOp>(use.getOwner());
  std::optional<Epilogue> epilogue =
      user ? matchEpilogue(user, use) : std::nullopt;
  Type element = getElementTypeOrSelf(call.getOperand(0));
  auto type = cast<RankedTensorType>(call.getType(0)).clone(element);
  if (!epilogue || (epilogue->hasRelu && !allowsRelu) ||
      user->getBlock() != call->getBlock() || element.isF64() ||
      user.getType(0) != type ||
      (epilogue->bias && getElementTypeOrSelf(epilogue->bias) != element) ||
      (epilogue->bias &&
       epilogue->bias.getDefiningOp<tensor::ExtractSliceOp>()))
    return;

  call->moveBefore(user);
  OpBuilder b(call);
  call.getOutputsMutable().assign(
      tensor::EmptyOp::create(b, call.getLoc(), type, ValueRange()));
  call.getResult(0).setType(type);
  if (epilogue->bias)
    call.getInputsMutable().append(epilogue->bias);
  call.setRelu(epilogue->hasRelu);
  user->replaceAllUsesWith(call);
  user.erase();
}

namespace {
struct FuseLibraryEpilogues
    : nn::impl::FuseLibraryEpiloguesPassBase<FuseLibraryEpilogues> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<CallOp> calls;
    getOperation()->walk([&](CallOp call) { calls.push_back(call); });
    for (CallOp call : calls)
      fuse(call, relu);
  }
};
} // namespace
