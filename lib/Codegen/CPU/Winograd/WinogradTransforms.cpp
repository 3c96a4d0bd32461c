//===- WinogradTransforms.cpp - To and from values at points --------------===//

#include "WinogradTransforms.h"

#include "nn/Codegen/Schedule/Loops.h"
#include "nn/Codegen/Schedule/Point.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

/// All points but the last, which is infinity. These magnify rounding errors
/// about half as much as whole numbers do, and their products are still exact.
static SmallVector<double> finitePoints(const WinogradAxis &axis) {
  if (axis.points() == 4)
    return {0, 1, -1};
  if (axis.points() == 5)
    return {0.375, -0.375, 1.375, -1.375};
  return {0, 0.625, -0.625, 1.5, -1.5};
}

/// Evaluates a polynomial with `count` coefficients.
static Matrix evaluation(const WinogradAxis &axis, int64_t count) {
  Matrix matrix;
  for (double point : finitePoints(axis)) {
    auto &row = matrix.emplace_back(1, 1.0);
    while (std::ssize(row) < count)
      row.push_back(row.back() * point);
  }
  matrix.emplace_back(count, 0.0).back() = 1;
  return matrix;
}

/// Each row is the monic polynomial that is zero at all other finite points.
static Matrix interpolation(const WinogradAxis &axis) {
  SmallVector<double> points = finitePoints(axis);
  Matrix matrix(axis.points());
  for (auto [own, row] : llvm::enumerate(matrix)) {
    row.assign(axis.points(), 0);
    row.front() = 1;
    for (auto [other, root] : llvm::enumerate(points))
      if (other != own)
        for (size_t power : llvm::reverse(llvm::seq(row.size())))
          row[power] = (power ? row[power - 1] : 0) - root * row[power];
  }
  return matrix;
}

/// The filter, being the smallest operand, takes Lagrange's denominators.
static Matrix scaledEvaluation(const WinogradAxis &axis) {
  SmallVector<double> points = finitePoints(axis);
  Matrix matrix = evaluation(axis, axis.taps);
  for (auto [point, row] : llvm::zip(points, matrix))
    for (double other : points)
      for (double &factor : row)
        factor /= other == point ? 1 : point - other;
  return matrix;
}

Transform cpu::imageTransform(const WinogradPlan &plan) {
  return {interpolation(plan.axes[0]), interpolation(plan.axes[1])};
}

Transform cpu::pixelTransform(const WinogradPlan &plan) {
  auto [rows, columns] = plan.axes;
  return {evaluation(rows, rows.pixels), evaluation(columns, columns.pixels)};
}

Transform cpu::tapTransform(const WinogradPlan &plan) {
  return {scaledEvaluation(plan.axes[0]), scaledEvaluation(plan.axes[1])};
}

Transform cpu::transposed(const Transform &transform) {
  Transform result;
  for (auto [from, to] : llvm::zip_equal(transform, result)) {
    to.resize(from.front().size());
    for (ArrayRef<double> row : from)
      for (auto [factor, column] : llvm::zip_equal(row, to))
        column.push_back(factor);
  }
  return result;
}

Transformer::Transformer(Emitter &emitter, Type element)
    : emitter(emitter), b(emitter.b),
      type(VectorType::get(emitter.target.lanes(element), element)),
      halfway(allocate()), kept(allocate()) {}

Access Transformer::allocate() {
  int64_t lanes = type.getNumElements();
  Value buffer = memref::AllocaOp::create(
      b,
      MemRefType::get({kMaxPoints * kMaxPoints * lanes}, type.getElementType()),
      b.getI64IntegerAttr(emitter.target.vectorBytes));
  return {buffer, type.getElementType(), 0, {kMaxPoints * lanes, lanes}};
}

Value Transformer::get(const Access &square, Index row, Index column) {
  return load(b, square, square.address({row, column}), 1,
              type.getNumElements());
}

void Transformer::set(const Access &square, Index row, Index column,
                      Value value) {
  store(b, value, square, square.address({row, column}), 1);
}

Value Transformer::combine(ArrayRef<double> factors, ArrayRef<Value> terms) {
  size_t unit = llvm::find(factors, 1.0) - factors.begin();
  Value sum = unit < terms.size() ? terms[unit] : Value();
  for (auto [position, factor, term] : llvm::enumerate(factors, terms)) {
    if (factor == 0 || position == unit)
      continue;
    Value splat = arith::ConstantOp::create(
        b, DenseElementsAttr::get(
               type, b.getFloatAttr(type.getElementType(), factor)));
    sum = sum ? multiplyAdd(emitter, splat, term, sum)
              : arith::MulFOp::create(b, splat, term);
  }
  return sum;
}

void Transformer::transformColumns(const Transform &transform, Reader read) {
  const Matrix &matrix = transform[0];
  emitLoop(b, {0, std::ssize(transform[1].front())}, {},
           [&](Index column, Carried none) {
             SmallVector<Value> terms;
             for (int64_t row : llvm::seq(std::ssize(matrix.front())))
               terms.push_back(read(row, column));
             for (int64_t row : llvm::seq(std::ssize(matrix)))
               set(halfway, row, column, combine(matrix[row], terms));
             return none;
           });
}

SmallVector<Value> Transformer::transformRow(const Transform &transform,
                                             Index row) {
  SmallVector<Value> terms;
  for (int64_t column : llvm::seq(std::ssize(transform[1].front())))
    terms.push_back(get(halfway, row, column));
  return llvm::map_to_vector(transform[1], [&](ArrayRef<double> factors) {
    return combine(factors, terms);
  });
}

void Transformer::apply(const Transform &transform, Reader read, Writer write) {
  transformColumns(transform, read);
  emitLoop(b, {0, std::ssize(transform[0])}, {}, [&](Index row, Carried none) {
    for (auto [column, value] : llvm::enumerate(transformRow(transform, row)))
      write(row, static_cast<int64_t>(column), value);
    return none;
  });
}

Value Transformer::applyAndKeep(const Transform &transform, Reader read) {
  transformColumns(transform, read);
  auto keepRow = [&](Index row, Carried total) {
    SmallVector<Value> values = transformRow(transform, row);
    Value sum;
    for (auto [column, value] : llvm::enumerate(values)) {
      set(row, static_cast<int64_t>(column), value);
      sum = sum ? arith::AddFOp::create(b, sum, value) : value;
    }
    return Carried{arith::AddFOp::create(b, total.front(), sum)};
  };
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(type));
  return emitLoop(b, {0, std::ssize(transform[0])}, {zero}, keepRow).front();
}
