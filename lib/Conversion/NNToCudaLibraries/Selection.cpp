//===- Selection.cpp - Decides which ops go to a library ------------------===//
//
// An op's replacement is first built aside. The libraries are then asked about
// the very call that would run, and the replacement is kept if they accept.
//
//===----------------------------------------------------------------------===//

#include "Selection.h"

#include "nn/Conversion/NNToCudaLibraries/Passes.h"
#include "nn/Dialect/NN/Builders/Index.h"
#include "nn/Dialect/NN/IR/Remarks.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Runtime/CudaLibraries/Advice.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::nn {
#define GEN_PASS_DEF_SELECTLIBRARYCONTRACTIONSPASS
#define GEN_PASS_DEF_SELECTLIBRARYSAMPLERSPASS
#include "nn/Conversion/NNToCudaLibraries/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using cuda::LibraryAdvice;

Value nn::destinationFor(ImplicitLocOpBuilder &b, Value result,
                         ArrayRef<int64_t> permutation) {
  FailureOr<SmallVector<OpFoldResult>> shape = reifyShapeOfResult(
      b, result.getDefiningOp(), cast<OpResult>(result).getResultNumber());
  if (!permutation.empty())
    applyPermutationToVector(*shape, permutation);
  return tensor::EmptyOp::create(b, *shape, getElementTypeOrSelf(result));
}

static LibraryAdvice askAbout(library::CallOp call, StringRef chip) {
  SmallVector<NnTensor, NN_MAX_LIBRARY_OPERANDS> operands;
  for (Type type : call.getOperandTypes()) {
    ArrayRef<int64_t> shape = cast<ShapedType>(type).getShape();
    if (shape.size() > NN_MAX_RANK)
      return {LibraryAdvice::Declined, "an operand has too many axes"};
    if (llvm::is_contained(shape, 0))
      return {LibraryAdvice::Declined, "an operand is empty"};
    llvm::copy(shape, operands.emplace_back().extents);
  }
  return cuda::askLibraries(call.describe(), operands.data(), chip);
}

static bool allowsTf32(Tf32Mode mode, library::CallOp call) {
  if (!getElementTypeOrSelf(call.getOperand(0)).isF32())
    return false;
  if (call.getRoutine() == library::Routine::Matmul)
    return mode == Tf32Mode::All || mode == Tf32Mode::Matmul;
  return !call.getStrides().empty() &&
         (mode == Tf32Mode::All || mode == Tf32Mode::Conv);
}

/// Whether the library that accepted `call` may yet have no plan when it runs.
static bool mayBeRefusedLater(library::CallOp call) {
  // In 16 bits cuDNN has no engine that is sure to keep NaN.
  if (!call.getStrides().empty() &&
      getElementTypeOrSelf(call.getOperand(0)).getIntOrFloatBitWidth() == 16)
    return true;
  return llvm::any_of(call.getOperandTypes(), [](Type type) {
    return !cast<ShapedType>(type).hasStaticShape();
  });
}

/// Returns the results of a branch that runs `call` and what follows it if the
/// library accepts it, and else a copy of `op`.
static SmallVector<Value> fallBackOn(Operation *op, library::CallOp call,
                                     ValueRange results) {
  ImplicitLocOpBuilder b(op->getLoc(), call);
  SmallVector<Value> extents;
  for (Value operand : call.getOperands())
    llvm::append_range(extents, values(b, extentsOf(b, operand)));
  Value accepts = library::AcceptsOp::create(
      b, b.getI1Type(), library::fieldsOf(call.describe()), extents);
  auto branch = scf::IfOp::create(b, op->getResultTypes(), accepts,
                                  /*withElseRegion=*/true);
  Block *then = branch.thenBlock(), *rest = call->getBlock();
  then->getOperations().splice(then->end(), rest->getOperations(),
                               call->getIterator(), rest->end());
  b.setInsertionPointToEnd(then);
  scf::YieldOp::create(b, results);
  b.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(b, b.clone(*op)->getResults());
  return branch.getResults();
}

namespace {
template <typename Base>
struct SelectionPass : Base {
  using Base::Base;
  using CallEmitter = SmallVector<Expr> (*)(ImplicitLocOpBuilder &,
                                            Operation *);

  void select(Operation *op, StringRef library, CallEmitter emitCall) {
    if (this->cudnn == CudnnMode::Never)
      return remark(op, "is generated: cudnn=never");
    Block aside;
    ImplicitLocOpBuilder b(op->getLoc(), op->getContext());
    b.setInsertionPointToEnd(&aside);
    SmallVector<Value> results;
    for (auto [old, result] :
         llvm::zip_equal(op->getResults(), emitCall(b, op)))
      results.push_back(castTo(result, old.getType()));
    library::CallOp call = *aside.getOps<library::CallOp>().begin();
    call.setTf32(allowsTf32(this->tf32, call));
    call.setTune(this->tune);
    if (!shouldMake(op, call, library))
      return;

    if (this->portable || mayBeRefusedLater(call))
      results = fallBackOn(op, call, results);
    op->replaceAllUsesWith(results);
    op->getBlock()->getOperations().splice(op->getIterator(),
                                           aside.getOperations());
    op->erase();
  }

  bool shouldMake(Operation *op, library::CallOp call, StringRef library) {
    auto [verdict, reason] = askAbout(call, this->chip);
    if (verdict == LibraryAdvice::Failed && faults.insert(reason).second)
      emitWarning(op->getLoc())
          << op->getName() << " is generated, which may be slower: " << reason;
    bool isAuto = this->cudnn == CudnnMode::Auto;
    if (verdict == LibraryAdvice::Slow && isAuto)
      reason = "that is faster than " + library.str() + ": " + reason;
    bool isMade = verdict == LibraryAdvice::Accepted ||
                  (verdict == LibraryAdvice::Slow && !isAuto);
    remark(op, (isMade ? "goes to " + library.str() : "is generated") + ": " +
                   reason);
    return isMade;
  }

  static void remark(Operation *op, const Twine &text) {
    emitDecision(Decision::Library, op->getLoc(),
                 (op->getName().getStringRef() + " " + text).str());
  }

  /// Each is warned of once.
  llvm::StringSet<> faults;
};

struct SelectLibraryContractions
    : SelectionPass<nn::impl::SelectLibraryContractionsPassBase<
          SelectLibraryContractions>> {
  using SelectionPass::SelectionPass;

  void runOnOperation() override {
    getOperation()->walk([&](Operation *op) {
      auto structured = dyn_cast<linalg::LinalgOp>(op);
      if (structured && isLikeMatmul(structured))
        return select(op, "cuBLAS", callLinalgMatmul);
      if (structured && isLikeConvolution(structured))
        return select(op, "cuDNN", callLinalgConvolution);
      if (!isa<ConvOpInterface, MatmulOp>(op))
        return;
      if (hasBias(op))
        return remark(op, "is generated: its bias is not yet split off");
      select(op, isa<MatmulOp>(op) ? "cuBLAS" : "cuDNN", callContraction);
    });
  }

  static bool hasBias(Operation *op) {
    return op->getNumOperands() > 2 &&
           isa<TensorType>(op->getOperand(2).getType());
  }
};

struct SelectLibrarySamplers
    : SelectionPass<
          nn::impl::SelectLibrarySamplersPassBase<SelectLibrarySamplers>> {
  using SelectionPass::SelectionPass;

  void runOnOperation() override {
    getOperation()->walk([&](Operation *op) {
      if (!isa<SpatialTransformerGridOp, SpatialTransformerGridAdjointOp,
               SpatialTransformerSamplerOp, SpatialTransformerSamplerAdjointOp>(
              op))
        return;
      if (cudnn == CudnnMode::Auto)
        return remark(op, "is generated: only cudnn=always sends it to cuDNN");
      select(op, "cuDNN", callSpatialTransformer);
    });
  }
};
} // namespace
