//===- Printing.cpp - Prints as mlir-runner does --------------------------===//

#include "Patterns.h"
#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Builders/Index.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::nn;

namespace {
class Printer {
public:
  using Element = function_ref<Value(ArrayRef<Index> position)>;

  Printer(Operation *op, OpBuilder &builder) : b(op->getLoc(), builder) {}

  void text(const Twine &text) { PrintOp::create(b, text.str(), Value()); }
  void number(Value scalar);
  void printMemref(Value tensor);
  void printVector(VectorType type, Element element);

  ImplicitLocOpBuilder b;

private:
  void list(ArrayRef<Index> numbers);
  /// Prints the axes that `position` has not reached.
  void nested(ArrayRef<Index> extents, SmallVector<Index> position,
              bool isVector, Element element);
};
} // namespace

static bool isPrintable(Type type) {
  return type.isIndex() || ((type.isSignlessInteger() || type.isFloat()) &&
                            type.getIntOrFloatBitWidth() <= 64);
}

void Printer::number(Value scalar) {
  Type type = scalar.getType();
  if (!type.isIndex())
    scalar = convert({b, scalar},
                     type.isFloat() ? Type(b.getF64Type()) : b.getI64Type());
  PrintOp::create(b, "", scalar);
}

void Printer::list(ArrayRef<Index> numbers) {
  llvm::interleave(
      numbers, [&](Index entry) { number(entry.value(b)); },
      [&] { text(", "); });
}

void Printer::nested(ArrayRef<Index> extents, SmallVector<Index> position,
                     bool isVector, Element element) {
  size_t axis = position.size();
  if (axis == extents.size())
    return number(element(position));
  text(isVector ? "( " : "[");
  auto loop = scf::ForOp::create(b, Index(0).value(b), extents[axis].value(b),
                                 Index(1).value(b));
  b.setInsertionPointToStart(loop.getBody());
  position.emplace_back(b, loop.getInductionVar());
  auto isLater = scf::IfOp::create(b, (position.back() > 0).value(b));
  b.setInsertionPoint(isLater.thenYield());
  if (isVector)
    text(", ");
  else
    text(Twine(axis + 1 < extents.size() ? ", \n" : ", ") +
         std::string(axis + 1, ' '));
  b.setInsertionPointAfter(isLater);
  nested(extents, position, isVector, element);
  b.setInsertionPointAfter(loop);
  text(isVector ? " )" : "]");
}

void Printer::printMemref(Value tensor) {
  SmallVector<Index> extents = extentsOf(b, tensor), strides(extents.size());
  Index elements = 1;
  for (auto [stride, extent] : llvm::reverse(llvm::zip(strides, extents)))
    stride = std::exchange(elements, elements * extent);
  // A tensor has no address.
  text("Unranked Memref base@ = 0x0 rank = " + Twine(extents.size()) +
       " offset = 0 sizes = [");
  list(extents);
  text("] strides = [");
  list(strides);
  text("] data = \n");
  nested(extents.empty() ? ArrayRef(elements) : extents, {}, /*isVector=*/false,
         [&](ArrayRef<Index> position) -> Value {
           return tensor::ExtractOp::create(
               b, tensor, values(b, position.take_front(extents.size())));
         });
  text("\n");
}

void Printer::printVector(VectorType type, Element element) {
  SmallVector<Index> extents(type.getShape());
  extents.resize(std::max<size_t>(extents.size(), 1), 1);
  nested(extents, {}, /*isVector=*/true, [&](ArrayRef<Index> position) {
    return element(position.take_front(type.getRank()));
  });
}

/// Erases `op`, and the ops that only brought a tensor into the form it takes.
static void eraseWithSources(Operation *op, PatternRewriter &rewriter) {
  Operation *source =
      op->getNumOperands() ? op->getOperand(0).getDefiningOp() : nullptr;
  rewriter.eraseOp(op);
  if (isa_and_present<arith::ConstantOp, bufferization::ToBufferOp,
                      memref::CastOp, tensor::CastOp, vector::TransferReadOp>(
          source) &&
      source->use_empty())
    eraseWithSources(source, rewriter);
}

static Value readElement(ImplicitLocOpBuilder &b, vector::TransferReadOp read,
                         ArrayRef<Index> lanes) {
  SmallVector<Index> position = llvm::map_to_vector(
      read.getIndices(), [&](Value start) { return Index(b, start); });
  Condition isInside = true;
  for (auto [result, lane] :
       llvm::zip(read.getPermutationMap().getResults(), lanes))
    if (auto dim = dyn_cast<AffineDimExpr>(result)) {
      Index &moved = position[dim.getPosition()];
      moved = moved + lane;
      isInside = isInside &
                 (moved < Index::extent(b, read.getBase(), dim.getPosition()));
    }
  return scf::IfOp::create(
             b, isInside.value(b),
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(
                   b, tensor::ExtractOp::create(b, read.getBase(),
                                                values(b, position))
                          .getResult());
             },
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(b, read.getPadding());
             })
      .getResult(0);
}

/// A vector can be printed if it is a constant, or was read from a tensor.
static LogicalResult printVector(Printer &printer, Value source) {
  ImplicitLocOpBuilder &b = printer.b;
  auto type = cast<VectorType>(source.getType());
  if (type.isScalable())
    return failure();
  if (DenseElementsAttr elements; matchPattern(source, m_Constant(&elements))) {
    Value tensor = arith::ConstantOp::create(
        b, elements.reshape(
               RankedTensorType::get(type.getShape(), type.getElementType())));
    printer.printVector(type, [&](ArrayRef<Index> lanes) -> Value {
      return tensor::ExtractOp::create(b, tensor, values(b, lanes));
    });
    return success();
  }
  auto read = source.getDefiningOp<vector::TransferReadOp>();
  if (!read || read.getMask() || !read.hasPureTensorSemantics() ||
      read.getPadding().getType() != type.getElementType())
    return failure();
  printer.printVector(
      type, [&](ArrayRef<Index> lanes) { return readElement(b, read, lanes); });
  return success();
}

static StringRef getText(vector::PrintPunctuation punctuation) {
  switch (punctuation) {
  case vector::PrintPunctuation::NewLine:
    return "\n";
  case vector::PrintPunctuation::Comma:
    return ", ";
  case vector::PrintPunctuation::Open:
    return "( ";
  case vector::PrintPunctuation::Close:
    return " )";
  default:
    return "";
  }
}

static LogicalResult convertPrint(vector::PrintOp op,
                                  PatternRewriter &rewriter) {
  Printer printer(op, rewriter);
  if (Value source = op.getSource()) {
    if (!isPrintable(getElementTypeOrSelf(source)))
      return failure();
    if (isPrintable(source.getType()))
      printer.number(source);
    else if (!isa<VectorType>(source.getType()) ||
             failed(printVector(printer, source)))
      return failure();
  }
  std::optional<StringAttr> literal = op.getStringLiteral();
  printer.text(literal ? literal->getValue() : getText(op.getPunctuation()));
  eraseWithSources(op, rewriter);
  return success();
}

/// The ranked tensor that `value` is a cast of, or null.
static Value findRankedTensor(Value value) {
  while (!isa<RankedTensorType>(value.getType())) {
    Operation *op = value.getDefiningOp();
    if (!isa_and_present<bufferization::ToBufferOp, memref::CastOp,
                         tensor::CastOp>(op))
      return {};
    value = op->getOperand(0);
  }
  return value;
}

/// Takes the place of the functions in MLIR's runner libraries.
static LogicalResult convertCall(func::CallOp op, PatternRewriter &rewriter) {
  StringRef name = op.getCallee();
  if (!name.consume_front("print") || op.getNumResults() != 0 ||
      op.getNumOperands() > 1 ||
      !SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(op,
                                                          op.getCalleeAttr())
           .isExternal())
    return failure();
  Printer printer(op, rewriter);
  Value argument = op.getNumOperands() ? op.getOperand(0) : Value();
  if (!argument) {
    std::optional<vector::PrintPunctuation> punctuation =
        vector::symbolizePrintPunctuation(name.lower());
    if (!punctuation)
      return failure();
    printer.text(getText(*punctuation));
  } else if (!isPrintable(getElementTypeOrSelf(argument))) {
    return failure();
  } else if (Value tensor = findRankedTensor(argument);
             tensor && name.starts_with("Memref") && !name.contains("Shape")) {
    printer.printMemref(tensor);
  } else if (isPrintable(argument.getType()) &&
             llvm::is_contained<StringRef>(
                 {"BF16", "F16", "F32", "F64", "I64", "U64"}, name)) {
    printer.number(
        name == "U64"
            ? convert({printer.b, argument}, rewriter.getIndexType()).getValue()
            : argument);
  } else {
    return failure();
  }
  eraseWithSources(op, rewriter);
  return success();
}

void input::populatePrintPatterns(RewritePatternSet &patterns) {
  patterns.add(convertPrint).add(convertCall);
}
