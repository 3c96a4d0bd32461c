//===- WinogradSpectra.h - Transformed operands and products ----*- C++ -*-===//

#ifndef NN_LIB_CODEGEN_CPU_WINOGRAD_WINOGRADSPECTRA_H
#define NN_LIB_CODEGEN_CPU_WINOGRAD_WINOGRADSPECTRA_H

#include "Contraction/RegisterTile.h"
#include "WinogradPlan.h"

namespace mlir::nn::cpu {

/// A matrix for each point, cut into panels that are as wide as a register
/// tile: [copy][point][panel][row][column].
struct Spectrum {
  Index address(Index copy, Index point, Index panel, Index row) const {
    return data.address({copy, point, panel, row});
  }
  Index pointStride() const { return data.strides[1]; }
  Index panelStride() const { return data.strides[2]; }

  void write(ImplicitLocOpBuilder &b, Value vector, Index address) const;
  /// Ends each task that writes.
  void publish(ImplicitLocOpBuilder &b) const;

  schedule::Access data;
  int64_t panels = 0, width = 0;
  /// Whether writes go past the caches, which could not hold it anyway.
  bool isStreamed = false;
};

/// A block of tiles, and the copy of the spectra that holds it.
struct TileBlock {
  Index number, copy;
};

class Spectra {
public:
  /// Allocates them.
  Spectra(schedule::Emitter &emitter, const WinogradPlan &plan);

  /// The last block may be short.
  Index countTiles(TileBlock block) const;

  /// At one point, sets a panel of `pixels` to `image` times `filter`.
  void multiplyByFilter(TileBlock block, Index point, Index panel) const;
  /// At one point, adds `image`, transposed, times a panel of `pixels` to a
  /// copy of `filter`.
  void addToFilter(TileBlock block, Index point, Index panel, Index copy,
                   Condition isFirst) const;

  /// Tiles by depth, tiles by features, and depth by features.
  Spectrum image, pixels, filter;

private:
  using RowTileBody = function_ref<void(Index tile, Index row, int64_t height)>;

  Spectrum allocate(int64_t copies, int64_t rows, int64_t run,
                    int64_t runs) const;
  int64_t countRowTiles(int64_t rows) const;
  void forEachRowTile(int64_t rows, RowTileBody body) const;
  void multiplyTile(const TileOperand &left, TileOperand right,
                    ArrayRef<schedule::Span> terms, const Spectrum &to,
                    Index address, Condition isFirst) const;
  void lookAhead(TileOperand &operand, const Spectrum &spectrum, Index distance,
                 Index tile) const;
  void prefetchTensors(TileOperand &operand, TileBlock block, Index step,
                       int64_t steps, ArrayRef<int64_t> stepsPerLoop) const;

  schedule::Emitter &emitter;
  ImplicitLocOpBuilder &b;
  const WinogradPlan &plan;
  Type element;
  int64_t lanes, lineElements;
};

} // namespace mlir::nn::cpu

#endif // NN_LIB_CODEGEN_CPU_WINOGRAD_WINOGRADSPECTRA_H
