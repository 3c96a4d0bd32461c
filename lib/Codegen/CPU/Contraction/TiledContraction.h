//===- TiledContraction.h - Runs a contraction by its plan ------*- C++ -*-===//
//
// A loop that the tile does not divide needs no second copy of the inner loop:
// its last tile steps back to fit, and stores only what is new.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_CODEGEN_CPU_CONTRACTION_TILEDCONTRACTION_H
#define NN_LIB_CODEGEN_CPU_CONTRACTION_TILEDCONTRACTION_H

#include "ContractionPlan.h"
#include "RegisterTile.h"
#include "nn/Codegen/Schedule/Point.h"

namespace mlir::nn::cpu {

class TiledContraction {
public:
  /// Emits the tasks that pack operands.
  TiledContraction(schedule::Emitter &emitter, schedule::Nest nest,
                   const ContractionPlan &plan);

  /// Runs whole sums, then the nest's finishing stage.
  void emitDirect();

protected:
  using Access = schedule::Access;
  using Span = schedule::Span;
  /// Counts tiles along the tile's two loops, and points along the others.
  using TilePosition = ArrayRef<Index>;
  /// Receives finished lanes of the tile, at a position of the nest.
  using Sink = function_ref<void(ArrayRef<Index>, Value, schedule::Lanes)>;

  Access &rows() { return nest.body.reads[0].access; }
  Access &columns() { return nest.body.reads[1].access; }
  Index tileCount(const TileSide &side) const;
  Index tileStart(const TileSide &side, Index tile) const;

  void packTiles(Access &operand, const TileSide &side);
  void joinReductionLoops();
  SmallVector<Index> tileSpace(double steps);
  Access allocate(int64_t size, ArrayRef<Index> strides);
  Access allocateTile();
  void forEachTile(ArrayRef<Span> tiles, function_ref<void(TilePosition)> body);
  TileOperand locate(const Access &operand, const TileSide &side,
                     TilePosition position) const;
  void prefetchUnderTile(const Access &access, TilePosition position,
                         bool isWrite);
  void multiply(const TileOperand &left, const TileOperand &right,
                ArrayRef<Span> terms, const Access &tile);
  void multiplyRows(const TileOperand &left, TileOperand right,
                    ArrayRef<Span> terms, const Access &tile);
  schedule::Carried sumWindows(TileOperand left, TileOperand right,
                               int64_t count, ArrayRef<Span> terms);
  void drain(TilePosition tilePosition, const Access &tile, Sink sink);
  SmallVector<int64_t> vectorStarts(int64_t count) const;

  schedule::Emitter &emitter;
  ImplicitLocOpBuilder &b;
  schedule::Nest nest;
  ContractionPlan plan;
  Type element;
  int64_t lanes;
  SmallVector<unsigned> reduced;
  /// The parallel loops, outermost first; the tile's own count tiles.
  SmallVector<unsigned> order;
  /// The column tiles that run on one row tile while it is in the first cache.
  int64_t panelsPerBlock = 1;
};

} // namespace mlir::nn::cpu

#endif // NN_LIB_CODEGEN_CPU_CONTRACTION_TILEDCONTRACTION_H
