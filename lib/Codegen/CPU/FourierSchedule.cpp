//===- FourierSchedule.cpp - Transforms many lines at once ----------------===//
//
// Each lane of a vector has a line of its own, so a butterfly needs no shuffle.
// A group of lines is copied to working memory, turned if need be, and passes
// there through every stage. The last group steps back to fit, or repeats a
// line.
//
//===----------------------------------------------------------------------===//

#include "Butterflies.h"
#include "Schedules.h"
#include "Shuffles.h"
#include "Tasks.h"
#include "nn/Codegen/Schedule/Point.h"

#include "mlir/Dialect/Bufferization/Transforms/BufferUtils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using namespace mlir::nn::schedule;

/// Each task has working memory of its own, which its groups take turns with.
static constexpr int64_t kMostTasks = 32;

/// Powers of two in even shares of at most 8, and then the odd primes.
static SmallVector<int64_t> radicesOf(int64_t length) {
  SmallVector<int64_t> radices;
  int64_t bits = llvm::countr_zero<uint64_t>(length);
  length >>= bits;
  for (int64_t stages = llvm::divideCeilSigned(bits, 3); stages > 0; --stages) {
    radices.push_back(int64_t(1) << (bits / stages));
    bits -= bits / stages;
  }
  for (int64_t prime = 3; length > 1; prime += 2)
    for (; length % prime == 0; length /= prime)
      radices.push_back(prime);
  // The first stage has no twiddles to pay for.
  llvm::sort(radices, std::greater());
  return radices;
}

/// A table of the parts of each root of unity.
static Access tabulateRoots(Emitter &emitter, const Spectra &spectra) {
  ImplicitLocOpBuilder &b = emitter.b;
  Type element = spectra.lines.input.element;
  SmallVector<Attribute> parts;
  for (int64_t k : llvm::seq(spectra.points)) {
    std::complex<double> root = rootOfUnity(spectra.sign * k, spectra.points);
    llvm::append_values(parts, b.getFloatAttr(element, root.real()),
                        b.getFloatAttr(element, root.imag()));
  }
  auto table = arith::ConstantOp::create(
      b, DenseElementsAttr::get(
             RankedTensorType::get(std::ssize(parts), element), parts));
  SymbolTableCollection symbols;
  memref::GlobalOp global = *bufferization::getGlobalFor(table, symbols, 0);
  table.erase();
  return {emitter.storageOf(memref::GetGlobalOp::create(b, global.getType(),
                                                        global.getName())),
          element,
          0,
          {}};
}

namespace {
/// Transforms a vector's worth of lines. Each pass reads `source` and writes
/// `target`, which hold a vector for each part of each point and then swap.
class Group {
public:
  Group(Emitter &emitter, const Spectra &spectra, Access roots, Access memory,
        int64_t lanes, Index number)
      : emitter(emitter), b(emitter.b), spectra(spectra), lines(spectra.lines),
        roots(std::move(roots)), memory(std::move(memory)), lanes(lanes),
        number(number), target(2 * spectra.points) {}

  void emit();

private:
  Expr read(Index slot) {
    return {b,
            load(b, memory, memory.offset + (source + slot) * lanes, 1, lanes)};
  }
  void write(Index slot, Value value) {
    store(b, value, memory, memory.offset + (target + slot) * lanes, 1);
  }
  Complex point(Index at) { return {read(2 * at), read(2 * at + 1)}; }
  void setPoint(Index at, Complex z) {
    write(2 * at, z.re);
    write(2 * at + 1, z.im);
  }
  void pass(int64_t count, function_ref<void(Index)> step) {
    emitEach(b, {0, count}, step);
    std::swap(source, target);
  }
  VectorType vectorType() const {
    return VectorType::get(lanes, memory.element);
  }
  Value zero() {
    return arith::ConstantOp::create(b, b.getZeroAttr(vectorType()));
  }
  Complex root(Index power);

  /// Calls `square` with a line's first number, and each lane's address of it.
  void forEachSquare(int64_t numbers,
                     function_ref<void(Index, ArrayRef<Index>)> square);
  /// Where the lanes' numbers begin, if they lie side by side.
  Index columnsAt(Index position, int64_t length, int64_t parts);
  Value loadAt(Index address);
  void storeAt(Index address, Value value);
  Complex loadColumns(Index position);
  void storeColumns(Index position, Complex z);
  /// The numbers of a line go to every `step`th slot, or come from them.
  void loadLines(int64_t step);
  void storeLines(int64_t step);
  /// One of the `shares` of the next group's input or result.
  void prefetchNext(bool isResult, Index share, int64_t shares);
  /// The first and the last stage may skip the working memory.
  void runStages(int64_t length, bool loads, bool stores);
  void unfoldHalves(int64_t half);
  void foldHalves(int64_t half);

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  const Spectra &spectra;
  const Lines &lines;
  Access roots, memory;
  int64_t lanes;
  Index number;
  int64_t source = 0, target;
};
} // namespace

Complex Group::root(Index power) {
  auto part = [&](int64_t which) {
    return Expr(b,
                vector::BroadcastOp::create(
                    b, vectorType(), load(b, roots, 2 * power + which, 0, 1)));
  };
  return {part(0), part(1)};
}

void Group::forEachSquare(int64_t numbers,
                          function_ref<void(Index, ArrayRef<Index>)> square) {
  emitEach(b, {0, ceilDiv(Index(numbers), lanes)}, [&](Index counter) {
    Index first = min(counter * lanes, numbers - lanes);
    square(first, llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
             return min(number * lanes + lane, lines.outer - 1) * numbers +
                    first;
           }));
  });
}

Index Group::columnsAt(Index position, int64_t length, int64_t parts) {
  Index across = ceilDiv(lines.inner, lanes);
  Index column = min(mod(number, across) * lanes, lines.inner - lanes);
  return ((floorDiv(number, across) * length + position) * lines.inner +
          column) *
         parts;
}

Value Group::loadAt(Index address) {
  return load(b, lines.input, lines.input.offset + address, 1, lanes);
}

void Group::storeAt(Index address, Value value) {
  store(b, value, lines.result, lines.result.offset + address, 1);
}

Complex Group::loadColumns(Index position) {
  Index address = columnsAt(position, *lines.length.constant(), 2);
  Value low = loadAt(address), high = loadAt(address + lanes);
  auto part = [&](int64_t which) {
    auto mask = llvm::map_to_vector(
        llvm::seq(lanes), [&](int64_t lane) { return 2 * lane + which; });
    return Expr(b, vector::ShuffleOp::create(b, low, high, mask));
  };
  return {part(0), part(1)};
}

void Group::storeColumns(Index position, Complex z) {
  for (int64_t start : {int64_t(0), lanes}) {
    auto mask = llvm::map_to_vector(
        llvm::seq(start, start + lanes),
        [&](int64_t place) { return place / 2 + place % 2 * lanes; });
    storeAt(
        columnsAt(position, spectra.frequencies, 2) + start,
        vector::ShuffleOp::create(b, z.re.getValue(), z.im.getValue(), mask));
  }
}

void Group::loadLines(int64_t step) {
  int64_t length = *lines.length.constant(), parts = spectra.inputParts;
  auto put = [&](Index place, Value value) {
    write(place * step, value);
    if (step == 2)
      write(place * step + 1, zero());
  };
  if (lines.inner.constant() == 1)
    forEachSquare(length * parts, [&](Index first, ArrayRef<Index> rows) {
      auto loaded =
          llvm::map_to_vector(rows, [&](Index row) { return loadAt(row); });
      for (auto [place, value] : llvm::enumerate(transpose(b, loaded)))
        put(first + static_cast<int64_t>(place), value);
    });
  else
    emitEach(b, {0, length}, [&](Index at) {
      parts == 1 ? put(at, loadAt(columnsAt(at, length, 1)))
                 : setPoint(at, loadColumns(at));
    });
  int64_t filled = length * parts * step;
  pass(spectra.points * parts * step - filled,
       [&](Index slot) { write(filled + slot, zero()); });
}

void Group::storeLines(int64_t step) {
  int64_t length = spectra.frequencies, parts = spectra.resultParts;
  if (lines.inner.constant() == 1)
    return forEachSquare(length * parts, [&](Index first,
                                             ArrayRef<Index> rows) {
      auto columns =
          llvm::map_to_vector(llvm::seq(lanes), [&](int64_t place) -> Value {
            return read((first + place) * step);
          });
      for (auto [row, value] : llvm::zip_equal(rows, transpose(b, columns)))
        storeAt(row, value);
    });
  emitEach(b, {0, length}, [&](Index at) {
    parts == 1 ? storeAt(columnsAt(at, length, 1), read(at * step))
               : storeColumns(at, point(at));
  });
}

void Group::prefetchNext(bool isResult, Index share, int64_t shares) {
  const Access &lying = isResult ? lines.result : lines.input;
  int64_t length = isResult ? spectra.frequencies : *lines.length.constant();
  int64_t parts = isResult ? spectra.resultParts : spectra.inputParts;
  int64_t positions = llvm::divideCeilSigned(length, shares);
  llvm::SaveAndRestore next(number, number + 1);
  for (int64_t own : llvm::seq(positions)) {
    Index position = share * positions + own;
    Index address = lines.inner.constant() == 1
                        ? (number * length + position) * parts * lanes
                        : columnsAt(position, length, parts);
    for (int64_t part : llvm::seq(parts))
      memref::PrefetchOp::create(
          b, lying.storage, (lying.offset + address + part * lanes).value(b),
          /*isWrite=*/false, /*localityHint=*/2, /*isDataCache=*/true);
  }
}

/// Stockham's ordering, as in the lowering to contractions.
void Group::runStages(int64_t length, bool loads, bool stores) {
  int64_t done = 1;
  for (int64_t radix : radicesOf(length)) {
    int64_t rest = length / (done * radix),
            turn = spectra.points / (done * radix);
    pass(done, [&](Index k) {
      emitEach(b, {0, rest}, [&](Index j) {
        if (done == 1)
          prefetchNext(false, j, rest);
        if (rest == 1)
          prefetchNext(true, k, done);
        auto points = llvm::map_to_vector(llvm::seq(radix), [&](int64_t p) {
          Index at = (k * radix + p) * rest + j;
          Complex z = loads && done == 1 ? loadColumns(at) : point(at);
          return done == 1 || p == 0
                     ? z
                     : multiply(emitter, z, root(k * (p * turn)));
        });
        for (auto [q, z] :
             llvm::enumerate(butterfly(emitter, points, spectra.sign))) {
          Index at = (static_cast<int64_t>(q) * done + k) * rest + j;
          stores &&rest == 1 ? storeColumns(at, z) : setPoint(at, z);
        }
      });
    });
    done *= radix;
  }
}

/// The even and the odd points were transformed as the parts of one line.
void Group::unfoldHalves(int64_t half) {
  pass(spectra.frequencies, [&](Index k) {
    Complex z = point(mod(k, half)),
            mirror = point(mod(2 * half - k, half)).conjugate();
    setPoint(k,
             (z + mirror - multiply(emitter, (z - mirror).timesI(), root(k))) *
                 0.5);
  });
}

/// Makes the line whose transform has the even and the odd results as its
/// parts. A real result depends only on the Hermitian part of the input.
void Group::foldHalves(int64_t half) {
  pass(half, [&](Index k) {
    Complex low = point(k) + point(mod(2 * half - k, 2 * half)).conjugate();
    Complex high = point(half + k) + point(half - k).conjugate();
    setPoint(k, (low + high + multiply(emitter, low - high, root(k)).timesI()) *
                    0.5);
  });
}

void Group::emit() {
  int64_t half = spectra.points / 2;
  bool isEven = spectra.points % 2 == 0;
  bool unfolds = isEven && spectra.inputParts == 1;
  bool folds = isEven && !unfolds && spectra.resultParts == 1;
  bool hasColumns = lines.inner.constant() != 1 && !unfolds && !folds;
  bool loads = hasColumns && spectra.inputParts == 2 &&
               lines.length.constant() == spectra.points;
  bool stores = hasColumns && spectra.resultParts == 2 &&
                spectra.frequencies == spectra.points;
  if (!loads)
    loadLines(unfolds ? 1 : 2 / spectra.inputParts);
  if (folds)
    foldHalves(half);
  runStages(unfolds || folds ? half : spectra.points, loads, stores);
  if (unfolds)
    unfoldHalves(half);
  if (!stores)
    storeLines(folds ? 1 : 2 / spectra.resultParts);
}

void cpu::scheduleFourier(Emitter &emitter, const Spectra &spectra) {
  ImplicitLocOpBuilder &b = emitter.b;
  const Lines &lines = spectra.lines;
  Type element = lines.input.element;
  int64_t inner = *lines.inner.constant(),
          lanes = emitter.target.lanes(element);
  if (inner > 1)
    lanes = std::min<int64_t>(lanes, llvm::bit_floor<uint64_t>(inner));
  Index groups = inner == 1 ? ceilDiv(lines.outer, lanes)
                            : lines.outer * ceilDiv(lines.inner, lanes);
  int64_t size = 4 * spectra.points * lanes;
  Index perTask =
      max(ceilDiv(groups, kMostTasks),
          ceilDiv(Index(static_cast<int64_t>(kTaskCycles)), size / 2));
  Index tasks = ceilDiv(groups, perTask);
  Access roots = tabulateRoots(emitter, spectra);
  Value scratch = emitter.scratch(element, tasks * size);
  emitTasks(b, tasks, [&](Index task) {
    emitEach(b, {task * perTask, min(perTask, groups - task * perTask)},
             [&](Index group) {
               Group(emitter, spectra, roots,
                     {scratch, element, task * size, {}}, lanes, group)
                   .emit();
             });
  });
}
