//===- Safetensors.cpp - Reads and writes safetensors ---------------------===//
//
// A file is the length of a JSON header in 8 bytes, the header, and the
// tensors' little-endian elements, without gaps.
//
//===----------------------------------------------------------------------===//

#include "nn/Execution/Errors.h"
#include "nn/Execution/Tensors/StateFiles.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/JSON.h"

#include <bit>
#include <vector>

using namespace mlir;
using namespace mlir::nn;
using llvm::Error;
using llvm::Expected;
namespace json = llvm::json;

static_assert(std::endian::native == std::endian::little);

static std::string formatDtype(ElementType type) {
  static constexpr const char *prefixes[] = {"BOOL", "I", "U", "F", "BF"};
  return prefixes[type.kind] +
         (type.kind == ElementType::Bool ? "" : std::to_string(8 * type.bytes));
}

static Expected<ElementType> parseDtype(StringRef name) {
  for (auto kind :
       {ElementType::Bool, ElementType::Signed, ElementType::Unsigned,
        ElementType::Float, ElementType::BFloat})
    for (uint8_t bytes : {1, 2, 4, 8})
      if (ElementType type{kind, bytes};
          type.isSupported() && formatDtype(type) == name)
        return type;
  return makeError(
      "has the dtype {0}, which nn-mlir lacks; save it as F32, F16 or BF16",
      name);
}

/// LLVM's parser recurses, and no header needs more than three levels.
static bool nestsTooDeeply(StringRef header) {
  int depth = 0;
  bool isQuoted = false, isEscaped = false;
  for (char next : header) {
    if (!isQuoted)
      depth +=
          int{next == '[' || next == '{'} - int{next == ']' || next == '}'};
    if (depth > 16)
      return true;
    isQuoted ^= next == '"' && !isEscaped;
    isEscaped = next == '\\' && !isEscaped;
  }
  return false;
}

static Expected<HostTensor> readTensor(const json::Value &entry,
                                       StringRef data) {
  std::string dtype;
  std::vector<int64_t> shape, offsets;
  json::Path::Root root;
  json::ObjectMapper fields(entry, root);
  auto isNegative = [](int64_t number) { return number < 0; };
  if (!fields || !fields.map("dtype", dtype) || !fields.map("shape", shape) ||
      !fields.map("data_offsets", offsets) || offsets.size() != 2 ||
      llvm::any_of(llvm::concat<int64_t>(shape, offsets), isNegative))
    return makeError("needs a dtype, a shape and two data_offsets");
  TensorSpec spec{{}, llvm::to_vector(shape)};
  if (Error error = parseDtype(dtype).moveInto(spec.element))
    return error;
  if (spec.getByteSize() != offsets[1] - offsets[0])
    return makeError("is {0}, but has {1} bytes", spec.str(),
                     offsets[1] - offsets[0]);
  if (offsets[1] > std::ssize(data))
    return makeError("is truncated");
  Expected<HostTensor> tensor =
      HostTensor::copyFrom(spec, data.data() + offsets[0]);
  if (tensor && spec.element.kind == ElementType::Bool)
    for (uint8_t &value : tensor->getValues<uint8_t>())
      value = value != 0;
  return tensor;
}

Expected<StateFile> nn::parseSafetensors(StringRef contents) {
  StringRef rest = contents.substr(sizeof(uint64_t));
  if (rest.empty() ||
      llvm::support::endian::read64le(contents.data()) > rest.size())
    return makeError("is truncated inside its safetensors header");
  StringRef text =
      rest.take_front(llvm::support::endian::read64le(contents.data()));
  StringRef data = rest.drop_front(text.size());
  if (nestsTooDeeply(text))
    return makeError("has a safetensors header that nests too deeply");
  Expected<json::Value> header = json::parse(text);
  if (!header)
    return about("has a damaged safetensors header", header.takeError());
  if (!header->getAsObject())
    return makeError("has a safetensors header that is no JSON object");

  StateFile state;
  int64_t unread = std::ssize(data);
  for (const auto &[key, entry] : *header->getAsObject()) {
    StringRef name = key;
    if (name == safetensorsMetadata) {
      json::Path::Root root;
      if (!entry.getAsNull() && !json::fromJSON(entry, state.metadata, root))
        return makeError("has metadata that is not text");
      continue;
    }
    Expected<HostTensor> tensor = readTensor(entry, data);
    if (!tensor)
      return about("entry '" + name + "'", tensor.takeError());
    // This also bounds the memory that a small file can ask for.
    unread -= tensor->getByteSize();
    if (unread < 0)
      return makeError("has entries that overlap");
    state.tensors.emplace(name, *tensor);
  }
  if (unread > 0)
    return makeError("has {0} that no entry names", countOf(unread, "byte"));
  return state;
}

Error nn::writeSafetensors(raw_ostream &os, const StateFile &state) {
  // With the widest elements first, each tensor is aligned in the file.
  auto entries =
      llvm::to_vector_of<std::pair<StringRef, HostTensor>>(state.tensors);
  llvm::sort(entries, [](const auto &left, const auto &right) {
    return std::pair(right.second.getElementType().bytes, left.first) <
           std::pair(left.second.getElementType().bytes, right.first);
  });

  json::Object header, metadata;
  for (const auto &[key, text] : state.metadata)
    metadata[key] = text;
  if (!metadata.empty())
    header[safetensorsMetadata] = std::move(metadata);
  int64_t offset = 0;
  for (const auto &[name, tensor] : entries) {
    int64_t begin = std::exchange(offset, offset + tensor.getByteSize());
    header[name] = json::Object{{"dtype", formatDtype(tensor.getElementType())},
                                {"shape", json::Array(tensor.getShape())},
                                {"data_offsets", json::Array{begin, offset}}};
  }
  std::string text = llvm::formatv("{0}", json::Value(std::move(header)));
  text.resize(llvm::alignTo(text.size(), sizeof(uint64_t)), ' ');

  llvm::support::endian::write<uint64_t>(os, text.size(),
                                         llvm::endianness::little);
  os << text;
  for (const HostTensor &tensor : llvm::make_second_range(entries))
    os.write(reinterpret_cast<const char *>(tensor.data()),
             tensor.getByteSize());
  return Error::success();
}
