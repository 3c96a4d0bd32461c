//===- CheckedProgram.cpp - IR for a gradient check -----------------------===//

#include "CheckedProgram.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"
#include "nn/Dialect/NNOps.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;

static bool isFloatType(Type type) {
  return isa<FloatType>(getElementTypeOrSelf(type));
}

static bool isFloat(Value value) { return isFloatType(value.getType()); }

static APFloat widen(APFloat value) {
  bool losesInfo = false;
  value.convert(APFloat::IEEEdouble(), APFloat::rmNearestTiesToEven,
                &losesInfo);
  return value;
}

/// Gives the value of `constant` the type that its result already has.
static LogicalResult promoteValue(arith::ConstantOp constant) {
  Type f64 = Float64Type::get(constant.getContext());
  TypedAttr value = constant.getValue();
  if (value.getType() == constant.getType())
    return success();
  if (auto scalar = dyn_cast<FloatAttr>(value))
    value = FloatAttr::get(f64, widen(scalar.getValue()));
  else if (auto dense = dyn_cast<DenseFPElementsAttr>(value))
    value = dense.mapValues(f64, [](const APFloat &element) {
      return widen(element).bitcastToAPInt();
    });
  else
    return constant.emitOpError("must be a dense constant to become f64");
  constant.setValueAttr(value);
  return success();
}

LogicalResult nn::promoteToF64(ModuleOp module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement(
      [](FloatType type) { return Float64Type::get(type.getContext()); });
  // An op's other attributes, such as an epsilon, have a type of their own.
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/false,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  WalkResult walk = module.walk([&](Operation *op) -> WalkResult {
    if (auto constant = dyn_cast<arith::ConstantOp>(op))
      return promoteValue(constant);
    if (auto function = dyn_cast<func::FuncOp>(op)) {
      function.setType(replacer.replace(function.getFunctionType()));
    } else if (isa<arith::ExtFOp, arith::TruncFOp>(op)) {
      op->replaceAllUsesWith(op->getOperands());
      op->erase();
    }
    return WalkResult::advance();
  });

  ScopedDiagnosticHandler explain(module.getContext(), [](Diagnostic &error) {
    error.attachNote() << "the gradient check has made every float an f64";
    return failure();
  });
  return failure(walk.wasInterrupted() || failed(verify(module)));
}

/// Adds a function that takes the arguments of `function` and then `seedTypes`.
/// `createOp(builder, inputs, seeds)` makes the op that differentiates a call,
/// and whose last results, of `resultTypes`, are returned.
static func::FuncOp addDerivative(
    func::FuncOp function, SymbolTable &symbols, StringRef suffix,
    TypeRange seedTypes, TypeRange resultTypes,
    function_ref<Operation *(OpBuilder &, ValueRange, ValueRange)> createOp) {
  SmallVector<Type> argumentTypes(function.getArgumentTypes());
  llvm::append_range(argumentTypes, seedTypes);
  // The program itself need not use the dialect.
  function.getContext()->loadDialect<nn::NNDialect>();
  Location loc = function.getLoc();
  OpBuilder builder(function.getContext());
  auto derived =
      func::FuncOp::create(builder, loc, (function.getName() + suffix).str(),
                           builder.getFunctionType(argumentTypes, resultTypes));
  symbols.insert(derived);
  builder.setInsertionPointToStart(derived.addEntryBlock());

  ValueRange all = derived.getArguments();
  SmallVector<Value> operands = all.take_front(function.getNumArguments());
  Operation *op = createOp(builder, llvm::filter_to_vector(operands, isFloat),
                           all.drop_front(operands.size()));
  func::ReturnOp::create(builder, loc,
                         op->getResults().take_back(resultTypes.size()));

  Block &body = op->getRegion(0).front();
  llvm::copy(body.getArguments(),
             llvm::make_filter_range(operands, isFloat).begin());
  builder.setInsertionPointToStart(&body);
  auto call = func::CallOp::create(builder, loc, function, operands);
  nn::YieldOp::create(
      builder, loc,
      llvm::filter_to_vector(ValueRange(call.getResults()), isFloat));
  return derived;
}

static SmallVector<Type> keepFloats(ArrayRef<Type> types) {
  return llvm::filter_to_vector(types, isFloatType);
}

func::FuncOp nn::addVjpFunction(func::FuncOp function, SymbolTable &symbols) {
  return addDerivative(
      function, symbols, "_vjp", keepFloats(function.getResultTypes()),
      keepFloats(function.getArgumentTypes()),
      [&](OpBuilder &builder, ValueRange inputs, ValueRange cotangents) {
        return VjpOp::create(builder, function.getLoc(), inputs, cotangents);
      });
}

func::FuncOp nn::addJvpFunction(func::FuncOp function, SymbolTable &symbols) {
  SmallVector<Type> results = keepFloats(function.getResultTypes());
  return addDerivative(
      function, symbols, "_jvp", keepFloats(function.getArgumentTypes()),
      results, [&](OpBuilder &builder, ValueRange inputs, ValueRange tangents) {
        return JvpOp::create(builder, function.getLoc(), results, inputs,
                             tangents);
      });
}
