//===- Convolution.cpp - Convolutions by cuDNN's backend API --------------===//

#include "Descriptor.h"
#include "Routines.h"
#include "nn/Runtime/Cuda/Context.h"

#include <algorithm>
#include <array>

using namespace mlir::nn;
using namespace mlir::nn::cuda;

static constexpr int64_t typicalExtent = 32;
static constexpr int64_t maxConfigurations = 64;
static constexpr int64_t maxWorkspaceBytes = int64_t(1) << 30;

namespace {
/// All that a plan depends on, in cuDNN's terms: there are two or three spatial
/// axes, and a shape has its channels second whatever the layout.
struct Convolution {
  explicit Convolution(const Request &request);

  bool isDouble() const { return floatType == NN_F64; }

  int64_t routine, floatType;
  bool allowsTf32, isChannelsLast;
  std::vector<int64_t> input, filter, output;
  std::vector<int64_t> strides, dilations, before, after;
};

/// One of the three operands. Its position in a call is also its id in cuDNN's
/// graph.
struct Role {
  int64_t operand;
  Descriptor::Name attribute;
};

/// How cuDNN spells one of the three operations.
struct Direction {
  cudnnBackendDescriptorType_t operation;
  Role input, filter, output;
  Descriptor::Name geometry, alpha, beta;
};
} // namespace

static const Direction &directionOf(int64_t routine) {
#define NN_NAME(suffix) CUDNN_ATTR_OPERATION_CONVOLUTION_##suffix
  static constexpr Direction directions[] = {
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
       {0, NN_NAME(FORWARD_X)},
       {1, NN_NAME(FORWARD_W)},
       {2, NN_NAME(FORWARD_Y)},
       NN_NAME(FORWARD_CONV_DESC),
       NN_NAME(FORWARD_ALPHA),
       NN_NAME(FORWARD_BETA)},
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
       {2, NN_NAME(BWD_DATA_DX)},
       {1, NN_NAME(BWD_DATA_W)},
       {0, NN_NAME(BWD_DATA_DY)},
       NN_NAME(BWD_DATA_CONV_DESC),
       NN_NAME(BWD_DATA_ALPHA),
       NN_NAME(BWD_DATA_BETA)},
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
       {0, NN_NAME(BWD_FILTER_X)},
       {2, NN_NAME(BWD_FILTER_DW)},
       {1, NN_NAME(BWD_FILTER_DY)},
       NN_NAME(BWD_FILTER_CONV_DESC),
       NN_NAME(BWD_FILTER_ALPHA),
       NN_NAME(BWD_FILTER_BETA)}};
#undef NN_NAME
  return directions[routine - NN_CONV];
}

//===----------------------------------------------------------------------===//
// The problem
//===----------------------------------------------------------------------===//

static std::vector<int64_t> channelsSecond(const Request &request, Role role) {
  std::span<const int64_t> stored = request.getShape(role.operand);
  std::vector<int64_t> shape(stored.begin(), stored.end());
  if (request.channelsLast)
    std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  return shape;
}

Convolution::Convolution(const Request &request)
    : routine(request.routine), floatType(request.floatType),
      allowsTf32(request.tf32), isChannelsLast(request.channelsLast),
      input(channelsSecond(request, directionOf(routine).input)),
      filter(channelsSecond(request, directionOf(routine).filter)) {
  if (input[0] < 0)
    input[0] = typicalExtent;
  // cuDNN infers the groups from this.
  input[1] = filter[1] * request.groups;
  output = {input[0], filter[0]};
  for (size_t axis = 0; axis + 2 < input.size(); ++axis) {
    int64_t stride = strides.emplace_back(request.strides[axis]);
    int64_t dilation = dilations.emplace_back(request.dilations[axis]);
    int64_t span = (filter[axis + 2] - 1) * dilation + 1;
    int64_t &extent = input[axis + 2];
    if (extent < 0)
      extent = span + typicalExtent;
    int64_t low = before.emplace_back(request.padding[2 * axis]);
    auto countWindows = [&](int64_t high) {
      return (low + extent + high - span + stride) / stride;
    };
    int64_t high = request.padding[2 * axis + 1];
    output.push_back(countWindows(high));
    // Few engines take asymmetric padding, and a stride may hide it.
    after.push_back(countWindows(low) == output.back() ? low : high);
  }

  if (strides.size() == 1) {
    for (std::vector<int64_t> *shape : {&input, &filter, &output})
      shape->insert(shape->begin() + 2, 1);
    for (std::vector<int64_t> *steps : {&strides, &dilations})
      steps->insert(steps->begin(), 1);
    for (std::vector<int64_t> *padding : {&before, &after})
      padding->insert(padding->begin(), 0);
  }
}

static Descriptor describeTensor(const Cudnn &cudnn,
                                 const Convolution &convolution, Role role,
                                 const std::vector<int64_t> &shape) {
  std::vector<int64_t> strides;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    strides.push_back(product(std::span(shape).subspan(axis + 1)));
  if (convolution.isChannelsLast) {
    strides[1] = 1;
    for (int64_t &stride : std::span(strides).subspan(2))
      stride *= shape[1];
  }
  return Descriptor(cudnn, CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {role.operand})
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE,
           cudnnTypeOf(convolution.floatType))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, shape)
      .set(CUDNN_ATTR_TENSOR_STRIDES, strides)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {NN_CUDA_ALIGNMENT})
      .finalize();
}

static Descriptor describeGeometry(const Cudnn &cudnn,
                                   const Convolution &convolution) {
  return Descriptor(cudnn, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
           cudnnTypeOf(convolution.isDouble() ? NN_F64 : NN_F32))
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
           CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS,
           {std::ssize(convolution.strides)})
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, convolution.strides)
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, convolution.dilations)
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, convolution.before)
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, convolution.after)
      .finalize();
}

static Descriptor describeOperation(const Cudnn &cudnn,
                                    const Convolution &convolution) {
  const Direction &direction = directionOf(convolution.routine);
  Descriptor operation(cudnn, direction.operation);
  auto setTensor = [&](Role role, const std::vector<int64_t> &shape) {
    operation.set(role.attribute,
                  describeTensor(cudnn, convolution, role, shape));
  };
  setTensor(direction.input, convolution.input);
  setTensor(direction.filter, convolution.filter);
  setTensor(direction.output, convolution.output);
  Scales scales(convolution.isDouble());
  auto scaleType =
      convolution.isDouble() ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
  return operation.set(direction.geometry, describeGeometry(cudnn, convolution))
      .set(direction.alpha, scaleType, scales.alpha, 1)
      .set(direction.beta, scaleType, scales.beta, 1)
      .finalize();
}

//===----------------------------------------------------------------------===//
// The plan
//===----------------------------------------------------------------------===//

static bool breaksNumericalRules(cudnnBackendNumericalNote_t note,
                                 const Convolution &convolution) {
  switch (note) {
  case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC:
  case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
  case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION:
  // A transform spreads a NaN to outputs whose windows do not hold it.
  case CUDNN_NUMERICAL_NOTE_FFT:
  case CUDNN_NUMERICAL_NOTE_WINOGRAD:
  case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4:
  case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6:
  case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13:
    return true;
  // For f32 this means TF32.
  case CUDNN_NUMERICAL_NOTE_TENSOR_CORE:
    return convolution.floatType == NN_F32 && !convolution.allowsTf32;
  default:
    return false;
  }
}

/// cuDNN makes a plan for almost any size. We trust it with a large tensor only
/// where the batch makes it so.
static bool isTooLarge(const Convolution &convolution) {
  std::vector<int64_t> padded = convolution.input;
  for (size_t axis = 0; axis < convolution.strides.size(); ++axis)
    padded[axis + 2] += convolution.before[axis] + convolution.after[axis];
  std::span input = padded;
  return !fitsInInt(input.first(1)) || !fitsInInt(input.subspan(1)) ||
         !fitsInInt(std::span(convolution.output).subspan(1)) ||
         !fitsInInt(convolution.filter);
}

static Failure execute(const Cudnn &cudnn, cudnnHandle_t handle,
                       const Descriptor &plan, const Request &request,
                       void *workspace, CUstream stream) {
  std::array data = {request.getData(0), request.getData(1),
                     request.getData(2)};
  Descriptor pack(cudnn, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, std::vector<int64_t>{0, 1, 2})
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
           static_cast<const void *>(data.data()), data.size())
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
      .finalize();
  if (pack.getFailure())
    return pack.getFailure();
  if (Failure failure = cudnn.check(cudnn.cudnnSetStream(handle, stream)))
    return failure;
  return cudnn.check(
      cudnn.cudnnBackendExecute(handle, plan.getHandle(), pack.getHandle()));
}

static std::optional<Descriptor> describeDevice(const Cudnn &cudnn) {
  std::string_view json = cudnn.deviceProperties;
  if (json.empty() && !cudnn.deviceOrdinal)
    return std::nullopt;
  Descriptor device(cudnn, CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR);
  if (cudnn.deviceOrdinal)
    device.set(CUDNN_ATTR_DEVICEPROP_DEVICE_ID, CUDNN_TYPE_INT32,
               *cudnn.deviceOrdinal);
  else
    device.set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
               json.data(), json.size());
  return device.finalize();
}

namespace {
class Planner {
public:
  Planner(const Cudnn &cudnn, cudnnHandle_t handle, const Request &request)
      : cudnn(cudnn), handle(handle), convolution(request),
        device(describeDevice(cudnn)) {}

  Plans plan(size_t limit);

private:
  Descriptor ask(const Descriptor &graph, cudnnBackendHeurMode_t mode);
  Failure consider(Descriptor &configuration);

  const Cudnn &cudnn;
  cudnnHandle_t handle;
  Convolution convolution;
  std::optional<Descriptor> device;
  std::vector<Plan> fast, slow;
};
} // namespace

Descriptor Planner::ask(const Descriptor &graph, cudnnBackendHeurMode_t mode) {
  Descriptor heuristics(cudnn, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  if (device)
    heuristics.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, *device);
  return heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
      .finalize();
}

/// Makes a plan of `configuration`, or says why not.
Failure Planner::consider(Descriptor &configuration) {
  std::vector<Descriptor> engines = configuration.getParts(
      CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1);
  if (engines.empty())
    return configuration.getFailure().value_or("it names no engine");
  Descriptor &engine = engines.front();
  auto notes = engine.get<cudnnBackendNumericalNote_t>(
      CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
      CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  for (auto note : notes)
    if (breaksNumericalRules(note, convolution))
      return "its engines are not deterministic, or lose precision";
  int64_t index = engine.getInteger(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
  if (engine.getFailure())
    return engine.getFailure();

  Descriptor plan(cudnn, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  if (device)
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, *device);
  else
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle);
  plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration).finalize();
  int64_t bytes = plan.getInteger(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE);
  if (plan.getFailure())
    return plan.getFailure();
  if (bytes > maxWorkspaceBytes)
    return "its engines need more than 1 GiB of workspace";
  bool isSlow = index == 0;
  auto run = [&cudnn = cudnn, handle = handle,
              plan](const Request &request, void *workspace, CUstream stream) {
    return execute(cudnn, handle, plan, request, workspace, stream);
  };
  (isSlow ? slow : fast)
      .push_back({.name = "engine " + std::to_string(index),
                  .workspaceBytes = bytes,
                  .isKnownToBeSlow = isSlow,
                  .run = run,
                  .mayLoseNan = !std::ranges::count(
                      notes, CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP)});
  return {};
}

Plans Planner::plan(size_t limit) {
  if (isTooLarge(convolution))
    return {{}, "an image or the filter has 2^31 elements or more"};
  if (device && device->getFailure())
    return {{}, "cuDNN rejects the device: " + *device->getFailure(), true};
  Descriptor graph(cudnn, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  if (!device)
    graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle);
  graph
      .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, describeOperation(cudnn, convolution))
      .finalize();

  std::string refusal = "it offers no engine";
  Failure fault;
  for (auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    if (fast.size() == limit)
      break;
    Descriptor heuristics = ask(graph, mode);
    for (Descriptor &configuration : heuristics.getParts(
             CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
             maxConfigurations))
      if (fast.size() < limit)
        refusal = consider(configuration).value_or(refusal);
    if (heuristics.getFailure())
      fault = heuristics.getFailure();
  }
  for (Plan &plan : slow)
    if (fast.size() < limit)
      fast.push_back(std::move(plan));
  return {std::move(fast), "cuDNN has no plan: " + fault.value_or(refusal),
          fault && !fault->starts_with("CUDNN_STATUS_NOT_SUPPORTED")};
}

Plans cuda::planConvolution(const Cudnn &cudnn, cudnnHandle_t handle,
                            const Request &request, size_t limit) {
  return Planner(cudnn, handle, request).plan(limit);
}
