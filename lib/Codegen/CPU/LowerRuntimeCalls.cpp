//===- LowerRuntimeCalls.cpp - Apply the CPU's calling convention ---------===//

#include "nn/Codegen/CPU/Passes.h"
#include "nn/Codegen/Entries/RuntimeCalls.h"
#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Runtime/Abi.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <cstddef>

namespace mlir::nn {
#define GEN_PASS_DEF_LOWERRUNTIMECALLSPASS
#include "nn/Codegen/CPU/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

namespace {
class CpuCalls : public RuntimeCalls {
public:
  explicit CpuCalls(ModuleOp module) : RuntimeCalls(module) {
    for (func::FuncOp task : module.getOps<func::FuncOp>())
      if (task->hasAttr(kernel::kLaunchesKernels))
        launchers.insert(task.getName());
  }

  /// For an entry or a subroutine.
  void lowerFunction(func::FuncOp function);
  void lowerTask(func::FuncOp task);

protected:
  std::optional<Value> lowerForTarget(Operation *op) override {
    if (auto loop = dyn_cast<kernel::ParallelForOp>(op))
      return lowerLoop(loop);
    if (isa<memref::ViewOp>(op) && op->use_empty())
      return Value();
    return std::nullopt;
  }

private:
  Type capturesType(TypeRange captures, bool hasContext);
  Value capture(Value captures, Type type, size_t position);
  Value addressOf(Value buffer);
  Value lowerLoop(kernel::ParallelForOp op);
  void checkInterruptionBefore(Operation *branch, Value alarm);

  DenseSet<StringRef> launchers;
  /// Launches share them, so that a long function has no larger a frame.
  DenseMap<Type, Value> captureSlots;
};

struct LowerRuntimeCalls
    : nn::impl::LowerRuntimeCallsPassBase<LowerRuntimeCalls> {
  void runOnOperation() override {
    CpuCalls calls(getOperation());
    for (func::FuncOp function :
         llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      if (function.getNoInline() || function.isPublic())
        calls.lowerFunction(function);
      else if (!function.isExternal())
        calls.lowerTask(function);
    }
  }
};
} // namespace

/// A task that launches kernels finds the context after the others.
Type CpuCalls::capturesType(TypeRange captures, bool hasContext) {
  auto fields = llvm::map_to_vector(captures, [&](Type type) {
    return isa<MemRefType>(type) ? pointer : types.convertType(type);
  });
  if (hasContext)
    fields.push_back(pointer);
  return LLVM::LLVMStructType::getLiteral(b.getContext(), fields);
}

Value CpuCalls::capture(Value captures, Type type, size_t position) {
  return LLVM::GEPOp::create(
      b, pointer, type, captures,
      ArrayRef<LLVM::GEPArg>{0, static_cast<int32_t>(position)});
}

/// Goes past views, whose descriptors would be most of a long function's code.
Value CpuCalls::addressOf(Value buffer) {
  if (auto storage = buffer.getDefiningOp<kernel::StorageOp>())
    return addressOf(storage.getSource());
  if (auto view = buffer.getDefiningOp<memref::ViewOp>())
    return LLVM::GEPOp::create(b, pointer, b.getI8Type(),
                               addressOf(view.getSource()),
                               toLLVM(view.getByteShift()));
  return dataOf(buffer);
}

Value CpuCalls::lowerLoop(kernel::ParallelForOp op) {
  bool hasContext = launchers.contains(op.getTask());
  Type type = capturesType(op.getCaptures().getTypes(), hasContext);
  Value &captures = captureSlots[type];
  if (!captures)
    captures = stackSlot(type);
  for (auto [position, value] : llvm::enumerate(op.getCaptures()))
    LLVM::StoreOp::create(
        b, isa<MemRefType>(value.getType()) ? addressOf(value) : toLLVM(value),
        capture(captures, type, position));
  if (hasContext)
    LLVM::StoreOp::create(b, context,
                          capture(captures, type, op.getCaptures().size()));
  Value task = LLVM::AddressOfOp::create(b, pointer, op.getTask());
  continueOnlyIfOk(
      call("nnRtParallelFor", i32, {task, captures, toLLVM(op.getCount())}));
  return {};
}

/// Every cycle has a branch to a block that is no later in the function.
static SmallVector<Operation *> findBackwardBranches(Region &body) {
  SmallVector<Operation *> branches;
  DenseSet<Block *> seen;
  for (Block &block : body) {
    seen.insert(&block);
    if (llvm::any_of(block.getSuccessors(),
                     [&](Block *next) { return seen.contains(next); }))
      branches.push_back(block.getTerminator());
  }
  return branches;
}

void CpuCalls::lowerFunction(func::FuncOp function) {
  captureSlots.clear();
  SmallVector<Operation *> branches = findBackwardBranches(function.getBody());
  if (function.getNoInline())
    lowerSubroutine(function);
  else
    lowerEntry(function, NN_ENTRY_PREFIX + function.getName());
  if (branches.empty())
    return;
  b.setInsertionPointToStart(&entry.front());
  Value alarm = call("nnRtGetAlarm", pointer, {});
  for (Operation *branch : branches)
    checkInterruptionBefore(branch, alarm);
}

/// Costs a trip one load, and one branch that is never taken.
void CpuCalls::checkInterruptionBefore(Operation *branch, Value alarm) {
  Block *before = branch->getBlock();
  Block *after = before->splitBlock(branch);
  b.setLoc(branch->getLoc());
  Block *check = b.createBlock(after);
  b.setInsertionPoint(LLVM::BrOp::create(b, after));
  continueOnlyIfOk(call("nnRtCheckInterruption", i32, {}));

  b.setInsertionPointToEnd(before);
  Type i8 = b.getI8Type();
  auto state = LLVM::LoadOp::create(b, i8, alarm, /*alignment=*/1);
  state.setOrdering(LLVM::AtomicOrdering::monotonic);
  Value rings = LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, state,
                                     LLVM::ConstantOp::create(b, i8, 0));
  LLVM::CondBrOp::create(b, rings, check, after)
      .setBranchWeights(ArrayRef<int32_t>{1, 1 << 20});
}

void CpuCalls::lowerTask(func::FuncOp task) {
  unsigned count = task.getNumArguments();
  bool hasContext = launchers.contains(task.getName());
  Type type = capturesType(task.getArgumentTypes().drop_front(), hasContext);
  LLVM::LLVMFuncOp function = replaceFunction(
      task, task.getName(), b.getType<LLVM::LLVMVoidType>(), {pointer, i64});
  Block &block = function.front();
  block.getArgument(0).replaceAllUsesWith(
      convert(block.getArgument(count + 1), b.getIndexType()));
  for (auto [position, argument] :
       llvm::enumerate(block.getArguments().slice(1, count - 1))) {
    Value value = LLVM::LoadOp::create(
        b, cast<LLVM::LLVMStructType>(type).getBody()[position],
        capture(block.getArgument(count), type, position));
    auto buffer = dyn_cast<MemRefType>(argument.getType());
    argument.replaceAllUsesWith(buffer ? makeBuffer(buffer, value, {})
                                       : convert(value, argument.getType()));
  }
  block.eraseArguments(0, count);
  if (hasContext) {
    captureSlots.clear();
    return lowerBody(
        function,
        LLVM::LoadOp::create(b, pointer,
                             capture(block.getArgument(0), type, count - 1)));
  }
  function.walk([&](func::ReturnOp op) {
    b.setInsertionPoint(op);
    LLVM::ReturnOp::create(b, ValueRange());
    op.erase();
  });
}
