//===- HostTensor.h - A tensor in the host's memory -------------*- C++ -*-===//

#ifndef NN_EXECUTION_TENSORS_HOSTTENSOR_H
#define NN_EXECUTION_TENSORS_HOSTTENSOR_H

#include "mlir/Support/LLVM.h"
#include "nn/Runtime/Buffer.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>

namespace mlir::nn {

/// The type of an element in memory. It needs no `MLIRContext`.
struct ElementType {
  /// MLIR's signless integers count as signed.
  enum Kind : uint8_t { Bool, Signed, Unsigned, Float, BFloat };

  Kind kind = Float;
  uint8_t bytes = 4;

  bool operator==(const ElementType &) const = default;
  bool isFloat() const { return kind == Float || kind == BFloat; }
  /// Whether a `HostTensor` can hold elements of this kind and size.
  bool isSupported() const;
  /// Returns MLIR's spelling.
  std::string str() const;
};

/// An element type and a shape, whose extents may be `ShapedType::kDynamic`.
struct TensorSpec {
  ElementType element;
  SmallVector<int64_t> shape;

  bool operator==(const TensorSpec &) const = default;
  bool isStatic() const;
  /// Returns the size of a static shape, or nothing if that overflows.
  std::optional<int64_t> getByteSize() const;
  /// Returns MLIR's spelling.
  std::string str() const;
};

/// Holds any element exactly.
using ExactNumber = long double;
static_assert(std::numeric_limits<ExactNumber>::digits >= 64);

/// A handle to a dense row-major tensor. Copies share their elements.
class HostTensor {
public:
  HostTensor() = default;

  /// Returns a tensor of a static shape whose elements are not yet set.
  static llvm::Expected<HostTensor> allocate(const TensorSpec &spec);
  static llvm::Expected<HostTensor> copyFrom(const TensorSpec &spec,
                                             const void *elements);

  explicit operator bool() const { return buffer != nullptr; }
  const TensorSpec &getSpec() const { return spec; }
  ElementType getElementType() const { return spec.element; }
  ArrayRef<int64_t> getShape() const { return spec.shape; }
  int64_t size() const { return getByteSize() / spec.element.bytes; }
  int64_t getByteSize() const { return buffer->size(); }
  std::byte *data() const { return buffer->data(); }

  template <typename T>
  MutableArrayRef<T> getValues() const {
    return {reinterpret_cast<T *>(data()), static_cast<size_t>(size())};
  }

  /// Reads an element by its row-major position.
  ExactNumber get(int64_t index) const;
  /// Writes an element, rounding a float. An integer must be in range.
  void set(int64_t index, ExactNumber value) const;

  /// Returns the tensor with elements of `type`. Floats are rounded to a
  /// narrower float; any other change of a value is an error.
  llvm::Expected<HostTensor> convertTo(ElementType type) const;

  /// Returns a view of the same bytes as elements of another type of that size.
  HostTensor reinterpretAs(ElementType type) const {
    HostTensor view = *this;
    view.spec.element = type;
    return view;
  }

private:
  TensorSpec spec;
  std::shared_ptr<Buffer> buffer;
};

/// Whether `value` is a whole number in the range of the integer `type`.
bool fitsInteger(ExactNumber value, ElementType type);

} // namespace mlir::nn

#endif // NN_EXECUTION_TENSORS_HOSTTENSOR_H
