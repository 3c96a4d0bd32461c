//===- Point.cpp - One vector's worth of a stage --------------------------===//

#include "nn/Codegen/Schedule/Point.h"

#include "nn/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::schedule;

static Value loadEach(ImplicitLocOpBuilder &b, const Access &from,
                      int64_t count,
                      function_ref<Index(int64_t lane)> addressOf) {
  SmallVector<Value> elements;
  for (int64_t lane = 0; lane < count; ++lane)
    elements.push_back(load(b, from, addressOf(lane), 0, 1));
  return vector::FromElementsOp::create(b, VectorType::get(count, from.element),
                                        elements);
}

Value schedule::load(ImplicitLocOpBuilder &b, const Access &from, Index address,
                     Index stride, int64_t count) {
  if (count != 1 && stride.constant() != 1)
    return loadEach(b, from, count,
                    [&](int64_t lane) { return address + stride * lane; });
  Type stored = kernel::storedType(from.element);
  Value value;
  if (count == 1)
    value = memref::LoadOp::create(b, from.storage, address.value(b));
  else
    value = vector::LoadOp::create(b, VectorType::get(count, stored),
                                   from.storage, address.value(b));
  if (stored == from.element)
    return value;
  // Any byte but 0 is a true bool.
  return arith::CmpIOp::create(
      b, arith::CmpIPredicate::ne, value,
      arith::ConstantOp::create(b, b.getZeroAttr(value.getType())));
}

void schedule::store(ImplicitLocOpBuilder &b, Value value, const Access &to,
                     Index address, Index stride) {
  auto vector = dyn_cast<VectorType>(value.getType());
  int64_t count = vector ? vector.getNumElements() : 1;
  if (vector && stride.constant() != 1) {
    for (int64_t lane = 0; lane < count; ++lane)
      store(b, vector::ExtractOp::create(b, value, lane), to,
            address + stride * lane, 0);
    return;
  }
  if (Type stored = kernel::storedType(to.element); stored != to.element)
    value = arith::ExtUIOp::create(b, Lanes{{}, count}.typeOf(stored), value);
  if (vector)
    vector::StoreOp::create(b, value, to.storage, address.value(b));
  else
    memref::StoreOp::create(b, value, to.storage, address.value(b));
}

Value schedule::multiplyAdd(const Emitter &emitter, Value a, Value b, Value c) {
  if (emitter.target.hasFma)
    return math::FmaOp::create(emitter.b, a, b, c);
  return arith::AddFOp::create(emitter.b,
                               arith::MulFOp::create(emitter.b, a, b), c);
}

Point::Point(Emitter &emitter, const Stage &stage, ArrayRef<Index> position,
             Lanes lanes)
    : emitter(emitter), b(emitter.b), stage(stage), position(position),
      lanes(lanes),
      variation(emitter, stage, lanes.count == 1 ? std::nullopt : lanes.loop) {}

void Point::bind(Value name, Value value) {
  (lanes.count == 1 ? scalars : vectors).map(name, value);
  variation.markVarying(name);
}

void Point::supply(Value name, Value value) {
  if (isa<VectorType>(value.getType()))
    return bind(name, value);
  scalars.map(name, value);
}

Value Point::get(Value name) {
  if (lanes.count == 1)
    return firstLane(name);
  if (!vectors.contains(name))
    vectors.map(name, computeLanes(name));
  return vectors.lookup(name);
}

void Point::write() {
  for (const Binding &write : stage.writes)
    get(write.value);
  for (const Binding &write : stage.writes)
    store(b, get(write.value), write.access, write.access.address(position),
          variation.stride(write.access));
}

Value Point::firstLane(Value name) {
  if (!scalars.contains(name))
    scalars.map(name, computeFirstLane(name));
  return scalars.lookup(name);
}

/// What a `tensor.extract` or `tensor.dim` gives for these indices.
static Value askTensor(Emitter &emitter, Operation *op, ValueRange indices) {
  ImplicitLocOpBuilder &b = emitter.b;
  SmallVector<Index> at;
  for (Value index : indices)
    at.emplace_back(b, index);
  if (isa<tensor::ExtractOp>(op)) {
    const Access &from = emitter.gathered.at(op->getOperand(0));
    return load(b, from, from.address(at), 0, 1);
  }
  Index extent = 0;
  for (auto [axis, candidate] :
       llvm::enumerate(emitter.gatheredExtents.at(op->getOperand(0))))
    extent = (at[0] == static_cast<int64_t>(axis)).select(candidate, extent);
  return extent.value(b);
}

void Point::cloneWithRegions(Operation *op) {
  SmallVector<Value> counters;
  op->walk(
      [&](linalg::IndexOp index) { counters.push_back(firstLane(index)); });
  const Value *counter = counters.begin();
  b.clone(*op, scalars)->walk([&](Operation *inner) {
    if (!isa<linalg::IndexOp, tensor::ExtractOp, tensor::DimOp>(inner))
      return;
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(inner);
    inner->getResult(0).replaceAllUsesWith(
        isa<linalg::IndexOp>(inner)
            ? *counter++
            : askTensor(emitter, inner, inner->getOperands().drop_front()));
    inner->erase();
  });
}

Value Point::computeFirstLane(Value name) {
  if (const Access *access = variation.source(name)) {
    Index address = access->address(position);
    return access->storage ? load(b, *access, address, 0, 1) : address.value(b);
  }
  if (Value argument = emitter.scalars.lookupOrNull(name))
    return argument;
  Operation *op = name.getDefiningOp();
  for (Value operand : scalarsUsedBy(op))
    firstLane(operand);
  if (isa<tensor::ExtractOp, tensor::DimOp>(op))
    return askTensor(
        emitter, op,
        llvm::map_to_vector(op->getOperands().drop_front(),
                            [&](Value i) { return firstLane(i); }));
  cloneWithRegions(op);
  return scalars.lookup(name);
}

Value Point::gather(tensor::ExtractOp extract) {
  const Access &from = emitter.gathered.at(extract.getTensor());
  std::optional<int64_t> step = variation.addressStep(extract);
  auto indexType = cast<VectorType>(lanes.typeOf(b.getIndexType()));
  // Vectors of 64-bit integers are half as wide, and multiply slowly.
  bool fits =
      llvm::all_of(llvm::zip(extract.getIndices(), from.strides,
                             emitter.gatheredExtents.at(extract.getTensor())),
                   [&](auto axis) {
                     auto [index, stride, extent] = axis;
                     return variation.step(index) == 0 ||
                            (stride.constant() && extent.constant() &&
                             std::abs(*stride.constant() * *extent.constant()) <
                                 std::numeric_limits<int32_t>::max() /
                                     std::ssize(from.strides));
                   });
  Type offsetType = fits ? indexType.clone(b.getI32Type()) : indexType;
  auto narrow = [&](Value indices) -> Value {
    return fits ? b.createOrFold<arith::IndexCastOp>(offsetType, indices)
                : indices;
  };

  Index base = from.offset;
  Value offsets;
  for (auto [index, stride] : llvm::zip(extract.getIndices(), from.strides)) {
    if (step || variation.step(index) == 0) {
      base = base + Index(b, firstLane(index)) * stride;
      continue;
    }
    Value term = arith::MulIOp::create(
        b, narrow(get(index)),
        narrow(vector::BroadcastOp::create(b, indexType, stride.value(b))));
    offsets = offsets ? arith::AddIOp::create(b, offsets, term) : term;
  }
  if (step)
    return load(b, from, base, *step, lanes.count);
  return loadEach(b, from, lanes.count, [&](int64_t lane) {
    Value offset = vector::ExtractOp::create(b, offsets, lane);
    if (fits)
      offset = arith::IndexCastOp::create(b, b.getIndexType(), offset);
    return base + Index(b, offset);
  });
}

Value Point::computeLanes(Value name) {
  auto type = cast<VectorType>(lanes.typeOf(name.getType()));
  if (std::optional<int64_t> step = variation.step(name)) {
    Value same = b.createOrFold<vector::BroadcastOp>(type, firstLane(name));
    if (*step == 0)
      return same;
    SmallVector<APInt> ramp;
    for (int64_t lane = 0; lane < lanes.count; ++lane)
      ramp.push_back(APInt(64, *step, /*isSigned=*/true) * lane);
    return arith::AddIOp::create(
        b, same,
        arith::ConstantOp::create(b, DenseElementsAttr::get(type, ramp)));
  }
  if (const Access *access = variation.source(name))
    return load(b, *access, access->address(position),
                variation.stride(*access), lanes.count);
  Operation *op = name.getDefiningOp();
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return gather(extract);
  for (Value operand : op->getOperands())
    get(operand);
  for (Value result : b.clone(*op, vectors)->getResults())
    result.setType(lanes.typeOf(result.getType()));
  return vectors.lookup(name);
}
