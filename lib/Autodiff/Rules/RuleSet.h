//===- RuleSet.h - Attaches formulas to ops ---------------------*- C++ -*-===//
//
// A rule is a function or a lambda without captures. Throughout the rules, `x`,
// or `a` and `b`, are operands, `y` is the result, `d` is a change that a
// partial derivative is applied to or a tangent, and `g` is the cotangent of
// the result.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_AUTODIFF_RULES_RULESET_H
#define NN_LIB_AUTODIFF_RULES_RULESET_H

#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/IR/Geometry.h"
#include "nn/Interfaces/DerivativeRules.h"

#include "llvm/ADT/STLExtras.h"

namespace mlir::nn {

namespace models {

template <typename OpT>
struct Zero : ZeroRuleOpInterface::ExternalModel<Zero<OpT>, OpT> {};

template <typename OpT, typename Rule>
struct Elementwise
    : ElementwiseRuleOpInterface::ExternalModel<Elementwise<OpT, Rule>, OpT> {
  Value applyPartial(Operation *op, ImplicitLocOpBuilder &builder,
                     unsigned result, unsigned operand, Value change) const {
    return Rule()(cast<OpT>(op), result, operand, Expr(builder, change));
  }
};

template <typename OpT, auto Rule, bool IsProduct>
struct Transposed
    : LinearRuleOpInterface::ExternalModel<Transposed<OpT, Rule, IsProduct>,
                                           OpT> {
  bool isProduct(Operation *) const { return IsProduct; }
  Contribution transposeOperand(Operation *op, ImplicitLocOpBuilder &builder,
                                unsigned operand, Value cotangent) const {
    return Contribution(Rule(cast<OpT>(op), operand, Expr(builder, cotangent)));
  }
};

template <typename OpT, auto Rule>
using Linear = Transposed<OpT, Rule, false>;
template <typename OpT, auto Rule>
using Product = Transposed<OpT, Rule, true>;

template <typename OpT, auto Rule>
struct Forward
    : ForwardRuleOpInterface::ExternalModel<Forward<OpT, Rule>, OpT> {
  LogicalResult pushForward(Operation *op, ImplicitLocOpBuilder &builder,
                            Pushforward &pushforward) const {
    return Rule(cast<OpT>(op), builder, pushforward);
  }
};

template <typename OpT, auto Rule>
struct Reverse
    : ReverseRuleOpInterface::ExternalModel<Reverse<OpT, Rule>, OpT> {
  LogicalResult pullBack(Operation *op, ImplicitLocOpBuilder &builder,
                         Pullback &pullback) const {
    return Rule(cast<OpT>(op), builder, pullback);
  }
};

/// Both modes from one formula for the tangent, which reverse mode transposes.
template <typename OpT, auto Rule>
struct Tangent {
  static LogicalResult pushForward(OpT op, ImplicitLocOpBuilder &builder,
                                   Pushforward &pushforward) {
    pushforward.setTangent(
        op, Rule(op, {builder, pushforward.getTangent(op->getOperand(0))}));
    return success();
  }

  static LogicalResult pullBack(OpT op, ImplicitLocOpBuilder &builder,
                                Pullback &pullback) {
    Expr x(builder, op->getOperand(0));
    FailureOr<Derived> derived = pullback.getSweeps().vjp(
        builder, {zerosLike(x)}, {pullback.getCotangent(op)},
        [&](ValueRange d) -> SmallVector<Value> {
          return {castTo(Rule(op, x.wrap(d.front())), op.getType())};
        });
    if (succeeded(derived))
      pullback.add(x, derived->derivatives.front());
    return derived;
  }
};

} // namespace models

class RuleSet {
public:
  explicit RuleSet(MLIRContext &context) : context(context) {}

  template <typename... Ops>
  void zero() {
    (Ops::template attachInterface<models::Zero<Ops>>(context), ...);
  }

  /// `rule(op, result, operand, d)` applies one partial derivative to `d`.
  template <typename OpT, typename Rule>
  void elementwise(Rule) {
    OpT::template attachInterface<models::Elementwise<OpT, Rule>>(context);
  }

  /// `slope(x, y)` is the derivative of a function of one operand.
  template <typename OpT, typename Slope>
  void slope(Slope) {
    elementwise<OpT>([](OpT op, unsigned, unsigned, Expr d) {
      return d * Slope()(d.wrap(op->getOperand(0)), d.wrap(op->getResult(0)));
    });
  }

  /// The same where the slope alone could leave the range: `apply(d, x, y)` is
  /// `d` times it.
  template <typename OpT, typename Apply>
  void partial(Apply) {
    elementwise<OpT>([](OpT op, unsigned, unsigned, Expr d) {
      return Apply()(d, d.wrap(op->getOperand(0)), d.wrap(op->getResult(0)));
    });
  }

  /// Each of the two takes `(d, a, b, y)` and applies one partial to `d`.
  template <typename OpT, typename InA, typename InB>
  void partials(InA, InB) {
    elementwise<OpT>([](OpT op, unsigned, unsigned operand, Expr d) {
      Expr a = d.wrap(op->getOperand(0)), b = d.wrap(op->getOperand(1));
      Expr y = d.wrap(op->getResult(0));
      return operand == 0 ? InA()(d, a, b, y) : InB()(d, a, b, y);
    });
  }

  /// For an op that is linear in all its float operands together.
  /// `Rule(op, operand, g)` is the transpose in one of them.
  template <auto Rule, typename... Ops>
  void linear() {
    attach<models::Linear, Rule, Ops...>();
  }

  /// The same for an op that is linear in each operand separately.
  template <auto Rule, typename... Ops>
  void product() {
    attach<models::Product, Rule, Ops...>();
  }

  /// `Rule(op, builder, pushforward)` is the whole Jacobian-vector product.
  template <auto Rule, typename... Ops>
  void forward() {
    attach<models::Forward, Rule, Ops...>();
  }

  /// `Rule(op, builder, pullback)` is the whole vector-Jacobian product.
  template <auto Rule, typename... Ops>
  void reverse() {
    attach<models::Reverse, Rule, Ops...>();
  }

  /// For an op whose one float operand is its first. `Rule(op, d)` is the
  /// tangent of its result.
  template <auto Rule>
  void tangent() {
    using Both = models::Tangent<
        typename llvm::function_traits<decltype(Rule)>::template arg_t<0>,
        Rule>;
    forward<Both::pushForward>();
    reverse<Both::pullBack>();
  }

private:
  /// Without a list of ops, a rule is for the type of its first parameter.
  template <template <typename, auto> class Model, auto Rule, typename... Ops>
  void attach() {
    if constexpr (sizeof...(Ops) == 0)
      attach<
          Model, Rule,
          typename llvm::function_traits<decltype(Rule)>::template arg_t<0>>();
    else
      (Ops::template attachInterface<Model<Ops, Rule>>(context), ...);
  }

  MLIRContext &context;
};

void addArithRules(RuleSet rules);
void addMathRules(RuleSet rules);
void addTensorRules(RuleSet rules);

void addActivationRules(RuleSet rules);
void addAttentionRules(RuleSet rules);
void addConvolutionRules(RuleSet rules);
void addFourierRules(RuleSet rules);
void addMatrixRules(RuleSet rules);
void addMovementRules(RuleSet rules);
void addNormalizationRules(RuleSet rules);
void addPoolingRules(RuleSet rules);
void addReductionRules(RuleSet rules);
void addSamplingRules(RuleSet rules);

/// The transpose of any op that only changes the shape of its first operand.
inline Expr transposeReshape(Operation *op, unsigned, Expr g) {
  return reshape(g, shapeOf(g.wrap(op->getOperand(0))));
}

/// The `sizes` of an internal op whose result is shaped like `x`.
inline SmallVector<Value> sizesOf(Expr x) { return dynamicSizes(shapeOf(x)); }

/// The same for a public op, whose operands give the batch and channels.
inline SmallVector<Value> spatialSizesOf(Expr x, Layout layout) {
  return dynamicSizes(ArrayRef<OpFoldResult>(shapeOf(x))
                          .slice(getSpatialAxis(layout, 0), x.getRank() - 2));
}

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_RULES_RULESET_H
