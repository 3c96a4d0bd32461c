//===- VaryingOffsets.cpp - One kernel for a slice at any offset ----------===//

#include "VaryingOffsets.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::nn;
using Slice = OffsetSizeAndStrideOpInterface;

/// Up to this many offsets, such as an LSTM's gates, each get their own code.
static constexpr size_t kMaxConstantOffsets = 16;

VaryingOffsets::Key VaryingOffsets::getKey(Slice slice, unsigned axis) {
  Value whole = isa<tensor::InsertSliceOp>(*slice) ? slice->getResult(0)
                                                   : slice->getOperand(0);
  return {whole.getType(),
          DenseI64ArrayAttr::get(slice->getContext(), slice.getStaticSizes()),
          axis};
}

VaryingOffsets::VaryingOffsets(Operation *root) {
  root->walk([&](Slice slice) {
    for (auto [axis, offset] : llvm::enumerate(slice.getStaticOffsets()))
      if (ShapedType::isStatic(offset))
        offsets[getKey(slice, axis)].insert(offset);
  });
}

void VaryingOffsets::pass(Region &kernel,
                          function_ref<Value(int64_t)> getArgument) const {
  auto update = [&](auto slice) {
    SmallVector<OpFoldResult> mixed = slice.getMixedOffsets();
    for (auto [axis, offset] : llvm::enumerate(slice.getStaticOffsets())) {
      auto seen = offsets.find(getKey(slice, axis));
      if (ShapedType::isStatic(offset) && seen != offsets.end() &&
          seen->second.size() > kMaxConstantOffsets)
        mixed[axis] = getArgument(offset);
    }
    auto [constants, values] = decomposeMixedValues(mixed);
    slice.setStaticOffsets(constants);
    slice.getOffsetsMutable().assign(values);
  };
  llvm::for_each(kernel.getOps<tensor::ExtractSliceOp>(), update);
  llvm::for_each(kernel.getOps<tensor::InsertSliceOp>(), update);
}
