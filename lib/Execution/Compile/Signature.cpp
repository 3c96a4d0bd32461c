//===- Signature.cpp - What a function takes and returns ------------------===//

#include "nn/Execution/Compile/Signature.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/TypeUtilities.h"
#include "nn/Execution/Errors.h"
#include "nn/Runtime/Abi.h"
#include "llvm/Support/InterleavedRange.h"

#include <optional>

using namespace mlir;
using namespace mlir::nn;
using llvm::Expected;

bool Parameter::isCompatibleWith(const TensorSpec &other) const {
  return spec.element == other.element &&
         succeeded(verifyCompatibleShape(spec.shape, other.shape));
}

llvm::Error nn::checkType(const TensorSpec &spec, const Parameter &parameter) {
  if (parameter.isCompatibleWith(spec))
    return llvm::Error::success();
  return makeError("is {0}, but {1} is {2}", spec.str(), parameter.description,
                   parameter.type);
}

static const Parameter *findParameter(ArrayRef<Parameter> parameters,
                                      StringRef name) {
  const Parameter *found = llvm::find_if(
      parameters, [&](const Parameter &other) { return other.name == name; });
  return name.empty() || found == parameters.end() ? nullptr : found;
}

const Parameter *Signature::findArgument(StringRef name) const {
  return findParameter(arguments, name);
}

const Parameter *Signature::findResult(StringRef name) const {
  return findParameter(results, name);
}

static std::optional<ElementType> getElementType(Type type) {
  if (type.isIndex())
    return ElementType{ElementType::Signed, 8};
  if (type.isSignlessInteger(1))
    return ElementType{ElementType::Bool, 1};
  if (!type.isIntOrFloat() ||
      !llvm::is_contained({8U, 16U, 32U, 64U}, type.getIntOrFloatBitWidth()))
    return std::nullopt;
  ElementType element{ElementType::Signed,
                      static_cast<uint8_t>(type.getIntOrFloatBitWidth() / 8)};
  if (type.isUnsignedInteger())
    element.kind = ElementType::Unsigned;
  else if (isa<FloatType>(type))
    element.kind = type.isBF16() ? ElementType::BFloat : ElementType::Float;
  return element.isSupported() ? std::optional(element) : std::nullopt;
}

/// Appends the description of the next argument or result.
static LogicalResult describe(func::FuncOp function, StringRef role, Type type,
                              Attribute nameAttribute,
                              std::vector<Parameter> &parameters) {
  Parameter parameter;
  parameter.position = parameters.size();
  llvm::raw_string_ostream(parameter.type) << type;
  auto name = dyn_cast_if_present<StringAttr>(nameAttribute);
  if (name)
    parameter.name = name.str();
  parameter.description = llvm::formatv(
      "{0} {1}{2} of @{3}", role, parameter.position,
      name ? " ('" + parameter.name + "')" : "", function.getName());
  auto complain = [&] {
    return emitError(function.getLoc()) << parameter.description;
  };

  if (nameAttribute && parameter.name.empty())
    return complain() << " has nn.name " << nameAttribute
                      << ", but a name is a string that is not empty";
  if (const Parameter *other = findParameter(parameters, parameter.name))
    return complain() << " has the same name as " << other->description;

  Type scalar = type;
  if (auto tensor = dyn_cast<RankedTensorType>(type);
      tensor && !tensor.getEncoding()) {
    scalar = tensor.getElementType();
    parameter.spec.shape = llvm::to_vector(tensor.getShape());
  }
  std::optional<ElementType> element = getElementType(scalar);
  if (!element)
    return complain() << " is " << type
                      << ", but only integers, floats and dense ranked "
                         "tensors of them can be passed";
  parameter.spec.element = *element;
  if (parameter.spec.shape.size() > NN_MAX_RANK)
    return complain() << " has rank " << parameter.spec.shape.size()
                      << ", but the limit is " << NN_MAX_RANK;
  parameters.push_back(std::move(parameter));
  return success();
}

static LogicalResult describe(func::FuncOp function, Signature &signature) {
  static constexpr StringLiteral nameKey = "nn.name";
  if (function.isExternal())
    return emitError(function.getLoc())
           << "@" << function.getName() << " has no body";
  signature.name = function.getName();
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
    if (failed(describe(function, "argument", type,
                        function.getArgAttr(index, nameKey),
                        signature.arguments)))
      return failure();
  for (auto [index, type] : llvm::enumerate(function.getResultTypes()))
    if (failed(describe(function, "result", type,
                        function.getResultAttr(index, nameKey),
                        signature.results)))
      return failure();
  return success();
}

Expected<Signature> Signature::lookup(ModuleOp module, StringRef name) {
  auto function = module.lookupSymbol<func::FuncOp>(name);
  if (!function) {
    SmallVector<std::string> names;
    for (func::FuncOp other : module.getOps<func::FuncOp>())
      names.push_back("@" + other.getName().str());
    auto start = dyn_cast<FileLineColLoc>(module.getLoc());
    return makeError("{0} has no function @{1}; it has {2}",
                     start ? start.getFilename().getValue() : "the program",
                     name,
                     names.empty() ? "none" : llvm::interleaved(names).str());
  }
  Signature signature;
  if (failed(describe(function, signature)))
    return llvm::make_error<DiagnosedError>();
  return signature;
}
