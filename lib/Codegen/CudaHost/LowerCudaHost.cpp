//===- LowerCudaHost.cpp - Apply the calling convention of CUDA programs --===//
//
// The other side of nn/Runtime/Cuda/Abi.h.
//
//===----------------------------------------------------------------------===//

#include "nn/Codegen/CudaHost/Passes.h"
#include "nn/Codegen/Entries/RuntimeCalls.h"
#include "nn/Dialect/CudaLibrary/LibraryOps.h"
#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Runtime/Abi.h"
#include "nn/Runtime/Cuda/Abi.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cstddef>
#include <string>

namespace mlir::nn {
#define GEN_PASS_DEF_LOWERCUDAHOSTPASS
#include "nn/Codegen/CudaHost/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

namespace {
class CudaCalls : public RuntimeCalls {
public:
  explicit CudaCalls(ModuleOp module);

  void lowerFunction(func::FuncOp function);

protected:
  std::optional<Value> lowerForTarget(Operation *op) override {
    return TypeSwitch<Operation *, std::optional<Value>>(op)
        .Case<gpu::LaunchFuncOp, memref::CopyOp, memref::GetGlobalOp,
              memref::LoadOp, memref::StoreOp, kernel::DeferCheckOp,
              kernel::AwaitChecksOp, library::AcceptsOp, library::CallOp>(
            [&](auto known) { return lowerOp(known); })
        .Default(std::nullopt);
  }

private:
  void callOrLeave(StringRef name, ValueRange operands);
  Value addressOf(TypedValue<MemRefType> buffer, ValueRange indices);
  void storeScalar(Value scalar, Value address);
  Value scratch();
  Value describe(ArrayRef<int64_t> fields);
  StringRef getUses(gpu::LaunchFuncOp op);

  Value lowerOp(gpu::LaunchFuncOp op);
  Value lowerOp(memref::CopyOp op);
  Value lowerOp(memref::GetGlobalOp op);
  Value lowerOp(memref::LoadOp op);
  Value lowerOp(memref::StoreOp op);
  Value lowerOp(kernel::DeferCheckOp op);
  Value lowerOp(kernel::AwaitChecksOp op);
  Value lowerOp(library::AcceptsOp op);
  Value lowerOp(library::CallOp op);

  LLVM::GlobalOp image;
  SymbolTableCollection kernels;
  DenseMap<Attribute, std::string> usesOfKernel;
  /// Words on the stack that pass scalars and operands to and from the runtime.
  Value words;
  unsigned wordCount = 0;
};
} // namespace

CudaCalls::CudaCalls(ModuleOp module) : RuntimeCalls(module) {
  image = LLVM::GlobalOp::create(b, b.getI8Type(), /*isConstant=*/true,
                                 LLVM::Linkage::External, NN_CUDA_IMAGE_SYMBOL,
                                 Attribute());
  symbols.insert(image);
}

/// For a function that returns a status.
void CudaCalls::callOrLeave(StringRef name, ValueRange operands) {
  continueOnlyIfOk(call(name, i32, operands));
}

Value CudaCalls::addressOf(TypedValue<MemRefType> buffer, ValueRange indices) {
  return LLVM::getStridedElementPtr(
      b, b.getLoc(), types, buffer.getType(), toLLVM(buffer),
      llvm::map_to_vector(indices, [&](Value index) { return toLLVM(index); }));
}

void CudaCalls::storeScalar(Value scalar, Value address) {
  Value stored = toLLVM(scalar);
  if (stored.getType().isInteger(1))
    stored = LLVM::ZExtOp::create(b, b.getI8Type(), stored);
  LLVM::StoreOp::create(b, stored, address);
}

Value CudaCalls::scratch() {
  if (!words)
    words = stackSlot(LLVM::LLVMArrayType::get(i64, wordCount));
  return words;
}

/// How the kernel uses each parameter, as `nnRtCudaLaunch` spells it.
StringRef CudaCalls::getUses(gpu::LaunchFuncOp op) {
  auto [entry, isNew] = usesOfKernel.try_emplace(op.getKernel());
  if (!isNew)
    return entry->second;
  auto kernel =
      kernels.lookupSymbolIn<gpu::GPUFuncOp>(symbols.getOp(), op.getKernel());
  for (Value parameter :
       kernel.getArguments().take_front(op.getNumKernelOperands())) {
    auto onlyReads = [&](Operation *user) {
      return hasSingleEffect<MemoryEffects::Read>(user, parameter);
    };
    entry->second += !isa<MemRefType>(parameter.getType())           ? 's'
                     : llvm::all_of(parameter.getUsers(), onlyReads) ? 'r'
                                                                     : 'w';
  }
  return entry->second;
}

Value CudaCalls::lowerOp(gpu::LaunchFuncOp op) {
  SmallVector<Value> parameters, sizes;
  for (Value value : op.getKernelOperands()) {
    parameters.push_back(isa<MemRefType>(value.getType()) ? dataOf(value)
                                                          : value);
    if (auto storage = value.getDefiningOp<kernel::StorageOp>())
      value = storage.getSource();
    if (auto type = dyn_cast<MemRefType>(value.getType()))
      sizes.push_back(bytesOf(type, extentsOf(value)));
  }
  for (auto [position, word] :
       llvm::enumerate(llvm::concat<Value>(parameters, sizes)))
    storeScalar(word, offsetBy(scratch(), position * sizeof(uint64_t)));
  return call("nnRtCudaLaunch", {},
              {LLVM::AddressOfOp::create(b, image), string(op.getKernelName()),
               toLLVM(op.getGridSizeX()), toLLVM(op.getBlockSizeX()), scratch(),
               string(getUses(op))});
}

Value CudaCalls::lowerOp(memref::CopyOp op) {
  Value bytes = bytesOf(cast<MemRefType>(op.getSource().getType()),
                        extentsOf(op.getSource()));
  return call("nnRtCudaCopy", {},
              {dataOf(op.getTarget()), dataOf(op.getSource()), bytes});
}

Value CudaCalls::lowerOp(memref::GetGlobalOp op) {
  Value onHost = b.clone(*op)->getResult(0);
  SmallVector<Value> extents = extentsOf(onHost);
  Value data = checked(call("nnRtCudaGetConstant", pointer,
                            {dataOf(onHost), bytesOf(op.getType(), extents)}));
  return makeBuffer(op.getType(), data, extents);
}

Value CudaCalls::lowerOp(memref::LoadOp op) {
  Type type = op.getType();
  callOrLeave("nnRtCudaLoad",
              {scratch(), addressOf(op.getMemref(), op.getIndices()),
               integer(kernel::storedBytes(type))});
  return convert(LLVM::LoadOp::create(b, types.convertType(type), scratch()),
                 type);
}

Value CudaCalls::lowerOp(memref::StoreOp op) {
  storeScalar(op.getValue(), scratch());
  return call("nnRtCudaStore", {},
              {addressOf(op.getMemref(), op.getIndices()), scratch(),
               integer(kernel::storedBytes(op.getValue().getType()))});
}

Value CudaCalls::lowerOp(kernel::DeferCheckOp op) {
  return call("nnRtCudaDeferCheck", {},
              {location(), string(op.getMessage()), dataOf(op.getRecord()),
               extentsOf(op.getRecord()).front()});
}

Value CudaCalls::lowerOp(kernel::AwaitChecksOp) {
  callOrLeave("nnRtCudaAwaitChecks", {});
  return {};
}

/// Returns the address of an `NnLibraryCall`.
Value CudaCalls::describe(ArrayRef<int64_t> fields) {
  OpBuilder detached(b.getContext());
  auto description = LLVM::GlobalOp::create(
      detached, b.getLoc(), LLVM::LLVMArrayType::get(i64, fields.size()),
      /*isConstant=*/true, LLVM::Linkage::Private, "library_call",
      b.getI64TensorAttr(fields));
  symbols.insert(description);
  return LLVM::AddressOfOp::create(b, description);
}

Value CudaCalls::lowerOp(library::AcceptsOp op) {
  auto extent = op.getExtents().begin();
  NnLibraryCall asked = library::callWithFields(op.getCall());
  for (auto [operand, rank] : llvm::enumerate(asked.ranks))
    for (int64_t axis : llvm::seq(rank))
      storeScalar(*extent++,
                  offsetBy(scratch(), operand * sizeof(NnTensor) +
                                          offsetof(NnTensor, extents) +
                                          axis * sizeof(int64_t)));
  Value accepts =
      call("nnRtCudaAcceptsCall", i64, {describe(op.getCall()), scratch()});
  return LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, accepts, integer(0));
}

Value CudaCalls::lowerOp(library::CallOp op) {
  storeTensors(scratch(), op.getOperands());
  return call(
      "nnRtCudaCallLibrary", {},
      {location(), describe(library::fieldsOf(op.describe())), scratch()});
}

/// One half of the signature that `nnRtCudaCall` takes.
template <typename OpT>
static std::string formatTensors(func::FuncOp function) {
  SmallVector<ArrayRef<int64_t>> shapes;
  function.walk([&](OpT op) {
    shapes.resize(std::max<size_t>(shapes.size(), op.getPosition() + 1));
    shapes[op.getPosition()] = op.getType().getShape();
  });
  std::string text;
  for (ArrayRef<int64_t> shape : shapes) {
    for (int64_t extent : shape)
      text += ShapedType::isDynamic(extent) ? 'd' : 's';
    text += ' ';
  }
  return text;
}

void CudaCalls::lowerFunction(func::FuncOp function) {
  std::string signature = formatTensors<kernel::ArgumentOp>(function) + '>' +
                          formatTensors<kernel::ResultOp>(function);
  words = {};
  wordCount = NN_MAX_LIBRARY_OPERANDS * sizeof(NnTensor) / sizeof(uint64_t);
  function.walk([&](gpu::LaunchFuncOp op) {
    wordCount = std::max(wordCount, 2 * op.getNumKernelOperands());
  });
  if (function.getNoInline())
    return lowerSubroutine(function);
  StringRef name = function.getName();
  LLVM::LLVMFuncOp body = lowerEntry(function, "nn_host_" + name);
  body.setLinkage(LLVM::Linkage::Internal);

  b.setLoc(body.getLoc());
  b.setInsertionPointAfter(body);
  entry = LLVM::LLVMFuncOp::create(b, (NN_ENTRY_PREFIX + name).str(),
                                   body.getFunctionType());
  b.setInsertionPointToStart(entry.addEntryBlock(b));
  context = entry.getArgument(0);
  LLVM::ReturnOp::create(
      b, call("nnRtCudaCall", i32,
              {LLVM::AddressOfOp::create(b, body), string(signature),
               entry.getArgument(1), entry.getArgument(2)}));
}

static WalkResult checkParameters(gpu::LaunchFuncOp op) {
  for (Type type : op.getKernelOperands().getTypes())
    if (type.isIntOrFloat() && type.getIntOrFloatBitWidth() > 64)
      return emitError(op.getLoc())
             << "a scalar of type " << type << " cannot be passed to a kernel";
  return WalkResult::advance();
}

namespace {
struct LowerCudaHost : nn::impl::LowerCudaHostPassBase<LowerCudaHost> {
  void runOnOperation() override {
    if (getOperation().walk(checkParameters).wasInterrupted())
      return signalPassFailure();
    CudaCalls calls(getOperation());
    for (func::FuncOp function :
         llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (function.isPublic())
        calls.lowerFunction(function);
  }
};
} // namespace
