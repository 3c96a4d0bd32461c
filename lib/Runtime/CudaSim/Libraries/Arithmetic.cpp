//===- Arithmetic.cpp - A library's work, as loops over doubles -----------===//

#include "Arithmetic.h"

#include "nn/Runtime/CudaSim/LibraryCall.h"

#include <algorithm>
#include <cmath>
#include <utility>

using namespace mlir::nn;
using namespace mlir::nn::sim;
using Use = LibraryOperand::Use;

/// What cuBLAS asks for, and more than cuDNN does.
static constexpr size_t workspaceAlignment = 256;

Array Array::asOutput(double newAlpha, double newBeta) const {
  Array output = *this;
  output.isOutput = true;
  output.alpha = newAlpha;
  output.beta = newBeta;
  return output;
}

Array Array::asOutput(const void *newAlpha, const void *newBeta) const {
  auto read = [&](const void *scale) -> double {
    return type == NN_F64 ? *static_cast<const double *>(scale)
                          : *static_cast<const float *>(scale);
  };
  return asOutput(read(newAlpha), read(newBeta));
}

static int64_t countFrom(const Array &array, size_t firstAxis) {
  int64_t count = 1;
  for (int64_t extent : std::span(array.shape).subspan(firstAxis))
    count *= extent;
  return count;
}

static LibraryOperand operandOf(const Array &array) {
  int64_t span = 1;
  for (size_t axis = 0; axis < array.shape.size(); ++axis)
    span += (array.shape[axis] - 1) * array.strides[axis];
  // Elements between the strides are left as they were.
  bool isOverwritten = array.beta == 0 && span == countFrom(array, 0);
  Use use = !array.isOutput ? Use::Read
            : isOverwritten ? Use::Write
                            : Use::Update;
  size_t bytes = array.type == NN_F64 ? 8 : array.type == NN_F32 ? 4 : 2;
  return {array.role, use, array.address, span * bytes,
          std::max(array.alignment, bytes)};
}

/// To the nearest number with so many bits after the point, and an exponent of
/// at least `lowest`.
static double roundTo(double value, int bits, int lowest) {
  if (value == 0 || !std::isfinite(value))
    return value;
  int last = std::max(std::ilogb(value), lowest) - bits;
  return std::ldexp(std::nearbyint(std::ldexp(value, -last)), last);
}

namespace {
/// A float of 16 bits.
template <int ExponentBits>
struct Half {
  static constexpr int bits = 15 - ExponentBits;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr int infinity = ((1 << ExponentBits) - 1) << bits;

  operator double() const {
    int magnitude = stored & 0x7fff, exponent = std::max(magnitude >> bits, 1);
    double value = magnitude > infinity ? NAN
                   : magnitude == infinity
                       ? INFINITY
                       : std::ldexp(magnitude - ((exponent - 1) << bits),
                                    exponent - bias - bits);
    return stored >> 15 ? -value : value;
  }

  Half &operator=(double value) {
    double size = roundTo(std::abs(value), bits, 1 - bias);
    int magnitude = std::isnan(size) ? 0x7fff : infinity;
    if (size < std::ldexp(2.0, bias)) {
      int exponent = std::max(std::ilogb(size), 1 - bias);
      magnitude = ((exponent + bias - 1) << bits) +
                  static_cast<int>(std::ldexp(size, bits - exponent));
    }
    stored = magnitude | (std::signbit(value) ? 0x8000 : 0);
    return *this;
  }

  uint16_t stored;
};
} // namespace

template <typename Element, typename Visitor>
static void visitFrom(const Array &array, size_t axis, Element *first,
                      Visitor &visit) {
  for (int64_t i = 0; i < array.shape[axis]; ++i, first += array.strides[axis])
    if (axis + 1 == array.shape.size())
      visit(*first);
    else
      visitFrom(array, axis + 1, first, visit);
}

/// Visits the elements in row-major order, wherever the strides put them.
template <typename Visitor>
static void forEachElement(const Array &array, void *data, Visitor visit) {
  switch (array.type) {
  case NN_F16:
    return visitFrom(array, 0, static_cast<Half<5> *>(data), visit);
  case NN_BF16:
    return visitFrom(array, 0, static_cast<Half<8> *>(data), visit);
  case NN_F32:
    return visitFrom(array, 0, static_cast<float *>(data), visit);
  case NN_F64:
    return visitFrom(array, 0, static_cast<double *>(data), visit);
  }
}

static void compute(std::span<const Array> arrays, std::span<void *const> data,
                    const Arithmetic &arithmetic) {
  std::vector<std::vector<double>> copies;
  for (size_t i = 0; i < arrays.size(); ++i) {
    double *next = copies.emplace_back(countFrom(arrays[i], 0)).data();
    if (!arrays[i].isOutput)
      forEachElement(arrays[i], data[i], [&](double value) {
        *next++ = arrays[i].isTf32 ? roundTo(value, 10, -126) : value;
      });
  }
  arithmetic(copies);
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Array &array = arrays[i];
    const double *next = copies[i].data();
    if (array.isOutput)
      forEachElement(array, data[i], [&](auto &element) {
        double value = array.alpha * *next++;
        element = array.beta == 0 ? value : value + array.beta * element;
      });
  }
}

bool sim::enqueueArithmetic(void *stream, std::string name,
                            std::vector<Array> arrays, Workspace workspace,
                            Arithmetic arithmetic) {
  LibraryCall call;
  call.name = std::move(name);
  for (Array &array : arrays) {
    while (array.strides.size() < array.shape.size())
      array.strides.push_back(countFrom(array, array.strides.size() + 1));
    call.operands.push_back(operandOf(array));
  }
  if (workspace.bytes != 0)
    call.operands.push_back({"the workspace", Use::Scratch, workspace.address,
                             workspace.bytes, workspaceAlignment});
  call.compute =
      [arrays = std::move(arrays), arithmetic = std::move(arithmetic)](
          std::span<void *const> data) { compute(arrays, data, arithmetic); };
  return enqueue(stream, std::move(call)) == 0;
}
