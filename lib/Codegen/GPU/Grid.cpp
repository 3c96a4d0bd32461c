//===- Grid.cpp - Launches, blocks and shared memory ----------------------===//

#include "Grid.h"

#include "Alignment.h"

#include "nn/Codegen/Schedule/Launches.h"
#include "nn/Codegen/Schedule/Loops.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::device;
using namespace mlir::nn::schedule;

/// The most blocks along a grid's first axis.
static constexpr int64_t kMaxBlocks = std::numeric_limits<int32_t>::max();

Index device::nonzero(Index index) {
  return index.within(1, index.upperBound());
}

Access ThreadBlock::share(Type element, int64_t count) {
  auto type = MemRefType::get(
      {count}, kernel::storedType(element), AffineMap(),
      b.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup));
  Value buffer = kernel.addWorkgroupAttribution(type, b.getLoc());
  kernel.setWorkgroupAttributionAttr(
      kernel.getNumWorkgroupAttributions() - 1,
      b.getStringAttr(LLVM::LLVMDialect::getAlignAttrName()),
      b.getI64IntegerAttr(kVectorBytes));
  return {buffer, element, 0, {}};
}

void ThreadBlock::barrier() { gpu::BarrierOp::create(b); }

Value ThreadBlock::exchange(Value scalar, int64_t bit) {
  Type type = scalar.getType();
  Type i32 = b.getI32Type();
  Type i64 = b.getI64Type();
  if (type.isIndex())
    return arith::IndexCastOp::create(
        b, type, exchange(arith::IndexCastOp::create(b, i64, scalar), bit));
  unsigned width = type.getIntOrFloatBitWidth();
  if (isa<FloatType>(type))
    return arith::BitcastOp::create(
        b, type,
        exchange(arith::BitcastOp::create(b, b.getIntegerType(width), scalar),
                 bit));
  if (width < 32)
    return arith::TruncIOp::create(
        b, type, exchange(arith::ExtUIOp::create(b, i32, scalar), bit));
  if (width == 32)
    return gpu::ShuffleOp::create(b, scalar, static_cast<int32_t>(bit),
                                  kWarpThreads, gpu::ShuffleMode::XOR)
        .getShuffleResult();
  auto lowHalf = [&](Value bits) {
    return arith::ExtUIOp::create(
        b, i64, exchange(arith::TruncIOp::create(b, i32, bits), bit));
  };
  Value shift = arith::ConstantIntOp::create(b, i64, 32);
  Value low = lowHalf(scalar);
  Value high = lowHalf(arith::ShRUIOp::create(b, scalar, shift));
  return arith::OrIOp::create(b, low, arith::ShLIOp::create(b, high, shift));
}

void Grid::onlyIf(Condition condition, function_ref<void()> body) {
  emitBranch(b, condition, {}, [&](bool holds) {
    if (holds)
      body();
    return Carried();
  });
}

void Grid::launch(Index blocks, function_ref<void(ThreadBlock &)> body) {
  onlyIf(blocks > 0, [&] {
    Index launched = nonzero(min(blocks, kMaxBlocks));
    Value count = launched.value(b);
    // Built in place, where it can use the host's values until it is isolated.
    auto kernel = gpu::GPUFuncOp::create(b, name, b.getFunctionType({}, {}));
    kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
    kernel.setKnownBlockSizeAttr(b.getDenseI32ArrayAttr({kBlockThreads, 1, 1}));
    b.setInsertionPointToStart(&kernel.front());
    ThreadBlock block(b, kernel);
    block.thread =
        Index(b, gpu::ThreadIdOp::create(b, gpu::Dimension::x).getResult())
            .within(0, kBlockThreads - 1);
    Index first =
        Index(b, gpu::BlockIdOp::create(b, gpu::Dimension::x,
                                        b.getIndexAttr(launched.upperBound()))
                     .getResult())
            .within(0, launched.upperBound() - 1);
    bool fits = blocks.upperBound() <= kMaxBlocks;
    emitLoop(
        b, {0, fits ? 1 : ceilDiv(blocks - first, kMaxBlocks)}, {},
        [&](Index round, Carried none) {
          block.number =
              (first + round * kMaxBlocks).within(0, blocks.upperBound() - 1);
          body(block);
          if (!fits && kernel.getNumWorkgroupAttributions() != 0)
            block.barrier();
          return none;
        });
    gpu::ReturnOp::create(b);

    markAlignments(kernel);
    SmallVector<Value> captures = isolate(kernel.getBody(), 0);
    kernel.setFunctionType(
        b.getFunctionType(ValueRange(captures).getTypes(), {}));
    IRRewriter rewriter(b.getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, kernel);
    b.setInsertionPointAfter(kernel);
    kernel->remove();
    Value one = Index(1).value(b);
    Value threads = Index(kBlockThreads).value(b);
    gpu::LaunchFuncOp::create(b, cast<gpu::GPUFuncOp>(*kernels.add(kernel)),
                              gpu::KernelDim3{count, one, one},
                              gpu::KernelDim3{threads, one, one},
                              /*dynamicSharedMemorySize=*/nullptr, captures);
  });
}

void Grid::launchThreads(Index count, function_ref<void(Index)> body) {
  launch(ceilDiv(count, kBlockThreads), [&](ThreadBlock &block) {
    Index number = block.number * kBlockThreads + block.thread;
    onlyIf(number < count,
           [&] { body(number.within(0, count.upperBound() - 1)); });
  });
}

FlatLoops::FlatLoops(const Nest &nest, ArrayRef<unsigned> loops, int64_t lanes)
    : loops(loops), lanes(lanes) {
  for (unsigned loop : loops) {
    int64_t step = loop == loops.back() ? lanes : 1;
    steps.push_back(ceilDiv(nest.loops[loop].extent, step));
    total = total * steps.back();
    typical = static_cast<int64_t>(std::min<uint64_t>(
        llvm::SaturatingMultiply<uint64_t>(
            typical,
            llvm::divideCeilSigned(nest.loops[loop].typicalExtent(), step)),
        uint64_t(1) << 60));
  }
}

void FlatLoops::place(Index step, SmallVectorImpl<Index> &position) const {
  for (size_t i : llvm::reverse(llvm::seq(loops.size()))) {
    Index counter = i == 0 ? step : mod(step, nonzero(steps[i]));
    position[loops[i]] = i + 1 == loops.size() ? counter * lanes : counter;
    if (i != 0)
      step = floorDiv(step, nonzero(steps[i]));
  }
}

Index FlatLoops::offsetIn(const Access &access, Index step) const {
  SmallVector<Index> position(access.strides.size());
  place(step, position);
  Index offset = 0;
  for (unsigned loop : loops)
    offset = offset + position[loop] * access.strides[loop];
  return offset;
}
