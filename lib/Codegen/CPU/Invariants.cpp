//===- Invariants.cpp - Packs once what every trip of a loop reads --------===//

#include "Invariants.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/PatternMatch.h"

#include <map>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::schedule;

/// On an argument of a kernel.
static constexpr StringLiteral kInvariant = "nn_kernel.invariant";
/// On the `scf.execute_region` that packs such an argument.
static constexpr StringLiteral kPacking = "nn_kernel.packing";

/// The buffer that `buffer` is a view of, or null if it may be one of several.
static Value knownRootOf(Value buffer) {
  while (auto view = buffer.getDefiningOp<ViewLikeOpInterface>())
    buffer = view.getViewSource();
  bool isArgument = isa<BlockArgument>(buffer) &&
                    isa<func::FuncOp>(buffer.getParentBlock()->getParentOp());
  return isArgument || isa_and_nonnull<kernel::ArgumentOp, kernel::ResultOp,
                                       memref::AllocOp, memref::GetGlobalOp>(
                           buffer.getDefiningOp())
             ? buffer
             : Value();
}

/// Has a null in it if the loop may write to any buffer.
static DenseSet<Value> findWrittenBuffers(scf::ForOp loop) {
  DenseSet<Value> written;
  loop.walk([&](MemoryEffectOpInterface op) {
    SmallVector<MemoryEffects::EffectInstance> effects;
    op.getEffects(effects);
    for (const MemoryEffects::EffectInstance &effect : effects)
      if (isa<MemoryEffects::Write>(effect.getEffect()) && effect.getValue())
        written.insert(knownRootOf(effect.getValue()));
  });
  return written;
}

void cpu::markInvariants(ModuleOp module) {
  SymbolTable kernels(module);
  std::map<std::pair<Operation *, SmallVector<unsigned>>, StringAttr> variants;
  SmallVector<scf::ForOp> loops;
  module.walk([&](scf::ForOp loop) { loops.push_back(loop); });
  SetVector<Operation *> originals;
  for (scf::ForOp loop : loops) {
    DenseSet<Value> written = findWrittenBuffers(loop);
    if (written.contains(Value()))
      continue;
    for (kernel::LaunchOp launch : loop.getOps<kernel::LaunchOp>()) {
      auto kernel = kernels.lookup<func::FuncOp>(launch.getKernel());
      SmallVector<unsigned> positions;
      for (auto [position, input] : llvm::enumerate(launch.getInputs()))
        if (auto type = dyn_cast<MemRefType>(input.getType());
            type && type.hasStaticShape() &&
            loop.isDefinedOutsideOfLoop(input) && knownRootOf(input) &&
            !written.contains(knownRootOf(input)))
          positions.push_back(position);
      if (positions.empty() ||
          llvm::none_of(kernel.getOps<linalg::GenericOp>(), isContraction))
        continue;
      StringAttr &name = variants[{kernel, positions}];
      if (!name) {
        func::FuncOp copy = kernel.clone();
        for (unsigned position : positions)
          copy.setArgAttr(position, kInvariant,
                          UnitAttr::get(copy.getContext()));
        name = kernels.insert(copy);
      }
      launch.setKernelAttr(FlatSymbolRefAttr::get(name));
      originals.insert(kernel);
    }
  }
  module.walk([&](kernel::LaunchOp launch) {
    originals.remove(kernels.lookup(launch.getKernel()));
  });
  for (Operation *kernel : originals)
    kernels.erase(kernel);
}

static BlockArgument argumentOf(const Access &operand) {
  auto storage = operand.storage.getDefiningOp<kernel::StorageOp>();
  return storage ? dyn_cast<BlockArgument>(storage.getSource())
                 : BlockArgument();
}

static scf::ExecuteRegionOp packingOf(const Access &operand) {
  return operand.storage.getDefiningOp<scf::ExecuteRegionOp>();
}

bool cpu::isInvariant(const Nest &nest, const Access &operand) {
  BlockArgument argument = argumentOf(operand);
  bool isSameBuffer =
      argument
          ? cast<func::FuncOp>(argument.getOwner()->getParentOp())
                    .getArgAttr(argument.getArgNumber(), kInvariant) != nullptr
          : packingOf(operand) != nullptr;
  return isSameBuffer && operand.offset.constant() &&
         llvm::all_of(llvm::seq<unsigned>(nest.loops.size()),
                      [&](unsigned loop) {
                        return !operand.moves(loop) ||
                               (operand.strides[loop].constant() &&
                                nest.loops[loop].extent.constant());
                      });
}

void cpu::packOnce(Emitter &emitter, const Nest &nest, Access &operand,
                   function_ref<void()> pack) {
  if (!isInvariant(nest, operand))
    return pack();
  ImplicitLocOpBuilder &b = emitter.b;
  auto packing = scf::ExecuteRegionOp::create(b, operand.storage.getType());
  packing->setAttr(kPacking, b.getUnitAttr());
  OpBuilder::InsertionGuard guard(b);
  b.createBlock(&packing.getRegion());
  // An earlier copy leaves the loop too, and ahead of this one.
  if (!packingOf(operand))
    operand.storage = b.clone(*operand.storage.getDefiningOp())->getResult(0);
  pack();
  packing.getResult(0).setType(operand.storage.getType());
  scf::YieldOp::create(b, std::exchange(operand.storage, packing.getResult(0)));
}

void cpu::hoistPacking(ModuleOp module) {
  llvm::MapVector<Operation *, SmallVector<scf::ExecuteRegionOp>> byLoop;
  module.walk([&](scf::ExecuteRegionOp packing) {
    if (packing->hasAttr(kPacking))
      byLoop[packing->getParentOfType<scf::ForOp>()].push_back(packing);
  });
  IRRewriter rewriter(module.getContext());
  for (auto &[loop, packings] : byLoop) {
    SmallVector<scf::ExecuteRegionOp> distinct;
    for (scf::ExecuteRegionOp packing : packings) {
      auto *same = llvm::find_if(distinct, [&](scf::ExecuteRegionOp earlier) {
        return OperationEquivalence::isEquivalentTo(
            earlier, packing, OperationEquivalence::IgnoreLocations);
      });
      if (same == distinct.end())
        distinct.push_back(packing);
      else
        rewriter.replaceOp(packing, *same);
    }
    for (scf::ExecuteRegionOp packing : distinct) {
      Block *body = &packing.getRegion().front();
      Operation *yield = body->getTerminator();
      rewriter.inlineBlockBefore(body, loop);
      rewriter.replaceOp(packing, yield->getOperands());
      rewriter.eraseOp(yield);
    }
  }
}
