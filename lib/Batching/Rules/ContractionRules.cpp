//===- ContractionRules.cpp - Batching products and convolutions ----------===//
//
// Each stays one op of its own kind, so it keeps its kernels and its libraries.
//
//===----------------------------------------------------------------------===//

#include "RuleSet.h"

#include "nn/Conversion/Convolutions.h"

using namespace mlir;
using namespace mlir::nn;

static Expr swapLastAxes(Expr x) {
  return moveAxis(x, x.getRank() - 1, x.getRank() - 2);
}

/// The lanes of one factor are more of its rows, or of its columns.
static LogicalResult batchMatmul(MatmulOp op, Lanes lanes) {
  if (op.getBias())
    return failure();
  int64_t rows = op.getType().getRank() - 2;
  if (foldLanes(op, lanes, {{rows}, {rows}}))
    return success();
  Expr lhs = lanes.get(op.getLhs()), rhs = lanes.get(op.getRhs());
  if (lanes.vary(op.getLhs())) {
    lanes.batch.setBatched(op, lhs.create<MatmulOp>(lhs, rhs));
    return success();
  }
  // Transposed, so that the lanes stay the slowest axis.
  Shape shape = lanes.shapeOf(op);
  std::swap(shape.end()[-1], shape.end()[-2]);
  Expr columns = mergeLanes(swapLastAxes(rhs), rows);
  Expr product = lhs.create<MatmulOp>(columns, swapLastAxes(lhs));
  lanes.batch.setBatched(op, swapLastAxes(splitLanes(product, rows, shape)));
  return success();
}

namespace {
/// The three tensors of a convolution. Each of its ops gives one from the rest.
enum class Role : uint8_t { Input, Filter, Output };
} // namespace

/// The lanes join the index that two of the tensors share and the uniform one
/// lacks. If none is uniform, each lane is a group.
template <typename OpT, Role First, Role Second, Role Result>
static LogicalResult batchConvolution(OpT op, Lanes lanes) {
  if constexpr (Result != Role::Filter)
    if (op.getBias())
      return failure();
  int64_t channels = getChannelAxis(op.getLayout(), op.getType().getRank());
  auto fold = [&](int64_t input, int64_t filter, int64_t output) {
    auto axisOf = [&](Role role) {
      return role == Role::Input    ? input
             : role == Role::Filter ? filter
                                    : output;
    };
    return foldLanes(op, lanes,
                     {{axisOf(First), axisOf(Second)}, {axisOf(Result)}});
  };
  if (Result != Role::Filter && fold(0, Folding::none, 0))
    return success();

  // A filter is static, and has at least one channel.
  int64_t count = lanes.typeOf(op).getDimSize(0);
  if (ShapedType::isDynamic(count) || count == 0)
    return lanes.batch.substitute(
        op, [&](ImplicitLocOpBuilder &lane) -> SmallVector<Value> {
          return {lowerConvolution(lane, op)};
        });
  if (op.getGroups() == 1 &&
      ((Result != Role::Input && fold(Folding::none, 0, channels)) ||
       (Result != Role::Output && fold(channels, 1, Folding::none))))
    return success();
  cast<OpT>(fold(channels, 0, channels)).setGroups(op.getGroups() * count);
  return success();
}

void nn::attachContractionRules(MLIRContext &context) {
  using enum Role;
  attachRule<batchMatmul>(context);
  attachRule<batchConvolution<ConvOp, Input, Filter, Output>>(context);
  attachRule<batchConvolution<ConvTransposeOp, Output, Filter, Input>>(context);
  attachRule<batchConvolution<ConvFilterGradOp, Input, Output, Filter>>(
      context);
}
