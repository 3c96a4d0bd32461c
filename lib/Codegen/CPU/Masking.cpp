//===- Masking.cpp - Runs vector code on only its first lanes -------------===//

#include "Masking.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::schedule;

static bool computesSafely(Value value) {
  Operation *kernel =
      value.getParentRegion()->getParentOfType<FunctionOpInterface>();
  return !kernel
              ->walk([](Operation *op) {
                bool mayTrap =
                    isa<tensor::ExtractOp>(op) ||
                    (isa<arith::ArithDialect>(op->getDialect()) && !isPure(op));
                return mayTrap ? WalkResult::interrupt()
                               : WalkResult::advance();
              })
              .wasInterrupted();
}

bool cpu::isMaskable(const Nest &nest, unsigned loop) {
  auto isContiguous = [&](const Binding &binding) {
    return !binding.access.moves(loop) ||
           binding.access.strides[loop].constant() == 1;
  };
  auto isReadable = [&](const Binding &read) {
    return !read.access.storage || isContiguous(read);
  };
  auto writes =
      llvm::concat<const Binding>(nest.body.writes, nest.finish.writes);
  return llvm::all_of(nest.body.reads, isReadable) &&
         llvm::all_of(nest.finish.reads, isReadable) &&
         llvm::all_of(writes, [&](const Binding &write) {
           return isContiguous(write) && computesSafely(write.value);
         });
}

static void applyMask(Operation *op, Value mask) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (auto load = dyn_cast<vector::LoadOp>(op)) {
    Value zeros = arith::ConstantOp::create(b, b.getZeroAttr(load.getType()));
    op->replaceAllUsesWith(vector::MaskedLoadOp::create(
        b, load.getType(), load.getBase(), load.getIndices(), mask, zeros));
    op->erase();
  } else if (auto store = dyn_cast<vector::StoreOp>(op)) {
    vector::MaskedStoreOp::create(b, store.getBase(), store.getIndices(), mask,
                                  store.getValueToStore());
    op->erase();
  }
}

Carried cpu::emitMasked(ImplicitLocOpBuilder &b, Index active, int64_t lanes,
                        const Carried &carried, function_ref<Carried()> body) {
  auto type = VectorType::get(lanes, b.getI32Type());
  Value numbers = arith::ConstantOp::create(
      b, b.getI32VectorAttr(llvm::to_vector(llvm::seq<int32_t>(lanes))));
  Value count = arith::IndexCastOp::create(b, b.getI32Type(),
                                           min(active, lanes).value(b));
  Value mask =
      arith::CmpIOp::create(b, arith::CmpIPredicate::slt, numbers,
                            vector::BroadcastOp::create(b, type, count));
  Carried results = body();
  for (Operation &op : llvm::make_early_inc_range(llvm::make_range(
           mask.getDefiningOp()->getIterator(), b.getInsertionPoint())))
    op.walk([&](Operation *inner) { applyMask(inner, mask); });
  for (auto [result, before] : llvm::zip_equal(results, carried))
    if (result != before)
      result = arith::SelectOp::create(b, mask, result, before);
  return results;
}
