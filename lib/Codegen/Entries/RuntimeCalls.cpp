//===- RuntimeCalls.cpp - Apply the calling convention --------------------===//

#include "nn/Codegen/Entries/RuntimeCalls.h"

#include "nn/Codegen/Memory/ForwardBuffers.h"

#include "nn/Runtime/Abi.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::nn;

RuntimeCalls::RuntimeCalls(ModuleOp module)
    : symbols(module), types(module.getContext()),
      b(module.getLoc(), module.getContext()),
      pointer(b.getType<LLVM::LLVMPointerType>()), i32(b.getI32Type()),
      i64(b.getI64Type()) {}

Value RuntimeCalls::convert(Value value, Type type) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(b, type, value).getResult(0);
}

Value RuntimeCalls::toLLVM(Value value) {
  return convert(value, types.convertType(value.getType()));
}

Value RuntimeCalls::integer(int64_t value) {
  return LLVM::ConstantOp::create(b, i64, value);
}

Value RuntimeCalls::string(StringRef text) {
  LLVM::GlobalOp &global = strings[text];
  if (!global) {
    OpBuilder detached(b.getContext());
    global = LLVM::GlobalOp::create(
        detached, b.getLoc(),
        LLVM::LLVMArrayType::get(b.getI8Type(), text.size() + 1),
        /*isConstant=*/true, LLVM::Linkage::Private,
        "text_" + std::to_string(strings.size()),
        b.getStringAttr(text.str() + '\0'));
    symbols.insert(global);
  }
  return LLVM::AddressOfOp::create(b, global);
}

Value RuntimeCalls::location() {
  auto place = b.getLoc()->findInstanceOf<FileLineColLoc>();
  if (!place)
    return string("<unknown>");
  return string(llvm::formatv("{0}:{1}:{2}", place.getFilename().getValue(),
                              place.getLine(), place.getColumn())
                    .str());
}

Value RuntimeCalls::offsetBy(Value address, size_t bytes) {
  return LLVM::GEPOp::create(
      b, pointer, b.getI8Type(), address,
      ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(bytes)});
}

Value RuntimeCalls::stackSlot(Type type) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(&entry.front());
  return LLVM::AllocaOp::create(b, pointer, type, integer(1));
}

Value RuntimeCalls::call(StringRef name, Type result, ValueRange operands) {
  SmallVector<Value> all = {context};
  llvm::append_range(all, operands);
  auto callee = symbols.lookup<LLVM::LLVMFuncOp>(name);
  if (!callee) {
    OpBuilder detached(b.getContext());
    callee = LLVM::LLVMFuncOp::create(
        detached, b.getLoc(), name,
        LLVM::LLVMFunctionType::get(
            result ? result : b.getType<LLVM::LLVMVoidType>(),
            llvm::to_vector(ValueRange(all).getTypes())));
    // A function of the program may have this name, which lowering changes.
    if (Operation *namesake = symbols.lookup(name))
      symbols.remove(namesake);
    symbols.insert(callee);
  }
  return LLVM::CallOp::create(b, callee, all).getResult();
}

Value RuntimeCalls::dataOf(Value buffer) {
  return MemRefDescriptor(toLLVM(buffer)).alignedPtr(b, b.getLoc());
}

Value RuntimeCalls::makeBuffer(MemRefType type, Value data,
                               ValueRange extents) {
  Location loc = b.getLoc();
  auto descriptor = MemRefDescriptor::poison(b, loc, types.convertType(type));
  descriptor.setAllocatedPtr(b, loc, data);
  descriptor.setAlignedPtr(b, loc, data);
  descriptor.setConstantOffset(b, loc, 0);
  Value stride = extents.empty() ? Value() : integer(1);
  for (size_t axis : llvm::reverse(llvm::seq(extents.size()))) {
    descriptor.setSize(b, loc, axis, extents[axis]);
    descriptor.setStride(b, loc, axis, stride);
    stride = LLVM::MulOp::create(b, stride, extents[axis]);
  }
  return convert(descriptor, type);
}

SmallVector<Value> RuntimeCalls::extentsOf(Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  SmallVector<Value> dynamic;
  for (int64_t axis = 0; axis < type.getRank(); ++axis)
    if (type.isDynamicDim(axis))
      dynamic.push_back(
          MemRefDescriptor(toLLVM(buffer)).size(b, b.getLoc(), axis));
  return allExtents(type, dynamic);
}

SmallVector<Value> RuntimeCalls::allExtents(MemRefType type,
                                            ValueRange dynamic) {
  auto next = dynamic.begin();
  return llvm::map_to_vector(type.getShape(), [&](int64_t extent) {
    return ShapedType::isDynamic(extent) ? toLLVM(*next++) : integer(extent);
  });
}

Value RuntimeCalls::bytesOf(MemRefType type, ValueRange extents) {
  Value bytes = integer(kernel::storedBytes(type.getElementType()));
  Type pair =
      LLVM::LLVMStructType::getLiteral(b.getContext(), {i64, b.getI1Type()});
  for (Value extent : extents) {
    Value product = LLVM::UMulWithOverflowOp::create(b, pair, bytes, extent);
    bytes = LLVM::SelectOp::create(
        b, LLVM::ExtractValueOp::create(b, product, 1), integer(-1),
        LLVM::ExtractValueOp::create(b, product, 0));
  }
  return bytes;
}

/// The address `offset` bytes into `tensors[position]`.
Value RuntimeCalls::field(Value tensors, uint64_t position, size_t offset) {
  return offsetBy(tensors, position * sizeof(NnTensor) + offset);
}

static size_t extentOffset(size_t axis) {
  return offsetof(NnTensor, extents) + axis * sizeof(int64_t);
}

Block *RuntimeCalls::getFailureExit() {
  if (!failureExit) {
    OpBuilder::InsertionGuard guard(b);
    failureExit = b.createBlock(&entry.getBody(), entry.getBody().end());
    if (isTask())
      LLVM::ReturnOp::create(b, ValueRange());
    else
      LLVM::ReturnOp::create(b, call("nnRtStatus", i32, {}));
  }
  return failureExit;
}

void RuntimeCalls::continueOnlyIf(Value condition, Block *otherwise) {
  Block *before = b.getInsertionBlock();
  Block *after = before->splitBlock(b.getInsertionPoint());
  b.setInsertionPointToEnd(before);
  LLVM::CondBrOp::create(b, condition, after,
                         otherwise ? otherwise : getFailureExit());
  b.setInsertionPointToStart(after);
}

void RuntimeCalls::continueOnlyIfOk(Value status) {
  continueOnlyIf(LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::eq, status,
                                      LLVM::ConstantOp::create(b, i32, NN_OK)));
}

Value RuntimeCalls::checked(Value memory) {
  continueOnlyIf(LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, memory,
                                      LLVM::ZeroOp::create(b, pointer)));
  return memory;
}

Value RuntimeCalls::loadTensor(Value tensors, uint64_t position,
                               MemRefType type) {
  SmallVector<Value> dynamic;
  for (int64_t axis = 0; axis < type.getRank(); ++axis)
    if (type.isDynamicDim(axis))
      dynamic.push_back(LLVM::LoadOp::create(
          b, i64, field(tensors, position, extentOffset(axis))));
  Value data = LLVM::LoadOp::create(
      b, pointer, field(tensors, position, offsetof(NnTensor, data)));
  return makeBuffer(type, data, allExtents(type, dynamic));
}

void RuntimeCalls::storeTensors(Value tensors, ValueRange buffers) {
  for (auto [position, buffer] : llvm::enumerate(buffers)) {
    LLVM::StoreOp::create(b, dataOf(buffer),
                          field(tensors, position, offsetof(NnTensor, data)));
    for (auto [axis, extent] : llvm::enumerate(extentsOf(buffer)))
      LLVM::StoreOp::create(b, extent,
                            field(tensors, position, extentOffset(axis)));
  }
}

Value RuntimeCalls::lower(kernel::ArgumentOp op) {
  return loadTensor(arguments, op.getPosition(), op.getType());
}

Value RuntimeCalls::lower(kernel::ResultOp op) {
  MemRefType type = op.getType();
  SmallVector<Value> extents = allExtents(type, op.getSizes());
  for (auto [axis, extent] : llvm::enumerate(extents))
    LLVM::StoreOp::create(b, extent,
                          field(results, op.getPosition(), extentOffset(axis)));
  Value data;
  if (type.hasStaticShape() && !op->hasAttr(kPlacedLate))
    data = LLVM::LoadOp::create(
        b, pointer, field(results, op.getPosition(), offsetof(NnTensor, data)));
  else
    data = checked(
        call("nnRtPlaceResult", pointer,
             {field(results, op.getPosition(), 0), bytesOf(type, extents)}));
  return makeBuffer(type, data, extents);
}

Value RuntimeCalls::lower(kernel::ArenaOp op) {
  Value bytes = integer(op.getType().getNumElements());
  return makeBuffer(op.getType(),
                    checked(call("nnRtBeginCall", pointer, bytes)), bytes);
}

Value RuntimeCalls::lower(kernel::StorageOp op) {
  if (op->use_empty())
    return {};
  return makeBuffer(op.getType(), dataOf(op.getSource()), {});
}

Value RuntimeCalls::lower(memref::AllocOp op) {
  SmallVector<Value> extents = allExtents(op.getType(), op.getDynamicSizes());
  Value data =
      checked(call("nnRtAllocate", pointer, bytesOf(op.getType(), extents)));
  return makeBuffer(op.getType(), data, extents);
}

Value RuntimeCalls::lower(memref::DeallocOp op) {
  return call("nnRtRelease", {}, dataOf(op.getMemref()));
}

Value RuntimeCalls::lower(AssertOp op) {
  Block *failure = &entry.getBody().emplaceBlock();
  continueOnlyIf(op.getCondition(), failure);
  b.setInsertionPointToStart(failure);
  b.setInsertionPoint(LLVM::BrOp::create(b, getFailureExit()));
  Type type = LLVM::LLVMArrayType::get(i64, op.getValues().size());
  Value values = stackSlot(type);
  for (auto [position, value] : llvm::enumerate(op.getValues()))
    LLVM::StoreOp::create(b, toLLVM(value),
                          offsetBy(values, position * sizeof(int64_t)));
  return call("nnRtFail", {}, {location(), string(op.getMessage()), values});
}

Value RuntimeCalls::lower(PrintOp op) {
  if (!op.getText().empty())
    call("nnRtPrintText", {}, string(op.getText()));
  if (Value value = op.getValue())
    call(value.getType().isF64()     ? "nnRtPrintFloat"
         : value.getType().isIndex() ? "nnRtPrintUnsigned"
                                     : "nnRtPrintSigned",
         {}, toLLVM(value));
  return {};
}

static std::string getSubroutineName(StringRef function) {
  return ("nn_subroutine_" + function).str();
}

Value RuntimeCalls::lower(func::CallOp op) {
  auto makeTensors = [&](size_t count) {
    return stackSlot(LLVM::LLVMArrayType::get(i64, count * sizeof(NnTensor) /
                                                       sizeof(int64_t)));
  };
  Value inputs = makeTensors(op.getNumOperands());
  Value outputs = makeTensors(op.getNumResults());
  storeTensors(inputs, op.getOperands());
  continueOnlyIfOk(LLVM::CallOp::create(b, i32,
                                        getSubroutineName(op.getCallee()),
                                        ValueRange{context, inputs, outputs})
                       .getResult());
  for (OpResult result : op.getResults())
    result.replaceAllUsesWith(loadTensor(outputs, result.getResultNumber(),
                                         cast<MemRefType>(result.getType())));
  return {};
}

Value RuntimeCalls::lower(func::ReturnOp op) {
  storeTensors(results, op.getOperands());
  if (isTask())
    LLVM::ReturnOp::create(b, ValueRange());
  else
    LLVM::ReturnOp::create(b, LLVM::ConstantOp::create(b, i32, NN_OK));
  return {};
}

LLVM::LLVMFuncOp RuntimeCalls::replaceFunction(func::FuncOp function,
                                               const Twine &name, Type result,
                                               ArrayRef<Type> arguments) {
  b.setLoc(function.getLoc());
  b.setInsertionPoint(function);
  auto replacement = LLVM::LLVMFuncOp::create(
      b, name.str(), LLVM::LLVMFunctionType::get(result, arguments),
      function.isPublic() ? LLVM::Linkage::External : LLVM::Linkage::Internal);
  replacement.getBody().takeBody(function.getBody());
  symbols.erase(function);
  for (Type type : arguments)
    replacement.front().addArgument(type, b.getLoc());
  b.setInsertionPointToStart(&replacement.front());
  return replacement;
}

LLVM::LLVMFuncOp RuntimeCalls::lowerEntry(func::FuncOp function,
                                          const Twine &name) {
  LLVM::LLVMFuncOp lowered =
      replaceFunction(function, name, i32, {pointer, pointer, pointer});
  arguments = lowered.getArgument(1);
  results = lowered.getArgument(2);
  lowerBody(lowered, lowered.getArgument(0));
  return lowered;
}

bool RuntimeCalls::isTask() {
  return isa<LLVM::LLVMVoidType>(entry.getFunctionType().getReturnType());
}

void RuntimeCalls::lowerBody(LLVM::LLVMFuncOp function, Value ownContext) {
  entry = function;
  context = ownContext;
  failureExit = nullptr;
  SmallVector<Operation *> ops;
  entry.getBody().walk([&](Operation *op) {
    // Other calls are to the hooks of tools, and are lowered like any code.
    if (auto call = dyn_cast<func::CallOp>(op); !call || call.getNoInline())
      ops.push_back(op);
  });
  // Backwards, so that splitting a block moves each op only once.
  for (Operation *op : llvm::reverse(ops)) {
    b.setLoc(op->getLoc());
    b.setInsertionPoint(op);
    std::optional<Value> replacement =
        TypeSwitch<Operation *, std::optional<Value>>(op)
            .Case<kernel::ArgumentOp, kernel::ResultOp, kernel::ArenaOp,
                  kernel::StorageOp, memref::AllocOp, memref::DeallocOp,
                  AssertOp, PrintOp, func::CallOp, func::ReturnOp>(
                [&](auto known) { return lower(known); })
            .Default([&](Operation *other) { return lowerForTarget(other); });
    if (!replacement)
      continue;
    if (*replacement)
      op->getResult(0).replaceAllUsesWith(*replacement);
    op->erase();
  }
}

void RuntimeCalls::lowerSubroutine(func::FuncOp function) {
  bindArguments(function);
  lowerEntry(function, getSubroutineName(function.getName()))
      .setLinkage(LLVM::Linkage::Internal);
}
