//===- Factorizations.cpp - Small matrices, one in each lane --------------===//

#include "nn/Codegen/Schedule/Factorizations.h"

#include "nn/Codegen/Schedule/Loops.h"
#include "nn/Codegen/Schedule/Point.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::schedule;

using arith::CmpFPredicate;

/// Enough that copying the matrix takes little of an item's time.
static constexpr int64_t kMostColumns = 16;

namespace {
/// The matrices of the lanes, in working memory. Any right-hand sides are more
/// columns of them.
class Group {
public:
  Group(Emitter &emitter, const Matrices &matrices, Index width, int64_t lanes,
        Index active, const Access &work, Index spacing)
      : emitter(emitter), b(emitter.b), matrices(matrices), n(matrices.order),
        width(width), active(active), lanes(lanes), work(work),
        spacing(spacing) {}

  void factorLu(Index first);
  void factorCholesky(Index first);
  void solve(Index first, Index chunks);

private:
  Index addressOf(Index row, Index column) const {
    return work.offset + (row * (n + width) + column) * spacing;
  }
  Value get(Index row, Index column) const {
    return load(b, work, addressOf(row, column), 1, lanes);
  }
  void set(Index row, Index column, Value value) const {
    store(b, value, work, addressOf(row, column), 1);
  }
  Value getLane(Index lane, Index row, Index column) const {
    return load(b, work, addressOf(row, column) + lane, 0, 1);
  }
  void setLane(Index lane, Index row, Index column, Value value) const {
    store(b, value, work, addressOf(row, column) + lane, 0);
  }
  Value number(Type type, double value) const;
  Value is(CmpFPredicate predicate, Value lhs, Value rhs) const {
    return arith::CmpFOp::create(b, predicate, lhs, rhs);
  }

  /// A spare lane repeats the last one that has an item.
  void forEachLane(function_ref<void(Index lane, Index offset)> body) const {
    emitEach(b, {0, lanes},
             [&](Index lane) { body(lane, min(lane, active - 1)); });
  }
  void forEachElement(function_ref<void(Index row, Index column)> body) const {
    emitEach(b, {0, n}, [&](Index row) {
      emitEach(b, {0, n}, [&](Index column) { body(row, column); });
    });
  }
  void copyIn(Index first) const;
  void
  copyOut(Index first,
          function_ref<Value(Index row, Index column, Value)> finish) const;
  /// `start` less the sum, over k below `count`, of the products of
  /// `factors(k)`.
  Value
  subtractProducts(Value start, Index count,
                   function_ref<std::pair<Value, Value>(Index)> factors) const;
  Value findPivot(Index column) const;
  void swapRows(Index lane, Index matrix, Index row, Index other) const;

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  const Matrices &matrices;
  Index n, width, active;
  int64_t lanes;
  const Access &work;
  Index spacing;
};
} // namespace

Value Group::number(Type type, double value) const {
  TypedAttr scalar = b.getFloatAttr(work.element, value);
  auto vector = dyn_cast<VectorType>(type);
  return arith::ConstantOp::create(
      b, vector ? TypedAttr(DenseElementsAttr::get(vector, Attribute(scalar)))
                : scalar);
}

void Group::copyIn(Index first) const {
  forEachLane([&](Index lane, Index offset) {
    forEachElement([&](Index row, Index column) {
      setLane(lane, row, column,
              load(b, matrices.matrix,
                   ((first + offset) * n + row) * n + column, 0, 1));
    });
  });
}

void Group::copyOut(Index first,
                    function_ref<Value(Index, Index, Value)> finish) const {
  if (!matrices.results.front().storage)
    return;
  emitEach(b, {0, active}, [&](Index lane) {
    forEachElement([&](Index row, Index column) {
      store(b, finish(row, column, getLane(lane, row, column)),
            matrices.results.front(), ((first + lane) * n + row) * n + column,
            0);
    });
  });
}

Value Group::subtractProducts(
    Value start, Index count,
    function_ref<std::pair<Value, Value>(Index)> factors) const {
  return emitLoop(b, {0, count}, {start},
                  [&](Index k, Carried rest) -> Carried {
                    auto [lhs, rhs] = factors(k);
                    return {multiplyAdd(emitter, arith::NegFOp::create(b, lhs),
                                        rhs, rest[0])};
                  })[0];
}

/// For each lane, the row of the largest element from the diagonal down, as
/// i32.
Value Group::findPivot(Index column) const {
  auto rowNumbers = [&](Index row) -> Value {
    Value scalar = arith::IndexCastOp::create(b, b.getI32Type(), row.value(b));
    return lanes == 1 ? scalar
                      : vector::BroadcastOp::create(
                            b, VectorType::get(lanes, scalar.getType()), scalar)
                            .getResult();
  };
  auto sizeAt = [&](Index row) -> Value {
    return math::AbsFOp::create(b, get(row, column));
  };
  return emitLoop(
      b, {column + 1, n - column - 1}, {rowNumbers(column), sizeAt(column)},
      [&](Index row, Carried best) -> Carried {
        Value size = sizeAt(row),
              isLarger = is(CmpFPredicate::OGT, size, best[1]);
        return {arith::SelectOp::create(b, isLarger, rowNumbers(row), best[0]),
                arith::SelectOp::create(b, isLarger, size, best[1])};
      })[0];
}

void Group::swapRows(Index lane, Index matrix, Index row, Index other) const {
  emitEach(b, {0, n}, [&](Index column) {
    Value own = getLane(lane, row, column);
    setLane(lane, row, column, getLane(lane, other, column));
    setLane(lane, other, column, own);
  });
  if (const Access &rows = matrices.results[1]; rows.storage) {
    Value own = load(b, rows, matrix * n + row, 0, 1);
    store(b, load(b, rows, matrix * n + other, 0, 1), rows, matrix * n + row,
          0);
    store(b, own, rows, matrix * n + other, 0);
  }
  if (const Access &parity = matrices.results[2]; parity.storage) {
    Value sign = load(b, parity, matrix, 0, 1);
    store(b, (row == other).select(sign, arith::NegFOp::create(b, sign)),
          parity, matrix, 0);
  }
}

void Group::factorLu(Index first) {
  copyIn(first);
  emitEach(b, {first, active}, [&](Index matrix) {
    if (const Access &rows = matrices.results[1]; rows.storage)
      emitEach(b, {0, n}, [&](Index row) {
        store(b, arith::IndexCastOp::create(b, rows.element, row.value(b)),
              rows, matrix * n + row, 0);
      });
    if (const Access &parity = matrices.results[2]; parity.storage)
      store(b, number(work.element, 1), parity, matrix, 0);
  });
  emitEach(b, {0, n}, [&](Index k) {
    Value pivots = findPivot(k);
    emitEach(b, {0, active}, [&](Index lane) {
      Value row = lanes == 1 ? pivots
                             : vector::ExtractOp::create(
                                   b, pivots, OpFoldResult(lane.value(b)))
                                   .getResult();
      swapRows(lane, first + lane, k,
               Index(b, arith::IndexCastOp::create(b, b.getIndexType(), row)
                            .getResult()));
    });
    // Below a pivot of zero there is nothing to eliminate.
    Value pivot = get(k, k);
    pivot = arith::SelectOp::create(
        b, is(CmpFPredicate::OEQ, pivot, number(pivot.getType(), 0)),
        number(pivot.getType(), 1), pivot);
    Span rest{k + 1, n - k - 1};
    emitEach(b, rest, [&](Index row) {
      Value factor = arith::DivFOp::create(b, get(row, k), pivot);
      set(row, k, factor);
      Value negated = arith::NegFOp::create(b, factor);
      emitEach(b, rest, [&](Index column) {
        set(row, column,
            multiplyAdd(emitter, negated, get(k, column), get(row, column)));
      });
    });
  });
  copyOut(first, [](Index, Index, Value value) { return value; });
}

void Group::factorCholesky(Index first) {
  copyIn(first);
  emitEach(b, {0, n}, [&](Index column) {
    auto remainder = [&](Index row) {
      return subtractProducts(get(row, column), column, [&](Index k) {
        return std::pair(get(row, k), get(column, k));
      });
    };
    Value square = remainder(column);
    Value root = arith::SelectOp::create(
        b, is(CmpFPredicate::OGT, square, number(square.getType(), 0)),
        math::SqrtOp::create(b, square),
        number(square.getType(), std::numeric_limits<double>::quiet_NaN()));
    set(column, column, root);
    emitEach(b, {column + 1, n - column - 1}, [&](Index row) {
      set(row, column, arith::DivFOp::create(b, remainder(row), root));
    });
  });
  copyOut(first, [&](Index row, Index column, Value value) {
    return (column <= row).select(value, number(work.element, 0));
  });
}

/// Any system is copied in as a lower one: an upper one is, read backwards.
void Group::solve(Index first, Index chunks) {
  auto op = cast<SolveTriangularOp>(matrices.op);
  auto turned = [&](Index i) {
    return op.getLower() != op.getTransposed() ? i : n - 1 - i;
  };
  auto matrixOf = [&](Index item) { return floorDiv(item, max(chunks, 1)); };
  // The last chunk has spare columns, which repeat its last.
  auto forEachRhs = [&](Index item,
                        function_ref<void(Index, Index, Index address)> body) {
    Index start = mod(item, max(chunks, 1)) * width;
    emitEach(b, {0, n}, [&](Index row) {
      emitEach(b, {0, width}, [&](Index column) {
        Index own = chunks.constant() == 1
                        ? column
                        : min(start + column, matrices.columns - 1);
        body(row, n + column,
             (matrixOf(item) * n + turned(row)) * matrices.columns + own);
      });
    });
  };
  forEachLane([&](Index lane, Index offset) {
    emitEach(b, {0, n}, [&](Index row) {
      emitEach(b, {0, row + 1}, [&](Index column) {
        Index within = op.getTransposed() ? turned(column) * n + turned(row)
                                          : turned(row) * n + turned(column);
        setLane(lane, row, column,
                load(b, matrices.matrix,
                     matrixOf(first + offset) * n * n + within, 0, 1));
      });
    });
    forEachRhs(first + offset, [&](Index row, Index column, Index address) {
      setLane(lane, row, column, load(b, matrices.rhs, address, 0, 1));
    });
  });

  emitEach(b, {0, n}, [&](Index row) {
    emitEach(b, {n, width}, [&](Index column) {
      Value rest = subtractProducts(get(row, column), row, [&](Index k) {
        return std::pair(get(row, k), get(k, column));
      });
      set(row, column,
          op.getUnitDiagonal() ? rest
                               : arith::DivFOp::create(b, rest, get(row, row)));
    });
  });
  emitEach(b, {0, active}, [&](Index lane) {
    forEachRhs(first + lane, [&](Index row, Index column, Index address) {
      store(b, getLane(lane, row, column), matrices.results.front(), address,
            0);
    });
  });
}

MatrixItems::MatrixItems(const Matrices &matrices) : matrices(matrices) {
  if (!isa<SolveTriangularOp>(matrices.op))
    return;
  chunks = ceilDiv(matrices.columns, kMostColumns);
  width = ceilDiv(matrices.columns, max(chunks, 1));
}

void MatrixItems::emit(Emitter &emitter, Index first, int64_t lanes,
                       const Access &work, Index spacing) const {
  Index active = lanes == 1 || mod(count(), lanes).constant() == 0
                     ? lanes
                     : min(count() - first, lanes);
  Group group(emitter, matrices, width, lanes, active, work, spacing);
  if (isa<LuOp>(matrices.op))
    group.factorLu(first);
  else if (isa<CholeskyOp>(matrices.op))
    group.factorCholesky(first);
  else
    group.solve(first, chunks);
}
