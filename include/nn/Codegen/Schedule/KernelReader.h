//===- KernelReader.h - From a kernel's linalg ops to a nest ----*- C++ -*-===//

#ifndef NN_CODEGEN_SCHEDULE_KERNELREADER_H
#define NN_CODEGEN_SCHEDULE_KERNELREADER_H

#include "nn/Codegen/Schedule/Nest.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::nn::schedule {

/// Combines [batch, outer, count, inner] updates into [batch, outer, extent,
/// inner], at the rows that [batch, count] indices give. All three are dense.
struct Scatter {
  Access updates, indices, result;
  Index batch, outer, count, extent, inner;
  /// Whether the result starts as it is, rather than as zeros.
  bool accumulates;
  vector::CombiningKind kind;

  /// The attribute of an `nn.scatter_add` in a kernel that says so.
  static constexpr StringLiteral kAccumulates = "accumulates";

  /// The row that an update goes to.
  Index row(ImplicitLocOpBuilder &b, Index item, Index update) const;
};

/// Dense [outer, length, inner] elements, each line along `length` of which an
/// op maps to the same line of its result.
struct Lines {
  Access input, result;
  Index outer, length, inner;
  /// Those of a running sum, if it has any.
  std::optional<Access> factors = std::nullopt;
  /// Of a running reduction.
  vector::CombiningKind kind = vector::CombiningKind::ADD;
  bool isReversed = false;
};

/// The Fourier transform of lines whose numbers have one part, or two.
struct Spectra {
  Lines lines;
  /// The lines are padded to this many points, and the results cut short.
  int64_t points, frequencies;
  int64_t inputParts, resultParts;
  /// Of the exponent.
  int64_t sign;
};

/// `count` dense square matrices, and what an op gives for each.
struct Matrices {
  /// An `nn.lu`, an `nn.cholesky` or an `nn.solve_triangular`.
  Operation *op;
  Index count, order;
  Access matrix;
  /// A result that nothing uses has no storage.
  SmallVector<Access> results;
  /// The right-hand sides of a solution.
  Access rhs = {};
  Index columns = 0;
};

/// An operand that is computed where it is needed: `value`, at a point of
/// `nest`, whose loops are the operand's axes.
struct Producer {
  Nest nest;
  Value value;
};

/// One generic of a row kernel, as a nest over all the kernel's loops.
struct RowStage {
  Nest nest;
  /// Whether it does not cover the columns.
  bool isPerRow = false;
  /// The tensors that pass between stages, by the names of their elements here.
  SmallVector<std::pair<Value, Value>> taken, given;
};

struct Rows {
  /// The loops over the rows come first.
  unsigned rowRank;
  SmallVector<RowStage, 0> stages;
};

class KernelReader {
public:
  /// A tensor of the kernel, with a stride for each axis.
  struct View {
    Access access;
    SmallVector<Index> extents;
  };

  /// `operands` are the buffers and scalars that stand for the arguments.
  KernelReader(Emitter &emitter, func::FuncOp kernel, ValueRange operands);

  StringRef name() { return kernel.getName(); }
  /// The kernel's op with a schedule of its own, if it has one.
  template <typename OpT>
  OpT find() {
    auto ops = kernel.getOps<OpT>();
    return ops.empty() ? OpT() : *ops.begin();
  }
  /// Without one, it reads as rows if this says so, and else as a nest.
  bool hasRows();
  bool isContraction();

  Nest read();
  Rows readRows();
  /// An operand that the kernel computes has no storage, but a producer.
  Scatter read(ScatterOpInterface op);
  std::optional<Producer> readProducer(Value operand);
  /// None unless the kernel is a running sum or maximum.
  std::optional<Lines> readRunningReduction();
  Lines read(SortOp op);
  Spectra read(FftOp op);
  std::optional<Matrices> readMatrices();
  /// A view with memory behind it, which that of a `tensor.empty` lacks.
  View readableViewOf(Value tensor);

private:
  View viewOf(Value tensor);
  /// The places that `result` is written to: a whole output, or slices.
  SmallVector<View> destinationsOf(Value result);
  Index indexOf(OpFoldResult scalar);
  View sliceOf(const View &whole, OffsetSizeAndStrideOpInterface slice,
               const llvm::SmallBitVector &dropped);
  void shareExtents(linalg::GenericOp op, AffineMap loops, const Nest &nest);
  void readOperands(linalg::GenericOp op, AffineMap loops, Stage &stage);
  void readOutputs(linalg::GenericOp op, AffineMap loops, Nest &nest);
  SmallVector<Loop> readLoops(linalg::GenericOp op);
  Lines readLines(Operation *op, int64_t axis);
  void addWrites(Value result, Value value, AffineMap map, Stage &stage);
  Accumulator readAccumulator(linalg::GenericOp op, OpOperand &output,
                              AffineMap map, Nest &nest);

  Emitter &emitter;
  func::FuncOp kernel;
  DenseMap<Value, View> views;
};

} // namespace mlir::nn::schedule

#endif // NN_CODEGEN_SCHEDULE_KERNELREADER_H
