//===- Inputs.cpp - Tensors for arguments ---------------------------------===//

#include "Inputs.h"

#include "RandomTensors.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Files.h"
#include "nn/Execution/Tensors/Printing.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/WithColor.h"
#include "llvm/Support/xxhash.h"

#include <cmath>
#include <functional>
#include <optional>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::runner;
using llvm::Error;
using llvm::Expected;

Expected<Inputs> Inputs::open(const RunnerOptions &options,
                              ArrayRef<const Signature *> functions) {
  SmallVector<const Parameter *> arguments;
  for (const Signature *function : functions)
    arguments.append(addressesOf(function->arguments));
  auto exists = [](StringRef path) { return llvm::sys::fs::exists(path); };

  Inputs inputs(options);
  if (Error error = parseBindings("--input", options.inputs, arguments, exists)
                        .moveInto(inputs.bindings))
    return error;
  auto isPiped = [](StringRef path) {
    return path == "-" || path == "/dev/stdin";
  };
  auto paths = llvm::map_range(inputs.bindings, std::mem_fn(&Binding::value));
  if (llvm::count_if(paths, isPiped) + isPiped(options.programPath) +
          isPiped(options.loadPath) >
      1)
    return makeError("standard input is named for two files");
  if (!options.loadPath.empty())
    if (Error error =
            parseFile(options.loadPath, parseStateFile).moveInto(inputs.loaded))
      return error;
  return inputs;
}

const Binding *Inputs::findNamed(StringRef name) const {
  auto found = llvm::find_if(
      bindings, [&](const Binding &binding) { return binding.name == name; });
  return name.empty() || found == bindings.end() ? nullptr : &*found;
}

static bool parseRange(StringRef text, RandomRange &range) {
  auto [low, high] = text.split("..");
  return llvm::to_float(low, range.low) && llvm::to_float(high, range.high) &&
         !low.empty() && !high.empty() && range.low <= range.high &&
         std::isfinite(range.high - range.low);
}

static bool parseShape(StringRef text, SmallVector<int64_t> &shape) {
  shape.clear();
  return llvm::all_of(llvm::split(text, 'x'), [&](StringRef extent) {
    return llvm::to_integer(extent, shape.emplace_back(), 10) &&
           shape.back() >= 0;
  });
}

/// Draws `random[:SHAPE][:LOW..HIGH]`.
static Expected<HostTensor>
drawRandom(StringRef source, const Parameter &argument, RandomTensors random) {
  TensorSpec spec = argument.spec;
  std::optional<RandomRange> range;
  for (StringRef part : llvm::drop_begin(llvm::split(source, ':')))
    if (part.contains("..") ? !parseRange(part, range.emplace())
                            : !parseShape(part, spec.shape))
      return makeError("'{0}' is neither a shape such as 8x3 nor a range such "
                       "as 0.2..0.7",
                       part);
  if (!spec.isStatic())
    return makeError("{0} is {1}, so give a shape, as in random:8x3",
                     argument.description, argument.type);
  if (Error error = checkType(spec, argument))
    return error;
  return random.draw(spec, range);
}

/// This is no error, since a mask may well hold the lowest f64.
static void warnOfOverflow(const HostTensor &from, const HostTensor &to,
                           const Twine &origin) {
  for (int64_t index = 0, count = to.size(); index < count; ++index) {
    if (std::isinf(to.get(index)) && !std::isinf(from.get(index))) {
      llvm::WithColor::warning()
          << origin << ": " << formatElement(from, index, /*digits=*/6)
          << " at " << formatPosition(index, to.getShape())
          << " is too large for " << to.getElementType().str()
          << ", and becomes infinite\n";
      return;
    }
  }
}

Expected<HostTensor> Inputs::conform(const HostTensor &tensor,
                                     const Twine &origin,
                                     const Parameter &argument) const {
  ElementType from = tensor.getElementType(), to = argument.spec.element;
  TensorSpec spec = {to, tensor.getSpec().shape};
  if (!argument.isCompatibleWith(spec))
    return about(origin, checkType(tensor.getSpec(), argument));

  // MLIR's i8 has no sign, and pixels come as uint8.
  if (from == ElementType{ElementType::Unsigned, 1} &&
      to == ElementType{ElementType::Signed, 1})
    return tensor.reinterpretAs(to);
  Expected<HostTensor> converted = tensor.convertTo(to);
  if (!converted)
    return about(origin + ": cannot be " + argument.description,
                 converted.takeError());
  bool isPromoted = options->gradientCheck && from.isFloat() && to.isFloat();
  if (from != getFileType(to) && !isPromoted)
    llvm::WithColor::note()
        << origin << ": converted from " << from.str() << " to " << to.str()
        << " for " << argument.description << '\n';
  if (from != to && from.isFloat() && to.isFloat() && to.bytes <= from.bytes)
    warnOfOverflow(tensor, *converted, origin);
  return converted;
}

Expected<HostTensor> Inputs::readArray(StringRef path) const {
  if (path != "-" && llvm::sys::fs::is_regular_file(path))
    return parseFile(path, parseNpy);
  HostTensor &kept = piped[path.str()];
  if (kept)
    return HostTensor::copyFrom(kept.getSpec(), kept.data());
  if (Error error = parseFile(path, parseNpy).moveInto(kept))
    return error;
  return kept;
}

Expected<HostTensor> Inputs::read(StringRef source,
                                  const Parameter &argument) const {
  if (source == "random" || source.starts_with("random:")) {
    // The values do not depend on how other arguments are bound, so a resumed
    // run sees the same.
    uint64_t stream = argument.name.empty() ? argument.position
                                            : llvm::xxh3_64bits(argument.name);
    auto tensor = drawRandom(source, argument, {options->seed, stream});
    if (!tensor)
      return about(source, tensor.takeError());
    return tensor;
  }
  Expected<HostTensor> tensor = readArray(source);
  if (!tensor)
    return tensor;
  return conform(*tensor, source, argument);
}

Expected<Tensors> Inputs::bind(ArrayRef<const Parameter *> arguments,
                               size_t optionalCount) const {
  auto positional = llvm::make_filter_range(
      bindings, [](const Binding &binding) { return binding.name.empty(); });
  auto next = positional.begin();

  // Match them all before reading any: with one flag too few or too many, a
  // mismatched shape would be only a symptom.
  SmallVector<StringRef> sources(arguments.size());
  for (auto [index, argument, source] : llvm::enumerate(arguments, sources)) {
    if (const Binding *binding = findNamed(argument->name))
      source = binding->value;
    else if (!argument->name.empty() && getLoaded().contains(argument->name))
      continue;
    else if (next != positional.end())
      source = (next++)->value;
    else if (options->gradientCheck)
      source = "random";
    else if (index < arguments.size() - optionalCount)
      return makeError("{0}: {1} has no --input{2}", options->programPath,
                       argument->description,
                       options->loadPath.empty()
                           ? ""
                           : ", and is not in " + options->loadPath);
  }
  if (next != positional.end())
    return makeError("--input={0}: no argument is left for it in {1}",
                     next->value, options->programPath);

  Tensors tensors(arguments.size());
  for (auto [argument, source, tensor] :
       llvm::zip_equal(arguments, sources, tensors)) {
    auto entry = getLoaded().find(argument->name);
    if (source.empty() && entry == getLoaded().end())
      continue;
    Expected<HostTensor> value =
        source.empty()
            ? conform(entry->second,
                      options->loadPath + ": entry '" + entry->first + "'",
                      *argument)
            : read(source, *argument);
    if (!value)
      return value.takeError();
    tensor = *value;
  }
  return tensors;
}

Expected<Tensors> Inputs::bind(const Signature &function) const {
  return bind(addressesOf(function.arguments));
}
