//===- Conversions.cpp - Between the C types and the compiler's -----------===//

#include "Conversions.h"

#include "mlir/IR/BuiltinTypeInterfaces.h"
#include "nn/Execution/Errors.h"
#include "llvm/Support/MathExtras.h"

#include <utility>

using namespace mlir;
using namespace mlir::nn;
using llvm::Expected;

static_assert(NN_DYNAMIC == ShapedType::kDynamic);
static_assert(NN_TF32_CONV == int(Tf32Mode::Conv) &&
              NN_TF32_ALL == int(Tf32Mode::All));
static_assert(NN_ELEMENT_BOOL == int{ElementType::Bool} &&
              NN_ELEMENT_SIGNED == int{ElementType::Signed} &&
              NN_ELEMENT_UNSIGNED == int{ElementType::Unsigned} &&
              NN_ELEMENT_FLOAT == int{ElementType::Float} &&
              NN_ELEMENT_BFLOAT == int{ElementType::BFloat});

Expected<TargetOptions>
capi::getTargetOptions(NnTarget target, NnCudnnMode cudnn, NnTf32Mode tf32) {
  static constexpr Target targets[] = {Target::Cpu, Target::Cuda,
                                       Target::CudaSim};
  static constexpr CudnnMode modes[] = {CudnnMode::Auto, CudnnMode::Always,
                                        CudnnMode::Never};
  if (static_cast<size_t>(target) >= std::size(targets))
    return makeError("{0} is not a target", static_cast<int>(target));
  if (static_cast<size_t>(cudnn) >= std::size(modes))
    return makeError("{0} is not a cuDNN mode", static_cast<int>(cudnn));
  if (static_cast<unsigned>(tf32) > NN_TF32_ALL)
    return makeError("{0} is not a TF32 mode", static_cast<int>(tf32));
  TargetOptions options;
  options.tf32 = static_cast<Tf32Mode>(tf32);
  options.kind = targets[target];
  options.cudnn = modes[cudnn];
  return options;
}

NnArrayType capi::getArrayType(const TensorSpec &spec) {
  NnArrayType type{static_cast<NnElementKind>(spec.element.kind),
                   spec.element.bytes,
                   static_cast<int>(spec.shape.size()),
                   {}};
  llvm::copy(spec.shape, type.shape);
  return type;
}

Expected<TensorSpec> capi::getSpec(const NnArrayType &type) {
  if (type.rank < 0 || type.rank > NN_MAX_RANK)
    return makeError("has rank {0}, but the limit is {1}", type.rank,
                     NN_MAX_RANK);
  ElementType element{static_cast<ElementType::Kind>(type.kind),
                      static_cast<uint8_t>(type.elementBytes)};
  if (static_cast<unsigned>(type.kind) > NN_ELEMENT_BFLOAT ||
      element.bytes != type.elementBytes || !element.isSupported())
    return makeError("has elements of a type that no tensor can hold");
  if (getByteSize(type) < 0)
    return makeError("has a negative extent, or more than 2^63 bytes");
  return TensorSpec{element, {type.shape, type.shape + type.rank}};
}

int64_t capi::getByteSize(const NnArrayType &type) {
  int64_t bytes = type.elementBytes;
  bool overflows = false, isEmpty = false;
  for (int64_t extent : ArrayRef(type.shape, type.rank)) {
    if (extent < 0)
      return -1;
    isEmpty |= extent == 0;
    overflows |= llvm::MulOverflow(bytes, extent, bytes) != 0;
  }
  return overflows && !isEmpty ? -1 : bytes;
}
