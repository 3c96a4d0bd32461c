//===- LibraryOps.cpp - Calls to cuDNN and cuBLAS -------------------------===//

#include "nn/Dialect/CudaLibrary/LibraryOps.h"

#include "nn/Dialect/Kernel/WholeOperands.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <array>
#include <bit>

using namespace mlir;
using namespace mlir::nn::library;

#include "nn/Dialect/CudaLibrary/LibraryOpsDialect.cpp.inc"
#include "nn/Dialect/CudaLibrary/LibraryOpsEnums.cpp.inc"

#define GET_OP_CLASSES
#include "nn/Dialect/CudaLibrary/LibraryOps.cpp.inc"

static_assert(getMaxEnumValForRoutine() == NN_SAMPLER_ADJOINT);

void LibraryDialect::initialize() { addOperations<AcceptsOp, CallOp>(); }

static constexpr size_t kFieldCount = sizeof(NnLibraryCall) / sizeof(int64_t);

SmallVector<int64_t> nn::library::fieldsOf(const NnLibraryCall &call) {
  return llvm::to_vector(std::bit_cast<std::array<int64_t, kFieldCount>>(call));
}

NnLibraryCall nn::library::callWithFields(ArrayRef<int64_t> fields) {
  std::array<int64_t, kFieldCount> all = {};
  llvm::copy(fields.take_front(kFieldCount), all.begin());
  return std::bit_cast<NnLibraryCall>(all);
}

LogicalResult AcceptsOp::verify() {
  NnLibraryCall call = callWithFields(getCall());
  if (getCall().size() != kFieldCount ||
      llvm::any_of(call.ranks,
                   [](uint64_t rank) { return rank > NN_MAX_RANK; }) ||
      llvm::sum_of(call.ranks) != std::ssize(getExtents()))
    return emitOpError() << "needs a call, and each extent of its operands";
  return success();
}

static SmallVector<int64_t> ranksOf(ValueRange operands) {
  return llvm::map_to_vector(operands.getTypes(), [](Type type) {
    return cast<ShapedType>(type).getRank();
  });
}

/// The ranks of the inputs, and of the outputs.
static std::pair<SmallVector<int64_t>, SmallVector<int64_t>>
expectedRanks(CallOp op) {
  switch (op.getRoutine()) {
  case Routine::Matmul: {
    int64_t rank = std::max<int64_t>(ranksOf(op->getOperands()).front(), 2);
    if (op.getInputs().size() > 2 || op.getRelu())
      return {{rank, rank, 1}, {rank}};
    return {{rank, rank}, {rank}};
  }
  case Routine::Conv:
  case Routine::ConvInputGrad:
  case Routine::ConvFilterGrad: {
    int64_t rank = std::max<int64_t>(op.getStrides().size(), 1) + 2;
    return {{rank, rank}, {rank}};
  }
  case Routine::Grid:
    return {{3}, {4}};
  case Routine::GridAdjoint:
    return {{4}, {3}};
  case Routine::Sampler:
    return {{4, 4}, {4}};
  case Routine::SamplerAdjoint:
    return {{4, 4, 4}, {4, 4}};
  }
  llvm_unreachable("unknown routine");
}

LogicalResult CallOp::verify() {
  size_t axes = getStrides().size();
  if (axes > 3 || getPadding().size() != 2 * axes ||
      getDilations().size() != axes)
    return emitOpError() << "needs a stride, a dilation and two paddings for "
                            "each of at most three axes";
  auto [inputs, outputs] = expectedRanks(*this);
  if (ranksOf(getInputs()) != inputs || ranksOf(getOutputs()) != outputs)
    return emitOpError() << "needs inputs of ranks [" << inputs
                         << "] and outputs of ranks [" << outputs << "]";
  Type element = getElementTypeOrSelf(getInputs().front());
  auto differs = [&](Value x) { return getElementTypeOrSelf(x) != element; };
  bool isWidened = getRoutine() == Routine::Matmul && getInputs().size() == 2 &&
                   element.getIntOrFloatBitWidth() == 16 &&
                   getElementTypeOrSelf(getOutputs().front()).isF32();
  if (llvm::any_of(getInputs(), differs) ||
      (llvm::any_of(getOutputs(), differs) && !isWidened))
    return emitOpError() << "needs elements of one type";
  return success();
}

void CallOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  getWholeOperandEffects(*this, effects);
}

static NnFloatType floatTypeOf(Value operand) {
  Type element = getElementTypeOrSelf(operand);
  return element.isF16()    ? NN_F16
         : element.isBF16() ? NN_BF16
         : element.isF32()  ? NN_F32
                            : NN_F64;
}

NnLibraryCall CallOp::describe() {
  NnLibraryCall call = {};
  call.routine = llvm::to_underlying(getRoutine());
  call.floatType = floatTypeOf(getInputs().front());
  call.resultType = floatTypeOf(getOutputs().front());
  call.tf32 = getTf32();
  call.tune = getTune();
  call.relu = getRelu();
  call.inputCount = getInputs().size();
  call.outputCount = getOutputs().size();
  llvm::copy(ranksOf(getOperands()), call.ranks);
  call.transposeLhs = getTransposeLhs();
  call.transposeRhs = getTransposeRhs();
  call.channelsLast = getChannelsLast();
  call.groups = getGroups();
  llvm::copy(getStrides(), call.strides);
  llvm::copy(getPadding(), call.padding);
  llvm::copy(getDilations(), call.dilations);
  return call;
}

void nn::library::registerBufferizableOpInterfaceExternalModels(
    DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, LibraryDialect *) {
    CallOp::attachInterface<WholeOperandBufferization<CallOp>>(*context);
  });
}
