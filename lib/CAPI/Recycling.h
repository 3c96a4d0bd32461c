//===- Recycling.h - Memory that serves result after result -----*- C++ -*-===//

#ifndef NN_LIB_CAPI_RECYCLING_H
#define NN_LIB_CAPI_RECYCLING_H

#include <cstdint>

namespace mlir::nn::capi {

/// Returns memory that `recycle` keeps for a later array of the same size. Null
/// if the size is too small for that to pay, or if memory has run out.
/// If the size `varies` from call to call, a somewhat larger block serves too.
/// A frugal caller would rather free idle memory than raise the peak.
void *allocateRecyclable(int64_t bytes, bool varies, bool isFrugal);

/// Counts a call's results from another allocator towards that peak, and frees
/// idle memory for them. The call takes the count back when it ends.
void countForeignBytes(int64_t bytes);

/// Returns false if `data` did not come from `allocateRecyclable`.
bool recycle(void *data);

/// Frees the memory that waits to be used again.
void releaseRecycled();

} // namespace mlir::nn::capi

#endif // NN_LIB_CAPI_RECYCLING_H
