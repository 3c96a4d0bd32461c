//===- PairedFactors.cpp - Two bf16 terms to a word -----------------------===//

#include "PairedFactors.h"

#include "Invariants.h"
#include "Packing.h"
#include "Schedules.h"
#include "Shuffles.h"
#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/X86Vector/X86VectorDialect.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;
using View = KernelReader::View;

namespace {
/// Values of the kernel's body that copies can name: two terms, the word of
/// both, and the word of the first with a zero.
struct Names {
  Value first, second, both, alone;
};
} // namespace

static Names nameWords(linalg::GenericOp op, Value first, Value second) {
  ImplicitLocOpBuilder b(op.getLoc(), op.getBody()->getTerminator());
  auto bitsOf = [&](Value term) -> Value {
    return arith::ExtUIOp::create(
        b, b.getI32Type(), arith::BitcastOp::create(b, b.getI16Type(), term));
  };
  Value low = bitsOf(first);
  Value high = arith::ShLIOp::create(b, bitsOf(second),
                                     arith::ConstantIntOp::create(b, 16, 32));
  return {first, second,
          arith::BitcastOp::create(b, b.getF32Type(),
                                   arith::OrIOp::create(b, low, high)),
          arith::BitcastOp::create(b, b.getF32Type(), low)};
}

static bool isEven(OpFoldResult number) {
  if (std::optional<int64_t> known = getConstantIntValue(number))
    return *known % 2 == 0;
  Operation *op = cast<Value>(number).getDefiningOp();
  if (isa_and_nonnull<arith::MulIOp>(op))
    return llvm::any_of(op->getOperands(), isEven);
  return isa_and_nonnull<arith::AddIOp>(op) &&
         llvm::all_of(op->getOperands(), isEven);
}

/// Whether the pairs along `axis` are words where they lie.
static bool liesInWords(Builder &b, const View &view, unsigned axis) {
  SmallVector<Index> counts = view.access.strides;
  counts[axis] = view.extents[axis];
  counts.push_back(view.access.offset);
  return view.access.strides[axis].constant() == 1 &&
         llvm::all_of(folded(b, counts), isEven);
}

/// The same memory, as elements of another type.
static Value storageAs(ImplicitLocOpBuilder &b, Value storage, Type element) {
  return kernel::StorageOp::create(
      b, MemRefType::get({ShapedType::kDynamic}, element),
      storage.getDefiningOp<kernel::StorageOp>().getSource());
}

static Access viewAsWords(ImplicitLocOpBuilder &b, const Access &terms,
                          unsigned axis) {
  Access words{storageAs(b, terms.storage, b.getF32Type()),
               b.getF32Type(),
               floorDiv(terms.offset, 2),
               {}};
  for (auto [each, stride] : llvm::enumerate(terms.strides))
    words.strides.push_back(each == axis ? 1 : floorDiv(stride, 2));
  return words;
}

/// The loops of `axes` are those of `terms`. An odd last term gets a zero for
/// its partner, as it does in the other factor.
static Access copyToWords(Emitter &emitter, Nest axes, const Access &terms,
                          unsigned axis, const Names &names) {
  ImplicitLocOpBuilder &b = emitter.b;
  Index &extent = axes.loops[axis].extent;
  Index pairs = floorDiv(extent, 2), rest = mod(extent, 2);
  Index step = terms.strides[axis], size;
  extent = pairs + rest;
  SmallVector<Index> strides = axes.denseStrides(
      llvm::to_vector(llvm::seq<unsigned>(axes.loops.size())), size);
  Access words{emitter.scratch(b.getF32Type(), size), b.getF32Type(), 0,
               strides};

  if (step.constant() == 1 && strides[axis].constant() == 1) {
    Access halves{
        storageAs(b, words.storage, terms.element), terms.element, 0, {}};
    for (auto [each, stride] : llvm::enumerate(strides))
      halves.strides.push_back(each == axis ? 1 : stride * 2);
    extent = pairs * 2;
    emitCopy(emitter, axes.loops, names.first, terms, halves);
  } else {
    Access first = terms;
    first.strides[axis] = step * 2;
    Access second = first;
    second.offset = first.offset + step;
    extent = pairs;
    axes.body = {{{names.first, first}, {names.second, second}},
                 {{names.both, words}}};
    scheduleLoops(emitter, axes);
  }

  Access last = terms, lastWord = words;
  last.offset = terms.offset + pairs * 2 * step;
  lastWord.offset = pairs * strides[axis];
  extent = rest;
  axes.body = {{{names.first, last}}, {{names.alone, lastWord}}};
  scheduleLoops(emitter, axes);
  return words;
}

Nest cpu::pairFactors(Emitter &emitter, KernelReader &reader, Nest nest) {
  ImplicitLocOpBuilder &b = emitter.b;
  auto op = reader.find<linalg::GenericOp>();
  SmallVector<Binding> &factors = nest.body.reads;
  auto operandOf = [&](const Binding &factor) {
    return op.getMatchingOpOperand(cast<BlockArgument>(factor.value));
  };
  auto axisOf = [&](const Binding &factor, unsigned loop) {
    return *op.getMatchingIndexingMap(operandOf(factor))
                .getResultPosition(b.getAffineDimExpr(loop));
  };
  // The fewest zeros come first, and then the fewest copies.
  auto costOf = [&](unsigned loop) {
    auto terms = static_cast<double>(nest.loops[loop].typicalExtent());
    return std::pair(std::fmod(terms, 2) / std::max(terms, 1.0),
                     llvm::count_if(factors, [&](const Binding &factor) {
                       return !liesInWords(
                           b, reader.readableViewOf(operandOf(factor)->get()),
                           axisOf(factor, loop));
                     }));
  };
  SmallVector<unsigned> loops = loopsOfPairs(op);
  unsigned loop = *llvm::min_element(
      loops, [&](unsigned x, unsigned y) { return costOf(x) < costOf(y); });

  Names names = nameWords(op, factors[0].value, factors[1].value);
  for (Binding &factor : factors) {
    OpOperand *operand = operandOf(factor);
    unsigned axis = axisOf(factor, loop);
    View view = reader.readableViewOf(operand->get());
    Access &access = view.access;
    Nest axes;
    for (Index extent : view.extents)
      axes.loops.push_back({extent});
    axes.loops[axis].extent = nest.loops[loop].extent;
    if (liesInWords(b, view, axis))
      access = viewAsWords(b, access, axis);
    else
      packOnce(emitter, axes, access, [&] {
        access = copyToWords(emitter, axes, access, axis, names);
      });
    factor = {names.both, byLoops(access, op.getMatchingIndexingMap(operand))};
  }
  nest.loops[loop].extent = ceilDiv(nest.loops[loop].extent, 2);
  emitter.hasPairedFactors = true;
  return nest;
}

Value cpu::addPairedProducts(ImplicitLocOpBuilder &b, Value lhs, Value rhs,
                             Value sums) {
  int64_t count = cast<VectorType>(sums.getType()).getNumElements();
  // The instruction takes whole registers, of 128 bits or more.
  auto lanes =
      static_cast<int64_t>(llvm::PowerOf2Ceil(std::max<int64_t>(count, 4)));
  auto termsOf = [&](Value words) {
    return vector::BitCastOp::create(
        b, VectorType::get(2 * lanes, b.getBF16Type()),
        resize(b, words, lanes));
  };
  sums = resize(b, sums, lanes);
  return resize(b,
                x86vector::DotBF16Op::create(b, sums.getType(), sums,
                                             termsOf(lhs), termsOf(rhs)),
                count);
}
