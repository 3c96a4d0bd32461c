//===- Training.cpp - Runs a step many times over its state ---------------===//
//
// All functions of a run share one table of tensors, keyed by `nn.name`. The
// state is the part of that table which --init or the step writes, or which
// --load read; it is what --save keeps.
//
//===----------------------------------------------------------------------===//

#include "Inputs.h"
#include "Job.h"
#include "Outputs.h"
#include "ProfileReport.h"
#include "Steps.h"
#include "nn/Execution/Errors.h"
#include "nn/Execution/Files.h"
#include "nn/Execution/Run/Call.h"
#include "nn/Execution/Tensors/StateFiles.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/WithColor.h"

#include <optional>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::runner;
using llvm::Error;
using llvm::Expected;

namespace {
class Training {
public:
  explicit Training(const Job &job) : job(job), options(job.options) {}

  Error run();

private:
  /// What the inputs must bind. The last `optionalCount` may stay unbound.
  struct ArgumentList {
    SmallVector<const Parameter *> arguments;
    size_t optionalCount;
  };

  Error lookupFunctions();
  Error findState();
  Error checkTypesAgree() const;
  Error checkLoaded(const Inputs &inputs) const;
  ArgumentList listArguments(const Inputs &inputs) const;
  Error bindInputs();

  Tensors getArguments(const Signature &function);
  Expected<Call> prepare(const Signature &function);
  Error initialize();
  void setState(ArrayRef<HostTensor> results);
  Expected<Tensors> takeSteps();
  Error save() const;
  void reportProfile() const;

  bool runsStep() const { return options.steps > 0U; }
  /// Loading takes the place of initializing.
  bool runsInit() const { return init && options.loadPath.empty(); }
  /// Returns the functions that the flags name, or those of them that run.
  SmallVector<const Signature *> getFunctions(bool onlyRunning) const;
  HostTensor &valueOf(const Parameter &parameter) {
    return parameter.name.empty() ? unnamed[&parameter] : named[parameter.name];
  }

  const Job &job;
  const RunnerOptions &options;
  std::optional<Signature> step, eval, init;
  Code code;
  std::unique_ptr<Profile> profile;

  NamedTensors named;
  DenseMap<const Parameter *, HostTensor> unnamed;
  llvm::StringSet<> state;
  /// What `--load` read beside the tensors, and how many those were.
  std::map<std::string, std::string> metadata;
  size_t loadedCount = 0;
  /// The results of `init` that an `--input` overrides.
  llvm::StringSet<> overridden;
};
} // namespace

SmallVector<const Signature *> Training::getFunctions(bool onlyRunning) const {
  SmallVector<const Signature *> functions;
  if (step && (runsStep() || !onlyRunning))
    functions.push_back(&*step);
  if (eval)
    functions.push_back(&*eval);
  if (init && (runsInit() || !onlyRunning))
    functions.push_back(&*init);
  return functions;
}

Error Training::lookupFunctions() {
  ModuleOp module = job.module;
  if (runsStep() || !options.entries.empty() || module.lookupSymbol("main"))
    if (Error error = job.lookupOnlyEntry("--steps").moveInto(step))
      return error;
  if (!options.evalFunction.empty())
    if (Error error =
            Signature::lookup(module, options.evalFunction).moveInto(eval))
      return error;
  if (!options.initFunction.empty())
    return Signature::lookup(module, options.initFunction).moveInto(init);
  return Error::success();
}

Error Training::findState() {
  if (init) {
    for (const Parameter &result : init->results) {
      if (result.name.empty())
        return makeError("{0}: {1} needs an nn.name to become state",
                         options.programPath, result.description);
      state.insert(result.name);
    }
  }
  if (step)
    for (const Parameter &result : step->results)
      if (step->findArgument(result.name) ||
          (eval && eval->findArgument(result.name)))
        state.insert(result.name);
  if (state.empty() && options.loadPath.empty() && !options.savePath.empty())
    return makeError("{0}: --save has no state to write: no result has the "
                     "nn.name of an argument",
                     options.programPath);
  if (!options.savePath.empty())
    for (const Signature *function : getFunctions(/*onlyRunning=*/false))
      for (const Parameter &result : function->results)
        if (state.contains(result.name))
          if (Error error = checkStateName(options.savePath, result.name))
            return about(result.description + " cannot be saved",
                         std::move(error));
  return Error::success();
}

/// Checks that all which share an entry of the table can hold the same tensor.
Error Training::checkTypesAgree() const {
  llvm::StringMap<SmallVector<const Parameter *>> sharers;
  for (const Signature *function : getFunctions(/*onlyRunning=*/false)) {
    SmallVector<const Parameter *> parameters =
        addressesOf(function->arguments);
    if (!eval || function != &*eval)
      for (const Parameter &result : function->results)
        if (state.contains(result.name))
          parameters.push_back(&result);
    for (const Parameter *parameter : parameters) {
      if (parameter->name.empty())
        continue;
      for (const Parameter *other : sharers[parameter->name])
        if (!other->isCompatibleWith(parameter->spec))
          return makeError("{0}: {1} is {2}, but {3} is {4}",
                           options.programPath, parameter->description,
                           parameter->type, other->description, other->type);
      sharers[parameter->name].push_back(parameter);
    }
  }
  return Error::success();
}

Error Training::checkLoaded(const Inputs &inputs) const {
  if (options.loadPath.empty())
    return Error::success();
  const Signature *reader = runsStep() ? &*step : eval ? &*eval : nullptr;
  if (reader)
    for (const Parameter &argument : reader->arguments)
      if (state.contains(argument.name) && !inputs.isGiven(argument.name) &&
          !inputs.getLoaded().contains(argument.name))
        return makeError("{0}: has no entry '{1}' for {2}", options.loadPath,
                         argument.name, argument.description);

  for (StringRef name : llvm::make_first_range(inputs.getLoaded())) {
    if (!options.savePath.empty())
      if (Error error = checkStateName(options.savePath, name))
        return about(options.loadPath, std::move(error));
    auto reads = [&](const Signature *function) {
      return function->findArgument(name) != nullptr;
    };
    if (runsStep() && !state.contains(name) &&
        llvm::none_of(getFunctions(/*onlyRunning=*/false), reads))
      llvm::WithColor::note() << options.loadPath << ": no argument is named '"
                              << name << "'; the entry is kept as it is\n";
  }
  return Error::success();
}

/// Lists each name once, and none that a function will have written by the time
/// it is read.
Training::ArgumentList Training::listArguments(const Inputs &inputs) const {
  SmallVector<const Parameter *> arguments;
  llvm::StringSet<> listed;
  auto list = [&](const Signature &function,
                  function_ref<bool(StringRef)> isWanted) {
    for (const Parameter &argument : function.arguments)
      if (isWanted(argument.name) &&
          (argument.name.empty() || listed.insert(argument.name).second))
        arguments.push_back(&argument);
  };
  auto initWrites = [&](StringRef name) {
    return runsInit() && init->findResult(name) && !overridden.contains(name);
  };

  // Even with no step to take, state that is given by name is to be saved.
  if (step)
    list(*step, [&](StringRef name) {
      return !initWrites(name) &&
             (runsStep() || (state.contains(name) && inputs.isGiven(name)));
    });
  if (eval)
    list(*eval, [&](StringRef name) {
      return !initWrites(name) && !(runsStep() && step->findResult(name));
    });
  // A resumed run may repeat the first run's flags, or drop those of --init.
  size_t requiredCount = arguments.size();
  if (init)
    list(*init, [](StringRef) { return true; });
  return {arguments, runsInit() ? 0 : arguments.size() - requiredCount};
}

Error Training::bindInputs() {
  Expected<Inputs> inputs =
      Inputs::open(options, getFunctions(/*onlyRunning=*/false));
  if (!inputs)
    return inputs.takeError();
  if (Error error = checkLoaded(*inputs))
    return error;

  if (runsInit())
    for (const Parameter &result : init->results)
      if (inputs->isGiven(result.name) && !init->findArgument(result.name))
        overridden.insert(result.name);

  auto [arguments, optionalCount] = listArguments(*inputs);
  Expected<Tensors> tensors = inputs->bind(arguments, optionalCount);
  if (!tensors)
    return tensors.takeError();
  named = inputs->getLoaded();
  metadata = inputs->getLoadedFile().metadata;
  loadedCount = named.size();
  state.insert_range(llvm::make_first_range(named));
  for (auto [argument, tensor] : llvm::zip_equal(arguments, *tensors))
    valueOf(*argument) = tensor;
  // A name was bound for its first reader, and others may fix more extents.
  for (const Signature *function : getFunctions(/*onlyRunning=*/true))
    for (const Parameter &argument : function->arguments)
      if (const HostTensor &tensor = valueOf(argument);
          tensor && !state.contains(argument.name))
        if (Error error = checkType(tensor.getSpec(), argument))
          return about("input '" + argument.name + "'", std::move(error));
  return Error::success();
}

Tensors Training::getArguments(const Signature &function) {
  Tensors arguments;
  for (const Parameter &argument : function.arguments)
    arguments.push_back(valueOf(argument));
  return arguments;
}

Expected<Call> Training::prepare(const Signature &function) {
  return Call::prepare(function, code.getEntry(function), job.machine,
                       getArguments(function));
}

Error Training::initialize() {
  Expected<Call> call = prepare(*init);
  if (!call)
    return call.takeError();
  Expected<Tensors> results = call->runForResults();
  if (!results)
    return results.takeError();
  for (auto [result, tensor] : llvm::zip_equal(init->results, *results))
    if (!overridden.contains(result.name))
      valueOf(result) = tensor;
  return Error::success();
}

void Training::setState(ArrayRef<HostTensor> results) {
  for (auto [result, tensor] : llvm::zip_equal(step->results, results))
    if (tensor && state.contains(result.name))
      valueOf(result) = tensor;
}

/// Returns the last step's results, and has saved them.
Expected<Tensors> Training::takeSteps() {
  StepLoop loop{
      job,
      *step,
      code.getEntry(*step),
      *profile,
      [&](const Parameter &result) { return state.contains(result.name); },
      [&](ArrayRef<HostTensor> results) {
        setState(results);
        return save();
      }};
  Tensors arguments = getArguments(*step);
  // The loop owns the state, and may let go of its first value.
  for (const Parameter &result : step->results)
    if (step->findArgument(result.name))
      valueOf(result) = {};
  Expected<Tensors> results = loop.run(std::move(arguments));
  if (results)
    setState(*results);
  return results;
}

Error Training::save() const {
  StateFile saved;
  for (const auto &[name, tensor] : named)
    if (tensor && state.contains(name))
      saved.tensors.emplace(name, tensor);
  // Python notes there how the entries nest, which holds only for these names.
  if (saved.tensors.size() == loadedCount)
    saved.metadata = metadata;
  return writeStateFile(options.savePath, saved);
}

void Training::reportProfile() const {
  if (options.json) {
    llvm::json::OStream json(llvm::outs());
    json.object([&] { writeProfile(json, *profile); });
    llvm::outs() << '\n';
  } else if (options.listsKernels) {
    printProfile(llvm::outs() << '\n', *profile);
  }
}

Error Training::run() {
  if (Error error = lookupFunctions())
    return error;
  if (Error error = findState())
    return error;
  if (Error error = checkTypesAgree())
    return error;
  if (Error error = bindInputs())
    return error;
  Signature nothing;
  Expected<Outputs> outputs = Outputs::open(options, eval         ? *eval
                                                     : runsStep() ? *step
                                                                  : nothing);
  if (!outputs)
    return outputs.takeError();
  if (Error error =
          job.compile(getFunctions(/*onlyRunning=*/true)).moveInto(code))
    return error;
  profile = std::make_unique<Profile>(code.executable.getSites(),
                                      !options.tracePath.empty());

  if (runsInit())
    if (Error error = initialize())
      return error;
  Tensors results;
  if (runsStep())
    if (Error error = takeSteps().moveInto(results))
      return error;
  // Saving comes first, so that a fault in --eval loses no training.
  if (!runsStep() && !options.savePath.empty())
    if (Error error = save())
      return error;

  if (eval) {
    Expected<Call> call = prepare(*eval);
    if (!call)
      return call.takeError();
    if (Error error = call->runForResults().moveInto(results))
      return error;
  } else if (runsStep() && !options.savePath.empty() &&
             options.outputs.empty()) {
    // State that is in a file is not printed as well.
    for (auto [result, tensor] : llvm::zip_equal(step->results, results))
      if (state.contains(result.name))
        tensor = {};
  }
  auto trace = prepareTrace(options.tracePath, *profile,
                            step ? StringRef(step->name) : "");
  if (Error error = options.json ? outputs->write(results, trace)
                                 : outputs->writeOrPrint(results, trace))
    return error;
  reportProfile();
  return Error::success();
}

Error runner::train(const Job &job) { return Training(job).run(); }
