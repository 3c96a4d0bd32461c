//===- Grid.h - Launches, blocks and shared memory --------------*- C++ -*-===//

#ifndef NN_LIB_CODEGEN_GPU_GRID_H
#define NN_LIB_CODEGEN_GPU_GRID_H

#include "nn/Codegen/Kernels/UniqueFunctions.h"
#include "nn/Codegen/Schedule/Nest.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::nn::device {

inline constexpr int64_t kWarpThreads = 32;
inline constexpr int64_t kBlockThreads = 256;
/// Two blocks for each multiprocessor of a large card.
inline constexpr int64_t kWantedBlocks = 264;

/// What a kernel's code can ask of the block that runs it.
class ThreadBlock {
public:
  ThreadBlock(ImplicitLocOpBuilder &b, gpu::GPUFuncOp kernel)
      : b(b), kernel(kernel) {}

  /// Which block's work is at hand, and which of its threads this is.
  Index number, thread;

  /// `count` elements of shared memory; the caller gives the strides.
  schedule::Access share(Type element, int64_t count);
  void barrier();
  /// The scalar that the thread whose number differs in `bit` has.
  Value exchange(Value scalar, int64_t bit);

private:
  ImplicitLocOpBuilder &b;
  gpu::GPUFuncOp kernel;
};

/// Emits the launches of one kernel of the program.
class Grid {
public:
  Grid(schedule::Emitter &emitter, UniqueFunctions &kernels, StringRef name)
      : emitter(emitter), b(emitter.b), kernels(kernels), name(name) {}

  /// Runs `body` for each of `blocks` blocks of `kBlockThreads` threads,
  /// however many or few that is.
  void launch(Index blocks, function_ref<void(ThreadBlock &)> body);

  /// Runs `body` in a thread of its own for each number below `count`.
  void launchThreads(Index count, function_ref<void(Index)> body);

  /// Runs `body` where `condition` holds.
  void onlyIf(Condition condition, function_ref<void()> body);

  schedule::Emitter &emitter;
  ImplicitLocOpBuilder &b;

private:
  UniqueFunctions &kernels;
  StringRef name;
};

/// Several loops walked as one, the last fastest.
class FlatLoops {
public:
  FlatLoops() = default;
  /// The last loop advances by `lanes` at a step.
  FlatLoops(const schedule::Nest &nest, ArrayRef<unsigned> loops,
            int64_t lanes = 1);

  Index size() const { return total; }
  /// The size, or a guess at a dynamic one.
  int64_t typicalSize() const { return typical; }
  ArrayRef<unsigned> getLoops() const { return loops; }

  /// Sets these loops' part of `position` to where `step` lies.
  void place(Index step, SmallVectorImpl<Index> &position) const;
  /// How far `access` has moved from its offset at `step`.
  Index offsetIn(const schedule::Access &access, Index step) const;

private:
  SmallVector<unsigned> loops;
  SmallVector<Index> steps;
  int64_t lanes = 1, typical = 1;
  Index total = 1;
};

/// `index`, which a running thread knows not to be zero, as a divisor.
Index nonzero(Index index);

} // namespace mlir::nn::device

#endif // NN_LIB_CODEGEN_GPU_GRID_H
