//===- TensorCall.cpp - Calling compiled code on PyTorch's tensors --------===//
//
// A small step makes a hundred calls of a few dozen tensors each, so they are
// read through DLPack's C exchange and not through Python.
//
//===----------------------------------------------------------------------===//

#include "Arrays.h"
#include "Bindings.h"
#include "SignalWatch.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <memory>
#include <numeric>
#include <tuple>
#include <vector>

using namespace nn::python;
using namespace nb::literals;
using nb::dlpack::dltensor;

namespace {
/// `DLManagedTensorVersioned`, with the room for its lists.
struct Managed {
  uint32_t major = 1, minor = 0;
  void *manager = nullptr;
  void (*deleter)(Managed *) = [](Managed *self) {
    nnArrayFree(self->tensor.data, NN_TARGET_CPU);
    delete self;
  };
  uint64_t flags = 0;
  dltensor tensor;
  std::array<int64_t, NN_MAX_RANK> shape{}, strides{};
};

/// `DLPackExchangeAPI`. Its functions give 0, or set a Python error.
struct Exchange {
  uint32_t major, minor;
  void *previous, *allocate, *toManaged;
  int (*fromManaged)(Managed *, PyObject **);
  int (*view)(PyObject *, dltensor *);
};

/// A tensor's axes from the outermost, DLPack's code and bits for its dtype,
/// and for an output of static shape, the arguments that allocate one.
using Description = std::tuple<std::vector<int>, uint8_t, uint8_t, nb::object>;

struct Form {
  Form(const Description &given, const NnArrayType &type)
      : order(std::get<0>(given)),
        dtype{std::get<1>(given), std::get<2>(given), 1},
        allocation(std::get<3>(given)), type(type) {}

  /// Its buffer has a last axis for the two parts.
  bool isComplex() const { return std::ssize(order) < type.rank; }

  /// Whether PyTorch allocates it, but only once the call asks.
  bool isLate() const {
    return !allocation.is_none() &&
           std::accumulate(type.shape, type.shape + type.rank,
                           static_cast<double>(type.elementBytes),
                           std::multiplies<double>()) >= NN_FRUGAL_BYTES;
  }

  std::vector<int> order;
  nb::dlpack::dtype dtype;
  nb::object allocation;
  NnArrayType type;
};

/// For a hook of a call that has released the GIL.
struct WithGil {
  explicit WithGil(PyThreadState *thread) { resume(thread); }
  ~WithGil() { PyEval_SaveThread(); }
};

class TensorCall {
public:
  TensorCall(nb::object function, const std::vector<Description> &arguments,
             const std::vector<Description> &results, const nb::capsule &api,
             nb::object allocate, nb::object layOut);

  nb::list call(nb::list tensors) const;

private:
  struct Running {
    static void *allocateResult(void *opaque, size_t position);
    static void releaseArgument(void *opaque, size_t position);

    const TensorCall &owner;
    nb::list &tensors;
    std::vector<nb::object> &made;
    PyThreadState *thread = PyThreadState_Get();
    SignalWatch signals{/*overwritesArguments=*/false};
  };

  bool view(nb::handle tensor, const Form &form, NnArray &array) const;
  bool holdsItsValues(nb::handle tensor, const Form &form) const;
  nb::object adopt(NnArray &array, const Form &form) const;

  nb::object function, allocate, layOut;
  const Exchange *exchange;
  std::vector<Form> arguments, results;
};
} // namespace

TensorCall::TensorCall(nb::object compiled,
                       const std::vector<Description> &argumentForms,
                       const std::vector<Description> &resultForms,
                       const nb::capsule &api, nb::object allocate,
                       nb::object layOut)
    : function(std::move(compiled)), allocate(std::move(allocate)),
      layOut(std::move(layOut)),
      exchange(static_cast<const Exchange *>(api.data("dlpack_exchange_api"))) {
  NnFunction *code = unwrapFunction(function);
  if (exchange->major != 1 || !exchange->view)
    throw nb::import_error("PyTorch has another version of DLPack's exchange");
  if (argumentForms.size() != nnFunctionGetArgumentCount(code) ||
      resultForms.size() != nnFunctionGetResultCount(code))
    throw nb::type_error("needs a form for each argument and each result");
  for (const Description &form : argumentForms)
    arguments.emplace_back(form,
                           nnFunctionGetArgument(code, arguments.size()).type);
  for (const Description &form : resultForms)
    results.emplace_back(form, nnFunctionGetResult(code, results.size()).type);
}

/// Returns whether compiled code can use `tensor` where it lies.
bool TensorCall::view(nb::handle tensor, const Form &form,
                      NnArray &array) const {
  dltensor seen;
  array = {nullptr, NN_TARGET_CPU, form.type};
  if (exchange->view(tensor.ptr(), &seen) != 0) {
    PyErr_Clear();
    return false;
  }
  if (seen.ndim != std::ssize(form.order) || seen.dtype != form.dtype ||
      seen.device.device_type != nb::device::cpu::value)
    return false;
  bool fits = true, isDense = true;
  int64_t count = 1;
  for (int place = seen.ndim; place-- > 0;) {
    int axis = form.order[place];
    int64_t extent = seen.shape[axis], &declared = array.type.shape[place];
    fits &= declared == NN_DYNAMIC || declared == extent;
    isDense &= extent == 1 || seen.strides[axis] == count;
    declared = extent;
    count *= extent;
  }
  array.data = static_cast<char *>(seen.data) + seen.byte_offset;
  bool isAligned =
      reinterpret_cast<uintptr_t>(array.data) % form.type.elementBytes == 0;
  return fits && (count == 0 || (isDense && isAligned && seen.data));
}

/// PyTorch may negate or conjugate a tensor by a flag, which DLPack drops.
bool TensorCall::holdsItsValues(nb::handle tensor, const Form &form) const {
  static nb::handle isNeg = nb::str("is_neg").release();
  return tensor.attr(isNeg)().is(Py_False) &&
         (!form.isComplex() || tensor.attr("is_conj")().is(Py_False));
}

nb::object TensorCall::adopt(NnArray &array, const Form &form) const {
  auto *managed = new Managed;
  int64_t stride = 1;
  for (size_t place = form.order.size(); place-- > 0;) {
    managed->shape[form.order[place]] = array.type.shape[place];
    managed->strides[form.order[place]] = stride;
    stride *= std::max<int64_t>(array.type.shape[place], 1);
  }
  managed->tensor = {.data = std::exchange(array.data, nullptr),
                     .device = {nb::device::cpu::value, 0},
                     .ndim = static_cast<int32_t>(form.order.size()),
                     .dtype = form.dtype,
                     .shape = managed->shape.data(),
                     .strides = managed->strides.data()};
  PyObject *tensor = nullptr;
  if (exchange->fromManaged(managed, &tensor) != 0)
    throw nb::python_error();
  return nb::steal(tensor);
}

/// Null leaves the result to the library, which reports it if memory has run
/// out.
void *TensorCall::Running::allocateResult(void *opaque, size_t position) {
  Running &call = *static_cast<Running *>(opaque);
  const Form &form = call.owner.results[position];
  if (!form.isLate())
    return nullptr;
  WithGil gil(call.thread);
  try {
    NnArray array;
    call.made[position] = call.owner.allocate(*form.allocation);
    call.owner.view(call.made[position], form, array);
    return array.data;
  } catch (const nb::python_error &) {
    return nullptr;
  }
}

void TensorCall::Running::releaseArgument(void *opaque, size_t position) {
  Running &call = *static_cast<Running *>(opaque);
  WithGil gil(call.thread);
  call.tensors[position] = nb::none();
}

nb::list TensorCall::call(nb::list tensors) const {
  size_t count = arguments.size();
  if (nb::len(tensors) != count)
    throw nb::type_error("needs a tensor for each argument");
  auto arrays =
      std::make_unique_for_overwrite<NnArray[]>(count + results.size());
  std::vector<nb::object> copies, made(results.size());
  for (size_t position = 0; nb::handle tensor : tensors) {
    const Form &form = arguments[position];
    if (!view(tensor, form, arrays[position]) || !holdsItsValues(tensor, form))
      view(copies.emplace_back(layOut(position, tensor)), form,
           arrays[position]);
    ++position;
  }
  NnArray *outputs = arrays.get() + count;
  for (size_t position = 0; position < results.size(); ++position) {
    const Form &form = results[position];
    outputs[position].data = nullptr;
    if (!form.allocation.is_none() && !form.isLate())
      view(made[position] = allocate(*form.allocation), form,
           outputs[position]);
  }
  // The library gives even an empty result memory, if it came with none.
  std::vector<bool> isOurs;
  for (size_t position = 0; position < results.size(); ++position)
    isOurs.push_back(made[position] && !outputs[position].data);

  nb::object chosen = chooseFunction(function);
  NnFunction *code = unwrapFunction(chosen);
  Running running{*this, tensors, made};
  SignalWatch &signals = running.signals;
  auto shouldStop = [](void *opaque) {
    return SignalWatch::shouldStop(&static_cast<Running *>(opaque)->signals);
  };
  NnCallHooks hooks{shouldStop, Running::allocateResult,
                    Running::releaseArgument, &running};
  NnError *error = withoutGil([&] {
    return nnFunctionCallWith(code, arrays.get(), count, outputs,
                              results.size(), &hooks);
  });
  if (signals.hasException() && error) {
    nnErrorDestroy(error);
    signals.raise();
  }
  check(error);
  nb::list returned;
  for (size_t position = 0; position < results.size(); ++position) {
    if (!made[position])
      made[position] = adopt(outputs[position], results[position]);
    else if (isOurs[position])
      nnArrayFree(outputs[position].data, NN_TARGET_CPU);
    returned.append(made[position]);
  }
  if (signals.hasException())
    signals.raise();
  return returned;
}

void nn::python::bindTensorCall(nb::module_ &module) {
  nb::class_<TensorCall>(module, "TensorCall")
      .def(nb::init<nb::object, const std::vector<Description> &,
                    const std::vector<Description> &, const nb::capsule &,
                    nb::object, nb::object>(),
           "function"_a, "arguments"_a, "results"_a, "exchange"_a, "allocate"_a,
           "lay_out"_a)
      .def("__call__", &TensorCall::call, "tensors"_a);
}
