//===- Arguments.cpp - Whether arrays suit a function ---------------------===//

#include "Arguments.h"

#include "Conversions.h"
#include "Error.h"
#include "nn/Execution/Errors.h"
#include "llvm/ADT/STLExtras.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::capi;
using llvm::Error;
using llvm::Expected;

bool capi::fits(const NnArrayType &given, const NnArrayType &wanted) {
  if (given.kind != wanted.kind || given.elementBytes != wanted.elementBytes ||
      given.rank != wanted.rank)
    return false;
  for (int axis = 0; axis < given.rank; ++axis)
    if (wanted.shape[axis] != NN_DYNAMIC &&
        wanted.shape[axis] != given.shape[axis])
      return false;
  return getByteSize(given) >= 0;
}

static Error checkArgument(const NnFunction &function, const NnArray &array,
                           size_t position) {
  const Parameter &parameter = function.signature.arguments[position];
  auto refuse = [&](const Twine &reason) {
    return makeError("the array for {0} {1}", parameter.description,
                     reason.str());
  };
  if (!fits(array.type, function.argumentTypes[position])) {
    Expected<TensorSpec> spec = getSpec(array.type);
    if (!spec)
      return refuse(toString(spec.takeError()));
    return refuse("is " + spec->str() + ", but must be " +
                  parameter.spec.str());
  }
  if (array.place != NN_TARGET_CPU && array.place != function.target)
    return refuse("is on a device that the function was not compiled for");
  if (!array.data && getByteSize(array.type) > 0)
    return refuse("has no data");
  if (reinterpret_cast<uintptr_t>(array.data) & (array.type.elementBytes - 1))
    return refuse("is not aligned to its elements");
  return Error::success();
}

static Error checkArrays(const NnFunction &function,
                         ArrayRef<NnArray> arguments, size_t resultCount) {
  const Signature &signature = function.signature;
  if (arguments.size() != signature.arguments.size())
    return makeError("@{0} takes {1}, but was given {2}", signature.name,
                     countOf(signature.arguments.size(), "argument"),
                     arguments.size());
  if (resultCount != signature.results.size())
    return makeError("@{0} returns {1}, but there is room for {2}",
                     signature.name,
                     countOf(signature.results.size(), "result"), resultCount);
  for (size_t position = 0; position < arguments.size(); ++position)
    if (Error error = checkArgument(function, arguments[position], position))
      return error;
  return Error::success();
}

static Error checkOverlaps(const NnFunction &function,
                           ArrayRef<NnArray> arguments) {
  struct Range {
    uintptr_t begin, end;
    size_t position;
  };
  if (!llvm::is_contained(function.isDonated, true))
    return Error::success();
  SmallVector<Range, 32> ranges;
  for (size_t position = 0; position < arguments.size(); ++position) {
    auto begin = reinterpret_cast<uintptr_t>(arguments[position].data);
    if (int64_t bytes = getByteSize(arguments[position].type))
      ranges.push_back({begin, begin + bytes, position});
  }
  std::ranges::sort(ranges, {}, &Range::begin);

  // Of the ranges so far, those that reach furthest.
  Range any{}, donated{};
  for (const Range &range : ranges) {
    bool isDonated = function.isDonated[range.position];
    if (const Range &other = isDonated ? any : donated; range.begin < other.end)
      return makeError(
          "{0} shares memory with {1}, and one is donated",
          function.signature.arguments[other.position].description,
          function.signature.arguments[range.position].description);
    if (range.end > any.end)
      any = range;
    if (isDonated)
      donated = range;
  }
  return Error::success();
}

NnError *capi::checkArguments(const NnFunction &function,
                              ArrayRef<NnArray> arguments, size_t resultCount) {
  if (Error error = checkArrays(function, arguments, resultCount))
    return NnError::from(NN_ERROR_ARGUMENT, std::move(error));
  return NnError::from(NN_ERROR_OVERLAP, checkOverlaps(function, arguments));
}

NnTensor capi::viewOf(const NnArray &array) {
  NnTensor view;
  view.data = array.data;
  view.capacity = getByteSize(array.type);
  std::copy_n(array.type.shape, array.type.rank, view.extents);
  return view;
}
