//===- SpatialTransformer.cpp - The grid and the sampler by cuDNN ---------===//
//
// The backend API has neither, so these are calls of cuDNN's older API. Its
// descriptors accept almost anything, which leaves the checking to us.
//
//===----------------------------------------------------------------------===//

#include "Routines.h"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

using namespace mlir::nn;
using namespace mlir::nn::cuda;

/// PyTorch keeps to this too: the gradient fails with more.
static constexpr int64_t maxChannels = 1024;

static bool isSampler(const Request &request) {
  return request.routine == NN_SAMPLER || request.routine == NN_SAMPLER_ADJOINT;
}

/// Returns the extents of what is sampled, as [B, C, H, W].
static std::array<int64_t, 4> samplesOf(const Request &request) {
  std::span<const int64_t> grid =
      request.getShape(request.routine == NN_GRID_ADJOINT ? 0 : 1);
  int64_t channels = isSampler(request) ? request.getShape(0)[1] : 1;
  return {grid[0], channels, grid[1], grid[2]};
}

/// Fails unless cuDNN is known to handle the call.
static Failure check(const Request &request) {
  if (request.floatType != NN_F32 && request.floatType != NN_F64)
    return "only f32 and f64 are sampled by cuDNN";
  for (int64_t operand = 0; operand < request.getOperandCount(); ++operand) {
    std::span<const int64_t> shape = request.getShape(operand);
    if (std::ranges::min(shape.subspan(1)) < 0)
      return "an extent other than the batch is dynamic";
    if (!fitsInInt(shape))
      return "an operand has 2^31 elements or more";
  }
  auto [batch, channels, height, width] = samplesOf(request);
  if (channels > maxChannels)
    return "there are more than " + std::to_string(maxChannels) + " channels";
  if (height == 1 || width == 1 ||
      (isSampler(request) &&
       std::ranges::min(request.getShape(0).last(2)) == 1))
    return "cuDNN does not define a height or width of 1";
  return {};
}

namespace {
/// Makes descriptors that last as long as it does, and keeps the first failure.
class Descriptors {
public:
  Descriptors(const Cudnn &cudnn, int64_t floatType)
      : cudnn(cudnn), type(cudnnTypeOf(floatType)) {}

  cudnnTensorDescriptor_t image(std::span<const int64_t> shape) {
    auto *made = create(cudnn.cudnnCreateTensorDescriptor,
                        cudnn.cudnnDestroyTensorDescriptor);
    if (!failure)
      failure = cudnn.check(cudnn.cudnnSetTensor4dDescriptor(
          made, CUDNN_TENSOR_NCHW, type, shape[0], shape[1], shape[2],
          shape[3]));
    return made;
  }

  cudnnSpatialTransformerDescriptor_t
  transformer(std::span<const int64_t> samples) {
    auto *made = create(cudnn.cudnnCreateSpatialTransformerDescriptor,
                        cudnn.cudnnDestroySpatialTransformerDescriptor);
    std::vector<int> extents(samples.begin(), samples.end());
    if (!failure)
      failure = cudnn.check(cudnn.cudnnSetSpatialTransformerNdDescriptor(
          made, CUDNN_SAMPLER_BILINEAR, type, extents.size(), extents.data()));
    return made;
  }

  const Failure &getFailure() const { return failure; }

private:
  template <typename Object>
  Object *create(cudnnStatus_t (*make)(Object **),
                 cudnnStatus_t (*destroy)(Object *)) {
    Object *made = nullptr;
    if (!failure)
      failure = cudnn.check(make(&made));
    if (!failure)
      owned.emplace_back(made, destroy);
    return made;
  }

  const Cudnn &cudnn;
  cudnnDataType_t type;
  std::vector<std::shared_ptr<void>> owned;
  Failure failure;
};
} // namespace

static Failure run(const Cudnn &cudnn, cudnnHandle_t handle,
                   const Request &request, CUstream stream) {
  if (Failure failure = cudnn.check(cudnn.cudnnSetStream(handle, stream)))
    return failure;
  Descriptors descriptors(cudnn, request.floatType);
  auto *transformer = descriptors.transformer(samplesOf(request));
  auto *samples = descriptors.image(samplesOf(request));
  auto *image =
      isSampler(request) ? descriptors.image(request.getShape(0)) : nullptr;
  if (descriptors.getFailure())
    return descriptors.getFailure();

  auto [alpha, beta] = Scales(request.isDouble());
  auto data = [&](int64_t operand) { return request.getData(operand); };
  switch (request.routine) {
  case NN_GRID:
    return cudnn.check(cudnn.cudnnSpatialTfGridGeneratorForward(
        handle, transformer, /*theta=*/data(0), /*grid=*/data(1)));
  case NN_GRID_ADJOINT:
    return cudnn.check(cudnn.cudnnSpatialTfGridGeneratorBackward(
        handle, transformer, /*dgrid=*/data(0), /*dtheta=*/data(1)));
  case NN_SAMPLER:
    return cudnn.check(cudnn.cudnnSpatialTfSamplerForward(
        handle, transformer, alpha, image, /*x=*/data(0), /*grid=*/data(1),
        beta, samples, /*y=*/data(2)));
  default:
    return cudnn.check(cudnn.cudnnSpatialTfSamplerBackward(
        handle, transformer, alpha, image, /*x=*/data(0), beta, image,
        /*dx=*/data(3), alpha, samples, /*dy=*/data(2), /*grid=*/data(1), beta,
        /*dgrid=*/data(4)));
  }
}

Plans cuda::planSpatialTransformer(const Cudnn &cudnn, cudnnHandle_t handle,
                                   const Request &request) {
  if (Failure failure = check(request))
    return {{}, *failure};
  return {
      {{.name = "its spatial transformer",
        .run = [&cudnn, handle](const Request &call, void *, CUstream stream) {
          return run(cudnn, handle, call, stream);
        }}}};
}
