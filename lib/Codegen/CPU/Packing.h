//===- Packing.h - Copies operands into a better order ----------*- C++ -*-===//

#ifndef NN_LIB_CODEGEN_CPU_PACKING_H
#define NN_LIB_CODEGEN_CPU_PACKING_H

#include "nn/Codegen/Schedule/Nest.h"

namespace mlir::nn::cpu {

SmallVector<unsigned> loopsMoving(const schedule::Access &operand);

/// Whether `nest` only writes what it reads.
bool isCopy(const schedule::Nest &nest);

/// The longest static loop along which `access` has stride 1.
std::optional<unsigned> contiguousLoop(const schedule::Nest &nest,
                                       const schedule::Access &access);

/// Whether two loops reach the same elements, which packing would repeat.
bool hasWindows(const schedule::Nest &nest, const schedule::Access &operand);

/// Emits the tasks that copy `value` from one access to another. Of `loops`,
/// only those that move the destination run.
void emitCopy(schedule::Emitter &emitter, ArrayRef<schedule::Loop> loops,
              Value value, const schedule::Access &from,
              const schedule::Access &to);

/// The same for a copy into panels. The last of `loops` is static, and
/// contiguous on both sides. The source goes on along `across`, and the
/// destination along `down`.
void emitPanelCopy(schedule::Emitter &emitter, ArrayRef<schedule::Loop> loops,
                   unsigned across, unsigned down, const schedule::Access &from,
                   const schedule::Access &to);

/// Scratch memory for the elements that `operand` reaches, dense in `order`,
/// outermost first, and with room for `slack` more.
schedule::Access allocateLike(schedule::Emitter &emitter,
                              const schedule::Nest &nest,
                              const schedule::Access &operand,
                              ArrayRef<unsigned> order, int64_t slack = 0);

/// Copies what `read` reaches into such memory, and has it read from there.
void pack(schedule::Emitter &emitter, const schedule::Nest &nest,
          schedule::Binding &read, ArrayRef<unsigned> order);

/// Runs `schedule` on `nest`, whose vectors lie along `loop`. An operand that
/// is not contiguous there goes through scratch memory that is, if `isStaged`.
void withStagedOperands(
    schedule::Emitter &emitter, schedule::Nest &nest, unsigned loop,
    function_ref<bool(const schedule::Stage &, const schedule::Access &)>
        isStaged,
    function_ref<void()> schedule);

/// The same, for the operands for which it pays in a nest of plain loops.
void withContiguousOperands(schedule::Emitter &emitter, schedule::Nest &nest,
                            unsigned loop, function_ref<void()> schedule);

} // namespace mlir::nn::cpu

#endif // NN_LIB_CODEGEN_CPU_PACKING_H
