//===- HostTensor.cpp - A tensor in the host's memory ---------------------===//

#include "nn/Execution/Tensors/HostTensor.h"

#include "mlir/IR/BuiltinTypeInterfaces.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Tensors/Printing.h"
#include "nn/Runtime/MemoryClaim.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>
#include <cstring>

using namespace mlir;
using namespace mlir::nn;
using llvm::Expected;

bool ElementType::isSupported() const {
  if (kind == Bool || kind == BFloat)
    return bytes == (kind == Bool ? 1 : 2);
  return llvm::has_single_bit(bytes) && bytes <= 8 &&
         (kind != Float || bytes > 1);
}

std::string ElementType::str() const {
  static constexpr const char *prefixes[] = {"i", "i", "ui", "f", "bf"};
  return prefixes[kind] + std::to_string(kind == Bool ? 1 : 8 * bytes);
}

bool TensorSpec::isStatic() const { return ShapedType::isStaticShape(shape); }

std::optional<int64_t> TensorSpec::getByteSize() const {
  if (llvm::is_contained(shape, 0))
    return 0;
  int64_t bytes = element.bytes;
  for (int64_t extent : shape)
    if (llvm::MulOverflow(bytes, extent, bytes))
      return std::nullopt;
  return bytes;
}

std::string TensorSpec::str() const {
  std::string text = "tensor<";
  for (int64_t extent : shape)
    text += ShapedType::isDynamic(extent) ? "?x" : std::to_string(extent) + "x";
  return text + element.str() + ">";
}

Expected<HostTensor> HostTensor::allocate(const TensorSpec &spec) {
  std::optional<int64_t> bytes = spec.getByteSize();
  if (!bytes)
    return makeError("{0} would take more than 2^63 bytes", spec.str());
  HostTensor tensor;
  tensor.spec = spec;
  tensor.buffer = std::make_shared<Buffer>(Buffer::allocate(*bytes));
  if (!*tensor.buffer)
    return makeError("out of memory: {0} needs {1}", spec.str(),
                     describeShortage(*bytes));
  return tensor;
}

Expected<HostTensor> HostTensor::copyFrom(const TensorSpec &spec,
                                          const void *elements) {
  Expected<HostTensor> tensor = allocate(spec);
  if (tensor && tensor->size() > 0)
    std::memcpy(tensor->data(), elements, tensor->getByteSize());
  return tensor;
}

namespace {
/// A 16-bit float, which C++20 lacks.
template <const llvm::fltSemantics &(*semantics)()>
struct NarrowFloat {
  explicit NarrowFloat(ExactNumber value) {
    APFloat narrow(static_cast<double>(value));
    bool losesInfo = false;
    narrow.convert(semantics(), APFloat::rmNearestTiesToEven, &losesInfo);
    bits = narrow.bitcastToAPInt().getZExtValue();
  }
  explicit operator ExactNumber() const {
    return APFloat(semantics(), APInt(16, bits)).convertToDouble();
  }

  uint16_t bits;
};
} // namespace

/// Calls `visitor` with `data` as a pointer to the C++ type of its elements.
template <typename Visitor>
static auto visitElements(ElementType type, std::byte *data, Visitor visitor) {
  auto as = [&]<typename T>(T *) {
    return visitor(reinterpret_cast<T *>(data));
  };
  auto asInteger = [&]<typename T>(T *tag) {
    return type.kind == ElementType::Signed
               ? as(tag)
               : as(std::add_pointer_t<std::make_unsigned_t<T>>());
  };
  using std::add_pointer_t;
  if (type.kind == ElementType::BFloat)
    return as(add_pointer_t<NarrowFloat<APFloat::BFloat>>());
  bool isFloat = type.isFloat();
  switch (type.bytes) {
  case 1:
    return asInteger(add_pointer_t<int8_t>());
  case 2:
    return isFloat ? as(add_pointer_t<NarrowFloat<APFloat::IEEEhalf>>())
                   : asInteger(add_pointer_t<int16_t>());
  case 4:
    return isFloat ? as(add_pointer_t<float>())
                   : asInteger(add_pointer_t<int32_t>());
  default:
    return isFloat ? as(add_pointer_t<double>())
                   : asInteger(add_pointer_t<int64_t>());
  }
}

ExactNumber HostTensor::get(int64_t index) const {
  return visitElements(spec.element, data(), [&](auto *elements) {
    return static_cast<ExactNumber>(elements[index]);
  });
}

void HostTensor::set(int64_t index, ExactNumber value) const {
  visitElements(spec.element, data(), [&]<typename T>(T *elements) {
    elements[index] = static_cast<T>(value);
  });
}

bool nn::fitsInteger(ExactNumber value, ElementType type) {
  bool isSigned = type.kind == ElementType::Signed;
  unsigned bits = type.kind == ElementType::Bool ? 1 : 8 * type.bytes;
  ExactNumber low = isSigned ? llvm::minIntN(bits) : 0;
  ExactNumber high = llvm::maxUIntN(isSigned ? bits - 1 : bits);
  return value >= low && value <= high && value == std::rint(value);
}

Expected<HostTensor> HostTensor::convertTo(ElementType type) const {
  if (type == spec.element)
    return *this;
  Expected<HostTensor> result = allocate({type, spec.shape});
  if (!result)
    return result;
  bool mayRound = type.isFloat() && spec.element.isFloat();
  for (int64_t index = 0, count = size(); index < count; ++index) {
    ExactNumber value = get(index);
    if (type.isFloat() || fitsInteger(value, type)) {
      result->set(index, value);
      if (mayRound || result->get(index) == value)
        continue;
    }
    return makeError("converting {0} to {1} would change the value {2} at {3}",
                     spec.element.str(), type.str(),
                     formatElement(*this, index, /*digits=*/17),
                     formatPosition(index, spec.shape));
  }
  return result;
}
