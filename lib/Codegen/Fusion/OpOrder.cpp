//===- OpOrder.cpp - The order of ops in blocks that change ---------------===//

#include "nn/Codegen/Fusion/OpOrder.h"

#include <limits>

using namespace mlir;
using namespace mlir::nn;

/// Spreads numbers evenly over the new ops around `op`. Where these find too
/// little room, ever more of their neighbours move over.
void OpOrder::number(Operation *op) {
  if (numbers.contains(op))
    return;
  Operation *before = op->getPrevNode(), *after = op->getNextNode();
  uint64_t count = 1;
  for (uint64_t wanted = 0;; wanted = count) {
    for (uint64_t taken = 0;
         before && (taken < wanted || !numbers.contains(before));
         ++taken, ++count)
      before = before->getPrevNode();
    for (uint64_t taken = 0;
         after && (taken < wanted || !numbers.contains(after));
         ++taken, ++count)
      after = after->getNextNode();

    uint64_t low = before ? numbers.at(before) : 0;
    uint64_t high =
        after ? numbers.at(after) : std::numeric_limits<uint64_t>::max();
    uint64_t gap = (high - low) / (count + 1);
    if (gap < count)
      continue;
    for (Operation *next = before ? before->getNextNode()
                                  : &op->getBlock()->front();
         next != after; next = next->getNextNode())
      numbers[next] = low += gap;
    return;
  }
}

bool OpOrder::isBefore(Operation *first, Operation *second) {
  number(first);
  number(second);
  return numbers.at(first) < numbers.at(second);
}
