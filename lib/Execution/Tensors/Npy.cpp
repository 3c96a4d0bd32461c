//===- Npy.cpp - Reads and writes .npy files ------------------------------===//
//
// A file is a magic string, a version, a header length, a header that is a
// Python dictionary, and the elements:
//
//   \x93NUMPY \1\0 \x76\0 {'descr': '<f4', 'fortran_order': False, 'shape':
//   (2,)}
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Tensors/NumpyFiles.h"
#include "nn/Runtime/Abi.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Alignment.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/InterleavedRange.h"

#include <algorithm>
#include <bit>
#include <cstring>

using namespace mlir;
using namespace mlir::nn;
using llvm::Error;
using llvm::Expected;

static constexpr StringLiteral magic = "\x93NUMPY";
/// NumPy's letter for each `ElementType::Kind` that it has.
static constexpr StringLiteral kindLetters = "biuf";
static constexpr char nativeOrder =
    std::endian::native == std::endian::little ? '<' : '>';

namespace {
struct Header {
  TensorSpec spec;
  bool isByteSwapped = false;
  bool isFortranOrder = false;
};

/// Parses the subset of Python literals that headers use.
class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : rest(text) {}

  Expected<Header> parse();

private:
  bool consume(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }
  std::optional<StringRef> parseString();
  Error parseElementType();
  Error parseAxisOrder();
  Error parseShape();
  static Error malformed() { return makeError("the .npy header is damaged"); }

  StringRef rest;
  Header header;
};
} // namespace

std::optional<StringRef> HeaderParser::parseString() {
  for (StringRef quote : {"'", "\""}) {
    if (consume(quote) && rest.contains(quote)) {
      StringRef text;
      std::tie(text, rest) = rest.split(quote);
      return text;
    }
  }
  return std::nullopt;
}

Error HeaderParser::parseElementType() {
  if (consume("["))
    return makeError("holds a structured array; save one field as numbers");
  std::optional<StringRef> descriptor = parseString();
  if (!descriptor || !llvm::all_of(*descriptor, llvm::isPrint))
    return malformed();

  StringRef code = descriptor->ltrim("<>|=");
  if (code.starts_with("O"))
    return makeError("holds pickled Python objects, which are never loaded; "
                     "save an array of numbers");
  if (code == "V2")
    return makeError("holds pairs of raw bytes, which is how NumPy saves "
                     "bfloat16; save the array as float32");
  size_t kind = code.empty() ? StringRef::npos : kindLetters.find(code.front());
  ElementType &type = header.spec.element;
  type.kind = static_cast<ElementType::Kind>(kind);
  if (kind == StringRef::npos ||
      code.drop_front().getAsInteger(10, type.bytes) || !type.isSupported())
    return makeError("holds elements of type '{0}', but only booleans, "
                     "integers and real floats of up to 64 bits can be read",
                     *descriptor);
  header.isByteSwapped =
      descriptor->front() == (nativeOrder == '<' ? '>' : '<');
  return Error::success();
}

Error HeaderParser::parseAxisOrder() {
  header.isFortranOrder = consume("True");
  if (!header.isFortranOrder && !consume("False"))
    return malformed();
  return Error::success();
}

Error HeaderParser::parseShape() {
  if (!consume("("))
    return malformed();
  while (!consume(")")) {
    int64_t extent = 0;
    if (rest.consumeInteger(10, extent) || extent < 0)
      return malformed();
    header.spec.shape.push_back(extent);
    // Python 2 marked long integers.
    consume("L");
    if (!consume(",") && !rest.starts_with(")"))
      return malformed();
  }
  if (header.spec.shape.size() > NN_MAX_RANK)
    return makeError("has rank {0}, but the limit is {1}",
                     header.spec.shape.size(), NN_MAX_RANK);
  return Error::success();
}

Expected<Header> HeaderParser::parse() {
  std::map<StringRef, Error (HeaderParser::*)()> missingFields = {
      {"descr", &HeaderParser::parseElementType},
      {"fortran_order", &HeaderParser::parseAxisOrder},
      {"shape", &HeaderParser::parseShape}};
  if (!consume("{"))
    return malformed();
  while (!missingFields.empty()) {
    auto field = missingFields.extract(parseString().value_or(""));
    if (!field || !consume(":"))
      return malformed();
    if (Error error = (this->*field.mapped())())
      return error;
    consume(",");
  }
  if (!consume("}"))
    return malformed();
  return header;
}

/// Parses everything before the elements, and drops it from `contents`.
static Expected<Header> consumeHeader(StringRef &contents) {
  auto truncated = [] { return makeError("is truncated inside its header"); };
  if (contents.empty())
    return makeError("is empty");
  if (contents.starts_with("PK"))
    return makeError("is a .npz archive, but one .npy array is needed");
  if (contents.starts_with("\x80"))
    return makeError("is a Python pickle, which is never loaded; "
                     "save the array with numpy.save");
  if (!magic.starts_with(contents.take_front(magic.size())))
    return makeError("is not a .npy file");
  // No header is shorter than the version and the longer form of its length.
  if (!contents.consume_front(magic) || contents.size() < 6)
    return truncated();

  unsigned major = contents.bytes_begin()[0], minor = contents.bytes_begin()[1];
  if (major < 1 || major > 3)
    return makeError("has .npy version {0}.{1}, but only 1 to 3 are known",
                     major, minor);
  size_t length = major == 1
                      ? llvm::support::endian::read16le(contents.data() + 2)
                      : llvm::support::endian::read32le(contents.data() + 2);
  contents = contents.drop_front(major == 1 ? 4 : 6);
  if (contents.size() < length)
    return truncated();
  HeaderParser parser(contents.take_front(length));
  contents = contents.drop_front(length);
  return parser.parse();
}

static void copyFromFortranOrder(const char *source, const HostTensor &tensor) {
  ArrayRef<int64_t> shape = tensor.getShape();
  SmallVector<int64_t> strides = computeStrides(shape);
  int64_t width = tensor.getElementType().bytes;
  for (int64_t position : llvm::seq(tensor.size())) {
    int64_t rest = position, index = 0;
    for (auto [extent, stride] : llvm::zip_equal(shape, strides)) {
      index += rest % extent * stride;
      rest /= extent;
    }
    std::memcpy(tensor.data() + index * width, source + position * width,
                width);
  }
}

Expected<HostTensor> nn::parseNpy(StringRef contents) {
  Expected<Header> header = consumeHeader(contents);
  if (!header)
    return header.takeError();
  const TensorSpec &spec = header->spec;
  std::optional<int64_t> bytes = spec.getByteSize();
  int64_t available = static_cast<int64_t>(contents.size());
  if (bytes && *bytes != available)
    return makeError("{0}: {1} takes {2} bytes, but {3} follow the header",
                     *bytes > available ? "is truncated" : "has extra data",
                     spec.str(), *bytes, available);

  Expected<HostTensor> tensor = HostTensor::copyFrom(spec, contents.data());
  if (!tensor || tensor->size() == 0)
    return tensor;
  if (header->isFortranOrder)
    copyFromFortranOrder(contents.begin(), *tensor);
  if (header->isByteSwapped) {
    int64_t width = spec.element.bytes;
    for (int64_t offset = 0; offset < available; offset += width)
      std::reverse(tensor->data() + offset, tensor->data() + offset + width);
  }
  // NumPy takes any other byte for true, but compiled code expects 1.
  if (spec.element.kind == ElementType::Bool)
    for (uint8_t &value : tensor->getValues<uint8_t>())
      value = value != 0;
  return tensor;
}

ElementType nn::getFileType(ElementType type) {
  return type.kind == ElementType::BFloat ? ElementType{ElementType::Float, 4}
                                          : type;
}

Error nn::writeNpy(raw_ostream &os, const HostTensor &tensor) {
  ElementType type = getFileType(tensor.getElementType());
  Expected<HostTensor> stored = tensor.convertTo(type);
  if (!stored)
    return stored.takeError();

  ArrayRef<int64_t> shape = tensor.getShape();
  std::string header = llvm::formatv(
      "{{'descr': '{0}{1}{2}', 'fortran_order': False, 'shape': ({3}{4}), }",
      type.bytes == 1 ? '|' : nativeOrder, kindLetters[type.kind],
      unsigned{type.bytes}, llvm::interleaved(shape).str(),
      shape.size() == 1 ? "," : "");
  // The format aligns the elements, for readers that map the file.
  size_t unpadded = magic.size() + 4 + header.size() + 1;
  header.append(llvm::offsetToAlignment(unpadded, llvm::Align(64)), ' ');
  header += '\n';

  os << magic << '\1' << '\0';
  llvm::support::endian::write<uint16_t>(os, header.size(),
                                         llvm::endianness::little);
  os << header;
  os.write(reinterpret_cast<const char *>(stored->data()),
           stored->getByteSize());
  return Error::success();
}
