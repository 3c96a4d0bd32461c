//===- PoolWindows.h - Where a pool's windows lie along an axis -*- C++ -*-===//

#ifndef NN_CONVERSION_NNTOLINALG_POOLWINDOWS_H
#define NN_CONVERSION_NNTOLINALG_POOLWINDOWS_H

#include "nn/Dialect/NN/Builders/Index.h"
#include "nn/Dialect/NNOps.h"

#include <cstdint>
#include <optional>

namespace mlir::nn {

/// Relates inputs, outputs and taps by `input = start(output) + tap`.
class PoolWindows {
public:
  PoolWindows(PoolGeometryAttr geometry, int64_t axis, Index inputs,
              Index outputs);

  struct Link {
    /// Within the tensor even if the link does not exist.
    Index position;
    Index tap;
    Condition exists;
  };

  /// `tap` is below `longest()`.
  Link inputOf(Index output, Index tap) const;
  /// One of the windows that hold `input`; `which` is below `overlap()`.
  Link outputOf(Index input, Index which) const;

  /// The most taps in a window, and the most windows on an input.
  Index longest() const { return window; }
  Index overlap() const;

  /// The size of a window, without its padding.
  Index inputsIn(Index output) const;

  /// Taps are numbered in row-major order, with this extent along this axis. It
  /// does not depend on which extents are static.
  Index tapRadix() const { return radix; }

  /// The stride, if `input = output * stride + tap` always exists.
  std::optional<int64_t> linearStride() const;

private:
  enum class Kind { Even, Padded, Uneven };

  Index start(Index output) const;
  Index end(Index output) const;

  Kind kind = Kind::Even;
  Index inputs, outputs;
  Index window, radix;
  Index stride = 1, before = 0;
  bool isGlobal = false;
};

} // namespace mlir::nn

#endif // NN_CONVERSION_NNTOLINALG_POOLWINDOWS_H
