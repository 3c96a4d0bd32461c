//===- RegisterTile.cpp - A contraction's inner loop ----------------------===//

#include "RegisterTile.h"

#include "PairedFactors.h"
#include "Shuffles.h"
#include "Target.h"
#include "nn/Codegen/Schedule/Point.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

/// Reads one register's worth of an operand at an address.
using Loader = function_ref<Value(const Access &, Index)>;

/// A loop's own counters would take a tenth of the instructions of one step.
static constexpr int64_t kUnrolledSteps = 4;

static Carried zeros(ImplicitLocOpBuilder &b, const TileOperand &rows,
                     size_t count, int64_t lanes) {
  auto type = VectorType::get(lanes, rows.access.element);
  return Carried(count, arith::ConstantOp::create(b, b.getZeroAttr(type)));
}

static Carried zeros(ImplicitLocOpBuilder &b, const TileOperand &rows,
                     const TileOperand &columns, int64_t lanes) {
  return zeros(b, rows, rows.offsets.size() * columns.offsets.size(), lanes);
}

/// Asks for the lines that `steps` steps of each stream will cover.
static void prefetchAhead(ImplicitLocOpBuilder &b, const TileOperand &operand,
                          ArrayRef<Index> step, int64_t steps) {
  for (const Access &ahead : operand.ahead) {
    int64_t line = kCacheLineBytes / kernel::storedBytes(ahead.element);
    Index stride = ahead.strides.back();
    int64_t apart = std::max<int64_t>(
        line / std::max<int64_t>(stride.constant().value_or(line), 1), 1);
    for (int64_t next = 0; next < steps; next += apart)
      memref::PrefetchOp::create(
          b, ahead.storage, (ahead.address(step) + stride * next).value(b),
          /*isWrite=*/false, /*localityHint=*/2, /*isDataCache=*/true);
  }
}

static Value addProduct(Emitter &emitter, Value row, Value column, Value sum) {
  return emitter.hasPairedFactors
             ? addPairedProducts(emitter.b, row, column, sum)
             : multiplyAdd(emitter, row, column, sum);
}

/// Adds the product of each row and each column at one step of the sum.
static Carried addProducts(Emitter &emitter, const TileOperand &rows,
                           Loader loadRow, const TileOperand &columns,
                           Loader loadColumn, ArrayRef<Index> step,
                           Carried sums) {
  Index rowBase = rows.access.address(step);
  Index columnBase = columns.access.address(step);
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
    sum = addProduct(emitter, left[row], right[column], sum);
  }
  return sums;
}

static Value loadRepeated(ImplicitLocOpBuilder &b, const Access &from,
                          Index address, int64_t lanes) {
  return vector::BroadcastOp::create(b, VectorType::get(lanes, from.element),
                                     load(b, from, address, 0, 1));
}

static Carried addOuterProducts(Emitter &emitter, const TileOperand &rows,
                                const TileOperand &columns, int64_t lanes,
                                ArrayRef<Span> terms, Carried start) {
  ImplicitLocOpBuilder &b = emitter.b;
  auto repeated = [&](const Access &from, Index address) {
    return loadRepeated(b, from, address, lanes);
  };
  auto contiguous = [&](const Access &from, Index address) {
    return load(b, from, address, 1, lanes);
  };
  Span last = terms.back();
  int64_t unroll = kUnrolledSteps;
  while (last.size.constant().value_or(0) % unroll != 0)
    --unroll;
  auto addRun = [&](ArrayRef<Index> outer, Carried sums) {
    auto addSteps = [&](Index first, int64_t count, Carried now) {
      SmallVector<Index> step(outer);
      step.push_back(first);
      prefetchAhead(b, rows, step, count);
      prefetchAhead(b, columns, step, count);
      for (int64_t next : llvm::seq(count)) {
        step.back() = first + next;
        now = addProducts(emitter, rows, repeated, columns, contiguous, step,
                          std::move(now));
      }
      return now;
    };
    Index rounds = floorDiv(last.size, unroll);
    sums = emitLoop(
        b, {0, rounds}, std::move(sums), [&](Index round, Carried now) {
          return addSteps(last.begin + round * unroll, unroll, std::move(now));
        });
    return emitLoop(b, {last.begin + rounds * unroll, mod(last.size, unroll)},
                    std::move(sums), [&](Index position, Carried now) {
                      return addSteps(position, 1, std::move(now));
                    });
  };
  return emitLoops(b, terms.drop_back(), std::move(start), addRun);
}

Carried cpu::sumWindowProducts(Emitter &emitter, const TileOperand &rows,
                               const TileOperand &columns, int64_t lanes,
                               int64_t taps, ArrayRef<Span> terms) {
  ImplicitLocOpBuilder &b = emitter.b;
  int64_t height = std::ssize(rows.offsets) - taps + 1,
          width = std::ssize(columns.offsets) / taps;
  auto addStep = [&](ArrayRef<Index> step, Carried sums) {
    prefetchAhead(b, rows, step, 1);
    Index rowBase = rows.access.address(step),
          columnBase = columns.access.address(step);
    auto right = llvm::map_to_vector(columns.offsets, [&](Index offset) {
      return load(b, columns.access, columnBase + offset, 1, lanes);
    });
    for (auto [place, offset] : llvm::enumerate(rows.offsets)) {
      Value left = loadRepeated(b, rows.access, rowBase + offset, lanes);
      for (int64_t tap : llvm::seq(taps)) {
        int64_t row = static_cast<int64_t>(place) - tap;
        for (int64_t column : llvm::seq(row >= 0 && row < height ? width : 0)) {
          Value &sum = sums[row * width + column];
          sum = addProduct(emitter, left, right[tap * width + column], sum);
        }
      }
    }
    return sums;
  };
  return emitLoops(b, terms, zeros(b, rows, height * width, lanes), addStep);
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
  return emitLoop(emitter.b, {0, ceilDiv(steps, kChunkSteps)},
                  zeros(emitter.b, rows, columns, lanes),
                  [&](Index chunk, Carried sums) {
                    meanwhile(chunk);
                    Index first = chunk * kChunkSteps;
                    Index count = mod(steps, kChunkSteps).constant() == 0
                                      ? kChunkSteps
                                      : min(kChunkSteps, steps - first);
                    return addOuterProducts(emitter, rows, columns, lanes,
                                            {{first, count}}, std::move(sums));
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
