//===- Nest.cpp - A kernel as loops over strided memory -------------------===//

#include "nn/Codegen/Schedule/Nest.h"

#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::schedule;

Index Access::address(ArrayRef<Index> position) const {
  Index sum = offset;
  for (auto [index, stride] : llvm::zip_equal(position, strides))
    sum = sum + index * stride;
  return sum;
}

int64_t Access::distance(unsigned loop) const {
  return std::abs(strides[loop].constant().value_or(int64_t(1) << 40));
}

void Access::sortOutermostFirst(SmallVectorImpl<unsigned> &loops) const {
  llvm::sort(loops, [&](unsigned lhs, unsigned rhs) {
    return std::pair(-distance(lhs), lhs) < std::pair(-distance(rhs), rhs);
  });
}

SmallVector<Access *> Nest::accesses() {
  SmallVector<Access *> all;
  for (Binding &binding : llvm::concat<Binding>(body.reads, body.writes,
                                                finish.reads, finish.writes))
    all.push_back(&binding.access);
  return all;
}

SmallVector<unsigned> Nest::parallelLoops() const {
  return llvm::filter_to_vector(
      llvm::seq<unsigned>(loops.size()),
      [&](unsigned i) { return !loops[i].isReduction; });
}

SmallVector<unsigned> Nest::reductionLoops() const {
  return llvm::filter_to_vector(
      llvm::seq<unsigned>(loops.size()),
      [&](unsigned i) { return loops[i].isReduction; });
}

double Nest::typicalPoints(ArrayRef<unsigned> which) const {
  double points = 1;
  for (unsigned loop : which)
    points *= static_cast<double>(loops[loop].typicalExtent());
  return points;
}

bool Nest::isAssociative() const {
  return llvm::all_of(accumulators,
                      [](const Accumulator &a) { return a.combiner; });
}

bool Nest::writesNothing() const {
  return llvm::any_of(loops, [](const Loop &loop) {
    return !loop.isReduction && loop.extent.constant() == 0;
  });
}

void Nest::sortOutermostFirst(SmallVectorImpl<unsigned> &which) {
  auto distance = [&](unsigned loop) {
    double sum = 0;
    for (const Access *access : accesses())
      if (access->storage)
        sum += static_cast<double>(access->distance(loop));
    return sum;
  };
  llvm::sort(which, [&](unsigned lhs, unsigned rhs) {
    return std::pair(-distance(lhs), lhs) < std::pair(-distance(rhs), rhs);
  });
}

static void eraseLoop(Nest &nest, unsigned loop) {
  nest.loops.erase(nest.loops.begin() + loop);
  for (Access *access : nest.accesses())
    access->strides.erase(access->strides.begin() + loop);
}

/// A product as a constant and its other factors, in an order of their own.
static std::pair<uint64_t, SmallVector<void *>>
factorize(ArrayRef<Index> terms) {
  uint64_t constant = 1;
  SmallVector<Value> pending;
  for (Index term : terms) {
    if (term.constant())
      constant *= *term.constant();
    else
      pending.push_back(cast<Value>(term.folded()));
  }
  SmallVector<void *> factors;
  while (!pending.empty() && constant != 0) {
    Value value = pending.pop_back_val();
    if (std::optional<int64_t> known = getConstantIntValue(value))
      constant *= *known;
    else if (auto product = value.getDefiningOp<arith::MulIOp>())
      llvm::append_range(pending, product->getOperands());
    else
      factors.push_back(value.getAsOpaquePointer());
  }
  llvm::sort(factors);
  return {constant, factors};
}

bool Nest::canJoin(unsigned outer, unsigned inner) {
  const Loop &loop = loops[inner];
  bool keepsOrder = inner == outer + 1;
  if (outer == inner || loop.isReduction != loops[outer].isReduction ||
      (loop.isReduction && !isAssociative() && !keepsOrder))
    return false;
  return llvm::all_of(accesses(), [&](const Access *access) {
    return factorize(access->strides[outer]) ==
           factorize({access->strides[inner], loop.extent});
  });
}

static bool joinTwoLoops(Nest &nest) {
  for (unsigned inner : llvm::reverse(llvm::seq<unsigned>(nest.loops.size()))) {
    for (unsigned outer : llvm::seq<unsigned>(nest.loops.size())) {
      if (!nest.canJoin(outer, inner))
        continue;
      nest.loops[inner].extent =
          nest.loops[inner].extent * nest.loops[outer].extent;
      eraseLoop(nest, outer);
      return true;
    }
  }
  return false;
}

void Nest::simplify() {
  for (unsigned loop : llvm::reverse(llvm::seq<unsigned>(loops.size())))
    if (loops[loop].extent.constant() == 1)
      eraseLoop(*this, loop);
  while (!isSerial && joinTwoLoops(*this))
    ;
}

SmallVector<Index> Nest::denseStrides(ArrayRef<unsigned> order,
                                      Index &size) const {
  SmallVector<Index> strides(loops.size());
  size = 1;
  for (unsigned loop : llvm::reverse(order)) {
    strides[loop] = size;
    size = size * loops[loop].extent;
  }
  return strides;
}

Nest Nest::combining(ArrayRef<Access> partials, Index count, Index size) const {
  Nest combined{loops, {}, accumulators, finish};
  SmallVector<unsigned> reduced = reductionLoops();
  for (unsigned loop : reduced)
    combined.loops[loop].extent = loop == reduced.front() ? count : 1;
  for (auto [accumulator, partial] :
       llvm::zip_equal(combined.accumulators, partials)) {
    accumulator.next = accumulator.current;
    combined.body.reads.push_back({accumulator.next, partial});
    combined.body.reads.back().access.strides[reduced.front()] = size;
  }
  return combined;
}

int64_t Target::lanes(Type element) const {
  // Narrower types are computed on as 32-bit ones, or next to them.
  return vectorBytes / std::max<int64_t>(kernel::storedBytes(element), 4);
}

Value Emitter::storageOf(Value buffer) const {
  Type stored = kernel::storedType(getElementTypeOrSelf(buffer));
  return kernel::StorageOp::create(
      b, MemRefType::get({ShapedType::kDynamic}, stored), buffer);
}

Value Emitter::scratch(Type element, Index count) const {
  return storageOf(memref::AllocOp::create(b, count.folded(b), element));
}
