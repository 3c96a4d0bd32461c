//===- Cache.cpp - What a front end keeps beside compiled code ------------===//

#include "nn-c/Cache.h"

#include "nn/Execution/Compile/ProgramCache.h"

using namespace mlir;
using namespace mlir::nn;

void nnCacheStore(const char *key, const char *bytes, size_t size) {
  std::optional<std::string> name = getCacheKey(key);
  std::optional<ProgramCache> cache = ProgramCache::open();
  if (!name || !cache)
    return;
  ObjectFiles entry;
  entry.push_back(llvm::MemoryBuffer::getMemBuffer(
      {bytes, size}, key, /*RequiresNullTerminator=*/false));
  cache->store(*name, entry);
}

void nnCacheLookup(const char *key, NnTextCallback callback, void *userData) {
  std::optional<std::string> name = getCacheKey(key);
  std::optional<ProgramCache> cache = ProgramCache::open();
  if (!name || !cache)
    return;
  if (std::optional<ObjectFiles> entry = cache->lookup(*name))
    for (const std::unique_ptr<llvm::MemoryBuffer> &bytes : *entry)
      callback(bytes->getBufferStart(), bytes->getBufferSize(), userData);
}
