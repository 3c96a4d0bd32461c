//===- ContractionSchedule.cpp - Matrix products and convolutions ---------===//
//
// A short sum, as in a convolution, runs to its end in registers and goes
// straight through the epilogue. A long one, as in a filter gradient, runs a
// cache-sized block at a time into partial results, which a last nest combines.
// So does a sum whose result is not contiguous along any good tile.
//
//===----------------------------------------------------------------------===//

#include "BlockedProduct.h"
#include "LongSum.h"
#include "Packing.h"
#include "Schedules.h"
#include "Tasks.h"
#include "TiledContraction.h"
#include "Winograd/WinogradPlan.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

/// What it costs to move one result through partial results.
static constexpr double kCombiningCycles = 0.7;
/// Winograd's algorithm rounds worse, so it must be clearly faster.
static constexpr double kWinogradShare = 0.85;

namespace {
/// One way to assign the operands to the sides of the tile.
struct Candidate {
  Nest nest;
  ContractionPlan plan;
  bool isPartial;
  /// For partial results: how they are laid out, by the original loops.
  Access partial;
  Index size;
};
} // namespace

/// Sends the sums to partial results in the operands' own order, where loops
/// can join that the real result keeps apart.
static void redirectToPartial(Candidate &candidate) {
  Nest &nest = candidate.nest;
  const Access &rows = nest.body.reads[0].access;
  const Access &columns = nest.body.reads[1].access;
  SmallVector<unsigned> layout, columnsOnly;
  for (unsigned loop : nest.parallelLoops())
    (rows.moves(loop) ? layout : columnsOnly).push_back(loop);
  rows.sortOutermostFirst(layout);
  columns.sortOutermostFirst(columnsOnly);
  llvm::append_range(layout, columnsOnly);
  candidate.partial = {
      {}, rows.element, 0, nest.denseStrides(layout, candidate.size)};
  nest.finish = {
      {}, {{nest.accumulators.front().totals.front(), candidate.partial}}};
}

/// Finishes the sums that lie in `copies` partial results.
static void combine(Emitter &emitter, const Nest &nest,
                    const Candidate &candidate, Index copies) {
  const Accumulator &sum = nest.accumulators.front();
  ArrayRef<Binding> writes = nest.finish.writes;
  Access partial = candidate.partial;
  if (copies.constant() == 1 && !writes.empty()) {
    auto [value, result] = writes.front();
    if (!sum.initial && writes.size() == 1 && value == sum.totals.front())
      return emitCopy(emitter, nest.loops, value, partial, result);
    // Only a plain copy turns squares in registers.
    if (std::optional<unsigned> loop = contiguousLoop(nest, result);
        loop && partial.distance(*loop) > 1) {
      SmallVector<unsigned> order = nest.parallelLoops();
      result.sortOutermostFirst(order);
      Binding sums{sum.totals.front(), partial};
      pack(emitter, nest, sums, order);
      partial = sums.access;
    }
  }
  scheduleLoops(emitter, nest.combining(partial, copies, candidate.size));
}

/// What it costs to finish all results from their partial results.
static double combiningCycles(const Emitter &emitter, const Nest &nest) {
  double perResult = std::numeric_limits<double>::infinity();
  int64_t lanes = emitter.target.lanes(nest.body.reads[0].access.element);
  for (unsigned loop : nest.parallelLoops()) {
    int64_t count = std::min(lanes, nest.loops[loop].typicalExtent());
    Variation finish(emitter, nest.finish, loop);
    finish.markSupplied(nest.accumulators.front());
    perResult = std::min(perResult,
                         finish.cycles({}, count) / static_cast<double>(count));
  }
  return (kCombiningCycles + std::min(perResult, kTaskCycles)) *
         nest.typicalPoints(nest.parallelLoops());
}

static std::optional<Candidate>
planCandidate(const Emitter &emitter, const Nest &nest, bool isPartial) {
  SmallVector<unsigned> reduced = nest.reductionLoops();
  double steps = nest.typicalPoints(reduced);
  auto lanes = static_cast<double>(
      emitter.target.lanes(nest.body.reads[0].access.element));
  std::optional<Candidate> best;
  for (bool isSwapped : {false, true}) {
    Candidate candidate{nest, {}, isPartial, {}, {}};
    if (isSwapped)
      std::swap(candidate.nest.body.reads[0], candidate.nest.body.reads[1]);
    if (isPartial) {
      redirectToPartial(candidate);
      candidate.nest.simplify();
    }
    std::optional<ContractionPlan> plan = planContraction(
        emitter, candidate.nest,
        isPartial ? std::optional(std::min(steps, kBlockSteps)) : std::nullopt);
    if (!plan)
      continue;
    // Each lane of a dot product sums its own part of the terms.
    if (!isPartial &&
        steps > kMaxDirectSteps * (plan->usesDotProducts ? lanes : 1))
      continue;
    if (isPartial)
      plan->cycles += kTaskCycles + combiningCycles(emitter, nest);
    candidate.plan = *plan;
    if (!best || plan->cycles < best->plan.cycles)
      best = std::move(candidate);
  }
  return best;
}

static std::string describe(const Emitter &emitter,
                            const Candidate &candidate) {
  const ContractionPlan &plan = candidate.plan;
  std::string text =
      llvm::formatv("runs in register tiles of {0} x {1} {2}, the best of its "
                    "tiles at an estimated {3:n} cycles",
                    plan.rows.size, plan.columns.size,
                    plan.usesDotProducts ? "dot products" : "sums",
                    static_cast<int64_t>(std::min(plan.cycles, 1e18)));
  if (emitter.hasPairedFactors)
    text += "; it multiplies bf16 in pairs";
  if (plan.taps.count > 1)
    text += llvm::formatv("; each element that it loads serves {0} taps",
                          plan.taps.count);
  if (plan.isBlocked)
    return text + "; each task packs its own blocks";
  if (plan.rows.isPacked || plan.columns.isPacked)
    text += plan.rows.isPacked && plan.columns.isPacked
                ? "; both operands are packed first"
                : "; one operand is packed first";
  return candidate.isPartial ? text + "; its sums go through partial results"
                             : text;
}

static void emitCandidate(Emitter &emitter, const Nest &nest,
                          Candidate candidate) {
  if (candidate.isPartial)
    combine(emitter, nest, candidate,
            emitLongSum(emitter, candidate.nest, candidate.plan,
                        candidate.partial, candidate.size));
  else
    TiledContraction(emitter, candidate.nest, candidate.plan).emitDirect();
}

LogicalResult cpu::scheduleContraction(Emitter &emitter, Nest nest,
                                       bool allowsWinograd) {
  std::optional<WinogradPlan> winograd =
      allowsWinograd ? planWinograd(emitter, nest) : std::nullopt;
  nest.simplify();
  SmallVector<unsigned> reduced = nest.reductionLoops();
  if (reduced.empty() || nest.writesNothing() ||
      nest.typicalPoints(reduced) == 0)
    return failure();
  Nest matrices = nest;
  if (std::optional<ContractionPlan> plan =
          winograd ? std::nullopt : planBlockedProduct(emitter, matrices)) {
    emitter.explanation = describe(emitter, {matrices, *plan, false, {}, {}});
    emitBlockedProduct(emitter, matrices, *plan);
    return success();
  }
  std::optional<Candidate> direct = planCandidate(emitter, nest, false);
  std::optional<Candidate> partial = planCandidate(emitter, nest, true);
  if (direct && partial && partial->plan.cycles < direct->plan.cycles)
    direct.reset();
  if (const std::optional<Candidate> &rival = direct ? direct : partial;
      winograd && rival &&
      winograd->cycles < kWinogradShare * rival->plan.cycles) {
    emitter.explanation = llvm::formatv(
        "runs by Winograd's algorithm, in an estimated {0:p0} of the time",
        winograd->cycles / rival->plan.cycles);
    emitWinograd(emitter, std::move(*winograd));
    return success();
  }

  Index steps = 1;
  for (unsigned loop : reduced)
    steps = steps * nest.loops[loop].extent;
  // The length of a dynamic sum picks the schedule at run time.
  Condition isDirect = direct.has_value();
  if (direct && !steps.constant())
    isDirect = steps <= kMaxDirectSteps;
  if (!partial && isDirect.constant() != true)
    return failure();
  emitter.explanation =
      describe(emitter, isDirect.constant() == false ? *partial : *direct);
  emitBranch(emitter.b, isDirect, {}, [&](bool holds) {
    emitCandidate(emitter, nest, holds ? *direct : *partial);
    return Carried();
  });
  return success();
}
