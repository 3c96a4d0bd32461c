//===- ProgramCache.h - Compiled programs, kept on disk ---------*- C++ -*-===//

#ifndef NN_EXECUTION_COMPILE_PROGRAMCACHE_H
#define NN_EXECUTION_COMPILE_PROGRAMCACHE_H

#include "nn/Execution/Compile/ObjectCode.h"
#include "nn/Execution/Compile/Signature.h"
#include "nn/Execution/Compile/Target.h"

#include <cstdint>
#include <optional>
#include <string>

namespace mlir::nn {

/// Returns a name for the machine code of `functions`, from everything that it
/// depends on: the module with its locations, the passes, this build of the
/// compiler and the processor. Returns nothing if some of that is unknown.
std::optional<std::string> getCacheKey(ModuleOp module,
                                       ArrayRef<const Signature *> functions,
                                       const TargetOptions &target);

/// The same for whatever follows from `description` and this build.
std::optional<std::string> getCacheKey(StringRef description);

/// A directory with a file for each program. It needs no locks: a file appears
/// by a rename, and has a checksum. Nothing here fails; at worst it is a miss.
class ProgramCache {
public:
  /// Returns the user's cache, as the environment describes it, unless it is
  /// turned off or cannot be used.
  static std::optional<ProgramCache> open();

  std::optional<ObjectFiles> lookup(StringRef key) const;
  void store(StringRef key, const ObjectFiles &objects) const;

private:
  std::string pathOf(StringRef key) const;
  void writeEntry(StringRef key, StringRef contents) const;
  std::string getLedgerPath() const;
  void countBlocks(uint64_t count) const;
  /// Lists the entries, and starts the ledger anew.
  void removeLeastRecentlyUsed() const;

  std::string directory;
  uint64_t maxBytes = 0;
};

} // namespace mlir::nn

#endif // NN_EXECUTION_COMPILE_PROGRAMCACHE_H
