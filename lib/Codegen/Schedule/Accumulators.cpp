//===- Accumulators.cpp - The steps of a reduction ------------------------===//

#include "nn/Codegen/Schedule/Accumulators.h"

#include "nn/Codegen/Schedule/KernelReader.h"
#include "nn/Codegen/Schedule/Loops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::schedule;
using vector::CombiningKind;

Value schedule::neutral(ImplicitLocOpBuilder &b, CombiningKind kind,
                        Type type) {
  using Atomic = arith::AtomicRMWKind;
  Type element = getElementTypeOrSelf(type);
  bool isFloat = isa<FloatType>(element);
  Atomic same = [&] {
    switch (kind) {
    case CombiningKind::MUL:
      return isFloat ? Atomic::mulf : Atomic::muli;
    case CombiningKind::MAXIMUMF:
      return Atomic::maximumf;
    case CombiningKind::MINIMUMF:
      return Atomic::minimumf;
    case CombiningKind::MAXSI:
      return Atomic::maxs;
    case CombiningKind::MINSI:
      return Atomic::mins;
    case CombiningKind::MINUI:
    case CombiningKind::AND:
      return Atomic::andi;
    default:
      return isFloat ? Atomic::addf : Atomic::addi;
    }
  }();
  Type sized = element.isIndex() ? b.getI64Type() : element;
  TypedAttr value = arith::getIdentityValueAttr(same, sized, b, b.getLoc());
  if (element.isIndex())
    value = b.getIndexAttr(cast<IntegerAttr>(value).getInt());
  if (auto vector = dyn_cast<VectorType>(type))
    value = DenseElementsAttr::get(vector, value);
  return arith::ConstantOp::create(b, value);
}

Value schedule::combine(ImplicitLocOpBuilder &b, CombiningKind kind,
                        Value total, Value term) {
  return vector::makeArithReduction(b, b.getLoc(), kind, total, term);
}

CompensatedSum schedule::addCompensated(ImplicitLocOpBuilder &b,
                                        CompensatedSum total, Value term) {
  Value step = arith::SubFOp::create(b, term, total.excess);
  Value sum = arith::AddFOp::create(b, total.sum, step);
  Value excess =
      arith::SubFOp::create(b, arith::SubFOp::create(b, sum, total.sum), step);
  // The excess of an infinite sum would turn it into NaN.
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(sum.getType()));
  Value isFinite =
      arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ,
                            arith::SubFOp::create(b, excess, excess), zero);
  return {sum, arith::SelectOp::create(b, isFinite, excess, zero)};
}

void schedule::emitRunningSums(ImplicitLocOpBuilder &b, const Lines &lines,
                               Index outer, Index column, int64_t lanes) {
  Type wide = runningSumType(lines.result.element);
  Value zero = neutral(b, lines.kind, Lanes{{}, lanes}.typeOf(wide));
  emitLoop(
      b, {0, lines.length}, {zero}, [&](Index step, Carried sum) -> Carried {
        Index position = lines.isReversed ? lines.length - 1 - step : step;
        Index address =
            (outer * lines.length + position) * lines.inner + column;
        auto read = [&](const Access &operand) {
          return withElement(b, load(b, operand, address, 1, lanes), wide);
        };
        // The first factor has nothing to scale, even if it is infinite.
        if (lines.factors)
          sum[0] =
              (step == 0).select(zero, combine(b, CombiningKind::MUL, sum[0],
                                               read(*lines.factors)));
        Value next = combine(b, lines.kind, sum[0], read(lines.input));
        store(b, withElement(b, next, lines.result.element), lines.result,
              address, 1);
        return {next};
      });
}

Type schedule::runningSumType(Type element) {
  return isa<FloatType>(element) ? Float64Type::get(element.getContext())
                                 : element;
}

Value schedule::withElement(ImplicitLocOpBuilder &b, Value value,
                            Type element) {
  Type from = getElementTypeOrSelf(value);
  if (from == element)
    return value;
  auto vector = dyn_cast<VectorType>(value.getType());
  Type type = vector ? vector.clone(element) : element;
  if (from.getIntOrFloatBitWidth() < element.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(b, type, value);
  // No processor rounds f64 to 16 bits in one instruction.
  if (from.isF64() && !element.isF32())
    value = withElement(b, value, b.getF32Type());
  return arith::TruncFOp::create(b, type, value);
}

/// Pads the short last vector of a reduction with values that change nothing.
static Value widen(ImplicitLocOpBuilder &b, CombiningKind kind, Value term,
                   Type type) {
  if (term.getType() == type)
    return term;
  if (!isa<VectorType>(term.getType()))
    return vector::InsertOp::create(b, term, neutral(b, kind, type), 0);
  int64_t count = cast<VectorType>(term.getType()).getNumElements();
  SmallVector<int64_t> lanes;
  for (int64_t lane : llvm::seq(cast<VectorType>(type).getNumElements()))
    lanes.push_back(std::min(lane, count));
  return vector::ShuffleOp::create(b, term, neutral(b, kind, term.getType()),
                                   lanes);
}

SmallVector<Value> schedule::startingSums(Point &finish,
                                          ArrayRef<Accumulator> accumulators) {
  return llvm::map_to_vector(accumulators, [&](const Accumulator &accumulator) {
    if (!accumulator.combiner)
      return finish.get(accumulator.initial);
    return neutral(finish.getEmitter().b, *accumulator.combiner,
                   finish.getLanes().typeOf(accumulator.current.getType()));
  });
}

void schedule::accumulateAt(Point &body, ArrayRef<Accumulator> accumulators,
                            MutableArrayRef<Value> sums) {
  Emitter &emitter = body.getEmitter();
  for (auto [accumulator, sum] : llvm::zip(accumulators, sums))
    if (!accumulator.combiner)
      body.bind(accumulator.current, sum);
  for (auto [accumulator, sum] : llvm::zip(accumulators, sums)) {
    std::optional<CombiningKind> kind = accumulator.combiner;
    auto product = accumulator.next.getDefiningOp<arith::MulFOp>();
    if (kind == CombiningKind::ADD && product &&
        sum.getType() == body.getLanes().typeOf(product.getType())) {
      Value lhs = body.get(product.getLhs());
      sum = multiplyAdd(emitter, lhs, body.get(product.getRhs()), sum);
    } else if (kind) {
      sum = combine(
          emitter.b, *kind, sum,
          widen(emitter.b, *kind, body.get(accumulator.next), sum.getType()));
    } else {
      sum = body.get(accumulator.next);
    }
  }
  body.write();
}

void schedule::bindTotals(Point &finish, ArrayRef<Accumulator> accumulators,
                          ArrayRef<Value> sums, bool isPartial) {
  for (auto [accumulator, sum] : llvm::zip_equal(accumulators, sums)) {
    Value total = sum;
    if (accumulator.combiner && accumulator.initial && !isPartial)
      total = combine(finish.getEmitter().b, *accumulator.combiner,
                      finish.get(accumulator.initial), total);
    for (Value name : accumulator.totals)
      finish.bind(name, total);
  }
}

void schedule::finishAt(Point &finish, ArrayRef<Accumulator> accumulators,
                        ArrayRef<Value> sums, bool isPartial) {
  bindTotals(finish, accumulators, sums, isPartial);
  finish.write();
}

Partials::Partials(const Emitter &emitter, const Nest &nest,
                   ArrayRef<unsigned> layout, Index count)
    : nest(nest), count(count) {
  SmallVector<Index> strides = nest.denseStrides(layout, size);
  for (const Accumulator &accumulator : nest.accumulators) {
    Type element = accumulator.current.getType();
    accesses.push_back(
        {emitter.scratch(element, size * count), element, 0, strides});
  }
}

Stage Partials::writing(Index chunk) const {
  Stage stage;
  for (auto [accumulator, access] : llvm::zip(nest.accumulators, accesses)) {
    stage.writes.push_back({accumulator.totals.front(), access});
    stage.writes.back().access.offset = chunk * size;
  }
  return stage;
}

Nest Partials::combining() const {
  Nest rest = nest.combining(accesses, count, size);
  rest.simplify();
  return rest;
}
