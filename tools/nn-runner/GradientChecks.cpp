//===- GradientChecks.cpp - Checks every order of every entry -------------===//
//
// Order k checks the VJP of the function that order k - 1 derived. That
// function takes the earlier cotangents as arguments, so they are checked too.
//
//===----------------------------------------------------------------------===//

#include "CheckedProgram.h"
#include "GradientCheck.h"
#include "Inputs.h"
#include "Job.h"
#include "mlir/IR/SymbolTable.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Tensors/Printing.h"
#include "llvm/Support/raw_ostream.h"

#include <vector>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::runner;
using llvm::Error;
using llvm::Expected;

namespace {
/// An entry function and its arguments.
struct Subject {
  /// The function, its VJP, the VJP of that, and so on.
  std::vector<Signature> orders;
  /// The JVP of each of those but the last, if forward mode is checked.
  std::vector<Signature> jvps;
  Tensors arguments;
};

struct Tally {
  size_t checked = 0;
  size_t failed = 0;
};

struct Tallies {
  Tally reverse, forward;
};
} // namespace

static Error addOrders(const Job &job, Subject &subject, SymbolTable &symbols,
                       const GradientCheckOptions &options) {
  const Signature &entry = subject.orders.front();
  auto isFloat = [](const Parameter &p) { return p.spec.element.isFloat(); };
  if (llvm::none_of(entry.arguments, isFloat) ||
      llvm::none_of(entry.results, isFloat))
    return makeError("{0}: @{1} has no derivative to check: that takes a float "
                     "argument and a float result",
                     job.options.programPath, entry.name);

  auto function = symbols.lookup<func::FuncOp>(entry.name);
  while (subject.orders.size() <= options.order) {
    if (options.forwardMode)
      if (Error error =
              Signature::lookup(job.module,
                                addJvpFunction(function, symbols).getName())
                  .moveInto(subject.jvps.emplace_back()))
        return error;
    function = addVjpFunction(function, symbols);
    if (Error error = Signature::lookup(job.module, function.getName())
                          .moveInto(subject.orders.emplace_back()))
      return error;
  }
  return Error::success();
}

/// Prints and counts the reports of one order and mode.
static Error record(Expected<std::vector<GradientReport>> reports, size_t order,
                    ArrayRef<std::string> labels, StringRef mode,
                    Tally &tally) {
  if (!reports)
    return reports.takeError();
  for (const GradientReport &report : *reports) {
    llvm::outs() << "order " << order << ", " << labels[report.argumentIndex]
                 << mode << ": worst error "
                 << formatFloat(report.worstError, /*digits=*/2)
                 << (report.mismatch.empty() ? ", ok" : ", MISMATCH: ")
                 << report.mismatch << '\n';
    ++tally.checked;
    tally.failed += !report.mismatch.empty();
  }
  llvm::outs().flush();
  return Error::success();
}

/// `arguments`, then room for a tangent of each float among them.
static Expected<Tensors> appendTangents(ArrayRef<HostTensor> arguments) {
  Tensors all = arguments.vec();
  for (const HostTensor &argument : arguments)
    if (argument.getElementType().isFloat())
      if (Error error = HostTensor::allocate(argument.getSpec())
                            .moveInto(all.emplace_back()))
        return error;
  return all;
}

static Error check(const Job &job, const Code &code, const Subject &subject,
                   const GradientCheckOptions &options, Tallies &tallies) {
  Tensors arguments = subject.arguments;
  SmallVector<std::string> labels;
  for (const Parameter &argument : subject.orders[0].arguments)
    labels.push_back(argument.name.empty()
                         ? "argument " + std::to_string(argument.position)
                         : argument.name);
  auto prepare = [&](const Signature &function, const Tensors &arguments) {
    return Call::prepare(function, code.getEntry(function), job.machine,
                         arguments);
  };
  // The inputs' streams count up from 0.
  RandomTensors random(job.options.seed, /*stream=*/~uint64_t{0});

  Expected<Call> function = prepare(subject.orders[0], arguments);
  if (!function)
    return function.takeError();
  for (size_t order = 1; order < subject.orders.size(); ++order) {
    // Only running tells the shapes that the cotangents must have.
    Expected<Tensors> results = function->runForResults();
    if (!results)
      return results.takeError();
    for (auto [index, result] : llvm::enumerate(*results)) {
      if (!result.getElementType().isFloat())
        continue;
      if (Error error =
              random.draw(result.getSpec()).moveInto(arguments.emplace_back()))
        return error;
      labels.push_back(
          llvm::formatv("cotangent {0} of order {1}", index, order));
    }

    Expected<Call> vjp = prepare(subject.orders[order], arguments);
    if (!vjp)
      return vjp.takeError();
    if (Error error = record(checkVjp(*function, *vjp, options, random), order,
                             labels, "", tallies.reverse))
      return error;

    if (options.forwardMode) {
      Expected<Tensors> withTangents = appendTangents(function->getArguments());
      if (!withTangents)
        return withTangents.takeError();
      Expected<Call> jvp = prepare(subject.jvps[order - 1], *withTangents);
      if (!jvp)
        return jvp.takeError();
      if (Error error = record(checkJvp(*jvp, *vjp, options, random), order,
                               labels, ", forward", tallies.forward))
        return error;
    }
    *function = std::move(*vjp);
  }
  return Error::success();
}

/// Promotes the program, reads the inputs and adds the derivatives.
static Expected<std::vector<Subject>>
prepareSubjects(const Job &job, const GradientCheckOptions &options) {
  Expected<std::vector<Signature>> entries = job.lookupEntries();
  if (!entries)
    return entries.takeError();
  if (failed(keepOnly(job.module, addressesOf(*entries))) ||
      failed(promoteToF64(job.module)))
    return llvm::make_error<DiagnosedError>();
  for (Signature &entry : *entries)
    if (Error error = Signature::lookup(job.module, entry.name).moveInto(entry))
      return error;

  Expected<Inputs> inputs = Inputs::open(job.options, addressesOf(*entries));
  if (!inputs)
    return inputs.takeError();
  SymbolTable symbols(job.module);
  std::vector<Subject> subjects;
  for (const Signature &entry : *entries) {
    Subject &subject = subjects.emplace_back(Subject{{entry}, {}, {}});
    if (Error error = inputs->bind(entry).moveInto(subject.arguments))
      return error;
    if (Error error = addOrders(job, subject, symbols, options))
      return error;
  }
  return subjects;
}

Error runner::checkGradients(const Job &job,
                             const GradientCheckOptions &options) {
  Expected<std::vector<Subject>> subjects = prepareSubjects(job, options);
  if (!subjects)
    return subjects.takeError();
  SmallVector<const Signature *> functions;
  for (const Subject &subject : *subjects) {
    functions.append(addressesOf(subject.orders));
    functions.append(addressesOf(subject.jvps));
  }
  Expected<Code> code = job.compile(functions);
  if (!code)
    return code.takeError();

  Tallies tallies;
  for (const Subject &subject : *subjects) {
    if (subjects->size() > 1)
      llvm::outs() << '@' << subject.orders.front().name << '\n';
    if (Error error = check(job, *code, subject, options, tallies))
      return error;
  }
  auto [reverse, forward] = tallies;
  if (reverse.failed != 0)
    return makeError("{0}: central differences contradict {1} of {2}",
                     job.options.programPath, reverse.failed,
                     countOf(reverse.checked, "derivative"));
  if (forward.failed != 0)
    return makeError("{0}: forward mode contradicts {1} of {2}",
                     job.options.programPath, forward.failed,
                     countOf(forward.checked, "derivative"));
  return Error::success();
}
