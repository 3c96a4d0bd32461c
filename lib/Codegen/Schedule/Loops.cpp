//===- Loops.cpp - Loops and branches that fold ---------------------------===//

#include "nn/Codegen/Schedule/Loops.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::schedule;

Carried schedule::emitLoop(ImplicitLocOpBuilder &b, Span span, Carried carried,
                           function_ref<Carried(Index, Carried)> body,
                           int64_t unrollUpTo) {
  if (span.size.constant() && *span.size.constant() <= unrollUpTo) {
    for (int64_t step = 0; step < *span.size.constant(); ++step)
      carried = body(span.begin + step, carried);
    return carried;
  }
  // Counting from zero keeps a known trip count in LLVM's sight.
  Value zero = Index(0).value(b);
  Value one = Index(1).value(b);
  auto loop =
      scf::ForOp::create(b, zero, span.size.value(b), one, carried,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  Index step =
      Index(b, loop.getInductionVar()).within(0, span.size.upperBound() - 1);
  scf::YieldOp::create(
      b, body(span.begin + step, Carried(loop.getRegionIterArgs())));
  return loop.getResults();
}

Carried
schedule::emitLoops(ImplicitLocOpBuilder &b, ArrayRef<Span> spans,
                    Carried carried,
                    function_ref<Carried(ArrayRef<Index>, Carried)> body) {
  if (spans.empty())
    return body({}, std::move(carried));
  return emitLoop(b, spans.front(), std::move(carried),
                  [&](Index first, Carried outer) {
                    return emitLoops(b, spans.drop_front(), std::move(outer),
                                     [&](ArrayRef<Index> rest, Carried inner) {
                                       SmallVector<Index> counters = {first};
                                       llvm::append_range(counters, rest);
                                       return body(counters, std::move(inner));
                                     });
                  });
}

Carried schedule::emitBranch(ImplicitLocOpBuilder &b, Condition condition,
                             Carried carried,
                             function_ref<Carried(bool)> side) {
  if (std::optional<bool> known = condition.constant())
    return side(*known);
  auto branch = scf::IfOp::create(b, ValueRange(carried).getTypes(),
                                  condition.value(b), /*addThenBlock=*/true,
                                  /*addElseBlock=*/true);
  OpBuilder::InsertionGuard guard(b);
  for (bool holds : {true, false}) {
    b.setInsertionPointToStart(holds ? branch.thenBlock() : branch.elseBlock());
    scf::YieldOp::create(b, side(holds));
  }
  return branch.getResults();
}

void schedule::emitEach(ImplicitLocOpBuilder &b, Span span,
                        function_ref<void(Index)> body) {
  emitLoop(b, span, {}, [&](Index i, Carried none) {
    body(i);
    return none;
  });
}

void schedule::emitEither(ImplicitLocOpBuilder &b, Condition condition,
                          function_ref<void(bool)> side) {
  emitBranch(b, condition, {}, [&](bool holds) {
    side(holds);
    return Carried();
  });
}

Index schedule::emitPartitionPoint(ImplicitLocOpBuilder &b, Span span,
                                   function_ref<Condition(Index)> isBefore) {
  Carried bounds = values(b, {span.begin, span.begin + span.size});
  auto search = scf::WhileOp::create(b, ValueRange(bounds).getTypes(), bounds,
                                     nullptr, nullptr);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(search.getBeforeBody());
  ValueRange open = search.getBeforeArguments();
  scf::ConditionOp::create(b, (Index(b, open[0]) < Index(b, open[1])).value(b),
                           open);
  b.setInsertionPointToStart(search.getAfterBody());
  auto position = [&](Value value) {
    return Index(b, value).within(0, int64_t(1) << 61);
  };
  Index low = position(search.getAfterArguments()[0]),
        high = position(search.getAfterArguments()[1]),
        middle = floorDiv(low + high, 2);
  Condition goesUp = isBefore(middle);
  scf::YieldOp::create(b, values(b, {goesUp.select(middle + 1, low),
                                     goesUp.select(high, middle)}));
  return position(search.getResult(0));
}
