//===- CallMemory.h - The memory that a call borrows ------------*- C++ -*-===//

#ifndef NN_LIB_RUNTIME_CALLMEMORY_H
#define NN_LIB_RUNTIME_CALLMEMORY_H

#include "nn/Runtime/Buffer.h"

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <unordered_map>

namespace mlir::nn {

/// The arena and a pool of blocks, both kept from call to call, so that
/// repeating a call asks the system for no tensor memory. Functions that return
/// a pointer return null when there is too little.
class CallMemory {
public:
  enum class Use { Temporary, Result };
  using Allocator = std::function<Buffer(int64_t bytes)>;

  /// Frees everything, and takes memory from `allocator` instead of the host.
  void setAllocator(Allocator allocator);

  /// Gives the calls of each program a pool of their own, so that programs
  /// which take turns do not free each other's blocks. They share the arena.
  void setProgram(const void *next);
  void forget(const void *ended);

  /// Takes back every block and returns the arena.
  void *beginCall(int64_t arenaBytes);

  /// These two may be called from any thread. A block that is `given` serves in
  /// place of one from the pool, and does not join it.
  void *acquire(int64_t bytes, Use use, Buffer given = {});
  /// Returns false if `data` is not a loan.
  bool release(void *data);

  int64_t getPeakBytes() const { return peakBytes; }
  /// For a call that is replayed, and so asks for nothing.
  void setPeakBytes(int64_t bytes) { peakBytes = bytes; }

private:
  struct Loan {
    Buffer block;
    int64_t temporaryBytes;
    bool isOwn;
  };
  /// Idle blocks by size.
  using Pool = std::multimap<int64_t, Buffer>;

  static void keep(Pool &pool, Loan &loan);
  Buffer findBlock(int64_t bytes);

  Allocator allocate = Buffer::allocate;
  std::mutex mutex;
  Buffer arena;
  std::unordered_map<void *, Loan> loans;
  /// What this call has released, and what the call before it left. A block
  /// that a whole call ignores is freed, so changing shapes do not pile up.
  Pool released, inherited;
  const void *program = nullptr;
  std::unordered_map<const void *, Pool> parked;
  int64_t liveBytes = 0;
  int64_t peakBytes = 0;
};

} // namespace mlir::nn

#endif // NN_LIB_RUNTIME_CALLMEMORY_H
