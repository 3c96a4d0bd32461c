//===- Point.h - One vector's worth of a stage ------------------*- C++ -*-===//

#ifndef NN_CODEGEN_SCHEDULE_POINT_H
#define NN_CODEGEN_SCHEDULE_POINT_H

#include "nn/Codegen/Schedule/Variation.h"

namespace mlir::nn::schedule {

/// `count` consecutive points along `loop`. One lane is plain scalar code.
struct Lanes {
  std::optional<unsigned> loop;
  int64_t count = 1;

  Type typeOf(Type element) const {
    return count == 1 ? element : VectorType::get(count, element);
  }
};

/// Reads `count` elements, `stride` apart.
Value load(ImplicitLocOpBuilder &b, const Access &from, Index address,
           Index stride, int64_t count);
void store(ImplicitLocOpBuilder &b, Value value, const Access &to,
           Index address, Index stride);

/// `a * b + c`, in one rounding where the processor has the instruction.
Value multiplyAdd(const Emitter &emitter, Value a, Value b, Value c);

/// Emits the values of a stage at one position, each when first asked for.
class Point {
public:
  Point(Emitter &emitter, const Stage &stage, ArrayRef<Index> position,
        Lanes lanes);

  Emitter &getEmitter() const { return emitter; }
  Lanes getLanes() const { return lanes; }

  /// Supplies the lanes of a value that the stage does not compute.
  void bind(Value name, Value value);
  /// The same, or with a scalar, the one value of all its lanes.
  void supply(Value name, Value value);
  /// All lanes of a value of the stage.
  Value get(Value name);
  /// Does the stage's writes, after all of its reads.
  void write();

private:
  Value firstLane(Value name);
  Value computeFirstLane(Value name);
  Value computeLanes(Value name);
  Value gather(tensor::ExtractOp extract);
  void cloneWithRegions(Operation *op);

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  const Stage &stage;
  SmallVector<Index> position;
  Lanes lanes;
  Variation variation;
  IRMapping scalars, vectors;
};

} // namespace mlir::nn::schedule

#endif // NN_CODEGEN_SCHEDULE_POINT_H
