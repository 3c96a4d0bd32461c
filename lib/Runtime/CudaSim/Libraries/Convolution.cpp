//===- Convolution.cpp - Run a plan of cuDNN's on the simulated device ----===//
//
// The plan is real. It is asked for its own serialized form, which holds the
// shapes, strides and geometry as cuDNN understood them, and the loops here go
// by that alone.
//
//===----------------------------------------------------------------------===//

#include "Cudnn.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <string_view>

using namespace mlir::nn;
using namespace mlir::nn::sim;
using Integers = std::vector<int64_t>;

namespace {
/// Just enough JSON for a plan: objects without nested objects, escapes or
/// spaces. A key that is missing gives an empty value.
class Json {
public:
  explicit Json(std::string_view text) : text(text) {}

  /// Returns the rest of the object in which `opening` first appears.
  Json objectAt(std::string_view opening) const {
    std::string_view rest = after(opening);
    return Json(rest.substr(0, rest.find('}')));
  }
  std::string string(const std::string &key) const {
    std::string_view rest = after('"' + key + "\":\"");
    return std::string(rest.substr(0, rest.find('"')));
  }
  double number(const std::string &key) const {
    return std::strtod(std::string(after('"' + key + "\":")).c_str(), nullptr);
  }
  Integers integers(const std::string &key) const {
    std::string rest(after('"' + key + "\":["));
    Integers values;
    for (char *next = rest.data(); *next != '\0' && *next != ']';
         next += *next == ',')
      values.push_back(std::strtoll(next, &next, 10));
    return values;
  }

private:
  std::string_view after(std::string_view opening) const {
    size_t start = text.find(opening);
    return start == text.npos ? "" : text.substr(start + opening.size());
  }

  std::string_view text;
};

/// The pointers of a variant pack.
struct Pack {
  Integers ids;
  std::vector<void *> data;
  void *workspace = nullptr;
};

/// The three directions are one set of loops over (input, filter, output), of
/// which each writes one.
enum Tensor { Input, Filter, Output };

/// Shapes have three spatial axes, and then the channels.
struct Loops {
  void operator()(std::span<std::vector<double>> data) const;
  void visitTap(double *input, double *filter, double *output) const;

  Tensor written;
  bool losesNan = false;
  std::array<Integers, 3> shapes;
  Integers strides, dilations, before;
};
} // namespace

static Notes<Pack> packs;

void Loops::visitTap(double *input, double *filter, double *output) const {
  int64_t inputs = shapes[Filter][4], outputs = shapes[Filter][0];
  int64_t outputsInGroup = outputs / (shapes[Input][4] / inputs);
  int64_t filterStride =
      shapes[Filter][1] * shapes[Filter][2] * shapes[Filter][3] * inputs;
  for (int64_t channel = 0; channel < outputs; ++channel) {
    double *x = input + channel / outputsInGroup * inputs;
    double *w = filter + channel * filterStride;
    if (written == Output)
      output[channel] += std::transform_reduce(x, x + inputs, w, 0.0);
    else if (written == Input)
      addScaled(x, output[channel], w, inputs);
    else
      addScaled(w, output[channel], x, inputs);
  }
}

/// Returns each position in the spatial axes of `shape`, in order.
static std::vector<std::array<int64_t, 3>> positionsOf(const Integers &shape) {
  std::vector<std::array<int64_t, 3>> positions;
  for (int64_t z = 0; z < shape[1]; ++z)
    for (int64_t y = 0; y < shape[2]; ++y)
      for (int64_t x = 0; x < shape[3]; ++x)
        positions.push_back({z, y, x});
  return positions;
}

void Loops::operator()(std::span<std::vector<double>> data) const {
  auto windows = positionsOf(shapes[Output]);
  auto taps = positionsOf(shapes[Filter]);
  double *output = data[Output].data();
  for (int64_t image = 0; image < shapes[Input][0]; ++image) {
    for (const auto &window : windows) {
      for (size_t tap = 0; tap < taps.size(); ++tap) {
        int64_t pixel = image;
        bool isInside = true;
        for (size_t axis = 0; axis < 3; ++axis) {
          int64_t extent = shapes[Input][axis + 1];
          int64_t position = window[axis] * strides[axis] +
                             taps[tap][axis] * dilations[axis] - before[axis];
          isInside &= position >= 0 && position < extent;
          pixel = pixel * extent + position;
        }
        if (isInside)
          visitTap(&data[Input][pixel * shapes[Input][4]],
                   &data[Filter][tap * shapes[Filter][4]], output);
      }
      output += shapes[Output][4];
    }
  }
  if (losesNan)
    for (double &sum : data[written])
      sum = std::fmax(sum, -INFINITY);
}

static std::string serialize(cudnnBackendDescriptor_t plan) {
  int64_t size = 0;
  std::string text;
  auto read = [&] {
    return realCudnn().cudnnBackendGetAttribute(
               plan, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION,
               CUDNN_TYPE_CHAR, text.size(), &size,
               text.empty() ? nullptr : text.data()) == CUDNN_STATUS_SUCCESS;
  };
  if (!read())
    return {};
  text.resize(size);
  return read() ? text : "";
}

/// Takes a list for the axes [N, C, spatial...] to the order of `Loops`.
static Integers inLoopOrder(Integers list) {
  std::rotate(list.begin() + 1, list.begin() + 2, list.end());
  list.insert(list.begin() + 1, 5 - list.size(), 1);
  return list;
}

static Integers forThreeAxes(Integers list, int64_t filler) {
  list.insert(list.begin(), 3 - list.size(), filler);
  return list;
}

static cudnnStatus_t execute(cudnnHandle_t handle,
                             cudnnBackendDescriptor_t plan,
                             cudnnBackendDescriptor_t variantPack) {
  const Pack &pack = packs.of(variantPack);
  std::string text = serialize(plan);
  Json whole(text), node = whole.objectAt(R"("nodes":[{)");
  if (node.string("mode") != "CUDNN_CROSS_CORRELATION")
    return CUDNN_STATUS_NOT_SUPPORTED;

  Loops loops;
  loops.written = !node.string("dX").empty()   ? Input
                  : !node.string("dW").empty() ? Filter
                                               : Output;
  // Only engine 0 promises not to.
  loops.losesNan =
      std::getenv("NN_CUDA_SIM_LOSES_NAN") && whole.number("engineId") != 0;
  loops.strides = forThreeAxes(node.integers("stride"), 1);
  loops.dilations = forThreeAxes(node.integers("dilation"), 1);
  Integers symmetric = node.integers("pad");
  loops.before = forThreeAxes(
      symmetric.empty() ? node.integers("pad_lower") : symmetric, 0);

  std::vector<Array> arrays;
  for (std::string key : {"X", "W", "Y"}) {
    if (node.string(key).empty())
      key.insert(0, "d");
    std::string id = node.string(key);
    Json tensor = whole.objectAt(R"({"name":")" + id + '"');
    size_t slot =
        std::ranges::find(pack.ids, std::strtoll(id.c_str(), nullptr, 10)) -
        pack.ids.begin();
    static constexpr std::string_view types[] = {
        "CUDNN_DATA_HALF", "CUDNN_DATA_BFLOAT16", "CUDNN_DATA_FLOAT",
        "CUDNN_DATA_DOUBLE"};
    const auto *type = std::ranges::find(types, tensor.string("dataType"));
    if (slot >= pack.data.size())
      return CUDNN_STATUS_BAD_PARAM;
    if (type == std::end(types))
      return CUDNN_STATUS_NOT_SUPPORTED;
    Integers &shape = loops.shapes[arrays.size()];
    shape = inLoopOrder(tensor.integers("dim"));
    arrays.push_back({key, pack.data[slot],
                      static_cast<NnFloatType>(type - types), shape,
                      inLoopOrder(tensor.integers("stride")),
                      static_cast<size_t>(tensor.number("ptrAlignment"))});
  }
  Array &output = arrays[loops.written];
  output = output.asOutput(node.number("alpha"), node.number("beta"));

  int64_t bytes = 0, count = 0;
  if (cudnnStatus_t status = realCudnn().cudnnBackendGetAttribute(
          plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
          &count, &bytes))
    return status;
  static constexpr const char *names[] = {"cuDNN convolution input gradient",
                                          "cuDNN convolution filter gradient",
                                          "cuDNN convolution"};
  return enqueueFor(handle, names[loops.written], arrays,
                    {pack.workspace, static_cast<size_t>(bytes)}, loops);
}

static cudnnStatus_t setAttribute(cudnnBackendDescriptor_t descriptor,
                                  cudnnBackendAttributeName_t name,
                                  cudnnBackendAttributeType_t type,
                                  int64_t count, const void *values) {
  if (cudnnStatus_t status = realCudnn().cudnnBackendSetAttribute(
          descriptor, name, type, count, values))
    return status;
  const auto *integers = static_cast<const int64_t *>(values);
  const auto *pointers = static_cast<void *const *>(values);
  if (name == CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS)
    packs.of(descriptor).ids.assign(integers, integers + count);
  if (name == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)
    packs.of(descriptor).data.assign(pointers, pointers + count);
  if (name == CUDNN_ATTR_VARIANT_PACK_WORKSPACE)
    packs.of(descriptor).workspace = *pointers;
  return CUDNN_STATUS_SUCCESS;
}

void sim::substituteConvolutions(cuda::Cudnn &table) {
  table.cudnnBackendSetAttribute = setAttribute;
  table.cudnnBackendExecute = execute;
  table.cudnnBackendDestroyDescriptor =
      [](cudnnBackendDescriptor_t descriptor) {
        packs.forget(descriptor);
        return realCudnn().cudnnBackendDestroyDescriptor(descriptor);
      };
}
