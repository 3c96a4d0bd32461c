//===- SizeAttention.cpp - Chooses attention's blocks for a target --------===//

#include "nn/Dialect/NN/Transforms/Passes.h"
#include "nn/Dialect/NNOps.h"

namespace mlir::nn {
#define GEN_PASS_DEF_SIZEATTENTIONPASS
#include "nn/Dialect/NN/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

namespace {
struct SizeAttention : nn::impl::SizeAttentionPassBase<SizeAttention> {
  using Base::Base;

  void runOnOperation() override {
    auto size = [&](auto op) {
      op.setBlockSize(op.getBlockSize().value_or(blockSize));
    };
    getOperation()->walk([&](AttentionOp op) { size(op); });
    getOperation()->walk([&](AttentionAdjointOp op) { size(op); });
  }
};
} // namespace
