//===- ForwardBuffers.cpp - Write values in their final place -------------===//
//
// A result, and a loop's next state, must end up in a given buffer that may
// still hold an old value. If the old value is dead by the time the new one is
// first written, the temporary of the new one is replaced by that buffer.
// Otherwise it is copied there at the end.
//
//===----------------------------------------------------------------------===//

#include "nn/Codegen/Memory/ForwardBuffers.h"

#include "Ownership.h"

#include "nn/Codegen/Fusion/GenericTraits.h"
#include "nn/Dialect/Kernel/KernelOps.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::nn;

/// The uses that touch the contents of `buffer`, through any view. Fails if the
/// buffer may live on under another name, as the result of a branch.
static LogicalResult collectAccesses(Value buffer, Block *scope,
                                     SmallVectorImpl<OpOperand *> &accesses) {
  for (OpOperand &use : buffer.getUses()) {
    Operation *user = use.getOwner();
    if (isa<ViewLikeOpInterface>(user)) {
      if (failed(collectAccesses(user->getResult(0), scope, accesses)))
        return failure();
    } else if (user != scope->getTerminator() &&
               (user->hasTrait<OpTrait::IsTerminator>() ||
                isa<RegionBranchOpInterface>(user))) {
      return failure();
    } else if (!isa<memref::DimOp>(user)) {
      accesses.push_back(&use);
    }
  }
  return success();
}

/// Whether the kernel reads each element of one operand only to compute that
/// same element of another.
static bool readsOnlyWhatItWrites(OpOperand &read, OpOperand &written,
                                  SymbolTable &kernels) {
  auto launch = dyn_cast<kernel::LaunchOp>(read.getOwner());
  if (!launch || written.getOwner() != launch || !launch.isDpsInit(&written) ||
      read.get().getType() != written.get().getType())
    return false;
  Block &body = kernels.lookup<func::FuncOp>(launch.getKernel()).front();
  Value result = body.getTerminator()->getOperand(written.getOperandNumber() -
                                                  launch.getInputs().size());
  auto writer = result.getDefiningOp<linalg::GenericOp>();
  if (!writer || isIrregular(writer) || writer->hasAttr(kRowRank) ||
      launch.isDpsInit(&read))
    return false;
  AffineMap map = writer.getIndexingMapMatchingResult(cast<OpResult>(result));
  return isOneToOne(map) &&
         llvm::all_of(body.getArgument(read.getOperandNumber()).getUses(),
                      [&](OpOperand &use) {
                        return use.getOwner() == writer &&
                               writer.getMatchingIndexingMap(&use) == map;
                      });
}

/// The temporary that holds `value`, if it may take the memory of `old`.
static memref::AllocOp forwardable(Value value, Value old, Block *scope,
                                   SymbolTable &kernels) {
  auto temporary = rootOf(value).getDefiningOp<memref::AllocOp>();
  if (!temporary || temporary->getBlock() != scope)
    return {};
  if (!old)
    return temporary;
  SmallVector<OpOperand *> fresh, stale;
  if (failed(collectAccesses(temporary, scope, fresh)) ||
      failed(collectAccesses(old, scope, stale)))
    return {};
  auto step = [&](OpOperand *use) {
    return scope->findAncestorOpInBlock(*use->getOwner());
  };
  OpOperand *first = *llvm::min_element(fresh, [&](OpOperand *a, OpOperand *b) {
    return step(a)->isBeforeInBlock(step(b));
  });
  bool isDead = llvm::all_of(stale, [&](OpOperand *use) {
    return step(use)->isBeforeInBlock(step(first)) ||
           (use->getOwner() == step(first) &&
            readsOnlyWhatItWrites(*use, *first, kernels));
  });
  return isDead ? temporary : memref::AllocOp();
}

/// Replaces a temporary by `place`, which has as many elements.
static void forward(memref::AllocOp temporary, Value place) {
  MemRefType type = temporary.getType();
  if (place.getType() != type) {
    OpBuilder b(temporary);
    place = memref::ReinterpretCastOp::create(b, temporary.getLoc(), type,
                                              place, 0, type.getShape(),
                                              type.getStridesAndOffset().first);
  }
  temporary.replaceAllUsesWith(place);
  temporary.erase();
}

void nn::overwriteDyingInputs(func::FuncOp function, SymbolTable &kernels) {
  // Deciding first keeps the uses to search through from piling up in a chain.
  SmallVector<std::pair<memref::AllocOp, OpOperand *>> pairs;
  DenseSet<Value> taken;
  DenseMap<Value, Operation *> lastLaunches;
  function.walk([&](kernel::LaunchOp launch) {
    for (Value operand : launch->getOperands())
      lastLaunches[rootOf(operand)] = launch;
  });
  function.walk([&](kernel::LaunchOp launch) {
    Block *scope = launch->getBlock();
    for (Value output : launch.getOutputs()) {
      for (OpOperand &input : launch.getInputsMutable()) {
        Value old = rootOf(input.get());
        auto dying = old.getDefiningOp<memref::AllocOp>();
        if (!dying || dying->getBlock() != scope || taken.contains(old) ||
            lastLaunches.lookup(old) != launch ||
            input.get().getType() != output.getType() || old == rootOf(output))
          continue;
        memref::AllocOp temporary = forwardable(output, old, scope, kernels);
        if (temporary && temporary == output.getDefiningOp()) {
          pairs.emplace_back(temporary, &input);
          taken.insert(old);
          break;
        }
      }
    }
  });
  for (auto [temporary, input] : pairs)
    forward(temporary, input->get());
}

static void requireExtents(ImplicitLocOpBuilder &b, ValueRange next,
                           Value carried) {
  for (auto [now, before] : llvm::zip(next, dynamicExtents(b, carried)))
    AssertOp::create(
        b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, now, before),
        ValueRange{now, before},
        "a loop yields a tensor of extent {0} for one of extent {1}, but a "
        "carried tensor must keep its shape");
}

void nn::pinCarriedBuffers(scf::ForOp loop, SymbolTable &kernels) {
  Block *body = loop.getBody();
  ImplicitLocOpBuilder b(loop.getLoc(), body->getTerminator());
  for (BlockArgument carried : loop.getRegionIterArgs()) {
    auto type = dyn_cast<MemRefType>(carried.getType());
    if (!type)
      continue;
    OpOperand *yielded = loop.getTiedLoopYieldedValue(carried);
    Value next = yielded->get();
    if (rootOf(next) != carried) {
      memref::AllocOp temporary = forwardable(next, carried, body, kernels);
      if (temporary && type.hasStaticShape() &&
          temporary.getType().hasStaticShape()) {
        forward(temporary, carried);
      } else if (temporary && temporary == next.getDefiningOp()) {
        ImplicitLocOpBuilder early(loop.getLoc(), temporary);
        requireExtents(early, temporary.getDynamicSizes(), carried);
        forward(temporary, carried);
      } else {
        requireExtents(b, dynamicExtents(b, next), carried);
        memref::CopyOp::create(b, next, carried);
      }
    }
    yielded->set(carried);
  }

  // The buffers no longer vary, so the loop need not carry them.
  SmallVector<Value> scalarInits, scalarYields;
  for (BlockArgument carried : loop.getRegionIterArgs()) {
    if (isa<MemRefType>(carried.getType()))
      continue;
    scalarInits.push_back(loop.getTiedLoopInit(carried)->get());
    scalarYields.push_back(loop.getTiedLoopYieldedValue(carried)->get());
  }
  body->getTerminator()->setOperands(scalarYields);
  b.setInsertionPoint(loop);
  auto pinned = scf::ForOp::create(b, loop.getLowerBound(),
                                   loop.getUpperBound(), loop.getStep(),
                                   scalarInits, nullptr, loop.getUnsignedCmp());
  pinned->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  pinned.getBody()->clear();
  SmallVector<Value> arguments = {pinned.getInductionVar()}, results;
  unsigned scalars = 0;
  for (Value init : loop.getInitArgs()) {
    bool isBuffer = isa<MemRefType>(init.getType());
    arguments.push_back(isBuffer ? init : pinned.getRegionIterArg(scalars));
    results.push_back(isBuffer ? init : pinned.getResult(scalars++));
  }
  IRRewriter rewriter(b);
  rewriter.mergeBlocks(body, pinned.getBody(), arguments);
  rewriter.replaceOp(loop, results);
}

/// For each result, the argument whose buffer the caller may pass again for it.
static SmallVector<Value> findDonatedArguments(func::FuncOp entry) {
  DenseMap<Attribute, Value> named;
  for (BlockArgument argument : entry.getArguments())
    if (Attribute name = entry.getArgAttr(argument.getArgNumber(), "nn.name"))
      named.try_emplace(name, argument);
  return llvm::map_to_vector(
      llvm::seq(entry.getNumResults()), [&](unsigned result) {
        return named.lookup(entry.getResultAttr(result, "nn.name"));
      });
}

void nn::bindArguments(func::FuncOp function) {
  Block &body = function.front();
  auto b = ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &body);
  for (BlockArgument argument : body.getArguments())
    argument.replaceAllUsesWith(kernel::ArgumentOp::create(
        b, argument.getType(), argument.getArgNumber()));
  body.eraseArguments(0, body.getNumArguments());
}

void nn::bindToCaller(func::FuncOp entry, SymbolTable &kernels) {
  Block &body = entry.front();
  Operation *terminator = body.getTerminator();
  ImplicitLocOpBuilder b(terminator->getLoc(), terminator);
  // By operand, as a later result may yet replace the temporary that it names.
  SmallVector<std::pair<OpOperand *, Value>> copies;
  SmallVector<Value> donors = findDonatedArguments(entry);
  for (OpOperand &returned : terminator->getOpOperands()) {
    unsigned position = returned.getOperandNumber();
    Value value = returned.get();
    auto type = cast<MemRefType>(value.getType());
    Value donated = donors[position];
    memref::AllocOp temporary = forwardable(value, donated, &body, kernels);
    if (temporary &&
        (temporary == value.getDefiningOp() ||
         (type.hasStaticShape() && temporary.getType().hasStaticShape()))) {
      OpBuilder early(temporary);
      forward(temporary,
              kernel::ResultOp::create(early, b.getLoc(), type, position,
                                       temporary.getDynamicSizes()));
      continue;
    }
    SmallVector<Value> extents = dynamicExtents(b, value);
    // Another result may be about to overwrite the argument that this one is.
    Value root = rootOf(value);
    if (root != donated &&
        (isa<BlockArgument>(root) ||
         isa<RegionBranchOpInterface>(root.getDefiningOp())) &&
        llvm::any_of(donors, [&](Value overwritten) {
          return overwritten && (overwritten == root || isa<OpResult>(root));
        })) {
      Value saved = memref::AllocOp::create(b, type, extents);
      memref::CopyOp::create(b, value, saved);
      returned.set(saved);
    }
    copies.emplace_back(&returned,
                        kernel::ResultOp::create(b, type, position, extents));
  }
  for (auto [returned, place] : copies)
    memref::CopyOp::create(b, returned->get(), place);
  terminator->setOperands({});

  bindArguments(entry);
  entry.removeArgAttrsAttr();
  entry.removeResAttrsAttr();
  entry.setType(b.getFunctionType({}, {}));
}
