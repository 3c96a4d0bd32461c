//===- RuntimeCalls.h - Apply the calling convention ------------*- C++ -*-===//
//
// The other side of nn/Runtime/Abi.h. Values cross into the llvm dialect by
// casts, which cancel once the remaining ops are converted.
//
//===----------------------------------------------------------------------===//

#ifndef NN_CODEGEN_ENTRIES_RUNTIMECALLS_H
#define NN_CODEGEN_ENTRIES_RUNTIMECALLS_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Dialect/NNOps.h"
#include "llvm/ADT/StringMap.h"

#include <cstddef>

namespace mlir::nn {

/// Lowers what the entry functions of every target have in common: arguments,
/// results, allocations and checks. A target adds its launches.
class RuntimeCalls {
public:
  explicit RuntimeCalls(ModuleOp module);
  virtual ~RuntimeCalls() = default;

  /// Replaces `function` by an `NnEntry` called `name`.
  LLVM::LLVMFuncOp lowerEntry(func::FuncOp function, const Twine &name);

  /// A subroutine is called like an entry, except that it fills in its results
  /// with buffers from the pool, which the caller then owns.
  void lowerSubroutine(func::FuncOp function);

protected:
  /// Emits the replacement of an op that only this target has, and returns its
  /// result, which may be null. Returns nothing for any other op.
  virtual std::optional<Value> lowerForTarget(Operation *op) = 0;

  /// Moves the body to a function with other arguments, which it gets after its
  /// own. The insertion point is left at the start.
  LLVM::LLVMFuncOp replaceFunction(func::FuncOp function, const Twine &name,
                                   Type result, ArrayRef<Type> arguments);

  /// A function that returns nothing leaves its failure in the context.
  void lowerBody(LLVM::LLVMFuncOp function, Value ownContext);

  /// Calls the runtime with the context and `operands`. `result` may be null.
  Value call(StringRef name, Type result, ValueRange operands);
  /// Splits the block here. By default, the other way returns the status.
  void continueOnlyIf(Value condition, Block *otherwise = nullptr);
  void continueOnlyIfOk(Value status);
  /// Leaves the function if `memory` is null.
  Value checked(Value memory);

  Value convert(Value value, Type type);
  Value toLLVM(Value value);
  Value integer(int64_t value);
  Value string(StringRef text);
  /// The text that a message about the current op starts with.
  Value location();
  /// In the entry block, so that a loop does not grow the stack.
  Value stackSlot(Type type);
  Value offsetBy(Value address, size_t bytes);

  /// Every buffer is dense and starts at its pointer.
  Value dataOf(Value buffer);
  Value makeBuffer(MemRefType type, Value data, ValueRange extents);
  SmallVector<Value> extentsOf(Value buffer);
  /// Describes `buffers` in an array of `NnTensor`.
  void storeTensors(Value tensors, ValueRange buffers);
  /// Negative on overflow.
  Value bytesOf(MemRefType type, ValueRange extents);

  SymbolTable symbols;
  LLVMTypeConverter types;
  ImplicitLocOpBuilder b;
  Type pointer, i32, i64;
  /// The function that is being lowered, and its `NnContext`.
  LLVM::LLVMFuncOp entry;
  Value context;

private:
  bool isTask();
  Block *getFailureExit();
  SmallVector<Value> allExtents(MemRefType type, ValueRange dynamic);
  Value field(Value tensors, uint64_t position, size_t offset);
  Value loadTensor(Value tensors, uint64_t position, MemRefType type);

  Value lower(kernel::ArgumentOp op);
  Value lower(kernel::ResultOp op);
  Value lower(kernel::ArenaOp op);
  Value lower(kernel::StorageOp op);
  Value lower(memref::AllocOp op);
  Value lower(memref::DeallocOp op);
  Value lower(AssertOp op);
  Value lower(PrintOp op);
  Value lower(func::CallOp op);
  Value lower(func::ReturnOp op);

  llvm::StringMap<LLVM::GlobalOp> strings;
  Value arguments, results;
  Block *failureExit = nullptr;
};

} // namespace mlir::nn

#endif // NN_CODEGEN_ENTRIES_RUNTIMECALLS_H
