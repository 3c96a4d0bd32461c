//===- Function.cpp - Calling compiled code -------------------------------===//

#include "Arrays.h"
#include "Bindings.h"
#include "SignalWatch.h"
#include "nn-c/Profile.h"

#include <nanobind/stl/vector.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

using namespace nn::python;
using namespace nb::literals;

/// Guarded by the GIL.
static bool isProfiling = false;

namespace {
struct Slot {
  NnArrayType type;
  Element element;
  /// Whether a result is in memory that the library allocates.
  bool isAdopted;
  /// The result that an argument is donated to, or the reverse.
  std::optional<size_t> partner = std::nullopt;
};

/// Holds the arguments that could not be used as they came.
struct Converted {
  /// By position.
  std::vector<int64_t> scalars;
  std::vector<nb::object> arrays = {};
};

/// Frees what the library allocated, if NumPy has not taken it over.
struct Results {
  Results(NnArray *arrays, const std::vector<Slot> &slots)
      : arrays(arrays), slots(slots) {}
  ~Results() {
    for (size_t position = 0; position < slots.size(); ++position)
      if (slots[position].isAdopted)
        nnArrayFree(arrays[position].data, NN_TARGET_CPU);
  }

  NnArray *arrays;
  const std::vector<Slot> &slots;
};

class Function {
public:
  Function(NnFunction *function, const char *name,
           const NnCompileOptions &options);

  nb::object call(const nb::args &values) const;
  nb::object callOnDevice(const nb::args &values) const;

  std::unique_ptr<NnFunction, decltype(&nnFunctionDestroy)> function;
  nb::str name;
  NnTarget target;
  bool hasDonations;
  std::vector<Slot> arguments, results;
  /// Of `Parameter` objects.
  nb::tuple argumentParameters, resultParameters;
  nb::object diagnostics;
  /// Gives the function that stands in for this one while kernels are profiled.
  nb::object profiledTwin = nb::none();
  /// Holds what this function's kernels report to, if they do.
  nb::object observer;

  bool isReplaced() const { return isProfiling && !profiledTwin.is_none(); }

private:
  bool view(nb::handle value, size_t position, NnArray &array,
            Converted &converted) const;
  nb::object callOnCopies(const nb::args &values) const {
    return getHelper("call_on_copies")(nb::find(this), values);
  }
};
} // namespace

static nb::tuple describe(const NnFunction *function, size_t count,
                          NnParameter (*get)(const NnFunction *, size_t),
                          std::vector<Slot> &slots) {
  nb::list parameters;
  for (size_t position = 0; position < count; ++position) {
    auto [name, description, type] = get(function, position);
    Element element = Element::of(type.kind, type.elementBytes);
    slots.push_back({type, element, isDynamic(type)});
    parameters.append(getHelper("Parameter")(
        decode(name), element.dtype, getShape(type), decode(description)));
  }
  return nb::tuple(parameters);
}

Function::Function(NnFunction *function, const char *name,
                   const NnCompileOptions &options)
    : function(function, nnFunctionDestroy), name(name), target(options.target),
      hasDonations(options.donationCount != 0),
      diagnostics(report(nnFunctionGetDiagnostics(function))) {
  argumentParameters = describe(function, nnFunctionGetArgumentCount(function),
                                nnFunctionGetArgument, arguments);
  resultParameters = describe(function, nnFunctionGetResultCount(function),
                              nnFunctionGetResult, results);
  for (auto [argument, result] :
       std::span(options.donations, options.donationCount)) {
    arguments[argument].partner = result;
    results[result].partner = argument;
  }
  for (Slot &slot : results)
    slot.isAdopted |= options.recycleResults && !slot.partner;
}

/// Fails only for a donated value that cannot be overwritten where it is.
bool Function::view(nb::handle value, size_t position, NnArray &array,
                    Converted &converted) const {
  const Slot &slot = arguments[position];
  Access access = slot.partner ? Access::Write : Access::Read;
  if (viewNumpyArray(value, slot.element, access, array))
    return true;
  if (!slot.partner &&
      viewScalar(value, slot.element, converted.scalars[position], array))
    return true;
  if (const DeviceArray *onDevice = DeviceArray::find(value)) {
    array = onDevice->array;
    // As on the host, `uint8` binds to `i8`.
    if (array.type.kind == NN_ELEMENT_UNSIGNED &&
        array.type.elementBytes == 1 && slot.type.kind == NN_ELEMENT_SIGNED &&
        slot.type.elementBytes == 1)
      array.type.kind = NN_ELEMENT_SIGNED;
    return true;
  }
  converted.arrays.push_back(
      getHelper(slot.partner ? "to_donated" : "to_argument")(
          value, argumentParameters[position]));
  if (viewNumpyArray(converted.arrays.back(), slot.element, access, array))
    return true;
  if (!slot.partner)
    throw nb::type_error(
        ("an array may have at most " + std::to_string(NN_MAX_RANK) + " axes")
            .c_str());
  return false;
}

nb::object Function::call(const nb::args &values) const {
  if (isReplaced())
    return profiledTwin()(*values);
  size_t count = values.size();
  if (count != arguments.size())
    check(nnFunctionCall(function.get(), nullptr, count, nullptr, 0));
  auto arrays =
      std::make_unique_for_overwrite<NnArray[]>(count + results.size());
  Converted converted{std::vector<int64_t>(count)};
  for (size_t position = 0; position < count; ++position)
    if (!view(values[position], position, arrays[position], converted))
      return callOnCopies(values);

  NnArray *outputs = arrays.get() + count;
  nb::object returned = nb::steal(PyTuple_New(results.size()));
  if (!returned)
    throw nb::python_error();
  auto setResult = [&](size_t position, nb::object value) {
    PyTuple_SET_ITEM(returned.ptr(), position, value.release().ptr());
  };
  for (size_t position = 0; position < results.size(); ++position) {
    const Slot &slot = results[position];
    outputs[position].data = nullptr;
    if (slot.partner) {
      setResult(position, nb::borrow(values[*slot.partner]));
    } else if (!slot.isAdopted) {
      nb::object array = createNumpyArray(slot.type, slot.element);
      outputs[position].data =
          PyArray_DATA(reinterpret_cast<PyArrayObject *>(array.ptr()));
      setResult(position, std::move(array));
    }
  }

  SignalWatch signals(hasDonations);
  NnError *error = withoutGil([&] {
    return nnFunctionCallUntil(function.get(), arrays.get(), count, outputs,
                               results.size(), SignalWatch::shouldStop,
                               &signals);
  });
  if (error && nnErrorGetKind(error) == NN_ERROR_OVERLAP) {
    nnErrorDestroy(error);
    return callOnCopies(values);
  }
  if (signals.hasException() && error) {
    nnErrorDestroy(error);
    signals.raise();
  }
  check(error);
  Results owner(outputs, results);
  if (signals.hasException())
    signals.raise();
  for (size_t position = 0; position < results.size(); ++position)
    if (const Slot &slot = results[position]; slot.isAdopted)
      setResult(position, adoptNumpyArray(outputs[position], slot.element));
  return returned;
}

nb::object Function::callOnDevice(const nb::args &values) const {
  size_t count = values.size();
  if (count != arguments.size())
    check(nnFunctionCall(function.get(), nullptr, count, nullptr, 0));
  std::vector<NnArray> inputs(count), outputs(results.size());
  Converted converted{std::vector<int64_t>(count)};
  for (size_t position = 0; position < count; ++position)
    if (!view(values[position], position, inputs[position], converted))
      return callOnCopies(values);
  check(withoutGil([&] {
    return nnFunctionCallOnDevice(function.get(), inputs.data(), count,
                                  outputs.data(), outputs.size());
  }));
  nb::list returned;
  for (size_t position = 0; position < results.size(); ++position)
    if (const Slot &slot = results[position]; slot.partner)
      returned.append(values[*slot.partner]);
    else
      returned.append(nb::cast(new DeviceArray(outputs[position], slot.element),
                               nb::rv_policy::take_ownership));
  return nb::tuple(returned);
}

nb::object nn::python::wrapFunction(NnFunction *function, const char *name,
                                    const NnCompileOptions &options) {
  return nb::cast(new Function(function, name, options),
                  nb::rv_policy::take_ownership);
}

NnFunction *nn::python::unwrapFunction(nb::handle object) {
  return nb::cast<const Function &>(object).function.get();
}

nb::object nn::python::chooseFunction(nb::handle object) {
  const auto &self = nb::cast<const Function &>(object);
  return self.isReplaced() ? self.profiledTwin() : nb::borrow(object);
}

static nb::dict getDonations(const Function &self) {
  nb::dict donations;
  for (size_t position = 0; position < self.arguments.size(); ++position)
    if (std::optional<size_t> result = self.arguments[position].partner)
      donations[nb::int_(position)] = *result;
  return donations;
}

static std::pair<NnParallelFor, void *> readParallelFor(nb::handle capsule) {
  if (capsule.is_none())
    return {};
  void *address = PyCapsule_GetPointer(capsule.ptr(), "NnParallelFor");
  if (!address)
    throw nb::python_error();
  return {reinterpret_cast<NnParallelFor>(address),
          PyCapsule_GetContext(capsule.ptr())};
}

static void setParallelFor(nb::handle capsule) {
  auto [parallelFor, userData] = readParallelFor(capsule);
  nnSetParallelFor(parallelFor, userData);
}

static void setOwnParallelFor(const Function &self, nb::handle capsule) {
  auto [parallelFor, userData] = readParallelFor(capsule);
  nnFunctionSetParallelFor(self.function.get(), parallelFor, userData);
}

static nb::list listKernels(const Function &self) {
  nb::list kernels;
  const NnFunction *function = self.function.get();
  for (size_t index = 0; index < nnFunctionGetKernelCount(function); ++index) {
    auto [name, loops, op, place] = nnFunctionGetKernel(function, index);
    kernels.append(nb::make_tuple(decode(name), decode(loops), decode(op),
                                  nb::bytes(place.file), place.line));
  }
  return kernels;
}

static void setObserver(Function &self, nb::object observer) {
  auto notify = [](size_t kernel, const NnLaunch *launch, void *callable) {
    nb::gil_scoped_acquire gil;
    nb::handle observer(static_cast<PyObject *>(callable));
    try {
      if (launch)
        observer(kernel, launch->seconds, launch->operations, launch->bytes);
      else
        observer(kernel);
    } catch (nb::python_error &error) {
      // Ctrl-C lands here, and must reach the call's own watch.
      if (error.matches(PyExc_KeyboardInterrupt))
        PyErr_SetInterrupt();
      else
        error.discard_as_unraisable(observer);
    }
  };
  self.observer = std::move(observer);
  nnFunctionSetKernelObserver(self.function.get(), notify, self.observer.ptr());
}

void nn::python::bindFunction(nb::module_ &module) {
  nb::class_<Function>(module, "Function",
                       "Compiled code. A call returns a tuple of arrays.",
                       nb::is_weak_referenceable())
      .def_ro("name", &Function::name)
      .def_ro("arguments", &Function::argumentParameters)
      .def_ro("results", &Function::resultParameters)
      .def_ro("diagnostics", &Function::diagnostics)
      .def_prop_ro("donations", getDonations)
      .def_prop_ro(
          "target",
          [](const Function &self) { return getTargetName(self.target); })
      .def("_set_parallel_for", setOwnParallelFor, "capsule"_a.none())
      .def_rw("_profiled_twin", &Function::profiledTwin)
      .def("_kernels", listKernels)
      .def("_set_observer", setObserver, "observer"_a)
      .def("_call_on_device", &Function::callOnDevice)
      .def("__call__", &Function::call);
  module.def("set_profiling", [](bool isOn) { isProfiling = isOn; }, "is_on"_a);
  module.def("set_parallel_for", setParallelFor, "capsule"_a.none());
}
