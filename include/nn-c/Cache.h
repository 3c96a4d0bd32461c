//===- Cache.h - What a front end keeps beside compiled code ------*- C -*-===//

#ifndef NN_C_CACHE_H
#define NN_C_CACHE_H

#include "nn-c/Program.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Internal: keeps `size` bytes in the disk cache. `key` names all that they
/// depend on, but for this build of the compiler.
void nnCacheStore(const char *key, const char *bytes, size_t size);

/// Internal: passes them to `callback`, if they are still there.
void nnCacheLookup(const char *key, NnTextCallback callback, void *userData);

#ifdef __cplusplus
}
#endif

#endif // NN_C_CACHE_H
