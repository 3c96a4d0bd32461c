//===- Instrument.cpp - Make one kernel call the simulator ----------------===//
//
// Pointers keep their address spaces, which mean nothing to the host. They hold
// device addresses, and only what the simulator returns is ever dereferenced.
//
//===----------------------------------------------------------------------===//

#include "Instrument.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <cstddef>
#include <optional>

using namespace mlir;
using namespace mlir::nn::sim;

uint32_t KernelTables::intern(StringRef string) {
  auto [entry, isNew] = offsets.try_emplace(string, text.size());
  if (isNew)
    text.append(string).push_back('\0');
  return entry->second;
}

uint32_t KernelTables::intern(Location loc) {
  auto place = loc->findInstanceOf<FileLineColLoc>();
  if (!place)
    return intern("<unknown>");
  return intern(llvm::formatv("{0}:{1}:{2}", place.getFilename().getValue(),
                              place.getLine(), place.getColumn())
                    .str());
}

static bool onlyComputes(Operation *op) {
  if (!isa_and_present<LLVM::LLVMDialect>(op->getDialect()) ||
      isa<LLVM::InlineAsmOp, LLVM::CallIntrinsicOp>(op))
    return false;
  if (auto call = dyn_cast<LLVM::CallOp>(op))
    return call.getCallee().has_value();
  return isMemoryEffectFree(op) ||
         isa<LLVM::AllocaOp, LLVM::AssumeOp, LLVM::UnreachableOp>(op);
}

static LogicalResult reject(Operation *op) {
  return op->emitOpError("is not supported by the simulated device");
}

LogicalResult nn::sim::verifyOnlyComputes(LLVM::LLVMFuncOp function) {
  for (Operation &op : function.getOps())
    if (!onlyComputes(&op) || isa<LLVM::AddressOfOp>(op))
      return op.emitOpError("must be in a kernel for the simulated device to "
                            "check it; inline @")
             << function.getName();
  return success();
}

/// The values from which `pointer` may be derived by address arithmetic.
static SmallVector<Value> findBases(Value pointer) {
  SmallVector<Value> bases;
  llvm::SmallSetVector<Value, 8> seen;
  seen.insert(pointer);
  for (size_t next = 0; next < seen.size(); ++next) {
    Value value = seen[next];
    Operation *op = value.getDefiningOp();
    Block *block = value.getParentBlock();
    if (isa_and_present<LLVM::GEPOp, LLVM::AddrSpaceCastOp>(op)) {
      seen.insert(op->getOperand(0));
    } else if (isa_and_present<LLVM::SelectOp>(op)) {
      seen.insert_range(op->getOperands().drop_front());
    } else if (op || block->isEntryBlock()) {
      bases.push_back(value);
    } else {
      unsigned position = cast<BlockArgument>(value).getArgNumber();
      for (BlockOperand &edge : block->getUses())
        seen.insert(
            cast<BranchOpInterface>(edge.getOwner())
                .getSuccessorOperands(edge.getOperandNumber())[position]);
    }
  }
  return bases;
}

/// Where `Thread` keeps the special register that `op` reads.
static std::optional<size_t> registerOffset(Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (!name.consume_front("nvvm.read.ptx.sreg."))
    return std::nullopt;
  if (name == "laneid")
    return offsetof(Thread, lane);
  auto [vector, axis] = name.split('.');
  auto offset = llvm::StringSwitch<std::optional<size_t>>(vector)
                    .Case("tid", offsetof(Thread, threadIndex))
                    .Case("ctaid", offsetof(Thread, blockIndex))
                    .Case("ntid", offsetof(Thread, blockSize))
                    .Case("nctaid", offsetof(Thread, gridSize))
                    .Default(std::nullopt);
  if (!offset)
    return std::nullopt;
  return *offset + (axis.front() - 'x') * sizeof(uint32_t);
}

static ShuffleKind convert(NVVM::ShflKind kind) {
  switch (kind) {
  case NVVM::ShflKind::bfly:
    return ShuffleKind::Butterfly;
  case NVVM::ShflKind::up:
    return ShuffleKind::Up;
  case NVVM::ShflKind::down:
    return ShuffleKind::Down;
  case NVVM::ShflKind::idx:
    return ShuffleKind::Index;
  }
  llvm_unreachable("unknown kind of shuffle");
}

namespace {
class Instrumenter {
public:
  Instrumenter(LLVM::LLVMFuncOp kernel, const SymbolTable &symbols)
      : kernel(kernel), symbols(symbols),
        b(kernel.getLoc(), kernel.getContext()),
        pointer(b.getType<LLVM::LLVMPointerType>()), i32(b.getI32Type()),
        i64(b.getI64Type()) {}

  FailureOr<KernelTables> run(StringRef sitesSymbol);

private:
  Value constant(Type type, uint64_t value) {
    return LLVM::ConstantOp::create(b, type, static_cast<int64_t>(value));
  }
  Value advance(Value base, size_t bytes) {
    return LLVM::GEPOp::create(
        b, pointer, b.getI8Type(), base,
        ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(bytes)});
  }
  Value load(Type type, Value base, size_t offset) {
    return LLVM::LoadOp::create(b, type, advance(base, offset));
  }
  uint32_t bytesOf(Type type) { return layout.getTypeSize(type); }
  uint32_t alignmentOf(Type type, std::optional<uint64_t> claimed);

  LogicalResult placeGlobals();
  void unpackParameters();
  Value callSimulator(size_t hook, Type result, const Site &site,
                      ValueRange operands);
  template <typename Op>
  void instrumentAccess(Op op, OpOperand &address, Type type, SiteKind kind);
  void replaceBarrier(Operation *op);
  void replaceShuffle(NVVM::ShflOp op);
  LogicalResult rewrite(Operation *op);

  LLVM::LLVMFuncOp kernel;
  const SymbolTable &symbols;
  DataLayout layout;
  ImplicitLocOpBuilder b;
  Type pointer, i32, i64;
  Value thread, sites;
  /// The number that `Site::object` gives to each base pointer.
  DenseMap<Value, uint32_t> objects;
  KernelTables tables;
};
} // namespace

uint32_t Instrumenter::alignmentOf(Type type, std::optional<uint64_t> claimed) {
  if (claimed)
    return *claimed;
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
    return alignmentOf(array.getElementType(), std::nullopt);
  // NVPTX aligns scalars and vectors alike to their size.
  return isa<LLVM::LLVMStructType>(type) ? layout.getTypeABIAlignment(type)
                                         : llvm::PowerOf2Ceil(bytesOf(type));
}

/// Gives each shared array that the kernel uses its address.
LogicalResult Instrumenter::placeGlobals() {
  DenseMap<Operation *, Value> addresses;
  for (auto op : llvm::to_vector(kernel.getOps<LLVM::AddressOfOp>())) {
    auto global = symbols.lookup<LLVM::GlobalOp>(op.getGlobalName());
    if (!global || global.getAddrSpace() != NVVM::NVVMMemorySpace::Shared)
      return op.emitOpError("must refer to shared memory on the simulated "
                            "device");
    Value &address = addresses[global];
    if (!address) {
      size_t position = tables.sharedArrays.size();
      uint32_t alignment = alignmentOf(global.getType(), global.getAlignment());
      tables.sharedArrays.push_back({tables.intern(global.getSymName()),
                                     bytesOf(global.getType()), alignment});
      b.setInsertionPointToStart(&kernel.front());
      address = LLVM::IntToPtrOp::create(
          b, op.getType(), constant(i64, sharedAddress(position, alignment)));
      objects[address] = kernel.getNumArguments() + position;
    }
    op.replaceAllUsesWith(address);
    op.erase();
  }
  return success();
}

/// Parameters arrive as they do at `cuLaunchKernelEx`: a pointer to each.
void Instrumenter::unpackParameters() {
  Block &entry = kernel.front();
  unsigned count = entry.getNumArguments();
  thread = entry.addArgument(pointer, kernel.getLoc());
  Value packed = entry.addArgument(pointer, kernel.getLoc());
  b.setInsertionPointToStart(&entry);
  for (BlockArgument parameter : entry.getArguments().take_front(count)) {
    Type type = parameter.getType();
    tables.parameters.push_back(
        {bytesOf(type), isa<LLVM::LLVMPointerType>(type)});
    Value slot =
        load(pointer, packed, parameter.getArgNumber() * sizeof(void *));
    Value value = LLVM::LoadOp::create(b, type, slot, /*alignment=*/1);
    parameter.replaceAllUsesWith(value);
    objects[value] = parameter.getArgNumber();
  }
  entry.eraseArguments(0, count);
  kernel.removeArgAttrsAttr();
  kernel.setFunctionType(LLVM::LLVMFunctionType::get(
      b.getType<LLVM::LLVMVoidType>(), {pointer, pointer}));
}

/// Calls the function that `Thread` keeps at offset `hook`.
Value Instrumenter::callSimulator(size_t hook, Type result, const Site &site,
                                  ValueRange operands) {
  SmallVector<Value> all = {load(pointer, thread, hook), thread,
                            advance(sites, tables.sites.size() * sizeof(Site))};
  llvm::append_range(all, operands);
  tables.sites.push_back(site);
  auto type = LLVM::LLVMFunctionType::get(
      result, llvm::to_vector(ValueRange(all).drop_front().getTypes()));
  return LLVM::CallOp::create(b, type, all).getResult();
}

template <typename Op>
void Instrumenter::instrumentAccess(Op op, OpOperand &address, Type type,
                                    SiteKind kind) {
  SmallVector<Value> bases = findBases(address.get());
  if (llvm::all_of(bases, [](Value base) {
        return base.getDefiningOp<LLVM::AllocaOp>();
      }))
    return;
  Site site{kind, tables.intern(op.getLoc()), Site::kAnyObject, bytesOf(type),
            alignmentOf(type, op.getAlignment())};
  if (bases.size() == 1)
    site.object = objects.lookup_or(bases.front(), Site::kAnyObject);
  Value number = LLVM::PtrToIntOp::create(b, i64, address.get());
  address.set(callSimulator(offsetof(Thread, access), pointer, site, number));
  // The simulator's memory is aligned only well enough for a scalar.
  if (kind != SiteKind::Atomic)
    op.setAlignment(1);
}

void Instrumenter::replaceBarrier(Operation *op) {
  callSimulator(offsetof(Thread, barrier), b.getType<LLVM::LLVMVoidType>(),
                {SiteKind::Barrier, tables.intern(op->getLoc())}, {});
  op->erase();
}

void Instrumenter::replaceShuffle(NVVM::ShflOp op) {
  Value both = callSimulator(
      offsetof(Thread, shuffle), i64,
      {SiteKind::Shuffle, tables.intern(op.getLoc())},
      {constant(i32, llvm::to_underlying(convert(op.getKind()))),
       op.getThreadMask(), LLVM::BitcastOp::create(b, i32, op.getVal()),
       op.getOffset(), op.getMaskAndClamp()});
  Value result = LLVM::BitcastOp::create(b, op.getVal().getType(),
                                         LLVM::TruncOp::create(b, i32, both));
  if (op.getReturnValueAndIsValid()) {
    Value isValid = LLVM::TruncOp::create(
        b, b.getI1Type(), LLVM::LShrOp::create(b, both, constant(i64, 32)));
    Value pair = LLVM::PoisonOp::create(b, op.getType());
    pair = LLVM::InsertValueOp::create(b, pair, result, ArrayRef<int64_t>{0});
    result =
        LLVM::InsertValueOp::create(b, pair, isValid, ArrayRef<int64_t>{1});
  }
  op.replaceAllUsesWith(result);
  op.erase();
}

LogicalResult Instrumenter::rewrite(Operation *op) {
  b.setLoc(op->getLoc());
  b.setInsertionPoint(op);
  auto replace = [&](Value value) {
    op->getResult(0).replaceAllUsesWith(value);
    op->erase();
  };
  if (std::optional<size_t> offset = registerOffset(op)) {
    replace(load(i32, thread, *offset));
  } else if (isa<NVVM::WarpSizeOp>(op)) {
    replace(constant(i32, kWarpSize));
  } else if (isa<NVVM::Barrier0Op, NVVM::BarrierOp>(op) &&
             op->getNumOperands() == 0) {
    replaceBarrier(op);
  } else if (auto shuffle = dyn_cast<NVVM::ShflOp>(op)) {
    replaceShuffle(shuffle);
  } else if (auto read = dyn_cast<LLVM::LoadOp>(op)) {
    instrumentAccess(read, read.getAddrMutable(), read.getType(),
                     SiteKind::Load);
    read.setInvariant(false);
  } else if (auto write = dyn_cast<LLVM::StoreOp>(op)) {
    instrumentAccess(write, write.getAddrMutable(), write.getValue().getType(),
                     SiteKind::Store);
  } else if (auto update = dyn_cast<LLVM::AtomicRMWOp>(op)) {
    instrumentAccess(update, update.getPtrMutable(), update.getType(),
                     SiteKind::Atomic);
    update.removeSyncscopeAttr();
  } else if (auto swap = dyn_cast<LLVM::AtomicCmpXchgOp>(op)) {
    instrumentAccess(swap, swap.getPtrMutable(), swap.getVal().getType(),
                     SiteKind::Atomic);
    swap.removeSyncscopeAttr();
  } else if (!onlyComputes(op)) {
    return reject(op);
  }
  return success();
}

FailureOr<KernelTables> Instrumenter::run(StringRef sitesSymbol) {
  tables.intern(kernel.getName());
  if (failed(placeGlobals()))
    return failure();
  auto ops = llvm::to_vector(llvm::make_pointer_range(kernel.getOps()));
  unpackParameters();
  sites = LLVM::AddressOfOp::create(b, pointer, sitesSymbol);
  for (Operation *op : ops)
    if (failed(rewrite(op)))
      return failure();
  if (tables.sites.size() > Site::kMaxCount)
    return kernel.emitOpError("has more accesses than the simulated device "
                              "can tell apart");
  return std::move(tables);
}

FailureOr<KernelTables>
nn::sim::instrumentKernel(LLVM::LLVMFuncOp kernel,
                          const SymbolTable &deviceSymbols,
                          StringRef sitesSymbol) {
  return Instrumenter(kernel, deviceSymbols).run(sitesSymbol);
}
