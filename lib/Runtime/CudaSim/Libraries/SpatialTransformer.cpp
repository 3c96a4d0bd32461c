//===- SpatialTransformer.cpp - cuDNN's grid and sampler, simulated -------===//
//
// The meaning is the one that PyTorch relies on when it calls these: corners
// are aligned, and taps outside the image are zero. Where nothing is promised
// the results are nonsense, so that no test can come to depend on them.
//
//===----------------------------------------------------------------------===//

#include "Cudnn.h"

#include <array>
#include <cmath>

using namespace mlir::nn;
using namespace mlir::nn::sim;
using Data = std::span<std::vector<double>>;
using Descriptor = cudnnSpatialTransformerDescriptor_t;

static constexpr double nonsense = -12345;

namespace {
struct Transformer {
  Array theta(const void *address) const {
    return {"theta", address, type, {shape[0], 2, 3}};
  }
  Array grid(const char *role, const void *address) const {
    return {role, address, type, {shape[0], shape[2], shape[3], 2}};
  }

  NnFloatType type = NN_F32;
  /// Of the samples: [B, C, H, W].
  std::vector<int64_t> shape;
};

/// A pixel that a sample reads, and how its weight varies with x and y.
struct Tap {
  int64_t pixel, sample, point;
  double weight, slopeX, slopeY;
};
} // namespace

static Notes<Transformer> transformers;

/// Calls `visit(gridIndex, thetaIndex, factor)` for each term of the grid.
template <typename Visitor>
static void forEachTerm(const std::vector<int64_t> &shape, Visitor visit) {
  auto place = [](int64_t index, int64_t extent) {
    return extent == 1 ? nonsense : 2.0 * index / (extent - 1.0) - 1;
  };
  int64_t coordinate = 0;
  for (int64_t image = 0; image < shape[0]; ++image)
    for (int64_t y = 0; y < shape[2]; ++y)
      for (int64_t x = 0; x < shape[3]; ++x)
        for (int64_t row = 2 * image; row < 2 * image + 2;
             ++row, ++coordinate) {
          visit(coordinate, 3 * row, place(x, shape[3]));
          visit(coordinate, 3 * row + 1, place(y, shape[2]));
          visit(coordinate, 3 * row + 2, 1.0);
        }
}

template <typename Visitor>
static void forEachTap(const std::vector<int64_t> &shape,
                       const std::vector<double> &grid, Visitor visit) {
  int64_t channels = shape[1], height = shape[2], width = shape[3];
  int64_t points = std::ssize(grid) / 2 / shape[0];
  double scaleX = (width - 1.0) / 2, scaleY = (height - 1.0) / 2;
  for (int64_t plane = 0; plane < shape[0] * channels; ++plane) {
    for (int64_t index = 0; index < points; ++index) {
      int64_t point = plane / channels * points + index;
      int64_t sample = plane * points + index;
      double x = (grid[2 * point] + 1) * scaleX;
      double y = (grid[2 * point + 1] + 1) * scaleY;
      if (!(std::abs(x) < 0x1p31 && std::abs(y) < 0x1p31)) {
        visit(Tap{plane * height * width, sample, point, nonsense, nonsense,
                  nonsense});
        continue;
      }
      double left = std::floor(x), top = std::floor(y);
      for (int dy : {0, 1}) {
        for (int dx : {0, 1}) {
          auto row = static_cast<int64_t>(top) + dy;
          auto column = static_cast<int64_t>(left) + dx;
          double alongX = dx ? x - left : 1 - (x - left);
          double alongY = dy ? y - top : 1 - (y - top);
          if (row >= 0 && row < height && column >= 0 && column < width)
            visit(Tap{(plane * height + row) * width + column, sample, point,
                      alongX * alongY, (dx ? scaleX : -scaleX) * alongY,
                      (dy ? scaleY : -scaleY) * alongX});
        }
      }
    }
  }
}

/// The shape is empty if `descriptor` cannot be read.
static Array imageOf(const char *role, cudnnTensorDescriptor_t descriptor,
                     const void *address) {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  int rank = 0;
  std::array<int, 4> shape = {}, strides = {};
  if (realCudnn().cudnnGetTensorNdDescriptor(descriptor, shape.size(), &type,
                                             &rank, shape.data(),
                                             strides.data()) ||
      rank != 4)
    return {role};
  return {role,
          address,
          type == CUDNN_DATA_DOUBLE ? NN_F64 : NN_F32,
          {shape.begin(), shape.end()},
          {strides.begin(), strides.end()}};
}

static bool agree(const Transformer &transformer, const Array &input,
                  const Array &samples) {
  return samples.shape == transformer.shape && !input.shape.empty() &&
         input.shape[0] == samples.shape[0] &&
         input.shape[1] == samples.shape[1] && input.type == transformer.type &&
         samples.type == transformer.type;
}

static cudnnStatus_t gridForward(cudnnHandle_t handle, Descriptor descriptor,
                                 const void *theta, void *grid) {
  const Transformer &transformer = transformers.of(descriptor);
  return enqueueFor(
      handle, "cuDNN grid",
      {transformer.theta(theta), transformer.grid("grid", grid).asOutput()}, {},
      [shape = transformer.shape](Data data) {
        forEachTerm(shape, [&](int64_t inGrid, int64_t inTheta, double factor) {
          data[1][inGrid] += factor * data[0][inTheta];
        });
      });
}

static cudnnStatus_t gridBackward(cudnnHandle_t handle, Descriptor descriptor,
                                  const void *dgrid, void *dtheta) {
  const Transformer &transformer = transformers.of(descriptor);
  return enqueueFor(
      handle, "cuDNN grid gradient",
      {transformer.grid("dgrid", dgrid), transformer.theta(dtheta).asOutput()},
      {}, [shape = transformer.shape](Data data) {
        forEachTerm(shape, [&](int64_t inGrid, int64_t inTheta, double factor) {
          data[1][inTheta] += factor * data[0][inGrid];
        });
      });
}

static cudnnStatus_t
samplerForward(cudnnHandle_t handle, Descriptor descriptor, const void *alpha,
               cudnnTensorDescriptor_t xDescriptor, const void *x,
               const void *grid, const void *beta,
               cudnnTensorDescriptor_t yDescriptor, void *y) {
  const Transformer &transformer = transformers.of(descriptor);
  Array input = imageOf("x", xDescriptor, x);
  Array samples = imageOf("y", yDescriptor, y).asOutput(alpha, beta);
  if (!agree(transformer, input, samples))
    return CUDNN_STATUS_BAD_PARAM;
  return enqueueFor(handle, "cuDNN sampler",
                    {input, transformer.grid("grid", grid), samples}, {},
                    [shape = input.shape](Data data) {
                      forEachTap(shape, data[1], [&](const Tap &tap) {
                        data[2][tap.sample] += tap.weight * data[0][tap.pixel];
                      });
                    });
}

static cudnnStatus_t
samplerBackward(cudnnHandle_t handle, Descriptor descriptor, const void *alpha,
                cudnnTensorDescriptor_t xDescriptor, const void *x,
                const void *beta, cudnnTensorDescriptor_t dxDescriptor,
                void *dx, const void *alphaGrid,
                cudnnTensorDescriptor_t dyDescriptor, const void *dy,
                const void *grid, const void *betaGrid, void *dgrid) {
  const Transformer &transformer = transformers.of(descriptor);
  Array input = imageOf("x", xDescriptor, x);
  Array samplesGrad = imageOf("dy", dyDescriptor, dy);
  Array inputGrad = imageOf("dx", dxDescriptor, dx).asOutput(alpha, beta);
  if (!agree(transformer, input, samplesGrad) || inputGrad.shape != input.shape)
    return CUDNN_STATUS_BAD_PARAM;
  return enqueueFor(
      handle, "cuDNN sampler gradient",
      {input, transformer.grid("grid", grid), samplesGrad, inputGrad,
       transformer.grid("dgrid", dgrid).asOutput(alphaGrid, betaGrid)},
      {}, [shape = input.shape](Data data) {
        forEachTap(shape, data[1], [&](const Tap &tap) {
          double cotangent = data[2][tap.sample], pixel = data[0][tap.pixel];
          data[3][tap.pixel] += tap.weight * cotangent;
          data[4][2 * tap.point] += tap.slopeX * pixel * cotangent;
          data[4][2 * tap.point + 1] += tap.slopeY * pixel * cotangent;
        });
      });
}

static cudnnStatus_t describe(Descriptor descriptor, cudnnSamplerType_t sampler,
                              cudnnDataType_t type, int rank,
                              const int *shape) {
  if (cudnnStatus_t status = realCudnn().cudnnSetSpatialTransformerNdDescriptor(
          descriptor, sampler, type, rank, shape))
    return status;
  if (rank != 4)
    return CUDNN_STATUS_NOT_SUPPORTED;
  transformers.of(descriptor) = {type == CUDNN_DATA_DOUBLE ? NN_F64 : NN_F32,
                                 {shape, shape + rank}};
  return CUDNN_STATUS_SUCCESS;
}

void sim::substituteSpatialTransformer(cuda::Cudnn &table) {
  table.cudnnSetSpatialTransformerNdDescriptor = describe;
  table.cudnnDestroySpatialTransformerDescriptor = [](Descriptor descriptor) {
    transformers.forget(descriptor);
    return realCudnn().cudnnDestroySpatialTransformerDescriptor(descriptor);
  };
  table.cudnnSpatialTfGridGeneratorForward = gridForward;
  table.cudnnSpatialTfGridGeneratorBackward = gridBackward;
  table.cudnnSpatialTfSamplerForward = samplerForward;
  table.cudnnSpatialTfSamplerBackward = samplerBackward;
}
