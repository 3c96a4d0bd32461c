//===- Sorting.cpp - Sorting and searching keys in a kernel ---------------===//

#include "Sorting.h"

#include "nn/Codegen/Schedule/Loops.h"
#include "nn/Codegen/Schedule/Point.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::device;
using namespace mlir::nn::schedule;

template <typename OpT>
static Index bitwise(ImplicitLocOpBuilder &b, Index lhs, Index rhs) {
  return Index(b, b.createOrFold<OpT>(lhs.value(b), rhs.value(b)))
      .within(0, int64_t(1) << 61);
}

/// A bitonic network. The first step of each level mirrors its halves, so that
/// every comparison points the same way.
void device::sortInBlock(Grid &grid, ThreadBlock &block, const Access &keys,
                         int64_t count, int64_t run) {
  ImplicitLocOpBuilder &b = grid.b;
  block.barrier();
  emitLoop(b, {0, llvm::Log2_64(run)}, {}, [&](Index level, const Carried &) {
    return emitLoop(b, {0, level + 1}, {}, [&](Index step, Carried none) {
      Index distance = bitwise<arith::ShLIOp>(b, 1, level - step);
      Index mask = (step == 0).select(2 * distance - 1, distance);
      grid.onlyIf(block.thread < count / 2, [&] {
        SmallVector<std::tuple<Index, Index, Value, Value>> pairs;
        for (int64_t first = 0; first < count / 2; first += kBlockThreads) {
          Index pair = first + block.thread;
          Index low = 2 * pair - bitwise<arith::AndIOp>(b, pair, distance - 1);
          Index high = bitwise<arith::XOrIOp>(b, low, mask);
          pairs.push_back(
              {low, high, load(b, keys, low, 0, 1), load(b, keys, high, 0, 1)});
        }
        for (auto [low, high, x, y] : pairs) {
          store(b, arith::MinSIOp::create(b, x, y), keys, low, 0);
          store(b, arith::MaxSIOp::create(b, x, y), keys, high, 0);
        }
      });
      block.barrier();
      return none;
    });
  });
}

Index device::countLess(ImplicitLocOpBuilder &b, const Access &keys,
                        Index first, Index count, Value key,
                        Condition orEqual) {
  Index bits = llvm::bit_width<uint64_t>(count.upperBound());
  if (bits.upperBound() > 24) {
    Value word = arith::IndexCastOp::create(b, b.getI64Type(), count.value(b));
    bits = 64 - Index(b, b.createOrFold<arith::IndexCastOp>(
                             b.getIndexType(),
                             math::CountLeadingZerosOp::create(b, word)));
  }
  auto compare = [&](arith::CmpIPredicate predicate, Value found) {
    return Condition(b, arith::CmpIOp::create(b, predicate, found, key));
  };
  // Without a branch, the loads of several searches can be in flight together.
  Carried found = emitLoop(
      b, {0, bits}, {Index(0).value(b)},
      [&](Index step, Carried state) -> Carried {
        Index known(b, state[0]);
        Index more = known + bitwise<arith::ShLIOp>(b, 1, bits - 1 - step);
        Value last = load(b, keys, first + min(more, count) - 1, 0, 1);
        Condition passes = compare(arith::CmpIPredicate::slt, last) |
                           (orEqual & compare(arith::CmpIPredicate::eq, last));
        return {(passes & (more <= count)).select(more, known).value(b)};
      },
      /*unrollUpTo=*/24);
  return Index(b, found[0]).within(0, count.upperBound());
}
