//===- NNAttributes.cpp - Enums and attributes ----------------------------===//

#include "nn/Dialect/NN/IR/NNAttributes.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::nn;

#include "nn/Dialect/NN/IR/NNEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "nn/Dialect/NN/IR/NNAttributes.cpp.inc"

void NNDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "nn/Dialect/NN/IR/NNAttributes.cpp.inc"
      >();
}

Attribute PoolGeometryAttr::parse(AsmParser &parser, Type) {
  if (parser.parseLess())
    return {};
  for (auto kind : {AdaptiveWindows::Uniform, AdaptiveWindows::Covering})
    if (succeeded(parser.parseOptionalKeyword(stringifyEnum(kind))))
      return parser.parseGreater() ? Attribute()
                                   : get(parser.getContext(), kind);

  auto parseList = [&](StringRef name, SmallVector<int64_t> &list) {
    return parser.parseKeyword(name) || parser.parseEqual() ||
           parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
             return parser.parseInteger(list.emplace_back());
           });
  };
  SmallVector<int64_t> window, strides, padding;
  if (parseList("window", window) || parser.parseComma() ||
      parseList("strides", strides) || parser.parseComma() ||
      parseList("padding", padding) || parser.parseGreater())
    return {};
  return get(parser.getContext(), window, strides, padding);
}

void PoolGeometryAttr::print(AsmPrinter &printer) const {
  if (getAdaptive())
    printer << '<' << stringifyEnum(*getAdaptive()) << '>';
  else
    printer << "<window = [" << getWindow() << "], strides = [" << getStrides()
            << "], padding = [" << getPadding() << "]>";
}
