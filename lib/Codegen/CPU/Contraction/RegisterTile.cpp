//===- RegisterTile.cpp - A contraction's inner loop ----------------------===//

#include "RegisterTile.h"

#include "Shuffles.h"
#include "nn/Codegen/Schedule/Point.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

/// Reads one register's worth of an operand at an address.
using Loader = function_ref<Value(const Access &, Index)>;

static Carried zeros(ImplicitLocOpBuilder &b, const TileOperand &rows,
                     const TileOperand &columns, int64_t lanes) {
  auto type = VectorType::get(lanes, rows.access.element);
  return Carried(rows.offsets.size() * columns.offsets.size(),
                 arith::ConstantOp::create(b, b.getZeroAttr(type)));
}

/// Adds the product of each row and each column at one step of the sum.
static Carried addProducts(Emitter &emitter, const TileOperand &rows,
                           Loader loadRow, const TileOperand &columns,
                           Loader loadColumn, ArrayRef<Index> step,
                           Carried sums) {
  Index rowBase = rows.access.address(step);
  Index columnBase = columns.access.address(step);
  for (const TileOperand *operand : {&rows, &columns})
    for (const Access &ahead : operand->ahead)
      memref::PrefetchOp::create(
          emitter.b, ahead.storage, ahead.address(step).value(emitter.b),
          /*isWrite=*/false, /*localityHint=*/2, /*isDataCache=*/true);
  size_t height = rows.offsets.size(), width = columns.offsets.size();
  // The shorter side varies fastest, as it is the one held in registers.
  SmallVector<Value> left(height), right(width);
  for (size_t i = 0; i < sums.size(); ++i) {
    size_t row = width <= height ? i / width : i % height;
    size_t column = width <= height ? i % width : i / height;
    if (!right[column])
      right[column] =
          loadColumn(columns.access, columnBase + columns.offsets[column]);
    if (!left[row])
      left[row] = loadRow(rows.access, rowBase + rows.offsets[row]);
    Value &sum = sums[row * width + column];
    sum = multiplyAdd(emitter, left[row], right[column], sum);
  }
  return sums;
}

static Carried addOuterProducts(Emitter &emitter, const TileOperand &rows,
                                const TileOperand &columns, int64_t lanes,
                                ArrayRef<Span> terms, Carried start) {
  ImplicitLocOpBuilder &b = emitter.b;
  auto repeated = [&](const Access &from, Index address) -> Value {
    return vector::BroadcastOp::create(b, VectorType::get(lanes, from.element),
                                       load(b, from, address, 0, 1));
  };
  auto contiguous = [&](const Access &from, Index address) {
    return load(b, from, address, 1, lanes);
  };
  return emitLoops(b, terms, std::move(start),
                   [&](ArrayRef<Index> step, Carried sums) {
                     return addProducts(emitter, rows, repeated, columns,
                                        contiguous, step, std::move(sums));
                   });
}

Carried cpu::sumOuterProducts(Emitter &emitter, const TileOperand &rows,
                              const TileOperand &columns, int64_t lanes,
                              ArrayRef<Span> terms) {
  return addOuterProducts(emitter, rows, columns, lanes, terms,
                          zeros(emitter.b, rows, columns, lanes));
}

Carried cpu::sumOuterProductsInChunks(Emitter &emitter, const TileOperand &rows,
                                      const TileOperand &columns, Index steps,
                                      function_ref<void(Index)> meanwhile) {
  int64_t lanes = emitter.target.lanes(rows.access.element);
  return emitLoop(
      emitter.b, {0, ceilDiv(steps, kChunkSteps)},
      zeros(emitter.b, rows, columns, lanes), [&](Index chunk, Carried sums) {
        meanwhile(chunk);
        Index first = chunk * kChunkSteps;
        return addOuterProducts(emitter, rows, columns, lanes,
                                {{first, min(kChunkSteps, steps - first)}},
                                std::move(sums));
      });
}

Carried cpu::sumDotProducts(Emitter &emitter, const TileOperand &rows,
                            const TileOperand &columns, ArrayRef<Span> terms) {
  ImplicitLocOpBuilder &b = emitter.b;
  int64_t lanes = emitter.target.lanes(rows.access.element);
  int64_t length = *terms.back().size.constant();
  auto addRun = [&](ArrayRef<Index> outer, Carried sums) {
    auto addVector = [&](Index start, int64_t count, Carried now) {
      SmallVector<Index> step(outer);
      step.push_back(start);
      auto read = [&](const Access &from, Index address) {
        return resize(b, load(b, from, address, 1, count), lanes);
      };
      return addProducts(emitter, rows, read, columns, read, step,
                         std::move(now));
    };
    sums = emitLoop(b, {0, length / lanes}, std::move(sums),
                    [&](Index vector, Carried now) {
                      return addVector(vector * lanes, lanes, std::move(now));
                    });
    int64_t rest = length % lanes;
    return rest ? addVector(length - rest, rest, std::move(sums)) : sums;
  };
  Carried sums =
      emitLoops(b, terms.drop_back(), zeros(b, rows, columns, lanes), addRun);

  sums.resize(llvm::alignTo(sums.size(), lanes), Value(sums.back()));
  Carried totals;
  for (size_t first = 0; first < sums.size(); first += lanes)
    totals.push_back(sumEach(b, ArrayRef(sums).slice(first, lanes)));
  return totals;
}
