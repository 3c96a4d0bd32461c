//===- GradientCheck.cpp - Derivatives against differences ----------------===//
//
// For y = f(x), a direction d and a cotangent c, two numbers must agree:
//
//   vjp(x, c) . d    and    c . (f(x + h d) - f(x - h d)) / 2h
//
// The directions are the unit vectors of a small argument, and random for a
// large one. For a whole Jacobian, both c and d run through all unit vectors.
// Forward mode gives a third, c . jvp(x, d), which is compared with the first.
//
//===----------------------------------------------------------------------===//

#include "GradientCheck.h"

#include "nn/Execution/Errors.h"
#include "nn/Execution/Tensors/Printing.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <cmath>
#include <limits>
#include <numeric>

using namespace mlir;
using namespace mlir::nn;
using llvm::Error;
using llvm::Expected;

/// In the order in which they are tried.
static constexpr double defaultSteps[] = {1e-5, 1e-6, 1e-4, 1e-7, 1e-3, 1e-8};
static constexpr int64_t maxSizeForUnitVectors = 512;
static constexpr int64_t randomDirectionCount = 16;
static constexpr unsigned digits = 9;

static double dot(ArrayRef<double> lhs, ArrayRef<double> rhs) {
  return static_cast<double>(
      std::inner_product(lhs.begin(), lhs.end(), rhs.begin(), ExactNumber{0}));
}

/// Returns the elements of the float tensors, end to end.
static std::vector<double> flatten(ArrayRef<HostTensor> tensors) {
  std::vector<double> values;
  for (const HostTensor &tensor : tensors)
    if (tensor.getElementType().isFloat())
      llvm::append_range(values, tensor.getValues<double>());
  return values;
}

/// The error of `value` as a multiple of the tolerance; infinite if it is not a
/// number.
static double getExcess(double value, double reference,
                        const GradientCheckOptions &options) {
  double error = std::abs(value - reference);
  if (!std::isfinite(error))
    return std::numeric_limits<double>::infinity();
  double tolerance = options.absoluteTolerance +
                     options.relativeTolerance * std::abs(reference);
  return error == 0 ? 0 : error / tolerance;
}

namespace {
struct Comparison {
  double getError() const { return std::abs(derived - difference); }

  double derived = 0;
  double difference = 0;
  double excess = 0;
};

/// The part of an argument that moves, and what the derivative says of it.
struct Probe {
  MutableArrayRef<double> point;
  ArrayRef<double> direction;
  /// One for the cotangent, or one for each row of a whole Jacobian.
  std::vector<double> derived;
};

class Checker {
public:
  Checker(Call &function, Call &vjp, const GradientCheckOptions &options,
          RandomTensors &random)
      : function(function), vjp(vjp), options(options), random(random),
        cotangents(
            vjp.getArguments().drop_front(function.getArguments().size())),
        flatCotangent(flatten(cotangents)) {}

  Expected<std::vector<GradientReport>> run();

private:
  Error computeRows();
  Expected<std::vector<double>> evaluate(const Probe &probe, double step);
  Expected<std::vector<double>> differentiate(const Probe &probe, double step);
  Expected<std::vector<Comparison>> compare(const Probe &probe);
  Expected<GradientReport> checkArgument(size_t index, size_t floatIndex);
  std::string describeRow(int64_t row) const;

  Call &function, &vjp;
  const GradientCheckOptions &options;
  RandomTensors &random;
  ArrayRef<HostTensor> cotangents;
  std::vector<double> flatCotangent;
  /// For each float argument, a matrix with a row for each cotangent tried.
  Tensors rows;
};
} // namespace

Error Checker::computeRows() {
  int64_t rowCount = options.wholeJacobian ? std::ssize(flatCotangent) : 1;
  for (const HostTensor &argument : function.getArguments()) {
    ElementType type = argument.getElementType();
    if (type.isFloat())
      if (Error error =
              HostTensor::allocate({type, {rowCount, argument.size()}})
                  .moveInto(rows.emplace_back()))
        return about("the Jacobian", std::move(error));
  }

  auto setCotangents = [&](function_ref<double(int64_t)> valueAt) {
    int64_t position = 0;
    for (const HostTensor &cotangent : cotangents)
      for (double &value : cotangent.getValues<double>())
        value = valueAt(position++);
  };
  for (int64_t row : llvm::seq(rowCount)) {
    if (options.wholeJacobian)
      setCotangents([&](int64_t position) { return position == row ? 1 : 0; });
    Expected<Tensors> gradients = vjp.runForResults();
    if (!gradients)
      return gradients.takeError();
    for (auto [matrix, gradient] : llvm::zip_equal(rows, *gradients)) {
      if (gradient.size() != matrix.getShape().back())
        return makeError("a derivative has {0} elements, but its argument {1}",
                         gradient.size(), matrix.getShape().back());
      llvm::copy(gradient.getValues<double>(),
                 matrix.getValues<double>().begin() + row * gradient.size());
    }
  }
  setCotangents([&](int64_t position) { return flatCotangent[position]; });
  return Error::success();
}

Expected<std::vector<double>> Checker::evaluate(const Probe &probe,
                                                double step) {
  std::vector<double> original = probe.point.vec();
  for (auto [value, direction] : llvm::zip_equal(probe.point, probe.direction))
    value += step * direction;
  Expected<Tensors> results = function.runForResults();
  llvm::copy(original, probe.point.begin());
  if (!results)
    return results.takeError();
  std::vector<double> values = flatten(*results);
  if (values.size() != flatCotangent.size())
    return makeError("a result changes its shape when a float argument moves");
  return values;
}

Expected<std::vector<double>> Checker::differentiate(const Probe &probe,
                                                     double step) {
  Expected<std::vector<double>> slopes = evaluate(probe, step);
  if (!slopes)
    return slopes;
  Expected<std::vector<double>> behind = evaluate(probe, -step);
  if (!behind)
    return behind;
  // A result that stays infinite, such as a masked logit, has not moved.
  for (auto [slope, other] : llvm::zip_equal(*slopes, *behind))
    slope = slope == other ? 0 : (slope - other) / (2 * step);
  if (!options.wholeJacobian)
    *slopes = {dot(flatCotangent, *slopes)};
  return slopes;
}

Expected<std::vector<Comparison>> Checker::compare(const Probe &probe) {
  std::vector<Comparison> best;
  for (double step : options.step ? ArrayRef(*options.step) : defaultSteps) {
    Expected<std::vector<double>> differences = differentiate(probe, step);
    if (!differences)
      return differences.takeError();
    for (auto [row, derived, difference] :
         llvm::enumerate(probe.derived, *differences)) {
      Comparison next{derived, difference,
                      getExcess(derived, difference, options)};
      if (row == best.size())
        best.push_back(next);
      else if (next.excess < best[row].excess)
        best[row] = next;
    }
    if (llvm::all_of(best, [](const Comparison &c) { return c.excess <= 1; }))
      break;
  }
  return best;
}

std::string Checker::describeRow(int64_t row) const {
  const HostTensor *cotangent = cotangents.begin();
  while (row >= cotangent->size())
    row -= (cotangent++)->size();
  return llvm::formatv(", for {0} of float result {1}",
                       formatPosition(row, cotangent->getShape()),
                       cotangent - cotangents.begin());
}

Expected<GradientReport> Checker::checkArgument(size_t index,
                                                size_t floatIndex) {
  const HostTensor &argument = function.getArguments()[index];
  int64_t size = argument.size();
  bool usesUnitVectors = options.wholeJacobian || size <= maxSizeForUnitVectors;
  constexpr double one = 1;

  GradientReport report;
  report.argumentIndex = index;
  double worstExcess = 1;
  for (int64_t n : llvm::seq(usesUnitVectors ? size : randomDirectionCount)) {
    HostTensor direction;
    if (!usesUnitVectors)
      if (Error error = random.draw(argument.getSpec()).moveInto(direction))
        return error;
    int64_t first = usesUnitVectors ? n : 0;
    Probe probe;
    probe.direction = usesUnitVectors
                          ? ArrayRef<double>(one)
                          : ArrayRef<double>(direction.getValues<double>());
    probe.point =
        argument.getValues<double>().slice(first, probe.direction.size());
    for (ArrayRef<double> rest = rows[floatIndex].getValues<double>();
         !rest.empty(); rest = rest.drop_front(size))
      probe.derived.push_back(dot(probe.direction, rest.drop_front(first)));

    Expected<std::vector<Comparison>> comparisons = compare(probe);
    if (!comparisons)
      return comparisons.takeError();
    for (auto [row, comparison] : llvm::enumerate(*comparisons)) {
      double error = comparison.getError();
      if (std::isnan(error) || error > report.worstError)
        report.worstError = error;
      if (comparison.excess <= worstExcess)
        continue;
      worstExcess = comparison.excess;
      report.mismatch = llvm::formatv(
          "{0}{1}, the derivative is {2} but differences give {3}",
          usesUnitVectors ? "at " + formatPosition(n, argument.getShape())
                          : "in a random direction",
          options.wholeJacobian ? describeRow(static_cast<int64_t>(row)) : "",
          formatFloat(comparison.derived, digits),
          formatFloat(comparison.difference, digits));
    }
  }
  return report;
}

Expected<std::vector<GradientReport>> Checker::run() {
  if (Error error = computeRows())
    return error;
  std::vector<GradientReport> reports;
  for (auto [index, argument] : llvm::enumerate(function.getArguments())) {
    if (!argument.getElementType().isFloat())
      continue;
    Expected<GradientReport> report = checkArgument(index, reports.size());
    if (!report)
      return report.takeError();
    reports.push_back(*report);
  }
  return reports;
}

Expected<std::vector<GradientReport>>
nn::checkVjp(Call &function, Call &vjp, const GradientCheckOptions &options,
             RandomTensors &random) {
  return Checker(function, vjp, options, random).run();
}

Expected<std::vector<GradientReport>>
nn::checkJvp(Call &jvp, Call &vjp, const GradientCheckOptions &options,
             RandomTensors &random) {
  Expected<Tensors> gradients = vjp.runForResults();
  if (!gradients)
    return gradients.takeError();
  ArrayRef<HostTensor> tangents =
      jvp.getArguments().take_back(gradients->size());
  ArrayRef<HostTensor> point = jvp.getArguments().drop_back(tangents.size());
  std::vector<double> cotangent =
      flatten(vjp.getArguments().drop_front(point.size()));
  // The next run may overwrite these results.
  std::vector<double> gradient = flatten(*gradients);
  for (const HostTensor &tangent : tangents)
    llvm::fill(tangent.getValues<double>(), 0);

  std::vector<GradientReport> reports;
  for (auto [index, argument] : llvm::enumerate(point)) {
    if (!argument.getElementType().isFloat())
      continue;
    Expected<HostTensor> direction = random.draw(argument.getSpec());
    if (!direction)
      return direction.takeError();
    MutableArrayRef<double> tangent =
        tangents[reports.size()].getValues<double>();
    llvm::copy(direction->getValues<double>(), tangent.begin());
    double reverse = dot(gradient, flatten(tangents));
    Expected<Tensors> results = jvp.runForResults();
    if (!results)
      return results.takeError();
    llvm::fill(tangent, 0);
    std::vector<double> changes = flatten(*results);
    if (changes.size() != cotangent.size())
      return makeError("the tangents have {0} elements, but the results {1}",
                       changes.size(), cotangent.size());
    double forward = dot(cotangent, changes);

    GradientReport &report = reports.emplace_back();
    report.argumentIndex = index;
    report.worstError = std::abs(forward - reverse);
    if (getExcess(forward, reverse, options) > 1)
      report.mismatch = llvm::formatv(
          "in a random direction, forward mode gives {0} but reverse mode {1}",
          formatFloat(forward, digits), formatFloat(reverse, digits));
  }
  return reports;
}
