//===- AddJacobianPasses.cpp - Jacobians and Hessians ---------------------===//
//
// A Jacobian is an `nn.vmap` of an `nn.vjp` or an `nn.jvp` over the rows of an
// identity matrix. A Hessian is one of each.
//
//===----------------------------------------------------------------------===//

#include "nn/Autodiff/Passes.h"

#include "DerivativeRequest.h"
#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::nn {
#define GEN_PASS_DEF_ADDHESSIANPASS
#define GEN_PASS_DEF_ADDJACOBIANPASS
#include "nn/Autodiff/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

using Values = SmallVector<Value>;
using Function = DerivativeRequest::Call;

static Shape getShape(Expr x) {
  return isa<RankedTensorType>(x.getType()) ? shapeOf(x) : Shape();
}

/// Has `body` yield the values of `function` at its arguments, and returns
/// those.
static Values fillBody(ImplicitLocOpBuilder &builder, Block &body,
                       Function function) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&body);
  return YieldOp::create(builder, function(body.getArguments())).getValues();
}

/// Applies `function` to each unit tensor shaped like `model`. The axes of
/// `model` go before those of each result, or with `goesLast` after them.
static Values mapOverBasis(Expr model, bool goesLast,
                           function_ref<Values(Value unit)> function) {
  ImplicitLocOpBuilder &builder = model.getBuilder();
  Shape axes = getShape(model);
  if (axes.empty())
    return function(fullLike(model, 1));

  OpFoldResult count = countAlong(model, getOtherAxes({}, model.getRank()));
  Shape square{count, count}, stacked = axes;
  stacked.insert(stacked.begin(), count);
  Type i64 = builder.getI64Type();
  Expr basis = reshape(
      convert(eq(iota(builder, square, i64, 0), iota(builder, square, i64, 1)),
              model.getElementType()),
      stacked);

  // The op's types follow from its body, which is therefore built first.
  auto draft = VmapOp::create(builder, TypeRange(), basis.getValue());
  Values yielded = fillBody(builder, *draft.getBody(), [&](ValueRange unit) {
    return function(unit.front());
  });
  SmallVector<Type> types =
      llvm::map_to_vector(yielded, [&](Value value) -> Type {
        auto tensor = dyn_cast<RankedTensorType>(value.getType());
        SmallVector<int64_t> shape(tensor ? tensor.getShape()
                                          : ArrayRef<int64_t>());
        shape.insert(goesLast ? shape.end() : shape.begin(),
                     basis.getTensorType().getDimSize(0));
        return RankedTensorType::get(shape, getElementTypeOrSelf(value));
      });
  auto vmap =
      VmapOp::create(builder, types, basis.getValue(),
                     SmallVector<int64_t>(goesLast ? types.size() : 0, -1));
  vmap.getRegion().takeBody(draft.getRegion());
  draft.erase();

  return llvm::map_to_vector(vmap.getResults(), [&](Value result) -> Value {
    Shape shape = shapeOf({builder, result});
    shape.insert(shape.erase(goesLast ? shape.end() - 1 : shape.begin()),
                 axes.begin(), axes.end());
    return reshape({builder, result}, shape);
  });
}

/// The Jacobian of `output`, the one value of `function`, in each input.
static Values reverseJacobians(ImplicitLocOpBuilder &builder, ValueRange inputs,
                               Value output, Function function) {
  return mapOverBasis({builder, output}, /*goesLast=*/false,
                      [&](Value unit) -> Values {
                        auto vjp = VjpOp::create(builder, inputs, unit);
                        fillBody(builder, *vjp.getBody(), function);
                        return vjp.getGradients();
                      });
}

/// For each value of `function`, which are of `types`, its Jacobian in each
/// input.
static Values forwardJacobians(ImplicitLocOpBuilder &builder, ValueRange inputs,
                               TypeRange types, Function function) {
  Values jacobians(types.size() * inputs.size());
  for (auto [position, input] : llvm::enumerate(inputs)) {
    Values blocks = mapOverBasis(
        {builder, input}, /*goesLast=*/true, [&](Value unit) -> Values {
          auto jvp = JvpOp::create(builder, types, input, unit);
          fillBody(builder, *jvp.getBody(), [&](ValueRange bound) {
            Values arguments(inputs);
            arguments[position] = bound.front();
            return function(arguments);
          });
          return jvp.getResultTangents();
        });
    for (auto [output, block] : llvm::enumerate(blocks))
      jacobians[output * inputs.size() + position] = block;
  }
  return jacobians;
}

namespace {
enum class Derivative : uint8_t { ReverseJacobian, ForwardJacobian, Hessian };
} // namespace

static LogicalResult add(FailureOr<DerivativeRequest> request,
                         Derivative kind) {
  if (failed(request))
    return failure();
  Type type = request->getFirstResultType();
  if (!isFloatLike(type))
    return request->refuse()
           << "its first result is " << type
           << ", but must be a float or a ranked tensor of floats";

  request->addFunction(
      [&](ImplicitLocOpBuilder &builder, ValueRange chosen, Function call) {
        Values results = call(chosen);
        Value output = results.front();
        auto first = [&](ValueRange inputs) {
          return Values{call(inputs).front()};
        };
        auto gradients = [&](ValueRange inputs) {
          return reverseJacobians(builder, inputs, output, first);
        };
        Values jacobians = kind == Derivative::ForwardJacobian
                               ? forwardJacobians(builder, chosen, type, first)
                               : gradients(chosen);
        results.append(jacobians);
        if (kind == Derivative::Hessian)
          results.append(forwardJacobians(
              builder, chosen, TypeRange(ValueRange(jacobians)), gradients));
        return results;
      });
  return success();
}

namespace {

struct AddJacobian : nn::impl::AddJacobianPassBase<AddJacobian> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(add(DerivativeRequest::read(getOperation(), func, wrt,
                                           "jacobian", "Jacobian"),
                   forward ? Derivative::ForwardJacobian
                           : Derivative::ReverseJacobian)))
      signalPassFailure();
  }
};

struct AddHessian : nn::impl::AddHessianPassBase<AddHessian> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(add(DerivativeRequest::read(getOperation(), func, wrt, "hessian",
                                           "Hessian"),
                   Derivative::Hessian)))
      signalPassFailure();
  }
};

} // namespace
