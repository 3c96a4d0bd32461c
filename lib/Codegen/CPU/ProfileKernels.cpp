//===- ProfileKernels.cpp - Report each launch to a profiler --------------===//

#include "nn/Codegen/CPU/Passes.h"
#include "nn/Codegen/CPU/Profiling.h"
#include "nn/Codegen/Schedule/KernelReader.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::nn {
#define GEN_PASS_DEF_PROFILEKERNELSPASS
#include "nn/Codegen/CPU/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::schedule;

namespace {
/// What a launch has to do, however it is scheduled.
struct Work {
  std::string loops;
  Index operations, bytes;
};

/// Counts each element that a kernel touches once.
class Traffic {
public:
  void add(const Access &access, Index elements) {
    if (access.storage)
      touched[access.storage] = touched[access.storage] + elements;
  }
  void add(const Nest &nest, ArrayRef<Binding> bindings);
  Index bytes(ImplicitLocOpBuilder &b) const;

private:
  llvm::MapVector<Value, Index> touched;
};
} // namespace

void Traffic::add(const Nest &nest, ArrayRef<Binding> bindings) {
  for (const Binding &binding : bindings) {
    // Windows overlap, so there may be more points than elements in reach.
    Index points = 1, reach = 1;
    for (auto [loop, stride] : llvm::zip(nest.loops, binding.access.strides)) {
      points =
          points * (stride.constant() == 0 ? min(loop.extent, 1) : loop.extent);
      reach = reach + max(stride, 0 - stride) * max(loop.extent - 1, 0);
    }
    add(binding.access, min(points, reach));
  }
}

Index Traffic::bytes(ImplicitLocOpBuilder &b) const {
  Index total = 0;
  for (auto [storage, elements] : touched) {
    Value buffer = storage.getDefiningOp<kernel::StorageOp>().getSource();
    Index size = 1;
    for (OpFoldResult extent : memref::getMixedSizes(b, b.getLoc(), buffer))
      size = size * Index(b, extent);
    total = total + min(elements, size) *
                        kernel::storedBytes(getElementTypeOrSelf(buffer));
  }
  return total;
}

static int64_t countArithmetic(linalg::GenericOp op) {
  int64_t count = 0;
  op.getBody()->walk([&](Operation *scalar) {
    if (scalar->getNumOperands() != 0 && scalar->getNumResults() == 1 &&
        isa<FloatType>(scalar->getOperand(0).getType()) &&
        !isa<CastOpInterface>(scalar))
      count += isa<math::FmaOp>(scalar) ? 2 : 1;
  });
  return count;
}

static std::string describe(ArrayRef<Index> extents) {
  auto format = [](Index extent) {
    return extent.constant() ? std::to_string(*extent.constant()) : "?";
  };
  return extents.empty() ? "1"
                         : llvm::join(llvm::map_range(extents, format), "x");
}

static Work measure(Emitter &emitter, const Scatter &scatter) {
  Index rows = scatter.batch * scatter.outer * scatter.inner;
  Traffic traffic;
  traffic.add(scatter.updates, rows * scatter.count);
  traffic.add(scatter.indices, scatter.batch * scatter.count);
  traffic.add(scatter.result, rows * scatter.extent);
  return {describe({rows, scatter.count}) + " into " +
              describe({rows, scatter.extent}),
          rows * scatter.count, traffic.bytes(emitter.b)};
}

static Work measure(Emitter &emitter, const Matrices &matrices) {
  Index n = matrices.order, elements = matrices.count * n * n,
        solved = matrices.count * n * matrices.columns;
  bool solves = isa<SolveTriangularOp>(matrices.op);
  Traffic traffic;
  traffic.add(matrices.matrix, elements);
  traffic.add(matrices.rhs, solved);
  traffic.add(matrices.results.front(), solves ? solved : elements);
  return {describe(matrices.count) + " of " + describe({n, n}),
          solves ? solved * n
                 : floorDiv(elements * n * (isa<LuOp>(matrices.op) ? 2 : 1), 3),
          traffic.bytes(emitter.b)};
}

static Work measure(Emitter &emitter, const Lines &lines) {
  Index count = lines.outer * lines.inner, elements = count * lines.length;
  Traffic traffic;
  traffic.add(lines.input, elements);
  traffic.add(lines.result, elements);
  return {describe(count) + " along " + describe(lines.length),
          isa<FloatType>(lines.result.element) ? elements : 0,
          traffic.bytes(emitter.b)};
}

static Work measure(Emitter &emitter, func::FuncOp kernel, const Nest &nest) {
  SmallVector<Index> parallel, reduced;
  Index results = 1, points = 1;
  for (const Loop &loop : nest.loops) {
    (loop.isReduction ? reduced : parallel).push_back(loop.extent);
    results = results * (loop.isReduction ? 1 : loop.extent);
    points = points * loop.extent;
  }
  Work work{describe(parallel), 0, 0};
  if (!reduced.empty())
    work.loops += " over " + describe(reduced);

  Traffic reads, writes;
  for (const Stage *stage : {&nest.body, &nest.finish}) {
    reads.add(nest, stage->reads);
    writes.add(nest, stage->writes);
  }
  // Any generic after the first finishes the results of a reduction.
  Index runs = points;
  for (linalg::GenericOp op : kernel.getOps<linalg::GenericOp>()) {
    work.operations = work.operations + runs * countArithmetic(op);
    op.walk([&](tensor::ExtractOp extract) {
      reads.add(emitter.gathered.lookup(extract.getTensor()), runs);
    });
    runs = results;
  }
  work.bytes = reads.bytes(emitter.b) + writes.bytes(emitter.b);
  return work;
}

static Work measure(ImplicitLocOpBuilder &b, func::FuncOp kernel,
                    ValueRange operands) {
  Target anyTarget;
  Emitter emitter(b, anyTarget);
  KernelReader reader(emitter, kernel, operands);
  if (ScatterOpInterface scatter = reader.find<ScatterOpInterface>())
    return measure(emitter, reader.read(scatter));
  if (std::optional<Lines> lines = reader.readRunningReduction())
    return measure(emitter, *lines);
  if (std::optional<Matrices> matrices = reader.readMatrices())
    return measure(emitter, *matrices);
  if (auto transform = reader.find<FftOp>())
    return measure(emitter, reader.read(transform).lines);
  if (auto sort = reader.find<SortOp>())
    return measure(emitter, reader.read(sort));
  return measure(emitter, kernel, reader.read());
}

namespace {
struct ProfileKernels : nn::impl::ProfileKernelsPassBase<ProfileKernels> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    ImplicitLocOpBuilder b(module.getLoc(), &getContext());
    auto declare = [&](StringRef name, unsigned arity) {
      auto hook = func::FuncOp::create(
          module.getLoc(), name,
          b.getFunctionType(SmallVector<Type>(arity, b.getIndexType()), {}));
      hook.setPrivate();
      symbols.insert(hook);
      return hook;
    };
    func::FuncOp begin = declare(profiling::kBeginKernel, 3);
    func::FuncOp end = declare(profiling::kEndKernel, 0);

    SmallVector<Attribute> sites;
    module.walk([&](kernel::LaunchOp launch) {
      b.setLoc(launch.getLoc());
      b.setInsertionPoint(launch);
      Work work = measure(b, symbols.lookup<func::FuncOp>(launch.getKernel()),
                          launch->getOperands());
      func::CallOp::create(
          b, begin,
          values(b, {std::ssize(sites), work.operations, work.bytes}));
      b.setInsertionPointAfter(launch);
      func::CallOp::create(b, end);
      sites.push_back(b.getArrayAttr({launch.getKernelAttr().getAttr(),
                                      b.getStringAttr(work.loops),
                                      LocationAttr(launch.getLoc())}));
    });
    module->setAttr(profiling::kSites, b.getArrayAttr(sites));
  }
};
} // namespace
