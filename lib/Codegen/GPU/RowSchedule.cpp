//===- RowSchedule.cpp - Several stages on a row in registers -------------===//
//
// A team of threads takes a row, and each member the same few vectors of it in
// every stage. So a stage's results wait in registers, and only totals pass
// between threads. A total over the rows is summed for each block, and a second
// launch adds the blocks up.
//
//===----------------------------------------------------------------------===//

#include "Alignment.h"
#include "Schedules.h"
#include "Team.h"

#include "nn/Codegen/Schedule/Accumulators.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <numeric>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::device;
using namespace mlir::nn::schedule;
using vector::CombiningKind;

/// A row up to this long belongs to one thread.
static constexpr int64_t kMostColumnsAlone = 8;
/// The rows in a block, if it has work to do once for each column.
static constexpr int64_t kRowsForSharedReads = 8, kRowsForColumnSums = 16;
static constexpr int64_t kMostRounds = 32;
static constexpr int64_t kMostStagedBytes = 16384;
/// The elements of a row that one thread holds, with many rows and with few.
static constexpr int64_t kMostElements = 16, kFewestElements = 8;

namespace {
/// A thread's vectors of one row of a tensor. A row's total is one scalar.
using Held = SmallVector<Value>;

/// Keeps what a thread has read, so that stages share it.
class Reads {
public:
  const Held *find(const Access &access) const;
  void add(const Access &access, Held held) {
    known.emplace_back(access, std::move(held));
  }

private:
  SmallVector<std::pair<Access, Held>, 0> known;
};

/// One row, as one thread sees it.
struct Row {
  explicit Row(Condition exists) : exists(exists) {}

  Condition exists;
  /// For each of the thread's vectors.
  SmallVector<SmallVector<Index>> positions;
  SmallVector<Condition> isInside;
  Reads reads;
  DenseMap<Value, Held> results;
};

class RowSchedule {
public:
  RowSchedule(Grid &grid, const Rows &kernel);
  void emit();

private:
  bool sumsColumns(const RowStage &stage) const {
    return !stage.nest.accumulators.empty() &&
           !stage.nest.loops.back().isReduction;
  }
  bool movesAlong(const Access &access, const FlatLoops &loops) const {
    return llvm::any_of(loops.getLoops(),
                        [&](unsigned loop) { return access.moves(loop); });
  }
  SmallVector<Access> findReads(bool alongRows) const;
  void chooseLanes();
  void chooseTeams();

  Row place(Index number, const Team &team);
  Held read(const Access &access, const Row &row);
  Reads readColumnOperands(ThreadBlock &block, const Team &team);
  Point pointOf(const RowStage &stage, const Row &row, int64_t step);
  void runPerRow(const RowStage &stage, Row &row, const Team &team);
  void run(const RowStage &stage, Row &row, Team &team,
           MutableArrayRef<Value> &columnSums);
  void finishRow(const RowStage &stage, Row &row, Team &team, Carried sums);
  void storeColumnSums(ThreadBlock &block, const Team &team, Carried sums);

  Grid &grid;
  ImplicitLocOpBuilder &b;
  const Rows &kernel;
  FlatLoops rows, columns;
  Lanes lanes;
  /// A team's threads, the vectors that each takes, and the rows in turn.
  int64_t teamSize = 1, steps = 1, rounds = 1;
  SmallVector<Partials, 0> partials;
};
} // namespace

const Held *Reads::find(const Access &access) const {
  auto same = [](Index a, Index b) {
    return a.constant() ? a.constant() == b.constant()
                        : !b.constant() && a.folded() == b.folded();
  };
  for (const auto &[other, held] : known)
    if (other.storage == access.storage && same(other.offset, access.offset) &&
        llvm::equal(other.strides, access.strides, same))
      return &held;
  return nullptr;
}

RowSchedule::RowSchedule(Grid &grid, const Rows &kernel)
    : grid(grid), b(grid.b), kernel(kernel) {
  chooseLanes();
  const Nest &nest = kernel.stages.front().nest;
  rows = {nest, llvm::to_vector(llvm::seq(kernel.rowRank))};
  columns = {
      nest,
      llvm::to_vector(llvm::seq<unsigned>(kernel.rowRank, nest.loops.size())),
      lanes.count};
  chooseTeams();
}

void RowSchedule::chooseLanes() {
  ArrayRef<Loop> loops = kernel.stages.front().nest.loops;
  lanes = {loops.size() - 1,
           std::gcd(knownFactor(loops.back().extent), kMostLanes)};
  for (const RowStage &stage : kernel.stages) {
    auto values = llvm::to_vector(llvm::make_second_range(stage.given));
    for (const Accumulator &accumulator : stage.nest.accumulators)
      values.push_back(accumulator.next);
    auto supplied = llvm::to_vector(llvm::make_second_range(stage.taken));
    if (!stage.isPerRow)
      lanes.count = widestLanes(grid.emitter, stage.nest, *lanes.loop, values,
                                lanes.count, supplied);
  }
}

/// The distinct reads that vary from row to row, or those that only do by
/// column.
SmallVector<Access> RowSchedule::findReads(bool alongRows) const {
  SmallVector<Access> found;
  Reads seen;
  for (const RowStage &stage : kernel.stages)
    for (const auto &[value, access] : stage.nest.body.reads) {
      bool isByRow = movesAlong(access, rows) || !movesAlong(access, columns);
      if (access.storage && isByRow == alongRows && !seen.find(access)) {
        seen.add(access, {});
        found.push_back(access);
      }
    }
  return found;
}

void RowSchedule::chooseTeams() {
  int64_t vectors = columns.typicalSize();
  // More elements for each thread make fewer shuffles, but fewer blocks.
  bool isPlenty =
      rows.typicalSize() >=
      kWantedBlocks * kBlockThreads * kMostElements / (vectors * lanes.count);
  if (vectors * lanes.count > kMostColumnsAlone)
    teamSize = threadsFor(std::max(
        llvm::divideCeilSigned(vectors * lanes.count,
                               isPlenty ? kMostElements : kFewestElements),
        std::min<int64_t>(vectors, 8)));
  steps = llvm::divideCeilSigned(vectors, teamSize);

  int64_t teams = kBlockThreads / teamSize, wanted = 1;
  if (!findReads(/*alongRows=*/false).empty())
    wanted = kRowsForSharedReads;
  if (llvm::any_of(kernel.stages,
                   [&](const RowStage &stage) { return sumsColumns(stage); }))
    wanted =
        std::max(kRowsForColumnSums, rows.typicalSize() / (4 * kWantedBlocks));
  rounds = std::clamp<int64_t>(
      std::min(wanted, rows.size().upperBound()) / teams, 1, kMostRounds);
}

/// Past the last row or column a thread repeats it, and its results are unused.
Row RowSchedule::place(Index number, const Team &team) {
  Row row(number < rows.size());
  SmallVector<Index> position(kernel.stages.front().nest.loops.size());
  rows.place(min(number, rows.size() - 1).within(0, rows.size().upperBound()),
             position);
  for (int64_t step = 0; step < steps; ++step) {
    Index column = step * teamSize + team.member;
    columns.place(min(column, columns.size() - 1), position);
    row.positions.push_back(position);
    row.isInside.push_back(column < columns.size());
  }
  return row;
}

Held RowSchedule::read(const Access &access, const Row &row) {
  if (!movesAlong(access, columns))
    return {load(b, access, access.address(row.positions[0]), 0, 1)};
  Index stride = access.strides.back();
  return llvm::map_to_vector(row.positions, [&](ArrayRef<Index> position) {
    return load(b, access, access.address(position), stride,
                stride.constant() == 0 ? 1 : lanes.count);
  });
}

/// A norm's scale, say. The block reads it once, and its teams share that.
Reads RowSchedule::readColumnOperands(ThreadBlock &block, const Team &team) {
  Row first = place(0, team);
  Reads reads;
  SmallVector<std::pair<Access, Access>> staged;
  int64_t bytes = 0;
  for (const Access &access : findReads(/*alongRows=*/false)) {
    int64_t count = steps * teamSize * lanes.count;
    bytes += count * kernel::storedBytes(access.element);
    if (teamSize == kBlockThreads || bytes > kMostStagedBytes ||
        !access.moves(*lanes.loop))
      reads.add(access, read(access, first));
    else
      staged.emplace_back(access, block.share(access.element, count));
  }
  if (staged.empty())
    return reads;
  auto slot = [&](size_t step) {
    return (static_cast<int64_t>(step) * teamSize + team.member) * lanes.count;
  };
  grid.onlyIf(team.number == 0, [&] {
    for (const auto &[access, shared] : staged)
      for (auto [step, vector] : llvm::enumerate(read(access, first)))
        store(b, vector, shared, slot(step), 1);
  });
  block.barrier();
  for (const auto &[access, shared] : staged)
    reads.add(access,
              llvm::map_to_vector(llvm::seq<size_t>(steps), [&](size_t step) {
                return load(b, shared, slot(step), 1, lanes.count);
              }));
  return reads;
}

Point RowSchedule::pointOf(const RowStage &stage, const Row &row,
                           int64_t step) {
  Point point(grid.emitter, stage.nest.body, row.positions[step],
              stage.isPerRow ? Lanes() : lanes);
  auto supply = [&](Value name, const Held &held) {
    point.supply(name, held[held.size() == 1 ? 0 : step]);
  };
  for (const auto &[name, access] : stage.nest.body.reads)
    if (access.storage)
      supply(name, *row.reads.find(access));
  for (auto [tensor, name] : stage.taken)
    supply(name, row.results.at(tensor));
  return point;
}

void RowSchedule::runPerRow(const RowStage &stage, Row &row, const Team &team) {
  Point point = pointOf(stage, row, 0);
  for (auto [tensor, name] : stage.given)
    row.results[tensor] = {point.get(name)};
  grid.onlyIf(row.exists & (team.member == 0), [&] { point.write(); });
}

/// Takes the sums that it adds to off the front of `columnSums`.
void RowSchedule::run(const RowStage &stage, Row &row, Team &team,
                      MutableArrayRef<Value> &columnSums) {
  ArrayRef<Accumulator> accumulators = stage.nest.accumulators;
  Carried rowSums(accumulators.size());
  for (int64_t step = 0; step < steps; ++step) {
    Point point = pointOf(stage, row, step);
    for (auto [tensor, name] : stage.given)
      row.results[tensor].push_back(point.get(name));
    Condition counts = sumsColumns(stage) ? row.exists : row.isInside[step];
    for (auto [position, accumulator] : llvm::enumerate(accumulators)) {
      CombiningKind kind = *accumulator.combiner;
      Value term = point.get(accumulator.next);
      term = counts.select(term, neutral(b, kind, term.getType()));
      Value &sum = sumsColumns(stage) ? columnSums[position * steps + step]
                                      : rowSums[position];
      sum = sum ? combine(b, kind, sum, term) : term;
    }
    if (!stage.nest.body.writes.empty())
      grid.onlyIf(row.exists & row.isInside[step], [&] { point.write(); });
  }
  if (sumsColumns(stage))
    columnSums = columnSums.drop_front(accumulators.size() * steps);
  else if (!accumulators.empty())
    finishRow(stage, row, team, rowSums);
}

void RowSchedule::finishRow(const RowStage &stage, Row &row, Team &team,
                            Carried sums) {
  const Nest &nest = stage.nest;
  SmallVector<CombiningKind> kinds;
  for (auto [accumulator, sum] : llvm::zip(nest.accumulators, sums))
    sum = combineLanes(b, kinds.emplace_back(*accumulator.combiner), sum);
  team.combine(kinds, sums);
  Point point(grid.emitter, nest.finish, row.positions[0], {});
  bindTotals(point, nest.accumulators, sums, /*isPartial=*/false);
  for (const Accumulator &accumulator : nest.accumulators)
    row.results[accumulator.totals.front()] = {
        point.get(accumulator.totals.front())};
  if (!nest.finish.writes.empty())
    grid.onlyIf(row.exists & (team.member == 0), [&] { point.write(); });
}

void RowSchedule::storeColumnSums(ThreadBlock &block, const Team &team,
                                  Carried sums) {
  SmallVector<CombiningKind> kinds;
  SmallVector<Access> targets;
  const Partials *next = partials.begin();
  for (const RowStage &stage : kernel.stages)
    if (sumsColumns(stage))
      for (auto [accumulator, write] : llvm::zip(
               stage.nest.accumulators, next++->writing(block.number).writes)) {
        kinds.append(steps, *accumulator.combiner);
        targets.push_back(write.access);
      }
  Team(b, block, kBlockThreads / teamSize, teamSize, /*isInLoop=*/false)
      .combine(kinds, sums);
  Row row = place(0, team);
  for (int64_t step = 0; step < steps; ++step)
    grid.onlyIf((team.number == 0) & row.isInside[step], [&] {
      for (auto [position, target] : llvm::enumerate(targets))
        store(b, sums[position * steps + step], target,
              target.address(row.positions[step]), 1);
    });
}

void RowSchedule::emit() {
  int64_t teams = kBlockThreads / teamSize;
  Index blocks = ceilDiv(rows.size(), teams * rounds);
  for (const RowStage &stage : kernel.stages)
    if (sumsColumns(stage))
      partials.emplace_back(grid.emitter, stage.nest, columns.getLoops(),
                            blocks);

  grid.launch(blocks, [&](ThreadBlock &block) {
    Team team(b, block, teamSize, 1, /*isInLoop=*/rounds > 1);
    Reads columnOperands = readColumnOperands(block, team);
    Carried start;
    for (const RowStage &stage : kernel.stages)
      for (const Accumulator &accumulator : stage.nest.accumulators)
        if (sumsColumns(stage))
          start.append(steps,
                       neutral(b, *accumulator.combiner,
                               lanes.typeOf(accumulator.next.getType())));
    Carried totals =
        emitLoop(b, {0, rounds}, start, [&](Index round, Carried sums) {
          Row row = place((block.number * rounds + round) * teams + team.number,
                          team);
          // All at once, so that they are in flight together.
          row.reads = columnOperands;
          for (const Access &access : findReads(/*alongRows=*/true))
            row.reads.add(access, read(access, row));
          MutableArrayRef<Value> unused = sums;
          for (const RowStage &stage : kernel.stages)
            stage.isPerRow ? runPerRow(stage, row, team)
                           : run(stage, row, team, unused);
          return sums;
        });
    if (!totals.empty())
      storeColumnSums(block, team, totals);
  });
  for (const Partials &sums : partials)
    scheduleLoops(grid, sums.combining());
}

void device::scheduleRows(Grid &grid, const Rows &rows) {
  RowSchedule(grid, rows).emit();
}
